package traffic

import (
	"context"
	"slices"
	"strings"
	"time"

	"mcpscope/internal/console/calls"
	"mcpscope/internal/transcript/store"
)

// AppRead returns the reading of an app's resource that is nearest to a call: the one that its host made for it, or else
// the last before it. Hosts read an app just after its call, or earlier and keep it.
func (r Reader) AppRead(ctx context.Context, uri string, call calls.Status) (calls.Status, error) {
	lines, err := r.linesOf(ctx, store.Filter{Limit: earlierLinesRead}, "resources/read")
	if err != nil {
		return calls.Status{}, err
	}
	// A line has only the start of a long name.
	lines = slices.DeleteFunc(lines, func(l store.Line) bool {
		return l.Purpose != "" || l.Name != uri && (len(l.Name) < 200 || !strings.HasPrefix(uri, l.Name))
	})
	if len(lines) == 0 {
		return calls.Status{}, store.ErrNotFound
	}
	later := len(lines)
	if i := slices.IndexFunc(lines, func(l store.Line) bool { return l.Started.Before(call.Started) }); i >= 0 {
		later = i
	}
	chosen := later
	if later == len(lines) || later > 0 && lines[later-1].Started.Sub(call.Started) < call.Result.Took+time.Minute {
		chosen = later - 1
	}
	return r.Call(ctx, lines[chosen].ID)
}
