// Package sse reads server-sent events as the HTML standard frames them, and keeps their bytes.
package sse

import (
	"bufio"
	"bytes"
	"io"
	"iter"
	"slices"
	"strconv"
	"time"

	"mcpscope/internal/wire/limit"
)

// Event is one block of a stream, up to and including its blank line. A block of comments alone is
// an Event too, so that the Raw of all events, joined, is the stream.
type Event struct {
	Raw      []byte
	Type     string // "" where the block names none, which means "message"
	ID       string
	HasID    bool
	Data     []byte // shares Raw's memory where it stands on one line
	Retry    time.Duration
	HasRetry bool
	// Partial means that the stream ended inside this event. The standard discards such an event.
	Partial bool
}

const bufferSize = 16 << 10

// Reader splits a stream into events.
type Reader struct {
	in      *bufio.Reader
	max     int64
	afterCR bool
	err     error
}

// NewReader reads events of up to max bytes from in.
func NewReader(in io.Reader, max int64) *Reader {
	return &Reader{in: bufio.NewReaderSize(in, bufferSize), max: max}
}

// Next returns the next event as soon as its blank line has arrived. Where the stream ends or
// fails inside a block, that block comes first, marked Partial. The error is io.EOF at the end,
// and a *limit.Error for an event that is too large.
func (r *Reader) Next() (Event, error) {
	var block limit.Buffer
	for lineEmpty := true; r.err == nil; {
		_, r.err = r.in.Peek(1)
		if r.err != nil {
			break
		}
		chunk, _ := r.in.Peek(r.in.Buffered())
		n, complete := r.scan(chunk, &lineEmpty)
		if complete && block.Len() == 0 && int64(n) <= r.max {
			event := Parse(bytes.Clone(chunk[:n])) // most events are whole in the buffer
			_, _ = r.in.Discard(n)
			return event, nil
		}
		block.Add(chunk[:n])
		_, _ = r.in.Discard(n)
		if block.Len() > r.max {
			r.err = limit.Message(r.max)
			block.Add(block.TakeStart(bufferSize)) // keep only the start
			break
		}
		if complete {
			return Parse(block.Take()), nil
		}
	}
	if block.Len() == 0 {
		return Event{}, r.err
	}
	event := Parse(block.Take())
	event.Partial = true
	return event, nil
}

// NextBuffered returns the next event if all of it has already been read from the stream. It never waits.
func (r *Reader) NextBuffered() (event Event, found bool) {
	chunk, _ := r.in.Peek(r.in.Buffered())
	afterCR, lineEmpty := r.afterCR, true
	n, complete := r.scan(chunk, &lineEmpty)
	if r.err != nil || !complete || int64(n) > r.max {
		r.afterCR = afterCR
		return Event{}, false
	}
	event = Parse(bytes.Clone(chunk[:n]))
	_, _ = r.in.Discard(n)
	return event, true
}

// scan returns how much of chunk belongs to the current block, and whether that ends it.
func (r *Reader) scan(chunk []byte, lineEmpty *bool) (int, bool) {
	for i := 0; i < len(chunk); {
		// A CR ends its line at once: waiting to see whether LF follows would hold the event back.
		if r.afterCR && chunk[i] == '\n' {
			r.afterCR = false
			i++
			continue
		}
		r.afterCR = false
		n := lineEnd(chunk[i:])
		if n < 0 {
			*lineEmpty = false
			break
		}
		blank := *lineEmpty && n == 0
		r.afterCR, *lineEmpty = chunk[i+n] == '\r', true
		i += n + 1
		if blank {
			if r.afterCR && i < len(chunk) && chunk[i] == '\n' {
				r.afterCR = false
				i++
			}
			return i, true
		}
	}
	return len(chunk), false
}

func lineEnd(b []byte) int {
	// Searching in windows keeps a stream that has only one kind of line end linear.
	for start, window := 0, 256; start < len(b); start, window = start+window, window*2 {
		part := b[start:min(len(b), start+window)]
		lf := bytes.IndexByte(part, '\n')
		if lf >= 0 {
			part = part[:lf]
		}
		if cr := bytes.IndexByte(part, '\r'); cr >= 0 {
			return start + cr
		}
		if lf >= 0 {
			return start + lf
		}
	}
	return -1
}

// Parse reads the fields of one block.
func Parse(raw []byte) Event {
	event := Event{Raw: raw}
	dataLines := 0
	for rest := bytes.TrimPrefix(raw, []byte("\xef\xbb\xbf")); len(rest) > 0; {
		line := rest
		if n := lineEnd(rest); n >= 0 {
			line = rest[:n]
		}
		rest = rest[min(len(line)+1, len(rest)):]
		name, value, _ := bytes.Cut(line, []byte{':'})
		value = bytes.TrimPrefix(value, []byte{' '})
		switch string(name) {
		case "data":
			dataLines++
			if dataLines == 1 {
				event.Data = value[:len(value):len(value)]
			} else {
				event.Data = append(append(event.Data, '\n'), value...)
			}
		case "event":
			event.Type = string(value)
		case "id":
			if bytes.IndexByte(value, 0) < 0 {
				event.ID, event.HasID = string(value), true
			}
		case "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 32); err == nil {
				event.Retry, event.HasRetry = time.Duration(ms)*time.Millisecond, true
			}
		}
	}
	return event
}

// All iterates over the events of a stream that is already in memory. They share its memory.
func All(stream []byte) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		var r Reader
		for rest := stream; len(rest) > 0; {
			lineEmpty := true
			n, complete := r.scan(rest, &lineEmpty)
			event := Parse(rest[:n:n])
			event.Partial, rest = !complete, rest[n:]
			if !yield(event) {
				return
			}
		}
	}
}

// Split returns the events that All gives.
func Split(stream []byte) []Event { return slices.Collect(All(stream)) }

// Ended reports whether a block ends with a blank line.
func Ended(raw []byte) bool {
	for range 2 {
		line := bytes.TrimSuffix(bytes.TrimSuffix(raw, []byte("\n")), []byte("\r"))
		if len(line) == len(raw) {
			return false
		}
		raw = line
	}
	return true
}
