package lineedit

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"mcpscope/internal/text/terminal"
)

// maxShown is how many candidates are listed.
const maxShown = 100

// complete extends the line as far as the candidates agree, and else lists them.
func (e *Editor) complete() {
	if e.Complete == nil {
		return
	}
	// The lock is not held, since finding candidates may print.
	before := e.line.text[:e.line.cursor]
	start, candidates := e.Complete(before)
	if len(candidates) == 0 {
		e.Refresh()
		return
	}
	if common := commonPrefix(candidates); len(candidates) == 1 || len(common) > len(before)-start {
		e.change(func() {
			e.line.remove(start, e.line.cursor)
			e.line.insert(common)
		})
		return
	}
	_, _ = io.WriteString(e.Above(e.screen), columns(candidates, e.width()))
}

func commonPrefix(texts []string) string {
	common := texts[0]
	for _, text := range texts[1:] {
		for !strings.HasPrefix(text, common) {
			_, size := utf8.DecodeLastRuneInString(common)
			common = common[:len(common)-size]
		}
	}
	return common
}

func columns(candidates []string, width int) string {
	cells, widest := make([]string, min(len(candidates), maxShown)), 0
	for i := range cells {
		cells[i] = terminal.Truncate(terminal.Line(candidates[i]), width-1)
		widest = max(widest, terminal.Width(cells[i])+2)
	}
	var text strings.Builder
	for i, cell := range cells {
		if (i+1)%max(width/widest, 1) == 0 || i == len(cells)-1 {
			text.WriteString(cell + "\n")
		} else {
			text.WriteString(terminal.Pad(cell, widest))
		}
	}
	if more := len(candidates) - len(cells); more > 0 {
		fmt.Fprintf(&text, "and %d more\n", more)
	}
	return text.String()
}
