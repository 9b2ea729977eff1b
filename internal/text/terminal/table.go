package terminal

import (
	"io"
	"slices"
	"strings"
)

const (
	gap = "  "
	// narrowest is the width below which a column is no longer worth reading.
	narrowest = 10
	// maxPadding keeps one huge cell from padding every row of a table that has no width to fit.
	maxPadding = 80
	// maxCellLines is where a wrapped cell is cut short.
	maxCellLines = 6
)

// Table is rows of text in columns. Cells may come from a server: Write makes them safe.
type Table struct {
	Header []string // optional
	Rows   [][]string
}

func (t *Table) Add(cells ...string) { t.Rows = append(t.Rows, cells) }

// Write writes the table within the style's width. The widest columns shrink first. The first
// column, which names the row, shrinks last. A cell that does not fit wraps, for up to six lines.
// With no width each row is one whole line.
func (t Table) Write(to io.Writer, style Style) error {
	rows := slices.Clone(t.Rows)
	if t.Header != nil {
		rows = slices.Insert(rows, 0, t.Header)
	}
	var widths []int
	for r := range rows {
		rows[r] = slices.Clone(rows[r])
		for c, cell := range rows[r] {
			if c == len(widths) {
				widths = append(widths, 0)
			}
			rows[r][c] = Line(cell)
			widths[c] = max(widths[c], min(Width(rows[r][c]), max(style.Width, maxPadding)))
		}
	}
	if style.Width > 0 && len(widths) > 0 {
		fit(widths, style.Width-len(gap)*(len(widths)-1))
	}
	var b strings.Builder
	for r, row := range rows {
		for _, line := range layOut(row, widths, style.Width > 0) {
			line = Truncate(line, style.Width)
			if r == 0 && t.Header != nil {
				line = style.Bold(line)
			}
			b.WriteString(line + "\n")
		}
	}
	_, err := io.WriteString(to, b.String())
	return err
}

func fit(widths []int, room int) {
	for _, w := range widths {
		room -= w
	}
	// The first column counts for half its width until all the others are narrow.
	weight := func(c int) int {
		switch {
		case widths[c] <= narrowest:
			return widths[c]
		case c == 0:
			return narrowest + (widths[c]+1)/2
		}
		return narrowest + widths[c]
	}
	for ; room < 0; room++ {
		widest := 0
		for c := range widths {
			if weight(c) >= weight(widest) {
				widest = c
			}
		}
		if widths[widest] <= 2 {
			return
		}
		widths[widest]--
	}
}

func layOut(row []string, widths []int, wrap bool) []string {
	cells, height := make([][]string, len(row)), 1
	for c, cell := range row {
		cells[c] = []string{cell}
		if wrap {
			cells[c] = Wrap(Truncate(cell, (maxCellLines+1)*(widths[c]+1)), widths[c])
		}
		if last := maxCellLines - 1; len(cells[c]) > maxCellLines {
			cells[c] = append(cells[c][:last], Truncate(cells[c][last]+" …", widths[c]))
		}
		height = max(height, len(cells[c]))
	}
	lines := make([]string, height)
	for n := range lines {
		parts := make([]string, len(cells))
		for c, cell := range cells {
			if n < len(cell) {
				parts[c] = cell[n]
			}
			parts[c] = Pad(parts[c], widths[c])
		}
		lines[n] = strings.TrimRight(strings.Join(parts, gap), " ")
	}
	return lines
}
