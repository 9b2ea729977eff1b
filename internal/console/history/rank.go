package history

import (
	"context"

	"mcpscope/internal/transcript/store"
)

// Order is a way to sort lines.
type Order = store.Order

// Sorted returns size lines of all that a query selects, after the first skip in an order, and how many it selects.
func (h *History) Sorted(ctx context.Context, q Query, order Order, skip, size int) ([]store.Line, int, error) {
	h.flush(ctx)
	f := h.filter(q)
	f.Limit = size
	return h.store.SortedLines(ctx, f, order, skip)
}

// ByTool sums up the tool calls that a query selects, for the most called tools, and says how many tools there are.
func (h *History) ByTool(ctx context.Context, q Query, most int) ([]store.ToolSummary, int, error) {
	h.flush(ctx)
	f := h.filter(q)
	f.Limit = most
	return h.store.ToolSummaries(ctx, f)
}
