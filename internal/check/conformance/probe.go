package conformance

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

// probe is one rule's turn on the connection.
type probe struct {
	*scene
	run *run
	// unanswered holds the last request that drew nothing, which is to blame if the server is gone.
	unanswered *answer
	// excused says why the answers prove nothing. It overrides the probe's own findings.
	excused string
}

// answer is what a probe's request drew.
type answer struct {
	transport.RawReply
	err error
}

func (a answer) silent() bool { return a.Status == 0 && a.Reply == nil }

func (a answer) result() rawjson.Value {
	if a.Reply == nil || a.Reply.Error != nil {
		return nil
	}
	return a.Reply.Result
}

// is reports whether the answer is a JSON-RPC error with one of the codes.
func (a answer) is(codes ...int64) bool {
	for _, code := range codes {
		if a.Reply != nil && a.Reply.Error != nil && a.Reply.Error.Code == code {
			return true
		}
	}
	return false
}

// has reports whether the answer has the status, or came over a transport that has none.
func (a answer) has(status int) bool { return a.Status == 0 || a.Status == status }

// try runs a probe, and then makes sure that the server has survived it.
func (r *run) try(rule *Rule) {
	if rule.stage == ownConnection {
		r.disconnect()
	}
	if !r.goesOn() || rule.stage != ownConnection && !r.ready() {
		return
	}
	p := &probe{scene: r.scene(rule.Code, nil), run: r}
	rule.probe(p)
	if rule.stage != keepsConnection {
		r.disconnect()
	} else if len(p.entries) > 0 && r.client != nil {
		p.aftermath()
	}
	if !r.goesOn() && p.unanswered != nil {
		return
	}
	if p.excused != "" {
		p.found = nil
		p.skip("%s", p.excused)
	}
	if len(p.found) == 0 {
		p.pass("")
	}
	r.keep(p.scene)
}

func (p *probe) aftermath() {
	cause := p.run.pulse()
	if cause == nil || p.run.ctx.Err() != nil {
		return
	}
	p.run.casualty(p.rule.Code, p.entries, cause, p.rule.malformed)
	if p.unanswered != nil {
		p.excused = "The server did not survive this probe."
	}
}

// pulse returns why the server no longer answers a request that it has answered before, or nil.
func (r *run) pulse() error {
	if r.fence == "" {
		if stdio, ok := r.client.Conn().(*transport.Stdio); ok {
			return stdio.Ended()
		}
		return nil
	}
	ctx, cancel := r.withPatience(r.ctx)
	defer cancel()
	m, header := r.client.Prepare(r.fence, nil)
	_, err := r.client.Conn().Call(ctx, transport.Request{Message: m, Header: header})
	if failure, ok := asFailure(err); ok && (failure.Status == http.StatusTooManyRequests || failure.Kind == transport.Unauthorized) {
		return nil
	}
	return err
}

func (r *run) withPatience(ctx context.Context) (context.Context, context.CancelFunc) {
	patience := r.patience()
	return context.WithTimeoutCause(ctx, patience, &transport.Error{Kind: transport.Timeout,
		Message: fmt.Sprintf("No answer came within %s.", patience.Round(time.Millisecond))})
}

// call sends a well-formed request, whose answer the rules for all messages judge too.
func (p *probe) call(method string, params rawjson.Value) answer {
	m, _ := p.run.client.Prepare(method, params)
	return p.callWith(m)
}

func (p *probe) callWith(m *jsonrpc.Message) answer {
	a := p.transmit(transport.RawRequest{Body: m.Raw}, 0)
	p.overhear(m, a)
	return a
}

// send sends bytes that are owed an answer.
func (p *probe) send(r transport.RawRequest) answer {
	a := p.transmit(r, 0)
	p.overhear(nil, a)
	return a
}

// sendOrdinary sends a harmless request with other headers. An empty value leaves one out.
func (p *probe) sendOrdinary(name, value string) answer {
	return p.send(transport.RawRequest{Body: p.ordinary().Raw, Header: http.Header{name: {value}}})
}

func (p *probe) ordinary() *jsonrpc.Message {
	method := p.run.ordinary
	if method == "" {
		if method = p.run.fence; method == "" {
			method = methodPing
		}
	}
	m, _ := p.run.client.Prepare(method, nil)
	return m
}

// How long an answer may lag behind that to a later request: where silence is a fault, and where it is right.
const (
	longGrace  = 100 * time.Millisecond
	shortGrace = 5 * time.Millisecond
)

// offer sends bytes that the server may pass over in silence. On a shared stream a later request
// shows by its answer that they have been read, which saves waiting for a time-out.
func (p *probe) offer(r transport.RawRequest, grace time.Duration) answer {
	if p.over == transcript.HTTP {
		grace = 0
	}
	a := p.transmit(r, grace)
	p.overhear(nil, a)
	return a
}

func (p *probe) transmit(r transport.RawRequest, grace time.Duration) answer {
	ctx, cancel := p.run.withPatience(p.run.ctx)
	defer cancel()
	if grace > 0 && p.run.fence != "" {
		written, fenced := make(chan struct{}), make(chan struct{})
		r.Written = func() { close(written) }
		go func() {
			defer close(fenced)
			<-written
			if p.run.pulse() == nil && pause(ctx, grace) {
				cancel()
			}
		}()
		defer func() {
			cancel()
			<-fenced
		}()
	}
	return p.transmitUnder(ctx, r)
}

func (p *probe) transmitUnder(ctx context.Context, r transport.RawRequest) answer {
	began := time.Now()
	reply, err := p.run.client.Raw(ctx, r)
	a := answer{err: err}
	if reply != nil {
		a.RawReply = *reply
	} else {
		a.Entries = entriesOf(err)
	}
	p.entries = append(p.entries[:len(p.entries):len(p.entries)], a.Entries...)
	switch {
	case a.silent() || p.over == transcript.SSE && a.Status == http.StatusAccepted && a.Reply == nil:
		p.unanswered = &a
	case a.Status == http.StatusTooManyRequests:
		p.excused = "The server limited the rate of requests."
		s := p.run.scene(codeIncomplete, a.Entries)
		s.risk("The server answered 429 Too Many Requests, so some probes were skipped.").Fix = "Lift the rate limit for the check."
		p.run.keep(s)
	case a.Status == http.StatusUnauthorized || a.Status == http.StatusForbidden && a.Header.Get("WWW-Authenticate") != "":
		p.excused = "This needs a token that allows it."
		p.run.lockedOut(&transport.Error{Kind: transport.Unauthorized, Status: a.Status, Header: a.Header, Entries: a.Entries,
			Message: fmt.Sprintf("The server answered a probe with HTTP %d.", a.Status)}, false)
	case ctx.Err() == nil:
		p.run.pace(time.Since(began))
	}
	return a
}

// overhear hands an answer to the rules for all messages. sent is nil unless it was well-formed.
func (p *probe) overhear(sent *jsonrpc.Message, a answer) {
	s := p.run.scene("", a.Entries)
	if a.Reply != nil && (a.Status < http.StatusBadRequest || a.Reply.Version.Exists()) {
		judgeMessage(s, sent, a.Reply)
	}
	if sent != nil {
		judgeExchange(s, &exchange{sent: sent, status: a.Status, header: transport.Fields(a.Header), body: a.Body})
	}
	p.run.keep(s)
}

// tell puts an answer in a sentence: "HTTP 400 with error -32600 ("Bad request")".
func (p *probe) tell(a answer) string {
	var parts []string
	if a.Status != 0 && (p.over == transcript.HTTP || a.Status != http.StatusAccepted) {
		parts = append(parts, fmt.Sprintf("HTTP %d", a.Status))
	}
	switch {
	case a.Reply != nil && a.Reply.Error != nil:
		parts = append(parts, fmt.Sprintf("error %d (%q)", a.Reply.Error.Code, p.clip(a.Reply.Error.Message, valueLength)))
	case a.Reply != nil:
		parts = append(parts, "a result")
	case len(parts) == 0 && transport.KindOf(a.err) == transport.Dropped:
		return "a closed connection"
	case len(parts) == 0:
		return "no answer"
	case len(a.Body) > 0:
		parts = append(parts, fmt.Sprintf("the body %q", p.clip(strings.TrimSpace(string(a.Body)), valueLength)))
	}
	return strings.Join(parts, " with ")
}
