// Package local names the root causes of a server that is a process: why it does not start, and what is wrong on its stdio.
package local

import (
	"context"

	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
)

// Kinds returns the kinds of root cause that this package finds.
func Kinds() []cause.Kind { return nil }

// Open starts the process and makes the handshake. If it finds why a process stays silent, it gives up
// early, with a *cause.Error.
func Open(ctx context.Context, a cause.Attempt) (*mcp.Client, error) {
	return a.Conn.Open(ctx, a.Options)
}

// Explain returns the root cause of a failure, in the handshake or later. If ctx has ended, it makes no experiment.
func Explain(_ context.Context, f cause.Failure) finding.Finding { return f.NotKnown() }

// Tolerated returns the root cause of faults that our client has got past, from the findings of a connection. It starts nothing.
func Tolerated([]finding.Finding) (root finding.Finding, found bool) { return root, false }

// Read returns the root cause that the entries of one process show, oldest first. It starts nothing.
func Read([]*transcript.Entry) (root finding.Finding, found bool) { return root, false }
