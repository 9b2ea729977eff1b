package store

import (
	"context"
	"errors"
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
	check(t, s.read(ctx, func(c *conn) error {
		cancel()
		return c.get("SELECT count(*) FROM entries", nil, new(int))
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
		check(t, s.write(t.Context(), func(c *conn) error { return c.get("PRAGMA busy_timeout", nil, &timeout) }))
		if timeout != busyMilliseconds {
			t.Fatalf("the time-out is %s ms after a wipe", timeout)
		}
	}
}
