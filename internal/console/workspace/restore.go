package workspace

import (
	"context"
	"slices"
	"time"

	"mcpscope/internal/console/auth"
	"mcpscope/internal/console/calls"
	"mcpscope/internal/console/feed"
	"mcpscope/internal/console/traffic"
	"mcpscope/internal/transcript"
)

// The kinds of result that a connection stores.
const (
	diagnosisResult  = "diagnosis"
	logClearedResult = "log-cleared" // the time of the newest line that was cleared
)

// restore reads back what the connection's pages showed before it left memory.
func (c *Connection) restore(ctx context.Context) {
	ctx = context.WithoutCancel(ctx) // it is done only once
	c.restoreFailure(ctx)
	var diagnosis auth.StoredDiagnosis
	if c.ws.History.Result(ctx, diagnosisResult, c.ID, &diagnosis) {
		c.Auth.Restore(diagnosis)
	}
	c.restoreLog(ctx)
}

// ReadLog fills the Log of a tap or an imported file, which is not kept in memory between pages.
func (c *Connection) ReadLog(ctx context.Context) {
	if c.Source != transcript.Live {
		c.restoreLog(ctx)
	}
}

func (c *Connection) restoreLog(ctx context.Context) {
	var cleared time.Time
	c.ws.History.Result(ctx, logClearedResult, c.ID, &cleared)
	log, _ := c.Traffic.Log(ctx, cleared) // the page says why the store cannot be read
	for _, e := range log.Events {
		c.Log.Add(e)
	}
}

func (c *Connection) storeDiagnosis(d auth.StoredDiagnosis) {
	c.ws.History.PutResult(diagnosisResult, c.ID, c.ID, d)
}

// ClearLog deletes the log's lines up to the one with a number, for good, and returns how many those were.
func (c *Connection) ClearLog(through int) int {
	n, newest := c.Log.ClearThrough(through)
	if n > 0 {
		c.ws.History.PutResult(logClearedResult, c.ID, c.ID, newest)
		c.ws.Feed.Changed(feed.Logs)
	}
	return n
}

// EarlierCalls returns the newest calls that q selects. It reads from the transcript those that are not in
// memory; of those that are, it takes the ones that inMemory selects.
func (c *Connection) EarlierCalls(ctx context.Context, q traffic.Earlier, inMemory func(calls.Status) bool) []calls.Status {
	var found []calls.Status
	for _, call := range c.Calls.All() {
		if s := call.Status(); inMemory(s) && !slices.Contains(q.Except, s.ID) && len(found) < q.Limit {
			found = append(found, s)
		}
		q.Except = append(q.Except, call.ID)
	}
	q.Limit -= len(found)
	if q.Limit == 0 || c.Source != transcript.Live {
		return found
	}
	stored, _ := c.Traffic.EarlierCalls(ctx, q) // the page says why the store cannot be read
	found = append(found, stored...)
	slices.SortStableFunc(found, func(a, b calls.Status) int { return b.Started.Compare(a.Started) })
	return found
}
