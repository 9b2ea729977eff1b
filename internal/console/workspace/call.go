package workspace

import (
	"context"
	"net/url"
	"slices"
	"sync"
	"time"

	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
)

// Finished calls stay in memory within these bounds, and then come back from the transcript.
const (
	maxCalls     = 50
	maxCallBytes = 16 << 20
)

// Call is one request of the user's. It runs on when its page is closed.
type Call struct {
	cancel context.CancelFunc
	done   chan struct{}
	asked  chan struct{} // signalled when a question arrives

	mu     sync.Mutex
	status CallStatus
}

// CallStatus is a call at one moment.
type CallStatus struct {
	ID      string
	Request mcp.Request
	Typed   url.Values // what the page needs to show the form as it was; may be nil
	Started time.Time
	Running bool

	Progress *mcp.Progress
	Task     *transcript.Task
	Messages int // that have arrived so far

	Result mcp.Result
	Err    error
}

// Subject returns the name or URI that the call is about.
func (s CallStatus) Subject() string {
	return s.Request.Params.Get("name").Text() + s.Request.Params.Get("uri").Text()
}

// Status returns the call as it is now.
func (k *Call) Status() CallStatus {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.status
}

// Cancel gives the call up, and returns when it has ended.
func (k *Call) Cancel() {
	k.cancel()
	<-k.done
}

// Done is closed when the call has ended and is in the store.
func (k *Call) Done() <-chan struct{} { return k.done }

// Await waits until the call ends or asks a question, for as long as patience and ctx allow.
func (k *Call) Await(ctx context.Context, patience time.Duration) {
	timer := time.NewTimer(patience)
	defer timer.Stop()
	select {
	case <-k.done:
	case <-k.asked:
	case <-timer.C:
	case <-ctx.Done():
	}
}

// Start begins a call. ctx bounds only the wait for a connection that is still being made.
func (c *Connection) Start(ctx context.Context, request mcp.Request, typed url.Values) (*Call, error) {
	client, err := c.Client(ctx)
	if err != nil {
		return nil, err
	}
	k := &Call{done: make(chan struct{}), asked: make(chan struct{}, 1),
		status: CallStatus{ID: transcript.NewID(), Request: request, Typed: typed, Started: time.Now(), Running: true}}
	request.Observe = func(e mcp.Event) {
		k.observe(e)
		c.ws.Changed(Calls)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	l := c.link
	if l.client != client || l.ctx.Err() != nil {
		return nil, ErrNotOpen
	}
	ctx, k.cancel = context.WithCancel(transcript.WithCall(l.ctx, k.status.ID))
	c.calls = append(c.trimmedCalls(), k)
	l.workers.Go(func() {
		defer k.cancel()
		result, err := client.Do(ctx, request)
		// A result is never shown before it would survive a crash. If it cannot be stored, it is
		// still shown, under the store's own warning.
		if err := c.ws.Store.Flush(context.WithoutCancel(ctx)); err != nil {
			c.ws.Log.Warn("a call was not stored", "connection", c.ID, "error", err)
		}
		k.mu.Lock()
		k.status.Running, k.status.Result, k.status.Err, k.status.Task = false, result, err, result.Task
		k.mu.Unlock()
		close(k.done)
		c.ws.Changed(Calls)
	})
	return k, nil
}

func (k *Call) observe(e mcp.Event) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if progress, ok := e.Progress(); ok {
		k.status.Progress = &progress
	}
	switch e.Kind {
	case mcp.TaskChanged:
		k.status.Task = &e.Task
	case mcp.Notified:
		k.status.Messages++
	}
}

func (c *Connection) trimmedCalls() []*Call {
	var kept []*Call
	size := 0
	for _, k := range slices.Backward(c.calls) {
		s := k.Status()
		if size += len(s.Result.Value) + len(s.Request.Params); s.Running || len(kept) < maxCalls && size <= maxCallBytes {
			kept = append(kept, k)
		}
	}
	slices.Reverse(kept)
	return kept
}

// Calls returns the calls that are in memory, newest first.
func (c *Connection) Calls() []*Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	calls := slices.Clone(c.calls)
	slices.Reverse(calls)
	return calls
}

// Call returns a call that is in memory, or nil.
func (c *Connection) Call(id string) *Call {
	for _, k := range c.Calls() {
		if k.Status().ID == id {
			return k
		}
	}
	return nil
}

func (c *Connection) forgetCalls() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls = slices.DeleteFunc(slices.Clone(c.calls), func(k *Call) bool { return !k.Status().Running })
}

func (c *Connection) busy() bool {
	return slices.ContainsFunc(c.Calls(), func(k *Call) bool { return k.Status().Running })
}
