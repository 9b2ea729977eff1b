package replay

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"mcpscope/internal/mcp"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// MockOptions configure a Mock.
type MockOptions struct {
	Limits limit.Limits
	// Revision is the one to offer in the handshake. If empty, it is the recording's.
	Revision string
	// Missed hears of each request that the recording cannot answer. It may be nil.
	Missed func(message string)
}

// Mock answers MCP clients from a recording. It is safe for concurrent use.
type Mock struct {
	opts      MockOptions
	recording *Recording
	answering []*Exchange
	byKey     map[string][]*Exchange
	lastID    atomic.Int64
}

// NewMock returns a Mock of a recording.
func NewMock(r *Recording, opts MockOptions) *Mock {
	m := &Mock{opts: opts, recording: r, byKey: map[string][]*Exchange{}}
	for _, x := range r.Exchanges {
		if x.Call == nil || x.Reply == nil || x.Request.Method == methodListen {
			continue
		}
		m.answering = append(m.answering, x)
		for _, key := range keysOf(x.Request) {
			m.byKey[key] = append(m.byKey[key], x)
		}
	}
	return m
}

// Replies counts the recorded replies that the mock can give, beside the handshake.
func (m *Mock) Replies() int { return len(m.answering) }

// matched returns the parameters by which a request is matched. Clients differ in whether they send
// what is empty or leave it out.
func matched(params rawjson.Value) rawjson.Value {
	var members []rawjson.Member
	for key, value := range bare(params).Members() {
		if !value.IsNull() && (key != "arguments" || !value.IsObject() || value.Len() > 0) {
			members = append(members, rawjson.M(key, value))
		}
	}
	return rawjson.Object(members...)
}

// keysOf returns the keys under which a request is looked up, the most exact first: a later round
// gets the reply to the same answers, or else that to any.
func keysOf(m *jsonrpc.Message) []string {
	key := m.Method + " " + matched(m.Params).Canonical()
	if !isRetry(m.Params) {
		return []string{key}
	}
	key += " after " + m.Params.Get("requestState").Canonical()
	return []string{key + " with " + m.Params.Get("inputResponses").Canonical(), key}
}

// session is one client of the mock.
type session struct {
	*Mock
	mu           sync.Mutex
	capabilities rawjson.Value
	served       map[string]int                // by key
	waiting      map[string]context.CancelFunc // ends the wait for an answer, or a request of the client's
}

func (m *Mock) newSession() *session {
	return &session{Mock: m, served: map[string]int{}, waiting: map[string]context.CancelFunc{}}
}

// wait returns when ctx ends, or when the key is released. It calls begin once that is possible.
func (s *session) wait(ctx context.Context, key string, begin func()) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.mu.Lock()
	s.waiting[key] = cancel
	s.mu.Unlock()
	defer s.release(key)
	begin()
	<-ctx.Done()
}

func (s *session) release(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cancel := s.waiting[key]; cancel != nil {
		cancel()
		delete(s.waiting, key)
	}
}

// take handles a message of the client. It returns the reply, or nil if none is due. send writes
// what comes before the reply; waits is called before it begins to wait for the client.
func (s *session) take(ctx context.Context, m *jsonrpc.Message, send func(*jsonrpc.Message), waits func()) *jsonrpc.Message {
	switch {
	case m.IsResponse():
		s.release("answer " + jsonrpc.Key(m.ID))
	case m.Method == "notifications/cancelled":
		s.release("request " + jsonrpc.Key(m.Params.Get("requestId")))
	case !m.IsRequest():
	case isHandshake(m.Method):
		s.mu.Lock()
		s.capabilities = m.Params.Get("capabilities")
		clear(s.served)
		s.mu.Unlock()
		return s.greet(m)
	case m.Method == methodListen:
		s.wait(ctx, "request "+jsonrpc.Key(m.ID), func() {
			send(jsonrpc.NewRequest(nil, "notifications/subscriptions/acknowledged", rawjson.Object(
				rawjson.M("notifications", rawjson.Object()), rawjson.M("_meta", rawjson.Object(rawjson.M(mcp.MetaSubscriptionID, m.ID))))))
			waits()
		})
	default:
		return s.answer(ctx, m, send, waits)
	}
	return nil
}

// next returns the exchange that answers a request. One that was recorded several times gets its
// replies in order, and then the last again.
func (s *session) next(m *jsonrpc.Message) *Exchange {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range keysOf(m) {
		if all := s.byKey[key]; len(all) > 0 {
			s.served[key]++
			return all[min(s.served[key], len(all))-1]
		}
	}
	return nil
}

func (s *session) offers(m *jsonrpc.Message) rawjson.Value {
	if isStateless(m) {
		return m.Params.Get("_meta").Get(mcp.MetaClientCapabilities)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.capabilities
}

// canFollow reports whether the client can go on from a reply that is not the last of its call.
func (s *session) canFollow(m *jsonrpc.Message, x *Exchange) bool {
	if isStateless(m) != x.Stateless() {
		return false
	}
	for _, asked := range x.result().Get("inputRequests").Members() {
		if !s.canAnswer(m, asked.Get("method").Text()) {
			return false
		}
	}
	return taskOf(x) == "" || m.Params.Get("task").Exists() || isStateless(m) && s.offers(m).Get("extensions").Get(mcp.TasksExtension).Exists()
}

// canAnswer relies on each question's method beginning with its capability.
func (s *session) canAnswer(m *jsonrpc.Message, method string) bool {
	capability, _, _ := strings.Cut(method, "/")
	return s.offers(m).Get(capability).Exists()
}

func (s *session) answer(ctx context.Context, m *jsonrpc.Message, send func(*jsonrpc.Message), waits func()) *jsonrpc.Message {
	x := s.next(m)
	if x == nil {
		// Clients send these by themselves, and there is only one answer to them.
		if m.Method == "ping" || m.Method == "logging/setLevel" {
			return jsonrpc.NewResult(m.ID, s.inEra(m, rawjson.Object()))
		}
		return s.miss(m)
	}
	for _, n := range x.Notifications {
		if n = forward(n, m); n != nil {
			send(n)
		}
	}
	for _, q := range x.Questions {
		if !isStateless(m) && s.canAnswer(m, q.Method) {
			id := rawjson.String(fmt.Sprint("mock-", s.lastID.Add(1)))
			patient, cancel := context.WithTimeout(ctx, s.opts.Limits.QuestionTimeout)
			s.wait(patient, "answer "+jsonrpc.Key(id), func() {
				send(jsonrpc.NewRequest(id, q.Method, q.Params))
				waits()
			})
			cancel()
		}
	}
	outcome := outcomeOf(x.Reply.Result, x.Reply.Error)
	if unfinished := needsInput(x.result()) || taskOf(x) != ""; unfinished && !s.canFollow(m, x) {
		if outcome = x.Call.Outcome; !outcome.Exists() {
			return s.refuse(m, jsonrpc.CodeInvalidParams, nil, "The recording ends before the result of %s.", x.Call.Label())
		}
	}
	if failure := outcome.Get("error"); failure.Exists() {
		raw := rawjson.Object(rawjson.M("jsonrpc", rawjson.String("2.0")), rawjson.M("id", m.ID), rawjson.M("error", failure))
		return &jsonrpc.Message{Raw: raw, ID: m.ID, Error: jsonrpc.ReadError(failure)}
	}
	result := outcome.Get("result")
	if isStateless(m) != x.Stateless() {
		result = s.inEra(m, result)
	}
	return jsonrpc.NewResult(m.ID, result)
}

// forward returns a recorded notification as this request may get it, or nil.
func forward(n, request *jsonrpc.Message) *jsonrpc.Message {
	meta := request.Params.Get("_meta")
	switch {
	case n.Method == methodProgress && meta.Get("progressToken").Exists():
		return jsonrpc.NewRequest(nil, n.Method, n.Params.With("progressToken", meta.Get("progressToken")))
	case n.Method == methodProgress:
		return nil
	case isStateless(request) && (n.Method != "notifications/message" || !meta.Get(mcp.MetaLogLevel).Exists()):
		return nil
	}
	return n
}

// inEra gives a result the form of the request's era.
func (m *Mock) inEra(request *jsonrpc.Message, result rawjson.Value) rawjson.Value {
	if !result.IsObject() {
		return result
	}
	if !isStateless(request) {
		return withoutEnvelope(result)
	}
	result = result.With("resultType", rawjson.String("complete"))
	if request.Method == methodDiscover || request.Method == "resources/read" ||
		slices.ContainsFunc(mcp.Kinds(), func(kind mcp.Kind) bool { return kind.Method == request.Method }) {
		result = result.With("ttlMs", rawjson.Int(0)).With("cacheScope", rawjson.String("private"))
	}
	return result
}
