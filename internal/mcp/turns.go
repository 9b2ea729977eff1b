package mcp

import (
	"context"
	"slices"
	"sync"
	"time"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
)

// turns keeps apart the calls of clients with different answers, where a question does not say which call it is for.
// One command's "yes" must never answer another's question. The zero value is ready.
type turns struct {
	mu       sync.Mutex
	enforced bool
	queue    []*turn       // running and waiting, oldest first
	ended    chan struct{} // closed when one of them ends; nil if nobody waits
}

// turn is one call's place in the queue.
type turn struct{ client *Client }

func (t *turns) enforce() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.enforced = true
}

func (t *turns) add(c *Client) *turn {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.queue = append(t.queue, &turn{c})
	return t.queue[len(t.queue)-1]
}

// wait returns nil if a call may run, or else a channel that is closed when it is worth asking again.
func (t *turns) wait(own *turn, needed bool) (again <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	differs := func(other *turn) bool { return !own.client.answersLike(other.client) }
	if !needed && !t.enforced || !slices.ContainsFunc(t.queue[:slices.Index(t.queue, own)], differs) {
		return nil
	}
	if t.ended == nil {
		t.ended = make(chan struct{})
	}
	return t.ended
}

func (t *turns) end(own *turn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.queue = slices.DeleteFunc(t.queue, func(other *turn) bool { return other == own })
	if t.ended != nil {
		close(t.ended)
		t.ended = nil
	}
}

// awaitTurn returns when a request may be sent. Unless that fails, call end after the request.
func (c *Client) awaitTurn(ctx context.Context, method string) (end func(), err error) {
	if !c.isGuest() || !transcript.RunsServerCode(method) {
		return func() {}, nil
	}
	// Streamable HTTP can put a question on the stream of its call, and 2026-07-28 puts it into the result.
	info := c.Info()
	needed := !info.Revision.Stateless && info.Transport != transcript.HTTP
	own := c.turns.add(c)
	for told := false; ; told = true {
		again := c.turns.wait(own, needed)
		if again == nil {
			return func() { c.turns.end(own) }, nil
		}
		if !told && c.opts.OnEvent != nil {
			c.opts.OnEvent(Event{Kind: Noted, At: time.Now(), Text: "Waiting for a command with other answers, since this server's questions do not say which call they are for."})
		}
		select {
		case <-again:
		case <-ctx.Done():
			c.turns.end(own)
			return nil, transport.InterruptedWhile(ctx, "a command with other answers was still running")
		}
	}
}
