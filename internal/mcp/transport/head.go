package transport

import (
	"bytes"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strings"
	"sync"
	"time"

	"mcpscope/internal/transcript"
)

const (
	maxHeadBytes     = 1 << 20
	usualHeadBytes   = 512
	handshakeTimeout = 30 * time.Second
)

// headConn keeps the head of an HTTP/1.1 response as it arrived. net/http changes the names' letter
// case, forgets their order, and drops some fields.
type headConn struct {
	net.Conn
	peer string // its address

	mu   sync.Mutex
	head *head // of the request that now has the connection
}

func newHeadConn(conn net.Conn) *headConn {
	return &headConn{Conn: conn, peer: conn.RemoteAddr().String()}
}

// head is the bytes of one response up to its body. It is guarded by its connection's mu.
type head struct {
	conn     *headConn
	text     []byte
	complete bool
}

// expect starts on the next response.
func (c *headConn) expect() *head {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.head = &head{conn: c}
	return c.head
}

func (c *headConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.mu.Lock()
	defer c.mu.Unlock()
	if h := c.head; h != nil && !h.complete && len(h.text) < maxHeadBytes {
		h.add(p[:n])
	}
	return n, err
}

func (h *head) add(piece []byte) {
	if h.text == nil {
		h.text = make([]byte, 0, min(len(piece), usualHeadBytes))
	}
	for len(piece) > 0 && !h.complete {
		line, rest, ended := bytes.Cut(piece, []byte{'\n'})
		h.text, piece = append(h.text, line...), rest
		if !ended {
			return
		}
		h.text = append(h.text, '\n')
		if !bytes.HasSuffix(h.text, []byte("\n\n")) && !bytes.HasSuffix(h.text, []byte("\n\r\n")) {
			continue
		}
		// An interim response, such as 100 Continue, is followed by the real one.
		if _, status, _ := bytes.Cut(h.text, []byte{' '}); bytes.HasPrefix(status, []byte("1")) {
			h.text = h.text[:0]
		} else {
			h.complete = true
		}
	}
}

// fields returns a response's header as it arrived, or as near to that as is known. h may be nil.
func (h *head) fields(resp *http.Response) transcript.Header {
	var text string
	if h != nil {
		h.conn.mu.Lock()
		if h.complete {
			text = string(h.text)
		}
		h.conn.mu.Unlock()
	}
	if text == "" {
		fields := Fields(resp.Header)
		for i := 0; i < len(fields) && resp.ProtoMajor == 2; i++ {
			fields[i].Name = strings.ToLower(fields[i].Name)
		}
		for _, coding := range resp.TransferEncoding {
			fields = append(fields, transcript.Field{Name: "Transfer-Encoding", Value: coding})
		}
		return fields
	}
	_, text, _ = strings.Cut(text, "\n")
	fields := slices.Grow(transcript.Header(nil), len(resp.Header))
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(line, ":")
		switch {
		case strings.TrimSpace(line) == "":
		case (line[0] == ' ' || line[0] == '\t') && len(fields) > 0:
			fields[len(fields)-1].Value += " " + strings.TrimSpace(line)
		default:
			fields = append(fields, transcript.Field{Name: name, Value: strings.TrimSpace(value)})
		}
	}
	return fields
}

// secure makes the TLS handshake, so that a headConn can sit above it. net/http speaks HTTP/2 only
// over a bare *tls.Conn.
func secure(ctx context.Context, conn net.Conn, address string, config *tls.Config, protocols ...string) (net.Conn, error) {
	config = config.Clone()
	config.ServerName, _, _ = net.SplitHostPort(address)
	config.NextProtos = protocols
	client := tls.Client(conn, config)
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	err := client.HandshakeContext(ctx)
	if trace := httptrace.ContextClientTrace(ctx); trace != nil && trace.TLSHandshakeDone != nil {
		trace.TLSHandshakeDone(client.ConnectionState(), err)
	}
	switch {
	case err != nil:
		conn.Close()
		return nil, err
	case client.ConnectionState().NegotiatedProtocol == "h2":
		return client, nil
	}
	return newHeadConn(client), nil
}
