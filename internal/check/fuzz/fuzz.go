// Package fuzz calls a server's tools with arguments that are made from their schemas, and reports each failure
// with its smallest arguments and a test.
package fuzz

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"mcpscope/internal/connect"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/text/plural"
	"mcpscope/internal/text/suggest"
	"mcpscope/internal/transcript"
)

// The defaults of Options.
const (
	DefaultHangAfter = 10 * time.Second
	// Without Options.Runs, a tool gets up to MaxEdges edges and then RandomRuns random cases.
	MaxEdges   = 2000
	RandomRuns = 100

	defaultExitWait      = 250 * time.Millisecond
	defaultReconnectWait = 15 * time.Second
)

// MaxRuns bounds Options.Runs, since the cases of a tool are kept in memory.
const MaxRuns = 100_000

type Options struct {
	Tools     []string // none means all
	Runs      int      // the cases for each tool
	Seed      uint64
	HangAfter time.Duration // how long a call may take
	// MaxCalls bounds all calls of the run, those that shrink a failure too. 0 is no bound.
	MaxCalls int
	// ExitWait is how long after a reply the end of the process is waited for, and ReconnectWait how long for an HTTP server.
	ExitWait, ReconnectWait time.Duration
	// Confirm is asked once, before any call, whether to call the tools that are not marked read-only. If it is
	// nil or says no, they are skipped. Its error ends the run.
	Confirm func(tools []string) (bool, error)
	// These may be nil. OnEvent is as in mcp.Options.
	Progress func(Progress)
	OnEvent  func(mcp.Event)
}

// Progress is what a run is busy with.
type Progress struct {
	Done, Total int    // tools
	Tool        string // "" while it connects
	Doing       string
	Calls       int // of the tool so far
}

func (p Progress) String() string {
	if p.Tool == "" {
		return p.Doing
	}
	return p.Tool + ": " + p.Doing + ", " + plural.Count(p.Calls, "call")
}

// NewSeed returns a seed that is short enough to type.
func NewSeed() uint64 { return 1 + rand.Uint64N(999_999) }

// run is what the tools of one run share.
type run struct {
	Options
	ctx       context.Context
	conn      *connect.Connection
	server    *server
	confirmed bool
	tested    bool // a call has had a verdict
	calls     int
	repeats   int    // the calls that were sent to confirm or shrink a failure
	lastCall  string // the latest that may have reached a tool
	ended     error  // why no more calls can be sent to any tool
}

// Run fuzzes the tools of conn's server. An error means that no call was sent: there was no connection or no list, a
// tool is unknown, or Confirm failed. When ctx ends, the report has what was found so far.
func Run(ctx context.Context, conn *connect.Connection, opts Options) (*finding.Report, error) {
	opts.HangAfter = cmp.Or(opts.HangAfter, DefaultHangAfter)
	opts.ExitWait, opts.ReconnectWait = cmp.Or(opts.ExitWait, defaultExitWait), cmp.Or(opts.ReconnectWait, defaultReconnectWait)
	if opts.Progress == nil {
		opts.Progress = func(Progress) {}
	}
	// Without a call's id, the console does not offer these among the user's own earlier calls.
	r := &run{Options: opts, ctx: transcript.WithCall(ctx, ""), conn: conn, server: &server{conn: conn, reconnectWait: opts.ReconnectWait, onEvent: opts.OnEvent}}
	defer r.server.close()
	listed, err := r.server.openFirst(r.ctx, func(doing string) { opts.Progress(Progress{Doing: doing}) })
	if err != nil {
		return nil, err
	}
	tools, err := selectTools(listed, opts.Tools)
	if err != nil {
		return nil, err
	}
	if err := r.confirm(tools); err != nil {
		return nil, err
	}
	report := r.newReport()
	for i, tool := range tools {
		report.Add(r.fuzz(tool, Progress{Done: i, Total: len(tools), Tool: tool.Key})...)
	}
	r.finish(report)
	return report, nil
}

// selectTools keeps the server's order.
func selectTools(listed *mcp.List, names []string) (tools []mcp.Item, err error) {
	for _, name := range names {
		if _, found := listed.Find(name); !found {
			return nil, fmt.Errorf("the server has no tool %q%s", name, suggest.Hint(name, listed.Keys()))
		}
	}
	seen := map[string]bool{"": true}
	for _, tool := range listed.Items {
		if !seen[tool.Key] && (len(names) == 0 || slices.Contains(names, tool.Key)) {
			tools = append(tools, tool)
		}
		seen[tool.Key] = true
	}
	return tools, nil
}

func (r *run) confirm(tools []mcp.Item) (err error) {
	var names []string
	for _, tool := range tools {
		if !tool.Hints().ReadOnly {
			names = append(names, tool.Key)
		}
	}
	if len(names) > 0 && r.Confirm != nil {
		r.confirmed, err = r.Confirm(names)
	}
	return err
}

// errCapped ends a run that has sent Options.MaxCalls calls.
var errCapped = errors.New("the run has sent all the calls that this console allows")

// mayCall reports whether another call can be sent, and else notes why not.
func (r *run) mayCall() bool {
	switch {
	case r.ended != nil:
	case r.ctx.Err() != nil:
		r.ended = r.ctx.Err()
	case r.MaxCalls > 0 && r.calls >= r.MaxCalls:
		r.ended = errCapped
	}
	return r.ended == nil
}
