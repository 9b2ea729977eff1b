// Package stdioguard serves a server of the official Go SDK on stdio. On its own the SDK exits at
// the first line that it cannot read, and drops the unanswered requests when its input ends.
package stdioguard

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	sdkrpc "github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

const (
	maxLine = mcp.DefaultMaxLineLength
	// drainTimeout is how long requests may still run after the end of input, as in `echo … | server`.
	drainTimeout = time.Second
)

// Run serves until in ends or ctx is done; neither is an error. A line that is not JSON gets -32700,
// and one that is not a message gets -32600. A Read cannot be interrupted, so one on in may still be
// blocked when Run returns.
func Run(ctx context.Context, server *mcp.Server, in io.Reader, out io.Writer) error {
	g := &guard{out: out, pending: map[string]string{}, answered: make(chan struct{}, 1)}
	accepted, feed := io.Pipe()
	defer accepted.Close()
	// Ending the input also cancels the running requests, which the SDK would wait for.
	defer context.AfterFunc(ctx, func() { feed.Close() })()
	go func() { feed.CloseWithError(g.filter(in, feed)) }()
	err := server.Run(ctx, &mcp.IOTransport{Reader: accepted, Writer: g, MaxLineLength: 2 * maxLine})
	if err == nil || ctx.Err() != nil || g.inputEnded.Load() {
		return nil //nolint:nilerr // a requested stop is not a failure
	}
	return fmt.Errorf("serving on stdio: %w", err)
}

type guard struct {
	inputEnded atomic.Bool

	writing sync.Mutex
	out     io.Writer

	mu       sync.Mutex
	pending  map[string]string // the methods of unanswered requests, by id
	batches  bool              // the negotiated revision has them
	answered chan struct{}
}

func (g *guard) filter(in io.Reader, server io.Writer) error {
	lines := limit.NewLineReader(in, maxLine-int64(len("\r\n")))
	for {
		line, tooLong, err := lines.Next()
		switch {
		case errors.Is(err, io.EOF):
			g.drain()
			return nil
		case tooLong:
			_, err = g.send(append(invalidRequest(nil, "the line is longer than "+limit.Bytes(maxLine)).Raw, '\n'))
		case len(bytes.TrimSpace(line)) > 0:
			if accepted, refusal := g.validateInSession(line); refusal != nil {
				_, err = g.send(append(refusal.Raw, '\n'))
			} else if accepted.Exists() {
				_, err = server.Write(append(accepted, '\n'))
			}
		}
		if err != nil {
			return err
		}
	}
}

// Validate reads one message or batch. It returns an error response for a text that the SDK cannot
// read. For an error without an id it returns neither result, since that must not be answered.
func Validate(text []byte) (accepted rawjson.Value, refusal *jsonrpc.Message) {
	v, err := rawjson.Parse(text, 0)
	if err != nil {
		return nil, jsonrpc.NewError(nil, jsonrpc.CodeParseError, "Parse error: "+err.Error(), nil)
	}
	id := v.Get("id")
	if v.Get("error").IsObject() && !v.Get("method").Exists() && (!id.Exists() || id.IsNull()) {
		return nil, nil
	}
	all := messages(v)
	if len(all) == 0 {
		return nil, invalidRequest(nil, "the batch is empty")
	}
	for _, m := range all {
		if fault := whyInvalid(m); fault != "" {
			return nil, invalidRequest(v.Get("id"), fault)
		}
	}
	return v, nil
}

func messages(v rawjson.Value) []rawjson.Value {
	if !v.IsArray() {
		return []rawjson.Value{v}
	}
	return slices.Collect(v.Elements())
}

func whyInvalid(m rawjson.Value) string {
	method, id := m.Get("method"), m.Get("id")
	switch {
	case !m.IsObject():
		return "a message must be an object"
	case m.Get("jsonrpc").Text() != "2.0":
		return `"jsonrpc" must be "2.0"`
	case !method.IsString() && (method.Exists() || !m.Get("result").Exists() && !m.Get("error").Exists()):
		return `"method" must be a string`
	case id.Exists() && !id.IsString() && id.Kind() != rawjson.NumberKind:
		return `"id" must be a string or an integer`
	}
	if _, err := sdkrpc.DecodeMessage(m); err != nil {
		return err.Error()
	}
	return ""
}

func invalidRequest(id rawjson.Value, reason string) *jsonrpc.Message {
	if !id.IsString() && id.Kind() != rawjson.NumberKind {
		id = nil
	}
	return jsonrpc.NewError(id, jsonrpc.CodeInvalidRequest, "Invalid request: "+reason, nil)
}

// validateInSession is Validate with the rules that depend on the session. It records the accepted requests.
func (g *guard) validateInSession(line []byte) (rawjson.Value, *jsonrpc.Message) {
	v, refusal := Validate(line)
	if !v.Exists() {
		return nil, refusal
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if v.IsArray() && !g.batches {
		return nil, invalidRequest(nil, "batches need a session of revision 2025-03-26")
	}
	requests := map[string]string{}
	for _, m := range messages(v) {
		if method := m.Get("method"); method.Exists() && m.Get("id").Exists() {
			key := idKey(m)
			if v.IsArray() && (requests[key] != "" || g.pending[key] != "") {
				return nil, invalidRequest(nil, "the batch repeats the id of an unanswered request")
			}
			requests[key] = method.String()
		}
	}
	for key, method := range requests {
		if method != `"subscriptions/listen"` { // it ends only with the input
			g.pending[key] = method
		}
	}
	return v, nil
}

// idKey formats an id as the SDK will in its answer.
func idKey(m rawjson.Value) string {
	decoded, _ := sdkrpc.DecodeMessage(rawjson.Object(
		rawjson.M("jsonrpc", rawjson.String("2.0")), rawjson.M("id", m.Get("id"))))
	if response, ok := decoded.(*sdkrpc.Response); ok {
		return fmt.Sprintf("%#v", response.ID.Raw())
	}
	return ""
}

// Write takes the SDK's output, one line a call.
func (g *guard) Write(line []byte) (int, error) {
	g.mu.Lock()
	for _, m := range messages(bytes.TrimSpace(line)) {
		if m.Get("method").Exists() {
			continue
		}
		key := idKey(m)
		if agreed := m.Get("result").Get("protocolVersion"); g.pending[key] == `"initialize"` && agreed.Exists() {
			g.batches = agreed.Text() < revision.V20250618
		}
		delete(g.pending, key)
	}
	g.mu.Unlock()
	defer func() {
		select {
		case g.answered <- struct{}{}:
		default:
		}
	}()
	return g.send(line)
}

// Close leaves the output open: it is the caller's.
func (g *guard) Close() error { return nil }

func (g *guard) send(line []byte) (int, error) {
	g.writing.Lock()
	defer g.writing.Unlock()
	return g.out.Write(line)
}

func (g *guard) drain() {
	g.inputEnded.Store(true)
	timeout := time.After(drainTimeout)
	for {
		g.mu.Lock()
		unanswered := len(g.pending)
		g.mu.Unlock()
		if unanswered == 0 {
			return
		}
		select {
		case <-g.answered:
		case <-timeout:
			return
		}
	}
}
