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

// Stdio returns how the target's process is started.
func (o Options) Stdio() transport.StdioOptions {
	t := o.Target
	return transport.StdioOptions{Command: t.Command, Env: t.Env, Inherited: t.Inherited, Dir: t.Dir,
		Label: o.Endpoint(), Limits: o.Limits, Recorder: o.Recorder}
}

func (c *Client) startProcess() error {
	opts := c.opts.Stdio()
	opts.Handler = c.handler()
	conn, err := transport.StartStdio(opts)
	if err == nil {
		c.use(conn)
		if c.opts.OnProcess != nil {
			c.opts.OnProcess(conn)
		}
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
	limited, cancel := c.startTimeout(ctx)
	defer cancel()
	answer, mixed := c.detectRevision(limited, stdioProbeTimeout)
	switch {
	case mixed:
		c.step("The process had read both handshakes and may have settled on either, so it was started again.")
		return c.restart(ctx, c.discoverPinned, answer.asked)
	case transport.KindOf(answer.err) == transport.Exited && c.pinned.Name == "" && !c.opts.HandshakeFirst:
		c.step("The process exited on server/discover, so it was started again.")
		return c.restart(ctx, c.initialize, revision.LatestWithHandshake())
	}
	return answer
}

// restart replaces the process, and makes one kind of handshake with the new one.
func (c *Client) restart(ctx context.Context, handshake func(context.Context, revision.Revision) response, rev revision.Revision) response {
	// The old process may hold a port or a lock that the new one needs.
	c.Conn().Close()
	if err := c.startProcess(); err != nil {
		return response{err: err}
	}
	ctx, cancel := c.startTimeout(ctx)
	defer cancel()
	return handshake(ctx, rev)
}

func (c *Client) httpOptions() transport.HTTPOptions {
	t := c.opts.Target
	return transport.HTTPOptions{URL: t.URL, Header: t.Header, Client: c.opts.HTTP, Auth: c.opts.Auth, Handler: c.handler(),
		KeepDrops: c.opts.Repairs != AllRepairs}
}

func (c *Client) handshakeHTTP(ctx context.Context) response {
	streamable := transport.NewStreamable(c.httpOptions())
	c.use(streamable)
	answer, mixed := c.detectRevision(ctx, httpProbeTimeout)
	if mixed {
		// A stateless request must not carry the id of the session that initialize may have opened.
		c.step("server/discover was answered after all, so the answer to initialize was not used.")
		ending, cancel := context.WithTimeout(ctx, closeTimeout)
		streamable.EndSession(ending, nil)
		cancel()
		c.use(transport.NewStreamable(c.httpOptions()))
	}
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
