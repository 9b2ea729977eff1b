package doctor

import (
	"fmt"
	"slices"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
)

// Title is that of the doctor's reports.
const Title = "Doctor"

// record collects the steps and the findings of a walk or a recording, and makes them a report with one root cause.
type record struct {
	report *finding.Report
	named  clients.Selection
	doubt  string // why no client is said to work, if the conformance rules give no verdict
	// onlyConfig says that several servers may have been judged, so that a client has no verdict unless one breaks it.
	onlyConfig bool
}

func newRecord(target string, named clients.Selection) *record {
	return &record{named: named, doubt: "The server was not tried as far as its lists.",
		report: &finding.Report{Title: Title, Target: target, Steps: cause.Steps(), CauseFirst: true, FoldAfter: 3}}
}

// order returns the place of a step, or -1 for a group that is none.
func order(step string) int {
	return slices.IndexFunc(cause.Steps(), func(s finding.Step) bool { return s.ID == step })
}

func (r *record) pass(step, detail string, args ...any) {
	s := &r.report.Steps[order(step)]
	s.Status, s.Detail = finding.Pass, fmt.Sprintf(detail, args...)
}

func (r *record) skip(step, why string) { r.report.Steps[order(step)].Detail = why }

// skipOthers skips the steps that are only for the other kind of server.
func (r *record) skipOthers(isProcess bool) {
	if isProcess {
		r.skip(cause.Reach, "A process has no address.")
		r.skip(cause.Authorize, "A process takes its credentials from its variables.")
	} else {
		r.skip(cause.Start, "The server has a URL, so nothing is started.")
	}
}

// passOpening passes the steps before the handshake.
func (r *record) passOpening(isProcess bool) {
	if isProcess {
		r.pass(cause.Start, "The process runs.")
	} else {
		r.pass(cause.Reach, "The server answers.")
		r.pass(cause.Authorize, "The server accepts the requests.")
	}
}

// add notes a finding that showed in a step. It belongs to that, or to its own if that is later or is "authorize".
func (r *record) add(step string, f finding.Finding) {
	if order(f.Group) < order(step) && f.Group != cause.Authorize {
		f.Group = step
	}
	if slices.ContainsFunc(r.report.Findings, func(old finding.Finding) bool { return old.Key() == f.Key() }) {
		return
	}
	if kindOf(f.Code).StopsAll && f.Breaks == nil {
		f.Breaks = stopsAll(f.Group)
	}
	if _, breaks := r.namedBreak(f); breaks {
		f.Status = finding.Fail
	}
	r.report.Findings = append(r.report.Findings, f)
}

// addJudged notes a finding of the conformance rules. A departure that stops no known client is no root cause.
func (r *record) addJudged(latest string, f finding.Finding) {
	b, named := r.namedBreak(f)
	switch {
	case !f.Faulty() && !named:
		return // the verdicts have it
	// A client that cannot list the prompts or the resources still has the tools.
	case len(f.Breaks) == 0 && !f.InvalidResult, f.Code == "capability-unbacked" && f.Subject != mcp.Tools.Method:
		f.Status = finding.Warn
	case !named && len(f.Breaks) > 0:
		b = slices.MinFunc(f.Breaks, func(a, b finding.Break) int { return order(string(a.Stage)) - order(string(b.Stage)) })
	}
	f.Group = latest
	if at := order(string(b.Stage)); at >= 0 && at < order(latest) {
		f.Group = string(b.Stage)
	}
	r.add(f.Group, f)
}

// namedBreak returns how a finding breaks a client that must work.
func (r *record) namedBreak(f finding.Finding) (finding.Break, bool) {
	for _, b := range f.Breaks {
		v := finding.Verdict{Name: b.Client, OutOfReach: clients.IsOutOfReach(f.Code)}
		if r.named.Required([]finding.Verdict{v}) != nil {
			return b, true
		}
	}
	return finding.Break{}, false
}

// stopsAll returns the breaks of a cause that no client gets past.
func stopsAll(step string) []finding.Break {
	fault := clients.Fault{Code: "connection-failed", Method: transcript.MethodInitialize}
	if step == cause.Start {
		fault.Method = clients.Start
	}
	breaks := clients.Breaks(fault)
	for i := range breaks {
		if step != cause.Reach {
			breaks[i].Stage = finding.Stage(step)
		}
	}
	return breaks
}

func (r *record) broken() bool {
	return slices.ContainsFunc(r.report.Findings, func(f finding.Finding) bool { return f.Status == finding.Fail })
}

// conclude names the root cause: the first failure of the earliest step. verdicts may be nil.
func (r *record) conclude(verdicts []finding.Verdict) {
	report := r.report
	slices.SortStableFunc(report.Findings, func(a, b finding.Finding) int { return order(a.Group) - order(b.Group) })
	last := -1
	for _, f := range report.Findings {
		last = order(f.Group)
		step := &report.Steps[last]
		switch {
		case report.RootCause != "" || !f.Faulty():
		case f.Status == finding.Fail:
			report.RootCause, step.Status, step.Detail = f.Code, finding.Fail, f.Title
			r.skipAfter(last)
		case step.Status == finding.Skip:
			step.Status, step.Detail = finding.Warn, f.Title
		default:
			step.Status = finding.Warn
		}
	}
	r.fillSteps(last)
	report.Clients = r.verdicts(verdicts)
	if r.onlyConfig {
		report.Clients = slices.DeleteFunc(report.Clients, func(v finding.Verdict) bool { return v.Verdict == finding.Unknown })
	}
	report.Required = r.named.Required(report.Clients)
	report.Tally()
}

// skipAfter takes back what is known of the steps after a broken one: a client would not have got there.
func (r *record) skipAfter(broken int) {
	for i := broken + 1; i < len(r.report.Steps); i++ {
		if s := &r.report.Steps[i]; s.Status != finding.Skip || s.Detail == "" {
			s.Status, s.Detail = finding.Skip, "An earlier step is broken."
		}
	}
}

// fillSteps says something of each step that has no detail, and gives each step that passed its finding. last is
// the latest step that has a finding.
func (r *record) fillSteps(last int) {
	for i := range r.report.Steps {
		s := &r.report.Steps[i]
		switch {
		case s.Detail != "":
		case i < last:
			s.Status, s.Detail = finding.Pass, "No fault showed."
		default:
			s.Detail = "It was not reached."
		}
		if !r.onlyConfig && (s.Status == finding.Pass || s.Status == finding.Skip) {
			r.report.Findings = append(r.report.Findings, finding.Finding{Code: "step-" + s.ID, Group: s.ID, Status: s.Status, Title: s.Title, Detail: s.Detail})
		}
	}
}

// verdicts adds what the doctor's own findings say of each client to the verdicts of the conformance rules.
func (r *record) verdicts(judged []finding.Verdict) []finding.Verdict {
	doubt := r.doubt
	if root := r.report.Cause(); root != nil {
		doubt = "It is not known whether this stops the client: " + root.Title
	}
	own := clients.Verdicts(clients.Seen{Findings: r.report.Findings, Handshake: true, Doubt: doubt})
	for i, v := range judged {
		stopsEarlier := own[i].Verdict == finding.Fails && (v.Verdict != finding.Fails || own[i].Stage.Before(v.Stage))
		root := r.report.Cause()
		doubted := root != nil && len(root.Breaks) == 0 && v.Verdict == finding.Works
		if !stopsEarlier && !doubted {
			own[i] = v
		}
	}
	return own
}
