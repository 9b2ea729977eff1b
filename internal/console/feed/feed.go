// Package feed tells a browser's open pages what has changed. Changes merge, so a slow page never
// slows a connection.
package feed

import (
	"context"
	"slices"
	"sync"
	"time"
)

// Topics is a set of the things that a page can follow.
type Topics uint8

const (
	Transcript Topics = 1 << iota
	Connections
	Lists
	Calls
	Logs
	Apps

	allTopics = Transcript | Connections | Lists | Calls | Logs | Apps
)

// Names returns the topics' names, as pages write them.
func (t Topics) Names() []string {
	var names []string
	for i, name := range []string{"transcript", "connections", "lists", "calls", "logs", "apps"} {
		if t&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// Feed is the changes of one browser. The zero value is ready to use.
type Feed struct {
	mu       sync.Mutex
	version  uint64
	watchers []chan Topics // each holds what its watcher has not taken yet
}

func (f *Feed) Changed(topics Topics) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.version++
	for _, w := range f.watchers {
		select {
		case earlier := <-w:
			w <- earlier | topics
		default:
			w <- topics
		}
	}
}

// Notifier returns a function that calls Changed, for the parts that know no topics.
func (f *Feed) Notifier(topics Topics) func() { return func() { f.Changed(topics) } }

// Version counts the changes. A page notes it before it reads anything, and gives it to Watch.
func (f *Feed) Version() uint64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.version
}

func (f *Feed) Watched() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.watchers) > 0
}

const (
	// Interval is the least time between two updates of a page.
	Interval = 120 * time.Millisecond
	// keepAlive is short enough for a proxy not to close a quiet stream.
	keepAlive = 25 * time.Second
)

// Watch calls send with what has changed since a version: at once, then after each change, and with no
// topics when nothing has changed for a while. A signal on tapped, which may be nil, is a change of the
// transcript. It returns when ctx ends or send fails.
func (f *Feed) Watch(ctx context.Context, since uint64, tapped <-chan struct{}, send func(Topics) error) {
	changes, topics := f.add(since)
	defer f.remove(changes)
	for send(topics) == nil {
		select {
		case <-ctx.Done():
			return
		case <-time.After(Interval):
		}
		select {
		case <-ctx.Done():
			return
		case topics = <-changes:
		case <-tapped:
			topics = Transcript
		case <-time.After(keepAlive):
			topics = 0
		}
	}
}

func (f *Feed) add(since uint64) (watcher chan Topics, missed Topics) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.version != since {
		missed = allTopics
	}
	watcher = make(chan Topics, 1)
	f.watchers = append(f.watchers, watcher)
	return watcher, missed
}

func (f *Feed) remove(watcher chan Topics) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.watchers = slices.DeleteFunc(f.watchers, func(other chan Topics) bool { return other == watcher })
}
