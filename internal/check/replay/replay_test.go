package replay_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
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
	"mcpscope/internal/transcript/har"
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
	if verdicts(report) != "skip, pass, skip" || !slices.Equal(asked, []string{"wipe", "vendor/reset"}) || len(ran) != 1 || <-ran != "look" {
		t.Errorf("asked about %v: %+v", asked, report.Findings)
	}
}

func TestTheMockOnStdio(t *testing.T) {
	server := mockOf(script(
		`"method":"tools/call","params":{"name":"count","arguments":{},"_meta":{"progressToken":1}}`, "\"result\":{\n\"n\": 9007199254740993}",
		`"method":"tools/call","params":{"name":"count"}`, `"result":{"n":2}`,
		`"method":"tools/call","params":{"name":"tide","arguments":{"port":"Brinemouth"}}`, `"result":{}`,
		`"method":"tools/call","params":{"name":"tide","arguments":{"port":"Saltby"}}`, `"result":{}`))
	const count = `{"jsonrpc":"2.0","id":"x","method":"tools/call","params":{"name":"count","_meta":{"other":true}}}`
	steps := [][2]string{
		{`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2024-11-05"}}`, `"protocolVersion":"2024-11-05"`},
		{count, `{"jsonrpc":"2.0","id":"x","result":{"n":9007199254740993}}`}, {count, `"n":2`}, {count, `"n":2`},
		{`not JSON`, `-32700`},
		{`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"tide","arguments":{"port":"Saltbi"}}}`, `Saltby\"}}, which differs at /params/arguments/port`},
		{`{"jsonrpc":"2.0","id":2,"method":"prompts/list"}`, `-32601`},
	}
	var in, out strings.Builder
	for _, step := range steps {
		in.WriteString(step[0] + "\r\n")
	}
	server.ServeStdio(context.Background(), strings.NewReader(in.String()), &out)
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	for i, step := range steps {
		if len(lines) != len(steps) || !strings.Contains(lines[i], step[1]) {
			t.Fatalf("no %s in line %d of:\n%s", step[1], i+1, &out)
		}
	}
}

func TestRepliesAreFoundOnTheStreamOfTheirOwnSession(t *testing.T) {
	var entries []*transcript.Entry
	for _, session := range []string{"a", "b"} {
		entries = slices.Insert(entries, 0, &transcript.Entry{Transport: transcript.SSE, Request: transcript.Request{Method: "GET", URL: "http://host/sse"}, Events: []transcript.Event{
			{Raw: []byte("event: endpoint\ndata: /post?sessionId=" + session + "\n\n")}, {Raw: []byte(`data: {"jsonrpc":"2.0","id":1,"result":"` + session + "\"}\n\n")}}})
		entries = append(entries, &transcript.Entry{Transport: transcript.SSE, Response: &transcript.Response{Status: 202},
			Request: transcript.Request{Method: "POST", URL: "http://host/post?sessionId=" + session, Body: []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)}})
	}
	calls := must(recording.Read(transcript.All(entries), "")).Calls
	if len(calls) != 2 || calls[0].Result.Text() != "a" || calls[1].Result.Text() != "b" {
		t.Errorf("%+v", calls)
	}
}

func TestABrowsersFileIsReadOneServerAtATime(t *testing.T) {
	read := func(name, from string) (*recording.Recording, error) {
		file := must(os.Open("../../transcript/har/testdata/" + name + ".har"))
		defer file.Close()
		return recording.Read(har.NewReader(file, har.Options{}).Entries(), from)
	}
	busiest := must(read("chrome", ""))
	if busiest.Server != "https://mcp.example/mcp" || !slices.Equal(busiest.Others, []string{"https://old.example"}) || busiest.Handshake.Revision != "2025-03-26" {
		t.Errorf("%+v", busiest)
	}
	// The file lacks the reply to this one.
	if report := must(replay.Run(context.Background(), busiest, connecttest.To(t, serve(t, demo.Handler())), replay.Options{Confirm: yes})); verdicts(report) != "skip" {
		t.Errorf("%+v", report.Findings)
	}
	if other := must(read("chrome", "old.")); len(other.Calls) != 1 || other.Calls[0].Method != "ping" {
		t.Errorf("%+v", other)
	}
	if _, err := read("firefox", ""); !errors.Is(err, recording.ErrNoTraffic) {
		t.Errorf("a file with only OAuth: %v", err)
	}
}

func FuzzAnyTrafficIsReadAndMocked(f *testing.F) {
	f.Add(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"task":{}}}`, `{"id":1,"result":{"task":{"taskId":"t"}}}`)
	f.Add(`[{"id":1,"method":"initialize"},{"id":2,"method":"server/discover","params":7}]`, `[{"id":2,"result":{"supportedVersions":[1]}},{"id":1,"error":3}]`)
	f.Fuzz(func(t *testing.T, request, reply string) {
		recorded, err := recording.Read(transcript.All([]*transcript.Entry{{Transport: transcript.Stdio,
			Request: transcript.Request{Body: []byte(request)}, Response: &transcript.Response{Body: []byte(reply)}}}), "")
		if err != nil {
			return
		}
		var out strings.Builder
		mockOf(recorded).ServeStdio(context.Background(), strings.NewReader(request+"\n"+`{"id":1,"method":"x"}`), &out)
		for line := range strings.Lines(out.String()) {
			if _, err := rawjson.Parse([]byte(line), 0); err != nil {
				t.Errorf("the mock wrote %q: %v", line, err)
			}
		}
	})
}
