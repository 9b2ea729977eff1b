package transport

import (
	"cmp"
	"context"
	"net/http"

	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
)

// rawHTTP sends r to address. Where the reply is due on another stream, it waits for that too.
func (e *endpoint) rawHTTP(ctx context.Context, address string, header http.Header, r RawRequest, repliesElsewhere bool) (*RawReply, error) {
	if len(r.Lines) > 0 {
		// Nothing can tell which of the lines is a credential.
		ctx = context.WithValue(WithoutRedirects(ctx), linesKey{}, r.Lines)
	}
	ctx, trail := transcript.WithTrail(ctx)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(ErrClosed)
	defer context.AfterFunc(e.ctx, func() { cancel(ErrClosed) })()

	w := e.add(ctx, Request{Message: jsonrpc.First(r.Body)}, nil)
	defer e.fail(w, ErrClosed)
	resp, err := e.do(ctx, outgoing{method: cmp.Or(r.Method, http.MethodPost), url: address, header: header, override: r.Header, body: r.Body})
	if r.Written != nil {
		r.Written()
	}
	if err != nil {
		return nil, asError(err).with(trail.IDs())
	}
	reply := &RawReply{Status: resp.StatusCode, Header: resp.Header, Entries: trail.IDs()}
	b := bodyOf(resp)
	defer b.Close()
	switch {
	case IsStream(resp) && r.HeadOnly:
	case IsStream(resp):
		for !w.finished() {
			event, err := b.next()
			if err != nil {
				break
			}
			e.route(b, event.messages, w)
		}
	default:
		b.readAll()
		if b.err != nil {
			return reply, asError(b.err).with(reply.Entries)
		}
		reply.Body = b.content
		e.route(b, b.messages, w)
		reply.Reply = b.firstResponse()
	}
	if w.finished() || repliesElsewhere && resp.StatusCode < 300 && reply.Reply == nil && !r.HeadOnly {
		reply.Reply, _ = e.wait(ctx, w, trail)
	} else if repliesElsewhere {
		trail.GiveUp(&transcript.Failure{Kind: transcript.NoReplyKind, Message: "No reply was awaited."})
	}
	return reply, nil
}
