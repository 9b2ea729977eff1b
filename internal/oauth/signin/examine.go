package signin

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"mcpscope/internal/finding"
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
		opts.Connection.Auth, opts.Issue = a, func() oauth.Issue {
			// The diagnosis may have renewed the token.
			latest, _ := a.Grant()
			g = cmp.Or(latest, g)
			return g.issue()
		}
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
	if f, found := a.renewalFault(g, d.Report); found {
		oauth.Extend(d.Report, f)
	}
	return d
}

// renewalFault says why a token is not renewed.
func (a *Account) renewalFault(g *Grant, report *finding.Report) (finding.Finding, bool) {
	if fault, ok := errors.AsType[*oauth.Fault](a.LastError()); ok {
		return fault.Finding, true
	}
	if g.Refused == nil {
		return g.missingRefresh()
	}
	f := *g.Refused
	f.Entries = nil // they may be in another transcript
	if slices.ContainsFunc(report.Findings, func(f finding.Finding) bool { return f.Code == "token-ok" }) {
		f.Status, f.Notes = finding.Warn, append(f.Notes, "The token works until it expires.")
	}
	return f, true
}
