package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/connect"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/oauth"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/revision"
)

const (
	codeConnection  = "connection-failed"
	codeLockedOut   = "locked-out"
	codeKilled      = "server-killed"
	codeHung        = "server-hung"
	codeSessionLost = "session-lost"
	codeIncomplete  = "check-incomplete"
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
		Holds:  "The server accepted the check's requests.", Broken: "The server refused the check's requests for lack of authorization.",
		Fix: `Sign in, with "mcpscope login" or on the Auth page, or send a valid token.`,
	}, {
		Code: codeKilled, Level: finding.Fail, Remark: onMalformed, Page: "basic/index#responses",
		Holds: "The server keeps running after every probe.", Broken: "A probe ended the server or its session.",
		Fix: "Catch the failure, answer with a JSON-RPC error, and continue to read.",
	}, {
		Code: codeHung, Level: finding.Fail, Remark: onMalformed, Page: "basic/index#responses",
		Holds: "The server still answers after every probe.", Broken: "The server stopped answering after a probe.",
		Fix: "Answer with a JSON-RPC error, and never let one request block the others.",
	}, {
		Code: codeSessionLost, Level: finding.Fail, Over: overAnyHTTP, Before: revision.V20260728, Page: "basic/transports#session-management",
		Remark: "The probes are then skipped, since any of their answers may be the refusal of the session.",
		Holds:  "The server keeps its sessions.", Broken: "The session is lost between requests.",
		Fix: "Behind a load balancer, route each session to one instance, share the sessions between the instances, or make the server stateless.",
	}, {
		Code: codeIncomplete, Level: finding.Fail, Page: "basic/index",
		Remark: "A warning if the server only limited the rate of the probes. Skipped if the user stopped the check.",
		Holds:  "The check finished.", Broken: "The check could not be finished.",
		Fix: "Remove the cause, and check again. If the server is just slow, raise --timeout.",
	}}
}

// retryEvery is the time between attempts to reach a server that is still starting.
const retryEvery = 200 * time.Millisecond

func (r *run) clientOptions() connect.ClientOptions {
	return connect.ClientOptions{Minimal: true, Decline: true, NoStream: true, RequestTimeout: r.target.Limits.RequestTimeout, OnEvent: r.onEvent}
}

func (r *run) connect(ctx context.Context, options connect.ClientOptions) bool {
	ctx, trail := transcript.WithTrail(transcript.AsOrdinaryTraffic(ctx))
	client, err := OpenWhenStarted(ctx, r.conn, options, r.Wait)
	if err != nil {
		r.failToConnect(err, trail.Last())
		return false
	}
	r.client, r.info = client, client.Info()
	if r.info.Revision.Stateless {
		r.livenessMethod = transcript.MethodDiscover
	}
	s := r.newState(codeConnection, r.info.Entries)
	s.pass("The handshake took %s.", r.info.Took.Round(100*time.Microsecond))
	method := transcript.MethodInitialize
	if r.info.Revision.Stateless {
		method = transcript.MethodDiscover
	}
	judgeResult(s, method, r.info.Result)
	r.collect(s)
	r.addTraffic(r.info.Findings)
	return true
}

// OpenWhenStarted is Connection.Open, tried again for some time while an HTTP server is still starting.
func OpenWhenStarted(ctx context.Context, conn *connect.Connection, options connect.ClientOptions, wait time.Duration) (*mcp.Client, error) {
	client, err := conn.Open(ctx, options)
	for deadline := time.Now().Add(wait); stillStarting(err) && time.Now().Before(deadline) && transport.Sleep(ctx, retryEvery); {
		client, err = conn.Open(ctx, options)
	}
	return client, err
}

// stillStarting covers a container's port too, which takes a connection and drops it.
func stillStarting(err error) bool {
	failure, ok := asFailure(err)
	return ok && (failure.Kind == transport.Refused || failure.Kind == transport.Dropped ||
		failure.Status == http.StatusBadGateway || failure.Status == http.StatusServiceUnavailable)
}

func (r *run) failToConnect(err error, entries []string) {
	failure, _ := asFailure(err)
	if r.cancelledByUser() {
		r.abort(err)
		return
	}
	if failure != nil && failure.Kind == transport.Unauthorized {
		r.stopped = "This rule needs a token."
		r.reportUnauthorized(failure, true)
		return
	}
	r.stopped = "There was no connection."
	if failure != nil {
		entries = failure.Entries
	}
	s := r.newState(codeConnection, entries)
	s.method = transcript.MethodInitialize
	if kind := transport.KindOf(err); kind == transport.NotStarted || kind == transport.Exited {
		s.method = clients.Start
	}
	f := s.faultIn(failureCase(err, r.conn.Findings()), "%s", r.errorText(err))
	if _, refused := errors.AsType[*jsonrpc.Error](err); refused {
		f.Detail, f.Fix = "The handshake was refused: "+f.Detail, "Look at the server's log, or pin a revision that it speaks."
	} else if failure != nil {
		f.Fix = cmp.Or(s.truncate(failure.Fix, detailLength), f.Fix)
	}
	r.reportMissingDiscover(s, err)
	r.collect(s)
}

// errorText returns an error's text without its advice.
func (r *run) errorText(err error) string {
	if failure, ok := asFailure(err); ok {
		plain := *failure
		plain.Fix = ""
		if r.conn.Restricted() {
			plain.Excerpt = ""
		}
		return plain.Error()
	}
	return err.Error()
}

func entriesOf(err error) []string {
	if failure, ok := asFailure(err); ok {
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

// canContinue reports whether the check can go on, and notes the cause when it first cannot.
func (r *run) canContinue() bool {
	if r.stopped == "" && r.ctx.Err() != nil {
		r.abort(transport.Interrupted(r.ctx))
	}
	return r.stopped == ""
}

// ready is canContinue, and opens a fresh connection if the last one is gone.
func (r *run) ready() bool {
	if !r.canContinue() || r.client != nil {
		return r.stopped == ""
	}
	again := r.clientOptions()
	again.Revision = r.info.Revision.Name
	if r.info.Transport == transcript.SSE {
		again.Transport = target.SSE
	}
	ctx, cancel := context.WithTimeout(r.ctx, r.probeTimeout()+r.startTimeout())
	defer cancel()
	var err error
	r.client, err = r.conn.Open(ctx, again)
	if err != nil {
		r.abort(err)
	}
	return err == nil
}

// cancelledByUser is false for a time-out, which says something about the server.
func (r *run) cancelledByUser() bool { return errors.Is(r.ctx.Err(), context.Canceled) }

func (r *run) abort(cause error) {
	r.stopped, r.cancelled = "The check stopped before this rule.", r.cancelledByUser()
	s := r.newState(codeIncomplete, entriesOf(cause))
	if r.cancelled {
		s.add(finding.Skip, "The check was stopped.", fmt.Sprintf("It had reached the step %q.", r.progress.Doing))
	} else {
		s.fault("The check stopped at the step %q. %s", r.progress.Doing, r.errorText(cause))
	}
	r.collect(s)
}

// reportServerLost reports that the server exited or stopped answering after subject, and closes the connection.
func (r *run) reportServerLost(subject string, entries []string, cause error, malformed bool) {
	s := r.newState(codeKilled, entries)
	if transport.KindOf(cause) == transport.Timeout {
		s.rule = ruleOf(codeHung)
	}
	s.subject = subject
	if f := s.fault("%s", r.errorText(cause)); malformed {
		f.Status = finding.Warn
	}
	r.collect(s)
	r.disconnect()
}

// minProbeTimeout applies to a quick server too, since a busy machine can stall it.
const minProbeTimeout = 3 * time.Second

// probeTimeout is well below the request time-out, so that one probe which hangs leaves time for the others.
func (r *run) probeTimeout() time.Duration {
	slowest := r.recordLatency(0)
	share := r.target.Limits.RequestTimeout / 4
	if deadline, ok := r.ctx.Deadline(); ok {
		// Probes that get no answer must leave time for the rest.
		share = min(share, max(time.Until(deadline)/5, minProbeTimeout/10))
	}
	return cmp.Or(r.ProbeTimeout, max(min(max(minProbeTimeout, 10*slowest), share), 2*slowest))
}

// recordLatency notes how long an answer took, and returns the longest so far.
func (r *run) recordLatency(took time.Duration) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.slowest = max(r.slowest, took)
	return r.slowest
}

// startTimeout is the extra time that a new connection gets.
func (r *run) startTimeout() time.Duration {
	if r.info.Transport == transcript.Stdio {
		return minProbeTimeout + 4*r.info.Took
	}
	return 2 * r.info.Took
}

// reportUnauthorized reports a refusal of authorization, and diagnoses it.
func (r *run) reportUnauthorized(refusal *transport.Error, atHandshake bool) {
	if len(r.findings[codeLockedOut]) > 0 {
		return
	}
	s, cause := r.newState(codeLockedOut, refusal.Entries), refusal.Message
	switch sent := r.hasCredentials(); {
	case sent && atHandshake:
		s.fault("%s The credentials that were sent were refused, so nothing was checked.", cause)
	case sent && refusal.Status == http.StatusUnauthorized:
		s.fault("%s The credentials that were sent were refused, so some rules were skipped.", cause)
	case sent:
		s.warn("%s The credentials do not cover every request, so some rules were skipped.", cause)
	default:
		s.warn("%s No token was given, so the rules that need one were skipped.", cause)
	}
	r.collect(s)
	r.diagnosis = r.conn.Diagnose(r.ctx, oauth.AnswerOf(refusal))
}

func (r *run) hasCredentials() bool {
	for name, values := range r.target.Target.Header {
		if redact.IsSecretName(name) && slices.ContainsFunc(values, func(v string) bool { return v != "" }) {
			return true
		}
	}
	if address := r.target.Target.URL; redact.URL(address) != address {
		return true
	}
	return r.target.Auth != nil && r.target.Auth.Authorization(r.ctx) != ""
}
