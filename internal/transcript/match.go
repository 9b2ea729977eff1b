package transcript

import (
	"bytes"
	"regexp"
	"slices"
	"sync"
	"time"

	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

// Answers reports whether m is the reply to a request on whose own stream it came. That is a
// response with the request's id, or an error with none. request is nil for bytes that are no message.
func Answers(m, request *jsonrpc.Message) bool {
	sameText := request != nil && bytes.Equal(m.ID, request.ID)
	return m.IsResponse() && (sameText || jsonrpc.Key(m.ID) == idOf(request)) || isErrorWithoutID(m)
}

// ReplyIn returns the reply to a request among the messages in the body of its own response, or nil.
// An error that is the whole body is the reply, whatever its id.
func ReplyIn(body []*jsonrpc.Message, request *jsonrpc.Message) *jsonrpc.Message {
	for _, m := range body {
		if Answers(m, request) || len(body) == 1 && m.Error != nil {
			return m
		}
	}
	return nil
}

func idOf(request *jsonrpc.Message) string {
	if request == nil {
		return ""
	}
	return jsonrpc.Key(request.ID)
}

func isErrorWithoutID(m *jsonrpc.Message) bool {
	return m.IsResponse() && m.Error != nil && jsonrpc.Key(m.ID) == ""
}

func progressTokenOf(request *jsonrpc.Message) string {
	return jsonrpc.Key(request.Params.Get("_meta").Get("progressToken"))
}

// OpenRequest is a request that has no reply yet.
type OpenRequest struct {
	// Message may also be nil or no request, for raw bytes. They take any reply that no other request does.
	Message *jsonrpc.Message
	// Draft is the request's entry. An HTTP transport leaves it nil, since the HTTP response finishes the entry.
	Draft *Draft
	// Waiter is the caller's own value for the request. It may be nil.
	Waiter any
	// Scope is that of the command that sent it, or nil.
	Scope *Scope

	id                  string
	progressToken       *string // nil until it is needed
	notificationsBefore int
}

// token returns the request's progress token, or "". The caller holds the lock of the request's Matcher.
func (r *OpenRequest) token() string {
	if r.progressToken == nil {
		r.progressToken = new("")
		if r.Message != nil && r.Message.Method != "" {
			*r.progressToken = progressTokenOf(r.Message)
		}
	}
	return *r.progressToken
}

// IsSubscription reports whether the request stays open for as long as its client listens. A message
// that does not name it never belongs to it, and it is not owed a reply.
func (r *OpenRequest) IsSubscription() bool {
	return r.Message != nil && r.Message.Method == MethodListen
}

// Matcher holds the open requests of one side of a connection, and decides which of them each
// message from the other side belongs to. The zero value is ready, and it is safe for concurrent use.
type Matcher struct {
	mu   sync.Mutex
	open []*OpenRequest // oldest first

	// Some servers answer a notification with an error that has no id. Of the notifications sent,
	// the first `settled` can no longer get one: they have had it, or a later request was answered.
	notifications, settled int
	lastNotification       time.Time
	lastWasUnreadable      bool
}

// maxOpen bounds the requests that are never answered, where nobody waits and so nothing times out.
const maxOpen = 4096

// Add registers a request that is being sent.
func (p *Matcher) Add(r *OpenRequest) {
	if r.Message != nil && r.Message.Method != "" {
		r.id = jsonrpc.Key(r.Message.ID)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open, r.notificationsBefore = append(p.open, r), p.notifications
}

// AddNotification notes that something was sent that is owed no reply. m is nil if it is not JSON-RPC.
func (p *Matcher) AddNotification(m *jsonrpc.Message, at time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.notifications, p.lastNotification, p.lastWasUnreadable = p.notifications+1, at, m == nil
}

// Remove reports whether the request was still open.
func (p *Matcher) Remove(r *OpenRequest) bool {
	return p.take(func(other *OpenRequest) bool { return other == r }) != nil
}

// TakeAll removes and returns all open requests.
func (p *Matcher) TakeAll() []*OpenRequest {
	p.mu.Lock()
	defer p.mu.Unlock()
	all := p.open
	p.open = nil
	return all
}

// takeReplied removes a request whose reply came in its own entry.
func (p *Matcher) takeReplied(r *OpenRequest) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.takeLocked(func(other *OpenRequest) bool { return other == r })
	p.settled = max(p.settled, r.notificationsBefore)
}

// has reports whether a request with an id, as jsonrpc.Key gives it, is open.
func (p *Matcher) has(id string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.newest(withID(id)) >= 0
}

func (p *Matcher) len() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.open)
}

// TakeID removes and returns the open request with an id, or nil.
func (p *Matcher) TakeID(id rawjson.Value) *OpenRequest { return p.take(withID(jsonrpc.Key(id))) }

// TakeNewest removes and returns the newest request that is no subscription, as the best guess for a reply with no
// known id. It returns nil while several commands have requests open, since one must not get another's failure.
func (p *Matcher) TakeNewest() *OpenRequest {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.takeNewestLocked()
}

func (p *Matcher) takeNewestLocked() *OpenRequest {
	if p.hasSeveralCommands() {
		return nil
	}
	return p.takeLocked(isOrdinary)
}

func (p *Matcher) hasSeveralCommands() bool {
	i := p.newest(isOrdinary)
	return slices.ContainsFunc(p.open, func(r *OpenRequest) bool { return isOrdinary(r) && r.Scope != p.open[i].Scope })
}

// IsAmbiguous reports whether m is an error with no id, which may be for the request of any of several commands.
func (p *Matcher) IsAmbiguous(m *jsonrpc.Message) bool {
	if !isErrorWithoutID(m) {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.hasSeveralCommands()
}

// takeExcess removes and returns the oldest request if too many are open, or nil.
func (p *Matcher) takeExcess() *OpenRequest {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.open) <= maxOpen {
		return nil
	}
	oldest := p.open[0]
	p.open = p.open[1:]
	return oldest
}

// TakeAnswered removes and returns the request that m answers, or nil. stream is the request on whose
// own stream m came, or nil on a stream that all requests share.
func (p *Matcher) TakeAnswered(m *jsonrpc.Message, stream *OpenRequest, at time.Time) *OpenRequest {
	if !m.IsResponse() {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	r := p.takeLocked(withID(jsonrpc.Key(m.ID)))
	if r != nil {
		p.settled = max(p.settled, r.notificationsBefore)
		return r
	}
	if stream != nil {
		return p.takeLocked(func(r *OpenRequest) bool { return r == stream && (r.id == "" || Answers(m, r.Message)) })
	}
	r = p.takeLocked(func(r *OpenRequest) bool { return r.id == "" })
	if r == nil && isErrorWithoutID(m) && !p.settleNotification(m.Error, at) {
		// The server could not read a request, and it is most likely the newest.
		return p.takeNewestLocked()
	}
	return r
}

// notificationErrorWindow is how soon after a notification an error must come to count as its answer.
const notificationErrorWindow = 2 * time.Second

// settleNotification reports whether an error with no id answers a notification.
func (p *Matcher) settleNotification(e *jsonrpc.Error, at time.Time) bool {
	late := at.Sub(p.lastNotification) > notificationErrorWindow
	if p.settled == p.notifications || late || e.Code == jsonrpc.CodeParseError && !p.lastWasUnreadable {
		return false
	}
	p.settled++
	return true
}

var idMember = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"id"\s*:\s*"?([\w-]+)`) })

// idSearchBytes is how far from either end of an unreadable reply its id is looked for.
const idSearchBytes = 100

// TakeUnreadable removes and returns the request that text, which is not valid JSON, was meant to
// answer, or nil. No other reply will come for it.
func (p *Matcher) TakeUnreadable(text []byte) *OpenRequest {
	has := func(name string) bool { return bytes.Contains(text, []byte(`"`+name+`"`)) }
	if !bytes.HasPrefix(text, []byte("{")) || !has("jsonrpc") || !has("result") && !has("error") {
		return nil
	}
	ends := slices.Concat(text[:min(len(text), idSearchBytes)], []byte{'\n'}, text[max(len(text)-idSearchBytes, 0):])
	for _, match := range idMember().FindAllSubmatch(ends, -1) {
		if r := p.TakeID(rawjson.String(string(match[1]))); r != nil {
			return r
		}
	}
	return nil
}

// Owner returns the request to which a message on a shared stream belongs: the one that it names by a
// progress token or a subscription id, or else the only one that can have caused it. If that is not
// known, it is nil, and the message belongs to the connection.
func (p *Matcher) Owner(m *jsonrpc.Message) *OpenRequest {
	var match func(*OpenRequest) bool
	if token := jsonrpc.Key(m.Params.Get("progressToken")); token != "" {
		match = func(r *OpenRequest) bool { return r.token() == token }
	} else if subscription := jsonrpc.Key(m.Params.Get("_meta").Get(revision.MetaSubscriptionID)); subscription != "" {
		match = withID(subscription)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if match == nil {
		return p.onlyCause()
	}
	i := p.newest(match)
	if i < 0 {
		return nil
	}
	return p.open[i]
}

// onlyCause returns the one open call, or with none the one open request of any method, or nil.
func (p *Matcher) onlyCause() *OpenRequest {
	isCall := func(r *OpenRequest) bool { return r.Message != nil && RunsServerCode(r.Message.Method) }
	for _, match := range [...]func(*OpenRequest) bool{isCall, isOrdinary} {
		i := p.newest(match)
		if i < 0 {
			continue
		}
		if slices.ContainsFunc(p.open[:i], match) {
			return nil
		}
		return p.open[i]
	}
	return nil
}

// RunsServerCode reports whether a method runs a tool, a resource or a prompt, which may log or ask a
// question. A list or a ping that is open at the same time is not likely to.
func RunsServerCode(method string) bool {
	return method == MethodCallTool || method == "resources/read" || method == "prompts/get" || method == "tasks/result"
}

func withID(id string) func(*OpenRequest) bool {
	return func(r *OpenRequest) bool { return r.id == id && id != "" }
}

func isOrdinary(r *OpenRequest) bool { return !r.IsSubscription() }

func (p *Matcher) newest(match func(*OpenRequest) bool) int {
	for i, r := range slices.Backward(p.open) {
		if match(r) {
			return i
		}
	}
	return -1
}

// take removes and returns the newest request that matches, or nil.
func (p *Matcher) take(match func(*OpenRequest) bool) *OpenRequest {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.takeLocked(match)
}

func (p *Matcher) takeLocked(match func(*OpenRequest) bool) *OpenRequest {
	i := p.newest(match)
	if i < 0 {
		return nil
	}
	r := p.open[i]
	p.open = slices.Delete(p.open, i, i+1)
	return r
}
