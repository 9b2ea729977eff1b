package web

import (
	"cmp"
	"slices"
	"strings"

	"mcpscope/internal/connect"
	"mcpscope/internal/console/workspace"
	"mcpscope/internal/mcp"
	"mcpscope/views"
)

const paletteResults = 12

// destination is one match of the command palette.
type destination struct {
	Label string `json:"label"`
	Hint  string `json:"hint"`
	Link  string `json:"link"`
	rank  int
}

// searchPalette finds pages, and the items of open connections. Those of ?connection= come first.
func (r *request) searchPalette() error {
	query := strings.ToLower(strings.TrimSpace(r.query("q")))
	words := strings.Fields(query)
	found := []destination{}
	offer := func(label, hint string, here bool, link func() string) {
		if !hasWords(label+" "+hint, words) {
			return
		}
		lower := strings.ToLower(label)
		rank := 2 * slices.Index([]bool{lower == query, strings.HasPrefix(lower, query), strings.Contains(lower, query), true}, true)
		if !here {
			rank++
		}
		found = append(found, destination{label[:min(len(label), 200)], hint, link(), rank})
	}
	var open []workspace.Status
	for _, c := range r.ws.Connections() {
		if s := c.Status(); s.State.Alive() || c.ID == r.query("connection") {
			open = append(open, s)
		}
	}
	for _, s := range open {
		here := s.ID == r.query("connection")
		s.Label = strings.TrimSpace(s.Label + " " + views.Distinction(s, open))
		for _, tab := range views.Tabs(s) {
			offer(tab.Label, s.Label, here, func() string { return r.link("/c/" + s.ID + tab.Path) })
		}
		for _, kind := range mcp.Kinds() {
			if s.Client == nil || query == "" || s.Client.Cached(kind) == nil {
				continue
			}
			hint := strings.TrimSuffix(kind.Noun, "s") + " of " + s.Label
			for _, item := range s.Client.Cached(kind).Items {
				offer(item.Key, hint, here, func() string { return r.link("/c/"+s.ID+views.TabOf(kind), "name", item.Key) })
			}
		}
	}
	pages := []views.Tab{{Path: "/", Label: "Connect"}}
	if r.ws.Policy().Allows(connect.ManageServers) {
		pages = append(pages, views.Tab{Path: "/servers", Label: "Servers"})
	}
	for _, section := range append(pages, views.Sections()...) {
		offer(section.Label, "page", true, func() string { return r.link(section.Path) })
	}
	slices.SortStableFunc(found, func(a, b destination) int { return cmp.Compare(a.rank, b.rank) })
	return r.sendJSON(found[:min(paletteResults, len(found))])
}
