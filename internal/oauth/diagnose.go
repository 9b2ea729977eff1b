package oauth

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript/redact"
)

type Options struct {
	// Connection names the server; its HTTP must be set. The token to judge is the Authorization
	// header of its Target, or else that of its Auth.
	Connection mcp.Options
	// Refusal is a 401 or 403 that an earlier request got, with the token if there is one. It is
	// judged instead if the server answers tools/list.
	Refusal *Answer
	// Issue returns what is known of the token of Auth. It may be nil.
	Issue func() Issue
	// MadeUpToken also sends a token that is not valid, to see how the server answers it.
	MadeUpToken bool
	// Register tries dynamic registration with RedirectURI, which leaves a client at the server.
	Register    bool
	RedirectURI string
	Timeout     time.Duration // DefaultTimeout if zero
}

// Diagnosis is a report, with the details that the console shows beside it.
type Diagnosis struct {
	Report   *finding.Report
	Verdicts []Verdict // also among the report's notes
	Servers  []*Server
	Scopes   []string // those that a sign-in would ask for
}

// Diagnose walks the whole chain and reports on each step. It changes nothing unless told to register.
func Diagnose(ctx context.Context, opts Options) *finding.Report { return Examine(ctx, opts).Report }

// notesTimeout is how much longer the requests that are only needed for notes may take after the last step.
const notesTimeout = 2 * time.Second

// Examine is Diagnose with the details.
func Examine(ctx context.Context, opts Options) *Diagnosis {
	address, scrub := opts.Connection.Target.URL, opts.Connection.HTTP.Recorder().Scrub
	ctx, cancel := context.WithCancel(ctx)
	network := newLive(ctx, opts.Connection, opts.Timeout)
	defer network.running.Wait()
	defer cancel()
	w := newWalk(network, webURL(address), true)

	t := newTrial(ctx, network, opts)
	if !w.judgeRequest(t.first) {
		return w.conclude(address, nil, scrub)
	}
	t.start()
	cors := w.follow()
	if opts.Register {
		w.register(ctx, opts)
	}
	t.judge(w)
	defer time.AfterFunc(notesTimeout, cancel).Stop()
	network.running.Wait()
	return w.conclude(address, cors, scrub)
}

// follow walks from the refusal to the authorization servers.
func (w *walk) follow() *browserView {
	if w.refusal.OK() {
		w.followOpen()
		return nil
	}
	origin, _ := split(w.endpoint)
	w.prefetch(origin + serverSuffix)
	cors := w.checkFromBrowser()
	w.judgeChallenge()
	mark := len(w.findings)
	w.findResource()
	if w.resource != nil {
		w.judgeResource(mark)
	}
	w.checkServers()
	if len(w.issuers) == 0 {
		w.checkOrigin()
	}
	return cors
}

// followOpen handles a server that needs no token but publishes metadata, such as one that
// protects only some tools.
func (w *walk) followOpen() {
	mark := len(w.findings)
	w.resource = w.guess(resourceURLs(w.endpoint), isResourceMetadata)
	if w.resource == nil {
		return
	}
	w.judgeResource(mark)
	w.checkServers()
	w.downgrade(mark, "This matters only for requests that need a token.")
}

func (w *walk) checkServers() {
	for _, issuer := range w.issuers {
		w.prefetch(serverURLs(webURL(issuer))...)
	}
	start, working := len(w.findings), ""
	for i, issuer := range w.issuers {
		mark := len(w.findings)
		w.checkServer(issuer)
		failed := slices.ContainsFunc(w.findings[mark:], func(f *finding.Finding) bool { return f.Status == finding.Fail })
		if working == "" && !failed {
			working = issuer
		}
		if i > 0 {
			w.downgrade(mark, "Most clients use only the first authorization server in the list.")
		}
	}
	if working != "" {
		w.downgrade(start, "A client may choose "+working+", which works. Many clients use only the first in the list and stop here, so put the working one first.")
	}
}

func (w *walk) scopes() []string {
	if len(w.demand.Scopes) == 0 && w.resource != nil {
		return w.resource.JSON().Get("scopes_supported").Texts()
	}
	return w.demand.Scopes
}

func (w *walk) register(ctx context.Context, opts Options) {
	i := slices.IndexFunc(w.servers, func(s *Server) bool { return IsSafe(s.Registration) })
	if i < 0 {
		return
	}
	ctx, cancel := WithTimeout(ctx, cmp.Or(opts.Timeout, DefaultTimeout))
	defer cancel()
	r, err := w.servers[i].Register(ctx, opts.Connection.HTTP, opts.RedirectURI, w.scopes())
	w.remove("registration-ok")
	if fault, ok := errors.AsType[*Fault](err); ok {
		w.findings = append(w.findings, &fault.Finding)
		return
	}
	w.add("registration-ok", r.Entries, "The client %s was registered, and stays at the authorization server.", Quote(r.ID))
}

func (w *walk) conclude(address string, cors *browserView, scrub func(string) string) *Diagnosis {
	d := &Diagnosis{Report: finding.NewReport(scrub(redact.URL(address)), nil), Servers: w.servers, Scopes: w.scopes()}
	d.Report.Title, d.Report.Steps = "OAuth diagnosis", Steps()
	if cors != nil {
		cors.judge(w)
		d.Verdicts = w.verdicts(cors)
	}
	for i, v := range d.Verdicts {
		d.Verdicts[i].Reason = scrub(v.Reason)
	}
	d.Report.Notes = sentences(d.Verdicts)
	for i, step := range d.Report.Steps {
		d.Report.Steps[i].Detail = scrub(w.details[step.ID])
	}
	var findings []finding.Finding
	for _, f := range w.findings {
		findings = append(findings, f.Masked(scrub))
	}
	Extend(d.Report, findings...)
	return d
}

// Extend adds findings to a diagnosis, such as that of a failed sign-in, and brings its steps and
// its root cause up to date.
func Extend(report *finding.Report, findings ...finding.Finding) {
	// Registration was only advertised before, and has now been tried.
	report.Findings = slices.DeleteFunc(report.Findings, func(old finding.Finding) bool {
		return old.Group == StepRegistration && slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Group == old.Group })
	})
	// A sign-in or a renewal that failed is the reason for an old token's faults, so it comes first in its step.
	report.Findings = slices.Concat(findings, report.Findings)
	report.Tally()
	place := func(f finding.Finding) int {
		return slices.IndexFunc(report.Steps, func(s finding.Step) bool { return s.ID == f.Group })
	}
	slices.SortStableFunc(report.Findings, func(a, b finding.Finding) int { return place(a) - place(b) })
	worse := []finding.Status{finding.Skip, finding.Pass, finding.Warn, finding.Fail}
	report.RootCause = ""
	for _, f := range report.Findings {
		if i := place(f); i >= 0 && slices.Index(worse, f.Status) > slices.Index(worse, report.Steps[i].Status) {
			report.Steps[i].Status = f.Status
		}
		if f.Status == finding.Fail && report.RootCause == "" {
			report.RootCause = f.Code
		}
	}
}
