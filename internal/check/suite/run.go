package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize/english"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/check/conformance"
	"mcpscope/internal/check/doctor"
	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/connect"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/text/plural"
	"mcpscope/internal/wire/jq"
)

// The codes of the findings about tests.
const (
	CodePassed            = "test-passed"
	CodeSkipped           = "test-skipped"
	CodeNoReply           = "test-no-reply"
	CodeLost              = "test-connection-lost"
	CodeUnanswered        = "test-question-unanswered"
	CodeAnswerUnused      = "test-answer-unused"
	CodeOutcome           = "test-wrong-outcome"
	CodeExpectation       = "test-expectation-failed"
	CodeCapture           = "test-capture-failed"
	CodeSnapshotMissing   = "test-snapshot-missing"
	CodeSnapshotDiffers   = "test-snapshot-differs"
	CodeSnapshotsNotSaved = "test-snapshots-not-saved"
	CodeIgnore            = "test-ignore-failed"
	CodeClient            = "test-client-fails"
	CodeNotConnected      = "test-not-connected"
	CodeNotListed         = "test-name-not-listed"
	CodeOutOfTime         = "test-out-of-time"
	CodeNoneRan           = "test-none-ran"
)

// Options say how a file is run.
type Options struct {
	Only       *regexp.Regexp // selects tests by name; nil selects all
	Snapshots  *Snapshots     // needed if the file has any
	Update     bool           // changes Snapshots where a reply differs, and does not fail
	UpdateWith string         // what the user sets Update with, for advice; "" is the flag
	Clients    clients.Selection
	Wait       time.Duration // for an HTTP server to start
	// Progress is called before each test. It may be nil.
	Progress func(done, total int, doing string)
	// OnEvent is as in mcp.Options. It may be nil.
	OnEvent func(mcp.Event)
}

// Run runs a file's tests in order, over one client of conn. If Options.Only selects none, it does not connect.
// Combine makes the report of a whole run.
func Run(ctx context.Context, f *File, conn *connect.Connection, opts Options) *finding.Report {
	opts.UpdateWith = cmp.Or(opts.UpdateWith, "--update")
	r := &run{Options: opts, file: f, conn: conn, captured: captured{}, madeBy: map[string]*Test{}, answerer: newAnswerer(f, conn.Profile().Answers)}
	r.report = finding.NewReport(conn.Endpoint(), nil)
	defer r.jq.Close()
	if plan := r.plan(); len(plan) > 0 {
		r.runAll(ctx, plan)
	}
	r.report.Stopped = errors.Is(context.Cause(ctx), context.Canceled)
	r.report.Tally()
	r.report.Mask(conn.Scrub)
	return r.report
}

type run struct {
	Options
	file    *File
	conn    *connect.Connection
	client  *mcp.Client
	attempt cause.Attempt
	report  *finding.Report

	jq        jq.Session
	answerer  *answerer
	assessor  *conformance.Assessor
	captured  captured
	madeBy    map[string]*Test                // the test that each captured value is from
	lost      atomic.Pointer[transport.Error] // why the connection has ended
	ended     string                          // why no further test can run
	outOfTime bool                            // a test was skipped for that
	others    []finding.Finding
}

// step is a test that is to run.
type step struct {
	*Test
	neededBy *Test // set if it was not selected, and runs for its captures
}

func (r *run) plan() (plan []step) {
	neededBy := map[*Test]*Test{}
	for _, t := range slices.Backward(r.file.Tests) {
		s := step{Test: t}
		if r.Only != nil && !r.Only.MatchString(t.Name) {
			s.neededBy = neededBy[t]
			if s.neededBy == nil {
				continue
			}
		}
		for _, maker := range t.needs {
			neededBy[maker] = t
		}
		plan = append(plan, s)
	}
	slices.Reverse(plan)
	if left := len(r.file.Tests) - len(plan); left > 0 {
		r.note("%s of %s did not match %s.", plural.Count(left, "test"), r.file.Name, r.Only)
	}
	return plan
}

func (r *run) note(format string, args ...any) {
	r.report.Notes = append(r.report.Notes, fmt.Sprintf(format, args...))
}

func (r *run) progress(done, total int, doing string) {
	if r.Progress != nil {
		r.Progress(done, total, doing)
	}
}

func (r *run) runAll(ctx context.Context, plan []step) {
	r.progress(0, len(plan), "The handshake")
	if ctx.Err() == nil && r.open(ctx) {
		defer r.client.Close()
	}
	for i, s := range plan {
		r.progress(i, len(plan), s.Name)
		r.report.Findings = append(r.report.Findings, r.runTest(ctx, s))
	}
	if r.outOfTime {
		r.report.Add(finding.Finding{Code: CodeOutOfTime, Status: finding.Fail, Title: "The time for the whole run ran out before all tests had run.",
			Remedy: finding.Remedy{Choice: finding.ChooseTimeout}})
	}
	if r.client != nil {
		r.addTraffic()
	}
	if r.Snapshots == nil {
		return
	}
	if unused := r.Snapshots.unused(r.file); len(unused) > 0 {
		r.note("%s has snapshots that no test uses: %s.", SnapshotPath(r.file.Name), quoted(unused))
	}
}

func quoted(names []string) string {
	const most = 5
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, fmt.Sprintf("%q", name))
	}
	if len(names) > most {
		shown = append(shown, fmt.Sprint(len(names)-most, " more"))
	}
	return english.WordSeries(shown, "and")
}

// open makes the handshake, or else reports why it cannot.
func (r *run) open(ctx context.Context) bool {
	r.attempt = cause.Attempt{Conn: r.conn, Options: connect.ClientOptions{Answers: r.answerer.fixed, NextAnswer: r.answerer.functions(r.file),
		Decline: true, OnEvent: r.onEvent, HandshakeFirst: r.Clients.NeedsHandshake()}}
	var err error
	if r.Wait > 0 {
		r.client, _ = conformance.OpenWhenStarted(ctx, r.conn, r.attempt.Options, r.Wait) // the doctor explains a failure
	}
	if r.client == nil {
		r.client, err = doctor.Open(ctx, r.attempt)
	}
	if err != nil {
		r.ended = "There was no connection."
		if transport.KindOf(err) != transport.Cancelled && !errors.Is(err, context.Canceled) {
			f := r.failureOf(err)
			f.Code, f.Status, f.Title, f.File, f.Line = CodeNotConnected, finding.Fail, "There is no connection to the server.", r.file.Name, r.file.ServerLine
			r.report.Add(f)
		}
		return false
	}
	r.client.AwaitRoots(ctx)
	r.lost.Store(nil) // a probe may have lost an earlier process
	info := r.client.Info()
	r.report.Revision, r.report.Transport = info.ProtocolVersion, string(info.Transport)
	r.assessor = conformance.NewAssessor(r.conn, r.client, r.Clients.Has(clients.Browser))
	return true
}

func (r *run) onEvent(e mcp.Event) {
	switch e.Kind {
	case mcp.Declined:
		r.answerer.declined(mcp.Question{Method: e.Message.Method, Params: e.Message.Params})
	case mcp.Lost:
		r.lost.Store(e.Err)
	}
	if r.OnEvent != nil {
		r.OnEvent(e)
	}
}

// failureOf returns the texts of an error, with its root cause where that is known.
func (r *run) failureOf(err error) finding.Finding {
	f, known := cause.Of(err)
	failure, ofTransport := errors.AsType[*transport.Error](err)
	switch {
	case known:
		f.Detail = strings.TrimSpace(f.Title + " [" + f.Code + "]\n" + f.Detail)
		f.Breaks, f.Group, f.Subject, f.Pointer = nil, "", "", ""
	case ofTransport:
		f = finding.Finding{Detail: failure.Message, Excerpt: failure.Excerpt, Fix: failure.Fix, Entries: failure.Entries}
	default:
		f = finding.Finding{Detail: err.Error()}
	}
	if r.conn.Restricted() {
		f.Excerpt = "" // it may be stderr
	}
	return f
}

// addTraffic adds, as warnings, what was wrong with the messages and did not fail a test.
func (r *run) addTraffic() {
	seen := map[finding.Key]bool{}
	for _, f := range slices.Concat(r.conn.Findings(), r.others) {
		// An invalid result was either expected, or has failed its test.
		if !f.Faulty() || f.InvalidResult || seen[f.Key()] {
			continue
		}
		seen[f.Key()], f.Status = true, finding.Warn
		r.report.Findings = append(r.report.Findings, f)
	}
}

// AnyRan reports whether a report has a test that was not skipped.
func AnyRan(report *finding.Report) bool {
	return slices.ContainsFunc(report.Findings, func(f finding.Finding) bool {
		return f.File != "" && f.Code != CodeSkipped && f.Code != CodeNotConnected
	})
}

// Combine makes one report of those of a run's files. A run in which no test ran fails.
func Combine(reports ...*finding.Report) *finding.Report {
	all := finding.NewReport("", nil)
	all.Title = "Tests"
	var targets, revisions, transports []string
	add := func(list *[]string, text string) {
		if text != "" && !slices.Contains(*list, text) {
			*list = append(*list, text)
		}
	}
	seen := map[[2]string]bool{}
	for _, r := range reports {
		add(&targets, r.Target)
		add(&revisions, r.Revision)
		add(&transports, r.Transport)
		for _, name := range r.Required {
			add(&all.Required, name)
		}
		all.Clients = mergeVerdicts(all.Clients, r.Clients)
		all.Notes, all.Stopped = append(all.Notes, r.Notes...), all.Stopped || r.Stopped
		for _, f := range r.Findings {
			// Each file has its own connection, so each would repeat a warning about the same server.
			key := [2]string{r.Target, fmt.Sprint(f.Key())}
			if f.File != "" || !seen[key] {
				all.Findings = append(all.Findings, f)
			}
			seen[key] = true
		}
	}
	all.Target, all.Revision, all.Transport = strings.Join(targets, ", "), strings.Join(revisions, ", "), strings.Join(transports, ", ")
	if !all.Stopped && len(all.Findings) == 0 {
		all.Findings = []finding.Finding{{Code: CodeNoneRan, Status: finding.Fail, Title: "No test ran.", Detail: "A run without a test shows nothing about the server.",
			Fix: "Select the tests with a regular expression that matches a part of a name."}}
	}
	all.Tally()
	return all
}
