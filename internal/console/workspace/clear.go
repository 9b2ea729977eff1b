package workspace

import (
	"context"
	"errors"
	"maps"
	"slices"

	"mcpscope/internal/console/feed"
	"mcpscope/internal/console/history"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
)

// IsRunningTap reports whether another process is still recording under this connection's id.
func (s Status) IsRunningTap() bool { return s.Source == transcript.Tap && s.Ended.IsZero() }

// ErrTapRunning is the refusal to delete a tap's record, without which its later entries would have no page.
var ErrTapRunning = errors.New("nothing was deleted, because this tap is still running. Stop it first, or clear the exchanges that it has so far")

// Forget ends a connection, and deletes it with its transcript.
func (w *Workspace) Forget(ctx context.Context, c *Connection) error {
	if c.Status().IsRunningTap() {
		return ErrTapRunning
	}
	for _, other := range append(w.Connections(), c) {
		if other.ID == c.ID {
			other.forget()
		}
	}
	w.mu.Lock()
	w.connections = slices.DeleteFunc(w.connections, func(other *Connection) bool { return other.ID == c.ID })
	w.mu.Unlock()
	w.Saved.ForgetRuns(c.ID)
	w.forgetApps(c.ID)
	return w.History.DeleteConnection(ctx, c.ID)
}

// Clear deletes the planned entries, and what is held in memory about them.
func (w *Workspace) Clear(ctx context.Context, plan history.Clearing) error {
	if err := w.History.Clear(ctx, plan); err != nil {
		return err
	}
	return w.forgetRemoved(ctx, plan.Affected)
}

// afterTrim does for the entries that a limit has removed what Clear does, in every browser.
func (m *Manager) afterTrim(ctx context.Context, removed store.Affected) {
	for _, w := range m.allWorkspaces() {
		own := removed
		own.Connections = map[string]int{}
		for id, n := range removed.Connections {
			if _, err := w.History.Connection(ctx, id); err == nil {
				own.Connections[id] = n
			}
		}
		if err := w.forgetRemoved(ctx, own); err != nil && ctx.Err() == nil {
			m.Log.Warn("pages may still show what was trimmed", "error", err)
		}
	}
}

// forgetRemoved drops what is held in memory about entries that the store no longer has.
func (w *Workspace) forgetRemoved(ctx context.Context, removed store.Affected) error {
	for id := range removed.Connections {
		left, err := w.History.Count(ctx, history.Query{Connection: id})
		if err != nil {
			return err
		}
		if left == 0 {
			w.Saved.ForgetRuns(id)
			w.forgetApps(id)
		}
		for _, c := range w.Connections() {
			if c.ID == id {
				c.forgetResults(removed, left == 0)
				err = c.forgetLogLines(ctx, removed)
			}
		}
		w.Feed.Changed(feed.Transcript | feed.Calls | feed.Connections | feed.Logs)
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Connection) forgetResults(removed store.Affected, all bool) {
	c.Calls.ForgetFinished(func(id string) bool { return all || removed.Calls[id] })
	if all {
		c.Tests.Forget()
		c.Check.Forget()
		c.Doctor.Forget()
		c.Fuzz.Forget()
		c.Load.Forget()
		c.Auth.ForgetDiagnosis()
	}
}

func (c *Connection) forgetLogLines(ctx context.Context, removed store.Affected) error {
	logged := c.Log.Entries()
	absent, err := c.ws.manager.store.Absent(ctx, maps.Keys(logged))
	if err != nil {
		return err
	}
	gone := map[string]int{}
	for _, id := range slices.AppendSeq(absent, maps.Keys(removed.Running)) {
		gone[id] = logged[id]
	}
	c.Log.RemoveEntries(gone)
	return nil
}
