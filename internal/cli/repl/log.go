package repl

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"mcpscope/internal/cli/present"
	"mcpscope/internal/mcp"
	"mcpscope/internal/text/terminal"
)

const (
	// maxLogBytes bounds the log. Past it the oldest lines go.
	maxLogBytes = 16 << 20
	// redrawPause merges the redraws of the prompt in a flood of notifications.
	redrawPause = 20 * time.Millisecond
)

// eventLog holds what has come since it was last shown. It is safe for concurrent use.
type eventLog struct {
	mu         sync.Mutex
	lines      []string
	size       int
	dropped    int
	unseen     int // lines of stderr do not count
	nextRedraw time.Time
}

func (l *eventLog) add(e mcp.Event, style terminal.Style, unseen bool) {
	line := present.EventLine(e, style) + "\n"
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines, l.size = append(l.lines, line), l.size+len(line)
	for l.size > maxLogBytes && len(l.lines) > 1 {
		l.size -= len(l.lines[0])
		l.lines[0], l.lines = "", l.lines[1:]
		l.dropped++
	}
	if unseen && e.Kind != mcp.Stderr {
		l.unseen++
	}
}

func (l *eventLog) waiting() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.unseen
}

// dueForRedraw reports whether no redraw is under way that would show the new count.
func (l *eventLog) dueForRedraw() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	if now.Before(l.nextRedraw) {
		return false
	}
	l.nextRedraw = now.Add(redrawPause)
	return true
}

// take empties the log and returns its text.
func (l *eventLog) take() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	text := strings.Join(l.lines, "")
	if l.dropped > 0 {
		text = fmt.Sprintf("(%d earlier lines were dropped)\n", l.dropped) + text
	}
	l.lines, l.size, l.dropped, l.unseen = nil, 0, 0, 0
	return text
}

func (s *shell) showLog(context.Context, string) error {
	text := s.log.take()
	if text == "" {
		return s.say("No notifications are waiting.")
	}
	_, err := io.WriteString(s.Out.To, text)
	return err
}
