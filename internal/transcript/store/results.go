package store

import (
	"context"
	"time"
)

// Result is what a page showed that cannot be read from entries, such as a report. An owner has one for
// each Kind and Subject. It is removed with its connection, with that connection's last entry, and with a
// saved call whose id is its Subject.
type Result struct {
	Owner, Kind, Subject string
	Connection           string // may be ""
	Data                 []byte // the caller's versioned JSON, which must hold no secret
}

// TestFileResult is the Kind of the result that holds a server's tests. Like a saved call, it keeps its session from expiring.
const TestFileResult = "test-file"

// PutResult stores a result in place of the one before.
func (s *Store) PutResult(ctx context.Context, r Result) error {
	if err := s.makeRoom(ctx, len(r.Data)); err != nil {
		return err
	}
	return s.change(ctx, "INSERT OR REPLACE INTO results (owner, kind, subject, connection, stored, data) VALUES (?, ?, ?, ?, ?, ?)",
		r.Owner, r.Kind, r.Subject, r.Connection, time.Now().UnixNano(), r.Data)
}

// ResultData returns the Data of a result, or ErrNotFound.
func (s *Store) ResultData(ctx context.Context, owner, kind, subject string) (data []byte, err error) {
	var spec []byte
	err = s.get(ctx, `SELECT data, (SELECT spec FROM connections WHERE id = connection) FROM results
		WHERE owner = ? AND kind = ? AND subject = ?`, []any{owner, kind, subject}, &data, &spec)
	if kind == TestFileResult {
		return data, err // it is a text that the user edits, in which a key such as "token" is no secret
	}
	return s.SecretsIn(spec).Message(data), err
}

// ResultSubjects returns those of an owner's results of a kind, the one that was stored last first.
func (s *Store) ResultSubjects(ctx context.Context, owner, kind string) ([]string, error) {
	return list(ctx, s, "SELECT subject FROM results WHERE owner = ? AND kind = ? ORDER BY stored DESC", []any{owner, kind}, oneColumn[string])
}

// DeleteResult removes a result, or returns ErrNotFound.
func (s *Store) DeleteResult(ctx context.Context, owner, kind, subject string) error {
	err := s.writeEvenIfFull(ctx, func(c *conn) {
		c.execFound("DELETE FROM results WHERE owner = ? AND kind = ? AND subject = ?", owner, kind, subject)
	})
	if err != nil {
		return err
	}
	return s.wipe(ctx)
}
