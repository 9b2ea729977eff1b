package transcript

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"mcpscope/internal/finding"
)

// Scope is what one of several commands sees of a connection that they share: the exchanges that begin under its
// context, and those that belong to no command, such as a stray line. It is safe for concurrent use.
type Scope struct {
	recorder *Recorder
	findings findingSet
	sampling atomic.Bool

	mu   sync.Mutex
	sink Sink // nil if there is none, and after End
	// streams has the entries that began before the Scope, of whose events the sink gets only a part.
	streams map[string]*joinedStream
}

type joinedStream struct{ given, missed int }

// BeginScope starts a Scope. Its sink, which may be nil, first gets the entries in earlier. The Recorder must have a
// sink of its own. Call End afterwards.
func (r *Recorder) BeginScope(sink Sink, earlier []*Entry) *Scope {
	s := &Scope{recorder: r, sink: sink, streams: map[string]*joinedStream{}}
	for _, e := range earlier {
		if sink == nil {
			break
		}
		head := *e
		head.Events, head.Stderr = nil, nil
		sink.Put(&head)
		for _, event := range e.Events {
			sink.Append(&head, event)
		}
		sink.SetStderr(e.ID, e.Stderr)
		s.streams[e.ID] = &joinedStream{given: len(e.Events)}
	}
	r.changeScopes(func(all []*Scope) []*Scope { return append(all, s) })
	return s
}

// End stops the use of the Scope's sink.
func (s *Scope) End() {
	s.recorder.changeScopes(func(all []*Scope) []*Scope {
		return slices.DeleteFunc(all, func(other *Scope) bool { return other == s })
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sink = nil
}

// Findings is Recorder.Findings for the Scope's exchanges.
func (s *Scope) Findings() []finding.Finding {
	return finding.Masked(s.findings.all(), s.recorder.secrets.Text)
}

// SetSampling is Recorder.SetSampling for the exchanges that begin under the Scope's context.
func (s *Scope) SetSampling(on bool) { s.sampling.Store(on) }

type scopeKey struct{}

// WithScope gives the exchanges that begin under ctx to a Scope, which may be nil.
func WithScope(ctx context.Context, s *Scope) context.Context {
	if s == nil {
		return ctx
	}
	return context.WithValue(ctx, scopeKey{}, s)
}

// ScopeOf returns the Scope from WithScope, or nil.
func ScopeOf(ctx context.Context) *Scope {
	s, _ := ctx.Value(scopeKey{}).(*Scope)
	return s
}

func (r *Recorder) changeScopes(change func([]*Scope) []*Scope) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.scopes.Store(new(change(slices.Clone(r.scopesSeeing(nil)))))
}

// scopesSeeing returns the scopes that see an exchange of own, which may be nil.
func (r *Recorder) scopesSeeing(own *Scope) []*Scope {
	if own != nil {
		return []*Scope{own}
	}
	if all := r.scopes.Load(); all != nil {
		return *all
	}
	return nil
}

func (s *Scope) put(e *Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sink == nil {
		return
	}
	if at := e.ReplyAt; at != nil && s.streams[at.Entry] != nil {
		e = new(*e)
		e.ReplyAt = &Place{Entry: at.Entry, Event: at.Event - s.streams[at.Entry].missed}
	}
	s.sink.Put(e)
}

// append takes the event with an index. shared says that its entry belongs to no command, and so may be older than the Scope.
func (s *Scope) append(e *Entry, event Event, index int, shared bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sink == nil {
		return
	}
	if shared {
		if s.streams[e.ID] == nil {
			s.sink.Put(e)
		}
		stream := cmp.Or(s.streams[e.ID], &joinedStream{})
		stream.given, stream.missed = stream.given+1, index-stream.given
		s.streams[e.ID] = stream
	}
	s.sink.Append(e, event)
}

func (s *Scope) setStderr(entry string, lines []StderrLine) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sink != nil {
		s.sink.SetStderr(entry, lines)
	}
}

func noteInScopes(scopes []*Scope, f finding.Finding, from origin) {
	if len(scopes) > 1 {
		f.Detail = strings.TrimSpace(f.Detail + " Another command was using the connection too, and may have caused this.")
	}
	for _, s := range scopes {
		s.findings.add(f, from)
	}
}
