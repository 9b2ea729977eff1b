package transcript

import (
	"bytes"
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/sse"
)

// Draft is an entry that has begun and not yet ended. It is safe for concurrent use.
//
// A Draft that has something for another one, such as its reply, hands that over with its own lock released.
type Draft struct {
	recorder *Recorder
	trail    *Trail  // may be nil
	sample   *Sample // may be nil
	scope    *Scope  // may be nil
	sent     *jsonrpc.Message
	requests []*awaited // what the client sent that is owed a reply; the first decides the outcome

	// knownSchema is from WithOutputSchema, or nil.
	knownSchema *rawjson.Value
	// finishedAt can be read while the lock is held to judge a large reply, and can be kept without the Draft.
	finishedAt *atomic.Pointer[time.Time]

	mu       sync.Mutex
	entry    Entry  // not masked
	last     *Entry // as last put
	session  *sessionState
	events   int
	carrier  bool     // it is the stream of HTTP+SSE, which carries all the replies of its session
	replied  Outcome  // of the reply, or "" if there is none yet
	ended    *Failure // of the exchange itself
	gaveUp   *Failure // why no reply is awaited any more
	finished bool
	decided  bool // the outcome was recorded earlier, and stays
	later    []func()

	held      bool // the sink does not have the entry, since the Recorder is sampling
	withheld  withheld
	leftOut   Event // the one that is being received, if the sink is not to get it
	newFaults int   // those that the connection did not have before
}

func (d *Draft) ID() string { return d.entry.ID }

// Sent returns the JSON-RPC message of the request, or nil.
func (d *Draft) Sent() *jsonrpc.Message { return d.sent }

// unlock releases the Draft, and then does what it has for other Drafts.
func (d *Draft) unlock() {
	later := d.later
	d.later = nil
	d.mu.Unlock()
	for _, do := range later {
		do()
	}
}

// SetRequest replaces the protocol and the header with those that were really written.
func (d *Draft) SetRequest(proto string, header Header) {
	d.mu.Lock()
	defer d.unlock()
	d.entry.Request.Proto, d.entry.Request.Header = proto, header
}

// Respond notes a response's status and header. For a stream, the sink gets the entry at once.
func (d *Draft) Respond(response Response, timings Timings, stream bool) {
	d.mu.Lock()
	defer d.unlock()
	d.entry.Response, d.entry.Timings = &response, timings
	if stream {
		d.put()
	}
}

// Event adds a streamed item and the messages in it. It reports whether the reply is among them.
// Events may still be added after Finish, since a stream can go on after its reply.
func (d *Draft) Event(arrived time.Time, raw []byte, messages []*jsonrpc.Message) (answered bool) {
	d.mu.Lock()
	defer d.unlock()
	before, changed, faultsBefore := d.replied, false, d.newFaults
	event := Event{At: arrived.Sub(d.entry.Started), Raw: raw}
	if d.leavesOutEvents() {
		d.leftOut = event
	}
	if len(messages) == 0 {
		changed = d.receiveOther(raw)
	} else if messages[0].IsResponse() && !sse.Ended(raw) && d.entry.IsOrdinary() && !d.entry.Partial() {
		changed = d.note(origin{}, eventNotEnded)
	}
	changed = d.receive(messages, nil, arrived) || changed
	answered = before == "" && d.replied != ""
	if d.finished && answered {
		d.settle()
		changed = true
	}
	if d.leftOut.Raw == nil || d.newFaults > faultsBefore {
		d.events++
		d.appendEvent(event, len(messages) > 0)
	}
	d.leftOut = Event{}
	if d.sample != nil {
		d.withheld.addEvent(event)
	}
	if changed {
		d.put()
	}
	return answered
}

func (d *Draft) appendEvent(event Event, hasMessages bool) {
	if d.recorder.sink == nil || d.held {
		return
	}
	event.Raw = d.entry.maskEvent(event.Raw, hasMessages, d.recorder.secrets)
	// The secret is noted first, so that no export finds the event without the note.
	if d.entry.noteSecrets(d.recorder.secrets.In(event.Raw)) {
		d.put()
	}
	d.recorder.sink.Append(d.last, event)
	for _, s := range d.recorder.scopesSeeing(d.scope) {
		s.append(d.last, event, d.events-1, d.scope == nil)
	}
}

// receiveOther takes an event that holds no message. It reports whether the entry has changed.
func (d *Draft) receiveOther(raw []byte) bool {
	event := d.entry.Fields(Event{Raw: raw})
	if event.Type == "endpoint" && d.sent == nil && !d.carrier {
		named := d.entry
		named.Events = []Event{{Raw: raw}}
		d.carrier, d.session = true, d.recorder.sessions.get(sessionOf(&named))
		return false
	}
	data := bytes.TrimSpace(event.Data)
	if len(data) == 0 || event.Partial || event.Type != "" && event.Type != "message" || !d.entry.IsMCP() {
		return false
	}
	_, cause := jsonrpc.Parse(data, 0)
	if cause == nil {
		return false // it is past a limit of the caller's, which says so
	}
	if r := d.session.open.TakeUnreadable(data); r != nil {
		d.later = append(d.later, func() { r.Draft.giveUp(UnreadableReply(cause)) })
	}
	return d.entry.IsOrdinary() && d.note(origin{}, UnreadableEvent(d.recorder.secrets.Body(KeepStart(data), false), cause))
}

// End is how an exchange ended.
type End struct {
	Body     []byte             // of the response, unless it was a stream
	Messages []*jsonrpc.Message // those in Body
	Timings  Timings            // if zero, all the time since the start counts as waiting
	Failure  *Failure
	Findings []finding.Finding
}

// Finish ends the exchange. Only the first call counts. Over HTTP+SSE, the entry of a request stays
// pending until its reply has come on the stream.
func (d *Draft) Finish(end End) {
	d.mu.Lock()
	defer d.unlock()
	if d.finished {
		return
	}
	d.finished = true
	d.finishedAt.Store(new(time.Now()))
	e := &d.entry
	if len(end.Body) > 0 {
		e.Response = new(*cmp.Or(e.Response, &Response{})) // a copy, since the sink may hold the old one
		e.Response.Body = end.Body
	}
	e.Timings, e.Failure, d.ended = end.Timings, end.Failure, end.Failure
	if e.Timings == (Timings{}) && d.recorder.changed == nil {
		e.Timings.Wait = time.Since(e.Started)
	}
	d.note(origin{}, end.Findings...)
	if len(end.Messages) > 0 {
		d.noteMark(end.Body)
	}
	d.receive(end.Messages, d.replyIn(end.Messages), e.Started.Add(e.Timings.Total()))
	if inspector := d.recorder.opts.Inspector; inspector != nil && !e.Partial() {
		e.Outcome = d.outcome()
		d.note(origin{}, inspector.Exchange(e, d.sent)...)
	}
	d.endWaiting()
	d.settle()
	d.put()
}

// replyIn returns the reply among the messages of the response's body, or nil. Bytes that are no
// message have no id, so any response is theirs.
func (d *Draft) replyIn(body []*jsonrpc.Message) *jsonrpc.Message {
	if d.sent == nil && len(d.requests) > 0 && len(body) == 1 && body[0].IsResponse() {
		return body[0]
	}
	return ReplyIn(body, d.sent)
}

// Warn adds a fault that our client has got past, unless a rule has found it in the entry.
func (d *Draft) Warn(f finding.Finding) {
	d.mu.Lock()
	defer d.unlock()
	known := slices.ContainsFunc(d.entry.Findings, func(old finding.Finding) bool { return old.Code == f.Code })
	if !known && d.note(origin{list: d.list(), warning: true}, f) {
		d.put()
	}
}

// note adds findings to the entry, its trails and its connection. It reports whether the entry has gained one.
func (d *Draft) note(from origin, findings ...finding.Finding) (added bool) {
	findings = slices.Clone(findings)
	for i := range findings {
		findings[i] = d.recorder.withBreaks(&d.entry, findings[i])
		f := findings[i]
		f.Entries = []string{d.entry.ID}
		if d.recorder.note(d.trail, d.scope, f, from) {
			d.newFaults++
			d.release()
		}
	}
	return d.entry.AddFindings(findings)
}

func (d *Draft) put() {
	if d.recorder.changed != nil {
		d.recorder.changed(d)
	}
	if d.recorder.sink == nil || d.held {
		return
	}
	d.last = new(d.entry)
	d.last.Mask(d.recorder.secrets)
	d.recorder.sink.Put(d.last)
	for _, s := range d.recorder.scopesSeeing(d.scope) {
		s.put(d.last)
	}
}
