package transcript

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/wire/jsonrpc"
)

// Inspector judges traffic as it is recorded. Its findings are stored on the entry. It must not
// keep or change what it is given.
type Inspector interface {
	// Message judges one JSON-RPC message from the server. sent is the request of the entry, or nil.
	Message(e *Entry, sent, m *jsonrpc.Message) []finding.Finding
	// Exchange judges a finished entry, whose Events is empty.
	Exchange(e *Entry, sent *jsonrpc.Message) []finding.Finding
}

// RecorderOptions are what all entries of one Recorder share.
type RecorderOptions struct {
	Source     Source // Live if empty
	Owner      string
	Connection string
	Inspector  Inspector // may be nil
}

// Recorder makes the entries of one connection. It is safe for concurrent use.
type Recorder struct {
	sink Sink
	opts RecorderOptions

	mu       sync.Mutex
	revision string
	secrets  []string
	replacer *strings.Replacer
	headers  []string // names whose values are masked
}

// NewRecorder returns a Recorder that writes to sink. With a nil sink it only hands out ids.
func NewRecorder(sink Sink, opts RecorderOptions) *Recorder {
	if opts.Source == "" {
		opts.Source = Live
	}
	return &Recorder{sink: sink, opts: opts}
}

// SetRevision notes the revision in use on the entries that begin from now on.
func (r *Recorder) SetRevision(revision string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.revision = revision
}

// maxSecrets bounds the list on a connection whose token is refreshed for days.
const maxSecrets = 64

// Hide names values to mask wherever they turn up outside MCP bodies, whatever they are called there.
func (r *Recorder) Hide(values ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, v := range values {
		if len(v) < minSecret || slices.Contains(r.secrets, v) {
			continue
		}
		if len(r.secrets) == maxSecrets {
			r.secrets = slices.Delete(r.secrets, maxSecrets/2, maxSecrets/2+1)
		}
		r.secrets = append(r.secrets, v)
		var pairs []string
		for _, s := range slices.SortedFunc(slices.Values(r.secrets), func(a, b string) int { return len(b) - len(a) }) {
			pairs = append(pairs, s, Masked)
		}
		r.replacer = strings.NewReplacer(pairs...)
	}
}

// HideHeaders masks these request headers, whatever their names, and hides their values.
func (r *Recorder) HideHeaders(header http.Header) {
	for name, values := range header {
		r.Hide(values...)
		r.mu.Lock()
		r.headers = append(slices.Clip(r.headers), name)
		r.mu.Unlock()
	}
}

// Scrub masks the values given to Hide, and the secrets of URLs, in a text that is to be stored.
func (r *Recorder) Scrub(text string) string {
	if replacer := r.known(); replacer != nil {
		text = replacer.Replace(text)
	}
	return MaskURLs(text)
}

func (r *Recorder) maskHidden(header Header) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, f := range header {
		if slices.ContainsFunc(r.headers, func(name string) bool { return strings.EqualFold(name, f.Name) }) && !IsSecretName(f.Name) {
			header[i].Value = Masked
		}
	}
}

func (r *Recorder) known() *strings.Replacer {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.replacer
}

// Recording is an entry under way. It is safe for concurrent use.
type Recording struct {
	recorder *Recorder
	sent     *jsonrpc.Message

	mu       sync.Mutex
	entry    Entry  // not masked
	last     *Entry // as last put
	ofReply  Outcome
	finished bool
}

// Begin starts an entry. The caller sets Transport and Request, and FromServer if it applies.
// The purpose, the call and the trails come from ctx.
func (r *Recorder) Begin(ctx context.Context, e Entry) *Recording {
	rec := r.prepare(ctx, e)
	rec.put()
	return rec
}

// Add records an exchange that has no response to wait for: a stdio notification or a stray line.
// It returns the entry's id.
func (r *Recorder) Add(ctx context.Context, e Entry) string {
	rec := r.prepare(ctx, e)
	rec.Finish(End{Failure: e.Failure})
	return rec.ID()
}

func (r *Recorder) prepare(ctx context.Context, e Entry) *Recording {
	e.ID, e.Outcome = NewID(), Pending
	e.Source, e.Owner, e.Connection = r.opts.Source, r.opts.Owner, r.opts.Connection
	e.Call = CallOf(ctx)
	if e.Purpose == "" {
		e.Purpose = PurposeOf(ctx)
	}
	if e.Started.IsZero() {
		e.Started = time.Now()
	}
	r.mu.Lock()
	e.Revision = r.revision
	r.mu.Unlock()
	addToTrails(ctx, e.ID)

	rec := &Recording{recorder: r, entry: e, sent: e.Sent()}
	if rec.sent != nil {
		rec.entry.Method, rec.entry.Name = rec.sent.Method, rec.sent.Subject()
		if e.FromServer {
			rec.inspect(rec.sent)
		}
	}
	return rec
}

// ID returns the entry's id.
func (rec *Recording) ID() string { return rec.entry.ID }

// Sent returns the JSON-RPC message of the request, or nil.
func (rec *Recording) Sent() *jsonrpc.Message { return rec.sent }

// SetRequest replaces the protocol and the header with those that were really written.
func (rec *Recording) SetRequest(proto string, header Header) {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	rec.entry.Request.Proto, rec.entry.Request.Header = proto, header
}

// Respond notes a response's status and header. For a stream the sink hears of it at once.
func (rec *Recording) Respond(response Response, timings Timings, stream bool) {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	rec.entry.Response, rec.entry.Timings = &response, timings
	if stream {
		rec.put()
	}
}

// Event adds a streamed item and the messages in it. It reports whether the reply is among them.
// Events may still be added after Finish, since a stream can go on after its reply.
func (rec *Recording) Event(raw []byte, messages []*jsonrpc.Message) (answered bool) {
	return rec.EventAt(time.Now(), raw, messages)
}

// EventAt is Event for an item that arrived earlier.
func (rec *Recording) EventAt(arrived time.Time, raw []byte, messages []*jsonrpc.Message) (answered bool) {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	before := len(rec.entry.Findings)
	answered = rec.receive(messages)
	if sink := rec.recorder.sink; sink != nil {
		sink.Append(rec.last, Event{At: arrived.Sub(rec.entry.Started), Raw: raw})
	}
	if len(rec.entry.Findings) > before {
		rec.put()
	}
	return answered
}

// End is how an exchange ended.
type End struct {
	Body     []byte             // of the response, unless it was a stream
	Messages []*jsonrpc.Message // those in Body
	Timings  Timings            // if zero, all the time since the start counts as waiting
	Failure  *Failure
	Findings []finding.Finding
}

// Finish ends the entry. Only the first call counts.
func (rec *Recording) Finish(end End) {
	rec.mu.Lock()
	defer rec.mu.Unlock()
	if rec.finished {
		return
	}
	rec.finished = true
	e := &rec.entry
	if len(end.Body) > 0 {
		var response Response
		if e.Response != nil {
			response = *e.Response
		}
		response.Body = end.Body
		e.Response = &response
	}
	if e.Timings, e.Failure = end.Timings, end.Failure; e.Timings == (Timings{}) {
		e.Timings.Wait = time.Since(e.Started)
	}
	rec.note(end.Findings)
	rec.receive(end.Messages)
	e.Outcome = e.outcome(rec.ofReply)
	if inspector := rec.inspector(); inspector != nil {
		rec.note(inspector.Exchange(e, rec.sent))
	}
	rec.put()
}

func (rec *Recording) receive(messages []*jsonrpc.Message) (answered bool) {
	for _, m := range messages {
		if rec.ofReply == "" && len(rec.entry.Request.Body) > 0 && answers(m, rec.sentKey()) {
			// Finding the outcome is a pass over the whole result, of no use without a sink.
			if rec.ofReply, answered = OK, true; rec.recorder.sink != nil {
				rec.ofReply = replyOutcome(m)
			}
		}
		if !rec.entry.FromServer {
			rec.inspect(m)
		}
	}
	return answered
}

func (rec *Recording) sentKey() string {
	if rec.sent == nil {
		return ""
	}
	return jsonrpc.Key(rec.sent.ID)
}

func (rec *Recording) inspector() Inspector {
	if rec.recorder.sink == nil {
		return nil
	}
	return rec.recorder.opts.Inspector
}

func (rec *Recording) inspect(m *jsonrpc.Message) {
	if inspector := rec.inspector(); inspector != nil {
		rec.note(inspector.Message(&rec.entry, rec.sent, m))
	}
}

// maxFindings bounds an entry whose stream repeats its faults for ever.
const maxFindings = 50

func (rec *Recording) note(findings []finding.Finding) {
	for _, f := range findings {
		known := slices.ContainsFunc(rec.entry.Findings, func(old finding.Finding) bool {
			return old.Code == f.Code && old.Subject == f.Subject
		})
		if !known && len(rec.entry.Findings) < maxFindings {
			f.Entries = []string{rec.entry.ID}
			rec.entry.Findings = append(slices.Clip(rec.entry.Findings), f)
		}
	}
}

func (rec *Recording) put() {
	if rec.recorder.sink == nil {
		return
	}
	masked := rec.entry
	Mask(&masked)
	rec.recorder.maskHidden(masked.Request.Header)
	if secrets := rec.recorder.known(); secrets != nil {
		scrub(&masked, secrets)
	}
	rec.last = &masked
	rec.recorder.sink.Put(rec.last)
}
