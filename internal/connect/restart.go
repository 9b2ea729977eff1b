package connect

import (
	"context"
	"time"

	"mcpscope/internal/mcp/transport"
)

// Hurry is for a restart. When the connection's processes are closed, they get SIGTERM at once, and not only after
// they have had time to notice the end of their stdin.
func (c *Connection) Hurry() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.processes {
		p.Hurry()
	}
}

// Listens reports whether the server's port takes connections. It sends nothing, and works after Close too. It is true
// where that cannot be known: for a process, and behind a proxy.
func (c *Connection) Listens(ctx context.Context) bool {
	if c.options.HTTP == nil {
		return true
	}
	conn, err := c.options.HTTP.DialHome(ctx)
	if err == nil {
		conn.Close()
	}
	return !transport.IsAway(err)
}

// AwaitListens asks at an interval until Listens is true. It reports false if ctx ends first.
func (c *Connection) AwaitListens(ctx context.Context, interval time.Duration) bool {
	for !c.Listens(ctx) {
		if !transport.Sleep(ctx, interval) {
			return false
		}
	}
	return ctx.Err() == nil
}
