package store

import (
	"context"
	"time"

	"mcpscope/internal/transcript"
)

// SavedCall is a call that a user named. Retention never removes one.
type SavedCall struct {
	ID      string
	Owner   string // "" outside shared mode
	Name    string
	Spec    []byte // as in Connection
	Method  string
	Params  []byte
	Request []byte // its exchanges, as a HAR
	Reply   []byte // an object with its "result" or "error"
	Created time.Time
}

const selectSavedCalls = "SELECT id, owner, name, method, created, spec, params, request, reply FROM saved_calls WHERE owner = ?"

func (c *SavedCall) fields() []any {
	return []any{&c.ID, &c.Owner, &c.Name, &c.Method, unixNanos{&c.Created}, &c.Spec, &c.Params, &c.Request, &c.Reply}
}

// SaveCall adds a call, or replaces its owner's with the same id. It fills an empty ID and Created.
func (s *Store) SaveCall(ctx context.Context, call *SavedCall) error {
	if call.ID == "" {
		call.ID = transcript.NewID()
	}
	if call.Created.IsZero() {
		call.Created = time.Now()
	}
	return s.write(ctx, func(c *conn) error {
		return c.execFound(`INSERT INTO saved_calls VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT DO UPDATE
			SET name = ?3, method = ?4, spec = ?6, params = ?7, request = ?8, reply = ?9 WHERE owner = ?2`,
			call.ID, call.Owner, call.Name, call.Method, nanos(call.Created), call.Spec, call.Params, call.Request, call.Reply)
	})
}

// SavedCall returns a call, or ErrNotFound.
func (s *Store) SavedCall(ctx context.Context, owner, id string) (call SavedCall, err error) {
	err = s.get(ctx, selectSavedCalls+" AND id = ?", []any{owner, id}, call.fields()...)
	return call, err
}

// SavedCalls returns an owner's calls, oldest first: the order in which to run them.
func (s *Store) SavedCalls(ctx context.Context, owner string) ([]SavedCall, error) {
	return list(ctx, s, selectSavedCalls+" ORDER BY rowid", []any{owner}, (*SavedCall).fields)
}

// DeleteSavedCall removes a call, or returns ErrNotFound.
func (s *Store) DeleteSavedCall(ctx context.Context, owner, id string) error {
	err := s.write(ctx, func(c *conn) error {
		return c.execFound("DELETE FROM saved_calls WHERE owner = ? AND id = ?", owner, id)
	})
	if err != nil {
		return err
	}
	return s.wipe(ctx)
}
