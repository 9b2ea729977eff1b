package store

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// A long job is split into short transactions. Another process that wants to write sleeps between
// its attempts, so it gets the lock only if we pause between them.
const (
	transactionLength = 100 * time.Millisecond
	transactionPause  = 25 * time.Millisecond
)

// inShortTransactions calls step, in as many transactions as it takes, until it reports that it is done.
func (s *Store) inShortTransactions(ctx context.Context, step func(*conn) (done bool, err error)) error {
	for done := false; ; time.Sleep(transactionPause) {
		err := s.write(ctx, func(c *conn) (err error) {
			for start := time.Now(); !done && err == nil && time.Since(start) < transactionLength; {
				done, err = step(c)
			}
			return err
		})
		if done || err != nil {
			return err
		}
	}
}

// Clear removes the matching entries and wipes their bytes from the disk. It returns their number.
// An exchange that is still running comes back with what it records from then on.
func (s *Store) Clear(ctx context.Context, f Filter) (int, error) {
	s.flushBeforeRemoval(ctx)
	var all []Cursor
	for cursors, err := range s.matches(ctx, f) {
		if err != nil {
			return 0, err
		}
		all = append(all, cursors...)
	}
	n := 0
	err := s.inShortTransactions(ctx, func(c *conn) (bool, error) {
		if n == len(all) {
			return true, nil
		}
		n++
		return false, remove(c, all[n-1])
	})
	if err != nil {
		return 0, err
	}
	return n, s.wipe(ctx)
}

// flushBeforeRemoval writes what is queued, so that the removal includes it. It ignores a failure,
// since removing entries may be what frees a full disk.
func (s *Store) flushBeforeRemoval(ctx context.Context) { _ = s.Flush(ctx) }

func remove(c *conn, seq Cursor) error {
	if err := c.exec("DELETE FROM parts WHERE entry = ?", int64(seq)); err != nil {
		return err
	}
	return c.exec("DELETE FROM entries WHERE seq = ?", int64(seq))
}

// removeWhere removes the entries that meet a condition, hidden ones too.
func (s *Store) removeWhere(ctx context.Context, condition string, args ...any) error {
	query := "SELECT seq FROM entries WHERE " + condition + " LIMIT 1"
	return s.inShortTransactions(ctx, func(c *conn) (bool, error) {
		var seq Cursor
		err := c.get(query, args, &seq)
		if errors.Is(err, sql.ErrNoRows) {
			return true, nil
		}
		if err != nil {
			return false, err
		}
		return false, remove(c, seq)
	})
}

// wipe gives free pages back to the system, and empties the log, which still holds what was removed.
func (s *Store) wipe(ctx context.Context) error {
	err := s.inShortTransactions(ctx, func(c *conn) (bool, error) {
		var before, after int
		err := errors.Join(c.get("PRAGMA freelist_count", nil, &before),
			c.exec("PRAGMA incremental_vacuum(256)"), c.get("PRAGMA freelist_count", nil, &after))
		return after == 0 || after == before, err
	})
	if err != nil {
		return err
	}
	return s.withWriter(ctx, func(c *conn) error {
		// Writers are blocked while this waits for readers. If it gives up, the log is overwritten later.
		err := c.exec("PRAGMA busy_timeout = 1000; PRAGMA wal_checkpoint(TRUNCATE)")
		return errors.Join(err, c.exec("PRAGMA busy_timeout = "+busyMilliseconds))
	})
}
