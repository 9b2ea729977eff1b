package remote

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/gateway"
	"mcpscope/internal/wire/jsonrpc"
)

// answer is what came of one request, live, in an experiment or in a recording.
type answer struct {
	status  int // 0 if none came, or if only the JSON-RPC error is known
	header  http.Header
	text    string // the start of the body, or the error's message
	gate    gateway.Sign
	reply   *jsonrpc.Message
	silent  time.Duration  // as in transport.Error
	failed  transport.Kind // why no response came
	entries []string
}

func answerOfFailure(f cause.Failure) answer {
	failure := f.Transport()
	a := answer{status: failure.Status, header: failure.Header, text: failure.Excerpt, gate: failure.Gateway, silent: failure.Silent,
		failed: failure.Kind, entries: failure.Entries}
	if refusal, ok := errors.AsType[*jsonrpc.Error](f.Err); ok {
		a.reply, a.text = &jsonrpc.Message{Error: refusal}, transcript.Excerpt([]byte(refusal.Message+" "+refusal.Data.Text()))
	}
	return a
}

func answerOfRaw(reply *transport.RawReply, err error) answer {
	a := answer{failed: transport.KindOf(err)}
	if reply != nil {
		a.status, a.header, a.text, a.reply, a.entries = reply.Status, reply.Header, transcript.Excerpt(reply.Body), reply.Reply, reply.Entries
		a.gate = gateway.Recognize(reply.Status, reply.Header.Get, reply.Body)
	}
	return a
}

func answerOfEntry(e *transcript.Entry) answer {
	a := answer{header: http.Header{}, reply: e.Reply(), entries: []string{e.ID}, silent: e.Timings.Total()}
	if len(e.Events) > 0 {
		a.silent -= e.Events[len(e.Events)-1].At
	}
	if e.Failure != nil {
		a.failed = transport.Kind(e.Failure.Kind)
	}
	if r := e.Response; r != nil {
		for _, field := range r.Header {
			a.header.Add(field.Name, field.Value)
		}
		a.status, a.text, a.gate = r.Status, transcript.Excerpt(r.Body), gateway.Recognize(r.Status, r.Header.Get, r.Body)
	}
	return a
}

// succeeded reports whether the request got a result.
func (a answer) succeeded() bool { return a.reply != nil && a.reply.Error == nil && a.status < 300 }

// reachedServer reports whether the request got as far as MCP, or as its authorization.
func (a answer) reachedServer() bool {
	return a.reply != nil && a.status < 300 || a.status == http.StatusUnauthorized && a.gate.Role == gateway.None
}

func (a answer) refusesSession() bool {
	if a.status == 0 && a.reply != nil && a.reply.Error != nil {
		// The SDKs refuse a session before they read the request, and so without a code of the application's.
		return transcript.AboutSession(a.text) && sessionRefusal().MatchString(a.text)
	}
	return transcript.RefusesSession(a.status, a.reply, []byte(a.text))
}

var sessionRefusal = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(?:bad request|not found)|session.?id|session (?:not found|expired|has been terminated)|(?:unknown|invalid) session|server not initialized`)
})

// String says what came, as the rest of a sentence about the request.
func (a answer) String() string {
	switch {
	case a.status != 0:
		return strings.TrimSpace(fmt.Sprintf("got HTTP %d %s", a.status, http.StatusText(a.status)))
	case a.reply != nil && a.reply.Error != nil:
		return "got the " + a.reply.Error.Label()
	}
	return "got no answer"
}

// finding returns a finding of a kind, with the answer as its evidence.
func (a answer) finding(k cause.Kind, detail string, args ...any) finding.Finding {
	f := k.Finding(a.entries, "%s", strings.TrimSpace("The request "+a.String()+". "+fmt.Sprintf(detail, args...)))
	f.Excerpt = pageTitle(a.text)
	return f
}

var titleElement = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?is)<title>(.*?)</title>`) })

// pageTitle returns the title in place of a page's markup, and any other text as it is.
func pageTitle(text string) string {
	if match := titleElement().FindStringSubmatch(text); match != nil && strings.HasPrefix(text, "<") {
		return "A page with the title: " + strings.TrimSpace(match[1])
	}
	return text
}

var kindOfRole = map[gateway.Role]*cause.Kind{gateway.BotFilter: &botFilter, gateway.Firewall: &firewall, gateway.Login: &loginPage,
	gateway.HostCheck: &hostRefused, gateway.CSRFCheck: &csrfCheck, gateway.NoRoute: &noEndpoint, gateway.NoUpstream: &upstreamDown,
	gateway.Crashed: &serverError, gateway.Outbound: &outboundProxy}

// explainGateway takes an answer that is known to come from something in front of the server.
func (a answer) explainGateway() (f finding.Finding, found bool) {
	kind := kindOfRole[a.gate.Role]
	if kind == nil || a.gate.Role == gateway.Login && strings.Contains(a.header.Get("WWW-Authenticate"), "resource_metadata") {
		return f, false
	}
	f = a.finding(*kind, "")
	if a.gate.Name != "" {
		f.Detail += " That answer is from " + a.gate.Name + "."
	}
	if mitigation := a.header.Get("Cf-Mitigated"); mitigation != "" {
		f.Detail += " It has the header cf-mitigated: " + mitigation + "."
	}
	if a.gate.Role == gateway.BotFilter && a.gate.Fix != "" {
		f.Fix += " " + a.gate.Fix
	} else {
		f.Fix = cmp.Or(a.gate.Fix, f.Fix)
	}
	return f, true
}

// complaint is a message with which a server refuses a request that was sent correctly.
type complaint struct {
	pattern *regexp.Regexp
	kind    cause.Kind
	detail  string
}

var complaints = sync.OnceValue(func() []complaint {
	re := regexp.MustCompile
	return []complaint{
		{re(`(?i)must accept|accept (?:header )?must`), headerChanged, "It was sent with Accept: application/json, text/event-stream, and the server says that it lacks that."},
		{re(`(?i)content-type (?:header )?must|invalid content-type|unsupported content-type`), headerChanged, "It was sent with Content-Type: application/json, and the server says that it lacks that."},
		{re(`(?i)(?:missing|required).{0,30}mcp-(?:method|name|protocol-version)|mcp-(?:method|name|protocol-version).{0,30}(?:missing|required|absent)`), headerChanged, "It was sent with MCP's headers, and the server says that one is missing."},
		{re(`(?i)stream is not readable|body (?:is unusable|has already been (?:read|consumed|used))|^parse error|"parse error|empty (?:request )?body|POST requires a non-empty body`), bodyLost, "Its body was valid JSON, and the server says that it cannot read it."},
		{re(`(?i)(?:server|transport) already (?:initialized|started)|already connected to a transport|stateless transport cannot be reused`), oneSession, "The server still holds an earlier connection's state."},
		{re(`(?i)no required SSL certificate|SSL certificate error`), tlsClientCert, ""},
	}
})

// explain names what one answer shows without an experiment. sent is the request's header if another client sent it, and else nil.
func (a answer) explain(sent transcript.Header) (f finding.Finding, found bool) {
	if f, found := a.explainGateway(); found {
		return f, true
	}
	for _, c := range complaints() {
		byClient := sent != nil && c.kind == headerChanged && !strings.Contains(sent.Get("Accept"), "text/event-stream")
		if c.pattern.MatchString(a.text) && !byClient && (a.status >= 400 || a.reply != nil && a.reply.Error != nil) {
			return a.finding(c.kind, "%s", c.detail), true
		}
	}
	switch {
	case a.status == http.StatusForbidden && a.header.Get("WWW-Authenticate") == "" && strings.Contains(strings.ToLower(a.text), "origin") && !strings.HasPrefix(a.text, "<"):
		return a.finding(originRefused, ""), true
	case a.status == http.StatusRequestEntityTooLarge:
		return a.finding(bodyTooLarge, ""), true
	case a.status == http.StatusTooManyRequests:
		return a.finding(rateLimited, ""), true
	case a.status == http.StatusGatewayTimeout || a.gate.Role == gateway.TimedOut:
		f = a.idleFinding(gateway.ProxyOf(a.header.Get), "The request "+a.String()+" after %s, in which the server had sent nothing.")
		f.Fix = strings.TrimSpace(f.Fix + " " + a.gate.Fix)
		return f, true
	case a.status == http.StatusBadGateway || a.status == http.StatusServiceUnavailable && a.reply == nil && strings.HasPrefix(a.text, "<") && gateway.ProxyOf(a.header.Get).Name != "":
		return a.finding(upstreamDown, ""), true
	}
	return f, false
}

// explainClosedTransport takes a refused handshake. The TypeScript SDK answers so once its transport has been closed.
func (a answer) explainClosedTransport() (f finding.Finding, found bool) {
	if a.status != http.StatusNotFound || !strings.Contains(a.text, "-32001") || !strings.Contains(a.text, "Session not found") {
		return f, false
	}
	return a.finding(oneSession, "It was a handshake, which names no session. The server keeps one transport, and an earlier client has closed it."), true
}

// explainStockRefusal takes a 403 without a challenge. A web server's own page shows that the application did not write it.
func (a answer) explainStockRefusal() (f finding.Finding, found bool) {
	if !strings.Contains(a.text, "<title>403 Forbidden</title>") {
		return f, false
	}
	f = a.finding(firewall, "That is the standard page of a web server, and it asks for no sign-in.")
	f.Title = "The web server in front of the server refuses the request."
	f.Fix = "Its error log names the rule, which is often a list of allowed addresses. If the rule checks for a token, answer 401 with a WWW-Authenticate header instead."
	return f, true
}
