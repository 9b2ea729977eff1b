package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/revision"
)

func (c *Client) use(conn transport.Conn) {
	c.mu.Lock()
	old := c.conn
	c.conn = conn
	c.mu.Unlock()
	if old != nil {
		old.Close()
	}
}

func (c *Client) startProcess() error {
	t := c.opts.Target
	conn, err := transport.StartStdio(transport.StdioOptions{Command: t.Command, Env: t.Env, Dir: t.Dir,
		Label: c.opts.Endpoint(), Limits: c.opts.Limits, Recorder: c.opts.Recorder, Handler: c.handler()})
	if err == nil {
		c.use(conn)
	} else if c.opts.Label != "" {
		// The cause has the command line, which the label is there to hide.
		return &transport.Error{Kind: transport.NotStarted, Err: err, Message: "The server could not be started. The console's log tells its operator why."}
	}
	return err
}

func (c *Client) handshakeStdio(ctx context.Context) response {
	if err := c.startProcess(); err != nil {
		return response{err: err}
	}
	answer := c.detectRevision(ctx, stdioProbeTimeout)
	if transport.KindOf(answer.err) != transport.Exited || c.pinned.Name != "" {
		return answer
	}
	c.step("The process exited on server/discover, so it was started again.")
	if err := c.startProcess(); err != nil {
		return response{err: err}
	}
	return c.initialize(ctx, revision.LatestWithHandshake())
}

func (c *Client) httpOptions() transport.HTTPOptions {
	t := c.opts.Target
	return transport.HTTPOptions{URL: t.URL, Header: t.Header, Client: c.opts.HTTP, Auth: c.opts.Auth, Handler: c.handler()}
}

func (c *Client) handshakeHTTP(ctx context.Context) response {
	c.use(transport.NewStreamable(c.httpOptions()))
	answer := c.detectRevision(ctx, httpProbeTimeout)
	failure, ok := errors.AsType[*transport.Error](answer.err)
	if !ok {
		return answer
	}
	wrongPlace := failure.Kind == transport.Unreadable || failure.Kind == transport.Status && failure.Suggest == "" &&
		slices.Contains([]int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed}, failure.Status)
	if wrongPlace && c.opts.Target.Transport == "" && !c.pinned.Stateless {
		c.step("The POST got HTTP %d, so the older HTTP+SSE transport was tried.", failure.Status)
		probing, cancel := context.WithTimeout(transcript.WithPurpose(ctx, transcript.Probe), httpProbeTimeout)
		conn, err := transport.DialSSE(probing, c.httpOptions())
		cancel()
		if err == nil {
			c.use(conn)
			return c.initialize(ctx, cmp.Or(c.pinned, revision.LatestWithHandshake()))
		}
		if kind := transport.KindOf(err); kind == transport.Blocked || kind == transport.Unauthorized {
			return response{err: err}
		}
	}
	if wrongPlace || failure.Kind == transport.Dropped {
		transport.Locate(ctx, c.httpOptions(), c.discoverRequest(revision.Latest()), failure)
	}
	return answer
}

func (c *Client) handshakeSSE(ctx context.Context) response {
	if c.pinned.Stateless {
		return response{err: fmt.Errorf("revision %s has no HTTP+SSE transport: choose another revision or transport", c.pinned.Name)}
	}
	conn, err := transport.DialSSE(ctx, c.httpOptions())
	if err != nil {
		return response{err: err}
	}
	c.use(conn)
	return c.initialize(ctx, cmp.Or(c.pinned, revision.LatestWithHandshake()))
}
