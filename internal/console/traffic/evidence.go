package traffic

import (
	"context"
	"net/http"
	"slices"
	"time"

	"mcpscope/internal/console/calls"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
)

// Evidence returns the entries that a replay of a call needs: the handshake, the call's own, and on
// stdio the server's questions. A reply that came on a shared stream is put with its request.
func (r Reader) Evidence(ctx context.Context, s calls.Status) ([]*transcript.Entry, error) {
	lines, err := r.linesOf(ctx, store.Filter{Limit: streamsRead}, "initialize", "server/discover", mcp.MethodElicit, mcp.MethodSample, mcp.MethodRoots)
	if err != nil {
		return nil, err
	}
	hasHandshake := false
	lines = slices.DeleteFunc(lines, func(l store.Line) bool {
		if l.FromServer {
			return l.Started.Before(s.Started) && l.Method != mcp.MethodRoots || l.Started.After(s.Started.Add(s.Result.Took+time.Millisecond))
		}
		keep := !hasHandshake && l.Outcome == transcript.OK && l.Started.Before(s.Started)
		hasHandshake = hasHandshake || keep
		return !keep
	})
	entries, err := r.load(ctx, append(idsOf(lines), s.Result.Entries...), allEvents)
	if err != nil {
		return nil, err
	}
	exchanges, err := r.pair(ctx, entries, allEvents)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		for _, x := range exchanges {
			if x.Entry == e.ID && x.Reply != nil && e.Reply() == nil {
				e.Response, e.Events = &transcript.Response{Status: http.StatusOK, Body: x.Reply.Raw}, nil
			}
		}
	}
	return entries, nil
}
