package oauth

import (
	"cmp"
	"strings"

	"mcpscope/internal/mcp/transport"
)

// TokenFault explains an answer of the token endpoint that holds no token.
func (s *Server) TokenFault(a *Answer) *Fault {
	f := NewFinding("token-request-refused", a.Entries, "POST %s. %s", a.URL, a.Reason())
	f.Fix = cmp.Or(errorFix(a.JSON().Get("error").Text()), f.Fix)
	switch {
	case a.failed(transport.TLS):
		f = NewFinding("tls", a.Entries, "%s: %s", a.URL, a.Err.Message)
		f.Group = StepToken
	case a.isDocument():
		f.Detail += " The answer has no usable access_token."
	}
	Advise(&f, s.Issuer)
	return &Fault{f}
}

// CallbackFault explains an authorization response that holds no code.
func (s *Server) CallbackFault(entries []string, code, description string) *Fault {
	f := NewFinding("authorization-refused", entries, "The callback has neither a code nor an error.")
	if code != "" {
		f.Detail, f.Fix = "The error is "+strings.TrimSuffix(Quote(code)+": "+Quote(description), ": "), cmp.Or(errorFix(code), f.Fix)
	}
	Advise(&f, s.Issuer)
	return &Fault{f}
}

// errorFix says what to do about an error code of RFC 6749 or RFC 8707.
func errorFix(code string) string {
	return map[string]string{
		"access_denied":          "Consent was refused, by the user or by a policy. Sign in again, or check who may use this client.",
		"invalid_scope":          "Define the scopes at the authorization server and allow them for the client, or choose others with --scope.",
		"invalid_target":         "Register the MCP server's URL as a resource at the authorization server, or sign in with --no-resource.",
		"invalid_client":         "Check the client's id and secret, and choose the way to authenticate that it was registered with, with --client-auth.",
		"invalid_grant":          "The code or refresh token is spent, has expired or is for another client or redirect URI. Sign in again.",
		"unauthorized_client":    "Allow this grant for the client at the authorization server.",
		"unsupported_grant_type": "Enable this grant at the authorization server.",
	}[code]
}
