package store

import (
	"context"
	"errors"
	"time"
)

// Session is one browser. Its id is the owner of what it records.
type Session struct {
	ID            string
	Label         string
	Created, Seen time.Time
	Entries       int
}

func (s *Session) fields() []any {
	return []any{&s.ID, &s.Label, unixNanos{&s.Created}, unixNanos{&s.Seen}, &s.Entries}
}

var errNoSession = errors.New("a session needs an id")

// TouchSession creates a session, or notes that it was seen now. An empty label keeps the old one.
func (s *Store) TouchSession(ctx context.Context, id, label string) error {
	if id == "" {
		return errNoSession
	}
	return s.change(ctx, `INSERT INTO sessions VALUES (?1, ?2, ?3, ?3)
		ON CONFLICT DO UPDATE SET seen = ?3, label = iif(?2 = '', label, ?2)`, id, truncate(label), time.Now().UnixNano())
}

// Sessions returns all sessions, the one last seen first.
func (s *Store) Sessions(ctx context.Context) ([]Session, error) {
	return list(ctx, s, `SELECT id, label, created, seen, (SELECT count(*) FROM entries WHERE owner = sessions.id AND `+shown+`)
		FROM sessions ORDER BY seen DESC`, nil, (*Session).fields)
}

// DeleteSession removes a session with all that it owns.
func (s *Store) DeleteSession(ctx context.Context, id string) error {
	if id == "" {
		return errNoSession
	}
	s.flushBeforeRemoval(ctx)
	if err := s.removeWhere(ctx, "owner = ?", id); err != nil {
		return err
	}
	err := s.write(ctx, func(c *conn) error {
		return execAll(c, []any{id}, "DELETE FROM connections WHERE owner = ?", "DELETE FROM saved_calls WHERE owner = ?",
			"DELETE FROM trims WHERE owner = ?", "DELETE FROM sessions WHERE id = ?")
	})
	if err != nil {
		return err
	}
	return s.wipe(ctx)
}

// TakeOver moves all that one session owns to another, and removes the first. If it is interrupted,
// the first session keeps the rest, and it can be repeated.
func (s *Store) TakeOver(ctx context.Context, from, to string) error {
	if from == "" || to == "" {
		return errNoSession
	}
	if from == to {
		return nil
	}
	s.flushBeforeRemoval(ctx)
	return s.inShortTransactions(ctx, func(c *conn) (bool, error) {
		err := c.execFound("UPDATE entries SET owner = ?2 WHERE seq IN (SELECT seq FROM entries WHERE owner = ?1 LIMIT 200)", from, to)
		if !errors.Is(err, ErrNotFound) {
			return false, err
		}
		return true, execAll(c, []any{from, to}, "UPDATE connections SET owner = ?2 WHERE owner = ?1",
			"UPDATE saved_calls SET owner = ?2 WHERE owner = ?1", "UPDATE OR REPLACE trims SET owner = ?2 WHERE owner = ?1",
			"DELETE FROM sessions WHERE id = ?1 AND id != ?2")
	})
}

func execAll(c *conn, args []any, queries ...string) error {
	for _, query := range queries {
		if err := c.exec(query, args...); err != nil {
			return err
		}
	}
	return nil
}

// unixNanos scans a column of Unix nanoseconds, in which 0 is the zero time.
type unixNanos struct{ t *time.Time }

func (i unixNanos) Scan(value any) error {
	if n, _ := value.(int64); n != 0 {
		*i.t = time.Unix(0, n)
	}
	return nil
}

func nanos(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixNano()
}
