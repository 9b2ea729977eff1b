package transport

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"slices"
	"time"
)

// IsAway reports whether an error is that of an HTTP server which is stopping, stopped or starting.
func IsAway(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && (slices.Contains([]Kind{Refused, Dropped, Unreachable}, failure.Kind) ||
		failure.Status == http.StatusBadGateway || failure.Status == http.StatusServiceUnavailable)
}

// ReloadWindow is how long after a save a reloader may take to stop the old process.
const ReloadWindow = 3 * time.Second

// AwaitEnd reports whether an HTTP server's process ends within ReloadWindow of a save. A reloader such as uvicorn's keeps
// the port open all the time, so only a connection that it closes shows this. The connection is not kept longer, since it
// can hold up a server that waits for its clients before it stops. dialled is called once the dial has ended.
func AwaitEnd(ctx context.Context, saved time.Time, dial func(context.Context) (net.Conn, error), dialled func()) bool {
	ctx, cancel := context.WithDeadline(ctx, saved.Add(ReloadWindow))
	defer cancel()
	conn, err := dial(ctx)
	dialled()
	if err != nil {
		return ctx.Err() == nil && IsAway(err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetReadDeadline(time.Now()) })()
	_, err = conn.Read(make([]byte, 1))
	return !errors.Is(err, os.ErrDeadlineExceeded)
}
