package rerun

import (
	"context"
	"net"
	"time"

	"mcpscope/internal/mcp/transport"
)

const (
	holdDelay = 20 * time.Millisecond
	// The pause between two looks at a server is short at first, when a reload is likely.
	shortPause, longPause = 100 * time.Millisecond, time.Second
	shortPausesFor        = 15 * time.Second
)

// Remote is an HTTP server that something else restarts.
type Remote struct {
	// Dial opens a TCP connection to it, on which nothing is sent.
	Dial func(context.Context) (net.Conn, error)
	// Handshake connects to it and disconnects again.
	Handshake func(context.Context) error
}

// awaitGone waits until the server's port is closed. It reports false if ctx ends first.
func (r *Remote) awaitGone(ctx context.Context) bool {
	return poll(ctx, func() bool {
		conn, err := r.Dial(ctx)
		if err == nil {
			conn.Close()
		}
		return transport.IsAway(err)
	})
}

// awaitBack waits until the server answers. A failure of another kind counts too: the next round shows it.
func (r *Remote) awaitBack(ctx context.Context) bool {
	return poll(ctx, func() bool { return !transport.IsAway(r.Handshake(ctx)) })
}

// poll reports whether a condition held before ctx ended.
func poll(ctx context.Context, holds func() bool) bool {
	for began := time.Now(); ctx.Err() == nil; {
		if holds() {
			return ctx.Err() == nil
		}
		pause := shortPause
		if time.Since(began) > shortPausesFor {
			pause = longPause
		}
		transport.Sleep(ctx, pause)
	}
	return false
}
