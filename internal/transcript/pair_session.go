package transcript

import (
	"cmp"
	"slices"
	"time"

	"mcpscope/internal/wire/jsonrpc"
)

// session pairs the messages of one session. A reply in the entry of its request is paired at once.
// The other messages are on a stream that all requests share: that of HTTP+SSE, one that was resumed
// or stands alone, or stdout. They are put in order of time and go through a Matcher.
type session struct {
	steps     []step
	open      Matcher
	questions []*Question
	answers   map[string][]*jsonrpc.Message // the client's responses, by id

	// Most HAR files give all events of a stream the time of its start, so a message can seem to
	// come before its request. These find the request all the same.
	byID, byToken map[string][]*Exchange
}

type step struct {
	at time.Time
	do func()
}

func (s *session) schedule(at time.Time, do func()) { s.steps = append(s.steps, step{at, do}) }

// add returns the exchanges that an entry begins. A batch begins several.
func (s *session) add(e *Entry) []*Exchange {
	own := batch{byID: map[string][]*Exchange{}}
	server := ServerOf(e.Transport, e.Request.URL)
	sent, _ := jsonrpc.Parse(e.Request.Body, 0)
	if e.FromServer {
		s.receive(sent, e.Started, server, batch{})
		sent = slices.Collect(e.Received())
	}
	for _, m := range sent {
		switch {
		case m.IsResponse():
			s.answers[idOf(m)] = append(s.answers[idOf(m)], m)
		case m.IsRequest():
			x := newExchange(e, server, m)
			own.all, own.byID[idOf(m)] = append(own.all, x), append(own.byID[idOf(m)], x)
		default:
			s.schedule(e.Started, func() { s.notify(m, e.Started) })
		}
	}
	if e.FromServer {
		return nil
	}
	for _, x := range own.all {
		s.begin(x)
	}
	for _, event := range e.Events {
		at, data := e.Started.Add(event.At), e.Fields(event).Data
		messages, err := jsonrpc.Parse(data, 0)
		if err != nil && len(data) > 0 {
			s.schedule(at, func() { fail(s.open.TakeUnreadable(data), UnreadableReply(err)) })
		}
		s.receive(messages, at, server, own)
	}
	if e.Response != nil {
		messages, _ := jsonrpc.Parse(e.Response.Body, 0)
		if len(own.all) == 0 {
			// Such an error is about the notification or the response in this entry.
			messages = slices.DeleteFunc(messages, isErrorWithoutID)
		} else if x := own.all[0]; len(own.all) == 1 && x.Reply == nil {
			x.Reply = ReplyIn(messages, x.Request)
			messages = slices.DeleteFunc(messages, func(m *jsonrpc.Message) bool { return m == x.Reply })
		}
		s.receive(messages, e.Started.Add(e.Timings.Total()), server, own)
	}
	return own.all
}

func newExchange(e *Entry, server string, request *jsonrpc.Message) *Exchange {
	x := &Exchange{Entry: e.ID, Server: server, Session: e.Request.Header.Get(SessionHeader), Revision: e.Revision, Request: request,
		Failure: e.Failure, Outcome: e.Outcome, Findings: e.Findings, Started: e.Started, Ended: e.Started.Add(e.Timings.Total())}
	if e.Response != nil {
		x.Status = e.Response.Status
	}
	return x
}

// begin keeps an exchange open from its start until its own entry ends it, if that does.
func (s *session) begin(x *Exchange) {
	id, token := idOf(x.Request), progressTokenOf(x.Request)
	s.byID[id] = append(s.byID[id], x)
	if token != "" {
		s.byToken[token] = append(s.byToken[token], x)
	}
	r := &OpenRequest{Message: x.Request, Waiter: x}
	s.schedule(x.Started, func() {
		s.open.Add(r)
		s.open.takeExcess()
	})
	s.schedule(x.Ended, func() {
		if !x.waits() || x.Failure != nil {
			s.open.Remove(r)
		}
	})
}

// waits reports whether a reply can still come. Even after a failure, one can come on a resumed stream.
func (x *Exchange) waits() bool { return x.Reply == nil && x.Status < 300 }

// receive takes messages from the server. own are the exchanges of the entry that holds them.
func (s *session) receive(messages []*jsonrpc.Message, at time.Time, server string, own batch) {
	for _, m := range messages {
		switch {
		case m.IsResponse() && own.answer(m):
		case m.IsResponse():
			s.schedule(at, func() { s.answer(m, at) })
		case len(own.all) > 0:
			s.schedule(at, func() { s.attach(m, server, own.all[0]) })
		default:
			s.schedule(at, func() { s.attach(m, server, s.owner(m, at)) })
		}
	}
}

// batch is the exchanges that one entry begins. Most entries begin one, or none.
type batch struct {
	all  []*Exchange
	byID map[string][]*Exchange
}

// answer reports whether the response m answers a request of the batch. An error without an id answers all.
func (b batch) answer(m *jsonrpc.Message) (answered bool) {
	requests := b.byID[idOf(m)]
	if isErrorWithoutID(m) {
		requests = b.all
	}
	for _, x := range requests {
		x.Reply = cmp.Or(x.Reply, m)
		answered = answered || x.Reply == m
	}
	return answered
}

// answer takes a response from a shared stream.
func (s *session) answer(m *jsonrpc.Message, at time.Time) {
	x, id := exchangeOf(s.open.TakeAnswered(m, nil, at)), idOf(m)
	for (x == nil || !x.waits()) && id != "" && len(s.byID[id]) > 0 {
		x, s.byID[id] = s.byID[id][0], s.byID[id][1:]
	}
	if x == nil || !x.waits() {
		return
	}
	x.Reply = m
	if at.After(x.Started) {
		x.Ended = at
	}
}

// owner returns the exchange that a message on a shared stream belongs to, or nil.
func (s *session) owner(m *jsonrpc.Message, at time.Time) *Exchange {
	named := s.byToken[jsonrpc.Key(m.Params.Get("progressToken"))]
	if len(named) == 0 {
		return exchangeOf(s.open.Owner(m))
	}
	// The progress of a task comes after its request has been answered.
	later, _ := slices.BinarySearchFunc(named, at, func(x *Exchange, at time.Time) int {
		if x.Started.After(at) {
			return 1
		}
		return -1
	})
	return named[max(0, later-1)]
}

// attach gives a request or a notification from the server to an exchange, which may be nil.
func (s *session) attach(m *jsonrpc.Message, server string, x *Exchange) {
	if m.IsNotification() {
		if x != nil {
			x.Notifications = append(x.Notifications, m)
		}
		return
	}
	q, id := &Question{Server: server, Request: m}, idOf(m)
	if len(s.answers[id]) > 0 {
		q.Answer, s.answers[id] = s.answers[id][0].Result, s.answers[id][1:]
	}
	s.questions = append(s.questions, q)
	if x != nil {
		x.Questions = append(x.Questions, q)
	}
}

// notify takes a notification from the client.
func (s *session) notify(m *jsonrpc.Message, at time.Time) {
	s.open.AddNotification(m, at)
	if m.Method == MethodCancelled {
		fail(s.open.TakeID(m.Params.Get("requestId")), cancelledBySender)
	}
}

// pair runs the steps, and returns the server's questions.
func (s *session) pair() []*Question {
	slices.SortStableFunc(s.steps, func(a, b step) int { return a.at.Compare(b.at) })
	for _, step := range s.steps {
		step.do()
	}
	return s.questions
}

func fail(r *OpenRequest, failure *Failure) {
	x := exchangeOf(r)
	if x != nil && x.Reply == nil && x.Failure == nil {
		x.Failure = failure
	}
}

func exchangeOf(r *OpenRequest) *Exchange {
	if r == nil {
		return nil
	}
	return r.Waiter.(*Exchange)
}
