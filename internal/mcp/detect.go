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
	stdioProbeTimeout = 600 * time.Millisecond
	httpProbeTimeout  = 3 * time.Second
)

// overtakeGrace is how long the answer to one handshake is awaited after the other has been answered.
const overtakeGrace = 400 * time.Millisecond

// detectRevision makes the handshake that the server needs: server/discover or initialize. A pinned revision decides that.
//
// mixed says that the server speaks the stateless revision, but may have accepted an initialize as well. It may
// now be in either era, so the connection must be replaced.
func (c *Client) detectRevision(ctx context.Context, timeout time.Duration) (answer response, mixed bool) {
	if c.pinned.Name != "" {
		c.step("Revision %s was pinned.", c.pinned.Name)
		if !c.pinned.Stateless {
			return c.initialize(ctx, c.pinned), false
		}
		return c.discoverPinned(ctx, c.pinned), false
	}
	if c.opts.HandshakeFirst {
		return c.initializeFirst(ctx), false
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(&transport.Error{Kind: transport.Cancelled, Message: "The other kind of handshake was answered first."})
	discovered, initialized := make(chan response, 1), make(chan response, 1)
	c.spawn(func() { discovered <- c.discover(transcript.WithPurpose(ctx, transcript.Probe), revision.Latest()) })

	probe, answered := c.awaitProbe(discovered, timeout)
	if answered {
		next, fallBack := c.afterProbe(probe)
		if fallBack {
			return c.initialize(ctx, next), false
		}
		return probe, false
	}
	c.step("server/discover had no answer after %s, so initialize was sent too.", timeout)
	c.spawn(func() { initialized <- c.initialize(ctx, revision.LatestWithHandshake()) })
	select {
	case probe = <-discovered:
		_, fallBack := c.afterProbe(probe)
		if fallBack {
			return <-initialized, false
		}
		if probe.err != nil {
			return probe, false
		}
		answer, _ = await(initialized, overtakeGrace)
	case answer = <-initialized:
		grace := overtakeGrace
		if answer.refused() {
			// Nothing else can succeed, and a stateless server refuses initialize.
			grace += timeout
		}
		probe, answered = await(discovered, grace)
		if !answered || probe.err != nil || !listsOurRevision(probe) {
			return answer, false
		}
	}
	return probe, !answer.refused()
}

// initializeFirst sends server/discover only if initialize is refused.
func (c *Client) initializeFirst(ctx context.Context) response {
	answer := c.initialize(ctx, revision.LatestWithHandshake())
	if !answer.refused() && transport.KindOf(answer.err) != transport.Status {
		return answer
	}
	probing, cancel := context.WithTimeout(transcript.WithPurpose(ctx, transcript.Probe), httpProbeTimeout)
	defer cancel()
	probe := c.discover(probing, revision.Latest())
	if probe.err != nil || !listsOurRevision(probe) {
		return answer
	}
	c.step("initialize was refused, so server/discover was sent.")
	c.mu.Lock()
	defer c.mu.Unlock()
	c.info.HandshakeRefusal = answer.err
	return probe
}

// refused reports whether the server answered with a JSON-RPC error.
func (r response) refused() bool {
	_, is := errors.AsType[*jsonrpc.Error](r.err)
	return is
}

func await(responses <-chan response, timeout time.Duration) (r response, answered bool) {
	select {
	case r = <-responses:
		return r, true
	case <-time.After(timeout):
		return r, false
	}
}

// startPoll is the time between two looks at whether a process has begun to read.
const startPoll = 20 * time.Millisecond

// awaitProbe waits for the answer to server/discover. The time-out runs from when a process has read the request,
// where that can be seen, so one that is slow to start gets the same messages as a quick one.
func (c *Client) awaitProbe(discovered <-chan response, timeout time.Duration) (probe response, answered bool) {
	stdio, _ := c.Conn().(*transport.Stdio)
	for deadline := time.Now().Add(timeout); !answered && time.Now().Before(deadline); {
		probe, answered = await(discovered, startPoll)
		if stdio != nil && stdio.HasUnreadInput() {
			deadline = time.Now().Add(timeout)
		}
	}
	return probe, answered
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
		why = "got " + rpcErr.Label()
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
