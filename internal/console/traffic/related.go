package traffic

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
)

// The bounds on what is read beside the entries that were asked for.
const (
	relatedLinesRead = 32 // for each of them
	relatedBytes     = 1 << 20
	maxRelated       = 200
)

// Related is some entries, with what is needed to understand them.
type Related struct {
	Entries []*transcript.Entry // oldest first
	// Exchanges are theirs, and those of their handshakes and of the other rounds of their calls.
	Exchanges []*transcript.Exchange
	Streams   []string // the URLs of the connection's HTTP+SSE streams
}

// Related takes lines oldest first. It leaves out those that are no longer stored.
func (r Reader) Related(ctx context.Context, lines []store.Line) (related Related, err error) {
	if len(lines) == 0 {
		return related, nil
	}
	others, err := r.handshakesFor(ctx, lines)
	for _, l := range lines {
		if err == nil && IsCall(l.Method) && len(others) < maxRelated {
			others, err = r.appendRestOfCall(ctx, others, l)
		}
	}
	streams, streamsErr := r.store.Lines(ctx, r.filter(store.Filter{Streams: true, Before: lines[len(lines)-1].Cursor + 1, Limit: streamsRead}))
	if err := cmp.Or(err, streamsErr); err != nil {
		return related, err
	}
	for _, l := range streams {
		if l.Transport == transcript.SSE {
			related.Streams = append(related.Streams, l.URL)
		}
	}
	all := append(slices.DeleteFunc(others, func(l store.Line) bool { return l.Size+l.RequestSize > relatedBytes }), lines...)
	slices.SortFunc(all, func(a, b store.Line) int { return cmp.Compare(b.Cursor, a.Cursor) })
	related.Entries, related.Exchanges, err = r.pair(ctx, slices.Compact(idsOf(all)), allEvents)
	related.Entries = slices.DeleteFunc(related.Entries, func(e *transcript.Entry) bool {
		return !slices.ContainsFunc(lines, func(l store.Line) bool { return l.ID == e.ID })
	})
	return related, err
}

// handshakesFor returns the latest handshake of each kind that a server of the lines had answered by the last of them.
func (r Reader) handshakesFor(ctx context.Context, lines []store.Line) ([]store.Line, error) {
	found, err := r.linesOf(ctx, store.Filter{Before: lines[len(lines)-1].Cursor + 1, Outcome: transcript.OK, Limit: handshakesRead},
		transcript.MethodInitialize, transcript.MethodDiscover)
	seen := map[[2]string]bool{}
	return slices.DeleteFunc(found, func(handshake store.Line) bool {
		key := [2]string{handshake.Method, addressOf(handshake)}
		if seen[key] || handshake.Purpose == transcript.Check || handshake.Status >= http.StatusMultipleChoices {
			return true
		}
		seen[key] = true
		return !slices.ContainsFunc(lines, func(l store.Line) bool { return addressOf(l) == addressOf(handshake) })
	}), err
}

// appendRestOfCall adds the other rounds of a line's call, the server's questions meanwhile, and the answers to those.
func (r Reader) appendRestOfCall(ctx context.Context, to []store.Line, call store.Line) ([]store.Line, error) {
	later, err := r.store.Lines(ctx, r.filter(store.Filter{After: call.Cursor, Limit: relatedLinesRead}))
	for _, l := range later {
		asks := l.FromServer && slices.Contains([]string{mcp.MethodElicit, mcp.MethodSample, mcp.MethodRoots}, l.Method)
		answers := l.Method == "" && l.HTTPMethod == http.MethodPost && l.Purpose == ""
		if (asks || answers) && l.Started.Before(call.Started.Add(call.Timings.Total())) || call.Call != "" && l.Call == call.Call {
			to = append(to, l)
		}
	}
	return to, err
}
