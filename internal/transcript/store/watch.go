package store

import (
	"context"
	"sync"
	"time"
)

const pollInterval = 200 * time.Millisecond

type watchers struct {
	started chan struct{}
	version int64    // SQLite's data_version, which changes only when another process commits; used only by poll
	signals sync.Map // its keys are the channels that Watch has returned
}

// Watch returns a channel that is signalled after each commit, by this process or another, until
// ctx ends. Signals merge, so a slow reader blocks nobody. The channel is never closed.
func (s *Store) Watch(ctx context.Context) <-chan struct{} {
	signal := make(chan struct{}, 1)
	s.watch.signals.Store(signal, nil)
	notify(s.watch.started)
	context.AfterFunc(ctx, func() { s.watch.signals.Delete(signal) })
	return signal
}

func (w *watchers) signal() {
	for signal := range w.signals.Range {
		notify(signal.(chan struct{}))
	}
}

func (w *watchers) any() bool {
	for range w.signals.Range {
		return true
	}
	return false
}

// poll looks for the commits of other processes while anyone watches.
func (s *Store) poll(ctx context.Context) {
	for {
		var tick <-chan time.Time
		started := s.watch.started
		if s.watch.any() {
			tick, started = time.After(pollInterval), nil
		}
		select {
		case <-ctx.Done():
			return
		case <-started:
		case <-tick:
			var version int64
			err := s.writer.use(ctx, func(c *conn) { c.get("PRAGMA data_version", nil, &version) })
			if err == nil && version != s.watch.version {
				s.watch.version = version
				s.watch.signal()
			}
		}
	}
}
