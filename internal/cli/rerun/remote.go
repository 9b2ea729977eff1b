package rerun

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"slices"
	"time"

	"mcpscope/internal/mcp/transport"
)

const (
	// reloadWindow is how long after a save a reloader may take to stop the old process.
	reloadWindow = 3 * time.Second
	holdDelay    = 20 * time.Millisecond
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

// IsAway reports whether an error is that of a server which is stopping, stopped or starting.
func IsAway(err error) bool {
	failure, ok := errors.AsType[*transport.Error](err)
	return ok && (slices.Contains([]transport.Kind{transport.Refused, transport.Dropped, transport.Unreachable}, failure.Kind) ||
		failure.Status == http.StatusBadGateway || failure.Status == http.StatusServiceUnavailable)
}

// restartsBefore reports whether the server's process ends before a deadline. A reloader such as uvicorn's keeps the
// port open all the time, so only a connection that it closes shows this. The connection is not kept longer, since it
// can hold up a server that waits for its clients before it stops.
func (r *Remote) restartsBefore(ctx context.Context, deadline time.Time, dialled chan<- struct{}) bool {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	conn, err := r.Dial(ctx)
	close(dialled)
	if err != nil {
		return ctx.Err() == nil && IsAway(err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetReadDeadline(time.Now()) })()
	_, err = conn.Read(make([]byte, 1))
	return !errors.Is(err, os.ErrDeadlineExceeded)
}

// awaitGone waits until the server's port is closed. It reports false if ctx ends first.
func (r *Remote) awaitGone(ctx context.Context) bool {
	return poll(ctx, func() bool {
		conn, err := r.Dial(ctx)
		if err == nil {
			conn.Close()
		}
		return IsAway(err)
	})
}

// awaitBack waits until the server answers. A failure of another kind counts too: the next round shows it.
func (r *Remote) awaitBack(ctx context.Context) bool {
	return poll(ctx, func() bool { return !IsAway(r.Handshake(ctx)) })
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
