package workspace

import (
	"context"
	"slices"
	"sync"
	"time"

	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
)

// Topics is a set of the things that a page can follow.
type Topics uint8

// The topics.
const (
	Transcript Topics = 1 << iota
	Connections
	Lists
	Calls
	Logs

	allTopics = Transcript | Connections | Lists | Calls | Logs
)

// Names returns the topics' names, as pages write them.
func (t Topics) Names() []string {
	var names []string
	for i, name := range []string{"transcript", "connections", "lists", "calls", "logs"} {
		if t&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// feed tells watchers what has changed. Changes merge, so a slow watcher holds nobody up.
type feed struct {
	mu       sync.Mutex
	version  uint64
	watchers []*watcher
}

type watcher struct {
	topics Topics // guarded by feed.mu
	signal chan struct{}
}

func (f *feed) watched() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.watchers) > 0
}

// Changed tells this browser's pages that something has changed.
func (w *Workspace) Changed(topics Topics) {
	f := &w.feed
	f.mu.Lock()
	defer f.mu.Unlock()
	f.version++
	for _, watcher := range f.watchers {
		watcher.topics |= topics
		select {
		case watcher.signal <- struct{}{}:
		default:
		}
	}
}

// Version counts the changes. A page notes it before it reads anything, and gives it to Watch.
func (w *Workspace) Version() uint64 {
	w.feed.mu.Lock()
	defer w.feed.mu.Unlock()
	return w.feed.version
}

const (
	updateInterval = 120 * time.Millisecond
	quietInterval  = 25 * time.Second
)

// Watch calls send with what has changed since a version, a few times a second at most, and with no
// topics when all has been quiet for a while. It returns when ctx ends or send fails.
func (w *Workspace) Watch(ctx context.Context, since uint64, send func(Topics) error) {
	f, me := &w.feed, &watcher{signal: make(chan struct{}, 1)}
	f.mu.Lock()
	f.watchers = append(f.watchers, me)
	if f.version != since {
		me.topics = allTopics
	}
	f.mu.Unlock()
	defer func() {
		f.mu.Lock()
		f.watchers = slices.DeleteFunc(f.watchers, func(other *watcher) bool { return other == me })
		f.mu.Unlock()
		w.touch()
	}()

	// Taps are other processes, so only the store knows of their traffic.
	var commits <-chan struct{}
	var taps []store.Line
	var runs []store.Connection
	if w.Scope().Taps {
		commits = w.Store.Watch(ctx)
	}
	for committed, quiet := commits != nil, true; ; {
		f.mu.Lock()
		topics := me.topics
		me.topics = 0
		f.mu.Unlock()
		if committed {
			newest, _ := w.Store.Lines(ctx, store.Filter{Owner: w.Owner, Taps: true, Source: transcript.Tap, Limit: 20})
			if !slices.Equal(newest, taps) {
				taps, topics = newest, topics|Transcript
			}
			latest, _ := w.Store.Connections(ctx, w.Scope(), transcript.Tap, 20)
			if !slices.EqualFunc(latest, runs, func(a, b store.Connection) bool { return a.ID == b.ID && a.Label == b.Label && a.Ended.Equal(b.Ended) }) {
				runs, topics = latest, topics|Transcript
			}
		}
		if (topics != 0 || quiet) && send(topics) != nil {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(updateInterval):
		}
		committed, quiet = false, false
		select {
		case <-ctx.Done():
			return
		case <-me.signal:
		case <-commits:
			committed = true
		case <-time.After(quietInterval):
			quiet = true
		}
	}
}

// sink records to the store, and tells the pages.
type sink struct{ *Workspace }

func (s sink) Put(e *transcript.Entry) {
	s.Store.Put(e)
	s.Changed(Transcript)
}

func (s sink) Append(e *transcript.Entry, event transcript.Event) {
	s.Store.Append(e, event)
	s.Changed(Transcript)
}
