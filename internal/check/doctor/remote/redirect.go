package remote

import (
	"context"
	"net/http"
	"net/url"
	"regexp"
	"sync"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript/redact"
)

// longestChain is the most redirects that a working set-up is supposed to have.
const longestChain = 4

var loginPath = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:^|[/._-])(?:log-?in|sign[_-]?in|sso|saml2?|authorize|auth)(?:$|[/.?_-])|[?&](?:next|rd|redirect(?:_to|_uri)?|return_?(?:to|url))=`)
})

// location returns where a redirect leads, or nil for any other answer.
func (a answer) location(from *url.URL) *url.URL {
	to, err := from.Parse(a.header.Get("Location"))
	if a.status/100 != 3 || err != nil || a.header.Get("Location") == "" {
		return nil
	}
	return to
}

// explainRedirect reports false for a redirect that keeps the request and the origin.
func (a answer) explainRedirect(from *url.URL) (f finding.Finding, found bool) {
	to := a.location(from)
	if to == nil {
		return f, false
	}
	if f, found := a.explainGateway(); found {
		return f, true
	}
	shown := redact.URL(to.String())
	upgraded := from.Scheme == "http" && to.Scheme == "https" && from.Hostname() == to.Hostname()
	switch keepsPost := a.status == http.StatusTemporaryRedirect || a.status == http.StatusPermanentRedirect; {
	case to.String() == from.String():
		f = a.finding(redirectLoop, "It leads to the same URL.")
	case loginPath().MatchString(to.RequestURI()) && !loginPath().MatchString(from.RequestURI()):
		f = a.finding(loginPage, "It leads to %s.", shown)
	case !target.SameOrigin(from, to) && !upgraded && (from.Scheme == "https" && to.Scheme == "http" || from.Hostname() == to.Hostname() || target.IsLoopback(to.Hostname())):
		f = a.finding(leavesOrigin, "It leads to %s, which a client refuses or cannot reach, and where no credentials follow.", shown)
	case !keepsPost:
		f = a.finding(losesPost, "It leads to %s, and the message is lost on the way.", shown)
		f.Remedy = finding.Remedy{Choice: finding.ChooseURL, Value: shown}
	case !target.SameOrigin(from, to):
		f = foundAt(to.String(), a.entries, "The request "+a.String()+". It leads to another origin, where no credentials follow.")
	default:
		return f, false
	}
	f.Excerpt = ""
	return f, true
}

// explainRedirected looks at the first hop of a request that failed after a redirect.
func (p *prober) explainRedirected(ctx context.Context, endless bool) (f finding.Finding, found bool) {
	p.Progress.Say("Sending the handshake without following its redirect")
	direct := transport.WithoutRedirects(ctx)
	first := p.handshake(direct, p.url, nil)
	to := first.location(p.url)
	if to != nil && endless {
		return first.finding(redirectLoop, "It leads to %s, and on from there.", redact.URL(to.String())), true
	}
	f, found = first.explainRedirect(p.url)
	if f.Code != leavesOrigin.Code {
		return f, found
	}
	// Frameworks redirect to add or remove a slash, so the other path may need no redirect.
	same := *p.url
	same.Path, same.RawPath = to.Path, ""
	if p.handshake(direct, &same, nil).reachedServer() {
		f.Remedy = finding.Remedy{Choice: finding.ChooseURL, Value: redact.URL(same.String())}
		f.Fix = "Use " + f.Remedy.Value + ", which is answered without a redirect. " + f.Fix
	}
	return f, true
}
