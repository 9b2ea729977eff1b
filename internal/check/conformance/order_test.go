package conformance_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
)

// conversation is a list of messages, each after "> " from the client or "< " from the server, with the only
// finding that it must get.
type conversation struct {
	want  string
	lines []string
}

func talk(want string, parts ...[]string) conversation {
	return conversation{want, slices.Concat(parts...)}
}

func line(from, format string, args ...any) []string {
	return []string{from + ` {"jsonrpc":"2.0",` + fmt.Sprintf(format, args...) + "}"}
}

func asks(id int, method, params string) []string {
	return line(">", `"id":%d,"method":%q,"params":{%s}`, id, method, params)
}

func answers(id int, members string) []string { return line("<", `"id":%d,"result":{%s}`, id, members) }

func tells(method, params string) []string { return []string{"< " + notice(method, params)} }

func initializes(client, server string) []string {
	return slices.Concat(asks(1, "initialize", `"protocolVersion":"2025-11-25","capabilities":{`+client+`}`),
		answers(1, `"protocolVersion":"2025-11-25","serverInfo":`+serverInfo+`,"capabilities":{`+server+`}`))
}

func opens(client, server string) []string {
	return append(initializes(client, server), "> "+notice("initialized", ""))
}

// meta returns the _meta of a stateless request, with further members.
func meta(more string) string {
	return `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{"elicitation":{}}` + more + `}`
}

func discovers(server string) []string {
	return slices.Concat(asks(1, "server/discover", meta("")), answers(1, `"resultType":"complete","ttlMs":0,"cacheScope":"public",`+
		`"supportedVersions":["2026-07-28"],"capabilities":{`+server+`},"_meta":{"io.modelcontextprotocol/serverInfo":`+serverInfo+`}`))
}

func progresses(token, value int) []string {
	return tells("progress", fmt.Sprintf(`"progressToken":%d,"progress":%d`, token, value))
}

func conversations() []conversation {
	const (
		subscribed = `"_meta":{"io.modelcontextprotocol/subscriptionId":2}`
		elicit     = `"method":"elicitation/create","params":{"message":"Who?","requestedSchema":{"type":"object","properties":{}}}`
	)
	var (
		open, call, done = opens("", ""), asks(2, "tools/call", `"name":"a","_meta":{"progressToken":2}`), answers(2, `"content":[]`)
		info             = tells("message", `"level":"info","data":1`)
		changed          = tells("tools/list_changed", "")
		question         = slices.Concat(line("<", `"id":7,"method":"roots/list"`), line(">", `"id":7,"result":{"roots":[]}`))
		task             = slices.Concat(asks(2, "tools/call", `"name":"a","task":{},"_meta":{"progressToken":2}`),
			answers(2, `"task":{"taskId":"t","status":"working","ttl":null,"createdAt":"2026-01-01T00:00:00Z","lastUpdatedAt":"2026-01-01T00:00:00Z"}`))

		discover, complete = discovers(`"logging":{},"tools":{"listChanged":true}`), answers(2, `"resultType":"complete","content":[]`)
		plainCall          = asks(2, "tools/call", `"name":"a",`+meta(""))
		listen             = asks(2, "subscriptions/listen", `"notifications":{"toolsListChanged":true},`+meta(""))
		acknowledged       = tells("subscriptions/acknowledged", `"notifications":{"toolsListChanged":true},`+subscribed)
	)
	loggedCall := func(level string) []string {
		return asks(2, "tools/call", `"name":"a",`+meta(`,"io.modelcontextprotocol/logLevel":"`+level+`"`))
	}
	needsInput := func(members string) []string { return answers(2, `"resultType":"input_required",`+members) }
	return []conversation{
		talk("fail response-id-unknown", open, call, answers(9, ""), done),
		talk("fail response-repeated", open, call, done, done),
		talk("", open, call, done, call, done),
		talk("fail ping-not-empty", open, asks(2, "ping", ""), answers(2, `"pong":true`)),
		talk("", open, asks(2, "ping", ""), answers(2, `"_meta":{}`)),
		talk("fail progress-token-unknown", open, call, progresses(9, 1), done),
		talk("fail progress-not-increasing", open, call, progresses(2, 2), progresses(2, 1), done),
		talk("fail progress-not-increasing", open, call, progresses(2, 1), progresses(2, 1), done),
		talk("fail progress-after-reply", open, call, done, progresses(2, 1)),
		talk("", open, call, progresses(2, 0), progresses(2, 1), done, call, progresses(2, 0), done),
		talk("", open, task, progresses(2, 1)),
		talk("fail log-undeclared", open, call, info, done),
		talk("", opens("", `"logging":{}`), call, info, done),
		talk("fail notification-undeclared", opens("", `"tools":{}`), call, changed, done),
		talk("fail notification-undeclared", opens("", `"resources":{"listChanged":true}`), call, tells("resources/updated", `"uri":"a://b"`), done),
		talk("", opens("", `"tools":{"listChanged":true}`), call, changed, done),
		talk("fail client-capability-missing", open, call, question, done),
		talk("fail client-capability-missing", opens(`"elicitation":{"url":{}}`, ""), call, line("<", `"id":7,`+elicit), done),
		talk("", opens(`"elicitation":{}`, ""), call, line("<", `"id":7,`+elicit), done),
		talk("fail request-id-reused", opens(`"roots":{}`, ""), call, question, question, done),
		talk("", opens(`"roots":{}`, ""), call, question, done, opens(`"roots":{}`, ""), call, question, done),
		talk("warn request-before-initialized", initializes(`"roots":{}`, ""), question),
		talk("", initializes("", ""), line("<", `"id":7,"method":"ping"`)),
		talk("", opens(`"roots":{}`, ""), call, question[:1], tells("cancelled", `"requestId":7`), done),

		talk("fail log-not-requested", discover, plainCall, info, complete),
		talk("warn log-not-requested", discover, loggedCall("error"), info, complete),
		talk("", discover, loggedCall("info"), info, complete),
		talk("fail log-undeclared", discovers(""), loggedCall("info"), info, complete),
		talk("fail log-not-requested", discover, listen, acknowledged, tells("message", `"level":"info","data":1,`+subscribed)),
		talk("", discover, listen, acknowledged, tells("tools/list_changed", subscribed), tells("cancelled", `"requestId":2`)),
		talk("fail subscription-id-missing", discover, listen, acknowledged, changed),
		talk("fail subscription-id-missing", discover, listen, acknowledged, tells("tools/list_changed", strings.Replace(subscribed, "2", "9", 1))),
		talk("fail subscription-not-acknowledged", discover, listen, tells("tools/list_changed", subscribed), acknowledged),
		talk("fail subscription-not-requested", discover, listen, acknowledged, tells("prompts/list_changed", subscribed)),
		talk("fail subscription-not-requested", discover, plainCall, changed, complete),
		talk("fail cancellation-not-allowed", discover, plainCall, tells("cancelled", `"requestId":2`), complete),
		talk("fail input-required-empty", discover, plainCall, needsInput(`"inputRequests":{}`)),
		talk("", discover, plainCall, needsInput(`"requestState":"s"`)),
		talk("", discover, plainCall, needsInput(`"inputRequests":{"a":{`+elicit+`}}`)),
		talk("fail client-capability-missing", discover, plainCall, needsInput(`"inputRequests":{"a":{"method":"roots/list"}}`)),
		talk("fail input-required-not-allowed", discover, asks(2, "completion/complete", meta("")), needsInput(`"requestState":"s"`)),

		// The recording begins in the middle of the session.
		talk("", call, progresses(9, 1), info, changed, question, question, answers(9, ""), done),
	}
}

// overStdio records the lines as the tap does.
func (c conversation) overStdio(t *testing.T, recorder *transcript.Recorder) {
	lines := &transcript.StdioRecorder{Recorder: recorder, Command: "server"}
	for _, text := range c.lines {
		if _, err := lines.Record(t.Context(), transcript.Line{Text: []byte(text[2:]), FromServer: text[0] == '<', At: time.Now()}); err != nil {
			t.Fatal(err)
		}
		if strings.Contains(text, `"result":{"protocolVersion"`) {
			lines.Revision = november
			recorder.SetRevision(november)
		}
	}
	lines.Client.FinishAll(nil)
	lines.Server.FinishAll(nil)
}

// overHTTP puts each message of the server on the stream of the latest request.
func (c conversation) overHTTP(t *testing.T, recorder *transcript.Recorder) {
	var drafts []*transcript.Draft
	var stream *transcript.Draft
	session := transcript.Header{{Name: transcript.SessionHeader, Value: "earlier"}}
	for i, text := range c.lines {
		m := jsonrpc.First([]byte(text[2:]))
		if text[0] == '<' {
			stream.Event(time.Now(), []byte("data: "+text[2:]+"\n\n"), []*jsonrpc.Message{m})
			continue
		}
		request := transcript.Request{Method: http.MethodPost, URL: "http://localhost/mcp", Body: m.Raw, Header: session}
		if transcript.IsStateless(m) || m.Method == "initialize" {
			request.Header, session = nil, transcript.Header{{Name: transcript.SessionHeader, Value: fmt.Sprint("session-", i)}}
		}
		d := recorder.Begin(t.Context(), transcript.Entry{Transport: transcript.HTTP, Request: request})
		response := transcript.Response{Status: http.StatusAccepted}
		if m.IsRequest() {
			stream, response = d, transcript.Response{Status: http.StatusOK, Header: append(transcript.Header{{Name: "Content-Type", Value: "text/event-stream"}}, session...)}
		}
		d.Respond(response, transcript.Timings{}, m.IsRequest())
		drafts = append(drafts, d)
	}
	for _, d := range drafts {
		d.Finish(transcript.End{})
	}
}

// overSSE puts each message of the server on the one stream.
func (c conversation) overSSE(t *testing.T, recorder *transcript.Recorder) {
	stream := recorder.Begin(t.Context(), transcript.Entry{Transport: sse, Request: transcript.Request{Method: http.MethodGet, URL: "http://localhost/sse"}})
	stream.Respond(transcript.Response{Status: http.StatusOK}, transcript.Timings{}, true)
	stream.Event(time.Now(), []byte("event: endpoint\ndata: /post?s=1\n\n"), nil)
	for _, text := range c.lines {
		m := jsonrpc.First([]byte(text[2:]))
		if text[0] == '<' {
			stream.Event(time.Now(), []byte("data: "+text[2:]+"\n\n"), []*jsonrpc.Message{m})
			continue
		}
		d := recorder.Begin(t.Context(), transcript.Entry{Transport: sse, Request: transcript.Request{Method: http.MethodPost, URL: "http://localhost/post?s=1", Body: m.Raw}})
		d.Respond(transcript.Response{Status: http.StatusAccepted}, transcript.Timings{}, false)
		d.Finish(transcript.End{})
	}
	stream.Finish(transcript.End{})
}

// reviewed returns the findings that entries get when they are read again, as from a source.
func reviewed(entries []*transcript.Entry, source transcript.Source) (found []finding.Finding) {
	review, verdicts := transcript.NewReview(transcript.RecorderOptions{Inspector: conformance.NewInspector()}), []transcript.Verdict{}
	for _, e := range entries {
		again := *e
		again.Source, again.Findings = source, nil
		verdicts = append(verdicts, review.Add(&again)...)
	}
	for _, v := range append(verdicts, review.End()...) {
		found = append(found, v.Findings...)
	}
	return found
}

func TestOrderIsJudgedAlikeAsItHappensAndInARecording(t *testing.T) {
	for _, c := range conversations() {
		for over, record := range map[transcript.Transport]func(*testing.T, *transcript.Recorder){stdio: c.overStdio, transcript.HTTP: c.overHTTP, sse: c.overSSE} {
			// A file need not say when the events of this stream came.
			source := map[bool]transcript.Source{true: transcript.Tap, false: transcript.Import}[over == sse]
			if over == sse && strings.Contains(c.lines[0], "server/discover") {
				continue
			}
			memory := &transcript.Memory{}
			recorder := transcript.NewRecorder(memory, transcript.RecorderOptions{Inspector: conformance.NewInspector()})
			record(t, recorder)
			live, later := faults(recorder.Findings()), faults(reviewed(memory.Entries(), source))
			if live != c.want || later != c.want {
				t.Errorf("over %s: got %q, and from the recording %q; want %q\n%s", over, live, later, c.want, strings.Join(c.lines, "\n"))
			}
		}
	}
}

func TestClientsThatShareAStatelessServerMayUseTheSameIDsAndTokens(t *testing.T) {
	recorder := transcript.NewRecorder(nil, transcript.RecorderOptions{Inspector: conformance.NewInspector()})
	request := transcript.Request{Method: http.MethodPost, URL: "http://localhost/mcp", Body: []byte(asks(2, "tools/call", meta(`,"progressToken":2`))[0][2:])}
	streams := []*transcript.Draft{
		recorder.Begin(t.Context(), transcript.Entry{Transport: transcript.HTTP, Request: request}),
		recorder.Begin(t.Context(), transcript.Entry{Transport: transcript.HTTP, Request: request}),
	}
	for _, stream := range streams {
		for _, text := range slices.Concat(progresses(2, 1), progresses(2, 2), answers(2, `"resultType":"complete","content":[]`)) {
			stream.Event(time.Now(), []byte("data: "+text[2:]+"\n\n"), []*jsonrpc.Message{jsonrpc.First([]byte(text[2:]))})
		}
	}
	if found := recorder.Findings(); len(found) > 0 {
		t.Errorf("%+v", found)
	}
}

func TestALateReplyToAForgottenRequestIsNoFault(t *testing.T) {
	c := talk("", opens("", ""), asks(2, "ping", ""), []string{"> " + notice("cancelled", `"requestId":2`)})
	for id := 3; id < 10_000; id++ {
		c.lines = append(c.lines, asks(id, "ping", "")[0], answers(id, "")[0])
	}
	c.lines = append(c.lines, answers(2, "")...)
	recorder := transcript.NewRecorder(nil, transcript.RecorderOptions{Inspector: conformance.NewInspector()})
	c.overStdio(t, recorder)
	if found := recorder.Findings(); len(found) > 0 {
		t.Errorf("%+v", found)
	}
}

func BenchmarkOrderInAFlood(b *testing.B) {
	for name, capability := range map[string]string{"correct": `"logging":{}`, "faulty": ""} {
		b.Run(name, func(b *testing.B) {
			inspector, e := conformance.NewInspector(), &transcript.Entry{ID: "e", Transport: stdio, Revision: november}
			handshake := initializes("", capability)
			sent, m := jsonrpc.First([]byte(handshake[0][2:])), jsonrpc.First([]byte(notice("message", `"level":"info","data":"The lamp is lit."`)))
			inspector.Sent(e, sent)
			inspector.Message(e, sent, jsonrpc.First([]byte(handshake[1][2:])))
			for b.Loop() {
				inspector.Message(e, sent, m)
			}
		})
	}
}
