package conformance

import (
	"cmp"
	"maps"
	"net/http"
	"slices"

	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
)

// How many harmless requests test a session: while all are answered, and while all are refused. Behind a
// round-robin balancer, one in as many as it has instances is answered.
const (
	triesWhileAnswered = 3
	triesWhileRefused  = 8
)

func (r *run) usesSession() bool {
	return r.client != nil && (r.info.Transport == transcript.SSE || r.client.Info().SessionID != "")
}

func (a answer) refusesSession() bool { return transcript.RefusesSession(a.Status, a.Reply, a.Body) }

// sendAgain sends a request over a TCP connection that is not used afterwards, since some balancers choose an
// instance for each connection.
func (r *run) sendAgain(request transport.RawRequest) answer {
	ctx, cancel := r.probeContext()
	defer cancel()
	header := http.Header{"Connection": {"close"}}
	maps.Copy(header, request.Header)
	request.Header, request.Written = header, nil
	return r.raw(ctx, request)
}

// trySession sends harmless requests until it is clear whether the session is known. It returns the last
// answer that refused the session and the last that did not; either may be nil.
func (r *run) trySession() (refused, answered *answer) {
	for try := range triesWhileRefused {
		m, _ := r.client.Prepare(cmp.Or(r.livenessMethod, methodPing), nil)
		a := r.sendAgain(transport.RawRequest{Body: m.Raw})
		switch {
		case a.refusesSession():
			refused = &a
		case a.Reply != nil:
			answered = &a
		default:
			return refused, answered
		}
		if answered != nil && (refused != nil || try+1 >= triesWhileAnswered) {
			break
		}
	}
	return refused, answered
}

// checkSessionIsKept runs before the probes, so that none of them can be the cause if the session is refused.
func (r *run) checkSessionIsKept() {
	if !ruleOf(codeSessionLost).appliesTo(r.info.Revision, r.info.Transport) || !r.ready() {
		return
	}
	if !r.usesSession() {
		s := r.newState(codeSessionLost, nil)
		s.skip("The server does not use session ids.")
		r.collect(s)
		return
	}
	refused, answered := r.trySession()
	if refused != nil {
		r.reportSessionLost(*refused, answered)
	}
}

// sessionWorksAgain tells a session that only some instances know from one that a probe has ended, and
// reports the first. cause is why a harmless request failed.
func (r *run) sessionWorksAgain(cause error) bool {
	failure, _ := asFailure(cause)
	if failure == nil || !r.usesSession() {
		return false
	}
	first := answer{RawReply: transport.RawReply{Status: failure.Status, Body: []byte(failure.Excerpt), Entries: failure.Entries}}
	if failure.Kind != transport.SessionExpired && !first.refusesSession() {
		return false
	}
	refused, answered := r.trySession()
	if answered != nil {
		r.reportSessionLost(*cmp.Or(refused, &first), answered)
	}
	return answered != nil
}

// refusalIsByChance reports the session as lost if a probe's request was refused because of it, and is not
// when it is sent again.
func (r *run) refusalIsByChance(request transport.RawRequest, a answer) bool {
	_, otherSession := request.Header[transcript.SessionHeader]
	if otherSession || !a.refusesSession() || !r.usesSession() {
		return false
	}
	again := r.sendAgain(request)
	if again.Status/100 != 2 {
		return false
	}
	r.reportSessionLost(a, &again)
	return true
}

// reportSessionLost ends the probing. answered is nil if every request was refused.
func (r *run) reportSessionLost(refused answer, answered *answer) {
	r.stopped = "The server loses the session, so this rule could not be judged."
	p := &probe{ruleState: r.newState(codeSessionLost, refused.Entries), run: r}
	p.method = mcp.Tools.Method
	got := "an error about the session"
	if refused.Status != 0 {
		got = p.describe(refused)
	}
	if answered != nil {
		p.entries = slices.Concat(refused.Entries, answered.Entries)
		p.fault("A request in the session got %s, but the same request was accepted at another try. "+
			"Probably a load balancer spreads the requests over instances that do not share their sessions.", got)
	} else {
		p.fault("The server opened a session, and then each of several harmless requests in it got %s. "+
			"Either it does not keep its sessions, or the requests reach other instances of it.", got)
	}
	r.collect(p.ruleState)
}

// dropEffectsOfLostSession removes the findings that a request to the wrong instance may have caused.
func (r *run) dropEffectsOfLostSession() {
	if !r.found(codeSessionLost) {
		return
	}
	for _, rule := range Rules() {
		if rule.probe != nil || slices.Contains([]string{codeKilled, "session-reopened", "initialized-refused", "setup-refused"}, rule.Code) {
			delete(r.findings, rule.Code)
		}
	}
}
