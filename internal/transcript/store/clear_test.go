package store

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/limit"
)

func TestRemoveTakesOnlyWhatWasSelected(t *testing.T) {
	s, ctx := openAt(t, tempPath(t), Options{}), t.Context()
	record(t, s, call("a"), call("running", pending), call("t", tapped), call("b", bobs))
	answered := Filter{Owner: "ann", Taps: true, Outcome: transcript.OK}
	selected := must(s.Select(ctx, answered))
	if !maps.Equal(selected.Connections, map[string]int{"c1": 1, "tap1": 1}) || len(selected.Calls) != 2 {
		t.Errorf("got %+v", selected)
	}
	record(t, s, call("running"), call("later"))
	answered.Before = selected.Newest() + 1
	if must(s.Select(ctx, answered)).Digest() == selected.Digest() {
		t.Error("an entry has begun to match, and the digest is the same")
	}
	check(t, s.Remove(ctx, selected))
	wantIDs(t, s, Filter{Owner: "ann", Taps: true}, "later running")
}

func TestRecordingAndResultsGoWithTheLastEntry(t *testing.T) {
	for name, remove := range map[string]func(*Store){
		"cleared": func(s *Store) { must(s.Clear(t.Context(), Filter{Owner: "ann", Taps: true})) },
		"trimmed": func(s *Store) { s.SetLimits(limit.Limits{StoreBytes: 1}); check(t, s.Trim(t.Context())) },
	} {
		s, ctx := openAt(t, tempPath(t), Options{}), t.Context()
		populate(t, s)
		record(t, s, call("t2", tapped), call("r", tapped, func(e *transcript.Entry) { e.Connection = "running" }))
		check(t, s.PutConnection(ctx, Connection{ID: "tap1", Source: transcript.Tap, Ended: time.Unix(2, 0)}))
		check(t, s.PutConnection(ctx, Connection{ID: "running", Source: transcript.Tap}))
		scope := Scope{Owner: "ann", Taps: true}
		must(s.Clear(ctx, Filter{Taps: true, ID: "t"}))
		must(s.Connection(ctx, scope, "tap1"))

		remove(s)
		_, tapErr := s.Connection(ctx, scope, "tap1")
		_, resultErr := s.ResultData(ctx, "ann", "check", "c1")
		if !errors.Is(tapErr, ErrNotFound) || !errors.Is(resultErr, ErrNotFound) || len(must(s.Connections(ctx, scope, "", 0))) != 2 {
			t.Errorf("%s: the tap gives %v, the result %v; the live connection and the running tap should stay", name, tapErr, resultErr)
		}
	}
}

func TestResultsFollowWhatTheyAreAbout(t *testing.T) {
	s, ctx := openAt(t, tempPath(t), Options{}), t.Context()
	populate(t, s)
	check(t, s.PutResult(ctx, Result{Owner: "ann", Kind: "run", Subject: "s1", Data: []byte("{}")}))
	if _, err := s.ResultData(ctx, "bob", "check", "c1"); !errors.Is(err, ErrNotFound) {
		t.Errorf("another owner gets %v", err)
	}
	check(t, s.TakeOver(ctx, "ann", "cy"))
	must(s.ResultData(ctx, "cy", "check", "c1"))
	check(t, s.DeleteSavedCall(ctx, "cy", "s1"))
	check(t, s.DeleteConnection(ctx, Scope{Owner: "cy"}, "c1"))
	if left := must(list(ctx, s, "SELECT kind FROM results", nil, oneColumn[string])); len(left) > 0 {
		t.Errorf("%v are left", left)
	}
}

func TestSearchFindsWhatJSONHasEscaped(t *testing.T) {
	s := openAt(t, tempPath(t), Options{})
	padding := strings.Repeat(" ", partSize-5)
	record(t, s,
		call("once", body([]byte(`{"text":"Z\u00FCrich \ud83d\ude00 a\/b \u003cp\u003e {\"state\":\"ok\"}"}`))),
		call("twice", body([]byte(`{"text":"{\"city\":\"Z\\u00fcrich\",\"says\":\"\\\"ok\\\"\"}"}`))),
		call("parts", body([]byte(padding+`"Z\u00fcrich"`))),
		call("event", func(e *transcript.Entry) { e.Events = []transcript.Event{{Raw: []byte(`data: "Z\u00fcrich"`)}} }),
		call("other", body([]byte(`{"text":"Zurich ok C:\\new"}`))))
	for query, want := range map[string]string{
		"Zürich": "event parts twice once", "ZÜRICH": "event parts twice once", `"ok"`: "twice once", `{"state":"ok"}`: "once",
		"😀": "once", "a/b": "once", "<p>": "once", `\ud83d`: "once", `C:\new`: "other", "Zärich": "",
	} {
		wantIDs(t, s, Filter{Owner: "ann", Query: query}, want)
	}
}

func TestSearchFindsEscapedTextThatVersion1Stored(t *testing.T) {
	s := openAt(t, tempPath(t), Options{})
	record(t, s, call("old", body([]byte(`"Z\u00fcrich"`))))
	pragma(t, s, `user_version = 1; DROP TRIGGER last_entry_removed; DROP TRIGGER connection_removed; DROP TRIGGER saved_call_removed;
		DROP TABLE results; DROP TABLE unreviewed; DROP TABLE sign_outs; ALTER TABLE entries DROP trimmed_events; ALTER TABLE trims DROP events`)
	check(t, s.Close())
	wantIDs(t, openAt(t, s.path, Options{}), Filter{Owner: "ann", Query: "zürich"}, "old")
}

// A recorder waits while the queue is full, and so does its connection. That wait must end, also if
// another process keeps the database locked.
func TestLockedDatabaseDoesNotHoldUpRecorders(t *testing.T) {
	s, ctx := openAt(t, tempPath(t), Options{QueueBytes: 1}), t.Context()
	other := openAt(t, s.path, Options{})
	waitsFor := func() (milliseconds string) {
		check(t, s.writer.use(ctx, func(c *conn) { c.get("PRAGMA busy_timeout", nil, &milliseconds) }))
		return milliseconds
	}
	pragma(t, s, "busy_timeout = 1") // in place of the first, long wait
	check(t, other.write(ctx, func(*conn) {
		for i := range 3 {
			s.Put(call(fmt.Sprint(i)))
		}
		if err := s.Flush(ctx); !errors.Is(err, ErrBusy) || waitsFor() != "20" {
			t.Errorf("got %v, and the next wait is %s ms", err, waitsFor())
		}
	}))
	record(t, s, call("after"))
	gaps := must(s.Lines(ctx, Filter{Owner: "ann", Problems: true}))
	if len(gaps) != 1 || !strings.Contains(gaps[0].Failure, "keeps it locked") || waitsFor() != busyMilliseconds {
		t.Errorf("the gaps are %+v, and the next wait is %s ms", gaps, waitsFor())
	}
}

func TestReserveCoversTheLogAndShrinksAtClose(t *testing.T) {
	s := openAt(t, tempPath(t), Options{})
	record(t, s, call("large", body(make([]byte, 2<<20))))
	reserve := s.path + reserveSuffix
	if info := must(os.Stat(reserve)); info.Size() < 2<<20+leastReserve {
		t.Errorf("the reserve has %d bytes, and the log %d", info.Size(), s.reserve.logSize())
	}
	check(t, s.Close())
	if size := fileSize(reserve); size != leastReserve {
		t.Errorf("after Close the reserve has %d bytes", size)
	}
}
