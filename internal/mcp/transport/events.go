package transport

import (
	"bytes"
	"io"
	"time"

	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/sse"
)

// streamed is an event with the messages in it.
type streamed struct {
	sse.Event
	arrived  time.Time
	messages []*jsonrpc.Message
	parseErr error
}

// eventReader parses the events of a stream. Once a flood has begun, it reads ahead on a second goroutine, so that parsing and
// judging run side by side.
type eventReader struct {
	source  batchSource
	current *batch
	taken   int // of current's events

	// These are nil unless the second goroutine runs.
	ahead   chan *batch
	spare   chan *batch
	stopped chan struct{}
}

type batchSource struct {
	in       *sse.Reader
	maxDepth int
}

// batch is the events that one read has completed, or else the error that ends the stream.
type batch struct {
	events []streamed
	err    error
}

const (
	floodEvents     = 32 // in one batch
	smallEventBytes = 16 << 10
	batchesAhead    = 8
)

// allowsReadingAhead is false at the stream's end and for a large event, so that two of those are never held. Only the
// first event of a batch can be large.
func (b *batch) allowsReadingAhead() bool {
	return b.err == nil && len(b.events[0].Raw) <= smallEventBytes
}

func newEventReader(in io.Reader, maxBytes int64, maxDepth int) *eventReader {
	return &eventReader{source: batchSource{sse.NewReader(in, maxBytes), maxDepth}, current: &batch{}}
}

func (r *eventReader) next() (streamed, error) {
	if r.taken == len(r.current.events) && r.current.err == nil {
		r.advance()
	}
	if r.current.err != nil {
		return streamed{}, r.current.err
	}
	event := r.current.events[r.taken]
	r.current.events[r.taken] = streamed{} // it may be large, and the next may be long in coming
	r.taken++
	return event, nil
}

func (r *eventReader) advance() {
	r.taken = 0
	if r.ahead == nil {
		r.source.read(r.current)
		if len(r.current.events) >= floodEvents && r.current.allowsReadingAhead() {
			r.ahead, r.spare, r.stopped = make(chan *batch, batchesAhead), make(chan *batch, batchesAhead+2), make(chan struct{})
			go r.source.readAhead(r.ahead, r.spare, r.stopped)
		}
		return
	}
	r.spare <- r.current
	r.current = <-r.ahead
	if !r.current.allowsReadingAhead() {
		r.ahead, r.spare, r.stopped = nil, nil, nil
	}
}

func (r batchSource) readAhead(ahead chan<- *batch, spare <-chan *batch, stopped <-chan struct{}) {
	for more := true; more; {
		b := &batch{}
		if len(spare) > 0 {
			b = <-spare
		}
		r.read(b)
		more = b.allowsReadingAhead()
		select {
		case ahead <- b:
		case <-stopped:
			return
		}
	}
}

func (r batchSource) read(b *batch) {
	event, err := r.in.Next()
	b.events, b.err = b.events[:0], err
	arrived := time.Now()
	for found := err == nil; found; event, found = r.in.NextBuffered() {
		s := streamed{Event: event, arrived: arrived}
		if len(bytes.TrimSpace(event.Data)) > 0 {
			s.messages, s.parseErr = jsonrpc.Parse(event.Data, r.maxDepth)
		}
		for _, m := range s.messages {
			m.EventType, m.Arrived = event.Type, arrived
		}
		b.events = append(b.events, s)
	}
}

// stop ends the reading ahead, once the stream is closed too. It may be called again.
func (r *eventReader) stop() {
	if r.stopped != nil {
		close(r.stopped)
		r.ahead, r.spare, r.stopped = nil, nil, nil
		r.current, r.taken = &batch{err: io.ErrClosedPipe}, 0
	}
}
