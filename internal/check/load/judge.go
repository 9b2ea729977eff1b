package load

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/schema"
	"mcpscope/internal/text/plural"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// The codes of a run's own findings.
const (
	CodeErrors      = "load-errors"
	CodeP99         = "load-p99"
	CodeRate        = "load-rate"
	CodeNoCalls     = "load-no-calls"
	CodeServerLost  = "load-server-lost"
	CodeTimedOut    = "load-timed-out"
	CodeMisdirected = "load-reply-misdirected"
	CodeMixed       = "load-results-mixed"
	CodeArguments   = "load-arguments-invalid"
)

const group = "load"

// report judges a run that has ended. mismatch is from checkArguments.
func (r *run) report(ctx context.Context, f Figures, mismatch []finding.Finding) *Report {
	misplaced, unawaited, ids := r.replies.counts()
	own, mixed := r.echoes.counts()
	f.Misdirected = misplaced + unawaited
	f.Samples = slices.DeleteFunc(r.samples.all(), func(s Sample) bool { return s.Kind == KindMixed && mixed == 0 })
	// These are read first, since the search for a cause makes more traffic.
	passive := r.passiveFindings()
	var interruption *transport.Error
	if ctx.Err() != nil {
		interruption = transport.Interrupted(ctx)
	}
	findings := slices.Concat(r.judgeEnd(ctx, f, interruption), r.judgeErrors(f), r.judgeLatency(f), r.judgeRate(f),
		judgeReplies(f, misplaced, unawaited, ids), judgeEchoes(f, own, mixed), mismatch)
	for i := range findings {
		if findings[i].Group == "" {
			findings[i].Group = group
		}
	}

	info := r.sessions[0].client.Info()
	report := &finding.Report{Title: "Load test", Target: r.conn.Endpoint(), Revision: info.ProtocolVersion, Transport: string(info.Transport),
		Stopped: interruption != nil && interruption.Kind == transport.Cancelled, Notes: r.notes(f)}
	report.Add(append(findings, passive...)...)
	report.Mask(r.conn.Scrub)
	return newReport(report, f)
}

func (r *run) notes(f Figures) (notes []string) {
	if f.Interrupted > 0 {
		notes = append(notes, fmt.Sprintf("The stop cancelled %s. Such a call is no failure, but the time that it had waited counts as its latency.", plural.Count(f.Interrupted, "open call")))
	}
	if r.Duration > 0 && r.Requests > 0 && f.Requests == r.Requests {
		notes = append(notes, fmt.Sprintf("The run ended at %s, which is the most that this console allows.", plural.Count(r.Requests, "call")))
	}
	if f.OK == 0 && f.Failed() > 0 {
		notes = append(notes, "No call succeeded, so the latencies are those of failures.")
	}
	return notes
}

// judgeEnd returns the findings about a run that did not go as planned. interruption is why ctx ended, or nil.
func (r *run) judgeEnd(ctx context.Context, f Figures, interruption *transport.Error) (findings []finding.Finding) {
	if lost := r.loss.Load(); lost != nil {
		findings = lost.explain(ctx, r)
	}
	if interruption != nil && interruption.Kind != transport.Cancelled {
		findings = append(findings, finding.Finding{Code: CodeTimedOut, Status: finding.Fail,
			Title: "The time allowed for the whole run ended before the run did.", Detail: "The calls that were open then count as no-reply.",
			Fix: "Allow more time, or make fewer calls."})
	}
	if f.Requests == 0 {
		findings = append(findings, finding.Finding{Code: CodeNoCalls, Status: finding.Fail, Title: "No call was made, so nothing was measured."})
	}
	return findings
}

// judgeErrors returns a finding for each way in which calls failed. They are failures if together they are too many.
func (r *run) judgeErrors(f Figures) (findings []finding.Finding) {
	ended := f.Requests - f.Interrupted
	if f.Failed() == 0 && ended > 0 {
		return []finding.Finding{{Code: CodeErrors, Status: finding.Pass, Title: fmt.Sprintf("None of %s failed.", plural.Count(ended, "call"))}}
	}
	status := finding.Fail
	if r.MaxErrors.allows(f.Failed(), ended) {
		status = finding.Warn
	}
	for _, outcome := range transcript.Outcomes() {
		n := f.Errors[outcome]
		if outcome == transcript.Cancelled {
			n -= f.Interrupted
		}
		if n == 0 {
			continue
		}
		found := withSamples(finding.Finding{Code: CodeErrors, Status: status, Subject: string(outcome),
			Title: fmt.Sprintf("%s of %s (%s) %s.", number(n), plural.Count(ended, "call"), percent(n, ended), meaningOf(outcome))}, f, string(outcome))
		if r.MaxErrors.Amount > 0 {
			found.Notes = []string{fmt.Sprintf("In all, %s failed (%s); the most allowed is %s.", number(f.Failed()), percent(f.Failed(), ended), r.MaxErrors)}
		}
		findings = append(findings, found)
	}
	return findings
}

func meaningOf(outcome transcript.Outcome) string {
	switch outcome {
	case transcript.ToolError:
		return "got a result with isError"
	case transcript.InvalidResult:
		return "got a result that is not valid"
	case transcript.RPCError:
		return "got a JSON-RPC error"
	case transcript.NotAuthorized:
		return "got a refusal of the credentials"
	case transcript.HTTPError:
		return "got an HTTP error"
	case transcript.NoReply:
		return "got no reply"
	case transcript.Cancelled:
		return "ended as cancelled"
	}
	return "got no reply that could be read"
}

// withSamples makes the samples of a kind the evidence of a finding, and shows the first of them.
func withSamples(found finding.Finding, f Figures, kind string) finding.Finding {
	for _, s := range f.Samples {
		if s.Kind != kind {
			continue
		}
		found.Entries = append(found.Entries, s.Entries[:min(len(s.Entries), 1)]...)
		if found.Excerpt == "" {
			found.Detail = strings.TrimSpace(found.Detail + "\n" + s.Label() + ". " + s.Error)
			found.Excerpt = s.excerpt()
		}
	}
	return found
}

func (r *run) judgeLatency(f Figures) []finding.Finding {
	switch {
	case r.MaxP99 == 0 || f.Requests == 0:
		return nil
	case f.Latency.P99 > millis(r.MaxP99):
		return []finding.Finding{{Code: CodeP99, Status: finding.Fail, Title: fmt.Sprintf("The p99 is %s, which is above the threshold of %s.", f.Latency.P99, millis(r.MaxP99))}}
	case f.OK == 0:
		return []finding.Finding{{Code: CodeP99, Status: finding.Warn, Title: "The p99 was not judged, since no call succeeded."}}
	}
	return []finding.Finding{{Code: CodeP99, Status: finding.Pass, Title: fmt.Sprintf("The p99 is %s, within the threshold of %s.", f.Latency.P99, millis(r.MaxP99))}}
}

// judgeRate says whether the calls were sent when they were due. A few late ones are normal on any machine.
func (r *run) judgeRate(f Figures) []finding.Finding {
	if r.Rate == 0 || f.Requests == 0 || r.loss.Load() != nil {
		return nil
	}
	d, rate := r.tally.delays, Rounded(r.Rate)
	if d.longest <= lateAfter || d.heldBack == 0 && d.notSent == 0 && d.late <= f.Requests/100 {
		return []finding.Finding{{Code: CodeRate, Status: finding.Pass, Title: fmt.Sprintf("The calls were sent at the rate of %s a second.", rate)}}
	}
	found := finding.Finding{Code: CodeRate, Status: finding.Warn, Title: fmt.Sprintf("mcpscope could not keep the rate of %s calls a second.", rate),
		Detail: fmt.Sprintf("It sent %s more than %s late", plural.Count(d.late, "call"), millis(lateAfter))}
	if d.notSent > 0 {
		found.Detail += fmt.Sprintf(", and did not send %s that had become due", plural.Count(d.notSent, "call"))
	}
	found.Detail += fmt.Sprintf(". The longest delay was %s. Each delay counts in its call's latency.", millis(d.longest))
	if d.heldBack > d.late/2 || d.late == 0 && f.Concurrency == r.Concurrency {
		found.Detail += fmt.Sprintf(" Calls had to wait for others to end, since the concurrency is %s.", number(r.Concurrency))
		found.Fix = "If the server should take more calls at a time, raise the concurrency. Otherwise it is too slow for this rate."
	} else {
		found.Detail += " The concurrency was not the main cause, so this machine was probably too busy, and the latencies are not the server's alone."
		found.Fix = "Lower the rate, or run mcpscope on a machine with idle cores."
	}
	return []finding.Finding{found}
}

func judgeReplies(f Figures, misplaced, unawaited int, ids []string) []finding.Finding {
	if f.Misdirected == 0 {
		return nil
	}
	var seen []string
	if misplaced > 0 {
		seen = append(seen, fmt.Sprintf("For %s, the reply was not in the request's own HTTP response, or had the id of another request.", plural.Count(misplaced, "call")))
	}
	if unawaited > 0 {
		seen = append(seen, fmt.Sprintf("No request was waiting for %s, with ids such as %s. Such an id was never sent on that connection, or its request had ended. "+
			"A late reply to a call that timed out is not counted.", plural.Count(unawaited, "reply"), strings.Join(ids, ", ")))
	}
	return []finding.Finding{withSamples(finding.Finding{Code: CodeMisdirected, Status: finding.Fail, Detail: strings.Join(seen, "\n"),
		Title: fmt.Sprintf("The server sent %s to the wrong request, or a second time.", plural.Count(f.Misdirected, "reply")),
		Fix:   "Answer each request once, with its own id. Keep the id and the response with the request, not in a variable that calls share."}, f, KindMisdirected)}
}

func judgeEchoes(f Figures, own, mixed int) []finding.Finding {
	if mixed == 0 {
		return nil
	}
	return []finding.Finding{withSamples(finding.Finding{Code: CodeMixed, Status: finding.Warn,
		Title: fmt.Sprintf("A value from another call's arguments is in %s, and the call's own value is not.", plural.Count(mixed, "result")),
		Detail: fmt.Sprintf("The tool repeated the call's own value in %s. The ids were right. This may be how the tool works, "+
			"or calls may have got each other's data: that is a guess.", plural.Count(own, "other result")),
		Fix: "Run it again with a concurrency of 1. If that shows none, look for a variable or a cache that calls share."}, f, KindMixed)}
}

// argumentsChecked bounds the time before the first call.
const argumentsChecked = 1000

// checkArguments warns of the first arguments that break the tool's inputSchema. They are sent all the same.
func (r *run) checkArguments() []finding.Finding {
	inputSchema := r.sessions[0].tool.Raw.Get("inputSchema")
	for _, arguments := range r.Arguments[:min(len(r.Arguments), argumentsChecked)] {
		value := arguments.Value
		if !value.Exists() {
			value = rawjson.Object()
		}
		verdict := schema.Validate(inputSchema, value, r.conn.Options().Limits)
		if verdict.NotChecked != "" {
			return nil // each further line would cost the same time. A rule reports a schema that is at fault
		}
		if len(verdict.Faults) == 0 {
			continue
		}
		which := "The arguments"
		if arguments.Line > 0 {
			which = fmt.Sprintf("The arguments on line %d", arguments.Line)
		}
		// The fault may quote a value, whose name says that it is a secret.
		(&transcript.Entry{Request: transcript.Request{Body: value}}).TeachSecrets(r.samples.secrets)
		return []finding.Finding{{Code: CodeArguments, Status: finding.Warn, Detail: limit.Text(verdict.Faults[0].String(), transcript.ExcerptBytes),
			Title: which + " do not match the tool's inputSchema. They were sent anyway.",
			Fix:   "Correct them, or the run may measure only how quickly the server refuses a call."}}
	}
	return nil
}

// passiveFindings returns what the rules have found in the traffic, less that about other tools. A fault is at most a
// warning here: whether a call failed is decided by its outcome, and the thresholds.
func (r *run) passiveFindings() (findings []finding.Finding) {
	tools := r.sessions[0].client.Cached(mcp.Tools)
	for _, f := range r.conn.Findings() {
		_, aboutTool := tools.Find(f.Subject)
		if f.Faulty() && (!aboutTool || f.Subject == r.Tool) {
			f.Status = finding.Warn
			findings = append(findings, f)
		}
	}
	return findings
}
