package conformance

import (
	"fmt"
	"net/http"
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/revision"
)

func sessionIDRules() []Rule {
	rules := []Rule{{
		Code: "session-id-characters", Level: finding.Fail,
		Holds: "The session id is visible ASCII.", Broken: "The session id has characters other than visible ASCII.",
		Fix: "Use only the characters from 0x21 to 0x7E, as a UUID does.",
		probe: inSession(func(p *probe) {
			p.entries = p.run.info.Entries
			judgeSessionID(p.ruleState, p.run.client.Info().SessionID)
		}),
		exchange: func(s *ruleState, x *exchange) {
			if x.sent != nil && x.sent.Method == transcript.MethodInitialize {
				judgeSessionID(s, x.header.Get(transcript.SessionHeader))
			}
		},
	}, {
		Code: "session-missing", Level: finding.Warn, malformed: true,
		Holds: "A request without the session id gets 400.", Broken: "A request without the session id does not get 400.",
		Fix: "Answer 400 if Mcp-Session-Id is missing, or do not use session ids.",
		probe: inSession(func(p *probe) {
			a := p.sendWithHeader(transcript.SessionHeader, "")
			p.expectStatus("A request without Mcp-Session-Id", a, http.StatusBadRequest)
		}),
	}, {
		Code: "session-unknown", Level: finding.Warn,
		Remark: "The MUST covers only sessions that the server has ended, as all are after a restart.",
		Holds:  "An unknown session id gets 404.", Broken: "An unknown session id does not get 404.",
		Fix: "Answer 404: only that makes a client open a new session after a restart.",
		probe: inSession(func(p *probe) {
			a := p.sendWithHeader(transcript.SessionHeader, similarSessionID(p.run.client.Info().SessionID))
			p.expectStatus("A request with an unknown Mcp-Session-Id", a, http.StatusNotFound)
		}),
	}, {
		Code: "session-deleted", Level: finding.Fail, stage: endsConnection,
		Remark: "DELETE may get 405. Any other error status for DELETE is a warning.",
		Holds:  "A deleted session gets 404.", Broken: "A deleted session does not get 404.",
		Fix: "End the session on DELETE, and answer 404 to its id from then on. Or answer DELETE with 405.", probe: inSession(probeDelete),
	}}
	for i := range rules {
		rules[i].Over, rules[i].Before, rules[i].Page = overStreamable, revision.V20260728, "basic/transports#session-management"
	}
	return rules
}

func inSession(run func(*probe)) func(*probe) {
	return func(p *probe) {
		if p.run.client.Info().SessionID == "" {
			p.skip("The server does not use session ids.")
			return
		}
		run(p)
	}
}

// judgeSessionID does not quote the id, which may be all that a stranger needs to use the session.
func judgeSessionID(s *ruleState, id string) {
	for _, r := range id {
		if (r <= ' ' || r > '~') && id != redact.Masked {
			s.fault("The session id has the character %q.", r)
			return
		}
	}
}

// similarSessionID returns an id of the same form that nobody has, since a server may refuse one of
// another form with 400 before it looks it up.
func similarSessionID(id string) string {
	const kept = "4189ab" // a UUID's version and variant
	other := strings.Map(func(r rune) rune {
		switch {
		case strings.ContainsRune(kept, r):
			return r
		case r == '0':
			return '7'
		case r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z':
			return '0'
		}
		return r
	}, id)
	// A short id is probably a counter, so a similar id may belong to a real session.
	if other == id || len(id) < 16 {
		return "00000000-0000-4000-8000-000000000000"
	}
	return other
}

func probeDelete(p *probe) {
	switch deleted := p.send(transport.RawRequest{Method: http.MethodDelete, HeadOnly: true}); {
	case deleted.Status == http.StatusMethodNotAllowed:
		p.skip("The server does not let clients end sessions.")
	case deleted.Status/100 != 2:
		p.warn("DELETE got %s; expected a 2xx status or 405.", p.describe(deleted)).Title = "DELETE neither ends the session nor gets 405."
	default:
		a := p.send(transport.RawRequest{Body: p.run.harmlessRequest().Raw})
		p.expectStatus(fmt.Sprintf("DELETE got HTTP %d, and then a request in that session", deleted.Status), a, http.StatusNotFound)
	}
}
