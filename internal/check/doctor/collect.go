package doctor

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
)

// The bounds on what Read is given of a long recording.
const (
	entriesKept   = 300 // of its start, and as many of its end
	eventsKept    = 20  // of a stream's start, and as many of its end
	bodyBytesKept = 64 << 10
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

// Collect keeps what Read needs of entries, in bounded memory. It may change them.
func Collect(entries iter.Seq2[*transcript.Entry, error]) ([]*transcript.Entry, error) {
	var kept []*transcript.Entry
	for e, err := range entries {
		if err != nil {
			return nil, err
		}
		shorten(e)
		kept = appendBounded(kept, e, entriesKept)
	}
	return kept, nil
}

// appendBounded keeps the first n of all values, and at least the last n.
func appendBounded[T any](kept []T, value T, n int) []T {
	if len(kept) == 3*n {
		kept = slices.Delete(kept, n, 2*n)
	}
	return append(kept, value)
}

// shorten drops the large bodies. The entry's outcome and findings say what they held.
func shorten(e *transcript.Entry) {
	var events []transcript.Event
	for event := range e.AllEvents() {
		if len(event.Raw) > bodyBytesKept {
			event.Raw = nil
		}
		events = appendBounded(events, event, eventsKept)
	}
	e.Events, e.LongStream = events, nil
	if len(e.Request.Body) > bodyBytesKept {
		e.Request.Body = transcript.KeepStart(e.Request.Body)
	}
	if e.Response != nil && len(e.Response.Body) > bodyBytesKept && e.Method != "" {
		response := *e.Response
		response.Body, e.Response = transcript.KeepStart(response.Body), &response
	}
}
