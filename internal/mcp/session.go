package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

// openSession finishes the older revisions' handshake, and restores what an earlier session had.
func (c *Client) openSession(ctx context.Context) error {
	if err := c.Notify(ctx, "notifications/initialized", nil); err != nil {
		failure, _ := errors.AsType[*transport.Error](err)
		if failure.Kind != transport.Status && failure.Kind != transport.SessionExpired || c.opts.Repairs == NoRepairs {
			return err
		}
		c.warn(finding.Finding{Code: "initialized-refused", Title: "The server refused notifications/initialized.",
			Detail: failure.Message, Fix: "Accept it with 202.", Case: strconv.Itoa(failure.Status), Entries: failure.Entries}, nil)
	}
	info := c.Info()
	if streamable, ok := c.Conn().(*transport.Streamable); ok && !c.opts.NoStream {
		streamable.Listen(ctx, versionHeader(info))
	}
	c.mu.Lock()
	level, subscriptions := c.opts.LogLevel, slices.Clone(c.subscriptions)
	c.mu.Unlock()
	c.restoreLogLevel(ctx, level)
	for _, uri := range subscriptions {
		if err := c.restore(ctx, "resources/subscribe", objectWith("uri", uri)); err != nil {
			c.dropSubscriptions(err, uri)
		}
	}
	return nil
}

func (c *Client) restoreLogLevel(ctx context.Context, level string) {
	if level != "" && c.Info().Offers("logging") && c.restore(ctx, "logging/setLevel", objectWith("level", level)) == nil {
		c.sessionLevel.Store(level)
	}
}

// restore sends a request on which the connection does not depend, and warns if it fails.
func (c *Client) restore(ctx context.Context, method string, params rawjson.Value) error {
	ctx, cancel := context.WithTimeout(ctx, min(c.opts.Limits.RequestTimeout, httpProbeTimeout))
	defer cancel()
	info := c.Info()
	answer := c.send(ctx, info.Revision, c.prepare(info, method, params, nil))
	if answer.err != nil {
		c.warn(finding.Finding{Code: "setup-refused", Title: method + " failed, although the server declares it.", Detail: answer.err.Error()}, nil)
	}
	return answer.err
}

// reopen replaces an expired session, unless another request already has.
func (c *Client) reopen(ctx context.Context, expired int) error {
	c.reopening.Lock()
	defer c.reopening.Unlock()
	c.mu.Lock()
	stale, old := c.session == expired, c.info
	c.mu.Unlock()
	if !stale {
		return nil
	}
	ctx, trail := transcript.WithTrail(ctx)
	answer := c.initialize(ctx, old.Revision)
	if answer.err != nil {
		return fmt.Errorf("the session had expired, and a new one could not be opened: %w", answer.err)
	}
	c.mu.Lock()
	c.info.Steps = []string{"The session expired, and a new one was opened."}
	c.mu.Unlock()
	// The server may have been replaced by one with other lists. No call in the new session may use the old ones.
	for _, kind := range Kinds() {
		c.invalidate(kind)
	}
	if err := c.establish(ctx, answer); err != nil {
		return err
	}
	findings := c.findingsOf(trail)
	c.mu.Lock()
	c.info.Findings = findings
	c.mu.Unlock()
	c.emit(Event{Kind: Reopened}, nil)
	return nil
}

// justReopened marks the context of a request for which no further session is opened.
type justReopened struct{}

// readToolsAgain comes before a call is sent in a new session, so that its result is judged by the new schemas.
// The listing is not part of the call. If it fails, the call is still worth trying.
func (c *Client) readToolsAgain(ctx context.Context) {
	ctx = transcript.WithoutTrail(transcript.WithCall(ctx, ""))
	_, _ = c.toolsForCall(context.WithValue(ctx, justReopened{}, true))
}

func (c *Client) warnReopened(during *call) {
	c.warn(finding.Finding{Code: "session-reopened", Title: "The session had expired.",
		Detail: "The server answered 404, so mcpscope opened a new session and sent the request once more. The old session's state is lost.",
		Spec:   c.revision().Spec("basic/transports#session-management")}, during)
}

func (c *Client) Notify(ctx context.Context, method string, params rawjson.Value) error {
	ctx, cancel := context.WithTimeout(transcript.WithScope(ctx, c.opts.Scope), c.opts.Limits.RequestTimeout)
	defer cancel()
	m := jsonrpc.NewRequest(nil, method, params)
	return c.Conn().Send(ctx, transport.Request{Message: m, Header: c.header(c.Info(), m)})
}

// LogLevel returns the level that is asked for, or "".
func (c *Client) LogLevel() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.opts.LogLevel
}

// SetLogLevel asks for log messages from a level up. In 2026-07-28 it holds for later requests.
func (c *Client) SetLogLevel(ctx context.Context, level string) error {
	if !slices.Contains(Levels(), level) {
		return fmt.Errorf("unknown log level %q: choose one of %v", level, Levels())
	}
	if !c.revision().Stateless {
		if _, err := c.Do(ctx, Request{Method: "logging/setLevel", Params: objectWith("level", level)}); err != nil {
			return err
		}
		c.sessionLevel.Store(level)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.opts.LogLevel = level
	return nil
}
