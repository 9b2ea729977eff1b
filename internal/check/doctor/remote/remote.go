// Package remote names the root causes of a server that has a URL: the network, TLS, the path, and what stands in front of it.
package remote

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/gateway"
)

func pinnedTransport(a cause.Attempt) string {
	return cmp.Or(a.Options.Transport, a.Conn.Options().Target.Transport)
}

// Open makes the handshake. If an HTTP+SSE stream stays silent for a reason that can be shown, it gives up early, with a *cause.Error.
func Open(ctx context.Context, a cause.Attempt) (*mcp.Client, error) {
	if pinnedTransport(a) != target.SSE {
		return a.Conn.Open(ctx, a.Options)
	}
	return cause.OpenWatched(ctx, a.Conn, a.Options, func(ctx context.Context) (f finding.Finding, found bool) {
		if !transport.Sleep(ctx, answerWait) {
			return f, false
		}
		ctx, p := transcript.WithPurpose(ctx, transcript.Check), newProber(a, nil)
		if f, found := p.tryOtherTransport(ctx, nil); found {
			return f, true
		}
		// Without a proxy, a slow server looks the same.
		f, found = p.explainHeldStream(ctx)
		return f, found && (f.Code == streamCompressed.Code || gateway.ProxyOf(p.anyAnswer(ctx).header.Get).Name != "")
	})
}

// Explain returns the root cause of a failure, in the handshake or later. It leaves a refusal of the credentials to
// package access, unless that comes from something in front of the server.
func Explain(ctx context.Context, f cause.Failure) (root finding.Finding, found bool) {
	p, failure, got := newProber(f.Attempt, f.Client), f.Transport(), answerOfFailure(f)
	noResponse := networkKinds[failure.Kind] != nil || failure.Kind == transport.Blocked
	endless := failure.Kind == transport.Limit && len(failure.Entries) > max(f.Conn.Options().Limits.Redirects, longestChain)
	if f.Client == nil && !failure.BadEndpoint && (failure.Kind == transport.Redirect || failure.Landed != "" || endless || noResponse && len(failure.Entries) > 1) {
		if root, found := p.explainRedirected(ctx, endless); found {
			if endless {
				root.Detail += "\n" + failure.Message
			}
			return root, true
		}
	}
	switch {
	case failure.BadEndpoint:
		root = badEndpoint.Finding(failure.Entries, "%s", strings.TrimPrefix(failure.Message, "Refused: "))
		root.Fix = failure.Fix
		return root, true
	case failure.Suggest != "" && failure.Kind != transport.Redirect:
		return foundAt(failure.Suggest, failure.Entries, failure.Message), true
	}
	if root, found := p.explainNetwork(ctx, failure); found {
		return root, true
	}
	if f.Client == nil {
		return p.explainHandshake(ctx, failure, got)
	}
	return p.explainRequest(ctx, f, got)
}

func (p *prober) explainHandshake(ctx context.Context, failure transport.Error, got answer) (root finding.Finding, found bool) {
	if got.status == http.StatusNotAcceptable || got.status == http.StatusBadRequest && strings.Contains(strings.ToLower(got.text), "accept") {
		if root, found := p.tryHeaders(ctx, got); found {
			return root, true
		}
	}
	if root, found := got.explain(nil); found {
		return root, true
	}
	if failure.Kind == transport.SessionExpired || got.refusesSession() && pinnedTransport(p.Attempt) != target.SSE && p.handshake(ctx, p.url, nil).succeeded() {
		return got.finding(notKept, "It was the first after the handshake. Either the instances of the server do not share their sessions, or it keeps none."), true
	}
	if root, found := got.explainClosedTransport(); found {
		return root, true
	}
	if failure.Kind == transport.Unauthorized && (got.status != http.StatusForbidden || got.header.Get("WWW-Authenticate") != "") {
		return root, false
	}
	if root, found := p.tryHeaders(ctx, got); found {
		return root, true
	}
	if failure.Kind == transport.Unauthorized {
		return got.explainStockRefusal()
	}
	if root, found := p.tryOtherTransport(ctx, got.entries); found {
		return root, true
	}
	wrongPlace := slices.Contains([]int{http.StatusNotFound, http.StatusMethodNotAllowed}, got.status) || failure.Kind == transport.Unreadable && strings.HasPrefix(got.text, "<")
	if (wrongPlace || got.status == http.StatusBadRequest) && pinnedTransport(p.Attempt) == "" || failure.Kind == transport.Timeout && pinnedTransport(p.Attempt) == target.SSE {
		if root, found := p.explainHeldStream(ctx); found {
			return root, true
		}
	}
	switch {
	case wrongPlace:
		return p.explainWrongPlace(ctx, failure, got), true
	case failure.Kind == transport.Dropped:
		return p.explainDropped(ctx, failure, got)
	case failure.Kind == transport.Timeout && ctx.Err() == nil:
		return p.explainUnanswered(ctx, failure), true
	case got.status >= http.StatusInternalServerError:
		return explainServerError(got, true), true
	}
	return root, false
}

// explainDropped sends the handshake again, since some servers close a connection after each of their own errors.
func (p *prober) explainDropped(ctx context.Context, failure transport.Error, got answer) (finding.Finding, bool) {
	if again := p.handshake(ctx, p.url, nil); again.status >= http.StatusInternalServerError {
		return explainServerError(again, true), true
	}
	if p.anyAnswer(ctx).failed != transport.Dropped {
		return finding.Finding{}, false
	}
	return closedAtOnce.Finding(got.entries, "%s The same happens to a request that has nothing to do with MCP.", failure.Message), true
}

// explainWrongPlace searches near the URL, which the handshake has done already unless HTTP+SSE was pinned.
func (p *prober) explainWrongPlace(ctx context.Context, failure transport.Error, got answer) finding.Finding {
	if pinnedTransport(p.Attempt) == target.SSE {
		address := transport.Search(ctx, p.optionsFor(p.url, nil), transport.RawRequest{Body: mcp.PlainInitialize().Raw})
		if address != "" && address != p.url.String() {
			f := foundAt(address, got.entries, failure.Message)
			f.Fix += " Leave the transport on auto."
			return f
		}
	}
	f := noEndpoint.Finding(got.entries, "%s", failure.Message)
	f.Excerpt, f.Remedy.Choice = pageTitle(got.text), finding.ChooseURL
	return f
}

// tryOtherTransport takes a handshake that has failed on a transport that the user chose.
func (p *prober) tryOtherTransport(ctx context.Context, entries []string) (f finding.Finding, found bool) {
	switch pinnedTransport(p.Attempt) {
	case target.HTTP:
		p.Progress.Say("Trying HTTP+SSE")
		f, found = wrongTransport.Finding(entries, "Streamable HTTP fails at this URL, and the older HTTP+SSE works."), p.dialSSE(ctx, nil) == nil
		f.Remedy = finding.Remedy{Choice: finding.ChooseTransport, Value: target.SSE}
	case target.SSE:
		p.Progress.Say("Trying Streamable HTTP")
		f, found = wrongTransport.Finding(entries, "HTTP+SSE fails at this URL, and Streamable HTTP works."), p.handshake(ctx, p.url, nil).succeeded()
		f.Remedy = finding.Remedy{Choice: finding.ChooseTransport, Value: target.HTTP}
	}
	f.Fix = `Choose the transport ` + f.Remedy.Value + `. In a client's config, that is "type": "` + f.Remedy.Value + `".`
	return f, found
}

func (p *prober) explainUnanswered(ctx context.Context, failure transport.Error) finding.Finding {
	f := postUnanswered.Finding(failure.Entries, "%s A request that needs no work got no answer either.", failure.Message)
	f.Remedy.Choice = finding.ChooseTimeout
	if other := p.anyAnswer(ctx); other.status != 0 {
		f.Detail = failure.Message + " Another request is answered at once."
		f.Fix = "Look at the server's log. The usual causes are a handler that waits for a body which a middleware has read, and a proxy that holds back a stream which the server leaves open."
	}
	return f
}

func explainServerError(got answer, inHandshake bool) finding.Finding {
	f := got.finding(serverError, "")
	if inHandshake && got.header.Get("Server") == "uvicorn" && got.text == http.StatusText(http.StatusInternalServerError) {
		f.Fix += ` If that says "Task group is not initialized", the MCP app is mounted without its lifespan: pass that to the outer app.`
	}
	return f
}

func (p *prober) explainRequest(ctx context.Context, f cause.Failure, got answer) (root finding.Finding, found bool) {
	if got.refusesSession() && !f.Client.Info().Revision.Stateless {
		return p.explainSession(ctx, f.Client, got)
	}
	// An error of a tool or of a list may quote anything.
	if got.status == 0 && got.reply != nil && f.Request.Method != mcp.Tools.Method {
		return root, false
	}
	if got.failed == transport.Dropped || got.status == http.StatusBadGateway || got.failed == transport.Timeout && got.silent > 0 || got.failed == transport.Limit && got.silent > 0 {
		if root, found := p.explainCut(ctx, f, got); found || got.status == http.StatusBadGateway {
			return root, found
		}
	}
	if root, found := got.explain(nil); found {
		return root, true
	}
	if got.status < http.StatusInternalServerError {
		return root, false
	}
	root = explainServerError(got, false)
	if !usesSession(f.Client) && p.ping(ctx, f.Client, nil).status == got.status && p.handshake(ctx, p.url, nil).status == got.status {
		root = got.finding(oneSession, "The first handshake was answered. Each request after it fails, even a new handshake.")
	}
	return root, true
}

// Vary looks for the faults that one handshake of ours gets past. It stops at the first that fails.
func Vary(ctx context.Context, a cause.Attempt, client *mcp.Client) []finding.Finding {
	p := newProber(a, client)
	return p.vary(ctx, client, p.tryOwnSession, p.tryAgents, p.trySecondConnection, p.tryCompression)
}

// VarySession is Vary for the session alone.
func VarySession(ctx context.Context, a cause.Attempt, client *mcp.Client) []finding.Finding {
	p := newProber(a, client)
	return p.vary(ctx, client, p.tryOwnSession)
}

func (p *prober) vary(ctx context.Context, client *mcp.Client, tries ...func(context.Context, *mcp.Client) (finding.Finding, bool)) (found []finding.Finding) {
	// A server that answers no ping would make each experiment wait, and show nothing.
	if first := p.ping(ctx, client, nil); first.reply == nil && !first.refusesSession() {
		return nil
	}
	for _, try := range tries {
		f, faulty := try(ctx, client)
		if p.limited {
			break // a refusal now shows nothing but that
		}
		if faulty && ctx.Err() == nil {
			found = append(found, f)
		}
		if faulty && f.Status == finding.Fail {
			break
		}
	}
	return found
}
