package terminal

import (
	"strings"

	"github.com/clipperhouse/uax29/v2/graphemes"
	"github.com/mattn/go-runewidth"
)

// Width returns the columns that one line of safe text without colour takes up.
func Width(text string) int { return runewidth.StringWidth(text) }

// Pad adds spaces to text up to width columns.
func Pad(text string, width int) string {
	return text + strings.Repeat(" ", max(0, width-Width(text)))
}

// Truncate shortens text to width columns, with an ellipsis. A width of 0 is no limit.
func Truncate(text string, width int) string {
	if width <= 0 || len(prefix(text, width)) == len(text) {
		return text
	}
	return prefix(text, width-Width("…")) + "…"
}

// prefix returns as many whole characters as fit in width.
func prefix(text string, width int) string {
	for g := graphemes.FromString(text); g.Next(); {
		width -= Width(g.Value())
		if width < 0 {
			return text[:g.Start()]
		}
	}
	return text
}

// Wrap breaks safe text into lines of at most width columns, at spaces where it can. A width of 0
// breaks only where the text does.
func Wrap(text string, width int) []string {
	var lines []string
	for line := range strings.SplitSeq(strings.ReplaceAll(text, "\t", "    "), "\n") {
		for width > 0 {
			head := prefix(line, max(width, 2))
			if head == line || head == "" {
				break
			}
			space := strings.LastIndexByte(line[:len(head)+1], ' ')
			if space > 0 && strings.TrimSpace(head[:space]) != "" {
				head = head[:space]
			}
			lines = append(lines, strings.TrimRight(head, " "))
			line = strings.TrimLeft(line[len(head):], " ")
		}
		lines = append(lines, line)
	}
	return lines
}
