package finding

import (
	"strings"

	"mcpscope/internal/text/terminal"
)

// VerdictsText returns a line for each verdict, as a report has them. required is as in a Report.
func VerdictsText(verdicts []Verdict, required []string, style terminal.Style) string {
	w := &textWriter{style: style}
	w.verdicts(verdicts, required)
	return escapeCICommands(w.String())
}

// The widths of the columns before the reason.
const (
	nameWidth  = len("typescript-sdk-v2  ")
	labelWidth = len("fails at authorize  ")
)

// verdicts gives each reason and fix once. A later client with the same ones refers to the first.
func (w *textWriter) verdicts(verdicts []Verdict, required []string) {
	margin := strings.Repeat(" ", nameWidth+labelWidth)
	narrow := w.style.Width > 0 && w.style.Width < len(margin)+40
	for i, v := range verdicts {
		label, why := terminal.Line(v.Label()), terminal.Line(v.Why())
		if v.Fix != "" {
			why += " Fix: " + terminal.Line(v.Fix)
		}
		if first := SameAs(verdicts, i); first != "" {
			why = "Same as " + terminal.Line(first) + "."
		}
		if v.leftOut(required) {
			why = "Not counted, since the server is not offered to it. " + why
		}
		start := terminal.Pad(terminal.Line(v.Name), nameWidth) + w.paintVerdict(v, label)
		if why == "" || narrow {
			w.WriteString(start + "\n")
			w.writeIndented(indent, indent, why)
			continue
		}
		w.writeIndented(start+strings.Repeat(" ", max(1, labelWidth-len(label))), margin, why)
	}
}

// briefVerdicts gives the clients with one verdict one line. A reason is left out where the root cause is that.
func (w *textWriter) briefVerdicts(r *Report) {
	margin := strings.Repeat(" ", labelWidth)
	for _, group := range r.ClientGroups() {
		label := terminal.Line(group.Label())
		text := strings.Join(group.Names, ", ") + ". " + group.Why()
		w.writeIndented(w.paintVerdict(group.Verdict, label)+strings.Repeat(" ", max(1, labelWidth-len(label))), margin, terminal.Line(text))
	}
}

func (w *textWriter) paintVerdict(v Verdict, text string) string {
	switch {
	case v.Verdict == Works:
		return w.style.Green(text)
	case v.Verdict == Degraded:
		return w.style.Yellow(text)
	case v.Verdict == Fails && !v.OutOfReach:
		return w.style.Red(text)
	}
	return w.style.Dim(text)
}
