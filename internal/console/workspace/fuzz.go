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
	c.changing.Lock()
	defer c.changing.Unlock()
	if c.Status().State == Ended {
		return ErrNotOpen
	}
	if c.Fuzz.Job().Running() {
		return errFuzzing
	}
	conn, err := c.prepareAgain()
	if err != nil {
		return err
	}
	err = c.Fuzz.StartFuzz(conn, opts)
	if errors.Is(err, runs.ErrChecking) {
		return errFuzzing
	}
	return err
}

var errFuzzing = errors.New("this browser is already fuzzing a server: wait for that run, or stop it")
