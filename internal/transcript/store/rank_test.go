package store

import (
	"bytes"
	"fmt"
	"reflect"
	"testing"
	"time"

	"mcpscope/internal/transcript"
)

func taking(milliseconds int) func(*transcript.Entry) {
	return func(e *transcript.Entry) {
		e.Timings = transcript.Timings{Wait: time.Duration(milliseconds) * time.Millisecond}
	}
}

func sized(n int) func(*transcript.Entry) { return body(bytes.Repeat([]byte("x"), n)) }

func ofTool(name string, outcome transcript.Outcome) func(*transcript.Entry) {
	return func(e *transcript.Entry) { e.Name, e.Outcome = name, outcome }
}

func listening(e *transcript.Entry) {
	e.Method, e.Name, e.Request.Method, e.Request.Body, e.Response.Body = "", "", "GET", nil, nil
}

func TestAllMatchingLinesAreSortedAndThoseWithoutAFigureComeLast(t *testing.T) {
	s := openAt(t, tempPath(t), Options{})
	record(t, s, call("slow", taking(900), sized(20)), call("large", taking(5), sized(inlineBody+1)), call("open", pending),
		call("stream", taking(60_000), listening), call("quick", taking(1), sized(10)), call("same", taking(5), sized(30)),
		call("tapped", taking(70), sized(40), func(e *transcript.Entry) { e.Owner, e.Source = "", transcript.Tap }),
		call("bob's", taking(9999), func(e *transcript.Entry) { e.Owner = "bob" }))
	for _, c := range []struct {
		order       Order
		skip, limit int
		want        string
	}{
		{Order{}, 0, 0, "[slow tapped same large quick stream open]"},
		{Order{}, 2, 2, "[same large]"},
		{Order{}, 99, 2, "[]"},
		{Order{Ascending: true}, 0, 0, "[quick same large tapped slow stream open]"},
		{Order{BySize: true}, 0, 3, "[large tapped same]"},
		{Order{BySize: true, Ascending: true}, 0, 2, "[quick slow]"},
	} {
		lines, total, err := s.SortedLines(t.Context(), Filter{Owner: "ann", Taps: true, Limit: c.limit}, c.order, c.skip)
		check(t, err)
		var got []string
		for _, l := range lines {
			got = append(got, l.ID)
		}
		if fmt.Sprint(got) != c.want || total != 7 {
			t.Errorf("%+v: got %v of %d", c, got, total)
		}
	}
}

func TestSizeAndTimeAreThoseOfTheReplyOnEveryTransport(t *testing.T) {
	s := openAt(t, tempPath(t), Options{})
	accepted := func(e *transcript.Entry) {
		e.Transport, e.Response.Status, e.Response.Body = transcript.SSE, 202, []byte("Accepted")
	}
	replyAt := func(entry string, event int) func(*transcript.Entry) {
		return func(e *transcript.Entry) {
			e.ReplyAt, e.Started = &transcript.Place{Entry: entry, Event: event}, e.Started.Add(time.Second)
		}
	}
	notification := func(e *transcript.Entry) { e.Method, e.Request.Body = "notifications/initialized", []byte("12345") }
	stdio := func(e *transcript.Entry) { e.Transport, e.Request.Method, e.Response = transcript.Stdio, "", nil }
	stream := call("stream", listening, taking(60_000), func(e *transcript.Entry) { e.Purpose = transcript.Probe })
	s.Put(stream)
	// The first events are in parts, and the last is in the entry's row.
	for i, size := range []int{100, partSize + 1, 300} {
		s.Append(stream, transcript.Event{At: time.Duration(i+2) * time.Second, Raw: make([]byte, size)})
	}
	record(t, s, call("sse 0", taking(1), accepted, replyAt("stream", 0)), call("sse 1", taking(1), accepted, replyAt("stream", 1)),
		call("sse 2", taking(1), accepted, replyAt("stream", 2)), call("sse, cleared", taking(1), accepted, replyAt("gone", 0)),
		call("sse, of another", taking(1), accepted, replyAt("stream", 0), func(e *transcript.Entry) { e.Connection = "c2" }),
		call("poll", taking(5000), sized(77), func(e *transcript.Entry) { e.Method = "tasks/get" }), call("task", taking(1), replyAt("poll", 0)),
		call("http notification", taking(2), accepted, notification), call("stdio notification", stdio, notification),
		call("stdio, cancelled", taking(3), stdio, ofTool("echo", transcript.Cancelled)))

	want := map[string]string{"stream": fmt.Sprint(partSize+401, " 0s false"), "sse 0": "100 1s true", "sse 1": fmt.Sprint(partSize+1, " 2s true"), "sse 2": "300 3s true",
		"sse, cleared": "0 1ms true", "sse, of another": "0 1ms true", "poll": "77 5s true", "task": "77 4s true",
		"http notification": "5 2ms true", "stdio notification": "5 0s false", "stdio, cancelled": "0 3ms true"}
	sorted, _, err := s.SortedLines(t.Context(), allOfAnn, Order{}, 0)
	check(t, err)
	if sorted[1].ID != "task" || sorted[2].ID != "sse 2" {
		t.Errorf("after the slowest come %s and %s", sorted[1].ID, sorted[2].ID)
	}
	for _, lines := range [][]Line{sorted, must(s.Lines(t.Context(), Filter{Owner: "ann", Replies: true}))} {
		got := map[string]string{}
		for _, l := range lines {
			took, known := l.Took()
			got[l.ID] = fmt.Sprint(l.Bytes(), took, known)
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	}
}

func TestCallsAreSummedUpByTool(t *testing.T) {
	s := openAt(t, tempPath(t), Options{})
	secondRound := func(e *transcript.Entry) { e.Call = "call-ask" }
	record(t, s, call("a", taking(10)), call("b", taking(900), ofTool("echo", transcript.ToolError)), call("c", taking(30), ofTool("echo", transcript.Cancelled)),
		call("d", taking(20), ofTool("echo", transcript.NoReply)), call("e", ofTool("echo", transcript.Pending)), call("f", ofTool("echo2", transcript.Pending)),
		call("ask", taking(3), ofTool("book", transcript.OK)), call("answer", taking(4), ofTool("book", transcript.RPCError), secondRound),
		call("prompt", taking(5000), func(e *transcript.Entry) { e.Method = "prompts/get" }))
	const ms = time.Millisecond
	want := []ToolSummary{
		{Name: "echo", Calls: 5, Errors: 2, Median: 25 * ms, Slowest: 900 * ms, SlowestEntry: "b"},
		{Name: "book", Calls: 1, Errors: 1, Median: 7 * ms, Slowest: 7 * ms, SlowestEntry: "answer"},
		{Name: "echo2", Calls: 1},
	}
	for _, c := range []struct {
		filter Filter
		want   []ToolSummary
		total  int
	}{
		{allOfAnn, want, 3}, {Filter{Owner: "ann", Limit: 1}, want[:1], 3}, {Filter{Owner: "ann", Tool: "echo"}, want[:1], 1},
		{Filter{Owner: "ann", Method: "prompts/get"}, nil, 0}, {Filter{Owner: "bob"}, nil, 0},
	} {
		got, total, err := s.ToolSummaries(t.Context(), c.filter)
		if err != nil || total != c.total || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%+v: got %+v of %d, %v", c.filter, got, total, err)
		}
	}
	if n := must(s.Count(t.Context(), Filter{Owner: "ann", Tool: "echo"})); n != 5 {
		t.Errorf("the tool has %d lines", n)
	}
}
