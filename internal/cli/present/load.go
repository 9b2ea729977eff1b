package present

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"mcpscope/internal/check/load"
)

// loadBarWidth leaves room for the figures on a terminal of 80 columns.
const loadBarWidth = 10

// Load shows how far a load test is on the last line of a terminal.
func (s *Status) Load(p load.Progress) {
	if p.Doing != "" {
		s.Doing(p.Doing)
		return
	}
	if !s.terminal {
		return
	}
	done := int(loadBarWidth * p.Done)
	text := fmt.Sprintf("[%s%s] %.0f s, %s ok, %s failed, %s open", strings.Repeat("#", done), strings.Repeat(".", loadBarWidth-done),
		p.Seconds, humanize.Comma(int64(p.OK)), humanize.Comma(int64(p.Failed())), humanize.Comma(int64(p.Open)))
	if p.Requests > 0 {
		text += fmt.Sprintf(", %s/s, p99 %s", load.Rounded(p.Throughput), p.Latency.P99)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.draw(text)
}
