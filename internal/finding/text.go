package finding

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mcpscope/internal/text/terminal"
)

// indent lines up a finding's details under its title.
const indent = "      "

// A test that is longer than maxShownTest is left out of the formats that people read.
const (
	maxShownTest = 4000
	longTest     = "it is too long to show here. The JSON report has it."
)

type textWriter struct {
	strings.Builder
	style terminal.Style
}

func (r *Report) text(style terminal.Style) string {
	w := &textWriter{style: style}
	shown := r.folded()
	if cause := r.Cause(); r.CauseFirst && cause != nil {
		w.cause("Root cause:", *cause)
	} else if r.RootCause != "" {
		w.writeIndented(style.Red(style.Bold("Root cause:"))+" ", "            ", terminal.Line(r.causeSentence()))
	}
	w.blankLine()
	if r.CauseFirst {
		shown = r.BesideCause(shown)
	}
	if r.Title != "" {
		w.WriteString(style.Bold(terminal.Line(r.Title)) + "\n")
	}
	for _, f := range r.facts() {
		w.WriteString(terminal.Pad(f.label+":", 11) + terminal.Line(f.value) + "\n")
	}
	for _, note := range r.Notes {
		w.writeIndented("Note:      ", "           ", note)
	}
	w.blankLine()
	w.WriteString(r.Figures.Chart)
	w.blankLine()
	if !r.CauseFirst {
		w.clients(r)
	}
	if len(r.Steps) > 0 {
		w.WriteString(style.Bold("Steps") + "\n")
		for _, step := range r.Steps {
			w.step(step, r.CauseFirst)
		}
		w.blankLine()
	}
	if r.CauseFirst {
		w.clients(r)
	}
	if len(r.Steps) > 0 && len(shown) > 0 {
		w.WriteString(style.Bold("Findings") + "\n")
	}
	inSDKGroup := false
	for _, f := range shown {
		if rank(f) == warnedBySDK && !inSDKGroup {
			w.WriteString(style.Bold(SDKHeading) + "\n")
			w.writeIndented("", "", terminal.Line(SDKRemark(f.SDK)))
			w.blankLine()
			inSDKGroup = true
		}
		w.finding(f)
	}
	w.blankLine()
	verdict := w.status(r.Overall)
	if r.Stopped {
		verdict = style.Bold(r.Verdict())
	}
	w.WriteString(r.summary() + "\n")
	if failures := r.requiredFailures(); failures != "" {
		w.WriteString(style.Red(requiredLabel+":") + " " + terminal.Line(failures) + "\n")
	}
	w.WriteString("Overall: " + verdict + "\n")
	return w.String()
}

// step writes the detail under the title, or with brief beside it.
func (w *textWriter) step(s Step, brief bool) {
	const titleWidth = 21
	if brief {
		w.writeIndented(w.status(s.Status)+"  "+terminal.Pad(terminal.Line(s.Title), titleWidth)+" ", indent+strings.Repeat(" ", titleWidth+1), cmp.Or(s.Detail, "-"))
		return
	}
	w.writeIndented(w.status(s.Status)+"  ", indent, terminal.Line(s.Title))
	w.writeIndented(indent, indent, s.Detail)
}

func (w *textWriter) clients(r *Report) {
	if len(r.Clients) == 0 {
		return
	}
	w.WriteString(w.style.Bold("Clients") + "\n")
	if r.CauseFirst {
		w.briefVerdicts(r)
	} else {
		w.verdicts(r.Clients, r.Required)
	}
	w.blankLine()
}

// AsError returns a root cause as the text of an error: the first lines of a report, less the clients and the link.
func (f Finding) AsError() string {
	f.Breaks, f.Spec = nil, ""
	if f.Remedy.Choice == ChooseSignIn {
		f.Remedy = Remedy{} // its flag is the doctor's alone
	}
	w := &textWriter{}
	w.cause("", f)
	return strings.TrimSpace(w.String())
}

func (w *textWriter) cause(label string, f Finding) {
	const margin = "  "
	f.Fix = ShowLineBreaks(f.Fix)
	w.writeIndented(w.style.Red(w.style.Bold(label))+" ", strings.Repeat(" ", len(label)+1), terminal.Line(f.Title+" ["+f.Code+"]"))
	w.details(f, margin)
}

func (w *textWriter) blankLine() {
	if w.Len() > 0 && !strings.HasSuffix(w.String(), "\n\n") {
		w.WriteString("\n")
	}
}

func (w *textWriter) status(s Status) string {
	switch s {
	case Pass:
		return w.style.Green(s.label())
	case Warn:
		return w.style.Yellow(s.label())
	case Fail:
		return w.style.Red(s.label())
	}
	return w.style.Dim(s.label())
}

// writeIndented writes untrusted text after first, and its further lines after rest. The indentation keeps
// them from looking like the report's own lines.
func (w *textWriter) writeIndented(first, rest, text string) {
	text = strings.TrimSpace(text)
	if text == "" {
		return
	}
	width := 0
	if w.style.Width > 0 {
		width = max(w.style.Width-len(rest), 20)
	}
	for _, line := range terminal.Wrap(terminal.Safe(text), width) {
		w.WriteString(strings.TrimRight(first+line, " ") + "\n")
		first = rest
	}
}

// ShowLineBreaks writes each line feed as \n, so that a server's text cannot start a line of its own.
func ShowLineBreaks(text string) string { return strings.ReplaceAll(text, "\n", `\n`) }

func (w *textWriter) finding(f Finding) {
	f.Fix = ShowLineBreaks(f.Fix)
	// A detail may have lines of our own, so they stay unless it is about a name or key with a line break.
	if strings.Contains(f.Subject+f.Pointer, "\n") {
		f.Detail = ShowLineBreaks(f.Detail)
	}
	status, headline := w.status(f.Status), f.Title
	if rank(f) == noted {
		status = f.Label()
	}
	if f.Code != "" {
		headline += " [" + f.Code + "]"
	}
	if f.Accepted != "" {
		status, headline = w.style.Dim(f.Status.label()), headline+" (accepted: "+f.Accepted+")"
	}
	w.writeIndented(status+"  ", indent, terminal.Line(headline))
	if f.Notable() && f.Accepted == "" {
		w.details(f, indent)
		w.blankLine()
		return
	}
	if f.Status != Pass {
		w.labelled(indent, fact{"At", terminal.Visible(f.place())})
	}
	if f.Accepted == "" {
		w.writeIndented(indent, indent, f.Detail)
		w.labelled(indent, Finding{Notes: f.Notes}.advice()...)
	}
}

func (w *textWriter) details(f Finding, margin string) {
	w.labelled(margin, fact{"At", terminal.Visible(f.place())})
	w.writeIndented(margin, margin, f.Detail)
	for line := range strings.Lines(terminal.Safe(f.Excerpt)) {
		w.WriteString(margin + w.style.Dim("|") + strings.TrimRight(" "+line, " \n") + "\n")
	}
	w.comparison(f, margin)
	w.labelled(margin, f.advice()...)
	w.test(f.Test, margin)
	if f.Spec != "" { // never wrapped, so that it can be clicked
		w.WriteString(margin + "Spec: " + w.style.Dim(terminal.Line(f.Spec)) + "\n")
	}
}

// test writes a test file so that it can be copied: it is never wrapped, and YAML allows the margin.
func (w *textWriter) test(file, margin string) {
	switch {
	case len(file) > maxShownTest:
		w.WriteString(margin + "Test: " + longTest + "\n")
	case file != "":
		w.WriteString(margin + "Test:\n")
		for line := range strings.Lines(terminal.Safe(file)) {
			w.WriteString(margin + "  " + strings.TrimSuffix(line, "\n") + "\n")
		}
	}
}

func (w *textWriter) labelled(margin string, facts ...fact) {
	for _, f := range facts {
		if f.label == remedyLabel { // never wrapped, so that it can be copied
			w.WriteString(margin + f.label + ": " + terminal.Line(f.value) + "\n")
			continue
		}
		w.writeIndented(margin+f.label+": ", margin+strings.Repeat(" ", len(f.label)+2), f.value)
	}
}

// comparison writes the expected and the found value, with the characters that differ in reverse
// colours or above carets. Values that have little in common get no marks.
func (w *textWriter) comparison(f Finding, margin string) {
	want, got := Mark(f.Expected, f.Found)
	shared := 0
	for _, span := range want {
		if !span.Differs {
			shared += len(span.Text)
		}
	}
	alike := 2*shared >= min(len(f.Expected), len(f.Found)) && shared > 0
	side := func(label string, spans []Span, paint func(string) string) {
		line, carets := "", ""
		for _, span := range spans {
			text, mark := terminal.Visible(span.Text), " "
			width := terminal.Width(text)
			if span.Differs && alike {
				text, mark = paint(w.style.Reverse(text)), "^"
			}
			carets += strings.Repeat(mark, width)
			line += text
		}
		if line != "" {
			w.WriteString(margin + label + line + "\n")
		}
		carets = strings.TrimRight(carets, " ")
		if carets != "" && !w.style.Color {
			w.WriteString(margin + strings.Repeat(" ", len(label)) + carets + "\n")
		}
	}
	side("Expected: ", want, w.style.Green)
	side("Found:    ", got, w.style.Red)
}

// foldedNames is how many subjects a folded finding names.
const foldedNames = 10

// folded returns the findings for a reader, failures first. With FoldAfter, the findings of one
// code past that number become one. So do that many skips with the same reason.
func (r *Report) folded() []Finding {
	sorted := FailuresFirst(r.Findings)
	if r.FoldAfter == 0 {
		return sorted
	}
	type groupKey struct {
		rank int
		text string
	}
	keyOf := func(f Finding) groupKey {
		if f.Status == Skip {
			return groupKey{rank(f), f.Detail}
		}
		return groupKey{rank(f), f.Code}
	}
	groups := map[groupKey][]Finding{}
	for _, f := range sorted {
		groups[keyOf(f)] = append(groups[keyOf(f)], f)
	}
	var shown []Finding
	for _, f := range sorted {
		group := groups[keyOf(f)]
		delete(groups, keyOf(f))
		switch {
		case len(group) <= r.FoldAfter+1:
			shown = append(shown, group...)
		case f.Status == Skip:
			codes := names(group, len(group), func(f Finding) string { return f.Code })
			shown = append(shown, Finding{Status: Skip, Title: fmt.Sprintf("%d rules: %s", len(group), f.Detail), Detail: codes})
		default:
			shown = append(append(shown, group[:r.FoldAfter]...), remainder(group[:r.FoldAfter], group[r.FoldAfter:]))
		}
	}
	return shown
}

// remainder returns the finding that stands for those of a code that are not shown.
func remainder(shown, rest []Finding) Finding {
	first := rest[0]
	all := Finding{Code: first.Code, Status: first.Status, Accepted: first.Accepted, SDK: first.SDK,
		Title:  fmt.Sprintf("And %d more like these, which the JSON report lists.", len(rest)),
		Detail: names(rest, foldedNames, func(f Finding) string { return terminal.Visible(f.Subject) })}
	for _, f := range rest {
		all.AddBreaks(f.Breaks)
		if !slices.ContainsFunc(shown, func(other Finding) bool { return other.Fix == f.Fix }) {
			all.Notes = []string{"The fixes above do not cover all of them."}
		}
	}
	return all
}

func names(findings []Finding, most int, name func(Finding) string) string {
	var all []string
	for _, f := range findings {
		if text := name(f); text != "" && !slices.Contains(all, text) {
			if len(all) == most {
				return strings.Join(all, ", ") + ", …"
			}
			all = append(all, text)
		}
	}
	return strings.Join(all, ", ")
}
