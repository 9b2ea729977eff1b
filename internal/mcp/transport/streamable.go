package transport

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/jsonrpc"
)

type Streamable struct {
	endpoint

	session       atomic.Value // a string
	stopListening atomic.Pointer[context.CancelCauseFunc]
	redirected    sync.Once
}

// NewStreamable returns a connection. Nothing is sent yet.
func NewStreamable(opts HTTPOptions) *Streamable {
	s := &Streamable{}
	s.init(transcript.HTTP, opts)
	return s
}

// Session returns the id that the server gave in its answer to initialize, or "".
func (s *Streamable) Session() string {
	id, _ := s.session.Load().(string)
	return id
}

func (s *Streamable) withSession(header http.Header) http.Header {
	all := http.Header{}
	maps.Copy(all, header)
	if id := s.Session(); id != "" {
		all.Set(transcript.SessionHeader, id)
	}
	return all
}

// streamGrace is how long a stream may stay open after its reply. If the server ends it in that time,
// its TCP connection can be used again.
const streamGrace = 2 * time.Second

func (s *Streamable) Call(ctx context.Context, r Request) (*jsonrpc.Message, error) {
	ctx, trail := transcript.WithTrail(ctx)
	w := s.add(ctx, r, nil)
	if w.finished() {
		return s.wait(ctx, w, trail)
	}
	began := time.Now()
	stop, stopped := s.start(ctx, w)
	reply, err := s.wait(ctx, w, trail)
	if err != nil {
		// Waiting means that the entry is complete when the caller gets the failure.
		stop(err)
		<-stopped
		failure := asError(err).with(trail.IDs())
		failure.Silent = w.silent
		if w.silent == 0 && (failure.Kind == Dropped || failure.Kind == Status) {
			failure.Silent = time.Since(began)
		}
		return nil, failure
	}
	select {
	case <-stopped:
	default:
		time.AfterFunc(streamGrace, func() { stop(ErrClosed) })
	}
	return reply, nil
}

// start begins the exchange of w's request, which can outlast ctx. Its results are as those of spawn.
func (s *Streamable) start(ctx context.Context, w *waiter) (stop context.CancelCauseFunc, stopped <-chan struct{}) {
	if post := s.latestPost.Load(); post != nil && post.head != nil && len(w.Message.Raw) <= maxDirectBody && isUnderLoad(ctx) {
		return s.startHere(ctx, w)
	}
	return s.spawn(ctx, func(ctx context.Context) {
		header := s.headerOf(w)
		resp, err := s.do(ctx, outgoing{method: http.MethodPost, header: header, body: w.Message.Raw})
		s.conclude(ctx, w, header, resp, err)
	})
}

// startHere is start for a request that goes through the directPool. It needs no further goroutine, unless the response
// is a stream. So the caller waits for its own response, even if its reply comes in another. ctx must end when the
// connection is closed.
func (s *Streamable) startHere(ctx context.Context, w *waiter) (stop context.CancelCauseFunc, stopped <-chan struct{}) {
	header := s.headerOf(w)
	resp, err := s.do(ctx, outgoing{method: http.MethodPost, header: header, body: w.Message.Raw})
	if err == nil && IsStream(resp) {
		return s.spawn(ctx, func(ctx context.Context) {
			bodyOf(resp).moveTo(ctx)
			s.conclude(ctx, w, header, resp, nil)
		})
	}
	s.conclude(ctx, w, header, resp, err)
	done := make(chan struct{})
	close(done)
	return func(error) {}, done
}

func (s *Streamable) headerOf(w *waiter) http.Header {
	if w.Message.Method == "initialize" || s.Session() == "" {
		return w.Header
	}
	return s.withSession(w.Header)
}

// conclude takes what came of posting w's request with a header, and fails the request if that brings no reply.
func (s *Streamable) conclude(ctx context.Context, w *waiter, header http.Header, resp *http.Response, err error) {
	failure := asError(err)
	if err == nil {
		failure = s.receive(ctx, w, header, resp)
	}
	if failure != nil {
		s.fail(w, failure)
	}
}

// receive routes what is in the response to w's request. It returns why no reply came, if none did.
func (s *Streamable) receive(ctx context.Context, w *waiter, header http.Header, resp *http.Response) *Error {
	opens := w.Message.Method == "initialize"
	s.noteRedirect(resp)
	if opens && resp.StatusCode < 300 {
		s.session.Store(resp.Header.Get(transcript.SessionHeader))
	}
	if IsStream(resp) && resp.StatusCode < 300 {
		return s.follow(ctx, resp, w)
	}
	content, err := ReadBody(resp)
	b := bodyOf(resp)
	switch {
	case err != nil:
		return asError(err)
	case resp.StatusCode == http.StatusNotFound && header.Get(transcript.SessionHeader) != "":
		return sessionExpired(resp, content)
	case isAccessRefused(resp) || resp.StatusCode == http.StatusMisdirectedRequest || opens && isWrongURL(resp, b.messages):
		return explainStatus(resp, content)
	}
	reply := transcript.ReplyIn(b.messages, w.Message)
	if reply != nil && s.requests.Remove(w.open) {
		// The rest of a batch belongs to this call too, so it is delivered before the call ends.
		s.route(b, slices.DeleteFunc(slices.Clone(b.messages), func(m *jsonrpc.Message) bool { return m == reply }), w)
		s.answer(w, reply)
		return nil
	}
	s.route(b, b.messages, w)
	if other := b.firstResponse(); other != nil && resp.StatusCode < 300 {
		return wrongID(resp, content, w.Message, other)
	}
	return explainBody(resp, content, b.parseErr)
}

// isWrongURL reports whether initialize was refused because of its URL, whatever the body says.
// The exception is a stateless server, whose 404 means that it has no such method.
func isWrongURL(resp *http.Response, messages []*jsonrpc.Message) bool {
	unknownMethod := len(messages) == 1 && messages[0].Error != nil && messages[0].Error.Code == jsonrpc.CodeMethodNotFound
	return resp.StatusCode == http.StatusMethodNotAllowed || resp.StatusCode == http.StatusNotFound && !unknownMethod
}

func wrongID(resp *http.Response, body []byte, request, reply *jsonrpc.Message) *Error {
	e := newStatusError(Unreadable, resp, body)
	e.Message += fmt.Sprintf(", but the reply's id is %s and the request's is %s.", cmp.Or(transcript.Excerpt(reply.ID), "missing"), request.ID)
	e.Fix, e.OtherID = echoIDFix, reply.ID
	return e
}

func sessionExpired(resp *http.Response, body []byte) *Error {
	e := newStatusError(SessionExpired, resp, body)
	e.Message += ": it does not know the session."
	e.Fix = "Behind a load balancer, route each session to one instance, or make the server stateless."
	return e
}

func (s *Streamable) noteRedirect(resp *http.Response) {
	first, final := firstRequest(resp).URL, resp.Request.URL
	if first == final || resp.StatusCode >= 300 {
		return
	}
	s.redirected.Do(func() {
		f := finding.Finding{
			Code: "endpoint-redirects", Title: "The URL redirects to " + redact.URL(final.String()) + ".",
			Detail: "Each request takes an extra hop, and some clients do not follow it.",
			Fix:    "Use the final URL.", Found: redact.URL(final.String()), Expected: redact.URL(first.String()),
			Entries: []string{bodyOf(resp).draft.ID()},
		}
		if !target.SameOrigin(first, final) {
			f.Detail += " " + leftOrigin(first, final)
			f.Fix += " " + ForwardedFix
		}
		s.handler.warn(f, nil)
	})
}

func (s *Streamable) Send(ctx context.Context, r Request) error {
	ctx, trail := transcript.WithTrail(ctx)
	header := s.withSession(r.Header)
	resp, err := s.do(ctx, outgoing{method: http.MethodPost, header: header, body: r.Message.Raw})
	if err != nil {
		return asError(err).with(trail.IDs())
	}
	if refusal := s.acknowledge(resp, r); refusal != nil {
		if resp.StatusCode == http.StatusNotFound && header.Get(transcript.SessionHeader) != "" {
			refusal = sessionExpired(resp, bodyOf(resp).content)
		}
		return refusal.with(trail.IDs())
	}
	return nil
}

func (s *Streamable) Raw(ctx context.Context, r RawRequest) (*RawReply, error) {
	return s.rawHTTP(ctx, s.URL, s.withSession(nil), r, false)
}

// EndSession tells the server, by DELETE, that the session is over. A failure is only recorded: a
// server need not allow this, and a session that cannot be ended expires by itself.
func (s *Streamable) EndSession(ctx context.Context, header http.Header) {
	s.replaceListener(nil)
	if s.Session() == "" {
		return
	}
	if resp, err := s.do(ctx, outgoing{method: http.MethodDelete, header: s.withSession(header)}); err == nil {
		_, _ = ReadBody(resp)
	}
}
