package workspace

import (
	"context"
	"errors"
	"slices"
	"time"

	"mcpscope/internal/connect"
	"mcpscope/internal/transcript/store"
)

// ErrOwnSessionOnly is the refusal to list, take over or delete the sessions of other browsers.
var ErrOwnSessionOnly = errors.New("this console is shared, so a browser has only its own session")

// NoteSeen stores that the browser with a label was here. It writes once a minute at most.
func (w *Workspace) NoteSeen(ctx context.Context, label string) {
	w.mu.Lock()
	due := time.Since(w.seen) >= time.Minute
	if due {
		w.seen = time.Now()
	}
	w.mu.Unlock()
	if !due {
		return
	}
	err := w.manager.store.TouchSession(ctx, w.Owner, label)
	if err != nil && ctx.Err() == nil {
		w.manager.Log.Warn("a session was not stored", "error", err)
	}
}

// OtherSessions returns the sessions that this browser may take over or delete.
func (w *Workspace) OtherSessions(ctx context.Context) ([]store.Session, error) {
	if !w.Policy().Allows(connect.ManageSessions) {
		return nil, ErrOwnSessionOnly
	}
	sessions, err := w.manager.store.Sessions(ctx)
	return slices.DeleteFunc(sessions, func(s store.Session) bool { return s.ID == w.Owner }), err
}

// TakeSession makes another session's connections, transcript and tokens this browser's.
func (w *Workspace) TakeSession(ctx context.Context, id string) error {
	if err := w.endSession(ctx, id); err != nil {
		return err
	}
	return errors.Join(w.manager.policy(id).Tokens().MoveTo(w.Policy().Tokens()), w.manager.store.TakeOver(ctx, id, w.Owner))
}

// DeleteSession deletes another session with all that it owns.
func (w *Workspace) DeleteSession(ctx context.Context, id string) error {
	if err := w.endSession(ctx, id); err != nil {
		return err
	}
	return errors.Join(w.manager.policy(id).Tokens().Destroy(), w.manager.store.DeleteSession(ctx, id))
}

// endSession ends all that another browser has open, and returns once that is in the store.
func (w *Workspace) endSession(ctx context.Context, id string) error {
	sessions, err := w.OtherSessions(ctx)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(sessions, func(s store.Session) bool { return s.ID == id }) {
		return store.ErrNotFound
	}
	w.manager.closeWhere(func(other *Workspace) bool { return other.Owner == id }, "Its browser's session was taken over or deleted.")
	return w.manager.store.Flush(ctx)
}
