package mcp_test

import (
	"errors"
	"net/http"
	"slices"
	"testing"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
)

func TestAReopenedSessionIsJudgedByItsNewSchemas(t *testing.T) {
	isNew := func(x exchange) bool { return x.Request.Header.Get("Mcp-Session-Id") == "session-2" }
	s := connect(t, script{
		"tools/list": func(x exchange) {
			required := map[bool]string{false: "old", true: "new"}[isNew(x)]
			x.result(`{"tools":[{"name":"t","outputSchema":{"required":["` + required + `"]}}]}`)
		},
		"tools/call": func(x exchange) {
			if isNew(x) {
				x.result(`{"content":[],"structuredContent":{"new":1}}`)
			} else {
				x.WriteHeader(http.StatusNotFound)
			}
		},
	})
	result, err := s.call()
	if err != nil || result.Outcome != transcript.OK {
		t.Fatalf("got %s, %v: %+v", result.Outcome, err, result.Findings)
	}
	wantFinding(t, result.Findings, "output-conforms")
	wantFinding(t, s.entries("tools/call")[1].Findings, "session-reopened")
	equal(t, "the cached schema", s.Cached(mcp.Tools).Items[0].Raw.Get("outputSchema").String(), `{"required":["new"]}`)
}

func TestAServerThatLosesEverySessionGetsOneNewSessionForACall(t *testing.T) {
	lost := func(x exchange) { x.WriteHeader(http.StatusNotFound) }
	s := connect(t, script{"tools/call": lost, "tools/list": func(x exchange) {
		if x.Nth == 1 {
			x.result(toolsResult)
		} else {
			lost(x)
		}
	}})
	_, err := s.call()
	wantFailure(t, err, transport.SessionExpired)
	equal(t, "sessions", len(s.requests("initialize")), 2)
}

func TestACallHasTheSameOutcomeLiveAndFromItsEntries(t *testing.T) {
	working := func(x exchange) {
		x.result(`{"resultType":"task","taskId":"t1","status":"working","pollIntervalMs":1}`)
	}
	hang := func(x exchange) { <-x.Context().Done() }
	for name, c := range map[string]struct {
		script script
		want   transcript.Outcome
	}{
		"403":      {script{"tools/call": func(x exchange) { x.fail(http.StatusForbidden, -32000, "null") }}, transcript.NotAuthorized},
		"500":      {script{"tools/call": func(x exchange) { x.WriteHeader(http.StatusInternalServerError) }}, transcript.HTTPError},
		"202":      {script{"tools/call": func(x exchange) { x.WriteHeader(http.StatusAccepted) }}, transcript.NoReply},
		"time-out": {script{"tools/call": hang}, transcript.NoReply},
		"dropped":  {script{"tools/call": func(exchange) { panic(http.ErrAbortHandler) }}, transcript.Failed},
		"a task that times out": {script{"tools/call": working, "tasks/get": hang,
			"tasks/cancel": func(x exchange) { x.result(`{"taskId":"t1","status":"cancelled"}`) }}, transcript.NoReply},
		"a task that is lost": {script{"tools/call": working, "tasks/get": func(x exchange) { x.fail(http.StatusOK, -32602, "null") }}, transcript.RPCError},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, request := connect(t, stateless(c.script)), mcp.CallTool("t", nil)
			if name == "time-out" || name == "a task that times out" {
				request.Timeout = 500 * time.Millisecond
			}
			live, liveErr := s.Do(t.Context(), request)
			exchanges, _, err := transcript.Pair(transcript.All(s.memory.Entries()))
			calls := transcript.Calls(exchanges)
			stored, storedErr := mcp.ResultOf(calls[len(calls)-1])
			if err != nil || liveErr == nil || storedErr == nil {
				t.Fatalf("want two failed calls: %v", errors.Join(err, liveErr, storedErr))
			}
			equal(t, "live", live.Outcome, c.want)
			equal(t, "stored", stored.Outcome, c.want)
			equal(t, "its line", s.entries("tools/call")[0].Outcome, c.want)
		})
	}
}

// everyReply is an Inspector that finds the same fault in each reply, and names the request in its code.
type everyReply struct{}

func (everyReply) Sent(*transcript.Entry, *jsonrpc.Message) {}

func (everyReply) Message(_ *transcript.Entry, sent, _ *jsonrpc.Message) []finding.Finding {
	return []finding.Finding{{Code: sent.Method, Status: finding.Fail}, {Code: "response-id-type", Status: finding.Fail, Pointer: "/id"}}
}

func (everyReply) Exchange(*transcript.Entry, *jsonrpc.Message) []finding.Finding { return nil }

func TestFindingsReachTheCallerWhenNothingIsRecorded(t *testing.T) {
	quoted := func(x exchange) {
		x.send(http.StatusOK, "application/json", `{"jsonrpc":"2.0","id":"`+x.ID.String()+`","result":`+callResult+`}`)
	}
	s := connect(t, script{"tools/call": quoted}, func(o *mcp.Options) {
		o.Revision, o.Recorder = "2025-11-25", transcript.NewRecorder(nil, transcript.RecorderOptions{Inspector: everyReply{}})
	})
	result := s.mustCall(t)
	equal(t, "outcome", result.Outcome, transcript.OK)
	for method, findings := range map[string][]finding.Finding{
		"initialize": s.Info().Findings, "tools/list": s.Cached(mcp.Tools).Findings, "tools/call": result.Findings,
	} {
		var got []string
		for _, f := range findings {
			got = append(got, f.Code+f.Pointer)
		}
		// The client's own warning about the id is left out, since the rule has said it.
		if !slices.Equal(got, []string{method, "response-id-type/id"}) {
			t.Errorf("%s has %q", method, got)
		}
	}
}

func (everyReply) Breaks(*transcript.Entry, finding.Finding) []finding.Break { return nil }

func (everyReply) Begin(func(string) string) {}
