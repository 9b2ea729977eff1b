package store

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/har"
	"mcpscope/internal/wire/limit"
)

// getStream is an open GET stream whose events are numbered, and each of about a size.
func getStream(id string, events, size int) *transcript.Entry {
	return call(id, func(e *transcript.Entry) {
		e.Call, e.Method, e.Name, e.Outcome = "", "", "", transcript.Pending
		e.Request.Method, e.Request.Body, e.Response.Body = "GET", nil, nil
		for i := range events {
			e.Events = append(e.Events, numberedEvent(i, size))
		}
	})
}

func numberedEvent(i, size int) transcript.Event {
	return transcript.Event{At: time.Duration(i), Raw: fmt.Appendf(nil, "data: %d %s\n\n", i, strings.Repeat("x", size))}
}

func notification(id string, size int) *transcript.Entry {
	return call(id, func(e *transcript.Entry) {
		e.Transport, e.FromServer, e.Call, e.Method, e.Response = transcript.Stdio, true, "", "notifications/message", nil
		e.Request.Body = bytes.Repeat([]byte("x"), size)
	})
}

func sameEvent(a, b transcript.Event) bool { return a.At == b.At && bytes.Equal(a.Raw, b.Raw) }

func TestLongStreamLosesItsOldestEventsBeforeAnyCallGoes(t *testing.T) {
	for _, outcome := range []transcript.Outcome{transcript.Pending, transcript.OK} {
		s, ctx := openAt(t, tempPath(t), Options{Limits: limit.Limits{StoreBytes: 2 << 20}}), t.Context()
		stream := getStream("stream", 1000, 10<<10)
		stream.Outcome = outcome
		record(t, s, call("before"), call("tapped", tapped), stream, call("after"))
		check(t, s.Trim(ctx))
		wantIDs(t, s, Filter{Owner: "ann", Taps: true}, "after stream tapped before")

		got := must(s.Entry(ctx, ann, "stream"))
		if got.TrimmedEvents < 790 || got.TrimmedEvents > 900 || !slices.EqualFunc(got.Events, stream.Events[got.TrimmedEvents:], sameEvent) {
			t.Fatalf("%d events were trimmed, and %d are left", got.TrimmedEvents, len(got.Events))
		}
		if used := must(s.usedBytes(ctx)); used > 2<<20+200<<10 {
			t.Errorf("%d bytes are in use", used)
		}
		want := fmt.Sprintf("%d old events of long live streams were removed", got.TrimmedEvents)
		if trims := must(s.Trims(ctx, ann)); len(trims) != 1 || !strings.HasPrefix(trims[0].String(), want) {
			t.Errorf("got %v", trims)
		}

		next := numberedEvent(1000, 1)
		s.Append(getStream("stream", 0, 0), next)
		check(t, s.Flush(ctx))
		last, total, err := s.EntryWindow(ctx, ann, "stream", -2, 5)
		check(t, err)
		line := must(s.Lines(ctx, Filter{Owner: "ann", ID: "stream"}))[0]
		if total != len(got.Events)+1 || line.Events != total || !slices.EqualFunc(last.Events, []transcript.Event{stream.Events[999], next}, sameEvent) {
			t.Errorf("after one more event there are %d, and the line says %d", total, line.Events)
		}
	}
}

func TestTrimmedStreamKeepsItsEndpointEvent(t *testing.T) {
	s, ctx := openAt(t, tempPath(t), Options{Limits: limit.Limits{StoreBytes: 1 << 20}}), t.Context()
	stream := getStream("stream", 600, 10<<10)
	stream.Events[1].Raw = []byte("event: endpoint\ndata: /messages\n\n")
	record(t, s, stream)
	check(t, s.Trim(ctx))
	got := must(s.Entry(ctx, ann, "stream"))
	if got.PostURL() == nil || got.TrimmedEvents+len(got.Events) != 600 || !slices.EqualFunc(got.Events[1:], stream.Events[got.TrimmedEvents+1:], sameEvent) {
		t.Errorf("%d events were trimmed, and %d are left; the first is %.40q", got.TrimmedEvents, len(got.Events), got.Events[0].Raw)
	}
}

func TestFloodOfNotificationsGoesBeforeAnyCall(t *testing.T) {
	s := openAt(t, tempPath(t), Options{Limits: limit.Limits{StoreBytes: 1 << 20}})
	record(t, s, call("before"))
	for i := range 30 {
		closed := getStream(fmt.Sprint("s", i), 5, 10<<10)
		closed.Outcome = transcript.OK
		record(t, s, notification(fmt.Sprint("n", i), 50<<10), closed)
	}
	check(t, s.Trim(t.Context()))
	wantIDs(t, s, Filter{Owner: "ann", Method: "tools/call"}, "before")
	wantIDs(t, s, Filter{Owner: "ann", Limit: 2}, "s29 n29")
	if n := must(s.Count(t.Context(), allOfAnn)); n > 20 {
		t.Errorf("%d entries are left", n)
	}
}

func TestLossIsKnownBeforeALimitApplies(t *testing.T) {
	var total Loss
	for seed := range uint64(12) {
		s, ctx, random := must(OpenMemory(Options{})), t.Context(), rand.New(rand.NewPCG(seed, 0))
		kinds := random.Perm(6)
		for i, kind := range kinds {
			id, size := fmt.Sprint(i), 1+random.IntN(100<<10)
			closed := getStream(id, 6, size)
			closed.Outcome = transcript.OK
			large := body(make([]byte, size))
			record(t, s, []*transcript.Entry{call(id, large), call(id, large, tapped), call(id, pending), notification(id, size), getStream(id, 6, size), closed}[kind])
		}
		check(t, s.change(ctx, "UPDATE entries SET stored = 1 WHERE seq <= ?", random.IntN(3)))
		limits := limit.Limits{StoreAge: time.Hour, StoreBytes: 1 + random.Int64N(1<<20)}
		all := Filter{Owner: "ann", Taps: true}

		loss := must(s.LossUnder(ctx, limits))
		if must(s.Count(ctx, all)) != len(kinds) {
			t.Fatal("the dry run removed entries")
		}
		s.SetLimits(limits)
		check(t, s.Trim(ctx))
		var size int64
		for _, trim := range must(s.Trims(ctx, Scope{Owner: "ann", Taps: true})) {
			size += trim.Bytes
		}
		if gone := len(kinds) - must(s.Count(ctx, all)); gone != loss.Entries || size != loss.Bytes {
			t.Errorf("seed %d: %d entries and %d bytes are gone; the dry run said %+v", seed, gone, size, loss)
		}
		total.Entries, total.Streams = total.Entries+loss.Entries, total.Streams+loss.Streams
		check(t, s.Close())
	}
	if total.Entries == 0 || total.Streams == 0 {
		t.Errorf("the limits removed only %+v", total)
	}
}

// heapWatcher notes the largest live heap while an export is written.
type heapWatcher struct {
	written, next int
	peak          uint64
}

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func (w *heapWatcher) Write(p []byte) (int, error) {
	w.written += len(p)
	if w.written > w.next {
		w.peak, w.next = max(w.peak, liveHeap()), w.written+4<<20
	}
	return len(p), nil
}

func TestExportOfALongStreamHoldsLittleOfIt(t *testing.T) {
	s, ctx := openAt(t, tempPath(t), Options{}), t.Context()
	const size = 12 << 20
	record(t, s, call("before"), getStream("stream", size/(16<<10), 16<<10), call("after"))
	before := liveHeap()
	var watcher heapWatcher
	check(t, har.Write(&watcher, s.Export(ctx, allOfAnn)))
	if watcher.written < size || watcher.peak > before+size/5 {
		t.Errorf("writing %d bytes took the heap from %d to %d", watcher.written, before, watcher.peak)
	}
}

func TestExportIsWholeThoughItsStreamIsTrimmedMeanwhile(t *testing.T) {
	s, ctx := openAt(t, tempPath(t), Options{}), t.Context()
	record(t, s, call("before"), getStream("stream", 300, 16<<10), call("after"))
	var want, got bytes.Buffer
	check(t, har.Write(&want, s.Entries(ctx, allOfAnn)))
	check(t, har.Write(&got, func(yield func(*transcript.Entry, error) bool) {
		for e, err := range s.Export(ctx, allOfAnn) {
			if err == nil && e.LongStream != nil {
				check(t, s.write(ctx, func(c *conn) { cutStream(c, 2, math.MaxInt) }))
			}
			if !yield(e, err) {
				return
			}
		}
	}))
	trimmed := must(s.Entry(ctx, ann, "stream")).TrimmedEvents
	if trimmed == 0 || !bytes.Equal(got.Bytes(), want.Bytes()) {
		t.Fatalf("%d events were trimmed; the export has %d bytes, want %d", trimmed, got.Len(), want.Len())
	}

	in, out := io.Pipe()
	go func() { out.CloseWithError(har.Write(out, s.Export(ctx, Filter{Owner: "ann", ID: "stream"}))) }()
	_, _, err := s.Import(ctx, Connection{Owner: "bob"}, har.NewReader(in, limit.Default()).Entries(), nil)
	check(t, err)
	imported := must(s.Entry(ctx, Scope{Owner: "bob"}, must(s.Lines(ctx, Filter{Owner: "bob"}))[0].ID))
	if imported.TrimmedEvents != trimmed || len(imported.Events) != 300-trimmed {
		t.Errorf("the import has %d events, and says that %d were trimmed", len(imported.Events), imported.TrimmedEvents)
	}
}
