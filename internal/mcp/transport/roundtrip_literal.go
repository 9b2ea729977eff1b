package transport

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
)

// sendLiteral writes an HTTP/1.1 request by hand, since net/http refuses a malformed header.
func (t roundTripper) sendLiteral(req *http.Request, lines []string, config *tls.Config, trace *tracer) (*http.Response, error) {
	ctx, u := req.Context(), req.URL
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	socket, err := t.guard.dial(ctx, net.JoinHostPort(u.Hostname(), port))
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { socket.Close() })
	closer := closerFunc(func() error { stop(); return socket.Close() })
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
		closer.Close()
		return nil, err
	}
	resp.Body = struct {
		io.Reader
		io.Closer
	}{resp.Body, closer}
	return resp, nil
}

type closerFunc func() error

func (f closerFunc) Close() error { return f() }
