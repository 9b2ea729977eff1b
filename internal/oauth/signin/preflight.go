package signin

import (
	"context"
	"crypto/rand"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/oauth"
	"mcpscope/internal/target"
)

// preflight asks the authorization endpoint whether it takes the client and its redirect URI, before a browser is sent
// to a page from which it would never come back. With ports, it also tries whether a loopback redirect may have any port.
func (t *Attempt) preflight(ctx context.Context, ports bool) *oauth.Fault {
	g := t.grant
	answer := t.tryRedirect(ctx, g.RedirectURI)
	fault := g.Server.AuthorizationFault(answer, g.RedirectURI, g.Client.Origin == Dynamic)
	redirect, err := url.Parse(g.RedirectURI)
	switch {
	case err != nil || redirect.Scheme != "http" || !target.IsLoopback(redirect.Hostname()):
	case answer.RefusesRedirect():
		t.varyRedirect(ctx, *redirect, fault)
	case ports && answer.AcceptsRequest():
		t.tryOtherPort(ctx, *redirect)
	}
	return fault
}

// tryRedirect sends an authorization request whose code, if one is issued, nobody can redeem.
func (t *Attempt) tryRedirect(ctx context.Context, redirectURI string) *oauth.Answer {
	return oauth.TryAuthorization(ctx, t.account.conn.HTTP, t.grant.authorizationURL(redirectURI, rand.Text(), rand.Text()+rand.Text()))
}

// varyRedirect looks for a spelling of a refused loopback URI that is accepted, and makes the fault more exact.
func (t *Attempt) varyRedirect(ctx context.Context, refused url.URL, fault *oauth.Fault) {
	portless, renamed := refused, refused
	portless.Host = strings.TrimSuffix(refused.Host, ":"+refused.Port())
	if answer := t.tryRedirect(ctx, portless.String()); answer.AcceptsRequest() {
		fault.Finding = oauth.NewFinding("redirect-port-fixed", slices.Concat(fault.Entries, answer.Entries),
			"%s\nThe same request with %s is accepted.", fault.Detail, &portless)
		return
	}
	name := "localhost"
	if refused.Hostname() == name {
		name = "127.0.0.1"
	}
	renamed.Host = net.JoinHostPort(name, refused.Port())
	if answer := t.tryRedirect(ctx, renamed.String()); answer.AcceptsRequest() {
		fault.Detail += "\nThe same request with " + renamed.String() + " is accepted."
		fault.Fix = "Allow both names of the loopback address, or give " + renamed.Host + " in --redirect."
		return
	}
	fault.Notes = append(fault.Notes, "If the registered URI differs only in its port, the authorization server is wrong: RFC 8252 §7.3 allows any port on loopback.")
}

// tryOtherPort adds a warning if only the registered port is accepted. No request goes to the other port.
func (t *Attempt) tryOtherPort(ctx context.Context, accepted url.URL) {
	other, port := accepted, "49152"
	if accepted.Port() == port {
		port = "49153"
	}
	other.Host = net.JoinHostPort(accepted.Hostname(), port)
	answer := t.tryRedirect(ctx, other.String())
	if answer.Status != http.StatusBadRequest && !answer.RefusesRedirect() {
		return
	}
	f := oauth.NewFinding("redirect-port-fixed", answer.Entries, "The redirect URI %s is accepted, and %s is not. %s\n"+
		"This sign-in works. A client that comes back on another port than it registered is stopped.", &accepted, &other, answer.Reason())
	f.Status = finding.Warn
	t.Warnings = append(t.Warnings, f.Masked(t.account.conn.HTTP.Recorder().Scrub))
}
