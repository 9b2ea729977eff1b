package store

import (
	"context"
	"time"
)

// A long job is split into short transactions. Another process that wants to write sleeps between
// its attempts, so it gets the lock only if we pause between them.
const (
	transactionLength = 100 * time.Millisecond
	transactionPause  = 25 * time.Millisecond
)

// inShortTransactions calls step, in as many transactions as it takes, until it reports that it is done.
func (s *Store) inShortTransactions(ctx context.Context, step func(*conn) (done bool)) error {
	for done := false; ; time.Sleep(transactionPause) {
		err := s.write(ctx, func(c *conn) {
			for start := time.Now(); !done && c.err == nil && time.Since(start) < transactionLength; {
				done = step(c)
			}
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
	all, err := s.matches(ctx, f)
	if err != nil {
		return 0, err
	}
	n := 0
	err = s.inShortTransactions(ctx, func(c *conn) bool {
		if n < len(all) {
			remove(c, all[n])
			n++
		}
		return n == len(all)
	})
	if err != nil {
		return 0, err
	}
	return n, s.wipe(ctx)
}

// flushBeforeRemoval writes what is queued, so that the removal includes it. It ignores a failure,
// since removing entries may be what frees a full disk.
func (s *Store) flushBeforeRemoval(ctx context.Context) { _ = s.Flush(ctx) }

func remove(c *conn, seq int64) (existed bool) {
	c.exec("DELETE FROM parts WHERE entry = ?", seq)
	return c.exec("DELETE FROM entries WHERE seq = ?", seq).changed > 0
}

// removeAll removes and wipes the entries whose column has the value id, hidden ones too, and then
// the records that each "table WHERE column = ?" selects.
func (s *Store) removeAll(ctx context.Context, column, id string, records ...string) error {
	err := s.inShortTransactions(ctx, func(c *conn) bool {
		var seq int64
		if c.get("SELECT seq FROM entries WHERE "+column+" = ? LIMIT 1", []any{id}, &seq) {
			remove(c, seq)
			return false
		}
		for _, rows := range records {
			c.exec("DELETE FROM "+rows, id)
		}
		return true
	})
	if err != nil {
		return err
	}
	return s.wipe(ctx)
}

// wipe gives free pages back to the system, and empties the log, which still holds what was removed.
func (s *Store) wipe(ctx context.Context) error {
	err := s.inShortTransactions(ctx, func(c *conn) bool {
		var before, after int
		c.get("PRAGMA freelist_count", nil, &before)
		c.exec("PRAGMA incremental_vacuum(256)")
		c.get("PRAGMA freelist_count", nil, &after)
		return after == 0 || after == before
	})
	if err != nil {
		return err
	}
	return s.withWriter(ctx, func(c *conn) {
		// Writers are blocked while this waits for readers. If it gives up, the log is overwritten later.
		c.exec("PRAGMA busy_timeout = 1000; PRAGMA wal_checkpoint(TRUNCATE)")
		c.cleanUp("PRAGMA busy_timeout = " + busyMilliseconds)
	})
}
