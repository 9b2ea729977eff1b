package auth

import (
	"context"
	"slices"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/oauth"
	"mcpscope/internal/oauth/signin"
)

func isTokenOK(f finding.Finding) bool { return f.Code == "token-ok" }

func (d *Diagnosis) acceptedToken() bool {
	return d != nil && slices.ContainsFunc(d.Report.Findings, isTokenOK)
}

// expiredGrant returns the stored token if it is the one that is sent and it has expired, or else nil.
func (s *State) expiredGrant() *signin.Grant {
	conn, _ := s.server.Current()
	if conn != nil && conn.Profile().Target.Header.Get("Authorization") != "" {
		return nil
	}
	grant, _ := s.Grant()
	if grant == nil || !grant.Expired() {
		return nil
	}
	return grant
}

// Recheck asks the server whether it still accepts the token that the last diagnosis found good, since nobody
// tells a client of a revocation. If it does not, the next diagnosis is a new one.
func (s *State) Recheck(ctx context.Context) {
	s.mu.Lock()
	last, stale := s.diagnosis, s.stale
	s.mu.Unlock()
	// To send a token that has expired would renew it, and a look at the page must not do that.
	if stale || !last.acceptedToken() || s.expiredGrant() != nil {
		return
	}
	conn, err := s.prepare()
	if err != nil {
		return
	}
	defer conn.Close()
	if conn.Account().TokenRefused(ctx) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.stale = true
	}
}

// withExpiry returns d, or a copy that says so if the token that d found good has expired.
func (s *State) withExpiry(d *Diagnosis) *Diagnosis {
	if !d.acceptedToken() {
		return d
	}
	grant := s.expiredGrant()
	if grant == nil {
		return d
	}
	f := oauth.NewFinding("token-expired", nil, "It expired at %s.", grant.Expires.Format(time.RFC3339))
	f.Fix = "Sign in again, since there is no refresh token."
	if grant.Renewable() {
		f.Status, f.Fix = finding.Warn, "Refresh it now, or let the next request do that."
	}
	report, details, expired := *d.Report, *d.Diagnosis, *d
	report.Steps, report.Findings = slices.Clone(report.Steps), slices.DeleteFunc(slices.Clone(report.Findings), isTokenOK)
	oauth.Extend(&report, f)
	details.Report, expired.Diagnosis = &report, &details
	return &expired
}
