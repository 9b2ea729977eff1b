package connect

import (
	"context"
	"time"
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
	return c.options.HTTP == nil || c.options.HTTP.Listens(ctx)
}

// AwaitListens asks at an interval until Listens gives a value. It reports false if ctx ends first.
func (c *Connection) AwaitListens(ctx context.Context, want bool, interval time.Duration) bool {
	for c.Listens(ctx) != want {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(interval):
		}
	}
	return ctx.Err() == nil
}
