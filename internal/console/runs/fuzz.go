package runs

import (
	"context"
	"net/url"
	"strconv"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/check/fuzz"
	"mcpscope/internal/connect"
	"mcpscope/internal/console/job"
	"mcpscope/internal/finding"
)

const fuzzResult = "fuzz"

// NewFuzz returns the Check for the fuzzing of the connection with an id.
func NewFuzz(connection string, results Results, slot *job.Slot[CheckStatus], changed func()) *Check {
	return &Check{kind: fuzzResult, connection: connection, results: results, slot: slot, changed: changed}
}

// StartFuzz is Start for fuzzing. If no call can be sent, the report says why.
func (c *Check) StartFuzz(conn *connect.Connection, opts fuzz.Options) error {
	form := url.Values{"tool": opts.Tools, "seed": {strconv.FormatUint(opts.Seed, 10)}}
	if opts.Runs > 0 {
		form.Set("runs", strconv.Itoa(opts.Runs))
	}
	if opts.HangAfter > 0 {
		form.Set("hang_after", opts.HangAfter.String())
	}
	return c.start(conn, CheckStatus{Form: form}, func(ctx context.Context, progress func(conformance.Progress)) *finding.Report {
		opts.Progress = func(p fuzz.Progress) { progress(conformance.Progress{Done: p.Done, Total: p.Total, Doing: p.String()}) }
		report, err := fuzz.Run(ctx, conn, opts)
		if err != nil {
			return fuzz.NotStarted(ctx, conn, err)
		}
		return report
	})
}
