package store

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"mcpscope/internal/transcript"
)

// batchDelay is how long a batch collects when nobody waits for it.
const batchDelay = 10 * time.Millisecond

// update is all that happened to one entry within a batch.
type update struct {
	entry   *transcript.Entry
	events  []transcript.Event
	cost    int  // of entry
	inserts bool // the entry is added if it is not stored
}

// batch is one transaction's worth of updates.
type batch struct {
	updates []update
	index   map[string]int
	stderr  map[string][]transcript.StderrLine // by entry
	bytes   int
	done    chan struct{}
	err     error // set before done is closed
}

func newBatch() *batch {
	return &batch{index: map[string]int{}, stderr: map[string][]transcript.StderrLine{}, done: make(chan struct{})}
}

func (b *batch) empty() bool { return len(b.updates)+len(b.stderr) == 0 }

// gap counts what one connection lost.
type gap struct {
	entry *transcript.Entry
	lost  int
	why   string
}

// queue buffers the updates of recorders until the writer takes them.
type queue struct {
	limit  int
	wake   chan struct{} // there is something to write
	urgent chan struct{} // someone waits for it

	mu     sync.Mutex
	room   *sync.Cond
	next   *batch
	last   *batch          // being written, or written
	bytes  int             // of next, and of last until it is written
	gaps   map[string]*gap // by connection
	closed bool
}

func newQueue(options Options) *queue {
	q := &queue{
		limit: cmp.Or(max(options.QueueBytes, 0), 8<<20),
		wake:  make(chan struct{}, 1), urgent: make(chan struct{}, 1),
		next: newBatch(), last: newBatch(), gaps: map[string]*gap{},
	}
	q.room = sync.NewCond(&q.mu)
	close(q.last.done)
	return q
}

func notify(signal chan struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// About what an event, beside its text, and a finding take in memory.
const (
	eventOverhead = 64
	findingCost   = 512
)

// cost estimates the memory that an entry holds, without its events.
func cost(e *transcript.Entry) int {
	n := 640 + len(e.Request.URL) + len(e.Request.Body) + headerCost(e.Request.Header) + len(e.Extra) + findingCost*len(e.Findings)
	n += transcript.StderrBytes(e.Stderr)
	if e.Response != nil {
		n += len(e.Response.Body) + headerCost(e.Response.Header)
	}
	return n
}

func headerCost(h transcript.Header) (n int) {
	for _, f := range h {
		n += 32 + len(f.Name) + len(f.Value)
	}
	return n
}

// add waits for room, and applies change to the entry's update in the next batch. change returns by
// how many bytes the update grew. A closed queue takes nothing.
func (q *queue) add(e *transcript.Entry, change func(*update) int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.awaitRoom() {
		return
	}
	i, ok := q.next.index[e.ID]
	if !ok {
		i = len(q.next.updates)
		q.next.index[e.ID] = i
		q.next.updates = append(q.next.updates, update{entry: e})
		notify(q.wake)
	}
	q.grow(change(&q.next.updates[i]))
}

// awaitRoom is called with the lock held. It reports false if the queue is closed.
func (q *queue) awaitRoom() bool {
	for !q.closed && q.bytes >= q.limit {
		notify(q.urgent)
		q.room.Wait()
	}
	return !q.closed
}

func (q *queue) grow(growth int) {
	q.bytes += growth
	q.next.bytes += growth
	if q.next.bytes > q.limit/4 {
		notify(q.urgent)
	}
}

// Put queues an entry, in place of its earlier state.
func (s *Store) Put(e *transcript.Entry) {
	s.queue.add(e, func(u *update) int {
		before := u.cost
		u.entry, u.cost, u.inserts = e, cost(e), u.inserts || !e.Amends
		return u.cost - before
	})
}

// Append queues an event of an entry.
func (s *Store) Append(e *transcript.Entry, event transcript.Event) {
	s.queue.add(e, func(u *update) int {
		u.events, u.inserts = append(u.events, event), true
		return len(event.Raw) + eventOverhead
	})
}

func (q *queue) addGap(e *transcript.Entry, n int, why string) {
	g := q.gaps[e.Connection]
	if g == nil {
		g = &gap{entry: &transcript.Entry{
			ID: transcript.NewID(), Source: e.Source, Owner: e.Owner, Connection: e.Connection, Transport: e.Transport,
			Purpose: transcript.Gap, Started: time.Now(), Outcome: transcript.Failed, Request: transcript.Request{URL: e.Request.URL},
		}}
		q.gaps[e.Connection] = g
	}
	g.lost, g.why = g.lost+n, why
}

// take waits for the next batch, and returns it with the gaps that follow it. final marks the last one.
func (q *queue) take() (b *batch, gaps []*gap, final bool) {
	<-q.wake
	select {
	case <-q.urgent:
	case <-time.After(batchDelay):
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	// This batch covers every signal so far. A signal left over would write a failed batch's gaps at
	// once, and that small write could succeed although the disk is still full.
	select {
	case <-q.wake:
	default:
	}
	b = q.next
	for _, g := range q.gaps {
		g.entry.Failure = &transcript.Failure{
			Kind:    string(transcript.Gap),
			Message: fmt.Sprintf("messages were not recorded here (up to %d): %s", g.lost, g.why),
		}
		gaps = append(gaps, g)
	}
	clear(q.gaps)
	if b.empty() && len(gaps) == 0 {
		return nil, nil, q.closed
	}
	q.next, q.last = newBatch(), b
	return b, gaps, q.closed
}

// finish ends a batch. What a failed one held becomes gaps, which the next batch tries to record.
// Callers of flush get health, not err, so that a batch with only gaps still reports their cause.
func (q *queue) finish(b *batch, gaps []*gap, err, health error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if err != nil {
		for _, g := range gaps {
			q.addGap(g.entry, g.lost, g.why)
		}
		for _, u := range b.updates {
			q.addGap(u.entry, 2+len(u.events), err.Error())
		}
	} else if len(q.gaps) > 0 {
		notify(q.wake)
	}
	q.bytes -= b.bytes
	b.updates, b.index, b.stderr, b.err = nil, nil, nil, health
	close(b.done)
	q.room.Broadcast()
}

func (q *queue) flush(ctx context.Context) error {
	q.mu.Lock()
	awaited := make([]*batch, 0, 2)
	queued := !q.next.empty() || len(q.gaps) > 0 && !q.closed
	// A caller that waits for newer entries does not get the error of a batch that has ended.
	if !queued || q.last.index != nil {
		awaited = append(awaited, q.last)
	}
	if queued {
		awaited = append(awaited, q.next)
		notify(q.urgent)
		notify(q.wake)
	}
	q.mu.Unlock()
	var err error
	for _, b := range awaited {
		select {
		case <-b.done:
			err = cmp.Or(err, b.err)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return err
}

func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.room.Broadcast()
	notify(q.urgent)
	notify(q.wake)
}
