package transcript

import (
	"bytes"
	"slices"

	"mcpscope/internal/wire/jsonrpc"
)

// heldStream is a stream that belongs to no request. Its entry comes before those of the requests that it
// answers, so its events wait until these have been sent.
type heldStream struct {
	draft  *Draft
	events []Event // not yet delivered
	first  int     // the number of events[0]
	marks  []mark  // those of the events that hold a message with an id
	bytes  int
	timed  bool // most files give all events the time of the stream's start
}

type mark struct {
	event int
	id    string
	reply bool
}

// The bounds on the streams that a Review holds.
const (
	maxHeldStreams    = 256
	maxHeldBytes      = 128 << 20
	maxListeningBytes = 16 << 20 // past it, only those of HTTP+SSE are held
	heldEventBytes    = 64       // what an event takes beside its text
	maxWaitingBytes   = 32 << 20
	// maxWaiting is how many requests may wait behind a reply whose own request has not been seen.
	maxWaiting = 64
)

// hold keeps the events of e, and delivers those up to the one that names its session.
func (r *Review) hold(d *Draft, e *Entry) {
	s := &heldStream{draft: d}
	for event := range e.AllEvents() {
		if e.LongStream != nil {
			event.Raw = bytes.Clone(event.Raw) // it shares its memory with the events around it
		}
		s.add(e, event)
		if s.bytes > maxHeldBytes {
			r.advance(s, s.first+len(s.events)/2+1)
		}
	}
	if i := slices.IndexFunc(s.events[:min(len(s.events), MaxEventsBeforeEndpoint)], func(event Event) bool { return e.Fields(event).Type == "endpoint" }); i >= 0 {
		r.advance(s, s.first+i+1)
	}
	r.advance(s, r.due(s, nil, nil))
	r.streams = append(r.streams, s)
	for i := r.excessStream(); i >= 0; i = r.excessStream() {
		r.release(r.streams[i])
		r.streams = slices.Delete(r.streams, i, i+1)
	}
}

// excessStream returns the index of a stream that cannot be held any longer, or -1. Those of HTTP+SSE are held
// longest, since every later request of their session needs them.
func (r *Review) excessStream() int {
	total, other := 0, -1
	for i, s := range slices.Backward(r.streams) {
		total += s.bytes
		if !s.draft.carrier || len(s.events) == 0 && other < 0 {
			other = i
		}
	}
	switch {
	case len(r.streams) > maxHeldStreams:
		return max(other, 0)
	case other >= 0 && !r.streams[other].draft.carrier && total > maxListeningBytes:
		return other
	case total > maxHeldBytes && len(r.streams) > 1:
		return 0
	}
	return -1
}

func (s *heldStream) add(e *Entry, event Event) {
	number := s.first + len(s.events)
	s.timed = s.timed || len(s.events) > 0 && event.At != s.events[0].At
	s.events, s.bytes = append(s.events, event), s.bytes+len(event.Raw)+heldEventBytes
	if !bytes.Contains(event.Raw, []byte(`"id"`)) {
		return
	}
	messages, _ := jsonrpc.Parse(e.Fields(event).Data, 0)
	for _, m := range messages {
		if id := idOf(m); id != "" {
			s.marks = append(s.marks, mark{number, id, m.IsResponse()})
		}
	}
}

// deliverBefore delivers the events that came before an entry began.
func (r *Review) deliverBefore(next *Draft, sent []*jsonrpc.Message) {
	for _, s := range r.streams {
		if len(s.events) > 0 && (s.draft.session == next.session || s.draft.carrier && next.entry.Transport == SSE) {
			r.advance(s, r.due(s, &next.entry, sent))
		}
	}
}

// due returns the number of the first event that has to wait for next, or for a later entry. next is nil
// when the stream begins.
func (r *Review) due(s *heldStream, next *Entry, sent []*jsonrpc.Message) int {
	session, unplaced := &s.draft.session.open, &r.recorder.sessions.unplaced(&s.draft.entry).open
	end, blocked := s.first, s.first+len(s.events)
	claimed := map[string]bool{}
	for _, m := range s.marks {
		if !m.reply {
			// The server's request came before the client's answer to it.
			if slices.ContainsFunc(sent, func(answer *jsonrpc.Message) bool { return answer.IsResponse() && idOf(answer) == m.id }) {
				end, sent = m.event+1, nil
			}
			continue
		}
		asked := !claimed[m.id] && (session.has(m.id) || s.draft.carrier && unplaced.has(m.id))
		if !asked && session.len()-len(claimed) < maxWaiting {
			blocked = m.event
			break
		}
		if asked {
			end, claimed[m.id] = m.event+1, true
		}
	}
	if !s.timed || next == nil {
		return end
	}
	end = s.first
	for end < blocked && !s.draft.entry.Started.Add(s.events[end-s.first].At).After(next.Started) {
		end++
	}
	return end
}

// advance delivers the events before the one with a number.
func (r *Review) advance(s *heldStream, end int) {
	if s.first >= end {
		return
	}
	for _, event := range s.events[:end-s.first] {
		r.deliver(s.draft, event)
		s.bytes -= len(event.Raw) + heldEventBytes
	}
	s.events, s.first = s.events[end-s.first:], end
	if len(s.events) == 0 {
		s.events = nil
	}
	for len(s.marks) > 0 && s.marks[0].event < end {
		s.marks = s.marks[1:]
	}
}

// release delivers the rest of a stream, and ends it.
func (r *Review) release(s *heldStream) {
	r.advance(s, s.first+len(s.events))
	if s.draft.carrier {
		s.draft.session.giveUpAll(notRecorded)
	}
	finishAsRecorded(s.draft)
}
