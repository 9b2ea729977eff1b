package mcp_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/target"
	"mcpscope/internal/wire/limit"
)

// pipeListener connects a client and a server in memory, so that both run on synctest's clock.
type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	conn, open := <-l
	if !open {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func (l pipeListener) Close() error { close(l); return nil }

func (l pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

func (l pipeListener) dial(context.Context, *net.Dialer, string) (net.Conn, error) {
	client, server := net.Pipe()
	l <- server
	return client, nil
}

func connectInMemory(t *testing.T, s script) *session {
	const address = "http://127.0.0.1/mcp"
	listener, server := make(pipeListener), &http.Server{Handler: &fake{script: s}}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
	return mustDial(t, target.Target{URL: address}, func(opts *mcp.Options) {
		client, err := transport.NewClient(transport.ClientOptions{Home: address, Limits: limit.Default(), Recorder: opts.Recorder,
			Network: transport.Network{Dial: listener.dial}})
		if err != nil {
			t.Fatal(err)
		}
		opts.HTTP = client
		t.Cleanup(client.Close)
	})
}

// progressEvery answers a call after so many progress notifications.
func progressEvery(pause time.Duration, notifications int) script {
	return script{"tools/call": func(x exchange) {
		for i := range notifications {
			x.stream(fmt.Sprintf(`data: {"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":%s,"progress":%d}}`+"\n\n",
				x.Params.Get("_meta").Get("progressToken"), i))
			select {
			case <-time.After(pause):
			case <-x.Context().Done():
				return
			}
		}
		x.stream("data: " + x.reply(callResult) + "\n\n")
	}}
}

func TestProgressExtendsTheTimeOutUpToTheMaximum(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		timeout := limit.Default().RequestTimeout
		connectInMemory(t, progressEvery(timeout-time.Second, 5)).mustCall(t)

		_, err := connectInMemory(t, progressEvery(timeout+time.Second, 5)).call()
		wantFailure(t, err, transport.Timeout, "limits.request_timeout")

		result, err := connectInMemory(t, progressEvery(timeout-time.Second, 1000)).call()
		wantFailure(t, err, transport.Timeout, "limits.request_maximum")
		equal(t, "the call's length on the fake clock", result.Took, limit.Default().RequestMaximum)
	})
}
