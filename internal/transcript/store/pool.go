package store

import (
	"context"
	"database/sql"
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

// pool is database/sql's pool of connections.
type pool struct {
	db *sql.DB

	inUse  sync.RWMutex // read-locked while a connection is in use, since DB.Close does not wait for it
	closed bool
}

// newPool opens its connections when they are first needed. An empty path is a database in memory.
func newPool(path string, size int) *pool {
	name := ":memory:"
	if path != "" {
		// A Windows path begins with its drive.
		name = (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
	}
	db := sql.OpenDB(connector{name + settings})
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	return &pool{db: db}
}

// use runs f on one connection. ctx bounds only the wait for it.
func (p *pool) use(ctx context.Context, f func(*conn) error) error {
	p.inUse.RLock()
	defer p.inUse.RUnlock()
	if p.closed {
		return ErrClosed
	}
	raw, err := p.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer raw.Close()
	return f(&conn{raw})
}

func (p *pool) close() error {
	p.inUse.Lock()
	defer p.inUse.Unlock()
	p.closed = true
	return p.db.Close()
}

// conn is one connection. Its statements cannot be cancelled: each is short, and SQLite cannot use
// a connection again after it was interrupted.
type conn struct{ raw *sql.Conn }

func (c *conn) result(query string, args ...any) (sql.Result, error) {
	return c.raw.ExecContext(context.Background(), query, args...)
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
	return c.raw.QueryRowContext(context.Background(), query, args...).Scan(into...)
}

func (c *conn) each(query string, args []any, f func(*sql.Rows) error) error {
	rows, err := c.raw.QueryContext(context.Background(), query, args...)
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

// get reads one row on a reading connection, or returns ErrNotFound.
func (s *Store) get(ctx context.Context, query string, args []any, into ...any) error {
	return s.read(ctx, func(c *conn) error { return c.get(query, args, into...) })
}

// list is collect on a reading connection.
func list[T any](ctx context.Context, s *Store, query string, args []any, fields func(*T) []any) (all []T, err error) {
	err = s.read(ctx, func(c *conn) error {
		all, err = collect(c, query, args, fields)
		return err
	})
	return all, err
}

func oneColumn[T any](v *T) []any { return []any{v} }
