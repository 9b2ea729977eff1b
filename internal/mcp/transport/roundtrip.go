package transport

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
)

// roundTripper sends our own HTTP requests through record, the one place where they are recorded.
type roundTripper struct{ *Client }

func (t roundTripper) RoundTrip(req *http.Request) (*http.Response, error) {
	original, ctx := req, req.Context()
	req = req.Clone(ctx)
	if _, set := req.Header["User-Agent"]; !set {
		req.Header.Set("User-Agent", userAgent)
	}
	recorded := transcript.Request{Method: req.Method, URL: req.URL.String(), Header: Fields(req.Header), Body: requestBody(req)}
	if isUnderLoad(ctx) {
		req.GetBody = nil // without it, net/http cannot send the body again
	}
	return t.record(original, recorded, func(trace *tracer) (*http.Response, error) {
		return t.send(req.WithContext(httptrace.WithClientTrace(ctx, trace.hooks())), trace)
	})
}

// record makes the entry of one exchange, which send carries out.
func (c *Client) record(req *http.Request, recorded transcript.Request, send func(*tracer) (*http.Response, error)) (*http.Response, error) {
	ctx := req.Context()
	kind, _ := ctx.Value(transportKey{}).(transcript.Transport)
	draft := c.opts.Recorder.Begin(ctx, transcript.Entry{Transport: cmp.Or(kind, transcript.HTTP), Request: recorded})
	trace := &tracer{start: time.Now()}
	resp, err := send(trace)
	written, address, received := trace.observed()
	if err != nil {
		if len(written) > 0 {
			draft.SetRequest("", written)
		}
		e := explain(ctx, req.URL, err)
		draft.Finish(transcript.End{Timings: trace.timings(), Failure: e.Failure()})
		return nil, e
	}
	trace.mark(&trace.firstByte)
	resp.Request = req
	draft.SetRequest(resp.Proto, written)
	draft.Respond(transcript.Response{
		Status: resp.StatusCode, StatusText: strings.TrimSpace(strings.TrimPrefix(resp.Status, strconv.Itoa(resp.StatusCode))),
		Proto: resp.Proto, Address: address, Header: received.fields(resp),
	}, trace.timings(), IsStream(resp))
	resp.Body = newBody(ctx, resp, draft, trace, c.opts.Limits)
	return resp, nil
}

func (t roundTripper) send(req *http.Request, trace *tracer) (*http.Response, error) {
	via := t.toOthers
	if target.SameOrigin(req.URL, t.home) {
		via = t.toHome
	}
	proxy, err := t.opts.Proxy(req)
	if err != nil {
		return nil, err
	}
	if lines, _ := req.Context().Value(linesKey{}).([]string); len(lines) > 0 {
		if proxy != nil {
			return nil, &Error{Kind: Blocked, Message: "Malformed headers cannot be sent through a proxy.", Fix: "Add the host to NO_PROXY."}
		}
		return t.sendLiteral(req, lines, via.TLSClientConfig, trace)
	}
	if proxy != nil {
		if err := t.guard.checkProxied(req.Context(), req.URL.Hostname()); err != nil {
			return nil, err
		}
		req = req.WithContext(context.WithValue(req.Context(), proxyKey{}, proxy))
	}
	return via.RoundTrip(req)
}

func requestBody(req *http.Request) []byte {
	if req.GetBody == nil {
		return nil
	}
	body, err := req.GetBody()
	if err != nil {
		return nil
	}
	content := make([]byte, max(0, req.ContentLength))
	n, _ := io.ReadFull(body, content)
	return content[:n]
}

// Fields lists a header by name. net/http does not keep the order in which fields arrived.
func Fields(h http.Header) transcript.Header {
	fields := slices.Grow(transcript.Header(nil), len(h))
	for name, values := range h {
		for _, value := range values {
			fields = append(fields, transcript.Field{Name: name, Value: value})
		}
	}
	slices.SortStableFunc(fields, func(a, b transcript.Field) int { return strings.Compare(a.Name, b.Name) })
	return fields
}

// tracer notes when each phase of an exchange ended, and the header as it was written.
type tracer struct {
	start time.Time

	mu                                               sync.Mutex
	resolved, connected, secured, written, firstByte time.Time
	header                                           transcript.Header
	address                                          string
	head                                             *head // of the response; nil over HTTP/2, and in a proxy's tunnel
}

func (t *tracer) mark(moment *time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if moment.IsZero() {
		*moment = time.Now()
	}
}

func (t *tracer) hooks() *httptrace.ClientTrace {
	return &httptrace.ClientTrace{
		DNSDone:          func(httptrace.DNSDoneInfo) { t.mark(&t.resolved) },
		ConnectDone:      func(_, _ string, _ error) { t.mark(&t.connected) },
		TLSHandshakeDone: func(tls.ConnectionState, error) { t.mark(&t.secured) },
		GotConn: func(info httptrace.GotConnInfo) {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.address, t.header, t.head = info.Conn.RemoteAddr().String(), nil, nil
			if conn, ok := info.Conn.(*headConn); ok {
				t.head = conn.expect()
			}
		},
		WroteHeaderField:     t.wrote,
		WroteRequest:         func(httptrace.WroteRequestInfo) { t.mark(&t.written) },
		GotFirstResponseByte: func() { t.mark(&t.firstByte) },
	}
}

// use notes the connection and the header of a request that does not pass through net/http.
func (t *tracer) use(conn *headConn, header transcript.Header) (received *head) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.address, t.header, t.head = conn.peer, header, conn.expect()
	return t.head
}

func (t *tracer) wrote(name string, values []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, value := range values {
		t.header = append(t.header, transcript.Field{Name: name, Value: value})
	}
}

func (t *tracer) observed() (written transcript.Header, address string, received *head) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clip(t.header), t.address, t.head
}

func (t *tracer) timings() transcript.Timings {
	t.mu.Lock()
	defer t.mu.Unlock()
	last := t.start
	until := func(moment time.Time) time.Duration {
		if !moment.After(last) {
			return 0
		}
		phase := moment.Sub(last)
		last = moment
		return phase
	}
	timings := transcript.Timings{DNS: until(t.resolved), Connect: until(t.connected), TLS: until(t.secured), Send: until(t.written)}
	if t.firstByte.IsZero() {
		timings.Wait = until(time.Now())
	} else {
		timings.Wait, timings.Receive = until(t.firstByte), until(time.Now())
	}
	return timings
}

// sendLiteral writes an HTTP/1.1 request by hand, since net/http refuses a malformed header.
func (t roundTripper) sendLiteral(req *http.Request, lines []string, config *tls.Config, trace *tracer) (*http.Response, error) {
	ctx, u := req.Context(), req.URL
	socket, err := t.guard.dial(ctx, addressOf(u))
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { socket.Close() })
	conn := socket
	if u.Scheme == "https" {
		config = config.Clone()
		config.ServerName, config.NextProtos = u.Hostname(), nil
		conn = tls.Client(socket, config)
	}

	body := requestBody(req)
	all := []string{"Host: " + cmp.Or(req.Host, u.Host), fmt.Sprintf("Content-Length: %d", len(body)), "Connection: close"}
	for _, f := range Fields(req.Header) {
		all = append(all, f.Name+": "+f.Value)
	}
	message := bytes.NewBufferString(req.Method + " " + u.RequestURI() + " HTTP/1.1\r\n")
	for _, line := range append(all, lines...) {
		message.WriteString(line + "\r\n")
		name, value, _ := strings.Cut(line, ":")
		trace.wrote(name, []string{strings.TrimPrefix(value, " ")})
	}
	message.WriteString("\r\n")
	message.Write(body)

	var resp *http.Response
	_, err = conn.Write(message.Bytes())
	if err == nil {
		trace.mark(&trace.written)
		resp, err = http.ReadResponse(bufio.NewReader(io.LimitReader(conn, 2*t.opts.Limits.MessageBytes)), req)
	}
	if err != nil {
		socket.Close()
		return nil, err
	}
	resp.Body = struct {
		io.Reader
		io.Closer
	}{resp.Body, socket}
	return resp, nil
}
