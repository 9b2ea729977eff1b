package lists

import (
	"cmp"
	"slices"

	"mcpscope/internal/mcp"
)

// Costs is what the tools of a list cost a model.
type Costs struct {
	of        *mcp.List
	Total     mcp.Cost
	Costliest []int // the tools' indexes, the costliest first
}

// Costs returns those of a list of tools. It remembers the last, since every page view asks.
func (s *Set) Costs(tools *mcp.List) Costs {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.costs.of == tools {
		return s.costs
	}
	costs, each := Costs{of: tools}, make([]mcp.Cost, len(tools.Items))
	for i, tool := range tools.Items {
		each[i] = tool.Cost()
		costs.Total, costs.Costliest = costs.Total+each[i], append(costs.Costliest, i)
	}
	slices.SortStableFunc(costs.Costliest, func(a, b int) int { return cmp.Compare(each[b], each[a]) })
	s.costs = costs
	return costs
}
