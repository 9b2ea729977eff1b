package history

import (
	"context"
	"slices"
	"time"

	"mcpscope/internal/console/feed"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
)

// tapsCompared is how many of the newest tapped lines and runs are compared to notice a change.
const tapsCompared = 20

// WatchTaps returns a channel that is signalled when tapped traffic has changed, until ctx ends. Taps
// are other processes, so only the store knows. The channel is nil if the browser may not see them.
func (h *History) WatchTaps(ctx context.Context) <-chan struct{} {
	if !h.scope.Taps {
		return nil
	}
	commits, changed := h.store.Watch(ctx), make(chan struct{}, 1)
	sameRun := func(a, b store.Connection) bool { return a.ID == b.ID && a.Label == b.Label && a.Ended.Equal(b.Ended) }
	f := h.filter(Query{Source: transcript.Tap})
	f.Limit = tapsCompared
	go func() {
		var oldLines []store.Line
		var oldRuns []store.Connection
		for ctx.Err() == nil {
			lines, _ := h.store.Lines(ctx, f)
			runs, _ := h.Connections(ctx, transcript.Tap, tapsCompared)
			if len(changed) == 0 && (!slices.Equal(lines, oldLines) || !slices.EqualFunc(runs, oldRuns, sameRun)) {
				changed <- struct{}{}
			}
			oldLines, oldRuns = lines, runs
			time.Sleep(feed.Interval)
			select {
			case <-commits:
			case <-ctx.Done():
			}
		}
	}()
	return changed
}
