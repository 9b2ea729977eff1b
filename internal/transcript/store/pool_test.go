package store

import (
	"context"
	"errors"
	"strings"
	"testing"
)

func TestClosedStoreSaysSo(t *testing.T) {
	s := openAt(t, tempPath(t), Options{})
	check(t, s.Close())
	_, readErr := s.Sessions(t.Context())
	writeErr := s.TouchSession(t.Context(), "ann", "")
	if !errors.Is(readErr, ErrClosed) || !errors.Is(writeErr, ErrClosed) {
		t.Errorf("reading: %v; writing: %v", readErr, writeErr)
	}
}

// In memory the one connection is the database, so the pool must never replace it.
func TestStoreInMemoryKeepsItsEntriesAfterACancelledOrFailedQuery(t *testing.T) {
	s := must(OpenMemory(Options{}))
	defer s.Close()
	record(t, s, call("kept"))
	ctx, cancel := context.WithCancel(t.Context())
	check(t, s.read(ctx, func(c *conn) {
		cancel()
		c.get("SELECT count(*) FROM entries", nil, new(int))
	}))
	if _, err := s.Count(ctx, allOfAnn); !errors.Is(err, context.Canceled) {
		t.Errorf("with a cancelled context: %v", err)
	}
	if s.change(t.Context(), "DELETE FROM no_such_table") == nil {
		t.Error("a wrong statement did not fail")
	}
	wantIDs(t, s, allOfAnn, "kept")
}

// SQLite acts on some pragmas while it prepares them, and prepared statements are reused.
func TestRepeatedPragmaTakesEffectEachTime(t *testing.T) {
	s := openAt(t, tempPath(t), Options{})
	for range 3 {
		pragma(t, s, "busy_timeout = 7")
		check(t, s.wipe(t.Context()))
		var timeout string
		check(t, s.write(t.Context(), func(c *conn) { c.get("PRAGMA busy_timeout", nil, &timeout) }))
		if timeout != busyMilliseconds {
			t.Fatalf("the time-out is %s ms after a wipe", timeout)
		}
	}
}

// After some faults SQLite rolls back by itself, and a later statement would be committed alone.
func TestNoStatementRunsAfterOneHasFailed(t *testing.T) {
	s := openAt(t, tempPath(t), Options{})
	record(t, s, call("kept"))
	err := s.write(t.Context(), func(c *conn) {
		c.exec("INSERT OR ROLLBACK INTO imports VALUES ('no writer', NULL)")
		c.exec("DELETE FROM entries")
	})
	if err == nil || !strings.Contains(err.Error(), "NOT NULL") {
		t.Errorf("got %v", err)
	}
	record(t, s, call("later"))
	wantIDs(t, s, allOfAnn, "later kept")
}
