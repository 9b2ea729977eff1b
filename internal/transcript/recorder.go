package transcript

import (
	"cmp"
	"context"
	"crypto/rand"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
)

// Inspector judges traffic as it is recorded. Its findings are stored on the entry. It must not
// keep or change what it is given.
type Inspector interface {
	// Begin is called once, first. A finding that quotes only the start of a text must scrub it before it is cut.
	Begin(scrub func(string) string)
	// Sent is told of each message from the client, before anything that answers it.
	Sent(e *Entry, sent *jsonrpc.Message)
	// Message judges one JSON-RPC message from the server. For a reply, e and sent are the entry and the request
	// that it answers, whichever entry holds the reply. For any other message, sent is the request of e, or nil.
	Message(e *Entry, sent, m *jsonrpc.Message) []finding.Finding
	// Breaks returns the clients that refuse a fault in e which no rule of its own has found.
	Breaks(e *Entry, f finding.Finding) []finding.Break
	// Exchange judges a finished entry, whose Events is empty.
	Exchange(e *Entry, sent *jsonrpc.Message) []finding.Finding
}

// Observer is told of the same messages as the Inspector, and adds nothing to the entries.
type Observer interface {
	Sent(e *Entry, sent *jsonrpc.Message)
	Message(e *Entry, sent, m *jsonrpc.Message)
}

// Observe sets the one Observer, in place of any earlier one.
func (r *Recorder) Observe(o Observer) { r.observer.Store(&o) }

// RecorderOptions are what all entries of one Recorder share.
type RecorderOptions struct {
	Source     Source // Live if empty
	Owner      string
	Connection string
	Inspector  Inspector       // may be nil
	Secrets    *redact.Secrets // those known at the start; may be nil
	Limits     limit.Limits    // for checking a result against its outputSchema
	// OnFinding is called with each fault that is new to Findings. It must not block or call the Recorder.
	OnFinding func(finding.Finding)
}

// Recorder makes the entries of one connection. It is safe for concurrent use.
type Recorder struct {
	sink    Sink
	opts    RecorderOptions
	secrets *redact.Secrets
	changed func(*Draft) // set by a Review

	observer atomic.Pointer[Observer]
	scopes   atomic.Pointer[[]*Scope] // the slice is never changed
	sampling atomic.Bool
	taught   atomic.Pointer[Header] // see wasTaught
	sessions sessionTable
	schemas  outputSchemas
	findings findingSet

	mu       sync.Mutex
	revision string
}

// NewRecorder returns a Recorder that writes to sink. With a nil sink it judges the entries, but keeps none.
func NewRecorder(sink Sink, opts RecorderOptions) *Recorder {
	opts.Source = cmp.Or(opts.Source, Live)
	r := &Recorder{sink: sink, opts: opts, secrets: cmp.Or(opts.Secrets, &redact.Secrets{})}
	if opts.Inspector != nil {
		opts.Inspector.Begin(r.Scrub)
	}
	r.schemas.maxListBytes = int(min(cmp.Or(opts.Limits.MessageBytes, limit.Default().MessageBytes), math.MaxInt32))
	return r
}

// Findings returns the notable ones so far, oldest first and masked, with each fault once. Those
// about a list are from its latest reading. Past a bound, one is kept only if it breaks a further client.
func (r *Recorder) Findings() []finding.Finding {
	return finding.Masked(r.findings.all(), r.secrets.Text)
}

// Warn notes a fault that our client has got past, unless a rule has found one with its code. It belongs
// to trail, which may be nil, and to the latest request there unless it names other entries.
func (r *Recorder) Warn(trail *Trail, f finding.Finding) {
	var d *Draft
	var scope *Scope
	if trail != nil {
		d, scope = trail.latestRequest(), trail.scope
	}
	if d != nil && (len(f.Entries) == 0 || slices.Contains(f.Entries, d.ID())) {
		d.Warn(f)
		return
	}
	r.note(trail, scope, r.withBreaks(&Entry{}, f), origin{warning: true})
}

// withBreaks completes a fault that the Inspector has not found itself. Those that it has found have a Group.
func (r *Recorder) withBreaks(e *Entry, f finding.Finding) finding.Finding {
	if r.opts.Inspector != nil && f.Group == "" && f.Breaks == nil && f.Faulty() {
		f.Breaks = r.opts.Inspector.Breaks(e, f)
	}
	return f
}

// note reports whether f is a fault that is new to the connection.
func (r *Recorder) note(trail *Trail, scope *Scope, f finding.Finding, from origin) (isNew bool) {
	if r.changed != nil {
		return false // nobody reads the findings of a whole file
	}
	for t := trail; t != nil; t = t.outer {
		t.findings.add(f, from)
	}
	if f.Notable() {
		noteInScopes(r.scopesSeeing(scope), f, from)
	}
	isNew = f.Notable() && r.findings.add(f, from) && f.Faulty()
	if isNew && r.opts.OnFinding != nil {
		r.opts.OnFinding(f.Masked(r.secrets.Text))
	}
	return isNew
}

// Close ends the entries that still wait for a reply on a stream.
func (r *Recorder) Close() {
	for _, s := range r.sessions.all() {
		s.giveUpAll(notRecorded)
	}
}

// SetRevision notes the revision in use on the entries that begin from now on.
func (r *Recorder) SetRevision(revision string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.revision = revision
}

// Secrets returns the values that are masked in the entries from now on, wherever they appear
// outside MCP bodies.
func (r *Recorder) Secrets() *redact.Secrets { return r.secrets }

// HideHeaders masks these headers, whatever their names, and their values wherever they come back.
func (r *Recorder) HideHeaders(header http.Header) {
	for name, values := range header {
		r.secrets.Mark(name)
		for _, value := range values {
			r.secrets.AddNamed(name, value)
		}
	}
}

// Scrub masks the secrets in a text that is to be stored or shown.
func (r *Recorder) Scrub(text string) string { return r.secrets.Text(text) }

// Begin starts an entry. The caller sets Transport and Request, and FromServer if it applies.
// The purpose, the call and the trails come from ctx.
func (r *Recorder) Begin(ctx context.Context, e Entry) *Draft {
	return r.prepare(ctx, e).announce()
}

// announce gives the sink a new entry.
func (d *Draft) announce() *Draft {
	d.mu.Lock()
	defer d.unlock()
	d.put()
	return d
}

// Add records an entry that has already ended, and returns its id.
func (r *Recorder) Add(ctx context.Context, e Entry, end End) string {
	d := r.prepare(ctx, e)
	d.Finish(end)
	return d.ID()
}

func (r *Recorder) prepare(ctx context.Context, e Entry) *Draft { return r.prepareAs(ctx, NewID(), e) }

func (r *Recorder) prepareAs(ctx context.Context, id string, e Entry) *Draft {
	e.ID, e.Outcome = id, Pending
	e.Source, e.Owner, e.Connection = r.opts.Source, r.opts.Owner, r.opts.Connection
	e.Call, e.Purpose, e.Started = CallOf(ctx), cmp.Or(e.Purpose, PurposeOf(ctx)), cmp.Or(e.Started, time.Now())
	e.Ordinary = isOrdinaryTraffic(ctx)
	r.mu.Lock()
	e.Revision = r.revision
	r.mu.Unlock()
	scope := ScopeOf(ctx)
	held := r.sampling.Load() || scope != nil && scope.sampling.Load()
	if held && !r.wasTaught(e.Request.Header) || !held && r.sink == nil {
		e.teachHeaders(r.secrets) // for Scrub; with a sink, masking the entry does it
	}
	var sent []*jsonrpc.Message
	if len(e.Request.Body) > 0 {
		sent, _ = jsonrpc.Parse(e.Request.Body, 0)
	}
	if len(sent) > 0 {
		e.Method, e.Name = sent[0].Method, sent[0].Subject()
	}
	d := r.newDraft(e, trailOf(ctx), sent)
	d.held, d.scope, d.knownSchema = held, scope, outputSchemaOf(ctx)
	if d.trail != nil {
		d.sample = d.trail.sample
	}
	d.start(sent)
	d.trail.add(d)
	if d.sample != nil {
		d.sample.add(d)
	}
	return d
}

func (r *Recorder) newDraft(e Entry, trail *Trail, sent []*jsonrpc.Message) *Draft {
	d := &Draft{recorder: r, trail: trail, entry: e, session: r.sessions.of(&e), finishedAt: new(atomic.Pointer[time.Time])}
	if len(sent) > 0 {
		d.sent = sent[0]
	}
	return d
}

var (
	lastID atomic.Int64
	// processTag keeps apart the ids of processes that share a database.
	processTag = sync.OnceValue(func() string { return strings.ToLower(rand.Text()[:5]) })
)

// NewID returns an id for an entry, a call or a connection. Ids sort by creation time.
// They are unique, not secret.
func NewID() string {
	for {
		last := lastID.Load()
		next := max(time.Now().UnixMicro(), last+1)
		if lastID.CompareAndSwap(last, next) {
			return strconv.FormatInt(next, 32) + processTag()
		}
	}
}
