package web

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"mcpscope/internal/console/workspace"
)

// writePatience is how long a viewer may take to accept an update before its stream is dropped.
const writePatience = 30 * time.Second

// streamEvents tells a tab which topics have changed. The tab then fetches what it shows of them.
func (v *visit) streamEvents() error {
	v.w.Header().Set("Content-Type", "text/event-stream")
	v.w.Header().Set("X-Accel-Buffering", "no")
	control := http.NewResponseController(v.w)
	v.ws.Watch(v.ctx, uint64(v.number("since", 0)), func(topics workspace.Topics) error {
		// Not every ResponseWriter has deadlines, and the stream works without.
		_ = control.SetWriteDeadline(time.Now().Add(writePatience))
		if _, err := fmt.Fprintf(v.w, "retry: 1000\ndata: %s\n\n", strings.Join(topics.Names(), " ")); err != nil {
			return err
		}
		return control.Flush()
	})
	return nil
}

// stayAlive is how a hidden tab, which has no stream, keeps its connections from counting as idle.
func (v *visit) stayAlive() error {
	v.w.WriteHeader(http.StatusNoContent)
	return nil
}
