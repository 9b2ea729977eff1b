package conformance

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"mcpscope/internal/connect"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/jsonrpc"
)

const (
	codeConnection = "connection-failed"
	codeLockedOut  = "locked-out"
	codeKilled     = "server-killed"
	codeHung       = "server-hung"
	codeIncomplete = "check-incomplete"
)

func healthRules() []Rule {
	const onMalformed = "A warning if the probe was malformed on purpose, since a client must not send such bytes."
	return []Rule{{
		Code: codeConnection, Level: finding.Fail, Page: "basic/lifecycle#initialization", StatelessPage: "server/discover",
		Holds: "The server connects.", Broken: "No connection could be made.",
		Fix: "Check that the server runs, and that the URL or the command is right.",
	}, {
		Code: codeLockedOut, Level: finding.Fail, Over: overAnyHTTP, Page: "basic/authorization",
		Remark: "A warning if no credentials were sent, or if they only lack the scope for some requests.",
		Holds:  "The check was let in.", Broken: "The check was locked out.",
		Fix: `Sign in, with "mcpscope login" or on the Auth page, or send a valid token.`,
	}, {
		Code: codeKilled, Level: finding.Fail, Remark: onMalformed, Page: "basic/index#responses",
		Holds: "The server survives every probe.", Broken: "A probe ended the server or its session.",
		Fix: "Catch the failure, answer with a JSON-RPC error, and go on reading.",
	}, {
		Code: codeHung, Level: finding.Fail, Remark: onMalformed, Page: "basic/index#responses",
		Holds: "The server still answers after every probe.", Broken: "After a probe the server answered nothing more.",
		Fix: "Answer with a JSON-RPC error, and never let one request block the others.",
	}, {
		Code: codeIncomplete, Level: finding.Fail, Page: "basic/index",
		Remark: "A warning if the server only limited the rate of the probes.",
		Holds:  "The check ran to its end.", Broken: "The check could not be finished.",
		Fix: "Remove the cause, and check again. If the server is just slow, raise --timeout.",
	}}
}

// retryEvery is the pace at which a server that is still starting is tried.
const retryEvery = 200 * time.Millisecond

func (r *run) clientOptions() connect.ClientOptions {
	return connect.ClientOptions{Minimal: true, Decline: true, NoStream: true, RequestTimeout: r.target.Limits.RequestTimeout, OnEvent: r.hear}
}

func (r *run) connect() bool {
	ctx, trail := transcript.WithTrail(r.ctx)
	client, err := r.conn.Open(ctx, r.clientOptions())
	for deadline := time.Now().Add(r.Wait); stillStarting(err) && time.Now().Before(deadline) && pause(r.ctx, retryEvery); {
		client, err = r.conn.Open(ctx, r.clientOptions())
	}
	if err != nil {
		r.failToConnect(err, trail.Last())
		return false
	}
	r.client, r.info = client, client.Info()
	if r.info.Revision.Stateless {
		r.fence = methodDiscover
	}
	s := r.scene(codeConnection, r.info.Entries)
	s.pass("The handshake took %s.", r.info.Took.Round(100*time.Microsecond))
	judgeGreeting(s, r.info.Result)
	if r.info.Revision.Stateless {
		judgeResult(s, methodDiscover, r.info.Result)
	}
	r.keep(s)
	return true
}

// stillStarting covers a container's port too, which takes a connection and drops it.
func stillStarting(err error) bool {
	failure, ok := errors.AsType[*transport.Error](err)
	return ok && (failure.Kind == transport.Refused || failure.Kind == transport.Dropped ||
		failure.Status == http.StatusBadGateway || failure.Status == http.StatusServiceUnavailable)
}

func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

func (r *run) failToConnect(err error, entries []string) {
	failure, _ := errors.AsType[*transport.Error](err)
	if failure != nil && failure.Kind == transport.Unauthorized {
		r.stopped = "This needs a token."
		r.lockedOut(failure, true)
		return
	}
	r.stopped = "There was no connection."
	s := r.scene(codeConnection, entries)
	if failure != nil {
		s.entries = failure.Entries
	}
	f := s.fault("%s", r.describe(err))
	if _, refused := errors.AsType[*jsonrpc.Error](err); refused {
		f.Detail, f.Fix = "The handshake was refused: "+f.Detail, "Look at the server's log, or pin a revision that it speaks."
	} else if failure != nil {
		f.Fix = cmp.Or(s.clip(failure.Fix, detailLength), f.Fix)
	}
	r.blameDiscover(s, err)
	r.keep(s)
}

// describe is an error's text without its advice. A process's stderr may repeat its command line.
func (r *run) describe(err error) string {
	if failure, ok := errors.AsType[*transport.Error](err); ok {
		plain := *failure
		plain.Fix, plain.Excerpt = "", redact.Command(failure.Excerpt)
		if r.conn.Restricted() {
			plain.Excerpt = ""
		}
		return plain.Error()
	}
	return err.Error()
}

func entriesOf(err error) []string {
	if failure, ok := errors.AsType[*transport.Error](err); ok {
		return failure.Entries
	}
	return nil
}

func (r *run) disconnect() {
	if r.client != nil {
		r.client.Close()
		r.client = nil
	}
}

// goesOn reports whether the check can go on, and notes the cause when it first cannot.
func (r *run) goesOn() bool {
	if r.stopped == "" && r.ctx.Err() != nil {
		r.giveUp(transport.Interrupted(r.ctx))
	}
	return r.stopped == ""
}

// ready is goesOn, and opens a fresh connection if the last one is gone.
func (r *run) ready() bool {
	if !r.goesOn() || r.client != nil {
		return r.stopped == ""
	}
	again := r.clientOptions()
	again.Revision = r.info.Revision.Name
	if r.info.Transport == transcript.SSE {
		again.Transport = target.SSE
	}
	ctx, cancel := context.WithTimeout(r.ctx, r.patience()+r.startPatience())
	defer cancel()
	var err error
	if r.client, err = r.conn.Open(ctx, again); err != nil {
		r.giveUp(err)
	}
	return err == nil
}

func (r *run) giveUp(cause error) {
	r.stopped = "The check had ended before this."
	s := r.scene(codeIncomplete, entriesOf(cause))
	s.fault("It stopped at the step %q. %s", r.progress.Doing, r.describe(cause))
	r.keep(s)
}

// casualty notes that what was sent as subject left the server dead or deaf, and drops the connection.
func (r *run) casualty(subject string, entries []string, cause error, malformed bool) {
	s := r.scene(codeKilled, entries)
	if transport.KindOf(cause) == transport.Timeout {
		s.rule = ruleOf(codeHung)
	}
	s.subject = subject
	if f := s.fault("%s", r.describe(cause)); malformed {
		f.Status = finding.Warn
	}
	r.keep(s)
	r.disconnect()
}

// leastPatience is what a probe allows even a quick server, which a busy machine can stall.
const leastPatience = 3 * time.Second

// patience is well below the time-out, so that one probe which hangs leaves time for the others.
func (r *run) patience() time.Duration {
	slowest := r.pace(0)
	share := r.target.Limits.RequestTimeout / 4
	if deadline, ok := r.ctx.Deadline(); ok {
		// Probes that draw no answer must leave time for the rest.
		share = min(share, max(time.Until(deadline)/5, leastPatience/10))
	}
	return cmp.Or(r.Patience, max(min(max(leastPatience, 10*slowest), share), 2*slowest))
}

// pace notes how long an answer took, and returns the longest so far.
func (r *run) pace(took time.Duration) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.slowest = max(r.slowest, took)
	return r.slowest
}

// startPatience is what a new connection gets on top of patience.
func (r *run) startPatience() time.Duration {
	if r.info.Transport == transcript.Stdio {
		return leastPatience + 4*r.info.Took
	}
	return 2 * r.info.Took
}
