package lineedit

import (
	"bufio"
	"strings"
	"unicode"

	"github.com/clipperhouse/uax29/v2/graphemes"
)

// line is the text that is being typed.
type line struct {
	text   string
	cursor int    // in bytes
	killed string // for Ctrl-Y
}

// press acts on a key as readline does.
func (l *line) press(key string, history *historyCursor) {
	switch key {
	case "\x1b[D", "\x1bOD", "\x02":
		l.cursor = l.previous()
	case "\x1b[C", "\x1bOC", "\x06":
		l.cursor = l.next()
	case "\x1b[1;5D", "\x1b[1;3D", "\x1bb":
		l.cursor = l.wordStart(isPunctuation)
	case "\x1b[1;5C", "\x1b[1;3C", "\x1bf":
		l.cursor = l.wordEnd()
	case "\x1b[H", "\x1bOH", "\x1b[1~", "\x1b[7~", "\x01":
		l.cursor = 0
	case "\x1b[F", "\x1bOF", "\x1b[4~", "\x1b[8~", "\x05":
		l.cursor = len(l.text)
	case "\x1b[A", "\x1bOA", "\x10":
		history.move(l, -1)
	case "\x1b[B", "\x1bOB", "\x0e":
		history.move(l, +1)
	case "\x12":
		history.search(l)
		return
	case "\x7f", "\b":
		l.remove(l.previous(), l.cursor)
	case "\x1b[3~", "\x04":
		l.remove(l.cursor, l.next())
	case "\x17":
		l.killed = l.remove(l.wordStart(unicode.IsSpace), l.cursor)
	case "\x1b\x7f":
		l.killed = l.remove(l.wordStart(isPunctuation), l.cursor)
	case "\x1bd":
		l.killed = l.remove(l.cursor, l.wordEnd())
	case "\x15":
		l.killed = l.remove(0, l.cursor)
	case "\x0b":
		l.killed = l.remove(l.cursor, len(l.text))
	case "\x19":
		l.insert(l.killed)
	default:
		if !strings.ContainsFunc(key, unicode.IsControl) {
			l.insert(key)
		}
	}
	history.searching = false
}

func (l *line) insert(text string) {
	l.text = l.text[:l.cursor] + text + l.text[l.cursor:]
	l.cursor += len(text)
}

func (l *line) remove(from, to int) (removed string) {
	removed = l.text[from:to]
	l.text, l.cursor = l.text[:from]+l.text[to:], from
	return removed
}

func (l *line) previous() int {
	start := 0
	for g := graphemes.FromString(l.text[:l.cursor]); g.Next(); {
		start = g.Start()
	}
	return start
}

func (l *line) next() int {
	if g := graphemes.FromString(l.text[l.cursor:]); g.Next() {
		return l.cursor + g.End()
	}
	return l.cursor
}

func isPunctuation(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r)
}

func (l *line) wordStart(separates func(rune) bool) int {
	before := strings.TrimRightFunc(l.text[:l.cursor], separates)
	return len(strings.TrimRightFunc(before, func(r rune) bool { return !separates(r) }))
}

func (l *line) wordEnd() int {
	after := strings.TrimLeftFunc(l.text[l.cursor:], isPunctuation)
	return len(l.text) - len(strings.TrimLeftFunc(after, func(r rune) bool { return !isPunctuation(r) }))
}

// historyCursor moves through earlier lines. Its last line is the one being typed, so that is not lost.
type historyCursor struct {
	lines     []string
	at        int
	searching bool
	query     string
}

func (h *historyCursor) move(l *line, by int) {
	if to := h.at + by; to >= 0 && to < len(h.lines) {
		h.lines[h.at], h.at = l.text, to
		l.text, l.cursor = h.lines[to], len(h.lines[to])
	}
}

// search goes back to the next line that contains what had been typed when the search began.
func (h *historyCursor) search(l *line) {
	if !h.searching {
		h.searching, h.query = true, l.text
	}
	for i := h.at - 1; i >= 0; i-- {
		if strings.Contains(h.lines[i], h.query) {
			h.move(l, i-h.at)
			return
		}
	}
}

const (
	escape        = '\x1b'
	keyPasteStart = "\x1b[200~"
	keyPasteEnd   = "\x1b[201~"
	// maxSequence ends an escape sequence that has no end of its own.
	maxSequence = 16
)

// readKey returns one character or one escape sequence.
func readKey(in *bufio.Reader) (string, error) {
	r, _, err := in.ReadRune()
	// A terminal sends a sequence in one piece, so an escape with nothing behind it is the key itself.
	if err != nil || r != escape || in.Buffered() == 0 {
		return string(r), err
	}
	r, _, err = in.ReadRune()
	sequence := string(escape) + string(r)
	if r != '[' && r != 'O' {
		return sequence, err
	}
	for len(sequence) < maxSequence {
		r, _, err = in.ReadRune()
		if err != nil {
			return "", err
		}
		sequence += string(r)
		if r >= '@' {
			break
		}
	}
	return sequence, nil
}
