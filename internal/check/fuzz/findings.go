package fuzz

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"mcpscope/internal/finding"
	"mcpscope/internal/schema"
	"mcpscope/internal/schema/sample"
	"mcpscope/internal/text/plural"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

func newFinding(code, tool, detail string) finding.Finding {
	k := kinds()[code]
	return finding.Finding{Code: code, Status: k.status, Title: strings.Replace(k.title, "%s", tool, 1), Subject: tool, Detail: detail, Fix: k.fix}
}

// isTolerated reports whether a finding of the client's about a call is one that no symptom stands for.
func isTolerated(f finding.Finding) bool {
	return f.Code == schema.CodeNotChecked || f.Faulty() && !f.ClientOnly && !f.InvalidResult && f.Code != transcript.StrayCode
}

// findings returns at least one finding about the tool.
func (t *toolRun) findings() (found []finding.Finding) {
	if !slices.ContainsFunc(t.trials, func(tr trial) bool { return tr.ending != notSent }) && t.halt == "" {
		return []finding.Finding{newFinding(CodeNotRun, t.tool.Key, "")}
	}
	for _, b := range t.bugs {
		found = append(found, t.describe(b))
	}
	if trials := t.acceptedFaults(); len(trials) > 0 {
		found = append(found, t.describeAccepted(trials))
	}
	for _, f := range t.tolerated {
		// Whether a client may refuse it is for check to say. Here it must only not pass in silence.
		f.Status, f.Subject, f.Title = finding.Warn, t.tool.Key, t.tool.Key+": "+f.Title
		found = append(found, f)
	}
	why := t.halt
	if why == "" && !t.endedLate {
		why = t.whyEnded()
	}
	switch {
	case why != "":
		found = append(found, newFinding(CodeIncomplete, t.tool.Key, why))
	case t.ended != nil && !t.endedLate:
		f := newFinding(CodeIncomplete, t.tool.Key, "The run was stopped.")
		f.Status = finding.Skip
		found = append(found, f)
	case t.tally(true, accepted) == 0 && t.tally(true, failed) == 0:
		found = append(found, t.describeNotReached())
	}
	if len(found) == 0 {
		found = append(found, newFinding(CodePassed, t.tool.Key, t.coverage()))
	} else {
		found[0].Notes = append(found[0].Notes, t.coverage())
	}
	found[0].Notes = append(found[0].Notes, t.gaps()...)
	return found
}

func (t *toolRun) tally(valid bool, endings ...ending) (n int) {
	for _, tr := range t.trials {
		if tr.Valid() == valid && slices.Contains(endings, tr.ending) {
			n++
		}
	}
	return n
}

// coverage says how the cases ended.
func (t *toolRun) coverage() string {
	var groups []string
	for _, valid := range []bool{true, false} {
		var parts []string
		for e, words := range []string{accepted: "accepted", refused: "refused", asked: "needed the client", waited: "cancelled", failed: "failed"} {
			if n := t.tally(valid, ending(e)); n > 0 && words != "" {
				parts = append(parts, humanize.Comma(int64(n))+" "+words)
			}
		}
		if noun := map[bool]string{true: "valid case", false: "invalid case"}[valid]; parts != nil {
			groups = append(groups, plural.Count(t.tally(valid, accepted, refused, asked, waited, failed), noun)+" ("+strings.Join(parts, ", ")+")")
		}
	}
	text := "The tool got " + cmp.Or(strings.Join(groups, " and "), "no case that it could answer") + "."
	if t.tally(false, accepted) > 0 && len(t.acceptedFaults()) == 0 {
		text += " The invalid ones that it accepted break only a format, which a server need not check."
	}
	return text
}

// gaps says what was left out.
func (t *toolRun) gaps() (notes []string) {
	if t.edgesLeft {
		notes = append(notes, "Its schema has more edges than were sent. To send them, raise --runs.")
	}
	if t.isSlow() {
		notes = append(notes, fmt.Sprintf("Each call that succeeded took more than %s, so it got at most %d random cases. For more, give --runs.", t.HangAfter/10, slowRandomRuns))
	}
	if t.generator.Incomplete() {
		notes = append(notes, "Its schema is too large or too slow to check to be covered in full.")
	}
	if t.declined && t.tally(true, accepted) > 0 {
		notes = append(notes, "It asked a question, which was declined. To reach the code after another answer, give one with --answer (cap-set in the REPL).")
	}
	if t.undelivered > 0 {
		notes = append(notes, plural.Count(t.undelivered, "call")+" did not reach the server, which was away or had lost the session. Such a call is sent again on a new connection.")
	}
	if t.waitsAt != "" {
		notes = append(notes, fmt.Sprintf("A call was cancelled after %s. That counts as no hang, since %s seems to ask for such a wait. Later cases asked for less.", t.HangAfter, t.waitsAt))
	}
	return notes
}

func (t *toolRun) describeNotReached() finding.Finding {
	f := newFinding(CodeNotReached, t.tool.Key, "The first valid call was refused with:")
	f.Excerpt, f.Entries = t.ends(t.refusal.said), t.refusal.entries
	if t.generator.Plain().Value.Len() > 0 && !t.tool.Hints().ReadOnly {
		f.Fix = "If it needs values that exist, such as an id, write the calls by hand in a test file."
	} else if t.generator.Plain().Value.Len() > 0 {
		f.Fix = "If it needs values that exist, such as an id, give one as an example or a default in the inputSchema, or write the calls by hand in a test file."
	}
	switch {
	case t.refusal.ending == asked:
		f.Detail = "It needs something from the client, such as the answer to a question:"
		f.Fix = "Give a fixed answer with --answer (cap-set in the REPL)."
	case t.refusal.ending == notSent:
		f.Detail, f.Fix = "No valid call ended in time.", "To wait longer, raise --hang-after."
	case f.Excerpt == "":
		f.Detail = "The valid calls were refused, with no text."
	}
	return f
}

// shown returns arguments for a sentence. A long run of one character is given by its length.
func shown(arguments rawjson.Value) string {
	const longRun = 40
	var out strings.Builder
	for rest := arguments.String(); rest != ""; {
		_, size := utf8.DecodeRuneInString(rest)
		tail := strings.TrimLeft(rest, rest[:size])
		if n := (len(rest) - len(tail)) / size; n > longRun && !strings.ContainsAny(rest[:size], "0123456789") {
			fmt.Fprintf(&out, "%s…(%s)", strings.Repeat(rest[:size], 3), plural.Count(n, "character"))
		} else {
			out.WriteString(rest[:len(rest)-len(tail)])
		}
		rest = tail
	}
	return limit.Text(out.String(), 2*shownBytes)
}

func describeCase(c sample.Case) string {
	if c.Valid() {
		return shown(c.Value) + " (valid)"
	}
	return shown(c.Value) + " (invalid: " + c.Fault.String() + ")"
}

func (t *toolRun) describe(b *bug) finding.Finding {
	label := "Arguments: "
	if b.smallest {
		label = "Smallest arguments: "
	}
	f := newFinding(b.code, t.tool.Key, label+describeCase(b.Case)+"\n"+b.what)
	f.Excerpt, f.Entries, f.Fix = b.excerpt, b.entries, cmp.Or(b.fix, f.Fix)
	if t.conn.Restricted() && b.code == CodeCrash {
		f.Excerpt, f.Notes = "", []string{"The process's output is shown only to the console's operator."}
	}
	if b.repetition == notRepeated {
		t.describeNotRepeated(&f, b)
		return f
	}
	if b.repetition == repeated {
		f.Pointer = onlyPlace(b.differences)
	}
	f.Test = t.testOf(b)
	f.Notes = append(f.Notes, t.circumstances(b)...)
	if b.inResult && b.inPlain {
		f.Status = finding.Warn
		f.Notes = append(f.Notes, "The call succeeded, and its arguments are ordinary, so the trace may be data that the tool is meant to return.")
	}
	return f
}

func (t *toolRun) circumstances(b *bug) (notes []string) {
	if b.code == CodeException {
		notes = append(notes, "An SDK sends an exception in the same form as a refusal, so this is judged by its words.")
	}
	if b.late && b.repetition == repeated {
		notes = append(notes, "The process ends just after its reply, so a client sees a later call fail.")
	}
	switch {
	case b.repetition == notTried:
		notes = append(notes, "The run ended before the failure could be repeated, so these arguments are not known to be the cause.")
	case len(b.before) > 0:
		notes = append(notes, fmt.Sprintf("This call alone does not end the process. It does after %s, of which the first has the arguments %s.",
			plural.Count(len(b.before), "other call"), shown(b.before[0].Value)))
	case !b.smallest && b.code != CodeSlow:
		notes = append(notes, "Shrinking was ended early, so smaller arguments may fail too.")
	}
	if b.code == CodeHang && b.smallest && hasLargeNumber(b.Value) {
		notes = append(notes, "Smaller numbers get a reply. If this one asks for that much work, give it a maximum in the inputSchema.")
	}
	if slices.ContainsFunc(t.bugs, func(other *bug) bool { return other != b && len(b.wording.words) > 0 && other.same(b.symptom) }) {
		notes = append(notes, "Another finding has the same message for other fields, so the two may be one bug.")
	}
	if len(b.others) > 0 {
		notes = append(notes, plural.Count(len(b.others), "other case")+" failed in the same way.")
	}
	return notes
}

func hasLargeNumber(v rawjson.Value) bool {
	n, _ := v.Float()
	for _, member := range v.Members() {
		if hasLargeNumber(member) {
			return true
		}
	}
	return n > 2
}

// describeNotRepeated names no place and gives no test, since the arguments may have nothing to do with it.
func (t *toolRun) describeNotRepeated(f *finding.Finding, b *bug) {
	note := "It did not happen again when the call was sent alone, so the cause may be an earlier call, or not be in the arguments."
	switch b.code {
	case CodeCrash:
		note = "It did not happen again, neither with this call alone nor after the same calls. So these arguments may not be the cause."
	case CodeDropped:
		f.Status, f.Fix = finding.Warn, "Look at the network, and at the log of the server and of any proxy."
		f.Title = "The connection was lost during a call of " + t.tool.Key + "."
		note = "The call was sent again on a new connection, and got a reply. So this is not known to be a failure of the tool."
	case CodeHang:
		f.Status = finding.Warn
	}
	f.Notes = append(f.Notes, note)
	if len(b.others) > 0 {
		f.Notes = append(f.Notes, "The same happened in "+plural.Count(len(b.others), "other case")+".")
	}
}

// onlyPlace returns the pointer to the one place in which arguments are unusual, or "" if there are several.
func onlyPlace(differences []sample.Difference) (pointer string) {
	for _, d := range differences {
		if d.Pointer != pointer && !strings.HasPrefix(d.Pointer, pointer+"/") {
			return ""
		}
		pointer = d.Pointer
	}
	return pointer
}

func (t *toolRun) describeAccepted(trials []*trial) finding.Finding {
	var lines []string
	f := newFinding(CodeAccepted, t.tool.Key, "")
	listed := trials[:min(len(trials), maxAccepted)]
	for _, tr := range listed {
		lines, f.Entries = append(lines, describeCase(tr.Case)), append(f.Entries, tr.entries...)
	}
	if more := len(trials) - len(listed); more > 0 {
		lines = append(lines, "And "+plural.Count(more, "other fault")+".")
	}
	f.Detail, f.Test = "Each of these got a result without isError:\n"+strings.Join(lines, "\n"), t.testOfAccepted(listed)
	return f
}
