package doctor

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
	"mcpscope/internal/wire/rawjson"
)

// The bounds on what Read is given of a long recording.
const (
	entriesKept       = 300 // of its start, and as many of its end
	sharedEventsKept  = 20  // of the start of a stream that is no request's own, and as many of its end
	requestEventsKept = 2   // likewise of a request's own stream, where only the reply counts
	messageBytesKept  = 16 << 10
)

// ReadStored is Read for the entries that a filter selects. Of many it reads the first and the last.
func ReadStored(ctx context.Context, from *store.Store, filter store.Filter, named clients.Selection) (*finding.Report, error) {
	filter.Limit = entriesKept
	newest, err := from.Lines(ctx, filter)
	if err != nil || len(newest) == 0 {
		return nil, err
	}
	start, end := filter, filter
	start.Before = newest[len(newest)-1].Cursor
	end.After = start.Before - 1
	first, firstErr := Collect(from.Export(ctx, start))
	last, lastErr := Collect(from.Export(ctx, end))
	if err := cmp.Or(firstErr, lastErr); err != nil {
		return nil, err
	}
	return Read(append(first, last...), named), nil
}

// Collect keeps what Read and AsClientOf need of entries, in bounded memory. It may change them.
func Collect(entries iter.Seq2[*transcript.Entry, error]) ([]*transcript.Entry, error) {
	var kept []*transcript.Entry
	requested, initialized := false, false
	for e, err := range entries {
		if err != nil {
			return nil, err
		}
		// AsClientOf repeats the first initialize, or else the first request, so these stay whole.
		isRequest, isInitialize := e.Method != "" && !e.FromServer, e.Method == transcript.MethodInitialize
		if (requested || !isRequest) && (initialized || !isInitialize) {
			e.Request.Body = shortBody(e.Request.Body)
		}
		requested, initialized = requested || isRequest, initialized || isInitialize
		shortenResponse(e)
		e.Stderr = lastStderr(e.Stderr)
		kept = appendBounded(kept, e, entriesKept)
	}
	return kept, nil
}

// lastStderr returns a copy of the lines at the end that fit in the room of a message.
func lastStderr(lines []transcript.StderrLine) []transcript.StderrLine {
	for size := transcript.StderrBytes(lines); size > messageBytesKept; lines = lines[1:] {
		size -= transcript.StderrBytes(lines[:1])
	}
	return slices.Clone(lines)
}

// appendBounded keeps the first n of all values, and at least the last n.
func appendBounded[T any](kept []T, value T, n int) []T {
	if len(kept) == 3*n {
		kept = slices.Delete(kept, n, 2*n)
	}
	return append(kept, value)
}

// shortenResponse leaves few events, and small messages. OAuth's documents stay whole.
func shortenResponse(e *transcript.Entry) {
	kept := sharedEventsKept
	if e.Method != "" {
		kept = requestEventsKept
	}
	var events []transcript.Event
	for event := range e.AllEvents() {
		if len(event.Raw) > messageBytesKept {
			event.Raw = shortEvent(e, event)
		}
		events = appendBounded(events, event, kept)
	}
	e.Events, e.LongStream = events, nil
	if e.Response != nil && (e.Method != "" || e.IsMCP()) {
		response := *e.Response
		response.Body, e.Response = shortBody(response.Body), &response
	}
}

func shortEvent(e *transcript.Entry, event transcript.Event) []byte {
	message, err := rawjson.Parse(e.Fields(event).Data, 0)
	if err != nil {
		return nil
	}
	short := shortValue(message, messageBytesKept).Compact()
	if e.Transport == transcript.Stdio {
		return short
	}
	return fmt.Appendf(nil, "data: %s\n\n", short)
}

// shortBody keeps a message valid, so that a large reply is still read as one.
func shortBody(body []byte) []byte {
	if len(body) <= messageBytesKept {
		return body
	}
	message, err := rawjson.Parse(body, 0)
	if err != nil {
		return transcript.KeepStart(body)
	}
	return shortValue(message, messageBytesKept)
}

// leastRoom is the size below which nothing of a value is worth keeping.
const leastRoom = 32

// shortValue returns a copy of about room bytes at most: the start of a string, the first element of an array,
// and each member of an object in an equal share.
func shortValue(v rawjson.Value, room int) rawjson.Value {
	switch {
	case len(v) <= room:
		return slices.Clone(v)
	case room < leastRoom:
	case v.IsString():
		text, _ := v.TextStart(room)
		return rawjson.String(string(text))
	case v.IsArray():
		for first := range v.Elements() {
			return rawjson.Array(shortValue(first, room/2))
		}
	case v.IsObject():
		var members []rawjson.Member
		share := room / (v.Len() + 1)
		for key, member := range v.Members() {
			if len(key) < share {
				members = append(members, rawjson.M(key, shortValue(member, share)))
			}
		}
		return rawjson.Object(members...)
	}
	return rawjson.Value("null")
}
