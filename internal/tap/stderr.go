package tap

import (
	"bytes"
	"io"
	"os"
	"os/exec"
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
	lines   []string // the first and the last since take
	skipped int
	partial []byte // a line that has not ended, such as a prompt
	due     bool   // a step that takes them is on its way
	taken   time.Time
}

// add takes a piece of the stream. It reports whether a step must be queued, and after how long.
func (l *stderrLog) add(piece []byte) (queue bool, after time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for line := range bytes.Lines(piece) {
		l.partial = append(l.partial, line[:min(len(line), stderrLineBytes-len(l.partial))]...)
		if line[len(line)-1] != '\n' {
			break
		}
		l.lines, l.partial = append(l.lines, string(bytes.TrimRight(l.partial, "\r\n"))), l.partial[:0]
		if excess := len(l.lines) - transcript.MaxStderrLines; excess >= transcript.MaxStderrLines {
			l.lines = append(l.lines[:transcript.FirstStderrLines], l.lines[transcript.FirstStderrLines+excess:]...)
			l.skipped += excess
		}
	}
	queue, l.due = !l.due, true
	return queue, stderrDelay - time.Since(l.taken)
}

func (l *stderrLog) take() (lines []string, skipped int, partial string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	lines, skipped = l.lines, l.skipped
	l.lines, l.skipped, l.due, l.taken = nil, 0, false, time.Now()
	return lines, skipped, string(l.partial)
}

// passStderr forwards the stream until it ends. It reads on if the client has closed its end, since a server
// must not die of a log line that nobody wants.
func (t *Tap) passStderr(to io.Writer, from io.Reader) {
	buffer := make([]byte, 16<<10)
	for {
		n, err := from.Read(buffer)
		if n > 0 {
			if queue, after := t.stderr.add(buffer[:n]); queue {
				time.AfterFunc(after, func() { t.queue.push(0, t.recordProcess) })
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

// recordProcess writes what is known of the process now. It runs on the goroutine that records.
func (t *Tap) recordProcess() {
	lines, skipped, partial := t.stderr.take()
	t.process.SkippedLines += skipped
	for _, line := range lines {
		t.process.AddStderr(t.recorder.Scrub(line))
	}
	p := t.process
	if partial != "" {
		p.Stderr = append([]string(nil), p.Stderr...)
		p.AddStderr(t.recorder.Scrub(partial))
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
