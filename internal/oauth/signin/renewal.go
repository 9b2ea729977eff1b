package signin

import (
	"context"
	"errors"
	"slices"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/oauth"
)

// noteRefusal records a fault after which the same renewal would be refused again, and reports whether g has changed.
func (g *Grant) noteRefusal(code string, fault *oauth.Fault) bool {
	switch {
	case fault.Code == "client-secret-refused":
		g.Client.Secret, g.Choices.ClientSecret = "", ""
	case fault.Code != "client-forgotten" && fault.Code != "refresh-wrong-error" && code != "invalid_client" && code != "invalid_grant":
		return false
	}
	g.Refresh, g.Refused = "", &fault.Finding
	return true
}

// forgetRefusedSecret removes a secret that a sign-in was refused for from the stored grant, if that has the same one.
func (a *Account) forgetRefusedSecret(ctx context.Context, client Client, code string, err error) {
	fault, ok := errors.AsType[*oauth.Fault](err)
	if !ok || fault.Code != "client-secret-refused" {
		return
	}
	// If this fails, the secret is refused once more.
	_, _ = a.update(ctx, func(g *Grant) (bool, error) {
		return g.Client.ID == client.ID && g.Client.Secret == client.Secret && g.noteRefusal(code, fault), nil
	})
}

// NeedsSecret reports whether the client's secret was refused, and so must be given again.
func (g *Grant) NeedsSecret() bool {
	return g.Refused != nil && g.Refused.Code == "client-secret-refused"
}

// outagePause is how long requests do not wait again for an authorization server that did not answer.
const outagePause = 30 * time.Second

func (a *Account) noteOutage(err error, waited time.Duration) {
	if fault, ok := errors.AsType[*oauth.Fault](err); ok && fault.Code == "as-down" && waited >= requestTimeout {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.pausedUntil = time.Now().Add(outagePause)
	}
}

func (a *Account) paused() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return time.Now().Before(a.pausedUntil)
}

// missingRefresh returns the warning for a token that expires and came without a refresh token.
func (g *Grant) missingRefresh() (f finding.Finding, found bool) {
	if g.Renewable() || g.Refused != nil || g.Expires.IsZero() {
		return f, false
	}
	const scope = "offline_access"
	f = oauth.NewFinding("refresh-token-missing", nil, "The token lasts %s. ", g.Expires.Sub(g.Issued).Round(time.Second))
	switch {
	case slices.Contains(g.Requested, scope):
		f.Detail += "The sign-in asked for offline_access."
	case slices.Contains(g.Server.Scopes, scope):
		f.Detail += "The authorization server offers offline_access, and the sign-in did not ask for it."
		f.Fix = "Add offline_access to the scopes with --scope. Clients add it themselves only if the MCP server names a scope of its own."
	default:
		f.Detail += "offline_access is not in the authorization server's scopes_supported, so clients do not ask for it."
		f.Fix = "List offline_access in the authorization server's scopes_supported, or issue refresh tokens without that scope."
	}
	if len(g.Server.Grants) > 0 && !slices.Contains(g.Server.Grants, "refresh_token") {
		f.Fix += " Also add refresh_token to grant_types_supported."
	}
	return f, true
}

// TryRenewal renews the attempt's token, and sends the new one to the server. A refusal of either is an *oauth.Fault.
func (t *Attempt) TryRenewal(ctx context.Context) error {
	renewed, err := t.account.renew(ctx, t.grant.Access)
	if err != nil {
		return err
	}
	t.grant = renewed
	_, err = t.Try(ctx)
	return err
}

// TryDeadRefresh sends a made-up refresh token, and returns a warning if its answer would not make a client sign in again.
func (t *Attempt) TryDeadRefresh(ctx context.Context) (warning finding.Finding, found bool) {
	a, g := t.account, t.grant
	if g.Choices.Machine {
		return warning, false
	}
	form := g.renewal()
	form.Set("refresh_token", "mcpscope-made-up-refresh-token")
	g.addTarget(form)
	answer, err := a.post(ctx, g, g.Server.Token, form)
	if err != nil {
		return warning, false
	}
	warning, found = oauth.DeadRefreshFault(answer)
	return warning.Masked(a.conn.HTTP.Recorder().Scrub), found
}
