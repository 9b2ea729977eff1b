package tap

import (
	"cmp"
	"container/list"
	"context"
	"os"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
)

// maxWaiting bounds the requests that are never answered, or whose replies fell into a gap.
const maxWaiting = 4096

// dialog turns the lines of a stdio link into entries. It belongs to the goroutine that records.
type dialog struct {
	*Tap
	client, server waiters // the requests that each has made
}

func newDialog(t *Tap) *dialog { return &dialog{Tap: t} }

type waiter struct {
	recording *transcript.Recording
	started   time.Time
	key       string
	token     string // of progress
}

func (w *waiter) finish(at time.Time, end transcript.End) {
	end.Timings.Wait = max(at.Sub(w.started), 1)
	w.recording.Finish(end)
}

// waiters are requests without a reply, oldest first.
type waiters struct {
	order list.List
	byKey map[string]*list.Element
}

func (ws *waiters) add(w *waiter) {
	if earlier := ws.remove(w.key); earlier != nil {
		earlier.finish(w.started, transcript.End{Failure: &transcript.Failure{Kind: string(transport.Unreadable), Message: "its id was used again before a reply came"}})
	}
	if ws.order.Len() >= maxWaiting {
		ws.remove(ws.order.Front().Value.(*waiter).key).finish(w.started, transcript.End{Failure: gap("too many later requests were open to go on waiting for its reply")})
	}
	if ws.byKey == nil {
		ws.byKey = map[string]*list.Element{}
	}
	ws.byKey[w.key] = ws.order.PushBack(w)
}

func (ws *waiters) remove(key string) *waiter {
	element := ws.byKey[key]
	if element == nil {
		return nil
	}
	delete(ws.byKey, key)
	return ws.order.Remove(element).(*waiter)
}

// owner returns the request that a notification names, or else the newest that is no subscription.
func (ws *waiters) owner(m *jsonrpc.Message) *waiter {
	token, subscription := jsonrpc.Key(m.Params.Get("progressToken")), jsonrpc.Key(m.Params.Get("_meta").Get(mcp.MetaSubscriptionID))
	for element := ws.order.Back(); element != nil; element = element.Prev() {
		w := element.Value.(*waiter)
		if token != "" && w.token == token || w.key == subscription || token+subscription == "" && w.recording.Sent().Method != "subscriptions/listen" {
			return w
		}
	}
	return nil
}

func (d *dialog) fromClient(l line) { d.hear(l, false, &d.client, &d.server) }

func (d *dialog) fromServer(l line) { d.hear(l, true, &d.server, &d.client) }

func (d *dialog) hear(l line, fromServer bool, own, theirs *waiters) {
	e := transcript.Entry{Transport: transcript.Stdio, FromServer: fromServer, Started: l.at, Request: transcript.Request{URL: d.record.Endpoint, Body: l.text}}
	if l.cut {
		d.single(e, transcript.End{Failure: d.oversize()})
		return
	}
	messages, err := jsonrpc.Parse(l.text, d.opts.Limits.JSONDepth)
	if err != nil {
		var end transcript.End
		if fromServer {
			end.Findings = []finding.Finding{transport.StrayLine(l.text, err)}
		}
		d.single(e, end)
		return
	}
	answered := false
	for _, m := range messages {
		if !m.IsResponse() {
			continue
		}
		if w := theirs.remove(jsonrpc.Key(m.ID)); w != nil {
			w.finish(l.at, transcript.End{Body: l.text, Messages: messages})
			if answered = true; isHandshake(w.recording.Sent()) {
				d.learn(m)
				d.recorder.SetRevision(d.revision)
			}
		}
	}
	if answered {
		return
	}
	first := messages[0]
	if first.IsRequest() {
		meta := first.Params.Get("_meta")
		if !fromServer {
			e.Purpose = purposeOf(first)
			d.recorder.SetRevision(cmp.Or(meta.Get(mcp.MetaProtocolVersion).Text(), d.revision))
		}
		own.add(&waiter{recording: d.recorder.Begin(context.Background(), e), started: l.at, key: jsonrpc.Key(first.ID), token: jsonrpc.Key(meta.Get("progressToken"))})
		return
	}
	if first.Method == "notifications/cancelled" {
		if w := own.remove(jsonrpc.Key(first.Params.Get("requestId"))); w != nil {
			w.finish(l.at, transcript.End{Failure: &transcript.Failure{Kind: transcript.CancelledKind, Message: "its sender cancelled it"}})
		}
	} else if fromServer && first.IsNotification() {
		if w := theirs.owner(first); w != nil {
			w.recording.EventAt(l.at, l.text, messages)
			return
		}
	}
	d.single(e, transcript.End{})
}

// single records a line that no reply follows.
func (d *dialog) single(e transcript.Entry, end transcript.End) {
	end.Timings.Wait = 1 // zero would count the time in the journal
	d.recorder.Begin(context.Background(), e).Finish(end)
}

// note records what befell the process.
func (d *dialog) note(failure *transcript.Failure) {
	d.single(transcript.Entry{Transport: transcript.Stdio, Request: transcript.Request{URL: d.record.Endpoint}}, transcript.End{Failure: failure})
}

func (d *dialog) end(server *os.ProcessState) {
	exited := &transcript.Failure{Kind: string(transport.Exited), Message: "the server ended (" + server.String() + ")"}
	for _, ws := range []*waiters{&d.client, &d.server} {
		for element := ws.order.Front(); element != nil; element = element.Next() {
			w, end := element.Value.(*waiter), transcript.End{Failure: exited}
			if w.recording.Sent().Method == "subscriptions/listen" {
				end.Failure = nil
			}
			w.finish(time.Now(), end)
		}
	}
	// Clients end their servers by signals, so only an exit code tells of a fault.
	if server.ExitCode() > 0 {
		d.note(exited)
	}
}

func isHandshake(m *jsonrpc.Message) bool {
	return m != nil && (m.Method == "initialize" || m.Method == "server/discover")
}

func purposeOf(m *jsonrpc.Message) transcript.Purpose {
	if m.Method == "server/discover" {
		return transcript.Probe
	}
	return ""
}
