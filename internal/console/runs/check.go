// Package runs runs the conformance check and the replay as jobs of the console. Each takes over a
// prepared connection, so the user's own session stays as it is.
package runs

import (
	"context"
	"errors"
	"sync/atomic"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/connect"
	"mcpscope/internal/console/job"
	"mcpscope/internal/finding"
)

// CheckStatus is a conformance check at one moment. It is zero if there has been none.
type CheckStatus struct {
	job.Status
	Without  []string // the groups that it leaves out
	Progress conformance.Progress
	Report   *finding.Report // nil until it has ended; never changed
}

// ErrChecking is the refusal to run two checks at once, each of which may start processes.
var ErrChecking = errors.New("a check of another connection is running: wait for it, or stop it")

// Check is the latest conformance check of one connection.
type Check struct {
	slot    *job.Slot[CheckStatus]
	changed func()
	latest  atomic.Pointer[job.Job[CheckStatus]]
}

// NewCheck returns a Check that has not run. Of those with the same slot, one runs at a time.
func NewCheck(slot *job.Slot[CheckStatus], changed func()) *Check {
	return &Check{slot: slot, changed: changed}
}

// Start begins a check, unless this one is running. It closes conn.
func (c *Check) Start(conn *connect.Connection, without []string) error {
	started := c.slot.Start(CheckStatus{Without: without}, c.changed, func(ctx context.Context, j *job.Job[CheckStatus]) {
		defer conn.Close()
		ctx, cancel := context.WithTimeout(ctx, conn.Options().Limits.RequestMaximum)
		defer cancel()
		report := conformance.Check(ctx, conn, conformance.Options{Without: without,
			Progress: func(p conformance.Progress) { j.Update(func(s *CheckStatus) { s.Progress = p }) }})
		j.Update(func(s *CheckStatus) { s.Report = report })
	})
	if started != nil {
		c.latest.Store(started)
		c.changed()
		return nil
	}
	conn.Close()
	if c.Job() != c.slot.Latest() {
		return ErrChecking
	}
	return nil
}

// Job returns the latest job, to wait for or to stop. A check that is stopped reports what it has found.
func (c *Check) Job() *job.Job[CheckStatus] { return c.latest.Load() }

// Status returns the latest check as it is now.
func (c *Check) Status() CheckStatus {
	s, status := c.Job().Read()
	s.Status = status
	return s
}
