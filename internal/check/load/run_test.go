package load_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/check/load"
	"mcpscope/internal/connect"
	"mcpscope/internal/connect/connecttest"
	"mcpscope/internal/finding"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

// server is an MCP server whose test answers the calls. It speaks Streamable HTTP at /mcp, and HTTP+SSE at /sse.
type server struct {
	*httptest.Server
	calls, sessions atomic.Int64
	stream          chan string // the messages for the stream of HTTP+SSE
	entries         transcript.Memory
}

// call is a tools/call that the server has got.
type call struct {
	http.ResponseWriter
	*jsonrpc.Message
	req    *http.Request
	number int // from 1
	server *server
}

func resultFor(id rawjson.Value, result string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, id, result)
}

func textResult(text string) string { return `{"content":[{"type":"text","text":"` + text + `"}]}` }

func (c call) send(messages ...string) {
	if c.req.URL.Path == "/sse" {
		c.WriteHeader(http.StatusAccepted)
		for _, m := range messages {
			c.server.stream <- m
		}
		return
	}
	if len(messages) == 1 {
		c.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(c, messages[0])
		return
	}
	c.Header().Set("Content-Type", "text/event-stream")
	for _, m := range messages {
		fmt.Fprintf(c, "data: %s\n\n", m)
	}
}

func (c call) succeed() { c.send(resultFor(c.ID, textResult("done"))) }

const logMessage = `{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"working"}}`

func newServer(answer func(call)) *server {
	s := &server{stream: make(chan string, 100)}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		c := call{ResponseWriter: w, Message: jsonrpc.First(body), req: r, server: s}
		switch {
		case r.Method == http.MethodGet && r.URL.Path == "/sse":
			s.serveStream(w, r)
		case c.Message == nil:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case !c.IsRequest():
			w.WriteHeader(http.StatusAccepted)
		case c.Method == "initialize":
			w.Header().Set(transcript.SessionHeader, fmt.Sprint("session-number-", s.sessions.Add(1)))
			c.send(resultFor(c.ID, `{"protocolVersion":"2025-11-25","capabilities":{"tools":{},"logging":{}},"serverInfo":{"name":"s","version":"1"}}`))
		case c.Method == "tools/list":
			c.send(resultFor(c.ID, `{"tools":[{"name":"read","description":"Reads.","inputSchema":{"type":"object","properties":{"n":{"type":"integer"}}},`+
				`"annotations":{"readOnlyHint":true}},{"name":"write","inputSchema":{"type":"string"}}]}`))
		case c.Method == "tools/call":
			c.number = int(s.calls.Add(1))
			answer(c)
		default:
			c.send(jsonrpc.NewError(c.ID, jsonrpc.CodeMethodNotFound, "Method not found", nil).Raw.String())
		}
	}))
	return s
}

func serve(t *testing.T, answer func(call)) *server {
	s := newServer(answer)
	s.Start()
	t.Cleanup(s.Close)
	return s
}

func (s *server) serveStream(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprint(w, "event: endpoint\ndata: /sse\n\n")
	for {
		w.(http.Flusher).Flush()
		select {
		case m := <-s.stream:
			fmt.Fprintf(w, "data: %s\n\n", m)
		case <-r.Context().Done():
			return
		}
	}
}

func (s *server) profile(path string) connect.Profile {
	p := connect.Profile{Target: target.Target{URL: s.URL + path}, Revision: "2025-11-25", Insecure: s.TLS != nil}
	if path == "/sse" {
		p.Target.Transport = target.SSE
	}
	return p
}

func (s *server) try(ctx context.Context, t *testing.T, p connect.Profile, choices string, opts load.Options) (*load.Report, error) {
	t.Helper()
	plan, err := planOf(choices, connect.RunCap{})
	if err != nil {
		t.Fatal(err)
	}
	opts.Plan, opts.Tool = plan, cmp.Or(opts.Tool, "read")
	conn := connecttest.Prepare(t, connect.ForCommandLine(connecttest.Settings(t)), p, connect.Output{Sink: &s.entries, Inspector: conformance.NewInspector()})
	defer conn.Close()
	return load.Run(ctx, conn, opts)
}

func (s *server) run(t *testing.T, path, choices string, lines ...string) *load.Report {
	t.Helper()
	arguments, _ := load.ParseArguments([]byte(strings.Join(lines, "\n")))
	report, err := s.try(t.Context(), t, s.profile(path), choices, load.Options{Arguments: arguments})
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func written(r *load.Report, format finding.Format) string {
	var text bytes.Buffer
	_ = r.Write(&text, format, finding.Options{})
	return text.String()
}

// want checks a report's outcomes, and the statuses and codes of its own findings.
func want(t *testing.T, r *load.Report, outcomes string, findings ...string) {
	t.Helper()
	var got []string
	for _, f := range r.Findings {
		if f.Group == "load" {
			got = append(got, string(f.Status)+" "+f.Code)
		}
	}
	if outcomes != "" && r.Measured.Outcomes() != outcomes || !slices.Equal(got, findings) {
		t.Errorf("want %q with %q, but got:\n%s", outcomes, findings, written(r, finding.Text))
	}
}

func failInTurn(c call) {
	switch c.number % 5 {
	case 1:
		c.send(logMessage, resultFor(c.ID, `{"content":[],"isError":true}`))
	case 2:
		c.send(jsonrpc.NewError(c.ID, jsonrpc.CodeInternalError, "::error::\x1b[2J<b>", nil).Raw.String())
	case 3:
		http.Error(c, "busy", http.StatusServiceUnavailable)
	default:
		c.succeed()
	}
}

func TestErrorsAreCountedByOutcomeAndOnlyAFewCallsAreRecorded(t *testing.T) {
	for _, path := range []string{"/mcp", "/sse"} {
		s := serve(t, failInTurn)
		r := s.run(t, path, "requests=100 concurrency=4")
		want(t, r, "40 ok, 20 tool-error, 20 rpc-error, 20 http-error", "fail load-errors", "fail load-errors", "fail load-errors")
		stored, calls, events := map[string]*transcript.Entry{}, 0, 0
		for _, e := range s.entries.Entries() {
			stored[e.ID], events = e, events+len(e.Events)
			if e.Method == "tools/call" {
				calls++
			}
		}
		if len(r.Measured.Samples) != 12 || calls > 14 || events > 16 || s.calls.Load() != 100 {
			t.Errorf("%s: %d samples, %d calls and %d events recorded, %d calls served", path, len(r.Measured.Samples), calls, events, s.calls.Load())
		}
		for _, sample := range r.Measured.Samples {
			e := stored[sample.Entries[0]]
			if e == nil || string(e.Outcome) != sample.Kind || string(e.Request.Body) != sample.Request {
				t.Fatalf("%s: the entry of %+v is %+v", path, sample, e)
			}
			response := e.ResponseBytes()
			if at := e.ReplyAt; at != nil {
				response = stored[at.Entry].Events[at.Event].Raw
			}
			if sample.Response == "" || !strings.Contains(string(response), sample.Response) {
				t.Errorf("%s: the transcript has %q for the response %q", path, response, sample.Response)
			}
		}
	}
}

func TestThresholdsDecideTheVerdict(t *testing.T) {
	for choices, status := range map[string]finding.Status{"max-errors=6": finding.Warn, "max-errors=5": finding.Fail, "max-errors=60% max-p99=1h": finding.Warn,
		"max-errors=59.9%": finding.Fail, "max-errors=100% max-p99=1ns": finding.Fail} {
		if r := serve(t, failInTurn).run(t, "/mcp", "requests=10 "+choices); r.Overall != status {
			t.Errorf("%s: want %s, but got:\n%s", choices, status, written(r, finding.Text))
		}
	}
}

func TestEveryFormatHasTheFiguresAndKeepsAServersTextAsText(t *testing.T) {
	r := serve(t, failInTurn).run(t, "/mcp", "requests=5 concurrency=1", `{"password":"hunter2-hunter2"}`)
	for _, format := range []finding.Format{finding.Text, finding.Markdown, finding.JUnit, finding.JSON} {
		text := written(r, format)
		if !strings.Contains(text, "p99") || strings.Contains(text, "\x1b") || strings.Contains(text, "\n::") || strings.Contains(text, "hunter2") {
			t.Errorf("%s:\n%s", format, text)
		}
	}
	var read load.Report
	if err := json.Unmarshal([]byte(written(r, finding.JSON)), &read); err != nil || written(&read, finding.Text) != written(r, finding.Text) {
		t.Errorf("read back, it is %v:\n%s", err, written(&read, finding.Text))
	}
}

func TestArgumentsAreUsedInTurnOnEachConnection(t *testing.T) {
	var mu sync.Mutex
	arguments, sessions := map[string]int{}, map[string]int{}
	s := serve(t, func(c call) {
		mu.Lock()
		defer mu.Unlock()
		arguments[c.Params.Get("arguments").String()]++
		sessions[c.req.Header.Get(transcript.SessionHeader)]++
		c.succeed()
	})
	r := s.run(t, "/mcp", "requests=12 rate=100000 connections=2", `{"n":1}`, `{"n":2}`, `{"n":"three"}`)
	if !slices.Equal(slices.Collect(maps.Values(arguments)), []int{4, 4, 4}) || !slices.Equal(slices.Collect(maps.Values(sessions)), []int{6, 6}) {
		t.Errorf("the server got %v on %v", arguments, sessions)
	}
	if text := written(r, finding.Text); !strings.Contains(text, "The arguments on line 3 do not match") || strings.Contains(text, "write") {
		t.Errorf("want a warning about line 3, and none about the other tool:\n%s", text)
	}
}

func TestAFaultThatARuleFindsLateIsReportedWithItsExchange(t *testing.T) {
	s := serve(t, func(c call) {
		if c.number == 30 {
			c.send("\ufeff" + resultFor(c.ID, textResult("done")))
		} else {
			c.succeed()
		}
	})
	r := s.run(t, "/mcp", "requests=40")
	i := slices.IndexFunc(r.Findings, func(f finding.Finding) bool { return f.Code == "message-has-bom" })
	if i < 0 || r.Overall != finding.Warn || !slices.ContainsFunc(s.entries.Entries(), func(e *transcript.Entry) bool {
		return e.ID == r.Findings[i].Entries[0] && e.Outcome == transcript.OK
	}) {
		t.Errorf("got:\n%s", written(r, finding.Text))
	}
}

func TestNoCallIsSentTwice(t *testing.T) {
	// With this header, net/http would send a POST again after its connection was dropped.
	for name, start := range map[string]func(*httptest.Server){"plain": (*httptest.Server).Start, "TLS": (*httptest.Server).StartTLS} {
		s := newServer(func(c call) {
			switch c.number % 3 {
			case 1:
				c.succeed()
			case 2:
				panic(http.ErrAbortHandler)
			default:
				http.Error(c, "no such session", http.StatusNotFound)
			}
		})
		start(s.Server)
		t.Cleanup(s.Close)
		p := s.profile("/mcp")
		p.Target.Header = http.Header{"Idempotency-Key": {"1"}}
		r, err := s.try(t.Context(), t, p, "requests=6 concurrency=1", load.Options{})
		if err != nil || s.calls.Load() != 6 || s.sessions.Load() != 1 {
			t.Fatalf("%s: %d calls in %d sessions, %v", name, s.calls.Load(), s.sessions.Load(), err)
		}
		want(t, r, "2 ok, 2 http-error, 2 failed", "fail load-errors", "fail load-errors")
	}
}

func TestALostServerOrSessionEndsTheRunWithItsCause(t *testing.T) {
	for says, lose := range map[string]func(call){
		"could no longer be reached": func(c call) {
			c.server.Listener.Close()
			panic(http.ErrAbortHandler)
		},
		"no longer knew the session": func(c call) { http.Error(c, "no such session", http.StatusNotFound) },
	} {
		r := serve(t, func(c call) {
			if c.number > 5 {
				lose(c)
			} else {
				c.succeed()
			}
		}).run(t, "/mcp", "requests=1000000 concurrency=1 max-errors=100%")
		if f := r.Findings[0]; r.Measured.OK != 5 || r.Measured.Requests > 30 || f.Status != finding.Fail || !strings.Contains(f.Title, says) {
			t.Errorf("want %q, but got:\n%s", says, written(r, finding.Text))
		}
	}
}

func TestAStopGivesTheReportWithTheOpenCalls(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	s := serve(t, func(c call) {
		if c.number <= 10 {
			c.succeed()
			return
		}
		if c.number == 13 {
			stop()
		}
		<-c.req.Context().Done()
	})
	r, err := s.try(ctx, t, s.profile("/mcp"), "duration=1h concurrency=3", load.Options{})
	if err != nil || !r.Stopped || r.Measured.Interrupted != 3 || r.Overall == finding.Pass {
		t.Fatalf("got %+v, %v", r, err)
	}
	want(t, r, "10 ok, 3 cancelled", "pass load-errors")
}

func TestARunWithNoCallFails(t *testing.T) {
	conn := connecttest.To(t, serve(t, call.succeed).profile("/mcp"))
	r, err := load.Run(t.Context(), conn, load.Options{Tool: "read", Plan: load.Plan{Duration: time.Nanosecond, Concurrency: 1, Connections: 1}})
	if err != nil {
		t.Fatal(err)
	}
	want(t, r, "0 ok", "fail load-no-calls")
}

func TestAToolThatIsNotReadOnlyIsCalledOnlyAfterAYes(t *testing.T) {
	s, no := serve(t, call.succeed), errors.New("no")
	_, err := s.try(t.Context(), t, s.profile("/mcp"), "connections=3", load.Options{Tool: "write", Confirm: func(string) error { return no }})
	if !errors.Is(err, no) || s.calls.Load() != 0 || s.sessions.Load() != 1 {
		t.Errorf("got %v after %d calls in %d sessions", err, s.calls.Load(), s.sessions.Load())
	}
}

func TestRepliesThatMissTheirRequestAreNoticed(t *testing.T) {
	firstID, secondID := make(chan rawjson.Value, 1), make(chan rawjson.Value, 1)
	swapped := serve(t, func(c call) {
		own, other := firstID, secondID
		if c.number == 2 {
			own, other = other, own
		}
		own <- c.ID
		c.send(resultFor(<-other, textResult("done")))
	}).run(t, "/mcp", "requests=2 concurrency=2 max-errors=100%")
	repeated := serve(t, func(c call) {
		if c.number == 2 {
			c.send(resultFor(rawjson.Int(99), "{}"), resultFor(rawjson.Int(2), "{}"), resultFor(c.ID, textResult("done")))
		} else {
			c.succeed()
		}
	}).run(t, "/sse", "requests=3 concurrency=1")
	for _, r := range []*load.Report{swapped, repeated} {
		// The run with swapped replies may end before the second has been read.
		if counted := r.Measured.Misdirected; counted != 2 && (r != swapped || counted != 1) || r.Overall != finding.Fail || !strings.Contains(written(r, finding.Text), load.CodeMisdirected) {
			t.Errorf("want two misdirected replies, but got:\n%s", written(r, finding.Text))
		}
	}
}

func TestAReplyInAnotherResponseIsCountedOnceAndIsNoSuccess(t *testing.T) {
	firstID, released := make(chan rawjson.Value, 1), make(chan struct{})
	r := serve(t, func(c call) {
		switch c.number {
		case 1:
			firstID <- c.ID
			<-released
			c.succeed()
		case 2:
			c.send(resultFor(<-firstID, textResult("done")))
		case 3:
			close(released)
			fallthrough
		default:
			c.succeed()
		}
	}).run(t, "/mcp", "requests=50 concurrency=2")
	if r.Measured.Misdirected != 1 || r.Measured.OK != 48 {
		t.Error(written(r, finding.Text))
	}
}

func TestALateReplyToACallThatTimedOutIsNotMisdirected(t *testing.T) {
	var late atomic.Value
	r := serve(t, func(c call) {
		if c.number == 1 {
			late.Store(resultFor(c.ID, textResult("late")))
			c.send()
		} else {
			c.send(late.Load().(string), resultFor(c.ID, textResult("done")))
		}
	}).run(t, "/sse", "requests=2 concurrency=1 call-timeout=1s")
	want(t, r, "1 ok, 1 no-reply", "fail load-errors")
}

func TestAResultWithAnotherCallsValueIsSuspectOnlyIfTheToolRepeatsItsOwn(t *testing.T) {
	var lines []string
	for i := range 12 {
		lines = append(lines, fmt.Sprintf(`{"user":"user-%d","unit":"metres"}`, i+1))
	}
	for _, c := range []struct {
		name     string
		user     func(call int) int
		findings []string
	}{
		{"its own", func(call int) int { return (call-1)%12 + 1 }, nil},
		{"always the next", func(call int) int { return call%12 + 1 }, nil},
		{"always the same", func(int) int { return 3 }, nil},
		{"mostly another", func(call int) int { return cmp.Or(map[int]int{1: 1}[call], call%12+1) }, []string{"warn load-results-mixed"}},
		{"once another", func(call int) int { return cmp.Or(map[int]int{1: 12}[call], (call-1)%12+1) }, []string{"warn load-results-mixed"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := serve(t, func(k call) {
				k.send(resultFor(k.ID, textResult(fmt.Sprintf("Hello user-%d, in metres", c.user(k.number)))))
			}).run(t, "/mcp", "requests=24 concurrency=1", lines...)
			want(t, r, "24 ok", append([]string{"pass load-errors"}, c.findings...)...)
		})
	}
}
