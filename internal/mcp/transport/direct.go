package transport

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"net/http/httptrace"
	"runtime"
	"sync"
	"time"

	"mcpscope/internal/transcript"
)

// directPool sends small POSTs over plain HTTP/1.1 in the caller's own goroutine. net/http passes each request through
// two more, which takes about as long as all the rest of a call in a load test. It never sends a request twice.
type directPool struct {
	guard *guard

	mu      sync.Mutex
	idle    []*directConn // the one that was used last is last
	maxIdle int
}

type directConn struct {
	*headConn
	isQuiet  func() bool // the server has neither closed it nor written to it
	usedAt   time.Time
	answered bool // a byte has come since the latest request
	limited  io.LimitedReader
	in       *bufio.Reader
	out      []byte
	// The latest head that announced a body of a known length, and what it said.
	lastHead     []byte
	lastResponse http.Response
}

// justUsed is for how long after a response its connection is taken to be open, without asking the system. If the
// server has closed it, that is not likely to be known yet.
const justUsed = 100 * time.Microsecond

// send is http.RoundTripper's RoundTrip for a directPost. It fills in trace.
func (p *directPool) send(req *http.Request, header transcript.Header, body []byte, trace *tracer) (*http.Response, error) {
	conn, err := p.take(req, trace)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(req.Context(), func() { conn.Close() })
	head := trace.use(conn.headConn, header)
	conn.answered = false
	err = conn.write(req, header, body)
	var resp *http.Response
	if err == nil {
		trace.mark(&trace.written)
		// A read right now would find nothing, and cost a system call. Other callers can use that time.
		runtime.Gosched()
		resp, err = conn.readHead(req, head)
	}
	if err != nil {
		stop()
		conn.Close()
		if !conn.usedAt.IsZero() && !conn.answered && req.Context().Err() == nil {
			return nil, &Error{Kind: Dropped, Err: err, Message: "The server closed a connection that it had answered on before, with no byte of a response. " +
				"It may have crashed, or closed the connection as unused before the call arrived.", Fix: "Look at the server's log. A server that closes a connection after a response should send Connection: close."}
		}
		return nil, err
	}
	resp.Body = &directBody{body: resp.Body, pool: p, conn: conn, stop: stop, reusable: !resp.Close}
	return resp, nil
}

func (p *directPool) take(req *http.Request, trace *tracer) (*directConn, error) {
	for conn := p.takeIdle(); conn != nil; conn = p.takeIdle() {
		if time.Since(conn.usedAt) < justUsed || conn.isQuiet() {
			return conn, nil
		}
		conn.Close()
	}
	socket, err := p.guard.dial(httptrace.WithClientTrace(req.Context(), trace.hooks()), addressOf(req.URL))
	if err != nil {
		return nil, err
	}
	conn := &directConn{headConn: newHeadConn(socket), isQuiet: quietCheck(socket)}
	conn.limited.R = conn.headConn
	conn.in = bufio.NewReader(&conn.limited)
	return conn, nil
}

func (p *directPool) takeIdle() *directConn {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	conn := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return conn
}

func (p *directPool) put(conn *directConn) {
	conn.usedAt = time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) < p.maxIdle {
		p.idle = append(p.idle, conn)
	} else {
		conn.Close()
	}
}

// keepIdle sets the most connections that wait for a request, and closes those that wait now.
func (p *directPool) keepIdle(most int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.idle {
		conn.Close()
	}
	p.idle, p.maxIdle = nil, most
}

func (c *directConn) write(req *http.Request, header transcript.Header, body []byte) error {
	out := append(append(append(c.out[:0], "POST "...), req.URL.RequestURI()...), " HTTP/1.1\r\n"...)
	for _, f := range header {
		out = append(append(append(append(out, f.Name...), ": "...), f.Value...), "\r\n"...)
	}
	c.out = append(append(out, "\r\n"...), body...)
	_, err := c.Write(c.out)
	return err
}

var errHeadTooLarge = errors.New("the response's header is larger than 1 MiB")

// readHead returns the response that follows any interim ones, such as 103 Early Hints.
func (c *directConn) readHead(req *http.Request, received *head) (*http.Response, error) {
	c.limited.N = maxHeadBytes
	if _, err := c.in.Peek(1); err != nil {
		return nil, err
	}
	c.answered = true
	// In a load test, most heads are the same as the one before, byte for byte.
	if arrived, _ := c.in.Peek(c.in.Buffered()); c.lastHead != nil && bytes.HasPrefix(arrived, c.lastHead) {
		_, _ = c.in.Discard(len(c.lastHead))
		resp := new(c.lastResponse)
		resp.Request, resp.Body, c.limited.N = req, &sizedBody{c.in, resp.ContentLength}, math.MaxInt64
		return resp, nil
	}
	for {
		resp, err := http.ReadResponse(c.in, req)
		switch {
		case err != nil && c.limited.N <= 0:
			return nil, errHeadTooLarge
		case err != nil:
			return nil, err
		case resp.StatusCode >= http.StatusOK:
			c.limited.N = math.MaxInt64 // the reader of the body has its own limit
			if resp.StatusCode == http.StatusOK && resp.ContentLength > 0 && received.complete {
				c.lastHead, c.lastResponse = received.text, *resp
				c.lastResponse.Request, c.lastResponse.Body = nil, nil
			}
			return resp, nil
		}
	}
}

// sizedBody reads a body of a known length.
type sizedBody struct {
	in   io.Reader
	left int64
}

func (b *sizedBody) Read(p []byte) (int, error) {
	n, err := b.in.Read(p[:min(int64(len(p)), b.left)])
	b.left -= int64(n)
	switch {
	case b.left == 0:
		return n, io.EOF
	case errors.Is(err, io.EOF):
		return n, io.ErrUnexpectedEOF
	}
	return n, err
}

func (*sizedBody) Close() error { return nil }

// directBody gives its connection back at the end of the response. It is for one goroutine.
type directBody struct {
	body     io.Reader
	pool     *directPool
	conn     *directConn // nil once it has been given back or closed
	stop     func() bool // from context.AfterFunc
	reusable bool
	err      error
}

func (b *directBody) Read(p []byte) (n int, err error) {
	if b.conn == nil {
		return 0, cmp.Or(b.err, http.ErrBodyReadAfterClose)
	}
	n, b.err = b.body.Read(p)
	if b.err != nil {
		b.release(errors.Is(b.err, io.EOF))
	}
	return n, b.err
}

// moveTo lets a body from the directPool outlast the context of its request: it now ends with ctx.
func (b *body) moveTo(ctx context.Context) {
	direct, ok := b.wire.(*directBody)
	if ok && direct.stop() {
		conn := direct.conn
		b.ctx, direct.stop = ctx, context.AfterFunc(ctx, func() { conn.Close() })
	}
}

// Close does not read the rest, which may never end.
func (b *directBody) Close() error {
	if b.conn != nil {
		b.release(b.body == http.NoBody)
	}
	return nil
}

func (b *directBody) release(complete bool) {
	if b.stop() && complete && b.reusable && b.conn.in.Buffered() == 0 {
		b.pool.put(b.conn)
	} else {
		b.conn.Close()
	}
	b.conn = nil
}
