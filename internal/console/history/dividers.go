package history

import (
	"context"
	"slices"
	"time"

	"mcpscope/internal/console/feed"
	"mcpscope/internal/transcript/store"
)

// divider marks a moment in a connection's transcript. It is not an entry, since nothing crossed the wire.
type divider struct {
	At   time.Time `json:"at"`
	Text string    `json:"text"`
}

const (
	dividersResult = "dividers"
	maxDividers    = 200 // of one connection
)

// AddDivider marks the place before a connection's next entry. One caller at a time may add to a connection.
func (h *History) AddDivider(connection string, at time.Time, text string) {
	var all []divider
	h.Result(context.Background(), dividersResult, connection, &all)
	h.PutResult(dividersResult, connection, connection, append(all[max(0, len(all)+1-maxDividers):], divider{at, text}))
	h.feed.Changed(feed.Transcript)
}

// Dividers has the text of each divider, by the id of the first line after it.
type Dividers map[string]string

// Dividers returns those that stand between two of the lines, which are newest first.
func (h *History) Dividers(ctx context.Context, lines []store.Line) Dividers {
	found, stored, previous := Dividers{}, map[string][]divider{}, map[string]time.Time{}
	for _, l := range slices.Backward(lines) {
		before, isLater := previous[l.Connection]
		previous[l.Connection] = l.Started
		if !isLater {
			var all []divider
			h.Result(ctx, dividersResult, l.Connection, &all)
			stored[l.Connection] = all
			continue
		}
		for _, d := range stored[l.Connection] {
			if d.At.After(before) && !d.At.After(l.Started) {
				found[l.ID] = d.Text
			}
		}
	}
	return found
}
