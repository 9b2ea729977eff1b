package workspace

import (
	"context"
	"time"

	"mcpscope/internal/console/calls"
	"mcpscope/internal/mcp/eventlog"
	"mcpscope/internal/transcript"
)

// LinesDuring returns the newest lines of stderr and log messages that came while a call ran or just after its
// reply, oldest first, and how many there are in all. A line that is read from the transcript has no Number.
// Of a restricted server, stderr is left out.
func (c *Connection) LinesDuring(ctx context.Context, s calls.Status, most int) (lines []eventlog.Line, total int) {
	window := eventlog.Window{Limit: most, NoStderr: c.Status().Restricted}
	if s.Running || c.Calls.Get(s.ID) != nil && c.Log.HasAllSince(s.Started) {
		window.From, window.Until = s.Started, c.endOfLines(s)
		return c.Log.During(window)
	}
	stored, _ := c.Traffic.LogDuring(ctx, s) // the page says why the store cannot be read
	var log eventlog.Log
	for _, e := range stored.Events {
		log.Add(e)
	}
	lines, total = log.During(window)
	for i := range lines {
		lines[i].Number = 0
	}
	return lines, total + stored.Missing
}

// endOfLines returns when the lines of a call in memory end, or zero while it runs.
func (c *Connection) endOfLines(s calls.Status) (until time.Time) {
	if s.Running {
		return until
	}
	ended := s.Started.Add(s.Took)
	until = ended.Add(transcript.ReplyGrace)
	starts := []time.Time{c.Status().Started}
	for _, call := range c.Calls.All() {
		starts = append(starts, call.Status().Started)
	}
	for _, start := range starts {
		if start.After(ended) && start.Before(until) {
			until = start
		}
	}
	return until
}
