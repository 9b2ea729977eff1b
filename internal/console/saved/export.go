package saved

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"time"

	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/har"
)

// Export writes saved calls as one HAR, for replay and mock.
func Export(out io.Writer, servers []Server) error {
	var all []*transcript.Entry
	written := map[string]bool{}
	var end time.Time
	for _, server := range servers {
		address := ""
		for _, call := range server.Calls {
			entries, _, err := har.ReadAll(bytes.NewReader(call.Request), har.Options{})
			if err != nil {
				return err
			}
			entries = slices.DeleteFunc(entries, func(e *transcript.Entry) bool { return written[e.ID] })
			if len(entries) == 0 {
				continue
			}
			// A replay goes by time, and calls may have been saved in another order than they were made.
			delay := max(0, end.Sub(slices.MinFunc(entries, func(a, b *transcript.Entry) int { return a.Started.Compare(b.Started) }).Started))
			for _, e := range entries {
				if e.Started = e.Started.Add(delay); e.Started.After(end) {
					end = e.Started.Add(time.Millisecond)
				}
				// The demo's port changes with each start.
				if server.demo && e.Method != "" {
					address = cmp.Or(address, e.Request.URL)
					e.Request.URL = address
				}
				all, written[e.ID] = append(all, e), true
			}
		}
	}
	return har.Write(out, transcript.All(all))
}
