package signin

import (
	"context"
	"errors"
	"strings"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/oauth"
)

// TokenRefused sends the token that Examine judges, and reports whether the server refuses it.
func (a *Account) TokenRefused(ctx context.Context) bool {
	authorization := a.conn.Target.Header.Get("Authorization")
	if authorization == "" {
		authorization = a.Authorization(ctx)
	}
	ctx, cancel := oauth.WithTimeout(ctx, oauth.DefaultTimeout)
	defer cancel()
	answer := oauth.Probe(ctx, a.conn, authorization)
	return answer.Refused() || answer.Err != nil && answer.Err.Kind == transport.Unauthorized
}

// Examine diagnoses the account's server. The stored token is judged with the chain, unless the
// user gave an Authorization header, and the report names the choices that were used to get it.
func (a *Account) Examine(ctx context.Context, opts oauth.Options) *oauth.Diagnosis {
	opts.Connection = a.conn
	if opts.Refusal == nil {
		opts.Refusal = a.Refusal()
	}
	g, err := a.Grant()
	stored := g != nil && a.conn.Target.Header.Get("Authorization") == ""
	if stored {
		opts.Connection.Auth, opts.Scopes = a, g.Scopes
	}
	d := oauth.Examine(ctx, opts)
	if err != nil {
		d.Report.Notes = append(d.Report.Notes, "The stored token was not tried: "+err.Error())
	}
	if !stored {
		return d
	}
	if chosen := g.Choices.Describe(); len(chosen) > 0 {
		d.Report.Notes = append(d.Report.Notes, "The token was obtained with these choices, which other clients may not offer: "+strings.Join(chosen, "; ")+".")
	}
	if fault, ok := errors.AsType[*oauth.Fault](a.LastError()); ok {
		oauth.Extend(d.Report, fault.Finding)
	}
	return d
}
