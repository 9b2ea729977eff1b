package workspace

import (
	"context"
	"errors"
	"slices"
	"time"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/finding"
)

// Check is a connection's latest conformance check at one moment.
type Check struct {
	Started  time.Time // zero if there has been none
	Without  []string  // the groups that it leaves out
	Running  bool
	Progress conformance.Progress
	Took     time.Duration
	Report   *finding.Report // nil until it has ended; never changed
}

// checkState is guarded by Connection.mu.
type checkState struct {
	Check
	cancel context.CancelFunc
	done   chan struct{}
}

// ErrChecking is the refusal to run two checks at once, each of which may start processes.
var ErrChecking = errors.New("a check of another connection is running: wait for it, or stop it")

// Check returns the latest conformance check.
func (c *Connection) Check() Check {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.check.Check
}

// StartCheck begins a conformance check on connections of its own, unless one is running, and waits
// up to patience for its end. A connection that has failed can be checked too.
func (c *Connection) StartCheck(ctx context.Context, without []string, patience time.Duration) error {
	done, err := c.startCheck(without)
	if err != nil {
		return err
	}
	select {
	case <-done:
	case <-time.After(patience):
	case <-ctx.Done():
	}
	return nil
}

func (c *Connection) startCheck(without []string) (<-chan struct{}, error) {
	c.changing.Lock()
	defer c.changing.Unlock()
	if c.Status().State == Ended {
		return nil, ErrNotOpen
	}
	if slices.ContainsFunc(c.ws.Connections(), func(other *Connection) bool { return other != c && other.Check().Running }) {
		return nil, ErrChecking
	}
	if c.Check().Running {
		return c.check.done, nil
	}
	target, err := c.Prepare()
	if err != nil {
		return nil, err
	}
	settings, done := c.ws.Settings(), make(chan struct{})
	ctx, cancel := context.WithTimeout(context.Background(), settings.Limits.RequestMaximum)
	update := func(change func(*checkState)) {
		c.mu.Lock()
		change(&c.check)
		c.mu.Unlock()
		c.ws.Changed(Calls)
	}
	update(func(s *checkState) {
		*s = checkState{Check: Check{Started: time.Now(), Without: without, Running: true}, cancel: cancel, done: done}
	})
	go func() {
		defer close(done)
		defer cancel()
		defer target.Close()
		report := conformance.Check(ctx, target, conformance.Options{Without: without,
			Progress: func(p conformance.Progress) { update(func(s *checkState) { s.Progress = p }) }})
		update(func(s *checkState) { s.Running, s.Report, s.Took = false, report, time.Since(s.Started) })
	}()
	return done, nil
}

// StopCheck ends a running check, and returns when its processes are gone. What it has found stays.
func (c *Connection) StopCheck() {
	c.mu.Lock()
	s := c.check
	c.mu.Unlock()
	if s.cancel != nil {
		s.cancel()
		<-s.done
	}
}
