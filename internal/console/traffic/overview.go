package traffic

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"mcpscope/internal/finding"
	"mcpscope/internal/oauth"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/recording"
	"mcpscope/internal/transcript/store"
)

// Overview is the summary of a tap's run or an imported file.
type Overview struct {
	Entries, Problems int
	Servers           Servers
	Handshake         recording.Handshake // only if there is one server
	Findings          []finding.Finding   // one for each fault, with all the entries that show it
	Broken            []store.Line        // gaps, and exchanges that failed
	Diagnosis         *finding.Report     // nil if no request was refused
	Cause             *finding.Finding    // the doctor's, or nil
	Calls             []store.Line        // newest first
	MoreCalls         bool
}

// The bounds on what an overview reads.
const (
	callsPerPage    = 50
	problemsRead    = 200
	findingsKept    = 1000
	brokenShown     = 5
	handshakeEvents = 50
)

// Overview returns the overview, with the calls before a cursor if that is not zero.
func (r Reader) Overview(ctx context.Context, before int) (o Overview, err error) {
	o.Entries, err = r.store.Count(ctx, r.filter(store.Filter{}))
	if err != nil {
		return o, err
	}
	o.Calls, err = r.linesOf(ctx, store.Filter{Before: store.Cursor(before), Limit: callsPerPage + 1}, callMethods...)
	o.Calls, o.MoreCalls = o.Calls[:min(len(o.Calls), callsPerPage)], len(o.Calls) > callsPerPage
	err = errors.Join(err, r.mergeRounds(ctx, &o), r.readHandshake(ctx, &o), r.readProblems(ctx, &o), r.readRefusals(ctx, &o), r.readCause(ctx, &o))
	o.Findings = finding.FailuresFirst(o.Findings)
	return o, err
}

// maxQuestionBytes is the size up to which a response is read to see whether it asks for input.
const maxQuestionBytes = 256 << 10

// mergeRounds gives a call of several rounds one line: that of its first round, with the outcome and time of the whole call.
func (r Reader) mergeRounds(ctx context.Context, o *Overview) error {
	later := map[string]bool{}
	for i, l := range slices.Backward(o.Calls) {
		repeated := slices.ContainsFunc(o.Calls[:i], func(next store.Line) bool { return next.Method == l.Method && next.Name == l.Name })
		if !repeated || later[l.ID] || l.Outcome != transcript.OK || l.Size > maxQuestionBytes || l.Transport == transcript.SSE {
			continue
		}
		call, err := r.roundsFrom(ctx, l.ID)
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		if err != nil {
			return err
		}
		for _, x := range call.Exchanges[1:] {
			later[x.Entry] = true
			if call.Outcome() != transcript.Pending {
				o.Calls[i].Outcome, o.Calls[i].Status = call.Deciding().Outcome, x.Status
				o.Calls[i].Timings = transcript.Timings{Wait: x.Ended.Sub(l.Started)}
			}
		}
	}
	o.Calls = slices.DeleteFunc(o.Calls, func(l store.Line) bool { return later[l.ID] })
	return nil
}

func (r Reader) readHandshake(ctx context.Context, o *Overview) error {
	var err error
	o.Servers, err = r.servers(ctx, o.Calls)
	if err != nil || len(o.Servers.All) > 1 {
		return err
	}
	// A stateless client need make no handshake, and then any request tells as much.
	lines, err := r.linesOf(ctx, store.Filter{Limit: 2}, transcript.MethodInitialize, transcript.MethodDiscover)
	if err != nil {
		return err
	}
	if len(o.Calls) > 0 {
		lines = slices.Concat(o.Calls[:1], lines)
	}
	_, exchanges, err := r.pair(ctx, idsOf(lines), handshakeEvents)
	o.Handshake = recording.HandshakeOf(exchanges)
	return err
}

func (r Reader) readProblems(ctx context.Context, o *Overview) (err error) {
	o.Problems, err = r.store.Count(ctx, r.filter(store.Filter{Problems: true}))
	if err != nil || o.Problems == 0 {
		return err
	}
	// Errors without findings may be many, and their lines are cheap.
	lines, err := r.store.Lines(ctx, r.filter(store.Filter{Problems: true, Limit: 20 * problemsRead}))
	if err != nil {
		return err
	}
	read := 0
	for _, l := range lines {
		if l.Outcome == transcript.Failed && len(o.Broken) < brokenShown {
			o.Broken = append(o.Broken, l)
		}
		if l.Findings == 0 || read == problemsRead {
			continue
		}
		read++
		entries, err := r.load(ctx, []string{l.ID}, 1)
		if err != nil {
			return err
		}
		for _, e := range entries {
			o.note(e.Findings)
		}
	}
	return nil
}

func (o *Overview) note(found []finding.Finding) {
	for _, f := range found {
		if i := slices.IndexFunc(o.Findings, func(old finding.Finding) bool { return old.Key() == f.Key() }); i >= 0 {
			o.Findings[i].Entries = append(o.Findings[i].Entries, f.Entries...)
		} else if f.Faulty() && len(o.Findings) < findingsKept {
			o.Findings = append(o.Findings, f)
		}
	}
}

// diagnosisEntries bounds the entries that a diagnosis reads, from the start.
const diagnosisEntries = 2000

func (r Reader) readRefusals(ctx context.Context, o *Overview) error {
	for _, outcome := range []transcript.Outcome{transcript.NotAuthorized, transcript.HTTPError} {
		lines, err := r.store.Lines(ctx, r.filter(store.Filter{Outcome: outcome, Limit: diagnosisEntries}))
		if err != nil {
			return err
		}
		if slices.ContainsFunc(lines, func(l store.Line) bool {
			return l.Status == http.StatusUnauthorized || l.Status == http.StatusForbidden
		}) {
			o.Diagnosis, err = r.Diagnose(ctx)
			return err
		}
	}
	return nil
}

// Diagnose judges the OAuth chain as far as it was recorded. It sends nothing. The report is nil if no
// request was refused.
func (r Reader) Diagnose(ctx context.Context) (*finding.Report, error) {
	var entries []*transcript.Entry
	for e, err := range r.store.Export(ctx, r.filter(store.Filter{Limit: diagnosisEntries})) {
		if err != nil {
			return nil, err
		}
		e.Events, e.LongStream = nil, nil
		if e.Method != "" && e.Response != nil {
			// Of an MCP response only the status and the header count, and the body may be huge.
			e.Response.Body = nil
		}
		entries = append(entries, e)
	}
	return oauth.DiagnoseRecorded(entries), nil
}
