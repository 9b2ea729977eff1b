package redact

import "strings"

// A logger such as Rich, which FastMCP uses, wraps its lines at 80 columns, also in the middle of a word.
const (
	shortestWrapped = 16
	// lineFrame is what such a logger draws around the text of a line.
	lineFrame = " \t\r│"
)

// Line is Text for a line of a process's output. It also masks each piece of a known value that was wrapped over
// several lines, unless the piece is shorter than MinValue.
func (s *Secrets) Line(line string) string {
	f := s.scanned(line, prose)
	// A mask on a piece would confirm a visitor's guess.
	if !f.fromOthers {
		for _, k := range f.values {
			if len(k.value) >= shortestWrapped && looksGenerated(k.value) {
				f.wrapped(k.value)
			}
		}
	}
	return f.mask()
}

func (f *finder) wrapped(value string) {
	for _, at := range occurrences(f.text, value[:MinValue]) {
		end := at + commonPrefix(f.text[at:], value)
		if end == len(f.text) || strings.IndexByte(lineFrame, f.text[end]) >= 0 {
			f.add(at, end)
		}
	}
	text := strings.TrimLeft(f.text, lineFrame)
	if len(text) < MinValue {
		return
	}
	start := len(f.text) - len(text)
	for _, at := range occurrences(value, text[:MinValue]) {
		n := commonPrefix(text, value[at:])
		if at+n == len(value) || strings.Trim(text[n:], lineFrame) == "" {
			f.add(start, start+n)
		}
	}
}

func commonPrefix(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
