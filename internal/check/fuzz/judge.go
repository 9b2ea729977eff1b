package fuzz

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"mcpscope/internal/check/doctor/local"
	"mcpscope/internal/check/suite"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/schema"
	"mcpscope/internal/schema/sample"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// ending is how the server took a case.
type ending int

const (
	notSent  ending = iota
	accepted        // a result without isError
	refused         // an ordinary error
	asked           // it needs something of the client, such as the answer to a question
	waited          // it took the time that its arguments ask for
	failed
)

// symptom is one thing that was wrong with a call.
type symptom struct {
	code string
	// These tell the symptoms of one code apart.
	key     string
	wording wording
	// located says that the key holds a place in the server's code, so that it stands for one bug whatever the arguments.
	located bool

	what, excerpt, fix string
	entries            []string
	faults             []string // of an invalid result
	expect             string   // a jq expression that is false while the symptom is there
	late               bool     // the process ended after its reply
	inResult           bool     // the call has succeeded in spite of it
}

func (s symptom) same(other symptom) bool {
	return s.code == other.code && s.key == other.key && s.wording.same(other.wording)
}

// verdict is what one call has shown.
type verdict struct {
	ending   ending
	symptoms []symptom
	said     string // the text of an error
	entries  []string
	halt     string // why the tool should get no more calls
}

func (v verdict) find(code string) (symptom, bool) {
	i := slices.IndexFunc(v.symptoms, func(s symptom) bool { return s.code == code })
	if i < 0 {
		return symptom{}, false
	}
	return v.symptoms[i], true
}

const (
	shownBytes   = 300
	shownLines   = 12
	messageBytes = 2000
)

// judge reads how a call ended.
func (t *toolRun) judge(c sample.Case, r reply) (v verdict) {
	rpcErr, _ := errors.AsType[*jsonrpc.Error](r.err)
	_, unanswered := errors.AsType[*mcp.UnansweredError](r.err)
	switch {
	case r.failure != nil:
		v = t.judgeFailure(c, r)
	case unanswered:
		v = verdict{ending: asked, said: r.err.Error()}
	case rpcErr != nil:
		v = t.judgeError(c, r, rpcErr)
	case r.err != nil:
		v = verdict{halt: sentence(r.err.Error())}
	case r.IsError():
		v = t.judgeError(c, r, nil)
	default:
		v = t.judgeResult(c, r)
	}
	i := slices.IndexFunc(r.Findings, func(f finding.Finding) bool { return f.Code == transcript.StrayCode })
	if _, unreadable := v.find(CodeUnreadable); i >= 0 && !unreadable && (r.failure == nil || r.failure.Kind != transport.Exited) {
		text := transcript.StrayText(r.Findings[i])
		v.symptoms = append(v.symptoms, symptom{code: CodeStrayOutput, located: true, what: "Many clients drop the connection at such a line:", excerpt: text})
	}
	v.entries = r.Entries
	if r.failure != nil && len(r.Entries) == 0 {
		v.entries = r.failure.Entries
	}
	for i := range v.symptoms {
		v.symptoms[i].entries = v.entries
	}
	return v
}

func failure(s symptom) verdict { return verdict{ending: failed, symptoms: []symptom{s}} }

// judgeFailure takes a call that got no JSON-RPC reply.
func (t *toolRun) judgeFailure(c sample.Case, r reply) verdict {
	e := r.failure
	switch {
	case e.Kind == transport.Exited:
		return failure(crashOf(c, r))
	case e.Kind == transport.Timeout:
		return t.judgeTimeout(c, r)
	case asksTooOften(e):
		return verdict{ending: asked, said: e.Message}
	case isLost(e):
		return failure(symptom{code: CodeDropped, what: e.Message})
	case e.Kind == transport.Unauthorized || e.Status == http.StatusTooManyRequests:
		return verdict{halt: e.Message + " That is no failure of the tool."}
	case e.Status == http.StatusGatewayTimeout:
		return failure(symptom{code: CodeHang, key: "proxy", what: e.Message})
	case e.Status >= http.StatusInternalServerError:
		_, frames := findTrace(e.Excerpt)
		return failure(symptom{code: CodeInternalError, key: fmt.Sprint(e.Status, frames), wording: wordingOf(e.Excerpt, c.Value), located: frames != "",
			what: e.Message, excerpt: t.ends(e.Excerpt)})
	case e.Kind == transport.Status:
		return verdict{ending: refused, said: e.Message}
	case e.Kind == transport.Unreadable || e.Kind == transport.Limit:
		return failure(symptom{code: CodeUnreadable, key: string(e.Kind), what: e.Message, excerpt: t.ends(e.Excerpt), fix: e.Fix})
	}
	return verdict{halt: e.Message}
}

// asksTooOften reports whether a tool kept asking, as some do when their question is declined.
func asksTooOften(e *transport.Error) bool {
	crossed, ok := errors.AsType[*limit.Error](e)
	return ok && crossed.Setting == "input_rounds"
}

func crashOf(c sample.Case, r reply) symptom {
	how := "ended"
	if seen := r.failure.Process; seen != nil && seen.Exit != nil {
		how = seen.Exit.String()
	}
	exception, excerpt := local.LastException(r.stderr)
	s := symptom{code: CodeCrash, key: how, what: "The process " + how + ", and wrote nothing to stderr during the call.", excerpt: excerpt, entries: r.failure.Entries}
	if excerpt != "" {
		s.what = "The process " + how + "."
	}
	if exception != "" {
		_, frames := findTrace(excerpt)
		s.key, s.wording, s.located = how+frames, wordingOf(exception, c.Value), frames != ""
	}
	return s
}

func (t *toolRun) judgeTimeout(c sample.Case, r reply) verdict {
	switch {
	case t.asksToWait(c):
		return verdict{ending: waited}
	case r.declined != "":
		return verdict{ending: asked, said: r.declined + " was declined, and then no reply came."}
	case r.progressed:
		return failure(symptom{code: CodeSlow, what: fmt.Sprintf("The tool reported progress, but had not finished after %s, so the call was cancelled.", t.HangAfter)})
	}
	return failure(symptom{code: CodeHang, what: fmt.Sprintf("Neither a reply nor progress came within %s.", t.HangAfter)})
}

// asksToWait reports whether an argument such as "seconds" would explain a time-out.
func (t *toolRun) asksToWait(c sample.Case) bool {
	wait, _ := t.generator.Wait(c.Value)
	return wait >= t.HangAfter/2
}

// judgeError takes a JSON-RPC error, or with nil a result that has isError.
func (t *toolRun) judgeError(c sample.Case, r reply, e *jsonrpc.Error) verdict {
	whole, text, form := r.Value, firstText(r.Value), "The result has isError, and says:"
	if e != nil {
		whole, text, form = e.Raw, e.Message, "The reply is JSON-RPC "+e.Label()+":"
	}
	// Only its start is searched for words, since an error may repeat a long argument.
	excerpt, text := t.ends(text), limit.Start(text, messageBytes)
	internal := e != nil && e.Code == jsonrpc.CodeInternalError
	s := symptom{wording: wordingOf(text, c.Value), what: form, excerpt: excerpt}
	trace, hasTrace := t.traceOf(c, whole)
	exception := exceptionIn(text)
	switch {
	case r.declined != "":
		return verdict{ending: asked, said: r.declined + " was declined, and the reply then was: " + text}
	case needsClient().MatchString(text) || e != nil && (e.Code == jsonrpc.CodeMissingCapability || e.Code == jsonrpc.CodeURLElicitationRequired):
		return verdict{ending: asked, said: text}
	case hasTrace:
		return failure(trace)
	case outputRefused().MatchString(text):
		s.code, s.what, s.expect = CodeInvalidResult, "The server's own SDK refused the tool's result. "+form, lacks(outputRefused().FindString(text))
	case internal && !c.Valid() && exception == "" && validationWords().MatchString(text):
		s.code, s.wording, s.located = CodeWrongRefusal, wording{}, true
		return verdict{ending: refused, said: text, symptoms: []symptom{s}}
	case internal:
		s.code = CodeInternalError
	case exception != "":
		s.code, s.expect = CodeException, lacks(exception)
		if wrapped().MatchString(text) && len(text) < shownBytes && !strings.ContainsAny(text, "0123456789\n") && t.conn.Scrub(text) == text {
			// A refusal that is written on purpose may use the same words, but not the whole text.
			s.expect = "all(.. | strings; . != " + suite.Literal(rawjson.String(text)) + ")"
		}
	default:
		return verdict{ending: refused, said: text}
	}
	return failure(s)
}

func lacks(words string) string {
	return "all(.. | strings; contains(" + suite.Literal(rawjson.String(words)) + ") | not)"
}

func (t *toolRun) judgeResult(c sample.Case, r reply) verdict {
	if s, found := t.invalidResult(r.Findings); found {
		return failure(s)
	}
	if trace, found := t.traceOf(c, r.Value); found {
		trace.inResult = true
		return verdict{ending: accepted, symptoms: []symptom{trace}}
	}
	return verdict{ending: accepted}
}

// invalidResult makes one symptom of the faults of a result. Those that a known bug has are left out, since a
// fault that every result has would hide the others.
func (t *toolRun) invalidResult(findings []finding.Finding) (s symptom, found bool) {
	const shownFaults = 5
	var lines []string
	for _, f := range findings {
		fault := f.Code + " " + anyIndex().ReplaceAllString(f.Pointer, "/*")
		if !f.InvalidResult || slices.Contains(s.faults, fault) {
			continue
		}
		i := slices.IndexFunc(t.bugs, func(b *bug) bool { return b.located && slices.Contains(b.faults, fault) })
		switch {
		case i >= 0 && !found:
			s = t.bugs[i].symptom
			s.faults = nil
		case i >= 0:
		case lines == nil:
			s = symptom{code: CodeInvalidResult, key: fault, located: f.Code == schema.CodeMismatch, what: strings.TrimSuffix(f.Title, ".") + ":", fix: f.Fix}
			fallthrough
		default:
			s.faults, lines = append(s.faults, fault), append(lines, f.Detail)
		}
		found = true
	}
	if lines != nil {
		s.what += "\n" + strings.Join(lines[:min(len(lines), shownFaults)], "\n")
	}
	return s, found
}

var anyIndex = pattern(`/\d+\b`)

// traceOf looks for a stack trace in each string of a result or an error.
func (t *toolRun) traceOf(c sample.Case, whole rawjson.Value) (symptom, bool) {
	for _, text := range stringsIn(whole) {
		// A string may hold JSON, in which the lines of a trace are escaped.
		text = strings.ReplaceAll(text, `\n`, "\n")
		kind, frames := findTrace(text)
		if frames == "" {
			continue
		}
		exception, _ := local.LastException(strings.Split(text, "\n"))
		return symptom{code: CodeStackTrace, key: frames, wording: wordingOf(exception, c.Value), located: true,
			what: "The trace has the form of " + kind.runtime + "'s:", excerpt: t.ends(text),
			expect: "all(.. | strings; test(" + suite.Literal(rawjson.String(kind.frame.String())) + ") | not)"}, true
	}
	return symptom{}, false
}

func firstText(result rawjson.Value) string {
	for block := range result.Get("content").Elements() {
		if text, _ := block.Get("text").TextStart(searchedBytes); len(text) > 0 {
			return string(text)
		}
	}
	return ""
}

// ends returns the first and the last lines of a text. Python names an exception last, and the others first.
func (t *toolRun) ends(text string) string {
	// A secret that was cut would not be recognised.
	lines := strings.Split(strings.TrimSpace(t.conn.Scrub(text)), "\n")
	if len(lines) > shownLines {
		lines = slices.Concat(lines[:shownLines/2], []string{"…"}, lines[len(lines)-shownLines/2:])
	}
	for i, line := range lines {
		lines[i] = limit.Text(line, shownBytes)
	}
	return strings.Join(lines, "\n")
}

func sentence(text string) string {
	text = cmp.Or(strings.TrimSuffix(text, "."), "it failed")
	return strings.ToUpper(text[:1]) + text[1:] + "."
}
