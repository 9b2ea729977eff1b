package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/check/doctor"
	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/schema"
	"mcpscope/internal/text/suggest"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/rawjson"
)

// trial is one test while it runs.
type trial struct {
	*run
	step
	subject string // with its captures filled in
	request mcp.Request
	result  mcp.Result
	err     error
	reply   rawjson.Value   // the result or the error, as expressions see it
	secrets *redact.Secrets // see replySecrets
	// faults each have a code, a line and a detail. The first decides the test's finding.
	faults []finding.Finding
	notes  []string
}

func (r *run) runTest(ctx context.Context, s step) finding.Finding {
	f := finding.Finding{Code: CodeSkipped, Status: finding.Skip, Line: s.Line, Detail: r.skipReason(ctx, s.Test)}
	if f.Detail == "" {
		began := time.Now()
		t := &trial{run: r, step: s}
		t.perform(ctx)
		f = t.finding(ctx)
		f.Seconds = time.Since(began).Round(time.Microsecond).Seconds()
	}
	f.Title, f.Subject, f.File = s.Name, s.Name, r.file.Name
	return f
}

func (r *run) skipReason(ctx context.Context, t *Test) string {
	switch {
	case errors.Is(context.Cause(ctx), context.Canceled):
		return "The run was stopped."
	case ctx.Err() != nil:
		r.outOfTime = true
		return "The run's time ran out."
	case r.ended != "":
		return r.ended
	}
	for _, name := range slices.Sorted(maps.Keys(t.needs)) {
		if maker := t.needs[name]; r.madeBy[name] != maker {
			return fmt.Sprintf("It needs {{%s}}, which %q did not capture.", name, maker.Name)
		}
	}
	return ""
}

func (t *trial) fail(code string, line int, f finding.Finding) {
	f.Code, f.Status, f.Line = code, finding.Fail, line
	t.faults = append(t.faults, f)
}

func (t *trial) perform(ctx context.Context) {
	if !t.prepare() {
		return
	}
	t.answerer.begin(t.Test, t.captured)
	t.send(ctx)
	unanswered, unused := t.answerer.end()
	if cannotGoOn, ok := errors.AsType[*mcp.UnansweredError](t.err); ok && unanswered == nil {
		unanswered = &mcp.Question{Method: cannotGoOn.Method}
	}
	defer t.assessor.Remember(t.result)
	t.others = append(t.others, conformance.Tolerated(t.client.Info(), t.result)...)
	switch ending := mcp.EndingOf(t.result, t.err); {
	case unanswered != nil:
		t.failUnanswered(*unanswered)
	case !ending.Answered():
		t.failWithoutReply(ctx)
	default:
		t.reply = ending.Result
		if ending.Error != nil {
			t.reply = ending.Error.Raw
		}
		t.judge(ctx, ending.Error != nil)
		if len(unused) > 0 {
			t.faults = append(t.faults, finding.Finding{Code: CodeAnswerUnused, Status: finding.Warn, Line: t.Line,
				Detail: "The test has an answer to " + english.WordSeries(unused, "and") + " that the server did not ask for.", Fix: "Remove the answer, or make the server ask."})
		}
		t.pause(ctx)
	}
}

func (t *trial) noteLost() {
	t.ended = fmt.Sprintf("The connection was lost by the end of %q.", t.Name)
}

// pause waits after the reply, if the test asks for that.
func (t *trial) pause(ctx context.Context) {
	if t.wait == 0 {
		return
	}
	transport.Sleep(ctx, t.wait)
	if lost := t.lost.Load(); lost != nil {
		t.noteLost()
		t.fail(CodeLost, t.Line, t.failureOf(lost))
	}
}

// prepare makes the request, and reports whether it can be sent.
func (t *trial) prepare() bool {
	args, meta := t.captured.fill(t.args), t.captured.fill(t.meta)
	for _, v := range []rawjson.Value{args, meta} {
		if v.Exists() && !v.IsObject() {
			t.fail(CodeCapture, t.Line, finding.Finding{Detail: "The capture that stands for all of arguments or meta must be an object, but it is " + t.show(v) + "."})
			return false
		}
	}
	t.subject = t.captured.fillText(t.Test.subject, func(s string) string { return s })
	switch t.action {
	case Call:
		t.request = mcp.CallTool(t.subject, args)
	case Prompt:
		t.request = mcp.GetPrompt(t.subject, args)
	case Read:
		t.subject = t.captured.fillURI(t.Test.subject)
		t.request = mcp.ReadResource(t.subject)
	}
	t.request.Meta = meta
	return true
}

func (t *trial) send(ctx context.Context) {
	if t.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, t.timeout, &transport.Error{Kind: transport.Timeout,
			Message: fmt.Sprintf("The server had not answered when the test's timeout of %s ran out.", t.timeout), Fix: "If it is just slow, raise the test's timeout."})
		defer cancel()
		t.request.Timeout = t.timeout + time.Second
	}
	// An earlier test may have made the server add the tool or the prompt.
	if _, unlisted := t.listed(); unlisted != "" {
		_, _ = t.client.Refresh(ctx, t.action.kind()) // the request's result says if the list cannot be read
	}
	t.result, t.err = t.client.Do(transcript.WithCall(ctx, transcript.NewID()), t.request)
}

func (t *trial) failUnanswered(q mcp.Question) {
	asked := q.Method
	if message := q.Params.Get("message"); message.IsString() {
		asked += ", " + t.show(message)
	}
	t.fail(CodeUnanswered, t.Line, finding.Finding{Detail: "The server sent " + asked + ", and the test has no answer to it.",
		Fix: fmt.Sprintf("Add one to the test, as answers: {%s: %s}", q.Method, exampleAnswer(q.Method))})
}

func (t *trial) failWithoutReply(ctx context.Context) {
	kind, err := transport.KindOf(t.err), cmp.Or(t.err, errors.New("the reply has neither a result nor an error"))
	if t.lost.Load() != nil || kind == transport.Exited || kind == transport.Closed || kind == transport.Refused {
		t.noteLost()
	}
	if ctx.Err() == nil && (kind != transport.Timeout || t.timeout == 0) {
		// The doctor's own clients must not count as this connection.
		attempt := t.attempt
		attempt.Options.OnEvent = nil
		err = doctor.Explain(ctx, cause.Failure{Attempt: attempt, Err: err, Client: t.client, Request: t.request, Result: t.result})
	}
	t.fail(CodeNoReply, t.Line, t.failureOf(err))
}

func (t *trial) judge(ctx context.Context, isError bool) {
	if !slices.Contains(t.outcomes, t.result.Outcome) {
		t.failOutcome(ctx)
		return
	}
	if _, unlisted := t.listed(); unlisted != "" && t.mayBeMisspelt() {
		t.faults = append(t.faults, finding.Finding{Code: CodeNotListed, Status: finding.Warn, Line: t.Line, Excerpt: t.excerpt(),
			Detail: unlisted + "\nSo the error may only be about the name.", Fix: "Correct the name. If it is meant to be unknown, expect the error's text."})
	} else if unlisted != "" {
		t.notes = append(t.notes, unlisted)
	}
	for _, e := range t.expect {
		t.checkExpectation(ctx, e)
	}
	made := captured{}
	for _, c := range t.captures {
		if value := t.capture(ctx, c); value.Exists() {
			made[c.name] = value
		}
	}
	if t.snapshot && t.neededBy == nil {
		t.checkSnapshot(ctx, isError)
	}
	t.checkClients(ctx)
	for name, value := range made {
		t.captured[name], t.madeBy[name] = value, t.Test
	}
}

// mayBeMisspelt reports whether a test of an error seems to be meant for a name that the server has, or once had.
func (t *trial) mayBeMisspelt() bool {
	isNear := func(name string) bool { return suggest.Distance([]rune(name), []rune(t.subject)) <= 2 }
	return t.result.Outcome != transcript.OK && (slices.Contains(t.outcomes, transcript.OK) ||
		len(t.expect) == 0 && (t.args.Len() > 0 || slices.ContainsFunc(t.client.Cached(t.action.kind()).Keys(), isNear)))
}

func (t *trial) failOutcome(ctx context.Context) {
	var wanted []string
	for _, outcome := range t.outcomes {
		wanted = append(wanted, string(outcome))
	}
	f := finding.Finding{Detail: fmt.Sprintf("The outcome is %s, and the test expects %s.", t.result.Outcome, english.WordSeries(wanted, "or")), Excerpt: t.excerpt()}
	if i := slices.IndexFunc(t.result.Findings, func(f finding.Finding) bool { return f.InvalidResult }); i >= 0 {
		invalid := t.result.Findings[i]
		f.Detail, f.Fix, f.Spec = strings.TrimSpace(f.Detail+"\n"+invalid.Title+"\n"+invalid.Detail), invalid.Fix, invalid.Spec
	}
	t.fail(CodeOutcome, t.outcomeLine, f)
	if t.result.Outcome != transcript.ToolError && t.result.Outcome != transcript.RPCError {
		return
	}
	if t.reply.Get("data").Get("requiredCapabilities").Exists() {
		t.notes = append(t.notes, "A server is told that it may ask a question only if the file has answers for that method.")
	}
	for name, value := range t.request.Params.Get("arguments").Members() {
		if t.action == Prompt && !value.IsString() {
			t.notes = append(t.notes, fmt.Sprintf("The arguments of a prompt must be strings, and %s is not: put its value in quotes.", name))
		}
	}
	if kind := t.action.kind(); t.client.Info().Offers(kind.Capability) {
		_, _ = t.client.List(ctx, kind) // without the list there is no hint
	}
	item, unlisted := t.listed()
	if unlisted != "" {
		t.notes = append(t.notes, unlisted)
	}
	if verdict := schema.Validate(item.Raw.Get("inputSchema"), t.request.Params.Get("arguments"), t.conn.Options().Limits); verdict.Failed() {
		t.notes = append(t.notes, "The arguments do not match the tool's inputSchema: "+verdict.Faults[0].String())
	}
}

// listed returns the tool or prompt as the server lists it, or a sentence which says that it does not. Many servers
// answer a misspelt name with the same outcome as a real error.
func (t *trial) listed() (item mcp.Item, unlisted string) {
	list := t.client.Cached(t.action.kind())
	if list == nil || t.action == Read || t.result.ListError != nil {
		return item, ""
	}
	item, found := list.Find(t.subject)
	if found {
		return item, ""
	}
	return item, fmt.Sprintf("%q is not among the server's %s%s", t.subject, t.action.kind().Noun, cmp.Or(suggest.Hint(t.subject, list.Keys()), "."))
}

func (t *trial) finding(ctx context.Context) finding.Finding {
	if errors.Is(context.Cause(ctx), context.Canceled) && len(t.faults) > 0 {
		return finding.Finding{Code: CodeSkipped, Status: finding.Skip, Line: t.Line, Detail: "The run was stopped during this test.", Entries: t.result.Entries}
	}
	f := finding.Finding{Code: CodePassed, Status: finding.Pass, Line: t.Line}
	if len(t.faults) > 0 {
		slices.SortStableFunc(t.faults, func(a, b finding.Finding) int { return cmp.Compare(a.Status, b.Status) }) // "fail" comes before "warn"
		f = t.faults[0]
		for _, other := range t.faults[1:] {
			f.Notes = append(f.Notes, fmt.Sprintf("Also at line %d: %s", other.Line, other.Detail))
			f.AddBreaks(other.Breaks)
		}
	}
	if t.neededBy != nil {
		t.notes = append(t.notes, fmt.Sprintf("It ran because %q needs what it captures.", t.neededBy.Name))
	}
	f.Notes = append(f.Notes, t.notes...)
	if len(t.result.Entries) > 0 {
		f.Entries = t.result.Entries
	}
	return f
}
