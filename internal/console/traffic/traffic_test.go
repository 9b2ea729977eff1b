package traffic_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"mcpscope/internal/connect"
	"mcpscope/internal/connect/connecttest"
	"mcpscope/internal/console/traffic"
	"mcpscope/internal/demo"
	"mcpscope/internal/demo/demoauth"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// record stores what use does with a client of a server, as the connection "c". The client is nil if
// the handshake failed.
func record(t *testing.T, handler http.Handler, rev string, use func(*mcp.Client)) (traffic.Reader, *store.Store) {
	server, s := httptest.NewServer(handler), must(store.OpenMemory(store.Options{}))
	t.Cleanup(func() { server.Close(); s.Close() })
	p := connect.Profile{Target: target.Target{URL: server.URL + "/mcp"}, Revision: rev,
		Answers: map[string]rawjson.Value{mcp.MethodElicit: mcp.Elicited("accept", []byte(`{"name":"Ada"}`))}}
	conn := connecttest.Prepare(t, connect.ForBrowser(connecttest.Settings(t), "owner", nil), p, connect.Output{ID: "c", Sink: s})
	client, _ := conn.Open(t.Context(), connect.ClientOptions{})
	use(client)
	conn.Close()
	if err := s.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
	return traffic.NewReader(s, store.Scope{Owner: "owner"}, "c"), s
}

func TestAStoredCallIsTheLiveOneByItsIDAndByItsFirstEntry(t *testing.T) {
	for _, rev := range []string{revision.V20251125, revision.Latest().Name} {
		var live mcp.Result
		reader, s := record(t, demo.Handler(), rev, func(c *mcp.Client) {
			live = must(c.Do(transcript.WithCall(t.Context(), "call"), mcp.CallTool("sign_guestbook", nil)))
		})
		for _, id := range []string{"call", live.Entries[0]} {
			call, err := reader.Call(t.Context(), id)
			if err != nil || call.Err != nil || !call.Result.Value.Equal(live.Value) || call.Subject() != "sign_guestbook" || call.Request.Params.Get("_meta").Exists() {
				t.Errorf("%s, %s: %+v, %v", rev, id, call, err)
			}
			for _, other := range []traffic.Reader{traffic.NewReader(s, store.Scope{Owner: "other"}, "c"), traffic.NewReader(s, store.Scope{Owner: "owner"}, "other")} {
				if _, err := other.Call(t.Context(), id); !errors.Is(err, store.ErrNotFound) {
					t.Errorf("through another owner or connection: %v", err)
				}
			}
		}
		overview := must(reader.Overview(t.Context(), 0))
		if len(overview.Calls) != 1 || overview.Handshake.Revision != rev || overview.Diagnosis != nil || len(overview.Findings) > 0 {
			t.Fatalf("%s: the rounds of one call give %+v", rev, overview)
		}
		call := must(reader.Call(t.Context(), live.Entries[0]))
		if took := overview.Calls[0].Timings.Total(); len(live.Entries) > 1 && rev == revision.Latest().Name && took != call.Result.Took {
			t.Errorf("%s: the overview says %s, and the call's page %s", rev, took, call.Result.Took)
		}
	}
}

func TestEvidenceIsTheHandshakeAndTheCallAlone(t *testing.T) {
	reader, _ := record(t, demo.Handler(), revision.V20251125, func(c *mcp.Client) {
		for _, id := range []string{"before", "wanted", "after"} {
			must(c.Do(transcript.WithCall(t.Context(), id), mcp.CallTool("echo", []byte(`{"message":"hi"}`))))
		}
	})
	var got []string
	for _, e := range must(reader.Evidence(t.Context(), must(reader.Call(t.Context(), "wanted")))) {
		got = append(got, e.Method+" "+e.Call)
	}
	if !slices.Equal(got, []string{"initialize ", "tools/call wanted"}) {
		t.Errorf("%q", got)
	}
}

// paged has two pages of tools, and each result breaks the outputSchema of the second.
func paged(w http.ResponseWriter, r *http.Request) {
	var body strings.Builder
	_, _ = io.Copy(&body, r.Body)
	request := rawjson.Value(body.String())
	result := `{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}},"tools":[{"name":"first"}],"nextCursor":"2"}`
	if request.Get("params").Get("cursor").Exists() {
		result = `{"tools":[{"name":"typed","outputSchema":{"type":"object","required":["n"]}}]}`
	} else if request.Get("method").Text() == "tools/call" {
		result = `{"content":[],"structuredContent":{}}`
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, request.Get("id"), result)
}

func TestAnOverviewPagesItsCallsAndJudgesThemByTheRecordedList(t *testing.T) {
	reader, _ := record(t, http.HandlerFunc(paged), "", func(c *mcp.Client) {
		must(c.Refresh(t.Context(), mcp.Tools))
		must(c.Refresh(t.Context(), mcp.Tools))
		for i := range 52 {
			must(c.Do(t.Context(), mcp.CallTool([]string{"typed", "first"}[min(i/2, 1)], nil)))
		}
	})
	if start, err := reader.List(t.Context(), mcp.Tools, limit.Limits{ListItems: 1}); start == nil || err == nil || !strings.Contains(err.Error(), "limits.list_items") {
		t.Errorf("past the limit: %v", err)
	}
	tools := must(reader.List(t.Context(), mcp.Tools, limit.Default()))
	if fmt.Sprint(tools.Keys()) != "[first typed]" || must(reader.List(t.Context(), mcp.Prompts, limit.Default())) != nil {
		t.Errorf("the tools are %q", tools.Keys())
	}
	newest := must(reader.Overview(t.Context(), 0))
	if len(newest.Calls) != 50 || !newest.MoreCalls || len(newest.Findings) != 1 || len(newest.Findings[0].Entries) != 2 {
		t.Fatalf("%d calls, %+v", len(newest.Calls), newest.Findings)
	}
	oldest := must(reader.Overview(t.Context(), int(newest.Calls[49].Cursor)))
	if len(oldest.Calls) != 2 || oldest.MoreCalls || oldest.Calls[0].Worst != finding.Fail || oldest.Calls[0].Outcome != transcript.InvalidResult {
		t.Errorf("%+v", oldest)
	}
	call := must(reader.Call(t.Context(), oldest.Calls[0].ID))
	if call.Result.Outcome != transcript.InvalidResult || call.Result.Findings[0].Code != oldest.Findings[0].Code {
		t.Errorf("the call is %s, with %+v", call.Result.Outcome, call.Result.Findings)
	}
}

func TestARefusalInARecordingIsDiagnosed(t *testing.T) {
	reader, _ := record(t, must(demoauth.Handler(demoauth.Options{})), revision.V20251125, func(*mcp.Client) {})
	overview := must(reader.Overview(t.Context(), 0))
	if overview.Diagnosis == nil || overview.Problems == 0 || overview.Handshake.Exchange != nil {
		t.Errorf("%+v", overview)
	}
}

func TestATappedTaskFindsItsPollsAmongThoseOfSimilarIDs(t *testing.T) {
	s := must(store.OpenMemory(store.Options{}))
	defer s.Close()
	stdio := &transcript.StdioRecorder{Recorder: transcript.NewRecorder(s, transcript.RecorderOptions{Owner: "owner", Connection: "c"})}
	exchange := func(method, params, result string) (entry string) {
		ctx, trail := transcript.WithTrail(t.Context())
		_, _ = stdio.Record(ctx, transcript.Line{Text: fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)})
		_, _ = stdio.Record(ctx, transcript.Line{FromServer: true, Text: fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"result":%s}`, result)})
		return trail.IDs()[0]
	}
	first := exchange("tools/call", `{"name":"slow","task":{}}`, `{"task":{"taskId":"t1","status":"working"}}`)
	for _, id := range []string{"t1", "t10", "t11"} {
		exchange("tasks/result", `{"taskId":"`+id+`"}`, `{"of":"`+id+`"}`)
	}
	if err := s.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
	call, err := traffic.NewReader(s, store.Scope{Owner: "owner"}, "c").Call(t.Context(), first)
	if err != nil || call.Err != nil || call.Result.Value.Get("of").Text() != "t1" {
		t.Errorf("%s, %v, %v", call.Result.Value, call.Err, err)
	}
}
