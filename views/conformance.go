package views

import (
	"context"
	"slices"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/finding"
)

// The places of one fault that show at once, and at all.
const (
	placesShown = 5
	placesKept  = 200
)

// faultsOf returns the findings with a status, grouped. Those that break a client, and the warnings that the SDK causes, have sections of their own.
func faultsOf(report *finding.Report, status finding.Status) [][]finding.Finding {
	return groupFaults(slices.DeleteFunc(slices.Clone(report.Findings), func(f finding.Finding) bool {
		return f.Status != status || len(f.Breaks) > 0 || f.Status == finding.Warn && f.SDK != ""
	}))
}

// groupFaults puts the findings that say the same of different things together.
func groupFaults(findings []finding.Finding) [][]finding.Finding {
	var groups [][]finding.Finding
	at := map[[2]string]int{}
	for _, f := range findings {
		key := [2]string{f.Code, f.Title}
		if _, known := at[key]; !known {
			at[key], groups = len(groups), append(groups, nil)
		}
		groups[at[key]] = append(groups[at[key]], f)
	}
	return groups
}

// verdictsOf returns the findings of a group that passed or were skipped, in that order.
func verdictsOf(report *finding.Report, group string) []finding.Finding {
	rest := slices.DeleteFunc(slices.Clone(report.Findings), func(f finding.Finding) bool { return f.Group != group || f.Notable() })
	return finding.FailuresFirst(rest)
}

func sectionTitle(section conformance.Section, rest []finding.Finding) string {
	summary := finding.NewReport("", rest).Summary
	passed, skipped := number(summary.Passed)+" passed", number(summary.Skipped)+" skipped"
	if summary.Passed > 0 && summary.Skipped > 0 {
		return section.Title + ": " + passed + ", " + skipped
	}
	return section.Title + ": " + pick(summary.Passed > 0, passed, skipped)
}

// subjectLink returns the link to the item that a finding is about, or "" if it has no page.
func subjectLink(ctx context.Context, p Page, f finding.Finding) string {
	if !slices.Contains(conformance.Lists(), f.Group) || f.Pointer == "/name" || f.Pointer == "/uri" || f.Pointer == "/uriTemplate" {
		return ""
	}
	return p.In(ctx, "/"+f.Group, "name", f.Subject)
}

func headline(report *finding.Report) string {
	text, fromSDK := faultCounts(report.Summary), len(report.SDKWarnings())
	switch {
	case fromSDK == 0:
	case fromSDK == report.Summary.Warnings && report.Summary.Failed == 0:
		text += " from the SDK"
	default:
		text += " (" + count(fromSDK, "warning") + " from the SDK)"
	}
	return text + pick(report.Stopped, " so far", "")
}

// verdictTone gives a report that was stopped no colour, since it has no verdict.
func verdictTone(report *finding.Report) Tone {
	if report.Stopped {
		return Plain
	}
	return StatusTone(report.Overall)
}

func faultCounts(s finding.Summary) string {
	switch {
	case s.Failed > 0 && s.Warnings > 0:
		return count(s.Failed, "failure") + " and " + count(s.Warnings, "warning")
	case s.Failed > 0:
		return count(s.Failed, "failure")
	case s.Warnings > 0:
		return "No failures, " + count(s.Warnings, "warning")
	}
	return "No failures and no warnings"
}
