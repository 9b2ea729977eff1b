package tap

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	journalBytes = 6 << 20
	stepOverhead = 128
	// gather lets steps collect, so that a round trip seldom pays for waking the recorder.
	gather = 5 * time.Millisecond
)

// step is something to record.
type step struct {
	do         func()
	size       int
	lostBefore int // steps that were dropped between the one before and this
}

// journal carries steps, in order, from the goroutines that pass traffic to the one that records.
// Adding never waits.
type journal struct {
	limit int64
	bytes atomic.Int64 // of the steps that are not done yet; one may overshoot the limit
	wake  chan struct{}

	mu     sync.Mutex
	steps  []step
	lost   int
	closed bool
}

func newJournal(limit int64) *journal { return &journal{limit: limit, wake: make(chan struct{}, 1)} }

// offer adds a step that holds size bytes, or counts it as lost if there is no room.
func (j *journal) offer(size int, do func()) bool {
	if j.bytes.Load() < j.limit {
		j.insist(size, do)
		return true
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lost++
	j.signal()
	return false
}

// insist adds a step even if there is no room. It is for ending what an earlier step began.
func (j *journal) insist(size int, do func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.closed {
		j.add(size, do)
		j.signal()
	}
}

func (j *journal) add(size int, do func()) {
	j.steps, j.lost = append(j.steps, step{do: do, size: size + stepOverhead, lostBefore: j.lost}), 0
	j.bytes.Add(int64(size + stepOverhead))
}

func (j *journal) signal() {
	select {
	case j.wake <- struct{}{}:
	default:
	}
}

// take waits for steps. spent is the slice that it last returned, for reuse. Release each when it is done.
func (j *journal) take(spent []step) (steps []step, more bool) {
	<-j.wake
	time.Sleep(gather)
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.lost > 0 {
		j.add(0, func() {})
	}
	steps, j.steps = j.steps, spent[:0]
	return steps, !j.closed
}

func (j *journal) release(size int) { j.bytes.Add(-int64(size)) }

func (j *journal) close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.closed = true
	j.signal()
}

// abandon drops all steps, now and from now on.
func (j *journal) abandon() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.closed, j.steps = true, nil
}
