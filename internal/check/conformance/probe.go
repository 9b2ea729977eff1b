package conformance

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/oauth"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

// probe holds the state of one rule while it sends its requests.
type probe struct {
	*ruleState
	run *run
	// unanswered holds the last request that got no answer. It is the likely cause if the server is gone.
	unanswered *answer
	// skipReason says why the answers prove nothing. It overrides the probe's own findings.
	skipReason string
}

// answer is the response to a probe's request.
type answer struct {
	transport.RawReply
	err error
}

func (a answer) result() rawjson.Value {
	if a.Reply == nil || a.Reply.Error != nil {
		return nil
	}
	return a.Reply.Result
}

// is reports whether the answer is a JSON-RPC error with one of the codes.
func (a answer) is(codes ...int64) bool {
	return a.Reply != nil && a.Reply.Error != nil && slices.Contains(codes, a.Reply.Error.Code)
}

// has reports whether the answer has the status, or came over a transport that has none.
func (a answer) has(status int) bool { return a.Status == 0 || a.Status == status }

// runProbe runs a probe, and then makes sure that the server still answers.
func (r *run) runProbe(rule *Rule) {
	if rule.stage == ownConnection {
		r.disconnect()
	}
	if !r.canContinue() || rule.stage != ownConnection && !r.ready() {
		return
	}
	r.order.paused.Store(rule.malformed)
	defer r.order.paused.Store(false)
	p := &probe{ruleState: r.newState(rule.Code, nil), run: r}
	switch feature, l := rule.needs.Capability, r.lists[rule.needs]; {
	case l != nil && l.err != nil:
		p.skip("The %s could not be listed.", feature)
	case feature != "" && !r.info.Offers(feature):
		p.skip("The server does not declare %s.", feature)
	default:
		rule.probe(p)
	}
	if rule.stage != keepsConnection {
		r.disconnect()
	} else if len(p.entries) > 0 && r.client != nil {
		p.checkServerAlive()
	}
	if !r.canContinue() {
		// Its answers may have been cut short.
		return
	}
	if p.skipReason != "" {
		p.found = nil
		p.skip("%s", p.skipReason)
	}
	if len(p.found) == 0 {
		p.pass("")
	}
	r.collect(p.ruleState)
}

func (p *probe) checkServerAlive() {
	cause := p.run.checkAlive()
	if cause == nil || !p.run.canContinue() || p.run.sessionWorksAgain(cause) {
		return
	}
	p.run.reportServerLost(p.rule.Code, p.entries, cause, p.rule.malformed)
	if p.unanswered != nil {
		p.skipReason = "The server stopped working during this probe."
	}
}

// checkAlive returns why the server no longer answers a request that it has answered before, or nil.
func (r *run) checkAlive() error {
	if r.livenessMethod == "" {
		if stdio, ok := r.client.Conn().(*transport.Stdio); ok {
			return stdio.Ended()
		}
		return nil
	}
	ctx, cancel := r.probeContext()
	defer cancel()
	m, header := r.client.Prepare(r.livenessMethod, nil)
	ctx, trail := transcript.WithTrail(ctx)
	reply, err := r.client.Conn().Call(ctx, transport.Request{Message: m, Header: header})
	if err == nil && reply.Error != nil && r.usesSession() && transcript.AboutSession(reply.Error.Message) {
		return &transport.Error{Kind: transport.SessionExpired, Entries: trail.IDs(), Message: "The server refused the session: " + reply.Error.Message}
	}
	if failure, ok := asFailure(err); ok && (failure.Status == http.StatusTooManyRequests || failure.Kind == transport.Unauthorized) {
		return nil
	}
	return err
}

func (r *run) probeContext() (context.Context, context.CancelFunc) {
	return oauth.WithTimeout(r.ctx, r.probeTimeout().Round(time.Millisecond))
}

// call sends a well-formed request, whose answer the rules for all messages judge too.
func (p *probe) call(method string, params rawjson.Value) answer {
	m, _ := p.run.client.Prepare(method, params)
	return p.callWith(m)
}

func (p *probe) callWith(m *jsonrpc.Message) answer {
	return p.transmit(m, transport.RawRequest{Body: m.Raw}, 0)
}

// send sends bytes that the server must answer.
func (p *probe) send(r transport.RawRequest) answer { return p.transmit(nil, r, 0) }

// sendWithHeader sends a harmless request with other headers. An empty value leaves one out.
func (p *probe) sendWithHeader(name, value string) answer {
	return p.send(transport.RawRequest{Body: p.run.harmlessRequest().Raw, Header: http.Header{name: {value}}})
}

func (r *run) harmlessRequest() *jsonrpc.Message {
	m, _ := r.client.Prepare(cmp.Or(r.harmlessMethod, r.livenessMethod, methodPing), nil)
	return m
}

// How long to wait for an answer after a later request was answered: long where an answer is expected,
// and short where none is.
const (
	longGrace  = 100 * time.Millisecond
	shortGrace = 5 * time.Millisecond
)

// sendOptional sends bytes that the server may not answer. On a shared stream, the answer to a later
// request shows that they have been read, so there is no need to wait for a time-out.
func (p *probe) sendOptional(r transport.RawRequest, grace time.Duration) answer {
	if p.over == transcript.HTTP {
		grace = 0
	}
	return p.transmit(nil, r, grace)
}

// transmit sends r, and applies the rules for all messages to its answer. sent is nil unless r is well-formed.
func (p *probe) transmit(sent *jsonrpc.Message, r transport.RawRequest, grace time.Duration) answer {
	ctx, cancel := p.run.probeContext()
	defer cancel()
	if grace > 0 && p.run.livenessMethod != "" {
		written, checked := make(chan struct{}), make(chan struct{})
		r.Written = func() { close(written) }
		go func() {
			defer close(checked)
			<-written
			if p.run.checkAlive() == nil && transport.Sleep(ctx, grace) {
				cancel()
			}
		}()
		defer func() {
			cancel()
			<-checked
		}()
	}
	a := p.roundTrip(ctx, r)
	if p.run.refusalIsByChance(r, a) {
		return a
	}
	s := p.run.newState("", a.Entries)
	s.probing, s.streamed = true, p.over == transcript.SSE || mediaType(a.Header.Get("Content-Type")) == eventStream
	if a.Reply != nil && (a.Status < http.StatusBadRequest || a.Reply.Version.Exists()) {
		judgeMessage(s, sent, a.Reply)
	}
	if sent != nil {
		judgeExchange(s, &exchange{sent: sent, status: a.Status, header: transport.Fields(a.Header), body: a.Body, answered: a.Reply != nil})
	}
	p.run.collect(s)
	return a
}

func (r *run) raw(ctx context.Context, request transport.RawRequest) answer {
	reply, err := r.client.Raw(ctx, request)
	if reply == nil {
		return answer{RawReply: transport.RawReply{Entries: entriesOf(err)}, err: err}
	}
	return answer{RawReply: *reply, err: err}
}

func (p *probe) roundTrip(ctx context.Context, r transport.RawRequest) answer {
	began := time.Now()
	a := p.run.raw(ctx, r)
	p.entries = append(slices.Clip(p.entries), a.Entries...)
	p.run.answers[p.rule.Code] = append(p.run.answers[p.rule.Code], a.fingerprint())
	switch {
	case a.Reply == nil && (a.Status == 0 || p.over == transcript.SSE && a.Status == http.StatusAccepted):
		p.unanswered = &a
	case a.Status == http.StatusTooManyRequests:
		p.skipReason = "The server limited the rate of requests."
		s := p.run.newState(codeIncomplete, a.Entries)
		s.warn("The server answered 429 Too Many Requests, so some probes were skipped.").Fix = "Turn off the rate limit for the check."
		p.run.collect(s)
	case a.Status == http.StatusUnauthorized || a.Status == http.StatusForbidden && a.Header.Get("WWW-Authenticate") != "":
		p.skipReason = "This rule needs a token that allows the request."
		p.run.reportUnauthorized(&transport.Error{Kind: transport.Unauthorized, Status: a.Status, Header: a.Header, Entries: a.Entries,
			Message: fmt.Sprintf("The server answered a probe with HTTP %d.", a.Status)}, false)
	case ctx.Err() == nil:
		p.run.recordLatency(time.Since(began))
	}
	return a
}

// unexpected adds a fault that says what was sent, what came back and what was expected.
func (p *probe) unexpected(sent string, a answer, expected string) *finding.Finding {
	return p.fault("%s got %s; expected %s.", sent, p.describe(a), expected)
}

// expectError adds a fault unless the answer is an error with the code, or with one that is also accepted.
func (p *probe) expectError(sent string, a answer, code int64, alsoAccepted ...int64) {
	if !a.is(code) && !a.is(alsoAccepted...) {
		p.unexpected(sent, a, fmt.Sprintf("error %d", code))
	}
}

// expectStatus adds a fault unless the answer has the HTTP status.
func (p *probe) expectStatus(sent string, a answer, status int) {
	if a.Status != status {
		p.unexpected(sent, a, fmt.Sprintf("HTTP %d", status))
	}
}

// describe returns an answer as words for a sentence: "HTTP 400 with error -32600 ("Bad request")".
func (p *probe) describe(a answer) string {
	var parts []string
	if a.Status != 0 && (p.over == transcript.HTTP || a.Status != http.StatusAccepted) {
		parts = append(parts, fmt.Sprintf("HTTP %d", a.Status))
	}
	switch {
	case a.Reply != nil && a.Reply.Error != nil:
		parts = append(parts, fmt.Sprintf("%s (%q)", a.Reply.Error.Label(), p.truncate(a.Reply.Error.Message, valueLength)))
	case a.Reply != nil:
		parts = append(parts, "a result")
	case len(parts) == 0 && transport.KindOf(a.err) == transport.Dropped:
		return "a closed connection"
	case len(parts) == 0:
		return "no answer"
	case len(a.Body) > 0:
		parts = append(parts, fmt.Sprintf("the body %q", p.truncate(strings.TrimSpace(string(a.Body)), valueLength)))
	case a.Header.Get("Content-Type") != "":
		parts = append(parts, fmt.Sprintf("the Content-Type %q", p.truncate(a.Header.Get("Content-Type"), valueLength)))
	}
	return strings.Join(parts, " with ")
}
