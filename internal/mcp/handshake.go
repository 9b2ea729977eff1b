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
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

// response is what came of a request that is no call, such as server/discover or initialize.
type response struct {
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
	limited, cancel := c.startTimeout(ctx)
	defer cancel()
	var answer response
	switch t := c.opts.Target; {
	case t.URL == "":
		answer = c.handshakeStdio(ctx) // each start of a process has its own time-out
	case t.Transport == target.SSE:
		c.step("The HTTP+SSE transport was pinned.")
		answer = c.handshakeSSE(limited)
	default:
		answer = c.handshakeHTTP(limited)
	}
	if answer.err != nil {
		return c.explainSilentProcess(answer.err)
	}
	return c.establish(ctx, answer)
}

func (c *Client) startTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	wait, setting := c.opts.Limits.RequestTimeout, "request_timeout"
	fix := "The server accepted the connection. Either it is stuck, or a proxy is buffering its stream."
	if c.opts.Target.URL == "" {
		wait, setting = c.opts.Limits.StartTimeout, "start_timeout"
		fix = "Check that the command starts an MCP server on stdio, and that it flushes stdout after each line."
	}
	return context.WithTimeoutCause(ctx, wait, &transport.Error{Kind: transport.Timeout, Fix: fix,
		Message: fmt.Sprintf("The server did not answer the handshake within %s (setting limits.%s).", wait, setting)})
}

// explainSilentProcess adds the warnings and the stderr of a process to the time-out of its handshake.
func (c *Client) explainSilentProcess(err error) error {
	failure, _ := errors.AsType[*transport.Error](err)
	stdio, _ := c.Conn().(*transport.Stdio)
	if failure == nil || stdio == nil || failure.Kind != transport.Timeout {
		return err
	}
	explained := *failure
	explained.Process = stdio.Observe()
	for _, w := range c.Warnings() {
		explained.Message += " " + w.Title
	}
	if stdio.WaitsForTerminal() {
		explained.Slow = false
		explained.Message += " Its process is stopped: it is waiting for the terminal, which a server cannot use."
		explained.Fix = "If it asks for a password, give that another way: an SSH agent for ssh, or SUDO_ASKPASS for sudo -A."
	}
	explained.Excerpt = stdio.StderrTail()
	if explained.Excerpt != "" {
		explained.Message += transport.BeforeStderr
	}
	return &explained
}

// initialize asks for rev, and once more for another if the server refuses it and lists its own.
func (c *Client) initialize(ctx context.Context, rev revision.Revision) response {
	answer := c.sendInitialize(ctx, rev)
	rpcErr, _ := errors.AsType[*jsonrpc.Error](answer.err)
	// The revisions with a handshake use -32602 for an unsupported revision.
	if rpcErr == nil || c.pinned.Name != "" || rpcErr.Code != jsonrpc.CodeUnsupportedVersion && rpcErr.Code != jsonrpc.CodeInvalidParams {
		return answer
	}
	next, ok := newestWithHandshake(rpcErr.Data.Get("supported").Texts())
	if !ok {
		return answer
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

func (c *Client) sendInitialize(ctx context.Context, rev revision.Revision) response {
	return c.send(ctx, rev, transport.Request{Message: newInitialize(c.nextID(), rev, c.capabilities(rev), c.clientInfo())})
}

func newInitialize(id rawjson.Value, rev revision.Revision, capabilities, info rawjson.Value) *jsonrpc.Message {
	return jsonrpc.NewRequest(id, transcript.MethodInitialize, rawjson.Object(
		rawjson.M("protocolVersion", rawjson.String(rev.Name)), rawjson.M("capabilities", capabilities), rawjson.M("clientInfo", info)))
}

// PlainInitialize returns the first request of a client that has no capabilities, for an experiment.
func PlainInitialize() *jsonrpc.Message {
	return newInitialize(rawjson.Int(1), revision.LatestWithHandshake(), rawjson.Object(), ownInfo())
}

func (c *Client) send(ctx context.Context, rev revision.Revision, r transport.Request) response {
	reply, err := c.Conn().Call(ctx, r)
	switch {
	case err != nil:
		return response{asked: rev, err: err}
	case reply.Error != nil:
		return response{asked: rev, err: reply.Error}
	}
	return response{asked: rev, result: reply.Result}
}

// establish adopts the revision of a successful handshake, and sends what must come before the first call.
func (c *Client) establish(ctx context.Context, answer response) error {
	rev, serverInfo := answer.asked, answer.result.Get("_meta").Get(revision.MetaServerInfo)
	if rev.Stateless {
		c.step("server/discover lists %s, which needs no session.", rev.Name)
	} else {
		named := answer.result.Get("protocolVersion").Text()
		c.step("initialize asked for %s, and the server answered %q.", answer.asked.Name, named)
		rev, serverInfo = c.chooseRevision(answer.asked, named), answer.result.Get("serverInfo")
	}
	c.opts.Recorder.SetRevision(rev.Name)
	c.mu.Lock()
	c.session++
	c.info.Revision, c.info.ProtocolVersion, c.info.Transport = rev, rev.Name, c.conn.Transport()
	c.info.Result, c.info.ServerInfo, c.info.Capabilities = answer.result, serverInfo, answer.result.Get("capabilities")
	c.info.Instructions, c.info.Supported = answer.result.Get("instructions").Text(), answer.result.Get("supportedVersions").Texts()
	c.info.Advertised = c.capabilities(answer.asked)
	switch conn := c.conn.(type) {
	case *transport.Stdio:
		c.info.PID = conn.PID()
	case *transport.Streamable:
		c.info.SessionID = conn.Session()
	}
	c.mu.Unlock()

	if !rev.Stateless {
		return c.openSession(ctx)
	}
	// With nothing to listen for, this sends nothing.
	if err := c.listen(ctx, nil, acknowledgeTimeout); err != nil {
		c.warnNotListening(err)
	}
	return nil
}

// chooseRevision picks the revision to speak after the server's answer to initialize, even if that names no valid one.
func (c *Client) chooseRevision(asked revision.Revision, named string) revision.Revision {
	rev := revision.ForHandshake(named)
	if _, err := time.Parse(time.DateOnly, named); err != nil {
		rev = asked
	}
	f := finding.Finding{Expected: asked.Name, Found: named, Spec: asked.Spec("basic/lifecycle#version-negotiation")}
	switch {
	case rev.Name != named:
		f.Code, f.Title = "revision-unknown", fmt.Sprintf("The server answered initialize with the revision %q.", named)
		f.Detail = fmt.Sprintf("No such revision has a handshake, and most clients would disconnect. mcpscope continues with %s.", rev.Name)
		f.Fix = "Answer with the revision that was asked for, or with the newest that the server supports."
		c.warn(f, nil)
	case c.pinned.Name != "" && named != c.pinned.Name:
		f.Code, f.Title = "revision-not-pinned", fmt.Sprintf("%s was pinned, but the server chose %s.", c.pinned.Name, named)
		f.Detail = "A client that speaks only the pinned revision would disconnect. mcpscope continues with the server's revision."
		c.warn(f, nil)
	}
	return rev
}
