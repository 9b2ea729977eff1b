package runs

import (
	"context"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/check/suite"
	"mcpscope/internal/connect"
	"mcpscope/internal/console/job"
	"mcpscope/internal/finding"
)

const testsResult = "tests"

// NewTests returns the Check for the runs of a test file on the connection with an id.
func NewTests(connection string, results Results, slot *job.Slot[CheckStatus], changed func()) *Check {
	return &Check{kind: testsResult, connection: connection, results: results, slot: slot, changed: changed}
}

// StartTests is Start for a test file. save is called if the run has updated snapshots.
func (c *Check) StartTests(conn *connect.Connection, file *suite.File, opts suite.Options, save func(context.Context) error) error {
	return c.start(conn, CheckStatus{}, func(ctx context.Context, progress func(conformance.Progress)) *finding.Report {
		opts.Progress = func(done, total int, doing string) {
			progress(conformance.Progress{Done: done, Total: total, Doing: doing})
		}
		report := suite.Combine(suite.Run(ctx, file, conn, opts))
		if opts.Snapshots.Updated() == 0 {
			return report
		}
		if err := save(context.WithoutCancel(ctx)); err != nil {
			report.Add(suite.NotSaved(err))
		}
		return report
	})
}
