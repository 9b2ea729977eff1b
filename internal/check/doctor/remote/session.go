package remote

import (
	"context"
	"net/http"
	"regexp"
	"sync"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
)

// sessionTries are enough for a balancer that chooses between two instances by chance, or among eight in turn.
const sessionTries = 8

func usesSession(client *mcp.Client) bool {
	return client.Info().SessionID != "" || client.Info().Transport == transcript.SSE
}

// tally counts the answers to the same request in one session.
type tally struct {
	accepted, refused int
	refusal           answer
	entries           []string
}

func (t *tally) add(a answer) {
	switch {
	case a.refusesSession():
		t.refused, t.refusal = t.refused+1, a
	case a.status/100 == 2:
		t.accepted++
	default:
		return
	}
	t.entries = append(t.entries, a.entries...)
}

func (p *prober) trySession(ctx context.Context, client *mcp.Client) (t tally) {
	p.Progress.Say("Using the same session several times, on new connections")
	for try := 0; try < sessionTries && t.accepted+t.refused == try; try++ {
		t.add(p.ping(ctx, client, nil))
	}
	return t
}

func (p *prober) tryOwnSession(ctx context.Context, client *mcp.Client) (finding.Finding, bool) {
	if client.Info().Revision.Stateless {
		return finding.Finding{}, false
	}
	return p.trySession(ctx, client).explain(usesSession(client))
}

var headerMissing = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)missing session.?id|session.?id (?:header )?(?:is )?(?:required|missing)|requires an mcp-session-id`)
})

// explain reports false if the session was never refused.
func (t tally) explain(hasSession bool) (f finding.Finding, found bool) {
	switch {
	case t.refused == 0:
		return f, false
	case t.accepted > 0:
		f = notShared.Finding(t.entries, "Of %d requests in one session, the server accepted %d, and each of the others %s. So they reach several instances, and only one has the session.",
			t.accepted+t.refused, t.accepted, t.refusal)
	case !hasSession:
		f = t.refusal.finding(sessionHeaderLost, "The server wants a session, but its answer to initialize came without that header.")
	case headerMissing().MatchString(t.refusal.text):
		f = t.refusal.finding(sessionHeaderLost, "It was sent with that header, and the server says that it has none.")
	default:
		f = notKept.Finding(t.entries, "Each of %d requests in a new session %s. Either each request gets a new process or transport, or a proxy drops Mcp-Session-Id.", t.refused, t.refusal)
	}
	f.Excerpt = pageTitle(t.refusal.text)
	f.Breaks = clients.Breaks(clients.Fault{Code: "session-lost", Method: mcp.Tools.Method})
	return f, true
}

// explainSession takes a request whose session was refused. That may be an old session, which says little of a new one.
func (p *prober) explainSession(ctx context.Context, client *mcp.Client, refusal answer) (f finding.Finding, found bool) {
	own := p.trySession(ctx, client)
	if own.accepted > 0 && own.refused == 0 {
		return f, false
	}
	if own.accepted > 0 || !usesSession(client) {
		return own.explain(usesSession(client))
	}
	options := p.Options
	options.OnEvent, options.Ask, options.NoStream, options.Separate = nil, nil, true, true
	fresh, err := p.Conn.Open(ctx, options)
	if err != nil {
		return f, false
	}
	defer fresh.Close()
	if f, found := p.trySession(ctx, fresh).explain(usesSession(fresh)); found {
		return f, true
	}
	return refusal.finding(sessionEnded, "A new session, opened as a test, works."), ctx.Err() == nil
}

// trySecondConnection opens another connection beside a client's.
func (p *prober) trySecondConnection(ctx context.Context, client *mcp.Client) (f finding.Finding, found bool) {
	if client.Info().Revision.Stateless {
		return f, false
	}
	p.Progress.Say("Opening a second connection")
	if client.Info().Transport == transcript.SSE {
		_ = p.dialSSE(ctx, nil) // what counts is what it does to the first
		if first := p.ping(ctx, client, nil); first.reply == nil && ctx.Err() == nil {
			return oneSession.Finding(first.entries, "After a second connection was opened, the first got no more replies."), true
		}
		return f, false
	}
	second := p.handshake(ctx, p.url, nil)
	if sent := second.header.Values(transcript.SessionHeader); len(sent) > 1 {
		f = headerRepeated.Finding(second.entries, "The answer to initialize has it %d times. mcpscope uses the first. The clients for Node and Python join them with a comma, and the server does not know that session.", len(sent))
		return f, true
	}
	f, _ = second.explain(nil)
	if f.Code == oneSession.Code || second.status == http.StatusInternalServerError || second.failed == transport.Dropped {
		return second.finding(oneSession, "It was the handshake of a second connection, while the first was open."), true
	}
	return f, false
}
