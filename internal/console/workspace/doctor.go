package workspace

import (
	"context"
	"time"

	"mcpscope/internal/check/doctor"
	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/connect"
	"mcpscope/internal/console/feed"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
)

// StartDoctor begins a walk on a connection of its own, unless one is running. The connection need not be open.
func (c *Connection) StartDoctor(opts doctor.Options) error {
	c.changing.Lock()
	defer c.changing.Unlock()
	return c.startDoctor(opts)
}

func (c *Connection) startDoctor(opts doctor.Options) error {
	conn, err := c.prepareAgain()
	if err != nil {
		return err
	}
	return c.Doctor.StartDoctor(conn, opts)
}

// Cause returns the root cause of an open connection's faults, if it has one. That of a failure is in its error.
func (c *Connection) Cause(ctx context.Context) (root finding.Finding, found bool) {
	c.mu.Lock()
	status, conn := c.status, c.attempt.conn
	c.mu.Unlock()
	if c.Source != transcript.Live || status.State != Open {
		return root, false
	}
	walk := c.Doctor.Status(ctx)
	if walk.Report != nil && walk.Report.Cause() != nil && walk.Started.After(status.Started) {
		return *walk.Report.Cause(), true
	}
	return doctor.Tolerated(conn)
}

// setDoing says what the diagnosis of a handshake is busy with.
func (c *Connection) setDoing(doing string) {
	c.mu.Lock()
	c.status.Doing = doing
	c.mu.Unlock()
	c.ws.Feed.Changed(feed.Connections)
}

// explainingClient gives a list that fails its root cause.
type explainingClient struct {
	*mcp.Client
	attempt cause.Attempt
}

func (c explainingClient) Refresh(ctx context.Context, kind mcp.Kind) (*mcp.List, error) {
	began := time.Now()
	list, err := c.Client.Refresh(ctx, kind)
	return list, doctor.Explain(ctx, cause.Failure{Attempt: c.attempt, Err: err, Client: c.Client,
		Request: mcp.Request{Method: kind.Method}, Result: mcp.Result{Entries: list.Entries, Took: time.Since(began)}})
}

// Origin is how a recording's client began.
type Origin struct {
	Process *transcript.Process // nil if none was recorded
	// As connects in the same way. It is nil unless the recording is a tap, which ran on this machine: a file may be a stranger's.
	As *connect.Profile
}

// Origin is zero for a visitor of a shared console.
func (c *Connection) Origin(ctx context.Context) (o Origin, err error) {
	if c.Source == transcript.Live || !c.ws.Policy().Allows(connect.RunCommands) {
		return o, nil
	}
	entries, err := c.Traffic.Beginning(ctx)
	if process, _, found := transcript.ProcessOf(entries); found {
		o.Process = &process
	}
	if profile, found := doctor.AsClientOf(entries, c.Status().Endpoint); found && c.Source == transcript.Tap {
		o.As = &profile
	}
	return o, err
}
