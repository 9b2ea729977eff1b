// Package eventlog keeps the newest notifications and stderr lines of one connection.
package eventlog

import (
	"slices"
	"strings"
	"sync"
	"time"

	"mcpscope/internal/mcp"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// A log keeps its newest lines within these bounds. Whole messages are in the transcript.
const (
	maxLines  = 50000
	maxBytes  = 8 << 20
	maxText   = 2000
	maxSource = 80
	maxLevel  = 20
)

// Line is a notification, a line of stderr, or a note of our own.
type Line struct {
	Number              int // from 1
	At                  time.Time
	Kind                mcp.EventKind
	Level, Source, Text string
	entry               string // the id of the transcript entry that holds its message, or ""
	isLogMessage        bool
}

// Log is a connection's lines. It is safe for concurrent use.
type Log struct {
	mu    sync.Mutex
	lines []Line
	total int
	bytes int
	// The bounds have removed so many lines since the last clearing, and the newest had this number.
	dropped, lastDropped int
	newestGone           time.Time // of the lines that were dropped or cleared
}

// Add appends an event. A line of stderr is kept whole, since the transcript has only the start of a long one.
func (l *Log) Add(e mcp.Event) {
	level, source, text := e.LineStart(2 * maxText)
	if e.Kind != mcp.Stderr {
		text = limit.Text(text, maxText)
	}
	line := Line{At: e.At, Kind: e.Kind, Level: limit.Text(level, maxLevel), Source: limit.Text(source, maxSource), Text: text}
	if e.Message != nil {
		line.entry = e.Message.Entry
	} else if e.Kind == mcp.Stderr {
		line.entry = e.Entry
	}
	line.isLogMessage = e.Kind == mcp.Notified && e.Message.Method == "notifications/message"
	l.mu.Lock()
	defer l.mu.Unlock()
	l.total++
	line.Number = l.total
	l.lines, l.bytes = append(l.lines, line), l.bytes+len(line.Text)
	for len(l.lines) > maxLines || l.bytes > maxBytes {
		l.bytes -= len(l.lines[0].Text)
		l.dropped, l.lastDropped, l.newestGone = l.dropped+1, l.lines[0].Number, l.lines[0].At
		l.lines[0] = Line{}
		l.lines = l.lines[1:]
	}
}

// Filter selects lines. A zero field selects all.
type Filter struct {
	Query  string // plain text, in any letter case
	Kind   mcp.EventKind
	Level  string // this one and those more severe; lines with no level are left out
	After  int    // a line's number, as Before is
	Before int
	Limit  int
}

// Page is the newest lines that a filter selects, oldest first.
type Page struct {
	Lines   []Line
	More    bool // older lines match too
	Total   int  // added, and not deleted since
	Dropped int  // of those, no longer kept
}

func (l *Log) Read(f Filter) Page {
	query, levels := strings.ToLower(f.Query), mcp.Levels()
	levels = levels[max(0, slices.Index(levels, f.Level)):]
	l.mu.Lock()
	defer l.mu.Unlock()
	page := Page{Total: len(l.lines) + l.dropped, Dropped: l.dropped}
	for _, line := range slices.Backward(l.lines) {
		if line.Number <= f.After {
			break
		}
		if f.Before > 0 && line.Number >= f.Before || f.Kind != "" && line.Kind != f.Kind || f.Level != "" && !slices.Contains(levels, line.Level) ||
			query != "" && !line.has(query) {
			continue
		}
		page.More = len(page.Lines) == f.Limit
		if page.More {
			break
		}
		page.Lines = append(page.Lines, line)
	}
	slices.Reverse(page.Lines)
	return page
}

// Window selects the lines of stderr and the log messages from one time until before another.
type Window struct {
	From, Until time.Time // a zero Until is no bound
	Limit       int
	NoStderr    bool
}

// During returns the newest lines in a window, oldest first, and how many it has in all.
func (l *Log) During(w Window) (lines []Line, total int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, line := range slices.Backward(l.lines) {
		wanted := line.isLogMessage || line.Kind == mcp.Stderr && !w.NoStderr
		if wanted && !line.At.Before(w.From) && (w.Until.IsZero() || line.At.Before(w.Until)) {
			total++
			if len(lines) < w.Limit {
				lines = append(lines, line)
			}
		}
	}
	slices.Reverse(lines)
	return lines, total
}

// HasAllSince reports whether neither the bounds nor ClearThrough have removed a line that came at a time or later.
func (l *Log) HasAllSince(from time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.newestGone.Before(from)
}

// Line returns the line with a number, if it is still kept.
func (l *Log) Line(number int) (Line, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	i, found := slices.BinarySearchFunc(l.lines, number, func(line Line, number int) int { return line.Number - number })
	if !found {
		return Line{}, false
	}
	return l.lines[i], true
}

// has looks for a lower-case text, also where JSON has escaped it.
func (l Line) has(query string) bool {
	text := l.Source + " " + l.Text
	return strings.Contains(strings.ToLower(text), query) ||
		strings.Contains(text, `\`) && strings.Contains(strings.ToLower(string(rawjson.AppendUnescaped(nil, []byte(text)))), query)
}

// ClearThrough removes the lines up to the one with a number. It returns how many those were, and the
// time of the newest.
func (l *Log) ClearThrough(number int) (n int, newest time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for ; n < len(l.lines) && l.lines[n].Number <= number; n++ {
		l.bytes, newest = l.bytes-len(l.lines[n].Text), l.lines[n].At
		l.newestGone = newest
	}
	l.lines, l.dropped = slices.Clone(l.lines[n:]), min(l.dropped, max(0, l.lastDropped-number))
	return n, newest
}

// Entries returns the ids of the transcript entries that the lines come from, each with the number of its newest line.
func (l *Log) Entries() map[string]int {
	l.mu.Lock()
	defer l.mu.Unlock()
	entries := map[string]int{}
	for _, line := range l.lines {
		entries[line.entry] = line.Number
	}
	delete(entries, "")
	return entries
}

// RemoveEntries takes a part of what Entries returned, and removes those lines. Newer ones stay.
func (l *Log) RemoveEntries(entries map[string]int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = slices.DeleteFunc(l.lines, func(line Line) bool {
		goes := line.Number <= entries[line.entry]
		if goes {
			l.bytes -= len(line.Text)
		}
		return goes
	})
}
