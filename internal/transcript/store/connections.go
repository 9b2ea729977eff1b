package store

import (
	"context"
	"time"

	"mcpscope/internal/transcript"
)

// Connection is the record of a connection, a tap's run or an imported file.
type Connection struct {
	ID        string
	Owner     string
	Source    transcript.Source
	Label     string
	Transport transcript.Transport
	Endpoint  string
	Started   time.Time
	// Ended is zero while it is open. If its process dies, the store sets it.
	Ended time.Time
	// Spec is the caller's versioned JSON that says how to connect again. It must hold no secret.
	Spec []byte
}

const selectConnections = "SELECT id, owner, source, label, transport, endpoint, started, ended, spec FROM connections WHERE " + visible

func (c *Connection) fields() []any {
	return []any{&c.ID, &c.Owner, &c.Source, &c.Label, &c.Transport, &c.Endpoint, unixNanos{&c.Started}, unixNanos{&c.Ended}, &c.Spec}
}

// PutConnection adds a record, or replaces the one with its id, which keeps its owner.
func (s *Store) PutConnection(ctx context.Context, record Connection) error {
	return s.write(ctx, func(c *conn) error { return s.putConnection(c, record) })
}

func (s *Store) putConnection(c *conn, r Connection) error {
	var writer any
	if r.Ended.IsZero() {
		writer = s.self.name
	}
	return c.exec(`INSERT INTO connections VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11) ON CONFLICT DO UPDATE
		SET label = ?4, transport = ?5, endpoint = ?6, started = ?7, ended = ?8, stored = ?9, writer = ?10, spec = ?11`,
		r.ID, r.Owner, string(r.Source), r.Label, string(r.Transport), r.Endpoint,
		nanos(r.Started), nanos(r.Ended), time.Now().UnixNano(), writer, r.Spec)
}

// Connection returns a record, or ErrNotFound.
func (s *Store) Connection(ctx context.Context, scope Scope, id string) (record Connection, err error) {
	err = s.get(ctx, selectConnections+" AND id = ?", scope.args(id), record.fields()...)
	return record, err
}

// Connections returns up to most records of a source, newest first. Zero values select all.
func (s *Store) Connections(ctx context.Context, scope Scope, source transcript.Source, most int) ([]Connection, error) {
	if most <= 0 {
		most = -1
	}
	return list(ctx, s, selectConnections+" AND ? IN ('', source) ORDER BY started DESC, id DESC LIMIT ?",
		scope.args(string(source), most), (*Connection).fields)
}

// DeleteConnection removes a record, if there is one, and its entries.
func (s *Store) DeleteConnection(ctx context.Context, scope Scope, id string) error {
	if id == "" {
		return ErrNotFound // as a filter it would select everything
	}
	if _, err := s.Clear(ctx, Filter{Owner: scope.Owner, Taps: scope.Taps, Connection: id}); err != nil {
		return err
	}
	if err := s.change(ctx, "DELETE FROM connections WHERE "+visible+" AND id = ?", scope.args(id)...); err != nil {
		return err
	}
	return s.wipe(ctx)
}
