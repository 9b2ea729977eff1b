package finding

import (
	"fmt"
	"slices"
	"strings"
)

// groupsPerCode is how many fixes of one code Fold shows. A fix may name a place, so there can be thousands.
const groupsPerCode = 5

// Fold makes one finding of those that have the same code, status and fix and break the same clients, so that the fix
// and the clients are true of each line. Those that break a client come first, and then failures. The detail has a line
// for each of the first few, which begins with the place. subject is left out there, since the reader knows it.
func Fold(findings []Finding, lines int, subject string) (folded []Finding) {
	type kind struct {
		code         string
		status       Status
		fix, clients string
		others       bool // the findings of a code that are past groupsPerCode
	}
	var order []kind
	groups, perCode := map[kind][]Finding{}, map[string]int{}
	for _, f := range FailuresFirst(findings) {
		k := kind{code: f.Code, status: f.Status, fix: f.Fix, clients: f.BrokenClients()}
		if groups[k] == nil && perCode[f.Code] >= groupsPerCode {
			k = kind{code: f.Code, status: f.Status, others: true}
		}
		if groups[k] == nil {
			order = append(order, k)
			perCode[f.Code]++
		}
		groups[k] = append(groups[k], f)
	}
	for _, k := range order {
		all := foldGroup(groups[k], lines, subject)
		if k.others && !SameAdvice(groups[k]) {
			all.Detail, all.Fix, all.Notes = fmt.Sprintf("And %d more. Correct those above to see them and their fixes.", len(groups[k])), "", nil
		}
		folded = append(folded, all)
	}
	return folded
}

// SameAdvice reports whether the findings have one fix and break the same clients.
func SameAdvice(findings []Finding) bool {
	return !slices.ContainsFunc(findings, func(f Finding) bool {
		return f.Fix != findings[0].Fix || f.BrokenClients() != findings[0].BrokenClients()
	})
}

func foldGroup(group []Finding, lines int, subject string) Finding {
	all := group[0]
	all.Entries, all.Breaks, all.Notes = nil, nil, nil
	var details []string
	for i, f := range group {
		if i < lines {
			details = append(details, f.line(all.Title, subject))
		}
		all.Entries, all.Notes = union(all.Entries, f.Entries), union(all.Notes, f.Notes)
		all.AddBreaks(f.Breaks)
	}
	if len(group) > lines {
		details = append(details, fmt.Sprintf("and %d more", len(group)-lines))
	}
	all.Detail = strings.TrimSpace(strings.Join(details, "\n"))
	if len(group) > 1 {
		all.Subject, all.Pointer, all.Expected, all.Found = "", "", "", ""
	}
	return all
}

// line returns the detail, after whatever of its place the title and the detail do not name.
func (f Finding) line(title, subject string) string {
	text := f.Detail
	if f.Title != title {
		text = strings.TrimSpace(f.Title + " " + text)
	}
	var place []string
	if f.Subject != "" && f.Subject != subject && !strings.HasPrefix(f.Detail, f.Subject+" ") && !strings.HasPrefix(text, f.Subject+" ") {
		place = append(place, f.Subject)
	}
	if !f.DetailHasPointer() {
		place = append(place, f.Pointer)
	}
	if len(place) == 0 {
		return text
	}
	return strings.TrimSuffix(strings.Join(place, " ")+": "+text, ": ")
}

// DetailHasPointer reports whether the detail names the faulty value's place, or there is none to name.
func (f Finding) DetailHasPointer() bool {
	rest, nested := strings.CutPrefix(f.Pointer, "/")
	nested = nested && strings.Contains(rest, "/")
	return strings.Contains(f.Detail, f.Pointer) || strings.HasPrefix(f.Detail, rest+" ") || nested && strings.Contains(f.Detail, rest)
}

func union[T comparable](all, more []T) []T {
	for _, v := range more {
		if !slices.Contains(all, v) {
			all = append(all, v)
		}
	}
	return all
}

// BrokenClients returns Breaks in a line, as "typescript-sdk, cursor (at list); go-sdk (at call)", or "".
// A client is named once, with the first stage at which it stops.
func (f Finding) BrokenClients() string {
	var parts, named []string
	for _, stage := range stages {
		before := len(named)
		for _, b := range f.Breaks {
			if b.Stage == stage {
				named = union(named, []string{b.Client})
			}
		}
		if len(named) > before {
			parts = append(parts, fmt.Sprintf("%s (at %s)", strings.Join(named[before:], ", "), stage))
		}
	}
	return strings.Join(parts, "; ")
}
