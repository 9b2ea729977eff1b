package mcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/revision"
)

// How long server/discover may go unanswered before initialize is sent too.
const (
	stdioProbeTimeout = time.Second
	httpProbeTimeout  = 3 * time.Second
)

// detectRevision makes the handshake that the server needs: server/discover or initialize. A pinned revision decides that.
func (c *Client) detectRevision(ctx context.Context, timeout time.Duration) response {
	if c.pinned.Name != "" {
		c.step("Revision %s was pinned.", c.pinned.Name)
		if !c.pinned.Stateless {
			return c.initialize(ctx, c.pinned)
		}
		return c.discoverPinned(ctx, c.pinned)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(&transport.Error{Kind: transport.Cancelled, Message: "The other kind of handshake was answered first."})
	discovered, initialized := make(chan response, 1), make(chan response, 1)
	c.spawn(func() { discovered <- c.discover(transcript.WithPurpose(ctx, transcript.Probe), revision.Latest()) })

	var probe response
	select {
	case probe = <-discovered:
		if next, fallBack := c.afterProbe(probe); fallBack {
			return c.initialize(ctx, next)
		}
		return probe
	case <-time.After(timeout):
	}
	c.step("server/discover had no answer after %s, so initialize was sent too.", timeout)
	c.spawn(func() { initialized <- c.initialize(ctx, revision.LatestWithHandshake()) })
	select {
	case probe = <-discovered:
		if _, fallBack := c.afterProbe(probe); fallBack {
			return <-initialized
		}
		return probe
	case answer := <-initialized:
		// A stateless server that was slow to start refuses initialize, and answers the probe.
		if _, refused := errors.AsType[*jsonrpc.Error](answer.err); refused {
			select {
			case probe = <-discovered:
				if probe.err == nil && listsOurRevision(probe) {
					return probe
				}
			case <-time.After(timeout):
			}
		}
		return answer
	}
}

func listsOurRevision(probe response) bool {
	return slices.Contains(probe.result.Get("supportedVersions").Texts(), probe.asked.Name)
}

// afterProbe decides whether the answer to server/discover means that initialize must be sent, and with which revision.
func (c *Client) afterProbe(probe response) (next revision.Revision, fallBack bool) {
	next = revision.LatestWithHandshake()
	offered := probe.result.Get("supportedVersions").Texts()
	rpcErr, _ := errors.AsType[*jsonrpc.Error](probe.err)
	failure, _ := errors.AsType[*transport.Error](probe.err)
	var why string
	switch {
	case probe.err == nil && listsOurRevision(probe):
		return next, false
	case probe.err == nil && len(offered) == 0:
		why = "got a result that lists no revisions"
	case probe.err == nil:
		why = "lists only " + strings.Join(offered, ", ")
	case rpcErr != nil && rpcErr.Code == jsonrpc.CodeUnsupportedVersion:
		offered = rpcErr.Data.Get("supported").Texts()
		if _, ok := newestWithHandshake(offered); len(offered) > 0 && !ok {
			return next, false
		}
		why = fmt.Sprintf("got error %d, which lists %v", rpcErr.Code, offered)
	case rpcErr != nil && (rpcErr.Code == jsonrpc.CodeHeaderMismatch || rpcErr.Code == jsonrpc.CodeMissingCapability):
		return next, false
	case rpcErr != nil:
		why = fmt.Sprintf("got error %d", rpcErr.Code)
	case failure.Kind == transport.Status && failure.Suggest == "" && failure.Status != http.StatusForbidden:
		why = fmt.Sprintf("got HTTP %d", failure.Status)
	case failure.Kind == transport.Unreadable || failure.Kind == transport.Dropped:
		why = "got no readable answer"
	default:
		return next, false
	}
	if newest, ok := newestWithHandshake(offered); ok {
		next = newest
	}
	c.step("The probe server/discover %s, so initialize was sent.", why)
	return next, true
}

func (c *Client) discoverRequest(rev revision.Revision) transport.Request {
	info := Info{Revision: rev, ProtocolVersion: rev.Name, Advertised: c.capabilities(rev)}
	return c.prepare(info, "server/discover", nil, nil)
}

func (c *Client) discover(ctx context.Context, rev revision.Revision) response {
	answer := c.send(ctx, rev, c.discoverRequest(rev))
	if next, ok := revision.Newest(supportedIn(answer.err)); ok && next.Stateless {
		c.step("server/discover got error %d, which lists %s, so it was sent once more.", jsonrpc.CodeUnsupportedVersion, next.Name)
		return c.send(ctx, next, c.discoverRequest(next))
	}
	return answer
}

// supportedIn returns the revisions that a server lists when it refuses ours, or nil for any other error.
func supportedIn(err error) []string {
	if e, ok := errors.AsType[*jsonrpc.Error](err); ok && e.Code == jsonrpc.CodeUnsupportedVersion {
		return e.Data.Get("supported").Texts()
	}
	return nil
}

func (c *Client) discoverPinned(ctx context.Context, rev revision.Revision) response {
	answer := c.discover(ctx, rev)
	const fix = "Leave the revision on auto, or pin an older one."
	if rpcErr, ok := errors.AsType[*jsonrpc.Error](answer.err); ok && rpcErr.Code != jsonrpc.CodeHeaderMismatch {
		answer.err = fmt.Errorf("the server refused server/discover, so it may not speak %s. %s %w", rev.Name, fix, rpcErr)
	} else if answer.err == nil && !listsOurRevision(answer) {
		answer.err = &transport.Error{Kind: transport.Unreadable, Fix: fix, Message: fmt.Sprintf(
			"The server does not speak %s: its answer to server/discover lists %v.", rev.Name, answer.result.Get("supportedVersions").Texts())}
	}
	return answer
}
