package workspace

import (
	"context"
	"net/http"
	"strings"
	"time"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
)

// Raw sends bytes as they were typed, waits up to patience for a reply, and returns the id of the
// exchange. Header lines that HTTP allows replace ours, or with no value remove them; the others
// are written as they are.
func (c *Connection) Raw(ctx context.Context, method, headerLines string, body []byte, patience time.Duration) (string, error) {
	client, err := c.Client(ctx)
	if err != nil {
		return "", err
	}
	r := transport.RawRequest{Method: method, Header: http.Header{}, Body: body}
	for line := range strings.Lines(headerLines) {
		line = strings.TrimRight(line, "\r\n")
		name, value, found := strings.Cut(line, ":")
		switch value = strings.TrimSpace(value); {
		case strings.TrimSpace(line) == "":
		case found && target.CheckHeader(name, value) == nil && !strings.EqualFold(name, "Content-Length") && !strings.EqualFold(name, "Transfer-Encoding"):
			r.Header.Add(name, value)
		default:
			r.Lines = append(r.Lines, line)
		}
	}
	ctx, cancel := context.WithTimeout(transcript.WithPurpose(ctx, transcript.Raw), patience)
	defer cancel()
	ctx, trail := transcript.WithTrail(ctx)
	c.mu.Lock()
	conn := c.link.conn
	c.mu.Unlock()
	err = conn.Raw(ctx, client, r)
	if last := trail.Last(); len(last) > 0 {
		// The entry tells of a failure.
		return last[0], nil
	}
	return "", err
}
