package present

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
	"time"

	"mcpscope/internal/text/terminal"
	"mcpscope/internal/transcript"
)

// Wire is a transcript.Sink that prints each exchange as it happens, with > before what is sent
// and < before what arrives. Lines carry the number of their exchange, since exchanges overlap.
type Wire struct {
	status *Status

	mu    sync.Mutex
	count int // of the exchanges so far
	shown map[string]*shownEntry
	ended []string // the ids of those in shown that have ended, oldest first
}

// endedKept is how many ended exchanges a Wire remembers. An entry can be put again soon after
// its end, and must not be printed twice.
const endedKept = 10_000

type shownEntry struct {
	number                int
	request, head, ending bool
	headerLines           map[transcript.Field]bool
}

func NewWire(status *Status) *Wire { return &Wire{status: status, shown: map[string]*shownEntry{}} }

func (w *Wire) Put(e *transcript.Entry) {
	w.mu.Lock()
	defer w.mu.Unlock()
	shown := w.shown[e.ID]
	if shown == nil {
		w.count++
		shown = &shownEntry{number: w.count, headerLines: map[transcript.Field]bool{}}
		w.shown[e.ID] = shown
	}
	requestMark, responseMark := ">", "<"
	if e.FromServer {
		requestMark, responseMark = responseMark, requestMark
	}
	if !shown.request && e.Request.Method != "" {
		w.print(shown, requestMark, e.Request.Method+" "+e.Request.URL)
	}
	// The HTTP client adds fields of its own, which are known only once they are written.
	for _, field := range e.Request.Header {
		if !shown.ending && !shown.headerLines[field] {
			shown.headerLines[field] = true
			w.print(shown, requestMark, field.Name+": "+field.Value)
		}
	}
	if !shown.request {
		shown.request = true
		w.print(shown, requestMark, string(e.Request.Body))
	}
	if r := e.Response; r != nil && r.Status != 0 && !shown.head {
		shown.head = true
		w.print(shown, responseMark, fmt.Sprintf("%s %d %s", r.Proto, r.Status, r.StatusText))
		for _, field := range r.Header {
			w.print(shown, responseMark, field.Name+": "+field.Value)
		}
	}
	if e.Outcome != transcript.Pending && !shown.ending {
		shown.ending, shown.headerLines = true, nil
		w.printEnding(shown, responseMark, e)
		w.ended = append(w.ended, e.ID)
	}
	if len(w.ended) > endedKept {
		delete(w.shown, w.ended[0])
		w.ended = w.ended[1:]
	}
}

func (w *Wire) printEnding(shown *shownEntry, mark string, e *transcript.Entry) {
	if e.Response != nil {
		w.print(shown, mark, string(e.Response.Body))
	}
	if e.Failure != nil {
		w.print(shown, "*", e.Failure.Kind+": "+e.Failure.Message)
	} else if e.Response != nil && !e.FromServer {
		w.print(shown, "*", fmt.Sprintf("%s in %s", e.Outcome, e.Timings.Total().Round(10*time.Microsecond)))
	}
}

func (w *Wire) Append(e *transcript.Entry, event transcript.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if shown := w.shown[e.ID]; shown != nil {
		w.print(shown, "<", string(bytes.TrimSpace(event.Raw)))
	}
}

// SetStderr does nothing, since Stderr has printed each line as it came.
func (w *Wire) SetStderr(string, []transcript.StderrLine) {}

// Stderr prints a line of a server's stderr.
func (w *Wire) Stderr(line string) {
	w.status.writeNow(w.status.style.Dim("stderr") + " " + terminal.Safe(line))
}

func (w *Wire) print(shown *shownEntry, mark, text string) {
	text = strings.TrimRight(text, "\r\n")
	if text == "" {
		return
	}
	paint := w.status.style.Dim
	switch mark {
	case ">":
		paint = w.status.style.Cyan
	case "<":
		paint = w.status.style.Green
	}
	prefix := paint(fmt.Sprintf("%4d %s", shown.number, mark)) + " "
	w.status.writeNow(prefix + strings.ReplaceAll(terminal.Safe(text), "\n", "\n"+prefix))
}
