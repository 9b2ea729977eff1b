package transcript_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/sse"
)

// spy is an Inspector that notes what it is told. It reports each element of a result's "faults".
type spy struct{ told []string }

func (s *spy) Sent(_ *transcript.Entry, m *jsonrpc.Message) {
	s.told = append(s.told, strings.TrimSpace("> "+m.Method+" "+m.ID.String()))
}

func (s *spy) Message(e *transcript.Entry, sent, m *jsonrpc.Message) (found []finding.Finding) {
	what := m.Method
	if m.IsResponse() && sent != nil {
		what = "reply to " + sent.Method
	}
	s.told = append(s.told, strings.TrimSpace("< "+what+" "+m.EventType+" "+e.Revision))
	for fault := range m.Result.Get("faults").Elements() {
		f := finding.Finding{Code: fault.Get("code").Text(), Status: finding.Fail, Pointer: fault.Get("at").Text(), InvalidResult: fault.Get("invalid").IsTrue()}
		if client := fault.Get("breaks").Text(); client != "" {
			f.Breaks = []finding.Break{{Client: client, Stage: finding.List}}
		}
		found = append(found, f)
	}
	return found
}

func (*spy) Exchange(*transcript.Entry, *jsonrpc.Message) []finding.Finding { return nil }

// wire plays both sides of HTTP to a Recorder. Each step takes a second.
type wire struct {
	*transcript.Recorder
	spy    *spy
	memory *transcript.Memory
	now    time.Time
}

func newWire() *wire {
	w := &wire{spy: &spy{}, memory: &transcript.Memory{}, now: time.Unix(1_700_000_000, 0)}
	w.Recorder = transcript.NewRecorder(w.memory, transcript.RecorderOptions{Inspector: w.spy})
	return w
}

func (w *wire) tick() time.Time {
	w.now = w.now.Add(time.Second)
	return w.now
}

func (w *wire) begin(over transcript.Transport, request transcript.Request, status int) *transcript.Draft {
	request.Header = append(request.Header, transcript.Field{Name: "Accept", Value: "application/json, text/event-stream"})
	d := w.Begin(context.Background(), transcript.Entry{Transport: over, Started: w.tick(), Request: request})
	d.Respond(transcript.Response{Status: status}, transcript.Timings{}, true)
	return d
}

var instant = transcript.Timings{Wait: 1}

func rpc(members string) string { return `{"jsonrpc":"2.0",` + members + `}` }

// openSSE starts the stream of an HTTP+SSE session.
func (w *wire) openSSE(session string) *transcript.Draft {
	d := w.begin(transcript.SSE, transcript.Request{Method: http.MethodGet, URL: "http://server.test/sse"}, http.StatusOK)
	d.Event(w.tick(), []byte("event: endpoint\ndata: /messages/"+session+"\n\n"), nil)
	return d
}

func (w *wire) postSSE(session, members string) {
	request := transcript.Request{Method: http.MethodPost, URL: "http://server.test/messages/" + session, Body: []byte(rpc(members))}
	w.begin(transcript.SSE, request, http.StatusAccepted).Finish(transcript.End{Timings: instant})
}

func (w *wire) event(stream *transcript.Draft, name, members string) {
	raw := []byte("event: " + name + "\ndata: " + rpc(members) + "\n\n")
	messages, _ := jsonrpc.Parse(sse.Parse(raw).Data, 0)
	for _, m := range messages {
		m.EventType = name
	}
	stream.Event(w.tick(), raw, messages)
}

// post is an exchange of Streamable HTTP whose response is one body.
func (w *wire) post(session, method, params, body string) {
	request := transcript.Request{Method: http.MethodPost, URL: "http://server.test/mcp", Header: transcript.Header{{Name: transcript.SessionHeader, Value: session}},
		Body: []byte(rpc(`"id":1,"method":"` + method + `","params":` + params))}
	messages, _ := jsonrpc.Parse([]byte(body), 0)
	w.begin(transcript.HTTP, request, http.StatusOK).Finish(transcript.End{Body: []byte(body), Messages: messages, Timings: instant})
}

func resultOf(result string) string { return rpc(`"id":1,"result":` + result) }

// reviewed returns the entries as an import judges them, from a file that has none of our verdicts.
func (w *wire) reviewed(inspector transcript.Inspector, eventTimes bool) []*transcript.Entry {
	entries, review := w.memory.Entries(), transcript.NewReview(transcript.RecorderOptions{Inspector: inspector})
	var verdicts []transcript.Verdict
	for _, e := range entries {
		e.Outcome, e.Revision, e.ReplyAt, e.Findings, e.Failure, e.Events = transcript.OK, "", nil, nil, nil, slices.Clone(e.Events)
		for i := range e.Events {
			if !eventTimes {
				e.Events[i].At = 0
			}
		}
		verdicts = append(verdicts, review.Add(e)...)
	}
	for _, v := range append(verdicts, review.End()...) {
		v.Apply(entries[slices.IndexFunc(entries, func(e *transcript.Entry) bool { return e.ID == v.Entry })])
	}
	return entries
}

// verdicts describes the entries of requests.
func verdicts(entries []*transcript.Entry) string {
	var lines []string
	for _, e := range entries {
		if sent := e.Sent(); sent == nil || !sent.IsRequest() {
			continue
		}
		line := strings.TrimSpace(e.Method+" "+e.Name) + ": " + string(e.Outcome)
		for _, f := range e.Findings {
			if f.Faulty() {
				line += " " + f.Code + f.Pointer
			}
		}
		if at := e.ReplyAt; at != nil {
			line += fmt.Sprintf(" at %d.%d", slices.IndexFunc(entries, func(other *transcript.Entry) bool { return other.ID == at.Entry }), at.Event)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// expect checks the entries as they were recorded, and as they are imported with and without the times of their events.
func (w *wire) expect(t *testing.T, want ...string) {
	t.Helper()
	for source, entries := range map[string][]*transcript.Entry{
		"recorded": w.memory.Entries(), "imported": w.reviewed(&spy{}, true), "imported without times": w.reviewed(&spy{}, false),
	} {
		if got := verdicts(entries); got != strings.Join(want, "\n") {
			t.Errorf("%s:\n%s\nwant:\n%s", source, got, strings.Join(want, "\n"))
		}
	}
}

func (*spy) Breaks(*transcript.Entry, finding.Finding) []finding.Break { return nil }
