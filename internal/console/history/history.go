// Package history is the part of the store that one browser may see: its own entries and connections,
// and the taps if it is allowed. Every method applies that scope, so no page can read beyond it.
package history

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"slices"
	"time"

	"mcpscope/internal/connect"
	"mcpscope/internal/console/feed"
	"mcpscope/internal/console/traffic"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
)

// ErrNotFound is the error for what does not exist, or belongs to another browser.
var ErrNotFound = store.ErrNotFound

// IsFault reports whether an error is a fault of the database or the disk.
func IsFault(err error) bool {
	_, ok := errors.AsType[*store.Error](err)
	return ok
}

// History is one browser's view of the store. It is a transcript.Sink.
type History struct {
	store *store.Store
	scope store.Scope
	feed  *feed.Feed
	log   *slog.Logger
}

// New returns the history of a scope. It reports each write and delete to changes.
func New(s *store.Store, scope store.Scope, changes *feed.Feed, log *slog.Logger) *History {
	return &History{store: s, scope: scope, feed: changes, log: log}
}

func (h *History) Put(e *transcript.Entry) {
	h.store.Put(e)
	if e.FromServer {
		h.waitIfLarge(e.Request.Body)
	}
	h.feed.Changed(feed.Transcript)
}

func (h *History) Append(e *transcript.Entry, event transcript.Event) {
	h.store.Append(e, event)
	h.waitIfLarge(event.Raw)
	h.feed.Changed(feed.Transcript)
}

// SetStderr reports no change, since the transcript's lines stay as they are.
func (h *History) SetStderr(entry string, lines []transcript.StderrLine) {
	h.store.SetStderr(entry, lines)
}

// waitIfLarge keeps a connection from reading the next large message while the store still holds this one.
func (h *History) waitIfLarge(message []byte) {
	if len(message) >= 16<<20 {
		h.flush(context.Background())
	}
}

// Health returns why recording last failed, or nil.
func (h *History) Health() error { return h.store.Health() }

// flush waits until all that was recorded can be read. If that fails, Health says why, and what was stored
// before can still be read.
func (h *History) flush(ctx context.Context) { _ = h.store.Flush(ctx) }

// Query selects entries. A zero field selects all.
type Query struct {
	Text, Connection, Method, Call string
	Tool                           string
	Entry                          string
	Source                         transcript.Source
	Outcome                        string // a transcript.Outcome, or "problems"
}

func (h *History) filter(q Query) store.Filter {
	f := store.Filter{Owner: h.scope.Owner, Taps: h.scope.Taps, HideProcesses: h.scope.HideProcesses, Query: q.Text, Connection: q.Connection, Method: q.Method, Call: q.Call,
		ID: q.Entry, Tool: q.Tool, Source: q.Source, Problems: q.Outcome == "problems"}
	if !f.Problems {
		f.Outcome = transcript.Outcome(q.Outcome)
	}
	return f
}

// Page is some of the lines that a query selects, newest first.
type Page struct {
	Lines        []store.Line
	Older, Newer bool // there are more on that side
}

// Page returns up to size lines: the newest, or those next to the cursor that is not zero.
func (h *History) Page(ctx context.Context, q Query, before, after, size int) (Page, error) {
	h.flush(ctx)
	f := h.filter(q)
	f.Before, f.After, f.Limit = store.Cursor(before), store.Cursor(after), size+1
	f.Replies = true
	lines, err := h.store.Lines(ctx, f)
	page := Page{Lines: lines, Newer: before != 0, Older: after != 0}
	switch {
	case len(lines) > size && after != 0:
		page.Lines, page.Newer = lines[1:], true
	case len(lines) > size:
		page.Lines, page.Older = lines[:size], true
	}
	return page, err
}

// Entries returns all that a query selects, whole and oldest first.
func (h *History) Entries(ctx context.Context, q Query) iter.Seq2[*transcript.Entry, error] {
	h.flush(ctx)
	return h.store.Entries(ctx, h.filter(q))
}

func (h *History) Entry(ctx context.Context, id string) (*transcript.Entry, error) {
	h.flush(ctx)
	return h.store.Entry(ctx, h.scope, id)
}

// EntryWindow returns an entry with up to count of its events, and how many it has in all.
func (h *History) EntryWindow(ctx context.Context, id string, from, count int) (*transcript.Entry, int, error) {
	h.flush(ctx)
	return h.store.EntryWindow(ctx, h.scope, id, from, count)
}

func (h *History) Connection(ctx context.Context, id string) (store.Connection, error) {
	return h.store.Connection(ctx, h.scope, id)
}

// PutConnection stores a connection's record. A failure shows in Health.
func (h *History) PutConnection(record store.Connection) {
	if err := h.store.PutConnection(context.Background(), record); err != nil {
		h.log.Warn("a connection was not stored", "error", err)
	}
	h.feed.Changed(feed.Connections)
}

// DeleteConnection deletes a connection's record and its entries.
func (h *History) DeleteConnection(ctx context.Context, id string) error {
	defer h.feed.Changed(feed.Connections | feed.Transcript)
	return h.store.DeleteConnection(ctx, h.scope, id)
}

func (h *History) Traffic(connection string) traffic.Reader {
	return traffic.NewReader(h.store, h.scope, connection)
}

// Connections returns up to most records of a source, or with "" of all sources, newest first.
func (h *History) Connections(ctx context.Context, source transcript.Source, most int) ([]store.Connection, error) {
	return h.store.Connections(ctx, h.scope, source, most)
}

const recentTargets = 8

// Recent returns the records of the latest distinct servers, newest first. It leaves out the demos.
func (h *History) Recent(ctx context.Context) (recent []store.Connection, err error) {
	records, err := h.Connections(ctx, transcript.Live, 20*recentTargets)
	seen := map[[2]string]bool{}
	for _, r := range records {
		p, _ := connect.DecodeProfile(r.Spec)
		server := [2]string{p.Target.Name, r.Endpoint}
		if !seen[server] && p.Demo == "" && len(recent) < recentTargets {
			recent = append(recent, r)
		}
		seen[server] = true
	}
	return recent, err
}

// Trims returns what the limits on the store have removed.
func (h *History) Trims(ctx context.Context) ([]store.Trim, error) {
	return h.store.Trims(ctx, h.scope)
}

// DismissTrims forgets what Trims returns.
func (h *History) DismissTrims(ctx context.Context) error { return h.store.DismissTrims(ctx, h.scope) }

// tapsCompared is how many of the newest tapped lines and runs are compared to notice a change.
const tapsCompared = 20

// WatchTaps returns a channel that is signalled when tapped traffic has changed, until ctx ends. Taps
// are other processes, so only the store knows. The channel is nil if the browser may not see them.
func (h *History) WatchTaps(ctx context.Context) <-chan struct{} {
	if !h.scope.Taps {
		return nil
	}
	commits, changed := h.store.Watch(ctx), make(chan struct{}, 1)
	sameRun := func(a, b store.Connection) bool { return a.ID == b.ID && a.Label == b.Label && a.Ended.Equal(b.Ended) }
	f := h.filter(Query{Source: transcript.Tap})
	f.Limit = tapsCompared
	go func() {
		var oldLines []store.Line
		var oldRuns []store.Connection
		for ctx.Err() == nil {
			lines, _ := h.store.Lines(ctx, f)
			runs, _ := h.Connections(ctx, transcript.Tap, tapsCompared)
			if len(changed) == 0 && (!slices.Equal(lines, oldLines) || !slices.EqualFunc(runs, oldRuns, sameRun)) {
				changed <- struct{}{}
			}
			oldLines, oldRuns = lines, runs
			time.Sleep(feed.Interval)
			select {
			case <-commits:
			case <-ctx.Done():
			}
		}
	}()
	return changed
}
