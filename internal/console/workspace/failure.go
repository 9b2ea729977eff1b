package workspace

import (
	"context"
	"errors"
	"time"

	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/wire/limit"
)

const (
	failureResult = "failure"
	maxFailure    = 16 << 10 // for each of its texts
)

// storedFailure is why an attempt to connect failed, or why its connection was lost.
type storedFailure struct {
	Started time.Time        `json:"started"` // of that attempt
	Cause   *finding.Finding `json:"cause,omitempty"`
	Kind    transport.Kind   `json:"kind,omitempty"`
	Message string           `json:"message"`
	Fix     string           `json:"fix,omitempty"`
	Excerpt string           `json:"excerpt,omitempty"`
	Entries []string         `json:"entries,omitempty"`
}

// storeFailure keeps the reason of a connection that has failed, for when it has left memory.
func (c *Connection) storeFailure() {
	s := c.Status()
	if s.State != Failed || s.Err == nil {
		return
	}
	safe := func(text string) string { return limit.Text(c.scrub(text), maxFailure) }
	f := storedFailure{Started: s.Started, Message: safe(s.Err.Error())}
	if e, ok := errors.AsType[*transport.Error](s.Err); ok {
		f.Kind, f.Message, f.Fix, f.Entries = e.Kind, safe(e.Message), safe(e.Fix), e.Entries
		if !s.Restricted {
			f.Excerpt = safe(e.Excerpt)
		}
	}
	if root, found := cause.Of(s.Err); found {
		f.Cause = &root
	}
	c.ws.History.PutResult(failureResult, c.ID, c.ID, f)
}

// restoreFailure reads back the reason, if it is that of the latest attempt.
func (c *Connection) restoreFailure(ctx context.Context) {
	var f storedFailure
	if !c.ws.History.Result(ctx, failureResult, c.ID, &f) || !f.Started.Equal(c.status.Started) {
		return
	}
	c.status.Failure = &transport.Error{Kind: f.Kind, Message: f.Message, Fix: f.Fix, Excerpt: f.Excerpt, Entries: f.Entries}
	if f.Cause != nil {
		c.status.Failure = &cause.Error{Cause: *f.Cause, Err: c.status.Failure}
	}
}
