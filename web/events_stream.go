package web

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"mcpscope/internal/console/feed"
)

// writeTimeout is how long a viewer may take to accept an update before its stream is dropped.
const writeTimeout = 30 * time.Second

// streamEvents tells a tab which topics have changed. The tab then fetches what it shows of them.
func (r *request) streamEvents() error {
	r.w.Header().Set("Content-Type", "text/event-stream")
	r.w.Header().Set("X-Accel-Buffering", "no")
	control := http.NewResponseController(r.w)
	r.ws.Watch(r.ctx, uint64(r.number("since", 0)), func(topics feed.Topics) error {
		// Not every ResponseWriter has deadlines, and the stream works without.
		_ = control.SetWriteDeadline(time.Now().Add(writeTimeout))
		if _, err := fmt.Fprintf(r.w, "retry: 1000\ndata: %s\n\n", strings.Join(topics.Names(), " ")); err != nil {
			return err
		}
		return control.Flush()
	})
	return nil
}

// keepAlive is how a hidden tab, which has no stream, keeps its connections from counting as idle.
func (r *request) keepAlive() error {
	r.w.WriteHeader(http.StatusNoContent)
	return nil
}
