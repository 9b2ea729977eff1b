package rerun

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"mcpscope/internal/cli/present"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/system/watch"
)

// ErrWithheld is the error of Permit for a call that the user has yet to allow. The loop then asks.
var ErrWithheld = errors.New("the call was not sent")

// Round is one start of the server and one call. Loop.Call tells it how far it has got.
type Round struct {
	began           time.Time
	why             trigger
	tool            string
	allowed, canAsk bool
	remote          *Remote
	cancel          context.CancelCauseFunc

	answered, ended atomic.Pointer[time.Time]
	hold            func() // begins to look for the end of a remote server's process; it may be called again

	// The loop reads these after done.
	sent, readOnly, withheld, away bool
	err                            error

	done     chan struct{}  // Call has returned
	back     chan time.Time // a remote server has returned; the time is when it went away
	stopped  chan struct{}  // all of the round's work has ended
	reported bool           // the loop has seen done
}

// IsFirst reports whether no save or key has begun the round.
func (r *Round) IsFirst() bool { return r.why.text == firstCall }

// FollowsSave reports whether a save has begun the round, so that a remote server may reload during it.
func (r *Round) FollowsSave() bool { return r.why.saved }

// Permit is asked just before the call is sent. Call returns its error, unless that is ErrWithheld.
func (r *Round) Permit(readOnly bool) error {
	r.readOnly = readOnly
	switch {
	case readOnly || r.allowed:
		// The call must reach a server that serves one connection at a time before ours does.
		time.AfterFunc(holdDelay, r.hold)
		return nil
	case r.canAsk:
		r.withheld = true
		return ErrWithheld
	}
	return errNoTerminal(r.tool)
}

// Answered is told when the call has ended, and whether it was sent.
func (r *Round) Answered(sent bool) {
	r.sent = sent
	r.answered.Store(new(time.Now()))
	r.hold()
}

// Away is told that a remote server could not be reached.
func (r *Round) Away() { r.away = true }

func (r *Round) run(ctx context.Context, call func(context.Context, *Round) error, status *present.Status) {
	defer close(r.stopped)
	restarted := make(chan bool, 1)
	r.hold = sync.OnceFunc(func() {
		if r.remote == nil || !r.why.saved {
			restarted <- false
			return
		}
		dialled := make(chan struct{})
		go func() { restarted <- transport.AwaitEnd(ctx, r.began, r.remote.Dial, func() { close(dialled) }) }()
		// A local server is connected to before the result shows, so that no restart after that is missed.
		select {
		case <-dialled:
		case <-time.After(holdDelay):
		}
	})
	r.err = call(ctx, r)
	r.ended.Store(new(time.Now()))
	close(r.done)
	if r.remote == nil || r.err != nil {
		return
	}
	r.hold()
	if !r.away && !<-restarted && !r.remote.awaitGone(ctx) {
		return
	}
	gone := time.Now()
	if !r.away {
		status.Say("The server has gone away. Waiting for it to answer again.")
	}
	if r.remote.awaitBack(ctx) {
		r.back <- gone
	}
}

// How long after a round its writes may still be seen. A remote server goes on running, and may write later.
const (
	lateWrites       = 100 * time.Millisecond
	lateRemoteWrites = 2 * time.Second
)

func (r *Round) phaseAt(t time.Time) watch.Phase {
	late := lateWrites
	if r.remote != nil {
		late = lateRemoteWrites
	}
	answered, ended := r.answered.Load(), r.ended.Load()
	switch {
	case ended != nil && t.After(ended.Add(late)):
		return watch.Idle
	case answered != nil && t.After(*answered), ended != nil && t.After(*ended):
		return watch.Ending
	}
	return watch.Calling
}
