package finding

import (
	"fmt"
	"slices"
	"strings"
)

// foldedNames is how many subjects a folded finding names.
const foldedNames = 10

// folded returns the findings for a reader, failures first. With FoldAfter, the findings of one
// code past that number become one. So do that many skips with the same reason.
func (r *Report) folded() []Finding {
	sorted := FailuresFirst(r.Findings)
	if r.FoldAfter == 0 {
		return sorted
	}
	type groupKey struct {
		rank int
		text string
	}
	keyOf := func(f Finding) groupKey {
		if f.Status == Skip {
			return groupKey{rank(f), f.Detail}
		}
		return groupKey{rank(f), f.Code}
	}
	groups := map[groupKey][]Finding{}
	for _, f := range sorted {
		groups[keyOf(f)] = append(groups[keyOf(f)], f)
	}
	var shown []Finding
	for _, f := range sorted {
		group := groups[keyOf(f)]
		delete(groups, keyOf(f))
		switch {
		case len(group) <= r.FoldAfter+1:
			shown = append(shown, group...)
		case f.Status == Skip:
			codes := names(group, len(group), func(f Finding) string { return f.Code })
			shown = append(shown, Finding{Status: Skip, Title: fmt.Sprintf("%d rules: %s", len(group), f.Detail), Detail: codes})
		default:
			rest := group[r.FoldAfter:]
			shown = append(append(shown, group[:r.FoldAfter]...), Finding{Code: f.Code, Status: f.Status, Accepted: f.Accepted,
				Title: fmt.Sprintf("And %d more like these, which the JSON report lists.", len(rest)), Detail: names(rest, foldedNames, func(f Finding) string { return f.Subject })})
		}
	}
	return shown
}

func names(findings []Finding, most int, name func(Finding) string) string {
	var all []string
	for _, f := range findings {
		if text := name(f); text != "" && !slices.Contains(all, text) {
			if len(all) == most {
				return strings.Join(all, ", ") + ", …"
			}
			all = append(all, text)
		}
	}
	return strings.Join(all, ", ")
}
