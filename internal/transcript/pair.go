package transcript

import (
	"cmp"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"mcpscope/internal/target"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

// Exchange is one request of the client with what answered it, whichever entries hold them.
type Exchange struct {
	Entry    string // the id of the request's entry
	Server   string // its URL without a query, or its command line
	Session  string // Mcp-Session-Id, if any
	Revision string // "" if it is not known
	Request  *jsonrpc.Message
	Reply    *jsonrpc.Message // nil if the entries have none
	Status   int              // HTTP's
	Failure  *Failure

	Started, Ended time.Time

	Notifications []*jsonrpc.Message // those that belong to the request
	Questions     []*Question        // the requests that the server sent meanwhile
	Call          *Call              // set by Calls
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
		exchanges = append(exchanges, byKey[key].add(e)...)
	}
	var questions []*Question
	for _, s := range sessions {
		questions = append(questions, s.pair()...)
	}
	slices.SortStableFunc(exchanges, func(a, b *Exchange) int { return a.Started.Compare(b.Started) })
	return exchanges, questions, nil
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

func sessionOf(e *Entry) sessionKey {
	key := sessionKey{cmp.Or(e.Extra.Get("origin").Get("connection").Text(), e.Connection), e.Request.Header.Get(SessionHeader)}
	if e.Transport == Stdio || key.session != "" {
		return key
	}
	// Over HTTP+SSE the session is the URL that the stream names for posts.
	requested, _ := url.Parse(e.Request.URL)
	if u := cmp.Or(e.PostURL(), requested); u != nil {
		u.User, u.Fragment = nil, ""
		key.session = redact.URL(u.String())
	}
	return key
}

func serverOf(e *Entry) string {
	u, err := url.Parse(e.Request.URL)
	switch {
	case e.Transport == Stdio || err != nil:
		return e.Request.URL
	case e.Transport == SSE:
		return target.Origin(u) // the stream and the posts have different paths
	}
	return target.Origin(u) + strings.TrimSuffix(u.EscapedPath(), "/")
}
