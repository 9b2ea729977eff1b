package suite

import (
	"context"
	"slices"
	"strings"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/finding"
)

// checkClients fails the test if a named client would not have got its reply.
func (t *trial) checkClients(ctx context.Context) {
	if t.Clients.Empty() {
		return
	}
	assessment := t.assessor.Assess(ctx, conformance.Attempt{Request: t.request, Result: t.result})
	verdicts := slices.DeleteFunc(assessment.Clients, func(v finding.Verdict) bool { return !t.Clients.Has(v.Name) })
	t.report.Clients = mergeVerdicts(t.report.Clients, verdicts)
	required := t.Clients.Required(verdicts)
	var f finding.Finding
	var lines []string
	own := false // a fault is in this test's exchanges
	for _, v := range verdicts {
		if !v.Broken() || !slices.Contains(required, v.Name) {
			continue
		}
		if reason := v.Why(); !slices.Contains(lines, reason) {
			lines = append(lines, reason)
		}
		if f.Fix == "" {
			f.Fix = v.Fix
		}
		if !slices.Contains(t.report.Required, v.Name) {
			t.report.Required = append(t.report.Required, v.Name)
		}
		for _, fault := range assessment.Findings {
			if b, breaks := fault.BreakFor(v.Name); breaks {
				f.AddBreaks([]finding.Break{b})
				own = own || slices.ContainsFunc(fault.Entries, func(id string) bool { return slices.Contains(t.result.Entries, id) })
			}
		}
	}
	if len(lines) > 0 {
		f.Detail = "A client that you named would not get this reply.\n" + strings.Join(lines, "\n")
		if !own {
			f.Notes = []string{"The fault is not in this reply, but in what the server sent before it."}
		}
		t.fail(CodeClient, t.Line, f)
	}
}

// mergeVerdicts keeps each client's first verdict that is a failure, or else its first that is in doubt.
func mergeVerdicts(all, more []finding.Verdict) []finding.Verdict {
	for _, v := range more {
		switch i := slices.IndexFunc(all, func(other finding.Verdict) bool { return other.Name == v.Name }); {
		case i < 0:
			all = append(all, v)
		case !all[i].Broken() && (v.Broken() || all[i].Verdict == finding.Works):
			all[i] = v
		}
	}
	return all
}
