package store

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
)

// busyMilliseconds is how long a write waits for another process.
const busyMilliseconds = "15000"

// With WAL, synchronous=NORMAL loses nothing when a process dies, and stays consistent when the
// power fails. None of these settings touches the file.
const settings = "?_pragma=busy_timeout(" + busyMilliseconds + ")&_pragma=synchronous(NORMAL)&_pragma=secure_delete(ON)" +
	"&_pragma=cache_size(-1024)&_pragma=journal_size_limit(16777216)&_pragma=temp_store(MEMORY)"

// pool lends out connections that keep their prepared statements, which database/sql's own pool
// cannot promise within a transaction. It opens them on demand.
type pool struct {
	name  string
	slots chan struct{}

	mu     sync.Mutex
	db     *sql.DB
	idle   []*conn
	closed bool
}

func newPool(path string, size int) *pool {
	name := ":memory:"
	if path != "" {
		// A Windows path begins with its drive.
		name = (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
	}
	return &pool{name: name + settings, slots: make(chan struct{}, size)}
}

func (p *pool) use(ctx context.Context, f func(*conn) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case p.slots <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { <-p.slots }()
	c, err := p.take()
	if err != nil {
		return err
	}
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.idle = append(p.idle, c)
	}()
	return f(c)
}

func (p *pool) take() (*conn, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, ErrClosed
	}
	if n := len(p.idle); n > 0 {
		c := p.idle[n-1]
		p.idle = p.idle[:n-1]
		return c, nil
	}
	if err := registerSearch(); err != nil {
		return nil, err
	}
	if p.db == nil {
		db, err := sql.Open("sqlite", p.name)
		if err != nil {
			return nil, err
		}
		db.SetMaxIdleConns(0)
		p.db = db
	}
	raw, err := p.db.Conn(context.Background())
	if err != nil {
		return nil, err
	}
	return &conn{raw: raw, statements: map[string]*sql.Stmt{}}, nil
}

// shrink closes all idle connections but one.
func (p *pool) shrink() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for ; len(p.idle) > 1; p.idle = p.idle[1:] {
		_ = p.idle[0].close()
	}
}

// close waits for the connections that are in use.
func (p *pool) close() error {
	for range cap(p.slots) {
		p.slots <- struct{}{}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	var err error
	for _, c := range p.idle {
		err = errors.Join(err, c.close())
	}
	if p.db != nil {
		err = errors.Join(err, p.db.Close())
	}
	p.idle, p.db, p.closed = nil, nil, true
	for range cap(p.slots) {
		<-p.slots
	}
	return err
}

// conn is one connection. Its statements run to their end: each is short, and an interrupted
// connection is of no further use.
type conn struct {
	raw        *sql.Conn
	statements map[string]*sql.Stmt
}

func (c *conn) close() error {
	for _, statement := range c.statements {
		_ = statement.Close()
	}
	return c.raw.Close()
}

func (c *conn) statement(query string) (*sql.Stmt, error) {
	if statement, ok := c.statements[query]; ok {
		return statement, nil
	}
	statement, err := c.raw.PrepareContext(context.Background(), query)
	if err == nil {
		c.statements[query] = statement
	}
	return statement, err
}

// script runs statements that are not worth keeping.
func (c *conn) script(text string) error {
	_, err := c.raw.ExecContext(context.Background(), text)
	return err
}

func (c *conn) result(query string, args ...any) (sql.Result, error) {
	statement, err := c.statement(query)
	if err != nil {
		return nil, err
	}
	return statement.Exec(args...)
}

func (c *conn) exec(query string, args ...any) error {
	_, err := c.result(query, args...)
	return err
}

// execFound is exec for a statement that must change a row.
func (c *conn) execFound(query string, args ...any) error {
	result, err := c.result(query, args...)
	if err != nil {
		return err
	}
	if n, _ := result.RowsAffected(); n == 0 {
		return ErrNotFound
	}
	return nil
}

func (c *conn) get(query string, args []any, into ...any) error {
	statement, err := c.statement(query)
	if err != nil {
		return err
	}
	return statement.QueryRow(args...).Scan(into...)
}

func (c *conn) each(query string, args []any, f func(*sql.Rows) error) error {
	statement, err := c.statement(query)
	if err != nil {
		return err
	}
	rows, err := statement.Query(args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := f(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

func (c *conn) transact(begin string, f func(*conn) error) error {
	if err := c.exec(begin); err != nil {
		return err
	}
	committed := false
	defer func() {
		if !committed {
			_ = c.exec("ROLLBACK") // after some faults SQLite has done so itself
		}
	}()
	if err := f(c); err != nil {
		return err
	}
	err := c.exec("COMMIT")
	committed = err == nil
	return err
}

// collect returns the rows of a query; fields gives the destinations of a row's columns.
func collect[T any](c *conn, query string, args []any, fields func(*T) []any) ([]T, error) {
	var all []T
	err := c.each(query, args, func(rows *sql.Rows) error {
		all = append(all, *new(T))
		return rows.Scan(fields(&all[len(all)-1])...)
	})
	return all, err
}

// list is collect on a reading connection.
func list[T any](ctx context.Context, s *Store, query string, args []any, fields func(*T) []any) (all []T, err error) {
	err = s.read(ctx, func(c *conn) error {
		all, err = collect(c, query, args, fields)
		return err
	})
	return all, err
}

func itself[T any](v *T) []any { return []any{v} }
