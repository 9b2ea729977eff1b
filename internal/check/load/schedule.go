package load

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// turn is one call of a schedule.
type turn struct {
	index      int // from 0
	connection int
	due        time.Time // from which its latency counts
	heldBack   bool      // it, or a call before it that was due too, had to wait until another ended
}

// schedule decides when each call of a Plan begins. It knows nothing of MCP.
type schedule struct {
	Plan
	start time.Time
	// call makes one call, and returns when that has ended.
	call func(turn)
}

// lateStart is how long after the end of the duration a call that was due before it is still sent.
const lateStart = time.Second

// unsent are the calls that were due and not sent: those from the index first on. They waited until a time.
type unsent struct {
	first, count int
	until        time.Time
}

// run begins calls until the plan is done or ctx ends, and returns when they have all ended.
func (s schedule) run(ctx context.Context) unsent {
	if s.Rate > 0 {
		return s.runOpen(ctx)
	}
	s.runClosed(ctx)
	return unsent{}
}

// runClosed begins a call whenever one has ended.
func (s schedule) runClosed(ctx context.Context) {
	var callers sync.WaitGroup
	var begun atomic.Int64
	for caller := range s.Concurrency {
		callers.Go(func() {
			for ctx.Err() == nil {
				now := time.Now()
				if s.Duration > 0 && now.Sub(s.start) >= s.Duration {
					return
				}
				index := int(begun.Add(1)) - 1
				if s.Requests > 0 && index >= s.Requests {
					return
				}
				s.call(turn{index: index, connection: caller % s.Connections, due: now})
			}
		})
	}
	callers.Wait()
}

// runOpen begins each call when it is due, or as soon after that as the concurrency allows.
func (s schedule) runOpen(ctx context.Context) unsent {
	var calls sync.WaitGroup
	defer calls.Wait()
	running := make(chan struct{}, s.Concurrency)
	// A goroutine stays for further calls, since a new one would first have to grow its stack.
	next := make(chan turn)
	defer close(next)
	timer := time.NewTimer(0)
	defer timer.Stop()
	total, heldBack := s.Calls(), false
	for index := range total {
		due := s.start.Add(s.due(index))
		if wait := time.Until(due); wait > 0 {
			heldBack = false
			timer.Reset(wait)
			select {
			case <-timer.C:
			case <-ctx.Done():
				return unsent{} // no call was overdue
			}
		}
		heldBack = heldBack || len(running) == s.Concurrency
		select {
		case running <- struct{}{}:
		case <-ctx.Done():
		}
		now := time.Now()
		if elapsed := now.Sub(s.start); ctx.Err() != nil || s.Duration > 0 && elapsed > s.Duration+lateStart {
			return unsent{first: index, count: max(min(total, s.dueBefore(elapsed))-index, 0), until: now}
		}
		t := turn{index: index, connection: index % s.Connections, due: due, heldBack: heldBack}
		select {
		case next <- t:
		default:
			calls.Go(func() {
				for more := true; more; t, more = <-next {
					s.call(t)
					<-running
				}
			})
		}
	}
	return unsent{}
}
