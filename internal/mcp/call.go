package mcp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
)

// call is one running Request, with all its rounds. It holds the time-out, and collects what arrives.
type call struct {
	client   *Client // that made it; nil for a subscription
	id       string
	method   string
	trail    *transcript.Trail
	round    *transcript.Trail // of the latest request with the call's own method; only the caller's goroutine uses it
	ctx      context.Context
	cancel   context.CancelCauseFunc
	timeout  time.Duration
	maximum  time.Duration
	observer func(Event)

	mu         sync.Mutex
	timer      *time.Timer
	deadline   time.Time // for the whole call; the time that the user takes to answer is added
	pausedAt   time.Time
	paused     int
	progressed bool
	tokens     []string
	questions  int
	result     Result
}

// SetTimeout replaces the limit's time-out for the requests that begin from now on and have none of their own.
func (c *Client) SetTimeout(timeout time.Duration) { c.timeout.Store(int64(timeout)) }

func (c *Client) begin(ctx context.Context, r Request) *call {
	k := &call{client: c, id: transcript.CallOf(ctx), method: r.Method, observer: r.Observe}
	ctx, k.trail = transcript.WithTrail(transcript.WithScope(ctx, c.opts.Scope))
	k.timeout = cmp.Or(max(r.Timeout, 0), time.Duration(c.timeout.Load()), c.opts.Limits.RequestTimeout)
	k.maximum = max(c.opts.Limits.RequestMaximum, k.timeout)
	k.ctx, k.cancel = context.WithCancelCause(ctx)
	k.deadline = time.Now().Add(k.maximum)
	k.timer = time.AfterFunc(k.timeout, func() { k.cancel(k.timedOut(k.method)) })
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls = append(c.calls, k)
	if c.ctx.Err() != nil {
		k.cancel(transport.ErrClosed)
	}
	return k
}

func (c *Client) finish(k *call) Result {
	c.mu.Lock()
	c.calls = slices.DeleteFunc(c.calls, func(other *call) bool { return other == k })
	c.mu.Unlock()
	k.cancel(nil)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.timer.Stop()
	k.observer = nil
	result := k.result
	result.Extra, result.Entries, result.Findings = slices.Clone(result.Extra), k.trail.IDs(), c.findingsOf(k.trail)
	return result
}

// findCall returns the newest running call that matches, or nil.
func (c *Client) findCall(match func(*call) bool) *call {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, k := range slices.Backward(c.calls) {
		if match(k) {
			return k
		}
	}
	return nil
}

// callsThatMayAsk returns the running calls during which a server may put a question.
func (c *Client) callsThatMayAsk() []*call {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.calls), func(k *call) bool { return !transcript.RunsServerCode(k.method) })
}

func (k *call) timedOut(method string) *transport.Error {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.result.TimedOut = time.Now()
	if k.progressed && !time.Now().Before(k.deadline) {
		e := transport.LimitError(&limit.Error{What: "the server kept reporting progress for longer", Limit: k.maximum.String(), Setting: "request_maximum"})
		e.Kind = transport.Timeout
		return e
	}
	return &transport.Error{Kind: transport.Timeout, Slow: true,
		Message: fmt.Sprintf("The server sent neither a reply to %s nor progress for %s, so the request was cancelled.", method, k.timeout),
		Fix:     "If it is just slow, allow more with --timeout (setting limits.request_timeout), or make it report progress, which restarts the time-out."}
}

// extend restarts the time-out, up to the maximum.
func (k *call) extend() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.progressed = true
	k.restart()
}

func (k *call) restart() {
	if k.paused == 0 && k.ctx.Err() == nil {
		k.timer.Reset(min(k.timeout, time.Until(k.deadline)))
	}
}

// pause stops the time-out while the user answers a question.
func (k *call) pause() (resume func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.paused++
	if k.paused == 1 {
		k.pausedAt = time.Now()
		k.timer.Stop()
	}
	return func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.paused--
		if k.paused == 0 {
			k.deadline = k.deadline.Add(time.Since(k.pausedAt))
			k.restart()
		}
	}
}

func (k *call) update(change func(*call)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	change(k)
}

func (k *call) lastSent() *jsonrpc.Message {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.result.Sent
}

func (k *call) hasToken(key string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Contains(k.tokens, key)
}

func (k *call) hasTask(id string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.result.Task != nil && k.result.Task.ID == id
}

// countQuestion returns the failure once a server has asked too often in one call.
func (k *call) countQuestion(most int) *transport.Error {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.questions++
	if k.questions <= most {
		return nil
	}
	return transport.LimitError(&limit.Error{What: "the server asked for input more often",
		Limit: fmt.Sprintf("%d times in one call", most), Setting: "input_rounds"})
}

func (k *call) observe(e *Event) {
	k.mu.Lock()
	switch e.Kind {
	case Notified, Asked, Declined:
		k.result.addExtra(e)
	case TaskChanged:
		k.result.Task = new(e.Task)
	}
	observer := k.observer
	k.mu.Unlock()
	if observer != nil {
		observer(*e)
	}
}
