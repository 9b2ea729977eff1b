package workspace

import (
	"context"
	"errors"
	"time"

	"mcpscope/internal/connect"
	"mcpscope/internal/console/job"
	"mcpscope/internal/mcp/transport"
)

// An HTTP server is restarted by someone else, so the loop can only look at its port.
const (
	// comebackWait is how long a server that went away is waited for.
	comebackWait = 10 * time.Minute
	quickLook    = 50 * time.Millisecond
	slowLook     = 500 * time.Millisecond
	// maxTries bounds the handshakes with a server whose port is open before it answers, as behind a proxy.
	maxTries = 8
)

var errNotBack = errors.New("the server did not come back within 10 minutes")

// port returns a connection that can look at the server's port. It is nil for a process, and for a visitor of a
// shared console, who could otherwise have it dial without end.
func (l *Loop) port() *connect.Connection {
	conn := l.c.current()
	if conn == nil || conn.Profile().Target.URL == "" || conn.Profile().Demo != "" || !l.c.ws.Policy().Allows(connect.RunCommands) {
		return nil
	}
	return conn
}

func awaitPort(ctx context.Context, conn *connect.Connection, interval time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, comebackWait)
	defer cancel()
	return conn.AwaitListens(ctx, interval)
}

// awaitServer returns when an HTTP server listens. After a save it first gives the server time to go away, since the
// old code would answer otherwise.
func (r round) awaitServer(ctx context.Context, j *job.Job[Restart]) error {
	conn := r.port()
	start, _ := j.Read()
	if conn == nil || len(start.Files) == 0 && conn.Listens(ctx) {
		return nil
	}
	j.Update(func(s *Restart) { s.Stage = Waiting })
	if len(start.Files) > 0 && !transport.AwaitEnd(ctx, time.Now(), conn.Options().HTTP.DialHome, func() {}) && conn.Listens(ctx) {
		j.Update(func(s *Restart) { s.Unseen = true })
		return ctx.Err()
	}
	defer j.Pause()()
	if !awaitPort(ctx, conn, quickLook) {
		return errNotBack
	}
	return nil
}

// triesAgain waits before another handshake, if the one that ended with s is worth repeating.
func (r round) triesAgain(ctx context.Context, j *job.Job[Restart], s Status, tries int) bool {
	conn := r.port()
	if conn == nil || !transport.IsAway(s.Err) || tries == maxTries {
		return false
	}
	j.Update(func(s *Restart) { s.Stage = Waiting })
	pause := time.Duration(tries*tries) * 100 * time.Millisecond
	return transport.Sleep(ctx, pause) && awaitPort(ctx, conn, quickLook)
}

// noteFailure is told of each loss and each failed call. If an HTTP server has gone away, it is connected to when it
// is back. No call is repeated then.
func (l *Loop) noteFailure(conn *connect.Connection, err error) {
	if !transport.IsAway(err) || l.port() != conn || conn.Profile().NoRetry {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	// While it watches, the loop looks at the port all the time.
	if l.comeback.Running() || l.restart.Running() || l.watching.Running() {
		return
	}
	l.comeback = job.Start(context.Background(), struct{}{}, l.changed, func(ctx context.Context, _ *job.Job[struct{}]) {
		if !conn.Listens(ctx) && awaitPort(ctx, conn, slowLook) && l.c.reconnectIfIdle(conn) {
			l.c.ws.History.AddDivider(l.c.ID, l.c.Status().Started, "Reconnected: the server came back")
		}
	})
}

// reconnectIfIdle connects again, unless the user has done so, has disconnected or has a call running.
func (c *Connection) reconnectIfIdle(conn *connect.Connection) bool {
	s := c.Status()
	return c.current() == conn && s.State != Ended && !c.Calls.Running() && c.Reconnect(s.Profile) == nil
}

// followPort restarts each time that an HTTP server has gone away by itself, as after a slow build.
func (l *Loop) followPort(ctx context.Context, j *job.Job[Watching]) {
	for listened := true; transport.Sleep(ctx, slowLook); {
		conn := l.port()
		listens, r := conn == nil || conn.Listens(ctx), l.Status().Latest
		isAwaited := r.Running && (r.Stage == Waiting || r.Stage == Starting)
		if listened && !listens && !isAwaited && ctx.Err() == nil {
			repeat := RepeatLast
			if err := l.countReturn(r); err != nil {
				j.Update(func(w *Watching) { w.Problem = err })
				repeat = RepeatNothing
			}
			l.start(repeat, nil)
		}
		listened = listens
	}
}

// countReturn is told the latest restart when the server has gone away.
func (l *Loop) countReturn(r Restart) error {
	afterCall := time.Since(r.Started.Add(r.Took))
	if r.Running {
		afterCall = 0
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.returns.Add(afterCall)
}
