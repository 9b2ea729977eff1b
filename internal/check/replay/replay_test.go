package replay_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpscope/internal/check/replay"
	"mcpscope/internal/connect"
	"mcpscope/internal/connect/connecttest"
	"mcpscope/internal/demo"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mock"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/recording"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func serve(t *testing.T, handler http.Handler) connect.Profile {
	server := httptest.NewServer(handler)
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	return connect.Profile{Target: target.Target{URL: server.URL}}
}

func mockOf(r *recording.Recording) *mock.Mock {
	return mock.New(r, mock.Options{Limits: limit.Default()})
}

// script makes a recording on stdio of requests and replies in turn, each without its frame.
func script(lines ...string) *recording.Recording {
	var entries []*transcript.Entry
	for i := 0; i < len(lines); i += 2 {
		frame := func(members string) []byte { return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,%s}`, i, members) }
		entries = append(entries, &transcript.Entry{Transport: transcript.Stdio, Request: transcript.Request{URL: "server", Body: frame(lines[i])},
			Response: &transcript.Response{Body: frame(lines[i+1])}})
	}
	return must(recording.Read(transcript.All(entries), ""))
}

func yes([]string) (bool, error) { return true, nil }

func verdicts(report *finding.Report) string {
	var all []string
	for _, f := range report.Findings {
		all = append(all, strings.TrimSpace(string(f.Status)+" "+f.Pointer))
	}
	return strings.Join(all, ", ")
}

func TestARecordingOfEitherEraReplaysAndIsMockedInBoth(t *testing.T) {
	ctx, eras := context.Background(), []string{"2025-11-25", "2026-07-28"}
	answers := map[string]rawjson.Value{mcp.MethodElicit: mcp.Elicited("accept", []byte(`{"name":"Ada"}`))}
	for _, era := range eras {
		memory, options := &transcript.Memory{}, serve(t, demo.Handler())
		options.Revision, options.Answers = era, answers
		conn := connecttest.Prepare(t, connect.ForCommandLine(connecttest.Settings(t)), options, connect.Output{Sink: memory})
		client := must(conn.Open(ctx, connect.ClientOptions{}))
		want := must(client.Do(ctx, mcp.CallTool("sign_guestbook", nil))).Value.Get("content")
		_, _ = client.Do(ctx, mcp.CallTool("start_generator", nil))
		client.Close()
		recorded := must(recording.Read(transcript.All(memory.Entries()), ""))

		for _, other := range eras {
			fresh := serve(t, demo.Handler())
			fresh.Revision = other
			if report := must(replay.Run(ctx, recorded, connecttest.To(t, fresh), replay.Options{Confirm: yes})); verdicts(report) != "pass, pass, pass" {
				t.Errorf("%s replayed in %s: %+v", era, other, report.Findings)
			}
			mocked := serve(t, mock.New(recorded, mock.Options{Limits: limit.Default(), Revision: other}).Handler())
			mocked.Answers = answers
			client := must(connecttest.To(t, mocked).Open(ctx, connect.ClientOptions{}))
			result, err := client.Do(ctx, mcp.CallTool("sign_guestbook", nil))
			if err != nil || client.Info().ProtocolVersion != other || !result.Value.Get("content").Equal(want) || (result.ExtraCount > 0) != (era == other) {
				t.Errorf("%s mocked in %s: %s with %d questions, %v", era, other, result.Value, result.ExtraCount, err)
			}
			client.Close()
		}
	}
}

func TestCursorsTasksAndStateComeFromTheLiveServer(t *testing.T) {
	const meta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{"extensions":{"io.modelcontextprotocol/tasks":{}}}}`
	session := func(run string) *recording.Recording {
		return script(
			`"method":"prompts/list","params":{`+meta+`}`, `"result":{"prompts":[{"name":"a"}],"nextCursor":"cursor-`+run+`"}`,
			`"method":"prompts/list","params":{"cursor":"cursor-`+run+`",`+meta+`}`, `"result":{"prompts":[{"name":"b"}]}`,
			`"method":"tools/call","params":{"name":"t",`+meta+`}`, `"result":{"resultType":"input_required","requestState":"state-`+run+`"}`,
			`"method":"tools/call","params":{"name":"t","requestState":"state-`+run+`",`+meta+`}`, `"result":{"resultType":"task","taskId":"task-`+run+`","status":"working","pollIntervalMs":1}`,
			`"method":"tasks/get","params":{"taskId":"task-`+run+`",`+meta+`}`, `"result":{"status":"completed","result":{"content":[{"type":"text","text":"done by task-`+run+`"}]}}`)
	}
	report := must(replay.Run(context.Background(), session("old"), connecttest.To(t, serve(t, mockOf(session("new")).Handler())), replay.Options{Confirm: yes}))
	if verdicts(report) != "pass, pass, pass" {
		t.Errorf("%+v", report.Findings)
	}
}

func TestDifferencesAreNamedByPointerUnlessIgnored(t *testing.T) {
	session := func(tools, read string) *recording.Recording {
		return script(`"method":"tools/list"`, `"result":{"tools":[`+tools+`]}`, `"method":"resources/read","params":{"uri":"a:b"}`, read)
	}
	recorded := session(`{"name":"a"},{"name":"b"}`, `"result":{"contents":[{"a/b":9007199254740993,"n":1.0,"at":1}]}`)
	for _, c := range []struct{ tools, read, ignore, want string }{
		{`{"name":"b"},{"name":"a"}`, `"result":{"contents":[{"at":2,"n":1,"a/b":9007199254740992}]}`, "/contents/*/at", "pass, fail /result/contents/0/a~1b"},
		{`{"name":"new"},{"name":"a"},{"name":"b"}`, `"result":{"contents":[]}`, "/result/contents", "fail /result/tools/0, pass"},
		{`{"name":"a"},{"name":"b","title":"B"}`, `"error":{"code":-32603,"message":"broken"}`, "", "fail /result/tools/1/title, fail /result, fail /error"},
	} {
		opts := replay.Options{Ignored: must(replay.ParseIgnored([]string{c.ignore}))}
		if got := verdicts(must(replay.Run(context.Background(), recorded, connecttest.To(t, serve(t, mockOf(session(c.tools, c.read)).Handler())), opts))); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestWhatIsNotReadOnlyOnTheLiveServerIsNotSentUnconfirmed(t *testing.T) {
	server, ran := sdk.NewServer(&sdk.Implementation{Name: "s"}, nil), make(chan string, 2)
	for name, readOnly := range map[string]bool{"look": true, "wipe": false} {
		sdk.AddTool(server, &sdk.Tool{Name: name, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: readOnly}},
			func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, any, error) {
				ran <- name
				return &sdk.CallToolResult{}, nil, nil
			})
	}
	recorded := script(`"method":"tools/call","params":{"name":"wipe"}`, `"result":{"content":[]}`,
		`"method":"tools/call","params":{"name":"look"}`, `"result":{"content":[]}`, `"method":"vendor/reset"`, `"result":{}`)
	var asked []string
	report := must(replay.Run(context.Background(), recorded, connecttest.To(t, serve(t, demo.HandlerFor(server))), replay.Options{Confirm: func(names []string) (bool, error) {
		asked = names
		return false, nil
	}}))
	if verdicts(report) != "warn, pass, warn" || !slices.Equal(asked, []string{"wipe", "vendor/reset"}) || len(ran) != 1 || <-ran != "look" {
		t.Errorf("asked about %v: %+v", asked, report.Findings)
	}
}

func TestAReplayThatSkipsItsOnlyCallFails(t *testing.T) {
	recorded := script(`"method":"tools/list"`, `"result":{"tools":[]}`, `"method":"tools/call","params":{"name":"wipe"}`, `"result":{"content":[]}`)
	report := must(replay.Run(t.Context(), recorded, connecttest.To(t, serve(t, mockOf(recorded).Handler())), replay.Options{}))
	if verdicts(report) != "pass, warn, fail" || report.Findings[2].Code != replay.CodeNothingSent {
		t.Errorf("%+v", report.Findings)
	}
}

func TestACallWhoseReplyWasNotRecordedIsNotCompared(t *testing.T) {
	recorded := script(`"method":"tools/list"`, `"other":true`)
	report := must(replay.Run(context.Background(), recorded, connecttest.To(t, serve(t, demo.Handler())), replay.Options{}))
	if len(report.Findings) != 1 || report.Findings[0].Code != "replay-no-reply-recorded" || verdicts(report) != "skip" {
		t.Errorf("%+v", report.Findings)
	}
}
