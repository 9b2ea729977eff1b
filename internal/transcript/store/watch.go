package store

import (
	"context"
	"sync"
	"time"
)

const pollInterval = 200 * time.Millisecond

type watchers struct {
	started chan struct{}
	version int64 // SQLite's data_version, which changes only when another process commits; used only by poll

	mu      sync.Mutex
	signals map[chan struct{}]struct{}
}

// Watch returns a channel that is signalled after each commit, by this process or another, until
// ctx ends. Signals merge, so a slow reader blocks nobody. The channel is never closed.
func (s *Store) Watch(ctx context.Context) <-chan struct{} {
	w, signal := &s.watch, make(chan struct{}, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.signals == nil {
		w.signals = map[chan struct{}]struct{}{}
	}
	w.signals[signal] = struct{}{}
	notify(w.started)
	context.AfterFunc(ctx, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.signals, signal)
	})
	return signal
}

func (w *watchers) signal() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for signal := range w.signals {
		notify(signal)
	}
}

func (w *watchers) any() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.signals) > 0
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
			err := s.writer.use(ctx, func(c *conn) error { return c.get("PRAGMA data_version", nil, &version) })
			if err == nil && version != s.watch.version {
				s.watch.version = version
				s.watch.signal()
			}
		}
	}
}
