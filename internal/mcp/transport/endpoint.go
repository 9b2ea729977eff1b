package transport

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/limit"
)

// Authorizer supplies the Authorization header. It is safe for concurrent use.
type Authorizer interface {
	// Authorization returns the header's value, or "" for none.
	Authorization(ctx context.Context) string
	// Refused is called when the server answered 401 or 403 to the value sent. It reports whether there
	// is now a better one, in which case the request, which did not run, is sent again. resent is how
	// often it has been already.
	Refused(ctx context.Context, sent string, status int, header http.Header, resent int) (retry bool)
}

// maxAuthorizations bounds how often one request is sent again with a new token.
const maxAuthorizations = 3

// HTTPOptions configure a connection over Streamable HTTP or HTTP+SSE.
type HTTPOptions struct {
	URL     string
	Header  http.Header // the user's own; they win over ours, and over the Authorizer
	Client  *Client
	Auth    Authorizer // may be nil
	Handler Handler
	// KeepDrops reports a stream whose connection was dropped, even if it could be resumed.
	KeepDrops bool
}

// endpoint is what the two HTTP transports share.
type endpoint struct {
	HTTPOptions
	pending
	kind          transcript.Transport
	authorization authorizationCache
	latestPost    atomic.Pointer[directPost]

	ctx      context.Context // ends with Close
	cancel   context.CancelCauseFunc
	starting sync.RWMutex // keeps a goroutine from starting while Close waits for the others
	running  sync.WaitGroup
}

func (e *endpoint) init(kind transcript.Transport, opts HTTPOptions) {
	e.HTTPOptions, e.kind, e.handler, e.requests = opts, kind, opts.Handler, &transcript.Matcher{}
	e.ctx, e.cancel = context.WithCancelCause(context.Background())
}

func (e *endpoint) Transport() transcript.Transport { return e.kind }

func (e *endpoint) Close() {
	e.end(ErrClosed)
	e.starting.Lock()
	e.cancel(ErrClosed)
	e.starting.Unlock()
	e.running.Wait()
}

// spawn runs f until it returns, with a context that has ctx's values and ends with the connection.
func (e *endpoint) spawn(ctx context.Context, f func(ctx context.Context)) (cancel context.CancelCauseFunc, done <-chan struct{}) {
	ctx, cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	finished := make(chan struct{})
	e.starting.RLock()
	defer e.starting.RUnlock()
	if e.ctx.Err() != nil {
		close(finished)
		return cancel, finished
	}
	e.running.Go(func() {
		defer close(finished)
		defer cancel(ErrClosed)
		defer context.AfterFunc(e.ctx, func() { cancel(ErrClosed) })()
		f(ctx)
	})
	return cancel, finished
}

// outgoing is one HTTP request.
type outgoing struct {
	method, url string
	header      http.Header // ours
	override    http.Header // wins over all; an empty value leaves the field out
	body        []byte
}

func (e *endpoint) do(ctx context.Context, out outgoing) (*http.Response, error) {
	ctx = context.WithValue(ctx, transportKey{}, e.kind)
	_, overridden := out.override["Authorization"]
	authorize := e.Auth != nil && e.Header.Get("Authorization") == "" && !overridden
	underLoad := isUnderLoad(ctx)
	for attempt := 0; ; attempt++ {
		var sent string
		if authorize && underLoad {
			sent = e.authorization.get(ctx, e.Auth)
		} else if authorize {
			sent = e.Auth.Authorization(ctx)
		}
		resp, err := e.send(ctx, out, sent, underLoad)
		if err != nil {
			return nil, err
		}
		if !authorize || !isAccessRefused(resp) || attempt == maxAuthorizations || !target.SameOrigin(firstRequest(resp).URL, resp.Request.URL) {
			return resp, nil
		}
		bodyOf(resp).readAll()
		if !e.Auth.Refused(ctx, sent, resp.StatusCode, resp.Header, attempt) {
			return resp, nil
		}
		if underLoad {
			e.authorization.clear() // the later requests get the better token
			return resp, nil
		}
		resp.Body.Close()
	}
}

func (e *endpoint) send(ctx context.Context, out outgoing, authorization string, underLoad bool) (*http.Response, error) {
	if underLoad {
		if post := e.directPostFor(out, authorization); post != nil {
			return e.Client.doDirect(ctx, post, out.body)
		}
	}
	req, err := e.request(ctx, out, authorization)
	if err != nil {
		return nil, err
	}
	return e.Client.Do(req)
}

// request makes the request. authorization is from the Authorizer, or "".
func (e *endpoint) request(ctx context.Context, out outgoing, authorization string) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, out.method, cmp.Or(out.url, e.URL), bytes.NewReader(out.body))
	if err != nil {
		return nil, &Error{Kind: NotStarted, Message: "The request cannot be made: " + redact.Text(err.Error()) + ".", Err: err}
	}
	req.Header.Set("User-Agent", userAgent)
	switch out.method {
	case http.MethodPost:
		req.Header.Set("Content-Type", "application/json")
		req.Header.Set("Accept", "application/json, text/event-stream")
	case http.MethodGet:
		req.Header.Set("Accept", "text/event-stream")
	}
	for _, layer := range []http.Header{out.header, e.Header, out.override} {
		for name, values := range layer {
			req.Header[http.CanonicalHeaderKey(name)] = values
		}
	}
	for name, values := range out.override {
		if len(values) == 0 || values[0] == "" {
			req.Header.Del(name)
		}
	}
	if authorization != "" {
		req.Header.Set("Authorization", authorization)
	}
	// A server may answer with keep-alive all the same, and then refuse the next request on that connection.
	req.Close = strings.EqualFold(req.Header.Get("Connection"), "close")
	if host := req.Header.Get("Host"); host != "" {
		req.Host = host
		req.Header.Del("Host")
	}
	return req, nil
}

// consume routes a stream's messages until it ends, and closes it. stream is as for route. The
// position is kept in at. The error is nil at a clean end.
func (e *endpoint) consume(resp *http.Response, stream *waiter, at *position) *Error {
	b := bodyOf(resp)
	defer b.Close()
	for {
		event, err := b.next()
		if err != nil {
			return asError(err)
		}
		at.advance(event)
		// A stream that only listens has no limit, but one that must carry a reply has.
		most := e.Client.Limits().MessageBytes
		if stream != nil && !stream.open.IsSubscription() && at.bytes-int64(len(event.Raw)) > most {
			b.finish(&limit.Error{What: "what was streamed before any reply is larger", Limit: limit.Bytes(most), Setting: "message_bytes"})
			return asError(b.err)
		}
		tooDeep, _ := errors.AsType[*limit.Error](event.parseErr)
		switch {
		case tooDeep != nil && stream != nil:
			e.fail(stream, LimitError(tooDeep))
		case tooDeep != nil:
			reject(e.requests.TakeNewest(), LimitError(tooDeep))
		case event.parseErr != nil && !event.Partial && (event.Type == "" || event.Type == "message"):
			at.unreadable = event.Data
			f := transcript.UnreadableEvent(event.Data, event.parseErr)
			f.Entries = []string{b.draft.ID()}
			e.handler.warn(f, stream.tag())
			reject(e.requests.TakeUnreadable(event.Data), unreadableReply(event.Data, event.parseErr))
		}
		e.route(b, event.messages, stream)
	}
}

// position is what is needed to resume a stream.
type position struct {
	lastID     string
	retry      time.Duration
	heard      time.Time // when the last event came
	messages   int
	bytes      int64
	unreadable []byte // the last event that did not parse
}

const (
	defaultRetry = time.Second
	maxRetry     = time.Minute
)

func newPosition() *position { return &position{retry: defaultRetry, heard: time.Now()} }

func (p *position) advance(event streamed) {
	p.heard = event.arrived
	p.messages += len(event.messages)
	p.bytes += int64(len(event.Raw))
	if event.HasID && !event.Partial {
		p.lastID = event.ID
	}
	if event.HasRetry {
		p.retry = min(event.Retry, maxRetry)
	}
}

// Sleep waits for a time, and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool { return !closedWithin(ctx.Done(), d) }

// acknowledge reads the response to a POST whose reply, if any, comes on another stream.
func (e *endpoint) acknowledge(resp *http.Response, r Request) *Error {
	b := bodyOf(resp)
	defer b.Close()
	if !IsStream(resp) {
		b.readAll()
	}
	if resp.StatusCode >= 300 {
		return explainStatus(resp, b.content)
	}
	if resp.StatusCode != http.StatusAccepted && e.kind == transcript.HTTP {
		e.handler.warn(finding.Finding{
			Code: "notification-status", Title: fmt.Sprintf("The server answered a notification with %d, not 202.", resp.StatusCode),
			Detail: "Some clients try to read a reply from it, and fail.", Case: fmt.Sprint(resp.StatusCode), Expected: "202", Found: fmt.Sprint(resp.StatusCode),
			Fix: "Answer notifications and responses with 202 Accepted and no body.", Entries: []string{b.draft.ID()},
		}, r.Tag)
	}
	return nil
}

// asError returns the *Error in err, or nil if there is none, as at the clean end of a stream.
func asError(err error) *Error {
	e, _ := errors.AsType[*Error](err)
	return e
}
