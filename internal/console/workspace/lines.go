package workspace

import (
	"cmp"
	"context"
	"time"

	"mcpscope/internal/console/calls"
	"mcpscope/internal/console/eventlog"
)

// replyGrace is how long after a reply a line still counts as the call's. stderr is another pipe, and may come later.
const replyGrace = 250 * time.Millisecond

// LinesDuring returns the newest lines of stderr and log messages that came while a call ran or just after its
// reply, oldest first, and how many there are in all.
func (c *Connection) LinesDuring(_ context.Context, s calls.Status, most int) (lines []eventlog.Line, total int) {
	var until time.Time
	if !s.Running {
		ended := s.Started.Add(cmp.Or(s.Took, s.Result.Took))
		until = ended.Add(replyGrace)
		for _, call := range c.Calls.All() {
			if next := call.Status().Started; call.ID != s.ID && next.After(ended) && next.Before(until) {
				until = next
			}
		}
	}
	return c.Log.Between(s.Started, until, most)
}
