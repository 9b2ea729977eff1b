package signin

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"mcpscope/internal/oauth"
)

// explainTokenFault explains an answer without a token. Where that is ambiguous, it sends the same request to the same
// endpoint in another way. A token that it gets so is not used, since no other client would get it.
func (a *Account) explainTokenFault(ctx context.Context, g *Grant, form url.Values, refusal *oauth.Answer) *oauth.Fault {
	grantType := form.Get("grant_type")
	// A refresh that succeeded would use up the stored refresh token.
	if grantType != "refresh_token" {
		for _, experiment := range []func(context.Context, *Grant, url.Values, *oauth.Answer) *oauth.Fault{a.tryOtherMethod, a.tryJSON} {
			if fault := experiment(ctx, g, maps.Clone(form), refusal); fault != nil {
				return fault
			}
		}
	}
	fault := g.Server.TokenFault(refusal, oauth.TokenRequest{Grant: grantType, AuthMethod: g.Client.AuthMethod, Registered: g.Client.Origin == Dynamic})
	return g.withScopes(fault, refusal.JSON().Get("error").Text())
}

// withScopes names the scopes to which an error code refers, if it refers to any.
func (g *Grant) withScopes(fault *oauth.Fault, code string) *oauth.Fault {
	if code == "invalid_scope" {
		g.Server.NameUnofferedScopes(fault, g.Requested, g.Choices.Scope != "")
	}
	return fault
}

// tryOtherMethod moves the client's secret from the header to the body, or back.
func (a *Account) tryOtherMethod(ctx context.Context, g *Grant, form url.Values, refusal *oauth.Answer) *oauth.Fault {
	used, varied := g.Client.AuthMethod, *g
	other := map[string]string{oauth.AuthBasic: oauth.AuthPost, oauth.AuthPost: oauth.AuthBasic}[used]
	if other == "" || !refusal.MayRefuseClient() {
		return nil
	}
	varied.Client.AuthMethod = other
	answer, _ := a.post(ctx, &varied, g.Server.Token, form) // only signing a JWT can fail
	if !answer.GivesToken() {
		return nil
	}
	f := oauth.NewFinding("client-auth-mismatch", slices.Concat(refusal.Entries, answer.Entries),
		"POST %s with %s. %s\nThe same request with %s gets a token.", refusal.URL, used, refusal.Reason(), other)
	advertised := g.Server.AuthMethods
	switch {
	case g.Client.Origin != Dynamic && slices.Contains(advertised, other):
		// A client that was registered by hand may be limited to one of the methods.
		f.Title = "The token endpoint takes this client's secret only with " + other + "."
		f.Fix = "Choose " + other + " with --client-auth. For clients that choose " + used + " themselves, make the endpoint take that too, or stop advertising it."
	case len(advertised) == 0:
		f.Detail += "\nThe metadata lists no method, which stands for client_secret_basic."
		fallthrough
	default:
		f.Expected, f.Found = other, oauth.Quote(strings.Join(advertised, ", "))
		f.Fix = "Make the metadata and the endpoint agree: take " + used + " too, or list only " + other +
			" in token_endpoint_auth_methods_supported. Until then, choose " + other + " with --client-auth."
	}
	return &oauth.Fault{Finding: f}
}

// tryJSON sends the form's fields as a JSON object.
func (a *Account) tryJSON(ctx context.Context, g *Grant, form url.Values, refusal *oauth.Answer) *oauth.Fault {
	header := http.Header{"Content-Type": {"application/json"}}
	if !refusal.MayRefuseForm() || a.authenticate(g, form, header) != nil {
		return nil
	}
	fields := map[string]string{}
	for name := range form {
		fields[name] = form.Get(name)
	}
	body, _ := json.Marshal(fields) // strings cannot fail
	ctx, cancel := oauth.WithTimeout(ctx, requestTimeout)
	defer cancel()
	answer := oauth.Send(ctx, a.conn.HTTP, http.MethodPost, g.Server.Token, header, body)
	if !answer.GivesToken() {
		return nil
	}
	return &oauth.Fault{Finding: oauth.NewFinding("token-endpoint-not-form", slices.Concat(refusal.Entries, answer.Entries),
		"POST %s with a form. %s\nThe same fields as JSON get a token.", refusal.URL, refusal.Reason())}
}
