package store

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"strings"
	"testing"
	"time"

	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/limit"
)

// session returns the zero Session if there is none with that id.
func session(t *testing.T, s *Store, id string) Session {
	for _, found := range must(s.Sessions(t.Context())) {
		if found.ID == id {
			return found
		}
	}
	return Session{}
}

// populate stores one of each kind of record for ann, and an entry each for bob and a tap.
func populate(t *testing.T, s *Store) {
	t.Helper()
	record(t, s, rich(), call("b", bobs), call("t", tapped))
	check(t, s.TouchSession(t.Context(), "ann", "Firefox"))
	check(t, s.PutConnection(t.Context(), Connection{
		ID: "c1", Owner: "ann", Source: transcript.Live, Label: "demo", Started: time.Unix(1, 0), Ended: time.Unix(2, 0), Spec: []byte(`{"version":1}`),
	}))
	check(t, s.SaveCall(t.Context(), &SavedCall{ID: "s1", Owner: "ann", Name: "greet", Method: "tools/call", Params: []byte(`{}`)}))
	check(t, s.PutResult(t.Context(), Result{Owner: "ann", Kind: "check", Subject: "c1", Connection: "c1", Data: []byte(`{"version":1}`)}))
}

func TestTakeOverMovesAllThatASessionOwns(t *testing.T) {
	s, ctx := openAt(t, tempPath(t), Options{}), t.Context()
	populate(t, s)
	check(t, s.TouchSession(ctx, "ann", ""))
	got := must(s.Sessions(ctx))
	if len(got) != 1 || got[0].Entries != 1 || got[0].Label != "Firefox" || got[0].Seen.Before(got[0].Created) {
		t.Errorf("sessions: %+v", got)
	}
	check(t, s.TakeOver(ctx, "ann", "new"))
	record(t, s, call("rich")) // a late update still names the old owner
	wantIDs(t, s, Filter{Owner: "new"}, "rich")
	wantIDs(t, s, allOfAnn, "")
	must(s.Connection(ctx, Scope{Owner: "new"}, "c1"))
	must(s.SavedCall(ctx, "new", "s1"))
	if session(t, s, "ann").ID != "" {
		t.Error("the session is still there")
	}
}

func TestDeletingASessionLeavesOthersAlone(t *testing.T) {
	s, ctx := openAt(t, tempPath(t), Options{}), t.Context()
	populate(t, s)
	if s.DeleteSession(ctx, "") == nil {
		t.Error("the empty owner was deleted")
	}
	check(t, s.DeleteSession(ctx, "ann"))
	wantIDs(t, s, allOfAnn, "")
	wantIDs(t, s, Filter{Owner: "bob", Taps: true}, "t b")
	n := len(must(s.Sessions(ctx))) + len(must(s.Connections(ctx, ann, "", 0))) + len(must(s.SavedCalls(ctx, "ann")))
	if n != 0 {
		t.Errorf("%d records are left", n)
	}
}

func TestRecordsBelongToTheirOwner(t *testing.T) {
	s, ctx, bob := openAt(t, tempPath(t), Options{}), t.Context(), Scope{Owner: "bob", Taps: true}
	populate(t, s)
	_, getConnection := s.Connection(ctx, bob, "c1")
	_, getCall := s.SavedCall(ctx, "bob", "s1")
	for i, err := range []error{getConnection, getCall, s.SaveCall(ctx, &SavedCall{ID: "s1", Owner: "bob"}), s.DeleteSavedCall(ctx, "bob", "s1")} {
		if !errors.Is(err, ErrNotFound) {
			t.Errorf("case %d: %v", i, err)
		}
	}
	check(t, s.DeleteConnection(ctx, bob, "c1"))
	wantIDs(t, s, allOfAnn, "rich")
	check(t, s.PutConnection(ctx, Connection{ID: "c9", Owner: "ann", Source: transcript.Live, Started: time.Now()}))
	got := must(s.Connections(ctx, ann, transcript.Live, 0))
	if len(got) != 2 || got[0].ID != "c9" || !got[0].Ended.IsZero() {
		t.Errorf("connections: %+v", got)
	}
	check(t, s.DeleteConnection(ctx, ann, "c1"))
	wantIDs(t, s, allOfAnn, "")
}

func file(entries ...*transcript.Entry) iter.Seq2[*transcript.Entry, error] {
	return func(yield func(*transcript.Entry, error) bool) {
		for _, e := range entries {
			if !yield(e, nil) {
				return
			}
		}
	}
}

func TestAFileCanBeImportedTwiceBesideItsOriginal(t *testing.T) {
	s, ctx := openAt(t, tempPath(t), Options{}), t.Context()
	record(t, s, rich())
	for range 2 {
		c, n, err := s.Import(ctx, Connection{Owner: "bob", Label: "bug.har"}, file(rich(), call("open", pending), call("open")), nil)
		check(t, err)
		if n != 3 || must(s.Connection(ctx, Scope{Owner: "bob"}, c.ID)).Endpoint != rich().Request.URL {
			t.Fatalf("imported %d as %+v", n, c)
		}
		lines := must(s.Lines(ctx, Filter{Owner: "bob", Connection: c.ID, Source: transcript.Import}))
		e := must(s.Entry(ctx, Scope{Owner: "bob"}, lines[2].ID))
		if len(e.Events) != 500 || e.Findings[1].Entries[0] != e.ID || e.Extra.Get("origin").Get("id").Text() != "rich" || lines[1].Outcome != transcript.Cancelled {
			t.Errorf("got %+v", lines)
		}
	}
	wantIDs(t, s, allOfAnn, "rich")
}

func rowCount(t *testing.T, s *Store) int {
	return must(list(t.Context(), s, "SELECT (SELECT count(*) FROM entries) + (SELECT count(*) FROM parts) + (SELECT count(*) FROM imports)", nil, oneColumn[int]))[0]
}

func TestFailedImportIsHiddenAndLeavesNothing(t *testing.T) {
	s, broken := openAt(t, tempPath(t), Options{}), errors.New("broken file")
	_, _, err := s.Import(t.Context(), Connection{Owner: "ann"}, func(yield func(*transcript.Entry, error) bool) {
		for range 2 { // the second waits until the first is written
			yield(call("big", body(make([]byte, importBatchBytes))), nil)
		}
		if rowCount(t, s) < 2 {
			t.Error("nothing was written")
		}
		wantIDs(t, s, allOfAnn, "")
		yield(nil, broken)
	}, nil)
	if !errors.Is(err, broken) || rowCount(t, s) != 0 {
		t.Errorf("got %v and %d rows", err, rowCount(t, s))
	}
}

func TestAbandonedImportIsRemoved(t *testing.T) {
	s := openAt(t, tempPath(t), Options{})
	check(t, s.change(t.Context(), "INSERT INTO imports VALUES ('c1', 'a dead process')"))
	record(t, s, call("a", func(e *transcript.Entry) { e.Source = transcript.Import }))
	check(t, s.Trim(t.Context()))
	if rowCount(t, s) != 0 {
		t.Error("rows are left")
	}
}

func TestLargestSourceIsTrimmedFirst(t *testing.T) {
	s, ctx := openAt(t, tempPath(t), Options{Limits: limit.Limits{StoreBytes: 1 << 20}}), t.Context()
	large := body(bytes.Repeat([]byte("x"), 100<<10))
	record(t, s, call("live", large), call("running", tapped, pending))
	for i := range 12 {
		record(t, s, call(fmt.Sprint(i), tapped, large))
	}
	check(t, s.Trim(ctx))
	wantIDs(t, s, Filter{Owner: "ann", Taps: true}, "11 10 9 8 7 6 5 4 running live")
	trims := must(s.Trims(ctx, Scope{Taps: true}))
	if len(trims) != 1 || !strings.HasPrefix(trims[0].String(), "4 old tap entries were removed") || len(must(s.Trims(ctx, ann))) != 0 {
		t.Errorf("got %v", trims)
	}
}

func TestOldEntriesAreTrimmedAndSavedCallsStay(t *testing.T) {
	s, ctx := openAt(t, tempPath(t), Options{Limits: limit.Limits{StoreAge: time.Hour}}), t.Context()
	populate(t, s)
	check(t, s.change(ctx, "UPDATE entries SET stored = 1 WHERE id = 'rich'"))
	check(t, s.Trim(ctx))
	wantIDs(t, s, Filter{Owner: "ann", Taps: true}, "t")
	must(s.SavedCall(ctx, "ann", "s1"))
	if trims := must(s.Trims(ctx, ann)); len(trims) != 1 || trims[0].Setting != ByAge {
		t.Errorf("got %v", trims)
	}
}
