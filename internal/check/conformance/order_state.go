package conformance

import (
	"bytes"
	"hash/maphash"
	"net/http"
	"slices"
	"sync"

	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

// How many sessions and requests a tracker remembers at least.
const (
	sessionsKept = 512
	requestsKept = 4096
)

// tracker keeps what the rules about order need to know of earlier messages. It holds no part of a message, so
// its size is bounded. It is safe for concurrent use.
//
// A recording is read entry by entry, so requests that overlapped seem to follow each other. Only the order within
// one stream is the same for live and recorded traffic, and the rules rely on no other.
type tracker struct {
	mu   sync.Mutex
	seed maphash.Seed
	gap  bool // a message of the client's was not seen

	sessions  recent[uint64, *session]
	byEntry   recent[string, *request]
	byToken   recent[scopedID, *request]
	owed      recent[scopedID, owedReplies]
	serverIDs recent[scopedID, int] // of the server's requests, each with the session's handshakes at the time

	// A flood comes in one entry, whose session and request are then looked up once.
	lastEntry   string
	lastSession *session
	lastRequest *request
	reported    []*Rule // in lastEntry
	current     arrival // saves an allocation for each message
}

func newTracker() *tracker {
	t := &tracker{seed: maphash.MakeSeed()}
	t.sessions.limit = sessionsKept
	t.byEntry.limit, t.byToken.limit, t.owed.limit, t.serverIDs.limit = requestsKept, requestsKept, requestsKept, requestsKept
	return t
}

// scopedID is the hash of an id or a progress token, within its session.
type scopedID struct{ session, id uint64 }

// owedReplies is a count, since clients without sessions may use one id at the same time.
type owedReplies struct {
	count  int
	listen bool
}

// session is what is known of one session. Over HTTP without session ids, and over HTTP+SSE, it stands for
// all the clients of a server.
type session struct {
	key        uint64
	handshakes int  // the initialize requests that have succeeded
	mixed      bool // it may stand for several clients
	opened     bool // its handshake was seen, and so were all later messages

	client          capabilities // nil until initialize has succeeded
	server          capabilities // likewise
	statelessServer capabilities // nil until server/discover has succeeded
	needsHeader     bool         // server/discover lists no revision from before MCP-Protocol-Version

	uninitialized    bool // the client has sent initialize, and since then only pings and responses
	listened, logged bool // a request has opened a subscription, or named a log level
	openWithLogs     int
}

// request is what the later messages of a client's request are compared with.
type request struct {
	token    scopedID // zero if it has none
	logLevel int      // its place among mcp.Levels, or noLogs
	finished bool     // it has its final reply

	progress       float64
	progressStream string // on which that came; "" before the first

	subscription *subscription // nil unless it is subscriptions/listen
}

const noLogs = -1

type subscription struct {
	id           scopedID
	asked        capabilities // the methods of the notifications
	acknowledged bool
}

// capabilities is a set of names, such as "logging" or "resources.subscribe".
type capabilities map[string]bool

func readCapabilities(v rawjson.Value) capabilities {
	declared := func(v rawjson.Value) bool { return v.Exists() && !v.IsNull() && !v.IsFalse() }
	set := capabilities{}
	for name, parts := range map[string][]string{
		"logging": nil, "roots": nil, "tools": {"listChanged"}, "prompts": {"listChanged"}, "resources": {"listChanged", "subscribe"},
		"sampling": {"tools"}, "elicitation": {"form", "url"},
	} {
		feature := v.Get(name)
		set[name] = declared(feature)
		for _, part := range parts {
			set[name+"."+part] = declared(feature.Get(part))
		}
	}
	// An elicitation capability that names no mode means forms.
	set["elicitation.form"] = set["elicitation.form"] || set["elicitation"] && !set["elicitation.url"]
	return set
}

func (t *tracker) scoped(s *session, id rawjson.Value) scopedID {
	key := jsonrpc.Key(id)
	if key == "" {
		return scopedID{}
	}
	return scopedID{s.key, maphash.String(t.seed, key)}
}

func (t *tracker) sessionOf(e *transcript.Entry) *session {
	if e.ID != t.lastEntry || t.lastSession == nil {
		t.lastEntry, t.lastSession, t.lastRequest, t.reported = e.ID, t.lookUp(e), nil, t.reported[:0]
	}
	return t.lastSession
}

func (t *tracker) lookUp(e *transcript.Entry) *session {
	if e.Transport == transcript.SSE {
		// The stream's entry does not name its session, so all go by their server.
		e = &transcript.Entry{Connection: e.Connection, Extra: e.Extra, Request: transcript.Request{URL: transcript.ServerOf(e.Transport, e.Request.URL)}}
	}
	key := maphash.String(t.seed, e.Session())
	s, found := t.sessions.get(key)
	if !found {
		s = &session{key: key}
		t.sessions.put(key, s)
	}
	return s
}

// noteGap is for traffic that passed and was not seen.
func (t *tracker) noteGap() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.gap = true
}

// noteSent takes a message from the client.
func (t *tracker) noteSent(e *transcript.Entry, m *jsonrpc.Message) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.sessionOf(e)
	if m.Method != "" && m.Method != methodPing {
		// Over HTTP a new session has no name yet, and over HTTP+SSE another client may be far ahead.
		s.uninitialized = m.Method == transcript.MethodInitialize && (e.Transport == transcript.Stdio || e.Transport == transcript.SSE && !s.opened)
	}
	if !m.IsRequest() {
		return
	}
	id, meta := t.scoped(s, m.ID), m.Params.Get("_meta")
	r := &request{token: t.scoped(s, meta.Get("progressToken")), logLevel: noLogs}
	if level := meta.Get(revision.MetaLogLevel); level.Exists() && m.Method != transcript.MethodListen {
		r.logLevel, s.logged = max(slices.Index(mcp.Levels(), level.Text()), 0), true
		s.openWithLogs++
	}
	if m.Method == transcript.MethodListen {
		r.subscription, s.listened = &subscription{id: id, asked: readFilter(m.Params.Get("notifications"))}, true
		r.subscription.acknowledged = e.TrimmedEvents > 0
	}
	owed, _ := t.owed.get(id)
	t.owed.put(id, owedReplies{owed.count + 1, r.subscription != nil})
	if r.token != (scopedID{}) {
		t.byToken.put(r.token, r)
	}
	// The requests of a batch share an entry, which then says nothing about one of them.
	if !isBatch(e.Request.Body) {
		t.byEntry.put(e.ID, r)
		t.lastRequest = r
	}
}

func readFilter(filter rawjson.Value) capabilities {
	asked := capabilities{methodUpdated: filter.Get("resourceSubscriptions").Len() > 0}
	for _, name := range Lists() {
		asked["notifications/"+name+"/list_changed"] = filter.Get(name + "ListChanged").IsTrue()
	}
	return asked
}

// arrival is a message from the server, with the state from before it.
type arrival struct {
	*jsonrpc.Message
	tracker *tracker
	session *session
	entry   *transcript.Entry
	sent    *jsonrpc.Message // the request of the entry, or nil
	own     *request         // what is known of that, or nil
	answers bool             // the message is its reply

	progressOf    *request // the request that a progress notification names, or nil
	requiresInput bool     // it is an input_required result
}

// stream names the channel on which the message came.
func (a *arrival) stream() string {
	if a.entry.Transport == transcript.HTTP {
		return a.entry.ID
	}
	return string(a.entry.Transport)
}

// onOwnStream reports whether the message came on the stream of an HTTP request. On stdio it is
// only a guess to which request a message belongs.
func (a *arrival) onOwnStream() bool { return a.entry.Transport == transcript.HTTP && a.sent != nil }

// mayRepeat reports whether the message may be an earlier one that is delivered again.
func (a *arrival) mayRepeat() bool { return a.entry.Request.Header.Get("Last-Event-ID") != "" }

// sawAllRequests reports whether an id or a token that is not known was never sent.
func (a *arrival) sawAllRequests() bool {
	t := a.tracker
	// A file need not say when the events of a GET came, so the request may still be ahead.
	unordered := a.entry.Source == transcript.Import && a.entry.Request.Method == http.MethodGet
	if t.gap || unordered || t.owed.forgot || t.byToken.forgot {
		return false
	}
	return a.session.opened || a.onOwnStream() && transcript.IsStateless(a.sent)
}

// receive takes a message from the server. With a state, it first applies the rules about order.
func (t *tracker) receive(s *ruleState, e *transcript.Entry, sent, m *jsonrpc.Message) {
	t.mu.Lock()
	defer t.mu.Unlock()
	a := &t.current
	*a = arrival{Message: m, tracker: t, session: t.sessionOf(e), entry: e}
	if sent != nil && sent.IsRequest() && !e.FromServer {
		a.sent, a.answers = sent, m.IsResponse() && jsonrpc.Key(m.ID) == jsonrpc.Key(sent.ID)
		if t.lastRequest == nil {
			t.lastRequest, _ = t.byEntry.get(e.ID)
		}
		a.own = t.lastRequest
	}
	if m.Method == transcript.MethodProgress {
		a.progressOf = t.requestWithToken(a)
	}
	if s != nil {
		t.judge(s, a)
	}
	t.note(a)
	*a = arrival{}
}

// judge gives one finding for each rule and entry, so a flood of faulty messages is cheap.
func (t *tracker) judge(s *ruleState, a *arrival) {
	// To search for the word is far quicker than to read a large result.
	if a.answers && s.rev.Stateless && bytes.Contains(a.Result, []byte(transcript.InputRequired)) {
		a.requiresInput = transcript.ResultType(a.sent, a.Result) == transcript.InputRequired
	}
	for _, rule := range s.plan().forMessage(a.Message).order {
		if slices.Contains(t.reported, rule) {
			continue
		}
		before := len(s.found)
		s.rule, s.subject = rule, a.Method
		rule.order(s, a)
		if len(s.found) > before {
			t.reported = append(t.reported, rule)
		}
	}
}

func (t *tracker) requestWithToken(a *arrival) *request {
	token := t.scoped(a.session, a.Params.Get("progressToken"))
	if a.own != nil && a.own.token == token && token != (scopedID{}) {
		return a.own
	}
	r, _ := t.byToken.get(token)
	return r
}

func (t *tracker) note(a *arrival) {
	switch {
	case a.IsResponse():
		t.noteReply(a)
	case a.IsRequest():
		t.serverIDs.put(t.scoped(a.session, a.ID), a.session.handshakes)
	case a.Method == methodAcknowledged && a.own != nil && a.own.subscription != nil:
		a.own.subscription.acknowledged = true
	case a.progressOf != nil:
		value, isNumber := a.Params.Get("progress").Float()
		if isNumber {
			a.progressOf.progress, a.progressOf.progressStream = value, a.stream()
		}
	}
}

// maxTaskBytes is more than any result that starts a task, so a larger one need not be read.
const maxTaskBytes = 64 << 10

func (t *tracker) noteReply(a *arrival) {
	id := t.scoped(a.session, a.ID)
	owed, _ := t.owed.get(id)
	if owed.count > 0 {
		owed.count--
		t.owed.put(id, owed)
	}
	if !a.answers {
		return
	}
	if a.own != nil && !a.own.finished {
		// A task goes on after the reply, and so does its progress.
		isTask := false
		if len(a.Result) <= maxTaskBytes {
			_, isTask = transcript.TaskIn(a.sent, a.Result)
		}
		a.own.finished = !isTask
		if a.own.logLevel != noLogs && !isTask {
			a.session.openWithLogs--
		}
	}
	switch {
	case a.Error != nil:
	case a.sent.Method == transcript.MethodInitialize:
		t.noteInitialize(a)
	case a.sent.Method == transcript.MethodDiscover:
		a.session.noteDiscover(a)
	}
}

func (t *tracker) noteInitialize(a *arrival) {
	s, e, named := a.session, a.entry, false
	if e.Transport == transcript.HTTP && e.Response != nil && e.Response.Header.Get(transcript.SessionHeader) != "" {
		later := *e
		later.Request.Header = transcript.Header{{Name: transcript.SessionHeader, Value: e.Response.Header.Get(transcript.SessionHeader)}}
		s, named = t.lookUp(&later), true
		s.uninitialized = s.handshakes == 0
	}
	// On stdio, another handshake is with a new process.
	s.mixed = e.Transport == transcript.HTTP && !named || e.Transport != transcript.Stdio && s.handshakes > 0
	client := readCapabilities(a.sent.Params.Get("capabilities"))
	for name, declared := range s.client {
		client[name] = client[name] || declared && s.mixed
	}
	s.client, s.server, s.opened = client, readCapabilities(a.Result.Get("capabilities")), true
	s.handshakes++
}

func (s *session) noteDiscover(a *arrival) {
	supported := a.Result.Get("supportedVersions").Texts()
	if !slices.Contains(supported, transcript.RevisionOf(a.sent)) {
		return
	}
	s.statelessServer = readCapabilities(a.Result.Get("capabilities"))
	s.needsHeader = slices.Min(supported) >= revision.V20250618
	s.opened = s.opened || a.entry.Transport == transcript.Stdio
}
