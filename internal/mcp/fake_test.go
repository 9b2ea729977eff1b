package mcp_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
)

const (
	initializeResult = `{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"fake","version":"1"}}`
	discoverResult   = `{"resultType":"complete","supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`
	toolsResult      = `{"tools":[{"name":"t","inputSchema":{"type":"object"}}]}`
	callResult       = `{"content":[{"type":"text","text":"größe ✓"}],"n":9007199254740993}`
)

// exchange is one request to a fake server.
type exchange struct {
	http.ResponseWriter
	*http.Request
	*jsonrpc.Message
	Nth int // of its method, from 1
}

func (x exchange) header() http.Header { return x.ResponseWriter.Header() }

func (x exchange) reply(result string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, x.ID, result)
}

func (x exchange) send(status int, contentType, body string) {
	x.header().Set("Content-Type", contentType)
	x.WriteHeader(status)
	_, _ = io.WriteString(x.ResponseWriter, body)
}

func (x exchange) result(result string) { x.send(http.StatusOK, "application/json", x.reply(result)) }

func (x exchange) fail(status, code int, data string) {
	x.send(status, "application/json", fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":"no","data":%s}}`, x.ID, code, data))
}

func (x exchange) stream(writes ...string) {
	x.header().Set("Content-Type", "text/event-stream")
	for _, piece := range writes {
		_, _ = io.WriteString(x.ResponseWriter, piece)
		x.ResponseWriter.(http.Flusher).Flush()
	}
}

// script maps a JSON-RPC method, or GET, DELETE or "response", to what the fake does.
type script map[string]func(exchange)

// fake is a correct 2025-11-25 server but for its script.
type fake struct {
	script script
	mu     sync.Mutex
	seen   []exchange
}

func (f *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := exchange{ResponseWriter: w, Request: r, Message: &jsonrpc.Message{Method: r.Method}}
	body, _ := io.ReadAll(r.Body)
	if messages, err := jsonrpc.Parse(body, 0); err == nil {
		x.Message = messages[0]
		if x.IsResponse() {
			x.Message.Method = "response"
		}
	}
	f.mu.Lock()
	f.seen = append(f.seen, x)
	f.mu.Unlock()
	x.Nth = len(f.requests(x.Message.Method))
	if scripted := f.script[x.Message.Method]; scripted != nil {
		scripted(x)
		return
	}
	switch x.Message.Method {
	case "server/discover":
		x.fail(http.StatusOK, jsonrpc.CodeMethodNotFound, "null")
	case "initialize":
		x.header().Set("Mcp-Session-Id", fmt.Sprint("session-", x.Nth))
		x.result(initializeResult)
	case "tools/list":
		x.result(toolsResult)
	case "tools/call":
		x.result(callResult)
	case http.MethodGet:
		x.WriteHeader(http.StatusMethodNotAllowed)
	default:
		x.WriteHeader(http.StatusAccepted)
	}
}

func (f *fake) requests(method string) []exchange {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(f.seen), func(x exchange) bool { return x.Message.Method != method })
}

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	return server.URL
}

func stateless(s script) script {
	s["server/discover"] = func(x exchange) { x.result(discoverResult) }
	return s
}

// session is a connection under test.
type session struct {
	*mcp.Client
	*fake
	memory *transcript.Memory
}

func dial(t *testing.T, to target.Target, adjust ...func(*mcp.Options)) (*session, error) {
	s := &session{memory: &transcript.Memory{}}
	opts := mcp.Options{Target: to, Limits: limit.Default(), Recorder: transcript.NewRecorder(s.memory, transcript.RecorderOptions{})}
	for _, f := range adjust {
		f(&opts)
	}
	var err error
	if to.URL != "" && opts.HTTP == nil {
		opts.HTTP, err = transport.NewClient(transport.ClientOptions{Home: to.URL, Limits: opts.Limits, Recorder: opts.Recorder})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(opts.HTTP.Close)
	}
	s.Client, err = mcp.Connect(context.Background(), opts)
	if err == nil {
		t.Cleanup(s.Close)
	}
	return s, err
}

func mustDial(t *testing.T, to target.Target, adjust ...func(*mcp.Options)) *session {
	t.Helper()
	s, err := dial(t, to, adjust...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func connect(t *testing.T, s script, adjust ...func(*mcp.Options)) *session {
	t.Helper()
	f := &fake{script: s}
	connected := mustDial(t, target.Target{URL: serve(t, f) + "/mcp"}, adjust...)
	connected.fake = f
	return connected
}

func (s *session) call() (mcp.Result, error) {
	return s.Do(context.Background(), mcp.CallTool("t", nil))
}

func (s *session) mustCall(t *testing.T) mcp.Result {
	t.Helper()
	result, err := s.call()
	if err != nil || result.Value.String() != callResult {
		t.Fatalf("got %s, %v; want %s", result.Value, err, callResult)
	}
	return result
}

func (s *session) entries(method string) []*transcript.Entry {
	return slices.DeleteFunc(s.memory.Entries(), func(e *transcript.Entry) bool { return e.Method != method })
}

func wantFailure(t *testing.T, err error, kind transport.Kind, mentions ...string) transport.Error {
	t.Helper()
	failure, ok := errors.AsType[*transport.Error](err)
	if !ok || failure.Kind != kind {
		t.Fatalf("got %q (%v), want %q", transport.KindOf(err), err, kind)
	}
	for _, text := range mentions {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("%q does not mention %q", err, text)
		}
	}
	return *failure
}

func wantFinding(t *testing.T, findings []finding.Finding, code string) finding.Finding {
	t.Helper()
	i := slices.IndexFunc(findings, func(f finding.Finding) bool { return f.Code == code })
	if i < 0 {
		t.Fatalf("no finding %s in %+v", code, findings)
	}
	return findings[i]
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
