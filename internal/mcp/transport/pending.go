package transport

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
)

// waiter is a caller that waits for the reply to its request.
type waiter struct {
	Request
	open   *transcript.OpenRequest
	done   chan struct{}
	reply  *jsonrpc.Message
	line   []byte // on stdio, the one that held the reply
	err    *Error
	silent time.Duration // as in Error; only its own exchange writes it

	sawStray bool // on stdio; only the reader of stdout uses it
}

// waiterOf returns nil if r is nil, or if nobody waits for it.
func waiterOf(r *transcript.OpenRequest) *waiter {
	if r == nil {
		return nil
	}
	w, _ := r.Waiter.(*waiter)
	return w
}

func (w *waiter) tag() any {
	if w == nil {
		return nil
	}
	return w.Tag
}

func (w *waiter) finished() bool {
	select {
	case <-w.done:
		return true
	default:
		return false
	}
}

// pending hands each waiter its reply or its failure. Whoever removes a request from the Matcher
// must do that, exactly once.
type pending struct {
	handler  Handler
	requests *transcript.Matcher
	ended    atomic.Pointer[Error] // what ended the connection
}

// add registers a request. draft is its entry on stdio, and nil over HTTP. If the connection has
// ended, the waiter has already failed.
func (p *pending) add(ctx context.Context, r Request, draft *transcript.Draft) *waiter {
	w := &waiter{Request: r, done: make(chan struct{})}
	w.open = &transcript.OpenRequest{Message: r.Message, Draft: draft, Waiter: w, Scope: transcript.ScopeOf(ctx)}
	p.requests.Add(w.open)
	if err := p.ended.Load(); err != nil {
		p.fail(w, err)
	}
	return w
}

// fail ends a request, if it is still open.
func (p *pending) fail(w *waiter, err *Error) {
	if p.requests.Remove(w.open) {
		reject(w.open, err)
	}
}

// reject ends a request that has been removed from the Matcher. r may be nil.
func reject(r *transcript.OpenRequest, err *Error) {
	w := waiterOf(r)
	if w == nil {
		return
	}
	if r.Draft != nil {
		end := transcript.End{Failure: err.Failure()}
		if err.Kind == Closed && r.IsSubscription() {
			end.Failure = nil
		}
		r.Draft.Finish(end)
	}
	w.err = err
	close(w.done)
}

// end fails all requests, now and later. Unless Close is the cause, the handler is told first: a caller
// that gets the failure then already knows that the connection is lost.
func (p *pending) end(err *Error) {
	first := p.ended.CompareAndSwap(nil, err)
	open := p.requests.TakeAll()
	if first && err.Kind != Closed && p.handler.Lost != nil {
		p.handler.Lost(err)
	}
	for _, r := range open {
		reject(r, err)
	}
}

func (p *pending) wait(ctx context.Context, w *waiter, trail *transcript.Trail) (*jsonrpc.Message, error) {
	select {
	case <-w.done:
	case <-ctx.Done():
		p.fail(w, Interrupted(ctx))
		<-w.done
	}
	if w.err != nil {
		trail.GiveUp(w.err.Failure())
		return nil, w.err.with(trail.IDs())
	}
	return w.reply, nil
}

func unreadableReply(text []byte, cause error) *Error {
	return &Error{Kind: Unreadable, Message: transcript.UnreadableReply(cause).Message, Excerpt: transcript.Excerpt(text),
		Fix: "Make the server write it with a JSON encoder. JSON has no NaN or Infinity, and no line breaks in strings."}
}

// answer hands the reply to a request that has been removed from the Matcher.
func (p *pending) answer(w *waiter, m *jsonrpc.Message) {
	if w.Message != nil && w.Message.IsRequest() && m.ID.Exists() &&
		jsonrpc.Key(w.Message.ID) == jsonrpc.Key(m.ID) && w.Message.ID.Kind() != m.ID.Kind() {
		p.handler.warn(finding.Finding{
			Code: "response-id-type", Title: "The reply's id has a different type than the request's id.",
			Detail:   fmt.Sprintf("The request had the id %s and the reply %s. Most clients do not match them, and wait until they time out.", w.Message.ID, m.ID),
			Expected: w.Message.ID.String(), Found: m.ID.String(), Fix: echoIDFix,
		}, w.Tag)
	}
	w.reply = m
	close(w.done)
}

const echoIDFix = "Send the id back exactly as it came."

// deliver passes on a message that is no reply to an open request. owner may be nil.
func (p *pending) deliver(m *jsonrpc.Message, owner *transcript.OpenRequest) {
	if p.requests.IsAmbiguous(m) {
		p.handler.warn(finding.Finding{Code: "error-without-id", Title: "The server sent an error that does not say which request it is for.",
			Detail: m.Error.Error() + ". That request gets no reply.", Fix: "Put the request's id into each error.", Entries: []string{m.Entry}}, nil)
	}
	if p.handler.Message != nil {
		p.handler.Message(m, waiterOf(owner).tag())
	}
}

// route answers or delivers the messages of an HTTP response. stream is the request on whose own
// stream they came, or nil.
func (p *pending) route(b *body, messages []*jsonrpc.Message, stream *waiter) {
	var own *transcript.OpenRequest
	if stream != nil {
		own = stream.open
	}
	for _, m := range messages {
		m.Entry = b.draft.ID()
		var answered *transcript.OpenRequest
		if m.IsResponse() {
			answered = p.requests.TakeAnswered(m, own, time.Now())
		}
		switch {
		case answered != nil && answered == own:
			// The rest of a batch belongs to this call too, so it is delivered before the call ends.
			defer p.answer(stream, m)
		case answered != nil:
			p.answer(waiterOf(answered), m)
		case own != nil:
			p.deliver(m, own)
		default:
			p.deliver(m, p.requests.Owner(m))
		}
	}
}
