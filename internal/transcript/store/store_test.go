package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
)

var (
	ann      = Scope{Owner: "ann"}
	allOfAnn = Filter{Owner: "ann"}
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tempPath(t testing.TB) string { return filepath.Join(t.TempDir(), "data #1 ?%", FileName) }

func openAt(t testing.TB, path string, options Options) *Store {
	t.Helper()
	s, err := Open(path, options)
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func call(id string, changes ...func(*transcript.Entry)) *transcript.Entry {
	e := &transcript.Entry{
		ID: id, Source: transcript.Live, Owner: "ann", Connection: "c1", Call: "call-" + id, Transport: transcript.HTTP,
		Revision: "2025-11-25", Started: time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC),
		Method: "tools/call", Name: "echo", Outcome: transcript.OK,
		Request: transcript.Request{
			Method: "POST", URL: "http://127.0.0.1:3001/mcp", Proto: "HTTP/1.1",
			Header: transcript.Header{
				{Name: "Accept", Value: "application/json, text/event-stream"}, {Name: "Content-Type", Value: "application/json"},
				{Name: "Mcp-Protocol-Version", Value: "2025-11-25"}, {Name: "Mcp-Session-Id", Value: "0c9a3f6e-6d1c-4be0-a1d7-3f2b8f7f51aa"},
			},
			Body: []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":{"message":"hello"}}}`),
		},
		Response: &transcript.Response{
			Status: 200, StatusText: "OK", Proto: "HTTP/1.1", Address: "127.0.0.1:3001",
			Header: transcript.Header{{Name: "Content-Type", Value: "application/json"}, {Name: "Date", Value: "Fri, 02 Jan 2026 03:04:05 GMT"}},
			Body:   []byte(`{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"Echo: hello"}]}}`),
		},
		Timings: transcript.Timings{DNS: 1, Connect: 2, TLS: 3, Send: 4, Wait: 5, Receive: 6},
	}
	for _, change := range changes {
		change(e)
	}
	return e
}

func pending(e *transcript.Entry) { e.Outcome, e.Response = transcript.Pending, nil }
func tapped(e *transcript.Entry)  { e.Owner, e.Source, e.Connection = "", transcript.Tap, "tap1" }
func bobs(e *transcript.Entry)    { e.Owner, e.Connection = "bob", "c2" }

func body(b []byte) func(*transcript.Entry) {
	return func(e *transcript.Entry) { e.Response.Body = b }
}

func record(t testing.TB, s *Store, entries ...*transcript.Entry) {
	t.Helper()
	for _, e := range entries {
		bare := *e
		bare.Events = nil
		s.Put(&bare)
		for _, event := range e.Events {
			s.Append(&bare, event)
		}
	}
	check(t, s.Flush(context.Background()))
}

func wantIDs(t *testing.T, s *Store, f Filter, want string) {
	t.Helper()
	var got []string
	for _, l := range must(s.Lines(t.Context(), f)) {
		got = append(got, l.ID)
	}
	if strings.Join(got, " ") != want {
		t.Errorf("Lines(%+v) = %v, want %s", f, got, want)
	}
	if n := must(s.Count(t.Context(), f)); f.Limit == 0 && n != len(got) {
		t.Errorf("Count(%+v) = %d, want %d", f, n, len(got))
	}
}

// rich uses every field, and every place that bytes can be stored in.
func rich() *transcript.Entry {
	return call("rich", func(e *transcript.Entry) {
		e.Purpose, e.FromServer, e.Outcome = transcript.Raw, true, transcript.Failed
		e.Request.Body = bytes.Repeat([]byte("\xff\x00q"), 6000)
		e.Failure = &transcript.Failure{Kind: "timeout", Message: "no answer"}
		e.Findings = []finding.Finding{{Code: "a", Status: finding.Pass, Entries: []string{}}, {Code: "b", Status: finding.Warn, Entries: []string{"rich"}}}
		e.Extra = []byte(`{"n":9007199254740993}`)
		for i := range 500 {
			e.Events = append(e.Events, transcript.Event{At: time.Duration(i), Raw: fmt.Appendf(nil, "data: %d\n\n", i)})
		}
	})
}

func TestEntrySurvivesReopening(t *testing.T) {
	path := tempPath(t)
	s := openAt(t, path, Options{})
	record(t, s, call("rich", pending), rich())
	for _, file := range []string{path, path + "-wal"} {
		if mode := must(os.Stat(file)).Mode().Perm(); mode != 0o600 && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %o", file, mode)
		}
	}
	s.Put(call("unflushed"))
	check(t, s.Close())
	if _, err := s.Lines(t.Context(), allOfAnn); !errors.Is(err, ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
	s = openAt(t, path, Options{})
	if got := must(s.Entry(t.Context(), ann, "rich")); !reflect.DeepEqual(got, rich()) {
		t.Error("the entry differs")
	}
	e := rich()
	want := Line{
		ID: "rich", Cursor: 1, Source: "live", Connection: "c1", Call: "call-rich", Transport: "http", Purpose: "raw", FromServer: true,
		Started: e.Started, Method: "tools/call", Name: "echo", HTTPMethod: "POST", URL: e.Request.URL, Status: 200, Outcome: "failed",
		Problem: true, Timings: e.Timings, RequestSize: 18000, Size: int64(len(e.ResponseBytes()) + len(e.Response.Body)),
		Events: 500, Findings: 1, Worst: finding.Warn, Failure: "no answer",
	}
	if lines := must(s.Lines(t.Context(), allOfAnn)); len(lines) != 2 || lines[1] != want {
		t.Errorf("got %+v\nwant %+v", lines, want)
	}
}

func TestAnySeriesOfUpdatesReadsBackAsInMemory(t *testing.T) {
	s := must(OpenMemory(Options{}))
	defer s.Close()
	sizes := rapid.SampledFrom([]int{1, 1, 50, 50, 50, tailSize, inlineBody, inlineBody + 1, partSize, partSize + 1})
	rapid.Check(t, func(t *rapid.T) {
		var model transcript.Memory
		sinks, e, n := transcript.Sinks{&model, s}, call(transcript.NewID()), 0
		writeImport := func() []byte {
			n++
			size := sizes.Draw(t, "size")
			return bytes.Repeat([]byte{byte(n), 1, 2, 3, 4, 5, 6}, size/7+1)[:size]
		}
		sinks.Put(e)
		for _, step := range rapid.SliceOfN(rapid.IntRange(0, 4), 0, 10).Draw(t, "steps") {
			switch step {
			case 0:
				_ = s.Flush(context.Background())
			case 1:
				e = call(e.ID, body(writeImport()), func(e *transcript.Entry) { e.Request.Body = writeImport() })
				sinks.Put(e)
			default:
				sinks.Append(e, transcript.Event{At: time.Duration(n), Raw: writeImport()})
			}
		}
		_ = s.Flush(context.Background())
		want := model.Entries()[0]
		if !reflect.DeepEqual(must(s.Entry(context.Background(), ann, e.ID)), want) {
			t.Fatal("the entry differs")
		}
		from, count := rapid.IntRange(-8, 8).Draw(t, "from"), rapid.IntRange(0, 8).Draw(t, "count")
		got, total, err := s.EntryWindow(context.Background(), ann, e.ID, from, count)
		if from < 0 {
			from = max(0, total+from)
		}
		same := func(a, b transcript.Event) bool { return a.At == b.At && bytes.Equal(a.Raw, b.Raw) }
		if err != nil || total != len(want.Events) || !slices.EqualFunc(got.Events, want.Events[min(from, total):min(from+count, total)], same) {
			t.Fatalf("the window differs: %v", err)
		}
		must(s.Clear(context.Background(), allOfAnn))
	})
}

func TestFiltersSelectEntries(t *testing.T) {
	s := openAt(t, tempPath(t), Options{})
	record(t, s, call("a"), call("b", bobs), call("t", tapped),
		call("e", func(e *transcript.Entry) { e.Outcome, e.Method, e.Connection = transcript.RPCError, "ping", "c3" }),
		call("p", func(e *transcript.Entry) { e.Outcome, e.Purpose = transcript.HTTPError, transcript.Probe }))
	for f, want := range map[Filter]string{
		{Owner: "ann"}:             "p e a",
		{Owner: "ann", Taps: true}: "p e t a",
		{Owner: "bob"}:             "b",
		{}:                         "",
		{Taps: true}:               "t",
		{Owner: "ann", Taps: true, Source: "tap"}:      "t",
		{Owner: "ann", Source: "tap"}:                  "",
		{Owner: "ann", Taps: true, Connection: "c2"}:   "",
		{Owner: "ann", Connection: "c3"}:               "e",
		{Owner: "ann", Taps: true, Call: "call-a"}:     "a",
		{Owner: "ann", Call: "call-b"}:                 "",
		{Owner: "ann", Method: "ping"}:                 "e",
		{Owner: "ann", Outcome: "http-error"}:          "p",
		{Owner: "ann", Problems: true}:                 "e",
		{Owner: "ann", Taps: true, Limit: 3}:           "p e t",
		{Owner: "ann", Taps: true, Before: 4}:          "t a",
		{Owner: "ann", Taps: true, After: 1, Limit: 2}: "e t",
	} {
		wantIDs(t, s, f, want)
	}
	for _, id := range []string{"b", "t", "missing"} {
		if _, err := s.Entry(t.Context(), ann, id); !errors.Is(err, ErrNotFound) {
			t.Errorf("entry %s: %v", id, err)
		}
	}
	must(s.Entry(t.Context(), Scope{Owner: "ann", Taps: true}, "t"))
}

func TestSearchFindsPlainTextAnywhereInAnyCase(t *testing.T) {
	s := openAt(t, tempPath(t), Options{})
	across := append(bytes.Repeat([]byte("x"), partSize-3), "Straddle"...)
	record(t, s, rich(), call("big", body(across)), call("text", body([]byte("ÄPFEL 100% οδος a_b"))), call("bob", bobs, body(across)),
		call("tail", func(e *transcript.Entry) { e.Events = []transcript.Event{{Raw: []byte("data: Last\n\n")}} }))
	for query, want := range map[string]string{
		"sTRADDLE": "big", "äpfel": "text", "ΟΔΟΣ": "text", "0% ": "text", "%": "text", "a_b": "text", "h_llo": "", "' OR 1 --": "",
		"DATA: 499": "rich", "data: last": "tail", "no answer": "rich", "content-type: application/JSON": "tail text big rich",
	} {
		wantIDs(t, s, Filter{Owner: "ann", Taps: true, Query: query}, want)
	}
}

func FuzzFold(f *testing.F) {
	f.Add("@AZ[`az{ Plain ASCII, then İstanbul ẞ Ⱥ ς")
	f.Fuzz(func(t *testing.T, text string) {
		got := string(fold(nil, []byte(text)))
		if want := strings.ToLower(strings.ToUpper(text)); strings.ToValidUTF8(text, "") == text && got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func FuzzUnpack(f *testing.F) {
	var p packer
	p.entry(call("a"))
	f.Add(p.layout, p.text)
	f.Fuzz(func(t *testing.T, layout, text []byte) {
		var e, again transcript.Entry
		u := unpacker{layout: layout, text: text}
		u.entry(&e)
		var p packer
		p.entry(&e)
		u = unpacker{layout: p.layout, text: p.text}
		u.entry(&again)
		if u.bad || !reflect.DeepEqual(e.Request, again.Request) {
			t.Fatal("what was read does not survive packing")
		}
	})
}

func TestEntriesComeOldestFirstAndLetTheConsumerWrite(t *testing.T) {
	s := must(OpenMemory(Options{})) // its one connection would deadlock under a held transaction
	defer s.Close()
	for i := range 520 {
		s.Put(call(fmt.Sprint(i)))
	}
	check(t, s.Flush(t.Context()))
	n := 0
	for e, err := range s.Entries(t.Context(), allOfAnn) {
		check(t, err)
		if e.ID != fmt.Sprint(n) {
			t.Fatalf("entry %d is %s", n, e.ID)
		}
		n++
		if n == 1 {
			record(t, s, call("later"))
		}
	}
	if n != 520 {
		t.Errorf("got %d entries", n)
	}
}

func TestClearWipesOnlyTheMatchingBytes(t *testing.T) {
	path := tempPath(t)
	s := openAt(t, path, Options{})
	record(t, s, call("small", body([]byte("forget-me"))), call("b", bobs), call("large", body(bytes.Repeat([]byte("forget-me"), 1e5))))
	if n := must(s.Clear(t.Context(), allOfAnn)); n != 2 {
		t.Errorf("cleared %d", n)
	}
	wantIDs(t, s, Filter{Owner: "bob"}, "b")
	for _, file := range []string{path, path + "-wal"} {
		if data := must(os.ReadFile(file)); bytes.Contains(data, []byte("forget-me")) || len(data) > 300<<10 {
			t.Errorf("%s (%d bytes) still holds the entries", file, len(data))
		}
	}
}

func TestWatchSignalsCommitsOfBothProcesses(t *testing.T) {
	path := tempPath(t)
	console, tap := openAt(t, path, Options{}), openAt(t, path, Options{})
	changes := console.Watch(t.Context())
	for _, s := range []*Store{console, tap} {
		s.Put(call(transcript.NewID()))
		select {
		case <-changes:
		case <-time.After(time.Minute):
			t.Fatal("no signal")
		}
	}
	if n := must(console.Count(t.Context(), allOfAnn)); n != 2 {
		t.Errorf("got %d entries", n)
	}
}

func TestFullQueueBlocksAndLosesNothing(t *testing.T) {
	s := openAt(t, tempPath(t), Options{QueueBytes: 2000})
	record(t, s, rich())
	if !reflect.DeepEqual(must(s.Entry(t.Context(), ann, "rich")), rich()) {
		t.Error("the entry differs")
	}
}
