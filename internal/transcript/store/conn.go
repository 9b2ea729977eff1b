package store

import (
	"cmp"
	"context"
	"database/sql"
	"time"
)

// conn is one connection, for one job. It keeps the first error and runs no statement after it, so
// the job needs no check after each step. Its statements cannot be cancelled: each is short, and
// SQLite cannot use a connection again after it was interrupted.
type conn struct {
	raw *sql.Conn
	err error
}

func (c *conn) fail(err error) { c.err = cmp.Or(c.err, err) }

// result is zero for a statement that failed or did not run.
type result struct{ changed, insertID int64 }

func (c *conn) exec(query string, args ...any) (r result) {
	if c.err != nil {
		return r
	}
	done, err := c.raw.ExecContext(context.Background(), query, args...)
	c.fail(err)
	if err == nil {
		// SQLite always knows both.
		r.changed, _ = done.RowsAffected()
		r.insertID, _ = done.LastInsertId()
	}
	return r
}

// execFound is exec for a statement that must change a row.
func (c *conn) execFound(query string, args ...any) {
	if c.exec(query, args...).changed == 0 {
		c.fail(ErrNotFound)
	}
}

// cleanUp runs a statement even after an error.
func (c *conn) cleanUp(query string) {
	_, err := c.raw.ExecContext(context.Background(), query)
	c.fail(err)
}

// rows iterates over the rows of a query, and scans each one first.
func (c *conn) rows(query string, args []any, into ...any) func(yield func() bool) {
	return func(yield func() bool) {
		if c.err != nil {
			return
		}
		rows, err := c.raw.QueryContext(context.Background(), query, args...)
		if err != nil {
			c.fail(err)
			return
		}
		defer rows.Close()
		for c.err == nil && rows.Next() {
			c.fail(rows.Scan(into...))
			if c.err != nil || !yield() {
				return
			}
		}
		c.fail(rows.Err())
	}
}

// get scans the first row. It is no error if there is none.
func (c *conn) get(query string, args []any, into ...any) (found bool) {
	for range c.rows(query, args, into...) {
		return true
	}
	return false
}

func (c *conn) transact(begin string, f func(*conn)) {
	committed := false
	defer func() {
		if !committed {
			c.cleanUp("ROLLBACK") // after some faults SQLite has done so itself
		}
	}()
	c.exec(begin)
	f(c)
	c.exec("COMMIT")
	committed = c.err == nil
}

// get reads one row on a reading connection, or returns ErrNotFound.
func (s *Store) get(ctx context.Context, query string, args []any, into ...any) error {
	return s.read(ctx, func(c *conn) {
		if !c.get(query, args, into...) {
			c.fail(ErrNotFound)
		}
	})
}

// list reads all rows on a reading connection; fields gives the destinations of a row's columns.
func list[T any](ctx context.Context, s *Store, query string, args []any, fields func(*T) []any) (all []T, err error) {
	err = s.read(ctx, func(c *conn) {
		var row T
		for range c.rows(query, args, fields(&row)...) {
			all = append(all, row)
		}
	})
	return all, err
}

func oneColumn[T any](v *T) []any { return []any{v} }

// unixNanos scans a column of Unix nanoseconds, in which 0 is the zero time.
type unixNanos struct{ t *time.Time }

func (i unixNanos) Scan(value any) error {
	*i.t = time.Time{}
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
