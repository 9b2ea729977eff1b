package transcript

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"mcpscope/internal/text/terminal"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/limit"
)

// StderrLine is a line that a server's process wrote to stderr, without its end.
type StderrLine struct {
	At   time.Duration `json:"atNs"` // since Entry.Started; negative if the process wrote before its first message
	Text string        `json:"text"`
	// Skipped is how many lines before this one were not kept.
	Skipped int `json:"skippedBefore,omitempty"`
}

// SkippedNote returns the words that stand for the lines left out before this one, or "".
func (l StderrLine) SkippedNote() string {
	switch l.Skipped {
	case 0:
		return ""
	case 1:
		return "… (1 line was not kept)"
	}
	return fmt.Sprintf("… (%d lines were not kept)", l.Skipped)
}

// ReplyGrace is how long after a reply a line still counts as written during the request. stderr is another
// pipe, so it may be read later.
const ReplyGrace = 250 * time.Millisecond

// An entry keeps the first and the last lines that came during its request, and as much of what came after it.
const (
	stderrHeadBytes    = 32 << 10
	stderrTailBytes    = 96 << 10
	maxStderrBytes     = 2 * (stderrHeadBytes + stderrTailBytes)
	maxStderrLineBytes = 4000
	stderrLineOverhead = 32
	maxSkipped         = 1 << 30
)

func (l StderrLine) cost() int { return len(l.Text) + stderrLineOverhead }

// StderrBytes returns about how much memory the lines take.
func StderrBytes(lines []StderrLine) (n int) {
	for _, l := range lines {
		n += l.cost()
	}
	return n
}

// stderrWindow keeps the first and the last of any number of lines.
type stderrWindow struct {
	head, tail           []StderrLine
	headBytes, tailBytes int
}

func (w *stderrWindow) add(l StderrLine) {
	if w.tail == nil && w.headBytes+l.cost() <= stderrHeadBytes {
		w.head, w.headBytes = append(w.head, l), w.headBytes+l.cost()
		return
	}
	w.tail, w.tailBytes = append(w.tail, l), w.tailBytes+l.cost()
	for w.tailBytes > stderrTailBytes {
		oldest := w.tail[0]
		w.tail, w.tailBytes = w.tail[1:], w.tailBytes-oldest.cost()
		w.tail[0].Skipped = min(w.tail[0].Skipped+oldest.Skipped+1, maxSkipped)
	}
}

func (w *stderrWindow) bytes() int { return w.headBytes + w.tailBytes }

// cutStderrLine takes a masked line, since it could cut a secret in two.
func cutStderrLine(text string) string {
	if len(text) > maxStderrLineBytes+len("…") {
		text = limit.Text(text, maxStderrLineBytes)
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// MaskOutput masks a line that a process has written. It drops the line's colours if they hide a secret, as a
// logger's do that colours a name apart from its value.
func MaskOutput(line string, known *redact.Secrets) string {
	line = known.Line(line)
	if plain := terminal.StripANSI(line); len(plain) < len(line) {
		if masked := known.Line(plain); masked != plain {
			return masked
		}
	}
	return line
}

// maskStderr also applies the bounds, since a file may hold anything.
func (e *Entry) maskStderr(known *redact.Secrets) {
	e.Stderr = slices.Clone(e.Stderr)
	for i, l := range e.Stderr {
		e.Stderr[i].Text, e.Stderr[i].Skipped = cutStderrLine(MaskOutput(l.Text, known)), min(max(l.Skipped, 0), maxSkipped)
	}
	if StderrBytes(e.Stderr) > maxStderrBytes {
		var w stderrWindow
		for _, l := range e.Stderr {
			w.add(l)
		}
		e.Stderr = slices.Concat(w.head, w.tail)
	}
}

// ExitInfo is how our own server's process ended while a request was waiting for its reply.
type ExitInfo struct {
	Exit
	Dir string `json:"dir,omitempty"` // its working folder
}

// exitKey is the member of Extra that holds an ExitInfo.
const exitKey = "exit"

// ExitInfo returns how the process ended, if that is why the entry's request got no reply.
func (e *Entry) ExitInfo() (info ExitInfo, found bool) {
	raw := e.Extra.Get(exitKey)
	if !raw.IsObject() || json.Unmarshal(raw, &info) != nil {
		return ExitInfo{}, false
	}
	info.Signal, info.Dir = boundText(info.Signal), boundText(info.Dir)
	return info, true
}

func (e *Entry) setExitInfo(info ExitInfo) {
	raw, _ := json.Marshal(info) // texts and numbers cannot fail
	e.Extra = e.Extra.With(exitKey, raw)
}

func (e *Entry) maskExitInfo(known *redact.Secrets) {
	if info, found := e.ExitInfo(); found {
		info.Signal, info.Dir = known.Text(info.Signal), known.Text(info.Dir)
		e.setExitInfo(info)
	}
}
