package workspace

import (
	"context"

	"mcpscope/internal/connect"
	"mcpscope/internal/console/calls"
	"mcpscope/internal/console/traffic"
	"mcpscope/internal/transcript"
)

// The bounds on the search for an item's last call.
const (
	recordsRead     = 100
	connectionsRead = 5
)

// LastCallElsewhere returns the newest call that q selects on this browser's other connections to the same server.
func (c *Connection) LastCallElsewhere(ctx context.Context, q traffic.Earlier) (last calls.Status, found bool) {
	own, read := c.Status(), 0
	records, _ := c.ws.History.Connections(ctx, transcript.Live, recordsRead) // the page says why the store cannot be read
	q.Limit = 1
	for _, record := range records {
		if record.ID == c.ID || read == connectionsRead || record.Endpoint != own.Endpoint && own.Profile.Demo == "" {
			continue
		}
		p, _ := connect.DecodeProfile(record.Spec)
		if p.Demo != own.Profile.Demo || p.Target.Name != own.Profile.Target.Name || p.Target.Name == "" && p.Target.Dir != own.Profile.Target.Dir {
			continue
		}
		read++
		if earlier, _ := c.ws.History.Traffic(record.ID).EarlierCalls(ctx, q); len(earlier) > 0 && earlier[0].Started.After(last.Started) {
			last, found = earlier[0], true
		}
	}
	return last, found
}
