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
	"mcpscope/internal/wire/rawjson"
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

// logLine returns an event as the log will show it.
func (s *shell) logLine(e mcp.Event) string {
	if !s.JSON {
		return present.EventLine(e, s.Out.Style) + "\n"
	}
	text, _ := rawjson.Marshal(present.LogEntryOfEvent(e)) // texts and a time cannot fail
	return string(text)
}

func (l *eventLog) add(line string, unseen bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines, l.size = append(l.lines, line), l.size+len(line)
	for l.size > maxLogBytes && len(l.lines) > 1 {
		l.size -= len(l.lines[0])
		l.lines[0], l.lines = "", l.lines[1:]
		l.dropped++
	}
	if unseen {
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

// take empties the log. dropped counts the lines that came before those.
func (l *eventLog) take() (lines []string, dropped int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	lines, dropped = l.lines, l.dropped
	l.lines, l.size, l.dropped, l.unseen = nil, 0, 0, 0
	return lines, dropped
}

func (s *shell) showLog(context.Context, string) error {
	lines, dropped := s.log.take()
	if s.JSON {
		if dropped > 0 {
			s.Status.Warn("%d earlier lines were dropped", dropped)
		}
		return s.Out.JSON(rawjson.Value("[" + strings.Join(lines, ",") + "]"))
	}
	if len(lines) == 0 {
		return s.say("No notifications are waiting.")
	}
	text := strings.Join(lines, "")
	if dropped > 0 {
		text = fmt.Sprintf("(%d earlier lines were dropped)\n", dropped) + text
	}
	_, err := io.WriteString(s.Out.To, text)
	return err
}
