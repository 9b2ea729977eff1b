package present

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"mcpscope/internal/check/replay"
	"mcpscope/internal/finding"
	"mcpscope/internal/text/terminal"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// How much is shown of what changed from one call to the next.
const (
	shownChanges    = 20
	shownDiffLines  = 30
	shownValueBytes = 120
)

// Divider writes a rule with a title in it.
func (s *Status) Divider(title string) {
	width := min(cmp.Or(s.style.Width, 80), 100)
	title = terminal.Line(title)
	s.write(s.style.Cyan("── " + title + " " + strings.Repeat("─", max(width-terminal.Width(title)-5, 2))))
}

// Prompt writes a question, and leaves its line open for the answer.
func (s *Status) Prompt(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, _ = io.WriteString(s.to, s.style.Bold(terminal.Visible(fmt.Sprintf(format, args...))))
}

// ResultChanges writes how a result differs from the one before.
func (s *Status) ResultChanges(changes []replay.Difference) {
	if len(changes) == 0 {
		s.write(s.style.Dim("The result is the same as before."))
		return
	}
	changes = replay.WithoutCopies(changes)
	lines := []string{s.style.Bold("Changed in the result:")}
	for _, d := range changes[:min(len(changes), shownChanges)] {
		place := "  " + terminal.Visible(limit.Text(s.masked(cmp.Or(strings.TrimPrefix(d.Pointer, "/result"), "result")), shownValueBytes))
		if d.LayoutOnly {
			lines = append(lines, place+"  the same JSON, with other white space or another key order")
			continue
		}
		if diff := d.Lines(); diff != nil {
			lines = append(append(lines, place), s.diffLines(diff)...)
			continue
		}
		lines = append(lines, place+"  "+s.beforeAndNow(finding.Contrast(s.maskedValue(d.Recorded), s.maskedValue(d.Live), shownValueBytes)))
	}
	if len(changes) > shownChanges {
		lines = append(lines, "  and more")
	}
	s.write(strings.Join(lines, "\n"))
}

// maskedValue masks a value before it is cut, since a part of a secret would not be recognised.
func (s *Status) maskedValue(v rawjson.Value) rawjson.Value {
	s.mu.Lock()
	scrub := s.scrub
	s.mu.Unlock()
	if scrub == nil || !v.Exists() {
		return v
	}
	text := scrub(v.String())
	if masked, err := rawjson.Parse([]byte(text), 0); err == nil {
		return masked
	}
	return rawjson.String(text)
}

func (s *Status) beforeAndNow(before, now string) string {
	return s.style.Red(terminal.Visible(before)) + " → " + s.style.Green(terminal.Visible(now))
}

func (s *Status) diffLines(diff []string) []string {
	var lines []string
	for _, line := range diff[:min(len(diff), shownDiffLines)] {
		line = limit.Text(s.masked(line), shownValueBytes)
		switch {
		case strings.HasPrefix(line, "+"):
			line = s.style.Green(line)
		case strings.HasPrefix(line, "-"):
			line = s.style.Red(line)
		default:
			line = s.style.Dim(line)
		}
		lines = append(lines, "    "+line)
	}
	if more := len(diff) - shownDiffLines; more > 0 {
		lines = append(lines, fmt.Sprintf("    and %d more lines", more))
	}
	return lines
}

// ToolChanges writes how a tool's definition differs from the one before, if it does.
func (s *Status) ToolChanges(changes []finding.Finding) {
	if len(changes) == 0 {
		return
	}
	lines := []string{s.style.Bold("Changed in the tool:")}
	for _, f := range changes[:min(len(changes), shownChanges)] {
		f = f.Masked(s.masked)
		line := "  " + terminal.Line(f.Title)
		if f.Status == finding.Fail {
			line += " " + s.style.Red("This breaks callers.")
		}
		lines = append(lines, line)
		if f.Expected+f.Found != "" {
			lines = append(lines, "    "+s.beforeAndNow(f.Expected, f.Found))
		}
	}
	if len(changes) > shownChanges {
		lines = append(lines, "  and more")
	}
	s.write(strings.Join(lines, "\n"))
}
