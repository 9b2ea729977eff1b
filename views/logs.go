package views

import (
	"strings"

	"mcpscope/internal/mcp/eventlog"
	"mcpscope/internal/wire/limit"
)

// hangingIndent is the least indentation that is taken for the empty time and level columns of a logger such as Rich.
const hangingIndent = 16

// narrowTexts returns the text of each line for a narrow box: cut, and with no hanging indent. Lines keep their
// indentation relative to each other.
func narrowTexts(lines []eventlog.Line) []string {
	texts, indent := make([]string, len(lines)), logTextShown
	for i, line := range lines {
		texts[i] = limit.Text(line.Text, logTextShown)
		if n := len(texts[i]) - len(strings.TrimLeft(texts[i], " ")); n >= hangingIndent {
			indent = min(indent, n)
		}
	}
	spaces := strings.Repeat(" ", indent)
	for i, text := range texts {
		texts[i] = strings.TrimPrefix(text, spaces)
	}
	return texts
}

// drawsBox reports whether a line is part of a frame or a table, which cannot be read once it is wrapped.
func drawsBox(line string) bool {
	return strings.ContainsFunc(line, func(r rune) bool { return r >= '─' && r <= '╿' })
}
