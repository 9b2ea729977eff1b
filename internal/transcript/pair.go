package transcript

import (
	"cmp"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

// Exchange is one request of the client with what answered it, whichever entries hold them.
type Exchange struct {
	Entry      string // the id of the request's entry
	Server     string // see ServerOf
	ServerName string // from the handshake of its session, if that is among the entries
	Session    string // Mcp-Session-Id, if any
	Revision   string // "" if it is not known
	Request    *jsonrpc.Message
	Reply      *jsonrpc.Message // nil if the entries have none
	Status     int              // HTTP's
	Failure    *Failure
	Outcome    Outcome           // as the request's entry has it
	Findings   []finding.Finding // the same

	Started, Ended time.Time

	Notifications []*jsonrpc.Message // those that belong to the request
	Questions     []*Question        // the requests that the server sent meanwhile
	Call          *Call              // set by Calls

	scope, opens sessionKey // its own session, and the one that its response begins
}

// Ending returns the reply's result or error, and the failure.
func (x *Exchange) Ending() Ending { return endingOf(x.Reply, x.Failure) }

// Result returns the reply's result. It is absent if there is none, or if x is nil.
func (x *Exchange) Result() rawjson.Value {
	if x == nil {
		return nil
	}
	return x.Ending().Result
}

// Refused reports that the request never ran, for a reason that is not in its method or parameters.
func (x *Exchange) Refused() bool {
	e := x.Ending().Error
	if e != nil && (e.Code == jsonrpc.CodeHeaderMismatch || e.Code == jsonrpc.CodeUnsupportedVersion) {
		return true
	}
	sessionExpired := x.Status == http.StatusNotFound && x.Session != ""
	unread := x.Status >= 300 && x.Status < 500 && idOf(x.Reply) == ""
	return x.Status == http.StatusUnauthorized || x.Status == http.StatusForbidden || sessionExpired || unread
}

// Question is something that the server asked, in either era, with the client's answer.
type Question struct {
	Server  string // as in Exchange
	Request *jsonrpc.Message
	Answer  rawjson.Value // absent if the client refused, or did not answer
}

// Pair finds the reply to each request in recorded entries, by the rules of a live connection. It
// returns the client's requests and the server's, oldest first.
func Pair(entries iter.Seq2[*Entry, error]) ([]*Exchange, []*Question, error) {
	var exchanges []*Exchange
	var sessions []*session
	byKey := map[sessionKey]*session{}
	for e, err := range entries {
		if err != nil {
			return nil, nil, err
		}
		if !e.IsMCP() {
			continue
		}
		key := sessionOf(e)
		if byKey[key] == nil {
			byKey[key] = &session{answers: map[string][]*jsonrpc.Message{}, byID: map[string][]*Exchange{}, byToken: map[string][]*Exchange{}}
			sessions = append(sessions, byKey[key])
		}
		for _, x := range byKey[key].add(e) {
			x.scope, x.opens = key, key
			if e.Response != nil {
				x.opens.session = cmp.Or(e.Response.Header.Get(SessionHeader), key.session)
			}
			exchanges = append(exchanges, x)
		}
	}
	var questions []*Question
	for _, s := range sessions {
		questions = append(questions, s.pair()...)
	}
	slices.SortStableFunc(exchanges, func(a, b *Exchange) int { return a.Started.Compare(b.Started) })
	nameServers(exchanges)
	return exchanges, questions, nil
}

// nameServers gives each exchange the name from the latest handshake of its session, or else at its address.
func nameServers(exchanges []*Exchange) {
	bySession, byAddress := map[sessionKey]string{}, map[string]string{}
	for _, x := range exchanges {
		if IsHandshake(x.Request.Method) && x.Result().Exists() {
			info := x.Result().Get("serverInfo")
			if !info.Exists() {
				info = x.Result().Get("_meta").Get(revision.MetaServerInfo)
			}
			if name := info.Get("name").Text(); name != "" {
				bySession[x.scope], bySession[x.opens], byAddress[x.Server] = name, name, name
			}
		}
		x.ServerName = cmp.Or(bySession[x.scope], byAddress[x.Server])
	}
	// What came before the first handshake, such as a probe, went to the same server.
	for _, x := range slices.Backward(exchanges) {
		x.ServerName = cmp.Or(x.ServerName, byAddress[x.Server])
		byAddress[x.Server] = x.ServerName
	}
}

// All adapts a list of entries for the functions that take a sequence.
func All(entries []*Entry) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		for _, e := range entries {
			if !yield(e, nil) {
				return
			}
		}
	}
}

// sessionKey names the scope within which ids are unique.
type sessionKey struct{ connection, session string }

// Session returns a text that is the same for the entries of one session. The entry of initialize has
// another, since only its response names the session.
func (e *Entry) Session() string {
	key := sessionOf(e)
	return key.connection + " " + key.session
}

func sessionOf(e *Entry) sessionKey {
	key := sessionKey{cmp.Or(e.Extra.Get("origin").Get("connection").Text(), e.Connection), e.Request.Header.Get(SessionHeader)}
	if e.Transport == Stdio || key.session != "" {
		return key
	}
	// Over HTTP+SSE the session is the URL that the stream names for posts.
	address := e.Request.URL
	if post := e.PostURL(); post != nil {
		address = post.String()
	}
	key.session = sessionOfURL(address)
	return key
}

// latestURL holds the latest argument and result of sessionOfURL. Most entries have the URL of the one before.
var latestURL atomic.Pointer[[2]string]

func sessionOfURL(address string) (session string) {
	if latest := latestURL.Load(); latest != nil && latest[0] == address {
		return latest[1]
	}
	if u, err := url.Parse(address); err == nil {
		u.User, u.Fragment = nil, ""
		session = redact.URL(u.String())
	}
	latestURL.Store(&[2]string{address, session})
	return session
}

// ServerOf returns the address by which the entries with one server are known: its command line or its URL.
func ServerOf(over Transport, endpoint string) string {
	u, err := url.Parse(endpoint)
	switch {
	case over == Stdio || err != nil:
		return endpoint
	case over == SSE:
		return target.Origin(u) // the stream and the posts have different paths
	}
	// The query counts, since it may choose a tenant.
	return target.Origin(u) + strings.TrimSuffix(u.EscapedPath(), "/") + redact.PublicQuery(u)
}
