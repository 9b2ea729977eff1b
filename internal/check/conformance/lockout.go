package conformance

import (
	"net/http"
	"slices"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/oauth"
	"mcpscope/internal/transcript/redact"
)

// lockedOut notes a refusal of authorization, and diagnoses it. wholly says that not even the
// handshake was let through.
func (r *run) lockedOut(refusal *transport.Error, wholly bool) {
	if len(r.findings[codeLockedOut]) > 0 {
		return
	}
	s, cause := r.scene(codeLockedOut, refusal.Entries), refusal.Message
	switch sent := r.hasCredentials(); {
	case sent && wholly:
		s.fault("%s The credentials that were sent were refused, so nothing was checked.", cause)
	case sent && refusal.Status == http.StatusUnauthorized:
		s.fault("%s The credentials that were sent were refused, so some rules were skipped.", cause)
	case sent:
		s.risk("%s The credentials do not cover every request, so some rules were skipped.", cause)
	default:
		s.risk("%s No token was given, so the rules that need one were skipped.", cause)
	}
	r.keep(s)
	r.diagnosis = r.conn.Diagnose(r.ctx, oauth.AnswerOf(refusal))
}

func (r *run) hasCredentials() bool {
	for name, values := range r.target.Target.Header {
		if redact.IsSecretName(name) && slices.ContainsFunc(values, func(v string) bool { return v != "" }) {
			return true
		}
	}
	if address := r.target.Target.URL; redact.URL(address) != address {
		return true
	}
	return r.target.Auth != nil && r.target.Auth.Authorization(r.ctx) != ""
}
