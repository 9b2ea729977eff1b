package workspace

import (
	"context"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/finding"
)

// Assess says how each client would get on with the server. It sends nothing. What this connection cannot show
// comes from a check that has run since it was opened.
func (c *Connection) Assess(ctx context.Context) conformance.Assessment {
	c.mu.Lock()
	status, conn := c.status, c.attempt.conn
	c.mu.Unlock()
	if status.Client == nil {
		return conformance.Assessment{}
	}
	a, check := status.Lists.Assess(conn), c.Check.Status(ctx)
	if check.Report == nil || check.Report.Stopped || check.Started.Before(status.Started) {
		return a
	}
	for i, v := range a.Clients {
		for _, checked := range check.Report.Clients {
			// A check calls no tool, so it cannot lift a doubt about a result.
			if v.Verdict == finding.Unknown && checked.Name == v.Name && (v.Untried || checked.Broken()) {
				a.Clients[i] = checked
			}
		}
	}
	return a
}
