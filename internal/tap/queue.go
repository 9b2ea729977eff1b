package tap

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	queueBytes   = 6 << 20
	stepOverhead = 128
	// batchDelay lets steps collect, so that few round trips are slowed by waking the recorder.
	batchDelay = 5 * time.Millisecond
)

// step is something to record.
type step struct {
	do         func()
	size       int
	lostBefore int // steps that were dropped between the one before and this
}

// queue carries steps, in order, from the goroutines that pass traffic to the one that records.
// Adding never waits.
type queue struct {
	bytes atomic.Int64 // of the steps that are not done yet; one may overshoot queueBytes
	wake  chan struct{}

	mu     sync.Mutex
	steps  []step
	lost   int
	closed bool
}

// tryPush adds a step that holds size bytes, or counts it as lost if there is no room.
func (q *queue) tryPush(size int, do func()) bool {
	if q.bytes.Load() < queueBytes {
		q.push(size, do)
		return true
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.lost++
	q.signal()
	return false
}

// push adds a step even if there is no room. It is for ending what an earlier step began.
func (q *queue) push(size int, do func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.closed {
		q.add(size, do)
		q.signal()
	}
}

func (q *queue) add(size int, do func()) {
	q.steps, q.lost = append(q.steps, step{do: do, size: size + stepOverhead, lostBefore: q.lost}), 0
	q.bytes.Add(int64(size + stepOverhead))
}

func (q *queue) signal() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// take waits for steps. spent is the slice that it last returned, for reuse. Call release after each step.
func (q *queue) take(spent []step) (steps []step, more bool) {
	<-q.wake
	time.Sleep(batchDelay)
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.lost > 0 {
		q.add(0, func() {})
	}
	steps, q.steps = q.steps, spent[:0]
	return steps, !q.closed
}

func (q *queue) release(size int) { q.bytes.Add(-int64(size)) }

func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.signal()
}

// discard drops all steps, now and from now on.
func (q *queue) discard() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed, q.steps = true, nil
}
