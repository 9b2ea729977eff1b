package mock

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"

	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// parse returns the messages of a line or a body, or else the error response.
func (m *Mock) parse(text []byte) ([]*jsonrpc.Message, *jsonrpc.Message) {
	messages, err := jsonrpc.Parse(text, m.opts.Limits.JSONDepth)
	if _, notJSON := errors.AsType[*rawjson.SyntaxError](err); notJSON {
		return nil, jsonrpc.NewError(nil, jsonrpc.CodeParseError, "Parse error: "+err.Error(), nil)
	} else if err != nil {
		return nil, invalid(err)
	}
	return messages, nil
}

func invalid(cause error) *jsonrpc.Message {
	return jsonrpc.NewError(nil, jsonrpc.CodeInvalidRequest, "Invalid request: "+cause.Error(), nil)
}

// handleAll returns the reply to a message or a batch, which is absent if none is needed.
func (s *session) handleAll(ctx context.Context, messages []*jsonrpc.Message, out output) rawjson.Value {
	var replies []rawjson.Value
	for _, m := range messages {
		if reply := s.handle(ctx, m, out); reply != nil {
			replies = append(replies, reply.Raw)
		}
	}
	switch {
	case len(replies) == 0:
		return nil
	case len(messages) == 1:
		return replies[0]
	}
	return rawjson.Array(replies...)
}

// ServeStdio serves one client until in or ctx ends. A Read on in may still be under way when it returns.
func (m *Mock) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var writing sync.Mutex
	write := func(text rawjson.Value) {
		writing.Lock()
		defer writing.Unlock()
		// A server over HTTP may have written its JSON on several lines.
		if _, err := out.Write(append(slices.Clip(text.Compact()), '\n')); err != nil {
			cancel()
		}
	}
	s, lines := m.newSession(), limit.NewLineReader(in, m.opts.Limits.MessageBytes)
	go func() {
		var running sync.WaitGroup
		defer cancel()
		defer running.Wait()
		input, ended := context.WithCancel(ctx)
		defer ended()
		for {
			line, cut, err := lines.Next()
			messages, refusal := m.parse(line)
			switch {
			case err != nil:
				return
			case cut:
				write(invalid(limit.Message(m.opts.Limits.MessageBytes)).Raw)
			case len(line) == 0:
			case refusal != nil:
				write(refusal.Raw)
			default:
				// Requests are answered in order, but one that waits for the client does not block the next.
				released := make(chan struct{})
				release := sync.OnceFunc(func() { close(released) })
				running.Go(func() {
					defer release()
					reply := s.handleAll(input, messages, output{send: write, waiting: release})
					if reply.Exists() {
						write(reply)
					}
				})
				<-released
			}
		}
	}()
	<-ctx.Done()
}

// maxSessions bounds the clients that never end their session. The oldest session is dropped.
const maxSessions = 1000

// endpoint serves a mock over Streamable HTTP.
type endpoint struct {
	*Mock
	stateless *session

	mu       sync.Mutex
	sessions map[string]*session
	order    []string
}

// Handler serves the mock over Streamable HTTP, at any path, in both eras.
func (m *Mock) Handler() http.Handler {
	return &endpoint{Mock: m, stateless: m.newSession(), sessions: map[string]*session{}}
}

// session returns the request's session, or nil if it names one that is not known.
func (e *endpoint) session(w http.ResponseWriter, r *http.Request, opens bool) *session {
	e.mu.Lock()
	defer e.mu.Unlock()
	id := r.Header.Get(transcript.SessionHeader)
	if opens {
		id = rand.Text()
		if len(e.order) == maxSessions {
			delete(e.sessions, e.order[0])
			e.order = e.order[1:]
		}
		e.sessions[id], e.order = e.newSession(), append(e.order, id)
		w.Header().Set(transcript.SessionHeader, id)
	}
	if id == "" {
		return e.stateless
	}
	s := e.sessions[id]
	if r.Method == http.MethodDelete {
		delete(e.sessions, id)
	}
	return s
}

func sendJSON(w http.ResponseWriter, status int, body rawjson.Value) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(body)
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch r.Method {
	case http.MethodPost:
		e.post(w, r)
	case http.MethodDelete:
		e.session(w, r, false)
		w.WriteHeader(http.StatusNoContent)
	default:
		w.Header().Set("Allow", "POST, DELETE")
		http.Error(w, "This is a mock MCP server. It accepts only Streamable HTTP, by POST.", http.StatusMethodNotAllowed)
	}
}

func (e *endpoint) post(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, e.opts.Limits.MessageBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		sendJSON(w, http.StatusRequestEntityTooLarge, invalid(limit.Message(e.opts.Limits.MessageBytes)).Raw)
		return
	}
	messages, refusal := e.parse(body)
	if refusal != nil {
		sendJSON(w, http.StatusBadRequest, refusal.Raw)
		return
	}
	s := e.session(w, r, messages[0].Method == transcript.MethodInitialize)
	if s == nil {
		http.Error(w, "The mock does not know this session; send initialize again.", http.StatusNotFound)
		return
	}
	streaming := false
	event := func(text rawjson.Value) {
		w.Header().Set("Content-Type", "text/event-stream")
		streaming = true
		fmt.Fprintf(w, "event: message\ndata: %s\n\n", text.Compact())
		_ = http.NewResponseController(w).Flush()
	}
	reply := s.handleAll(r.Context(), messages, output{send: event, waiting: func() {}})
	code, _ := reply.Get("error").Get("code").Int()
	switch {
	case streaming && reply.Exists():
		event(reply)
	case streaming:
	case !reply.Exists():
		w.WriteHeader(http.StatusAccepted)
	case code == jsonrpc.CodeMethodNotFound && transcript.IsStateless(messages[0]):
		sendJSON(w, http.StatusNotFound, reply)
	default:
		sendJSON(w, http.StatusOK, reply)
	}
}
