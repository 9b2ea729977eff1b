package connect

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/oauth"
	"mcpscope/internal/oauth/signin"
)

// ClientDocumentPath is where the console serves its client metadata document.
const ClientDocumentPath = "/oauth/client.json"

// ErrNoOAuth is the error for OAuth on a connection that has no URL.
var ErrNoOAuth = errors.New("OAuth is for servers with a URL; a process takes its credentials from its variables")

func (c *Connection) prepareAccount() {
	c.account = signin.NewAccount(c.oauthOptions(), c.policy.Tokens())
	// An authorization server must be able to fetch the document, and accepts only https.
	if public := c.policy.settings.PublicURL; c.policy.owner != "" && strings.HasPrefix(public, "https://") {
		c.account.DocumentURL = public + ClientDocumentPath
	}
	c.options.Auth = c.account
}

// oauthOptions leaves out a token of the operator's, since a diagnosis quotes the claims of the one it gets.
func (c *Connection) oauthOptions() mcp.Options {
	o, t := c.options, c.profile.Target
	typedByUser := t.Name == "" && o.Target.Header.Get("Authorization") == t.Header.Get("Authorization")
	if !c.policy.trusted && !typedByUser {
		o.Target.Header = o.Target.Header.Clone()
		o.Target.Header.Del("Authorization")
	}
	return o
}

// Account returns the user's OAuth account at the server, or nil for a process. The clients send its
// token, unless the target has an Authorization header.
func (c *Connection) Account() *signin.Account { return c.account }

// Diagnose names the cause of a refusal that one of the connection's clients got.
func (c *Connection) Diagnose(ctx context.Context, refusal *oauth.Answer) *finding.Report {
	return oauth.Diagnose(ctx, oauth.Options{Connection: c.oauthOptions(), Refusal: refusal})
}

// BeginSignIn starts a sign-in that a browser will finish. If the attempt has a URL and callback is
// nil, the browser must go there. Otherwise callback is the authorization response.
func (c *Connection) BeginSignIn(ctx context.Context, request signin.Request) (attempt *signin.Attempt, callback url.Values, err error) {
	if err := c.checkSignIn(request.Choices.Overrides); err != nil {
		return nil, nil, err
	}
	attempt, err = c.account.Begin(ctx, request)
	if err != nil || attempt.URL == "" || c.profile.Demo == "" || c.policy.Allows(ReachLoopback) {
		return attempt, nil, err
	}
	// The browser cannot reach the demo's port, so the console gives the consent.
	consent := oauth.Send(transport.WithoutRedirects(ctx), c.options.HTTP, http.MethodGet, attempt.URL, nil, nil)
	back, err := url.Parse(consent.Header.Get("Location"))
	if err != nil {
		return nil, nil, err
	}
	return attempt, back.Query(), nil
}

func (c *Connection) checkSignIn(o oauth.Overrides) error {
	resource := oauth.Canonical(c.profile.Target.URL)
	inResource := func(secret string) bool { return secret != "" && strings.Contains(resource, secret) }
	switch {
	case c.account == nil:
		return ErrNoOAuth
	case c.operatorsServer() && o.Pointer+o.Issuer+o.Token+o.Registration != "":
		// This connection may dial private addresses, so a visitor's URLs must not be fetched through it.
		return ErrOverrides
	case !c.policy.trusted && slices.ContainsFunc(c.profile.Hidden, inResource):
		return ErrSecretURL
	}
	return nil
}
