package store

import (
	"context"
	"errors"
	"time"

	"mcpscope/internal/transcript"
)

// Session is one browser. Its id is the owner of what it records.
type Session struct {
	ID            string
	Label         string
	Created, Seen time.Time
	// The numbers of what it owns.
	Entries, Connections, SavedCalls, TestFiles int
}

func (s *Session) fields() []any {
	return []any{&s.ID, &s.Label, unixNanos{&s.Created}, unixNanos{&s.Seen}, &s.Entries, &s.Connections, &s.SavedCalls, &s.TestFiles}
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

const sessionCounts = `(SELECT count(*) FROM entries WHERE owner = sessions.id AND ` + shown + `),
	(SELECT count(*) FROM connections WHERE owner = sessions.id), (SELECT count(*) FROM saved_calls WHERE owner = sessions.id),
	(SELECT count(*) FROM results WHERE owner = sessions.id AND kind = '` + TestFileResult + `')`

// Sessions returns all sessions, the one last seen first.
func (s *Store) Sessions(ctx context.Context) ([]Session, error) {
	return list(ctx, s, "SELECT id, label, created, seen, "+sessionCounts+" FROM sessions ORDER BY seen DESC", nil, (*Session).fields)
}

// Session returns a session, or ErrNotFound.
func (s *Store) Session(ctx context.Context, id string) (session Session, err error) {
	err = s.get(ctx, "SELECT id, label, created, seen, "+sessionCounts+" FROM sessions WHERE id = ?", []any{id}, session.fields()...)
	return session, err
}

// SignOut notes that a session's cookies are no longer accepted. What it owns stays.
func (s *Store) SignOut(ctx context.Context, id string) error {
	return s.writeEvenIfFull(ctx, func(c *conn) { c.exec("INSERT OR REPLACE INTO sign_outs VALUES (?, ?)", id, time.Now().UnixNano()) })
}

// SignedOut reports whether SignOut was called for a session.
func (s *Store) SignedOut(ctx context.Context, id string) (is bool, err error) {
	err = s.get(ctx, "SELECT EXISTS (SELECT 1 FROM sign_outs WHERE session = ?)", []any{id}, &is)
	return is, err
}

// DeleteSession removes a session with all that it owns.
func (s *Store) DeleteSession(ctx context.Context, id string) error {
	if id == "" {
		return errNoSession
	}
	s.flushBeforeRemoval(ctx)
	return s.removeAll(ctx, "owner", id,
		"connections WHERE owner = ?", "saved_calls WHERE owner = ?", "results WHERE owner = ?", "trims WHERE owner = ?", "sessions WHERE id = ?")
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
	return s.inShortTransactions(ctx, func(c *conn, _ int) bool {
		if c.exec("UPDATE entries SET owner = ? WHERE seq IN (SELECT seq FROM entries WHERE owner = ? LIMIT 200)", to, from).changed > 0 {
			return false
		}
		c.exec("UPDATE connections SET owner = ? WHERE owner = ?", to, from)
		c.exec("UPDATE saved_calls SET owner = ? WHERE owner = ?", to, from)
		c.exec("UPDATE OR REPLACE results SET owner = ? WHERE owner = ?", to, from)
		c.exec("UPDATE OR REPLACE trims SET owner = ? WHERE owner = ?", to, from)
		c.exec("DELETE FROM sessions WHERE id = ?", from)
		return true
	})
}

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
	return s.write(ctx, func(c *conn) { s.putConnection(c, record) })
}

func (s *Store) putConnection(c *conn, r Connection) {
	var writer any
	if r.Ended.IsZero() {
		writer = s.self.name
	}
	c.exec(`INSERT INTO connections VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11) ON CONFLICT DO UPDATE
		SET label = ?4, transport = ?5, endpoint = ?6, started = ?7, ended = ?8, stored = ?9, writer = ?10, spec = ?11`,
		r.ID, r.Owner, string(r.Source), r.Label, string(r.Transport), r.Endpoint,
		nanos(r.Started), nanos(r.Ended), time.Now().UnixNano(), writer, r.Spec)
}

// Connection returns a record, or ErrNotFound.
func (s *Store) Connection(ctx context.Context, scope Scope, id string) (record Connection, err error) {
	err = s.get(ctx, selectConnections+" AND id = ?", scope.args(id), record.fields()...)
	s.maskRecord(&record)
	return record, err
}

// Connections returns up to most records of a source, newest first. Zero values select all.
func (s *Store) Connections(ctx context.Context, scope Scope, source transcript.Source, most int) ([]Connection, error) {
	records, err := list(ctx, s, selectConnections+" AND ? IN ('', source) ORDER BY started DESC, id DESC LIMIT ?",
		scope.args(string(source), sqlLimit(most)), (*Connection).fields)
	for i := range records {
		s.maskRecord(&records[i])
	}
	return records, err
}

// DeleteConnection removes a record, if there is one, and its entries.
func (s *Store) DeleteConnection(ctx context.Context, scope Scope, id string) error {
	if id == "" {
		return ErrNotFound // as a filter it would select everything
	}
	if _, err := s.Clear(ctx, Filter{Owner: scope.Owner, Taps: scope.Taps, Connection: id}); err != nil {
		return err
	}
	err := s.writeEvenIfFull(ctx, func(c *conn) { c.exec("DELETE FROM connections WHERE "+visible+" AND id = ?", scope.args(id)...) })
	if err != nil {
		return err
	}
	return s.wipe(ctx)
}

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
	if err := s.makeRoom(ctx, len(call.Params)+len(call.Request)+len(call.Reply)); err != nil {
		return err
	}
	return s.write(ctx, func(c *conn) {
		c.execFound(`INSERT INTO saved_calls VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT DO UPDATE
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
	err := s.writeEvenIfFull(ctx, func(c *conn) { c.execFound("DELETE FROM saved_calls WHERE owner = ? AND id = ?", owner, id) })
	if err != nil {
		return err
	}
	return s.wipe(ctx)
}
