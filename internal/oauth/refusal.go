package oauth

import (
	"cmp"
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
)

// TokenFault explains an answer of the token endpoint that holds no token.
func (s *Server) TokenFault(a *Answer) *Fault {
	f := NewFinding("token-request-refused", a.Entries, "")
	f.Fix = cmp.Or(errorFix(a.JSON().Get("error").Text()), f.Fix)
	return s.postFault(f, a, "usable access_token")
}

// postFault completes the finding for a POST whose answer should have had the wanted field.
func (s *Server) postFault(f finding.Finding, a *Answer, wanted string) *Fault {
	f.Detail = "POST " + a.URL + ". " + a.Reason()
	switch step := f.Group; {
	case a.failed(transport.TLS):
		f = NewFinding("tls", a.Entries, "%s: %s", a.URL, a.Err.Message)
		f.Group = step
	case a.isDocument():
		f.Detail += " The answer has no " + wanted + "."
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
		"invalid_client":         "Check the client's id and secret, and use --client-auth to choose the authentication method that it was registered with.",
		"invalid_grant":          "The code or refresh token was already used, has expired, or is for another client or redirect URI. Sign in again.",
		"unauthorized_client":    "Allow this grant for the client at the authorization server.",
		"unsupported_grant_type": "Enable this grant at the authorization server.",
	}[code]
}
