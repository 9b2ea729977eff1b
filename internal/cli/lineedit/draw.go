package lineedit

import (
	"fmt"
	"strings"

	"github.com/clipperhouse/uax29/v2/graphemes"

	"mcpscope/internal/text/terminal"
)

// ClearScreen clears a terminal and puts the cursor at its top.
const ClearScreen = "\x1b[H\x1b[2J"

// erase returns the codes that remove the prompt and the line.
func (e *Editor) erase() string {
	codes := up(e.cursorRow) + "\r\x1b[J"
	e.cursorRow = 0
	return codes
}

func up(rows int) string {
	if rows <= 0 {
		return ""
	}
	return fmt.Sprintf("\x1b[%dA", rows)
}

// redraw needs the lock.
func (e *Editor) redraw() {
	if !e.editing {
		return
	}
	prompt, width := e.Prompt(), e.width()
	before, after := terminal.Safe(e.line.text[:e.line.cursor]), terminal.Safe(e.line.text[e.line.cursor:])
	cursor := position{}.advance(withoutColor(prompt)+before, width)
	end := cursor.advance(after, width)
	codes := e.erase() + prompt + before + after
	if end.column == 0 && end.row > 0 {
		codes += "\r\n" // a terminal stays on a full row until more comes
	}
	if cursor != end {
		codes += up(end.row-cursor.row) + fmt.Sprintf("\x1b[%dG", cursor.column+1)
	}
	e.cursorRow = cursor.row
	e.send(codes)
}

type position struct{ row, column int }

// advance returns where the cursor is after text. A wide character that does not fit starts the next row.
func (p position) advance(text string, width int) position {
	for g := graphemes.FromString(text); g.Next(); {
		columns := terminal.Width(g.Value())
		if p.column+columns > width {
			p = position{row: p.row + 1}
		}
		p.column += columns
		if p.column >= width {
			p = position{row: p.row + 1}
		}
	}
	return p
}

func withoutColor(text string) string {
	for {
		before, rest, found := strings.Cut(text, "\x1b[")
		if !found {
			return text
		}
		_, after, _ := strings.Cut(rest, "m")
		text = before + after
	}
}
