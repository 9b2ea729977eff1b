package finding

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Report is the outcome of a check, diagnosis, diff or replay.
type Report struct {
	Title     string    `json:"title,omitempty"` // what was done: "Conformance check"
	Target    string    `json:"target"`
	Revision  string    `json:"revision,omitempty"`
	Transport string    `json:"transport,omitempty"`
	Overall   Status    `json:"overall"`
	Stopped   bool      `json:"stopped,omitempty"` // by the user, before it had finished
	Summary   Summary   `json:"summary"`
	Counts    *Counts   `json:"counts,omitempty"`
	Notes     []string  `json:"notes,omitempty"`
	Steps     []Step    `json:"steps,omitempty"`
	Clients   []Verdict `json:"clients,omitempty"`
	Findings  []Finding `json:"findings"`

	// Figures are what a load test has measured.
	Figures Figures `json:"-"`

	// RootCause is the code of the finding that breaks a chain of steps first. In JSON a report
	// with steps always has it, as null if it is empty.
	RootCause string `json:"-"`
	// CauseFirst makes the text begin with the whole of the root cause. The steps then stand for what passed.
	CauseFirst bool `json:"-"`
	// ShowPassed makes the text list the findings that pass or are skipped, in spite of CauseFirst.
	ShowPassed bool `json:"-"`
	// Required are the clients that must work. A finding that breaks one rejects the report, whatever the threshold.
	Required []string `json:"-"`
	// FoldAfter is how many findings with one code text and Markdown show in full. With 0, text shows all.
	FoldAfter int `json:"-"`
}

// Summary counts findings by status. An accepted finding is counted in Accepted alone.
type Summary struct {
	Passed   int `json:"passed"`
	Warnings int `json:"warnings"`
	Failed   int `json:"failed"`
	Skipped  int `json:"skipped"`
	Accepted int `json:"accepted,omitempty"`
}

// Counts says how much a server offers.
type Counts struct {
	Tools     int `json:"tools"`
	Resources int `json:"resources"`
	Prompts   int `json:"prompts"`
}

type Step struct {
	ID     string `json:"id"`
	Title  string `json:"title"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
}

// NewReport makes a report of the findings, which keep their order.
func NewReport(target string, findings []Finding) *Report {
	r := &Report{Target: target}
	r.Add(findings...)
	return r
}

// Add appends findings and brings Summary and Overall up to date.
func (r *Report) Add(findings ...Finding) {
	r.Findings = append(r.Findings, findings...)
	r.Tally()
}

// Tally computes Summary and Overall from the findings. A report in which everything was skipped is Skip,
// and so is one that was stopped before it found a fault.
func (r *Report) Tally() {
	var n [ranks]int
	for _, f := range r.Findings {
		n[rank(f)]++
	}
	s := Summary{Failed: n[failedAndBreaks] + n[failed], Warnings: n[warnedAndBreaks] + n[warned] + n[warnedBySDK],
		Accepted: n[accepted], Passed: n[noted] + n[passed], Skipped: n[skipped]}
	r.Summary = s
	switch {
	case s.Failed > 0:
		r.Overall = Fail
	case s.Warnings > 0:
		r.Overall = Warn
	case r.Stopped || s.Skipped > 0 && s.Skipped == len(r.Findings):
		r.Overall = Skip
	default:
		r.Overall = Pass
	}
}

// Verdict returns the word that sums up the report for a reader: its Overall status in capitals, or "STOPPED".
func (r *Report) Verdict() string {
	if r.Stopped {
		return "STOPPED"
	}
	return r.Overall.label()
}

// SDKWarnings returns the warnings that count and that the server's SDK causes.
func (r *Report) SDKWarnings() []Finding { return r.ranked(warnedBySDK) }

// Breaking returns the faults that count and that break a client, failures first.
func (r *Report) Breaking() []Finding {
	return append(r.ranked(failedAndBreaks), r.ranked(warnedAndBreaks)...)
}

// Noted returns the findings that pass, and yet break a client.
func (r *Report) Noted() []Finding { return r.ranked(noted) }

func (r *Report) ranked(of int) []Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return rank(f) != of })
}

// Cause returns the finding that RootCause names, or nil.
func (r *Report) Cause() *Finding {
	var cause *Finding
	for i := range r.Findings {
		f := &r.Findings[i]
		if r.RootCause != "" && f.Code == r.RootCause && (cause == nil || rank(*f) < rank(*cause)) {
			cause = f
		}
	}
	return cause
}

// BesideCause returns the notable ones of findings, less the root cause.
func (r *Report) BesideCause(findings []Finding) []Finding {
	cause := r.Cause()
	return slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return !f.Notable() && !r.ShowPassed || cause != nil && f.Key() == cause.Key() })
}

// FailuresFirst returns a copy of the findings in the order of a report: faults that break a client, other failures,
// warnings, notes, warnings because of the SDK, accepted, passed, skipped. Findings of equal rank keep their order.
func FailuresFirst(findings []Finding) []Finding {
	sorted := slices.Clone(findings)
	slices.SortStableFunc(sorted, func(a, b Finding) int { return cmp.Compare(rank(a), rank(b)) })
	return sorted
}

// BreakingFirst moves the findings that break a client to the front, the worst first. The others keep their order.
func BreakingFirst(findings []Finding) []Finding {
	breaking := slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return len(f.Breaks) == 0 })
	return append(FailuresFirst(breaking), slices.DeleteFunc(findings, func(f Finding) bool { return len(f.Breaks) > 0 })...)
}

// The ranks of findings, in the order of a report.
const (
	failedAndBreaks = iota
	warnedAndBreaks
	failed
	warned
	noted
	warnedBySDK
	accepted
	passed
	skipped
	ranks // how many there are
)

func rank(f Finding) int {
	switch {
	case f.Accepted != "":
		return accepted
	case f.Status == Fail && len(f.Breaks) > 0:
		return failedAndBreaks
	case f.Status == Warn && len(f.Breaks) > 0:
		return warnedAndBreaks
	case len(f.Breaks) > 0:
		return noted
	case f.Status == Fail:
		return failed
	case f.Status == Warn && f.SDK != "":
		return warnedBySDK
	case f.Status == Warn:
		return warned
	case f.Status == Pass:
		return passed
	}
	return skipped
}

// FailOn is the threshold at which a report is rejected. The zero value acts as FailOnErrors.
type FailOn string

const (
	FailOnErrors   FailOn = "errors"
	FailOnWarnings FailOn = "warnings"
	FailOnNone     FailOn = "none"
)

// ParseFailOn reads the value of --fail-on.
func ParseFailOn(text string) (FailOn, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "", "errors", "error":
		return FailOnErrors, nil
	case "warnings", "warning":
		return FailOnWarnings, nil
	case "none":
		return FailOnNone, nil
	}
	return "", fmt.Errorf("%q is not a threshold: use errors, warnings or none", text)
}

// Rejected reports whether the report reaches the threshold.
func (r *Report) Rejected(failOn FailOn) bool {
	if slices.ContainsFunc(r.Findings, r.failsNamedClient) {
		return true
	}
	switch failOn {
	case FailOnNone:
		return false
	case FailOnWarnings:
		return r.Overall == Fail || slices.ContainsFunc(r.Findings, Finding.countsAsWarning)
	}
	return r.Overall == Fail
}

func (r *Report) failsNamedClient(f Finding) bool {
	return f.Accepted == "" && slices.ContainsFunc(f.Breaks, func(b Break) bool { return slices.Contains(r.Required, b.Client) })
}

// requiredFailures names the required clients because of which the report is rejected, as
// "cursor is degraded, codex fails at connect", or returns "".
func (r *Report) requiredFailures() string {
	var failures []string
	for _, v := range r.Clients {
		breaksIt := func(f Finding) bool {
			_, breaks := f.BreakFor(v.Name)
			return breaks && f.Accepted == ""
		}
		switch {
		case !slices.Contains(r.Required, v.Name) || !slices.ContainsFunc(r.Findings, breaksIt):
		case v.Verdict == Fails:
			failures = append(failures, v.Name+" "+v.Label())
		default:
			failures = append(failures, v.Name+" is "+v.Label())
		}
	}
	return strings.Join(failures, ", ")
}

// requiredLabel stands before requiredFailures.
const requiredLabel = "Failed for --client"

// countsAsWarning is false for a warning that only some clients mind.
func (f Finding) countsAsWarning() bool { return f.Status == Warn && f.Accepted == "" && !f.ClientOnly }

// The reasons for which a finding is accepted.
const (
	ByIgnore   = "ignored"
	ByBaseline = "baseline"
)

// Ignore accepts the warnings and failures with these codes. They stay in the report and do not count.
func (r *Report) Ignore(codes []string) {
	r.accept(ByIgnore, func(f Finding) bool { return slices.Contains(codes, f.Code) })
}

// Baseline accepts the warnings and failures that an older report has too, by code, subject and
// pointer. A warning that has since become a failure is new.
func (r *Report) Baseline(old *Report) {
	if old == nil {
		return
	}
	worst := map[Key]Status{}
	for _, f := range old.Findings {
		if f.Notable() && worst[f.Key()] != Fail {
			worst[f.Key()] = f.Status
		}
	}
	r.accept(ByBaseline, func(f Finding) bool {
		was := worst[f.Key()]
		if r.Clients != nil && old.Clients == nil {
			// A check from before there were verdicts had no pointer for some faults.
			was = cmp.Or(was, worst[Key{Code: f.Code, Subject: f.Subject}])
		}
		return was == Fail || was == f.Status
	})
}

func (r *Report) accept(reason string, known func(Finding) bool) {
	for i, f := range r.Findings {
		if f.Notable() && f.Accepted == "" && known(f) {
			r.Findings[i].Accepted = reason
		}
	}
	r.Tally()
}
