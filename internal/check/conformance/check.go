package conformance

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/connect"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/revision"
)

// Options choose what a check does. The zero value checks everything.
type Options struct {
	// Without names the groups among Lists whose items are not judged.
	Without []string
	// Wait is how long to keep trying an HTTP server that is still starting.
	Wait time.Duration
	// ProbeTimeout is how long a probe waits for its answer. If zero, it depends on the server's latency.
	ProbeTimeout time.Duration
	// Progress is called for each step before it begins. It may be nil.
	Progress func(Progress)
}

// Progress says how far a check has got.
type Progress struct {
	Done, Total int
	Doing       string
}

// DefaultTimeout is the time that a check gives a request, unless the user has set another.
const DefaultTimeout = 30 * time.Second

// foldAfter is how many findings of one rule are shown singly to a reader.
const foldAfter = 5

// run is one check.
type run struct {
	Options
	ctx    context.Context
	conn   *connect.Connection
	target mcp.Options // of conn, with the time-out of a check

	client         *mcp.Client // nil between connections
	info           mcp.Info    // of the first connection
	lists          map[mcp.Kind]*listing
	livenessMethod string // a harmless method that the server is known to answer
	harmlessMethod string // a harmless method to which the server must apply all its usual checks
	stopped        string // why the remaining rules are skipped
	cancelled      bool   // the user stopped the check
	listed         bool   // the user did not stop it before the lists were read

	findings  map[string][]finding.Finding // by code
	seen      map[finding.Key]bool
	answers   map[string][]string // what each probe got, as fingerprints
	order     *orderObserver
	diagnosis *finding.Report // nil unless the server refused authorization
	progress  Progress
	forVerdicts
	appsSeen

	mu      sync.Mutex
	events  []mcp.Event
	slowest time.Duration // of the answers so far
}

// Check grades the server of conn, with clients of its own. It calls no tool that the
// server lists, and always returns a report: for a dead server, or when ctx reaches its deadline, one that
// fails. If ctx is cancelled, the report is Stopped and has what was found until then.
func Check(ctx context.Context, conn *connect.Connection, opts Options) *finding.Report {
	r := newRun(ctx, conn, opts)
	r.order = &orderObserver{tracker: newTracker(), scrub: r.target.Recorder.Scrub}
	r.target.Recorder.Observe(r.order)
	r.runSteps()
	return r.report()
}

func newRun(ctx context.Context, conn *connect.Connection, opts Options) *run {
	r := &run{Options: opts, conn: conn, target: conn.Options(), ctx: transcript.WithPurpose(transcript.WithCall(ctx, ""), transcript.Check),
		lists: map[mcp.Kind]*listing{}, findings: map[string][]finding.Finding{}, seen: map[finding.Key]bool{}, answers: map[string][]string{}}
	r.doubts = map[string]string{clients.Browser: doubtCORS}
	if r.target.Limits.RequestTimeout == limit.Default().RequestTimeout {
		r.target.Limits.RequestTimeout = DefaultTimeout
	}
	return r
}

func (r *run) runSteps() {
	probes := rulesWhere(func(rule *Rule) bool { return rule.probe != nil })
	slices.SortStableFunc(probes, func(a, b *Rule) int { return cmp.Compare(a.stage, b.stage) })
	r.progress.Total = 2 + len(mcp.Kinds()) + len(probes)

	r.step("Connecting")
	if !r.connect(r.ctx, r.clientOptions()) {
		return
	}
	r.reportReach(r.info.Transport)
	for _, kind := range mcp.Kinds() {
		r.step("Listing " + kind.Noun)
		r.list(kind)
	}
	r.listed = !r.cancelledByUser()
	r.checkSessionIsKept()
	r.judgeApps()
	r.tryBrowser()
	for i, rule := range probes {
		if i > 0 && probes[i-1].stage == keepsConnection && rule.stage != keepsConnection {
			r.askForSDKError()
		}
		if !rule.appliesTo(r.info.Revision, r.info.Transport) {
			r.progress.Done++
			continue
		}
		r.step("Probing: " + rule.Holds)
		r.runProbe(rule)
	}
	r.disconnect()
	r.judgeEvents()
	r.collect(&ruleState{found: r.order.findings()})
	r.dropEffectsOfLostSession()
	r.attributeToSDK()
	r.step("Connecting as other clients do")
	r.tryOtherClients()
}

func (r *run) step(doing string) {
	r.progress.Doing = doing
	if r.Progress != nil {
		r.Progress(r.progress)
	}
	r.progress.Done++
}

// newState returns the state for the rule with the given code, if any.
func (r *run) newState(code string, entries []string) *ruleState {
	return &ruleState{rev: r.info.Revision, over: r.info.Transport, scrub: r.target.Recorder.Scrub,
		rule: ruleOf(code), entries: entries}
}

// collect moves the findings of s to the report, each once.
func (r *run) collect(s *ruleState) {
	for _, f := range s.found {
		if f.Notable() {
			if r.seen[f.Key()] {
				r.addBreaks(f)
				continue
			}
			r.seen[f.Key()] = true
		}
		r.findings[f.Code] = append(r.findings[f.Code], f)
	}
	s.found = nil
}

// addTraffic takes what the Inspector has found in the handshake or a list: faults of the envelope and the delivery,
// which a result does not show. The run has judged the items itself, one by one.
func (r *run) addTraffic(found []finding.Finding) {
	s := r.newState("", nil)
	for _, f := range found {
		switch {
		case !f.Notable() || slices.Contains(Lists(), f.Group) || f.Code == codeListNotJudged:
		case f.Group == "":
			r.addClientWarning(f)
		default:
			s.found = append(s.found, f)
		}
	}
	r.collect(s)
}

// addBreaks gives the clients that f breaks to the finding that has reported its fault.
func (r *run) addBreaks(f finding.Finding) {
	found := r.findings[f.Code]
	for i := len(found) - 1; i >= 0 && f.Breaks != nil; i-- {
		if found[i].Key() == f.Key() {
			found[i].AddBreaks(f.Breaks)
			return
		}
	}
}

// found reports whether the rule with a code has a fault so far.
func (r *run) found(code string) bool {
	return slices.ContainsFunc(r.findings[code], finding.Finding.Faulty)
}

// maxEvents bounds what is kept from a server that sends without end.
const maxEvents = 1000

func (r *run) onEvent(e mcp.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if e.Kind == mcp.Warned || e.Message != nil && len(r.events) < maxEvents {
		r.events = append(r.events, e)
	}
}

// judgeEvents grades what happened outside the probes' own answers.
func (r *run) judgeEvents() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.events {
		if e.Kind == mcp.Warned {
			r.addClientWarning(e.Finding)
			continue
		}
		s := r.newState("", r.info.Entries)
		judgeMessage(s, nil, e.Message)
		r.collect(s)
	}
}

// addClientWarning reports one of the client's warnings, with the level and the text of its rule.
func (r *run) addClientWarning(w finding.Finding) {
	if w.Entries == nil {
		w.Entries = r.info.Entries
	}
	s := r.newState(w.Code, w.Entries)
	if s.rule == nil || !s.setRule(s.rule) {
		return
	}
	if r.found(w.Code) {
		r.findings[w.Code][slices.IndexFunc(r.findings[w.Code], finding.Finding.Faulty)].AddBreaks(w.Breaks)
		return
	}
	if w.Code == codeRevisionUnknown && r.seen[finding.Key{Code: codeVersionMissing, Pointer: "/protocolVersion"}] {
		return
	}
	if w.Title == s.rule.Broken {
		w.Title = ""
	}
	s.fault("%s", strings.TrimSpace(w.Title+" "+w.Detail)).Breaks = w.Breaks
	r.collect(s)
}

func (r *run) report() *finding.Report {
	report := &finding.Report{Title: "Conformance check", Revision: r.info.Revision.Name, Transport: string(r.info.Transport),
		Stopped: r.cancelled, FoldAfter: foldAfter}
	report.Target = r.conn.Endpoint()
	if r.connected() {
		if r.listed {
			report.Counts = &finding.Counts{Tools: r.count(mcp.Tools), Resources: r.count(mcp.Resources), Prompts: r.count(mcp.Prompts)}
		}
		if older := r.olderRevisions(); len(older) > 0 {
			report.Notes = []string{fmt.Sprintf("The server also speaks %s. Pin a revision to check it in that one.", strings.Join(older, ", "))}
		}
	}
	if r.diagnosis != nil {
		r.markDiagnosis()
	}
	for _, rule := range Rules() {
		report.Findings = append(report.Findings, r.conclude(rule)...)
	}
	if d := r.diagnosis; d != nil {
		report.Steps, report.RootCause, report.Notes = d.Steps, d.RootCause, append(report.Notes, d.Notes...)
		for _, f := range d.Findings {
			f.Group = Authorization
			report.Findings = append(report.Findings, f)
		}
	}
	report.Findings = finding.BreakingFirst(report.Findings)
	report.Clients = r.verdicts(report.Findings, "")
	report.Mask(r.conn.Scrub)
	report.Tally()
	return report
}

func (r *run) connected() bool { return r.info.Revision.Name != "" }

func (r *run) olderRevisions() []string {
	return slices.DeleteFunc(revision.Names(), func(name string) bool {
		return name >= r.info.Revision.Name || !slices.Contains(r.info.Supported, name)
	})
}

// conclude returns a rule's faults, or else the one finding that says that it passed or was skipped.
func (r *run) conclude(rule *Rule) []finding.Finding {
	found := r.findings[rule.Code]
	if slices.ContainsFunc(found, finding.Finding.Notable) {
		return slices.DeleteFunc(found, func(f finding.Finding) bool { return !f.Notable() })
	}
	if len(found) > 0 {
		return found[:1]
	}
	s := r.newState(rule.Code, nil)
	switch {
	case rule.Holds == "":
	case rule.Group == Apps:
		r.concludeApps(s)
	case !r.connected():
		s.skip("%s", r.stopped)
	case !rule.appliesTo(s.rev, s.over):
		s.skip("%s", rule.skipReason(s.rev, s.over))
	case slices.Contains(Lists(), rule.Group):
		r.concludeItems(s)
	case rule.probe != nil || r.stopped != "" && rule.Group != Handshake:
		s.skip("%s", r.stopped)
	default:
		s.entries = r.info.Entries
		s.pass("")
	}
	return s.found
}
