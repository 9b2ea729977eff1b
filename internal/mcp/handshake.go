package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/target"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

// greeting is the outcome of server/discover or initialize.
type greeting struct {
	asked  revision.Revision
	result rawjson.Value
	err    error
}

func (c *Client) step(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.info.Steps = append(slices.Clip(c.info.Steps), fmt.Sprintf(format, args...))
}

func (c *Client) handshake(ctx context.Context) error {
	greetCtx, cancel := c.startTimeout(ctx)
	defer cancel()
	var g greeting
	switch t := c.opts.Target; {
	case t.URL == "":
		g = c.greetProcess(greetCtx)
	case t.Transport == target.SSE:
		c.step("The HTTP+SSE transport was pinned.")
		g = c.greetSSE(greetCtx)
	default:
		g = c.greetHTTP(greetCtx)
	}
	if g.err != nil {
		return c.explainGreeting(g.err)
	}
	return c.establish(ctx, g)
}

func (c *Client) startTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	wait, setting := c.opts.Limits.RequestTimeout, "request_timeout"
	fix := "The server took the connection, so it runs but is stuck, or a proxy is buffering its stream."
	if c.opts.Target.URL == "" {
		wait, setting = c.opts.Limits.StartTimeout, "start_timeout"
		fix = "Check that the command starts an MCP server on stdio, and that it flushes stdout after each line."
	}
	return context.WithTimeoutCause(ctx, wait, &transport.Error{Kind: transport.Timeout, Fix: fix,
		Message: fmt.Sprintf("The server did not answer the handshake within %s (setting limits.%s).", wait, setting)})
}

// explainGreeting adds what a silent process wrote meanwhile.
func (c *Client) explainGreeting(err error) error {
	failure, _ := errors.AsType[*transport.Error](err)
	stdio, _ := c.Conn().(*transport.Stdio)
	if failure == nil || stdio == nil || failure.Kind != transport.Timeout {
		return err
	}
	explained := *failure
	for _, w := range c.Warnings() {
		explained.Message += " " + w.Title
	}
	if explained.Excerpt = stdio.StderrTail(); explained.Excerpt != "" {
		explained.Message += " The end of its stderr:"
	}
	return &explained
}

func (c *Client) handshakeRevision() revision.Revision {
	if pinned, ok := revision.Lookup(c.opts.Revision); ok {
		return pinned
	}
	return revision.LatestWithHandshake()
}

// initialize asks for rev, and once more for another if the server refuses it and lists its own.
func (c *Client) initialize(ctx context.Context, rev revision.Revision) greeting {
	g := c.sendInitialize(ctx, rev)
	rpcErr, _ := errors.AsType[*jsonrpc.Error](g.err)
	// The revisions with a handshake show this refusal as -32602.
	if rpcErr == nil || c.opts.Revision != "" || rpcErr.Code != jsonrpc.CodeUnsupportedVersion && rpcErr.Code != jsonrpc.CodeInvalidParams {
		return g
	}
	next, ok := newestWithHandshake(rpcErr.Data.Get("supported").Texts())
	if !ok {
		return g
	}
	c.step("initialize got error %d, which lists %s, so it was sent once more.", rpcErr.Code, next.Name)
	return c.sendInitialize(ctx, next)
}

func newestWithHandshake(names []string) (revision.Revision, bool) {
	return revision.Newest(slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		rev, _ := revision.Lookup(name)
		return rev.Stateless
	}))
}

func (c *Client) sendInitialize(ctx context.Context, rev revision.Revision) greeting {
	params := rawjson.Object(
		rawjson.M("protocolVersion", rawjson.String(rev.Name)),
		rawjson.M("capabilities", c.capabilities(rev)),
		rawjson.M("clientInfo", clientInfo()))
	return c.send(ctx, rev, transport.Request{Message: jsonrpc.NewRequest(c.nextID(), "initialize", params)})
}

func (c *Client) send(ctx context.Context, rev revision.Revision, r transport.Request) greeting {
	reply, err := c.Conn().Call(ctx, r)
	switch {
	case err != nil:
		return greeting{asked: rev, err: err}
	case reply.Error != nil:
		return greeting{asked: rev, err: reply.Error}
	}
	return greeting{asked: rev, result: reply.Result}
}

// establish takes up the revision of a good greeting, and does what is due before the first call.
func (c *Client) establish(ctx context.Context, g greeting) error {
	rev, named, serverInfo := g.asked, g.asked.Name, g.result.Get("_meta").Get(revision.MetaServerInfo)
	if rev.Stateless {
		c.step("server/discover lists %s, which needs no session.", rev.Name)
	} else {
		named, serverInfo = g.result.Get("protocolVersion").Text(), g.result.Get("serverInfo")
		c.step("initialize asked for %s, and the server answered %q.", g.asked.Name, named)
		rev, named = c.agree(g.asked, named)
	}
	c.opts.Recorder.SetRevision(rev.Name)
	c.mu.Lock()
	c.session++
	c.info.Revision, c.info.ProtocolVersion, c.info.Transport = rev, named, c.conn.Transport()
	c.info.Result, c.info.ServerInfo, c.info.Capabilities = g.result, serverInfo, g.result.Get("capabilities")
	c.info.Instructions, c.info.Supported = g.result.Get("instructions").Text(), g.result.Get("supportedVersions").Texts()
	c.info.Advertised = c.capabilities(g.asked)
	switch conn := c.conn.(type) {
	case *transport.Stdio:
		c.info.PID = conn.PID()
	case *transport.Streamable:
		c.info.SessionID = conn.Session()
	}
	c.mu.Unlock()

	if rev.Stateless {
		c.listenAtStart(ctx)
		return nil
	}
	return c.openSession(ctx)
}

// agree picks the revision to speak after the server's answer to initialize, whatever that was.
func (c *Client) agree(asked revision.Revision, named string) (revision.Revision, string) {
	rev := revision.ForHandshake(named)
	if _, err := time.Parse(time.DateOnly, named); err != nil {
		rev = asked
	}
	f := finding.Finding{Expected: asked.Name, Found: named, Spec: asked.Spec("basic/lifecycle#version-negotiation")}
	switch {
	case rev.Name != named:
		f.Code, f.Title = "revision-unknown", fmt.Sprintf("The server answered initialize with the revision %q.", named)
		f.Detail = fmt.Sprintf("No such revision has a handshake, and most clients would disconnect. mcpscope goes on in %s.", rev.Name)
		f.Fix = "Answer with the revision that was asked for, or with the newest that the server supports."
		c.warn(f, nil)
	case c.opts.Revision != "" && named != c.opts.Revision:
		f.Code, f.Title = "revision-not-pinned", fmt.Sprintf("%s was pinned, but the server chose %s.", c.opts.Revision, named)
		f.Detail = "A client that speaks only the pinned revision would disconnect. mcpscope goes on in the server's."
		c.warn(f, nil)
	}
	return rev, rev.Name
}
