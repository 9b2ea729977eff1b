// Package spool keeps the transcript of a command or a REPL until it is exported. Unlike the store, it
// leaves nothing behind.
package spool

import (
	"cmp"
	"encoding/json"
	"iter"
	"slices"
	"sync"
	"time"

	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/limit"
)

// What an entry and an event take in memory beside their texts, and the most for all of them.
const (
	entryOverhead = 768
	eventOverhead = 32
	maxMemory     = 48 << 20
)

// Spool is a transcript.Sink. Bodies and events go to a temporary file once they are many. When it is
// full it takes no more: see Err. It is safe for concurrent use.
type Spool struct {
	maxBytes int64

	mu      sync.Mutex
	log     log
	records []*record
	byID    map[string]*record
	logging *record // the one whose stderr may still grow, and so is in memory
	memory  int
	err     error
}

// record is an entry without its bodies. One that is pending has them, since its Draft holds them anyway.
type record struct {
	entry             transcript.Entry
	request, response span
	events            []event
	stderr            []transcript.StderrLine
	stderrJSON        span // in place of stderr
}

type event struct {
	at  time.Duration
	raw span
}

// New returns a Spool for as much traffic as a HAR file may hold. Close it after use.
func New(limits limit.Limits) *Spool {
	return &Spool{maxBytes: cmp.Or(limits.ImportBytes, limit.Default().ImportBytes), byID: map[string]*record{}}
}

func (s *Spool) Put(e *transcript.Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	next, old := record{entry: *e}, s.byID[e.ID]
	if e.Outcome != transcript.Pending {
		next.request, next.entry.Request.Body = s.write(e.Request.Body), nil
		if e.Response != nil {
			next.entry.Response = new(*e.Response)
			next.response, next.entry.Response.Body = s.write(e.Response.Body), nil
		}
		s.hold(fieldBytes(e))
	}
	switch {
	case s.err != nil:
	case old != nil:
		next.events, next.stderr, next.stderrJSON = old.events, old.stderr, old.stderrJSON
		*old = next
	default:
		s.records, s.byID[e.ID] = append(s.records, &next), &next
	}
}

func fieldBytes(e *transcript.Entry) int {
	n := entryOverhead*(1+len(e.Findings)) + len(e.Method) + len(e.Name) + len(e.Request.URL) + len(e.Extra)
	for _, f := range slices.Concat(e.Request.Header, cmp.Or(e.Response, &transcript.Response{}).Header) {
		n += eventOverhead + len(f.Name) + len(f.Value)
	}
	return n
}

func (s *Spool) Append(e *transcript.Entry, added transcript.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r, raw := s.byID[e.ID], s.write(added.Raw)
	s.hold(eventOverhead)
	if r != nil && s.err == nil {
		r.events = append(r.events, event{added.At, raw})
	}
}

func (s *Spool) SetStderr(entry string, lines []transcript.StderrLine) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r, before := s.byID[entry], s.logging
	if r == nil || s.err != nil {
		return
	}
	if before != nil && before != r {
		text, _ := json.Marshal(before.stderr) // texts and numbers cannot fail
		if at := s.write(text); s.err == nil {
			before.stderr, before.stderrJSON = nil, at
		}
	}
	s.logging, r.stderr, r.stderrJSON = r, lines, span{}
}

func (s *Spool) write(text []byte) (at span) {
	switch {
	case s.err != nil:
	case s.log.size+int64(len(text)) > s.maxBytes:
		s.err = &limit.Error{What: "the traffic is larger", Limit: limit.Bytes(s.maxBytes), Setting: "import_bytes"}
	default:
		at, s.err = s.log.append(text)
	}
	return at
}

func (s *Spool) hold(size int) {
	s.memory += size
	if s.memory > maxMemory && s.err == nil {
		s.err = &limit.Error{What: "the list of exchanges and events takes more memory", Limit: limit.Bytes(maxMemory)}
	}
}

// Err says why the later traffic was not kept, or is nil if all was.
func (s *Spool) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// Len returns the number of entries.
func (s *Spool) Len() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.records)
}

// Entries iterates over the entries so far, oldest first. Their events are in LongStream.
func (s *Spool) Entries() iter.Seq2[*transcript.Entry, error] {
	return func(yield func(*transcript.Entry, error) bool) {
		r := reader{spool: s}
		for i := range s.Len() {
			e := r.entry(i)
			if r.err != nil {
				break
			}
			if !yield(e, nil) {
				return
			}
		}
		if r.err != nil {
			yield(nil, r.err)
		}
	}
}

// reader keeps its first error, since a stream of events cannot return one.
type reader struct {
	spool *Spool
	err   error
}

func (r *reader) entry(i int) *transcript.Entry {
	r.spool.mu.Lock()
	kept := *r.spool.records[i]
	r.spool.mu.Unlock()
	e := &kept.entry
	if e.Outcome != transcript.Pending {
		e.Request.Body = r.read(kept.request)
		if e.Response != nil {
			e.Response = new(*e.Response)
			e.Response.Body = r.read(kept.response)
		}
	}
	e.Stderr = kept.stderr
	if text := r.read(kept.stderrJSON); len(text) > 0 {
		r.err = cmp.Or(r.err, json.Unmarshal(text, &e.Stderr))
	}
	if len(kept.events) > 0 {
		e.LongStream = func(yield func(transcript.Event) bool) {
			for _, event := range kept.events {
				if !yield(transcript.Event{At: event.at, Raw: r.read(event.raw)}) {
					return
				}
			}
		}
	}
	return e
}

func (r *reader) read(at span) []byte {
	r.spool.mu.Lock()
	defer r.spool.mu.Unlock()
	text, err := r.spool.log.read(at)
	r.err = cmp.Or(r.err, err)
	return text
}

// Close removes the temporary file, if there is one.
func (s *Spool) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.err = cmp.Or(s.err, errClosed)
	s.log.close()
}
