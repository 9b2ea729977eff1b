package tap

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"mcpscope/internal/transcript"
)

const (
	// stderrLineBytes is what is kept of a line until it is masked. It is well over what a Process keeps, so that
	// no secret is cut in the part that stays.
	stderrLineBytes = 8 << 10
	// stderrDelay is the least time between two writes of the Process, which holds all of its lines.
	stderrDelay = 100 * time.Millisecond
)

// stderrLog collects a server's stderr for the goroutine that records. It has bounds of its own, so that a
// server that logs much causes no gap in its messages.
type stderrLog struct {
	mu      sync.Mutex
	lines   []stderrLine // the first and the last of those that were not taken
	partial []byte       // a line that has not ended, such as a prompt
	due     bool         // a step that takes them is on its way
	queued  time.Time    // when the last such step was
}

type stderrLine struct {
	at      time.Time
	text    string
	skipped int // lines before it
}

// add takes a piece of the stream. It reports whether a step must be queued, and after how long.
func (l *stderrLog) add(piece []byte) (queue bool, after time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	for line := range bytes.Lines(piece) {
		l.partial = append(l.partial, line[:min(len(line), stderrLineBytes-len(l.partial))]...)
		if line[len(line)-1] != '\n' {
			break
		}
		l.lines, l.partial = append(l.lines, stderrLine{at: now, text: string(bytes.TrimRight(l.partial, "\r\n"))}), l.partial[:0]
		if excess := len(l.lines) - transcript.MaxStderrLines; excess >= transcript.MaxStderrLines {
			next := transcript.FirstStderrLines + excess
			for _, dropped := range l.lines[transcript.FirstStderrLines:next] {
				l.lines[next].skipped += dropped.skipped + 1
			}
			l.lines = slices.Delete(l.lines, transcript.FirstStderrLines, next)
		}
	}
	queue, l.due = !l.due, true
	return queue, stderrDelay - time.Since(l.queued)
}

// noteQueued returns the time up to which the step that is queued now takes the lines.
func (l *stderrLog) noteQueued() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.due, l.queued = false, time.Now()
	return l.queued
}

// take removes the lines up to a time.
func (l *stderrLog) take(until time.Time) []stderrLine {
	l.mu.Lock()
	defer l.mu.Unlock()
	n := slices.IndexFunc(l.lines, func(line stderrLine) bool { return line.at.After(until) })
	if n < 0 {
		n = len(l.lines)
	}
	taken := l.lines[:n:n]
	l.lines = l.lines[n:]
	return taken
}

func (l *stderrLog) unended() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return string(l.partial)
}

// passStderr forwards the stream until it ends. It reads on if the client has closed its end, since a server
// must not die of a log line that nobody wants.
func (t *Tap) passStderr(to io.Writer, from io.Reader) {
	buffer := make([]byte, 16<<10)
	for {
		n, err := from.Read(buffer)
		if n > 0 {
			if queue, after := t.stderr.add(buffer[:n]); queue {
				time.AfterFunc(after, func() {
					until := t.stderr.noteQueued()
					t.queue.push(0, func() { t.recordProcess(until) })
				})
			}
			if _, err := to.Write(buffer[:n]); err != nil {
				to = io.Discard
			}
		}
		if err != nil {
			return
		}
	}
}

// recordStderr records the lines up to a time, so that each goes with the request that came before it. It runs on
// the goroutine that records.
func (t *Tap) recordStderr(until time.Time) {
	for _, line := range t.stderr.take(until) {
		text := transcript.MaskOutput(line.text, t.recorder.Secrets())
		t.process.SkippedLines += line.skipped
		t.process.AddStderr(text)
		t.lines.AddStderr(line.at, text, line.skipped)
	}
}

// recordProcess writes what is known of the process at a time. It runs on the goroutine that records.
func (t *Tap) recordProcess(until time.Time) {
	t.recordStderr(until)
	t.lines.FlushStderr()
	p := t.process
	if partial := t.stderr.unended(); partial != "" {
		p.Stderr = slices.Clone(p.Stderr)
		p.AddStderr(transcript.MaskOutput(partial, t.recorder.Secrets()))
	}
	t.processRecorded = t.lines.SetProcess(p)
}

// handOver leaves the rest of the stream to cat, where there is one. A background process of the server would die
// of its next log line once the tap has ended.
func handOver(from *os.File, to io.Writer) {
	// The deadline ends our own reading. Windows has none for a pipe.
	if file, ok := to.(*os.File); ok && from.SetReadDeadline(time.Now()) == nil {
		cmd := exec.Command("cat")
		cmd.Stdin, cmd.Stdout = from, file
		_ = cmd.Start()
	}
}
