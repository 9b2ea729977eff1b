package transcript_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
)

func TestTheInspectorHearsAnSSESessionInItsOrder(t *testing.T) {
	w := newWire()
	stream := w.openSSE("a")
	w.postSSE("a", `"id":1,"method":"initialize"`)
	w.event(stream, "message", `"id":1,"result":{"protocolVersion":"2024-11-05"}`)
	w.postSSE("a", `"method":"notifications/initialized"`)
	w.event(stream, "message", `"id":1,"method":"roots/list"`)
	w.postSSE("a", `"id":1,"result":{"roots":[]}`)
	w.postSSE("a", `"id":2,"method":"tools/call","params":{"name":"t"}`)
	w.event(stream, "message", `"method":"notifications/progress"`)
	w.event(stream, "result", `"id":2,"result":{}`)
	want := []string{
		"> initialize 1", "< reply to initialize message 2024-11-05", "> notifications/initialized", "< roots/list message 2024-11-05", ">  1",
		"> tools/call 2", "< notifications/progress message 2024-11-05", "< reply to tools/call result 2024-11-05",
	}
	timed, untimed := &spy{}, &spy{}
	w.reviewed(timed, true)
	w.reviewed(untimed, false)
	for source, s := range map[string]*spy{"recorded": w.spy, "imported": timed, "imported without times": untimed} {
		if !slices.Equal(s.told, want) {
			t.Errorf("%s: got %q\nwant %q", source, s.told, want)
		}
	}
}

func TestARequestOverSSEGetsTheOutcomeAndTheFindingsOfItsReply(t *testing.T) {
	w := newWire()
	stream, other := w.openSSE("a"), w.openSSE("b")
	for i, name := range []string{"slow", "faulty", "cancelled", "ignored"} {
		w.postSSE("a", fmt.Sprintf(`"id":%d,"method":"tools/call","params":{"name":%q}`, i, name))
	}
	w.postSSE("b", `"id":0,"method":"tools/call","params":{"name":"other"}`)
	if got := w.memory.Entries()[2].Outcome; got != transcript.Pending {
		t.Errorf("before its reply, an accepted request is %s", got)
	}
	w.postSSE("a", `"method":"notifications/cancelled","params":{"requestId":2}`)
	w.event(other, "message", `"id":0,"error":{"code":1,"message":"no"}`)
	w.event(stream, "message", `"id":1,"result":{"faults":[{"code":"null","at":"/a"},{"code":"null","at":"/b","invalid":true}]}`)
	w.event(stream, "message", `"id":0,"result":{"isError":true,"faults":[{"code":"odd"}]}`)
	stream.Finish(transcript.End{})
	other.Finish(transcript.End{})
	w.expect(t, "tools/call slow: tool-error odd at 0.2", "tools/call faulty: invalid-result null/a null/b at 0.1",
		"tools/call cancelled: cancelled", "tools/call ignored: no-reply", "tools/call other: rpc-error at 1.1")
}

func TestAReplyWithoutARequestDoesNotHoldUpAnImport(t *testing.T) {
	w := newWire()
	stream := w.openSSE("a")
	w.event(stream, "message", `"id":"unknown","result":{}`)
	var want []string
	for i := range 5000 { // more than can wait at once
		w.postSSE("a", fmt.Sprintf(`"id":%d,"method":"ping"`, i))
		w.event(stream, "message", fmt.Sprintf(`"id":%d,"result":{}`, i))
		want = append(want, fmt.Sprintf("ping: ok at 0.%d", i+2))
	}
	if got := verdicts(w.reviewed(nil, false)); got != strings.Join(want, "\n") {
		t.Errorf("got %.300s", got)
	}
}

func TestAReplyOnAResumedStreamEndsItsRequest(t *testing.T) {
	w := newWire()
	session := transcript.Header{{Name: transcript.SessionHeader, Value: "s"}}
	post := w.begin(transcript.HTTP, transcript.Request{Method: http.MethodPost, Header: session, Body: []byte(rpc(`"id":1,"method":"tools/call"`))}, http.StatusOK)
	post.Event(w.tick(), []byte("id: e1\ndata:\n\n"), nil)
	post.Finish(transcript.End{})
	w.expect(t, "tools/call: no-reply")
	resumed := w.begin(transcript.HTTP, transcript.Request{Method: http.MethodGet, Header: append(session, transcript.Field{Name: "Last-Event-ID", Value: "e1"})}, http.StatusOK)
	w.event(resumed, "message", `"id":1,"result":{"isError":true}`)
	w.expect(t, "tools/call: tool-error stream-resumed at 1.0")
	if failure := w.memory.Entries()[0].Failure; failure != nil {
		t.Errorf("it still has the failure %+v", failure)
	}
}

func listOf(required, rest string) string {
	return resultOf(`{"tools":[{"name":"t","outputSchema":{"required":["` + required + `"]}}]` + rest + `}`)
}

func TestAResultIsJudgedByTheSchemaThatItsSessionHadListed(t *testing.T) {
	w := newWire()
	call := func(session string) {
		w.post(session, "tools/call", `{"name":"t"}`, resultOf(`{"structuredContent":{"old":1}}`))
	}
	call("a")
	w.post("a", "tools/list", `{}`, listOf("old", ""))
	w.post("b", "tools/list", `{}`, resultOf(`{"tools":[],"nextCursor":"2"}`))
	w.post("b", "tools/list", `{"cursor":"2"}`, listOf("new", ""))
	call("a")
	call("b")
	w.post("b", "tools/list", `{}`, resultOf(`{"tools":[{"name":"t"}]}`))
	call("b")
	w.expect(t, "tools/call t: ok", "tools/list: ok", "tools/list: ok", "tools/list: ok",
		"tools/call t: ok", "tools/call t: invalid-result output-mismatch/new", "tools/list: ok", "tools/call t: ok")
}

func TestACallThatStartsATaskGetsTheOutcomeOfThatTask(t *testing.T) {
	w := newWire()
	w.post("a", "tools/list", `{}`, listOf("n", ""))
	for _, id := range []string{"1", "2"} {
		w.post("a", "tools/call", `{"name":"t","task":{}}`, resultOf(`{"task":{"taskId":"`+id+`","status":"working"}}`))
	}
	w.post("a", "tasks/result", `{"taskId":"1"}`, resultOf(`{"structuredContent":{}}`))
	w.post("a", "tasks/cancel", `{"taskId":"2"}`, resultOf(`{"taskId":"2","status":"cancelled"}`))
	w.expect(t, "tools/list: ok", "tools/call t: invalid-result at 3.0", "tools/call t: cancelled at 4.0",
		"tasks/result 1: invalid-result output-mismatch/n", "tasks/cancel 2: ok")
}

func TestAByteOrderMarkIsSkippedAndReported(t *testing.T) {
	w := newWire()
	w.post("a", "ping", `{}`, "\xef\xbb\xbf"+resultOf(`{}`))
	w.expect(t, "ping: ok message-has-bom")
}

func TestOnlyARefusalOfTheCredentialsIsNotAuthorized(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		want   transcript.Outcome
	}{
		{http.StatusUnauthorized, "", transcript.NotAuthorized},
		{http.StatusForbidden, rpc(`"id":1,"error":{"code":-32000,"message":"Forbidden"}`), transcript.NotAuthorized},
		{http.StatusForbidden, rpc(`"id":1,"error":{"code":-32000,"message":"Invalid Host header"}`), transcript.HTTPError},
		{http.StatusBadRequest, rpc(`"id":1,"error":{"code":-32602,"message":"No"}`), transcript.RPCError},
		{http.StatusFound, "", transcript.HTTPError},
		{http.StatusTemporaryRedirect, "", transcript.OK},
	} {
		e := &transcript.Entry{Request: transcript.Request{Body: []byte(rpc(`"id":1,"method":"tools/call"`))},
			Response: &transcript.Response{Status: c.status, Body: []byte(c.body)}}
		e.Summarize()
		if e.Outcome != c.want {
			t.Errorf("%d %s is %s, want %s", c.status, c.body, e.Outcome, c.want)
		}
	}
}

func codes(findings []finding.Finding) string {
	var all []string
	for _, f := range findings {
		all = append(all, f.Code+f.Pointer)
	}
	return strings.Join(all, " ")
}

func TestTheConnectionHasEachFaultOnceAndThoseOfTheLatestList(t *testing.T) {
	w := newWire()
	w.Recorder = transcript.NewRecorder(nil, transcript.RecorderOptions{Inspector: w.spy})
	w.Secrets().Add("S3CRET-token")
	w.post("a", "tools/list", `{}`, resultOf(`{"faults":[{"code":"old"}]}`))
	for range 2 {
		w.post("a", "tools/call", `{}`, resultOf(`{"faults":[{"code":"call","at":"/a"},{"code":"call","at":"/S3CRET-token"}]}`))
	}
	w.post("a", "tools/list", `{}`, resultOf(`{"faults":[{"code":"first"}]}`))
	w.post("a", "tools/list", `{"cursor":"2"}`, resultOf(`{"faults":[{"code":"second"}]}`))
	if got, want := codes(w.Findings()), "call/a call/*** first second"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOurClientsWarningGivesWayToARulesFinding(t *testing.T) {
	w := newWire()
	w.Warn(nil, finding.Finding{Code: "before", Status: finding.Warn})
	w.post("a", "ping", `{}`, resultOf(`{"faults":[{"code":"before","at":"/rule"},{"code":"after","at":"/rule"}]}`))
	w.Warn(nil, finding.Finding{Code: "after", Status: finding.Warn})
	w.Warn(nil, finding.Finding{Code: "own", Status: finding.Warn})
	if got, want := codes(w.Findings()), "before/rule after/rule own"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPastTheBoundAFindingIsKeptIfItBreaksAFurtherClient(t *testing.T) {
	w := newWire()
	var faults []string
	for i := range 1000 {
		faults = append(faults, fmt.Sprintf(`{"code":"many","at":"/%d","breaks":"cursor"}`, i))
	}
	w.post("a", "tools/call", `{}`, resultOf(`{"faults":[`+strings.Join(faults, ",")+`,{"code":"late","breaks":"go-sdk"},{"code":"fatal","invalid":true}]}`))
	e := w.memory.Entries()[0]
	for most, kept := range map[int][]finding.Finding{500: w.Findings(), 50: e.Findings} {
		if got := codes(kept); len(kept) != most || !strings.HasPrefix(got, "many/0 ") || !strings.HasSuffix(got, " late fatal") {
			t.Errorf("%d findings: %s", len(kept), got)
		}
	}
	if e.Outcome != transcript.InvalidResult {
		t.Errorf("the outcome is %s", e.Outcome)
	}
}

func TestAChecksProcessDoesNotReplaceTheSchemasOfTheSession(t *testing.T) {
	memory := &transcript.Memory{}
	recorder := transcript.NewRecorder(memory, transcript.RecorderOptions{})
	exchange := func(purpose transcript.Purpose, method, reply string) {
		messages, _ := jsonrpc.Parse([]byte(reply), 0)
		request := transcript.Request{Body: []byte(rpc(`"id":1,"method":"` + method + `","params":{"name":"t"}`))}
		recorder.Add(t.Context(), transcript.Entry{Transport: transcript.Stdio, Purpose: purpose, Request: request}, transcript.End{Body: []byte(reply), Messages: messages})
	}
	exchange("", "tools/list", listOf("old", ""))
	exchange(transcript.Check, "tools/list", listOf("new", ""))
	exchange("", "tools/call", resultOf(`{"structuredContent":{"old":1}}`))
	if call := memory.Entries()[2]; call.Outcome != transcript.OK || codes(call.Findings) != "output-conforms" {
		t.Errorf("got %s with %+v", call.Outcome, call.Findings)
	}
}

func TestSSESessionsThatDifferOnlyInTheirQueryAreKeptApart(t *testing.T) {
	for _, name := range []string{"sessionId", "session_id"} {
		w := newWire()
		a, b := "?"+name+"=0c9a3f6e6d1c4be0a1d73f2b8f7f51aa", "?"+name+"=1d8b4e7f7e2d4cf1b2e84a3c9a8a62bb"
		first, second := w.openSSE(a), w.openSSE(b)
		w.postSSE(a, `"id":1,"method":"ping"`)
		w.postSSE(b, `"id":1,"method":"ping"`)
		w.event(first, "message", `"id":1,"error":{"code":1,"message":"no"}`)
		first.Finish(transcript.End{})
		w.event(second, "message", `"id":1,"result":{}`)
		w.expect(t, "ping: rpc-error at 0.1", "ping: ok at 1.1")
	}
}

func (*spy) Begin(func(string) string) {}
