package workspace

import (
	"errors"

	"mcpscope/internal/check/fuzz"
	"mcpscope/internal/connect"
	"mcpscope/internal/console/runs"
)

// StartFuzz begins to fuzz on a connection of its own, within the cap of a shared console.
func (c *Connection) StartFuzz(opts fuzz.Options) error {
	bounds, err := c.ws.Policy().RunCap()
	if err != nil {
		return err
	}
	if err := bounds.Check(connect.RunCap{Calls: opts.Runs * len(opts.Tools)}); err != nil {
		return err
	}
	opts.MaxCalls = bounds.Calls
	if c.Fuzz.Job().Running() {
		return errFuzzing
	}
	err = c.startRun(func(conn *connect.Connection) error { return c.Fuzz.StartFuzz(conn, opts) })
	if errors.Is(err, runs.ErrChecking) {
		return errFuzzing
	}
	return err
}

var errFuzzing = errors.New("this browser is already fuzzing a server: wait for that run, or stop it")
