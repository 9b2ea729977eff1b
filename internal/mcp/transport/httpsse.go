package transport

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
)

// HTTPSSE is a connection over the HTTP+SSE transport of 2024-11-05: requests go by POST, and everything
// from the server comes on one stream.
type HTTPSSE struct {
	endpoint
	stream, post *url.URL
}

// DialSSE opens the stream and waits for it to name the endpoint for requests.
func DialSSE(ctx context.Context, opts HTTPOptions) (*HTTPSSE, error) {
	ctx, trail := transcript.WithTrail(ctx)
	s := &HTTPSSE{}
	s.init(transcript.SSE, opts)
	ready := make(chan *Error, 1)
	stop, _ := s.spawn(ctx, func(ctx context.Context) {
		resp, err := s.awaitEndpoint(ctx)
		ready <- err
		if err != nil {
			return
		}
		at := newPosition()
		err = s.consume(resp, nil, at)
		if err == nil {
			err = &Error{Kind: Dropped, Message: "The server closed the event stream, which ends an HTTP+SSE session.", Fix: "Reconnect."}
		}
		err = err.with(trail.IDs())
		err.Silent = time.Since(at.heard)
		s.end(err)
	})
	var err *Error
	select {
	case err = <-ready:
	case <-ctx.Done():
		err = Interrupted(ctx)
		stop(err)
	}
	if err != nil {
		s.Close()
		return nil, err.with(trail.IDs())
	}
	return s, nil
}

func (s *HTTPSSE) awaitEndpoint(ctx context.Context) (*http.Response, *Error) {
	resp, err := s.openStream(ctx, nil)
	if err != nil {
		return nil, err
	}
	s.stream = resp.Request.URL
	for {
		event, readErr := bodyOf(resp).next()
		switch {
		case readErr != nil:
			err = &Error{Kind: Unreadable, Err: readErr, Message: `The event stream ended without an "endpoint" event.`}
		case event.Type == "endpoint":
			err = s.setEndpoint(strings.TrimSpace(string(event.Data)))
		default:
			continue
		}
		if err != nil {
			resp.Body.Close()
			return nil, err
		}
		return resp, nil
	}
}

func (s *HTTPSSE) setEndpoint(named string) *Error {
	post, err := s.stream.Parse(named)
	if err != nil {
		return &Error{Kind: Unreadable, Message: `The "endpoint" event holds no URL.`, Excerpt: transcript.Excerpt([]byte(named))}
	}
	if !target.SameOrigin(post, s.Client.home) {
		return &Error{Kind: Blocked, BadEndpoint: true, Fix: "Make the server name a path, such as /messages. " + ForwardedFix,
			Message: fmt.Sprintf("Refused: the server names an endpoint on another origin, %s, where the requests and credentials for %s may not go.",
				target.Origin(post), target.Origin(s.Client.home))}
	}
	s.post = post
	return nil
}

func (s *HTTPSSE) Call(ctx context.Context, r Request) (*jsonrpc.Message, error) {
	ctx, trail := transcript.WithTrail(ctx)
	w := s.add(ctx, r, nil)
	if !w.finished() {
		if err := s.submit(ctx, r, w); err != nil {
			s.fail(w, err)
		}
	}
	return s.wait(ctx, w, trail)
}

func (s *HTTPSSE) Send(ctx context.Context, r Request) error {
	ctx, trail := transcript.WithTrail(ctx)
	s.requests.AddNotification(r.Message, time.Now())
	if err := s.submit(ctx, r, nil); err != nil {
		return err.with(trail.IDs())
	}
	return nil
}

func (s *HTTPSSE) submit(ctx context.Context, r Request, w *waiter) *Error {
	resp, err := s.do(ctx, outgoing{method: http.MethodPost, url: s.post.String(), header: r.Header, body: r.Message.Raw})
	if err != nil {
		return asError(err)
	}
	refusal := s.acknowledge(resp, r)
	if refusal == nil || refusal.Kind != Unauthorized {
		// Some servers put the reply in the POST's own response.
		b := bodyOf(resp)
		s.route(b, b.messages, w)
	}
	prefix := path.Dir(s.stream.Path)
	if refusal != nil && refusal.Status == http.StatusNotFound && len(prefix) > 1 && !strings.HasPrefix(s.post.Path, prefix+"/") {
		refusal.BadEndpoint = true
		refusal.Message = fmt.Sprintf("The server is mounted under %s/, but names %s as its endpoint, which gives 404: the prefix was lost.", prefix, s.post.Path)
		refusal.Fix = fmt.Sprintf("Tell the server its base path, so that it names %s, or make it name a relative URL.", prefix+s.post.Path)
	}
	return refusal
}

func (s *HTTPSSE) Raw(ctx context.Context, r RawRequest) (*RawReply, error) {
	if r.Method == http.MethodGet {
		return s.rawHTTP(ctx, s.URL, nil, r, false)
	}
	return s.rawHTTP(ctx, s.post.String(), nil, r, true)
}
