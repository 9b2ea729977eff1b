package store

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"mcpscope/internal/transcript"
)

func BenchmarkOpen(b *testing.B) {
	path := tempPath(b)
	openAt(b, path, Options{})
	for b.Loop() {
		check(b, must(Open(path, Options{})).Close())
	}
}

func BenchmarkFlushedCall(b *testing.B) {
	s := openAt(b, tempPath(b), Options{})
	for b.Loop() {
		id := transcript.NewID()
		record(b, s, call(id, pending), call(id))
	}
}

func Benchmark20000Entries(b *testing.B) {
	s := openAt(b, tempPath(b), Options{})
	for b.Loop() {
		for range 20000 {
			s.Put(call(transcript.NewID()))
		}
		record(b, s)
	}
}

func Benchmark20000Events(b *testing.B) {
	s, event := openAt(b, tempPath(b), Options{}), transcript.Event{Raw: bytes.Repeat([]byte("x"), 150)}
	for b.Loop() {
		e := call(transcript.NewID(), pending)
		for range 20000 {
			s.Append(e, event)
		}
		record(b, s)
	}
}

func Benchmark10MBBody(b *testing.B) {
	s, large := openAt(b, tempPath(b), Options{}), body(make([]byte, 10e6))
	for b.Loop() {
		record(b, s, call(transcript.NewID(), large))
	}
}

func Benchmark100000Stored(b *testing.B) {
	s, ctx := openAt(b, tempPath(b), Options{}), b.Context()
	for i := range 100000 {
		e := call(transcript.NewID())
		e.Response.Body, e.Name, e.Timings.Wait = nil, fmt.Sprint("tool", i%20), time.Duration(i*7919%100003)
		s.Put(e)
		s.Append(e, transcript.Event{Raw: fmt.Appendf(nil, "data: {\"id\":%d,\"result\":%q}\n\n", i, bytes.Repeat([]byte("Some text. "), 30))})
	}
	record(b, s)
	page := Filter{Owner: "ann", Taps: true, Limit: 100}
	search, problems := page, page
	search.Query, problems.Problems = "no such text", true
	for _, c := range []struct {
		name string
		run  func()
	}{
		{"Lines", func() { must(s.Lines(ctx, page)) }},
		{"Count", func() { must(s.Count(ctx, page)) }},
		{"NoProblems", func() { must(s.Lines(ctx, problems)) }},
		{"SortedByTime", func() { _, _, err := s.SortedLines(ctx, page, Order{}, 0); check(b, err) }},
		{"ToolSummaries", func() { _, _, err := s.ToolSummaries(ctx, page); check(b, err) }},
		{"SearchInVain", func() { must(s.Lines(ctx, search)) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				c.run()
			}
		})
	}
}
