package transcript

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/jsonrpc"
)

// Inspector judges traffic as it is recorded. Its findings are stored on the entry. It must not
// keep or change what it is given.
type Inspector interface {
	// Sent is told of each message from the client, before anything that answers it.
	Sent(e *Entry, sent *jsonrpc.Message)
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
	Inspector  Inspector       // may be nil
	Secrets    *redact.Secrets // those known at the start; may be nil
}

// Recorder makes the entries of one connection. It is safe for concurrent use.
type Recorder struct {
	sink    Sink
	opts    RecorderOptions
	secrets *redact.Secrets

	mu       sync.Mutex
	revision string
}

// NewRecorder returns a Recorder that writes to sink. With a nil sink it only hands out ids.
func NewRecorder(sink Sink, opts RecorderOptions) *Recorder {
	opts.Source = cmp.Or(opts.Source, Live)
	if sink == nil {
		opts.Inspector = nil
	}
	return &Recorder{sink: sink, opts: opts, secrets: cmp.Or(opts.Secrets, &redact.Secrets{})}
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
	d := r.prepare(ctx, e)
	d.put()
	return d
}

// Add records an entry that has already ended, and returns its id.
func (r *Recorder) Add(ctx context.Context, e Entry, end End) string {
	d := r.prepare(ctx, e)
	d.Finish(end)
	return d.ID()
}

func (r *Recorder) prepare(ctx context.Context, e Entry) *Draft {
	e.ID, e.Outcome = NewID(), Pending
	e.Source, e.Owner, e.Connection = r.opts.Source, r.opts.Owner, r.opts.Connection
	e.Call, e.Purpose, e.Started = CallOf(ctx), cmp.Or(e.Purpose, PurposeOf(ctx)), cmp.Or(e.Started, time.Now())
	r.mu.Lock()
	e.Revision = r.revision
	r.mu.Unlock()
	addToTrails(ctx, e.ID)

	if r.sink == nil {
		e.teachHeaders(r.secrets) // for Scrub; with a sink, masking the entry does it
	}

	d := &Draft{recorder: r, entry: e, sent: e.Sent()}
	if d.sent != nil {
		d.entry.Method, d.entry.Name = d.sent.Method, d.sent.Subject()
		if e.FromServer {
			d.inspect(d.sent)
		} else if r.opts.Inspector != nil {
			r.opts.Inspector.Sent(&d.entry, d.sent)
		}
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
