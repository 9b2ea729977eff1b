// Package remote names the root causes of a server that has a URL: the network, TLS, the path, and what stands in front of it.
package remote

import (
	"context"

	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
)

func Kinds() []cause.Kind { return nil }

func Open(ctx context.Context, a cause.Attempt) (*mcp.Client, error) {
	return a.Conn.Open(ctx, a.Options)
}

func Explain(_ context.Context, f cause.Failure) (root finding.Finding, found bool) {
	return root, false
}

func Vary(context.Context, cause.Attempt, *mcp.Client) []finding.Finding { return nil }

func Read([]*transcript.Entry) (root finding.Finding, found bool) { return root, false }
