package transcript

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

// awaited is a request of the client's, with what is needed to judge its reply.
type awaited struct {
	OpenRequest
	session *sessionState
	// schema is the tool's outputSchema as it was listed when the call began, if listed is set.
	schema   rawjson.Value
	listed   bool
	answered bool // guarded by the Draft
}

// start takes the messages of the entry's request.
func (d *Draft) start(messages []*jsonrpc.Message) {
	d.mu.Lock()
	defer d.unlock()
	e := &d.entry
	if e.Revision == "" && e.Purpose == "" && d.sent != nil && !IsHandshake(e.Method) && e.IsMCP() {
		e.Revision = cmp.Or(RevisionOf(d.sent), d.session.knownRevision())
	}
	if e.FromServer {
		d.noteMark(e.Request.Body)
		for _, m := range messages {
			d.inspect(d.sent, m)
		}
		return
	}
	for _, m := range messages {
		d.tellSent(m)
		if m.IsRequest() {
			d.await(m)
		} else if e.Transport != Stdio {
			d.session.open.AddNotification(m, e.Started)
		}
		if m.Method == MethodCancelled {
			d.cancel(m.Params.Get("requestId"))
		}
	}
	if len(messages) == 0 && len(e.Request.Body) > 0 && (e.Purpose == Raw || e.Purpose == Check) {
		d.await(nil)
	}
}

func (d *Draft) tellSent(m *jsonrpc.Message) {
	if observer := d.recorder.observer.Load(); observer != nil {
		(*observer).Sent(&d.entry, m)
	}
	if inspector := d.recorder.opts.Inspector; inspector != nil {
		inspector.Sent(&d.entry, m)
	}
}

// await takes a request, or with nil bytes that are no message. On stdio, the StdioRecorder finds its reply.
func (d *Draft) await(request *jsonrpc.Message) {
	a := &awaited{session: d.session}
	a.OpenRequest = OpenRequest{Message: request, Draft: d, Waiter: a, Scope: d.scope}
	switch {
	case request == nil || request.Method != MethodCallTool:
	case d.knownSchema != nil:
		a.schema, a.listed = *d.knownSchema, true
	default:
		a.schema, a.listed = d.recorder.schemas.find(d.session, request.Subject())
	}
	d.requests = append(d.requests, a)
	if d.entry.Transport == Stdio {
		return
	}
	d.session.open.Add(&a.OpenRequest)
	if oldest := d.session.open.takeExcess(); oldest != nil {
		d.later = append(d.later, func() { oldest.Draft.giveUp(tooManyOpen) })
	}
}

var tooManyOpen = &Failure{Kind: GapKind, Message: fmt.Sprintf("its reply was not recorded: %d later requests were open", maxOpen)}

func (d *Draft) cancel(id rawjson.Value) {
	if r := d.session.open.TakeID(id); r != nil {
		d.later = append(d.later, func() { r.Draft.giveUp(cancelledBySender) })
	}
}

// receive takes the messages of an event or a response. reply, which may be nil, is the one among them that
// is known to answer the entry's request. It reports whether the entry has changed.
func (d *Draft) receive(messages []*jsonrpc.Message, reply *jsonrpc.Message, at time.Time) (changed bool) {
	e := &d.entry
	if len(messages) > 0 && e.Revision == "" && (d.carrier || e.Purpose == "") && !IsHandshake(e.Method) {
		e.Revision = d.session.knownRevision()
		changed = e.Revision != ""
	}
	for _, m := range messages {
		if e.FromServer {
			d.tellSent(m)
			if m == reply && d.replied == "" {
				d.replied = endingOf(m, nil).Outcome()
			}
			continue
		}
		if own := d.answeredBy(m, reply); own != nil {
			changed = d.answer(own, m, nil) || changed
			continue
		}
		if m == reply && len(e.Request.Body) > 0 && len(d.requests) == 0 {
			d.replied = cmp.Or(d.replied, endingOf(m, nil).Outcome()) // the refusal of a notification
		} else if d.passOn(m, at) {
			continue
		}
		// A later message may need the reply before it to have been judged.
		if len(d.later) > 0 {
			d.later = append(d.later, func() { d.inspectLater(m) })
			continue
		}
		changed = d.inspect(d.sent, m) || changed
	}
	return changed
}

func (d *Draft) inspectLater(m *jsonrpc.Message) {
	d.mu.Lock()
	defer d.unlock()
	if d.inspect(d.sent, m) {
		d.put()
	}
}

// answeredBy returns the entry's own request that m answers, or nil.
func (d *Draft) answeredBy(m, reply *jsonrpc.Message) *awaited {
	if !m.IsResponse() {
		return nil
	}
	i := slices.IndexFunc(d.requests, func(a *awaited) bool { return !a.answered && Answers(m, a.Message) })
	if i < 0 && m == reply && len(d.requests) > 0 && !d.requests[0].answered {
		i = 0
	}
	if i < 0 {
		return nil
	}
	if d.entry.Transport != Stdio {
		d.requests[i].session.open.takeReplied(&d.requests[i].OpenRequest)
	}
	return d.requests[i]
}

// passOn reports whether m answers the request of another entry, which then gets it.
func (d *Draft) passOn(m *jsonrpc.Message, at time.Time) bool {
	e := &d.entry
	if !m.IsResponse() || e.Transport == Stdio || len(e.Request.Body) > 0 && idOf(m) == "" {
		return false
	}
	r := d.session.open.TakeAnswered(m, nil, at)
	if r == nil && d.carrier {
		r = d.recorder.sessions.unplaced(e).open.TakeID(m.ID)
	}
	if r == nil {
		return false
	}
	place := &Place{Entry: e.ID, Event: d.events}
	resumed := e.Request.Header.Get("Last-Event-ID") != ""
	if event := d.leftOut; event.Raw != nil {
		place = nil
		d.later = append(d.later, func() { r.Draft.noteLeftOutReply(d, event) })
	}
	d.later = append(d.later, func() { r.Draft.answerFrom(r.Waiter.(*awaited), m, place, resumed) })
	return true
}

// answerFrom takes a reply that is in another entry.
func (d *Draft) answerFrom(a *awaited, m *jsonrpc.Message, place *Place, resumed bool) {
	d.mu.Lock()
	defer d.unlock()
	if resumed {
		d.note(origin{}, streamResumed)
	}
	d.answer(a, m, place)
	d.settle()
	d.put()
}

// inspect judges a message from the server, and reports whether the entry has gained a finding.
func (d *Draft) inspect(sent, m *jsonrpc.Message) bool {
	return d.note(origin{}, d.judge(sent, m)...)
}

func (d *Draft) judge(sent, m *jsonrpc.Message) []finding.Finding {
	if observer := d.recorder.observer.Load(); observer != nil {
		(*observer).Message(&d.entry, sent, m)
	}
	if d.recorder.opts.Inspector == nil || d.entry.Partial() {
		return nil
	}
	return d.recorder.opts.Inspector.Message(&d.entry, sent, m)
}

// noteMark notes a byte order mark in front of the server's JSON, which reading skips.
func (d *Draft) noteMark(text []byte) {
	fromServer := d.entry.FromServer != d.finished
	if fromServer && d.sent != nil && bytes.HasPrefix(text, []byte("\xef\xbb\xbf")) && d.entry.IsOrdinary() {
		d.note(origin{}, byteOrderMark)
	}
}
