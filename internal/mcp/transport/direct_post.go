package transport

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"mcpscope/internal/transcript"
)

// maxDirectBody fits into a socket's buffer, so the write ends even if the server answers without reading.
const maxDirectBody = 16 << 10

// directPost is all of a POST for the directPool but its body. The calls of a load test share one. It never changes.
type directPost struct {
	// What it was made from.
	ours          http.Header
	authorization string

	req    *http.Request
	url    string
	fields transcript.Header // as the transcript has them until they are written
	// head is the fields that are written, less Content-Length. It is nil if the request is left to net/http.
	head transcript.Header
}

// directPostFor returns how a request of a load test goes through the directPool, or nil if it is left to net/http.
func (e *endpoint) directPostFor(out outgoing, authorization string) *directPost {
	if !canCheckSockets || out.method != http.MethodPost || out.override != nil || len(out.body) > maxDirectBody {
		return nil
	}
	// All POSTs of a connection go to one URL.
	post := e.latestPost.Load()
	if post == nil || post.authorization != authorization || !maps.EqualFunc(post.ours, out.header, slices.Equal) {
		out.body = nil
		req, err := e.request(context.Background(), out, authorization)
		if err != nil {
			return nil
		}
		post = &directPost{ours: out.header, authorization: authorization, req: req, url: req.URL.String(), fields: Fields(req.Header)}
		post.head = e.Client.directHead(req, post.fields)
		e.latestPost.Store(post)
	}
	if post.head == nil {
		return nil
	}
	return post
}

// directHead returns nil unless a request goes to the user's own server without TLS or a proxy, and has nothing
// that net/http would change or refuse.
func (c *Client) directHead(req *http.Request, fields transcript.Header) transcript.Header {
	u, host := req.URL, cmp.Or(req.Host, req.URL.Host)
	if u.Scheme != "http" || u.Host != c.home.Host || u.User != nil || req.Close || strings.ContainsAny(host, "% ") || !isPlainASCII(u.Host+u.RequestURI()) {
		return nil
	}
	if proxy, err := c.opts.Proxy(req); proxy != nil || err != nil {
		return nil
	}
	head := slices.Concat(transcript.Header{{Name: "Host", Value: host}}, fields)
	for _, f := range head {
		special := slices.Contains([]string{"Content-Length", "Transfer-Encoding", "Trailer", "Expect", "Upgrade"}, f.Name)
		if special || !isPlainASCII(f.Name) || strings.ContainsAny(f.Name, " :") || !isPlainASCII(f.Value) {
			return nil
		}
	}
	return slices.Clip(head)
}

func isPlainASCII(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}

// doDirect is Do for a directPost.
func (c *Client) doDirect(ctx context.Context, post *directPost, body []byte) (*http.Response, error) {
	req := post.req.WithContext(ctx)
	recorded := transcript.Request{Method: req.Method, URL: post.url, Header: post.fields, Body: body}
	head := slices.Concat(post.head, transcript.Header{{Name: "Content-Length", Value: strconv.Itoa(len(body))}})
	resp, err := c.record(req, recorded, func(trace *tracer) (*http.Response, error) { return c.direct.send(req, head, body, trace) })
	if err != nil || resp.StatusCode < 300 || resp.StatusCode >= 400 {
		return resp, err
	}
	// An http.Client follows the redirect, as if it had made the first request itself.
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	req.Body, req.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	follower := http.Client{Transport: &afterFirstHop{resp, roundTripper{c}}, CheckRedirect: c.checkRedirect}
	resp, err = follower.Do(req)
	if err != nil {
		return nil, explain(ctx, req.URL, err)
	}
	return resp, nil
}

// afterFirstHop answers its first request with a response that has already come.
type afterFirstHop struct {
	first *http.Response
	next  http.RoundTripper
}

func (t *afterFirstHop) RoundTrip(req *http.Request) (*http.Response, error) {
	first := t.first
	if first == nil {
		return t.next.RoundTrip(req)
	}
	t.first = nil
	return first, nil
}
