package oauth

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
)

// TokenRequest is what explains a refusal of the token endpoint. The zero value says that nothing is known.
type TokenRequest struct {
	Grant      string // the grant_type
	AuthMethod string
	Registered bool // the client was registered dynamically
}

// TokenFault explains an answer of the token endpoint that holds no token.
func (s *Server) TokenFault(a *Answer, r TokenRequest) *Fault {
	code := a.errorCode()
	f := NewFinding("token-request-refused", a.Entries, "")
	f.Fix = cmp.Or(errorFix(code), f.Fix)
	refusesClient := code == "invalid_client" || a.Status == http.StatusUnauthorized && code == "unauthorized_client"
	switch {
	case a.Status == http.StatusUnsupportedMediaType:
		f = NewFinding("token-endpoint-not-form", a.Entries, "")
	case r.Registered && (refusesClient && r.Grant == "refresh_token" || a.Status/100 == 4 && aboutUnknownClient.in(a.words())):
		f = NewFinding("client-forgotten", a.Entries, "")
	case refusesClient && !r.Registered && (r.AuthMethod == AuthBasic || r.AuthMethod == AuthPost):
		f = NewFinding("client-secret-refused", a.Entries, "")
	case refusesClient && r.AuthMethod == AuthJWT:
		f.Title = "The token endpoint refuses the JWT that the client signed with its private key."
		f.Fix = "Check that the key is the one that is registered for the client. Some providers need their token endpoint as --assertion-audience, and --key-id or --cert-thumbprint."
	case refusesClient && !r.Registered && r.AuthMethod == AuthNone:
		f.Fix = "No secret was sent. Check the client's id, and if the client has a secret, sign in with --client-secret."
	case code == "invalid_grant" && r.Grant == "refresh_token":
		f = NewFinding("refresh-refused", a.Entries, "")
	case r.Grant == "refresh_token" && aboutDeadRefresh.in(a.words()):
		f = NewFinding("refresh-wrong-error", a.Entries, "")
	}
	return s.postFault(f, a, "usable access_token")
}

// DeadRefreshFault judges the answer to a made-up refresh token, which stands for one that has expired.
func DeadRefreshFault(a *Answer) (f finding.Finding, found bool) {
	if a.errorCode() == "invalid_grant" || a.Status == 0 || a.Status == http.StatusTooManyRequests || a.isOutage() || a.GivesToken() {
		return f, false
	}
	f = NewFinding("refresh-wrong-error", a.Entries, "A made-up refresh token was sent to %s. %s\nOne that has expired probably gets the same answer.", a.URL, a.Reason())
	f.Status = finding.Warn
	return f, true
}

// NameUnofferedScopes makes the fault of an invalid_scope error exact, if the metadata shows which scopes are meant.
// chosen says that the user chose the scopes, and not the MCP server.
func (s *Server) NameUnofferedScopes(fault *Fault, requested []string, chosen bool) {
	unoffered := except(s.Scopes, requested...)
	if len(s.Scopes) == 0 || len(unoffered) == 0 {
		return
	}
	f := NewFinding("scope-not-offered", fault.Entries, "%s\nThe authorization server's scopes_supported lacks %s.", fault.Detail, Quote(strings.Join(unoffered, " ")))
	f.Expected, f.Found = Quote(strings.Join(s.Scopes, " ")), Quote(strings.Join(requested, " "))
	if chosen {
		f.Title = "The sign-in asked for scopes that the authorization server does not offer."
		f.Fix = "Choose other scopes with --scope, or define these at the authorization server."
	} else if rest := except(unoffered, requested...); len(rest) > 0 {
		f.Fix += " Until then, ask only for the others with --scope: " + Quote(strings.Join(rest, " ")) + "."
	}
	Advise(&f, s.Issuer)
	fault.Finding = f
}

func (a *Answer) errorCode() string { return a.JSON().Get("error").Text() }

// MayRefuseClient reports whether a token endpoint's answer could mean that it did not find the client's credentials.
func (a *Answer) MayRefuseClient() bool {
	return a.Status == http.StatusUnauthorized || a.Status/100 == 4 && a.errorCode() != "invalid_grant" && aboutClient.in(a.errorCode()+" "+a.words())
}

// MayRefuseForm reports whether a token endpoint's answer could mean that it did not read the form.
func (a *Answer) MayRefuseForm() bool {
	switch a.Status {
	case http.StatusUnprocessableEntity, http.StatusInternalServerError:
		return true
	case http.StatusBadRequest:
		return a.errorCode() == "invalid_request" || a.errorCode() != "invalid_grant" && aboutUnreadForm.in(a.errorCode()+" "+string(a.Body))
	}
	return false
}

// GivesToken reports whether a token endpoint's answer has a token.
func (a *Answer) GivesToken() bool { return a.OK() && a.JSON().Get("access_token").Text() != "" }

// isOutage reports whether a host is down or overloaded, whatever it was asked.
func (a *Answer) isOutage() bool {
	const lastCloudflareStatus = 530
	return a.Status >= http.StatusBadGateway && a.Status <= lastCloudflareStatus ||
		slices.ContainsFunc([]transport.Kind{transport.Timeout, transport.Refused, transport.Unreachable, transport.DNS, transport.Dropped}, a.failed)
}

// postFault completes the finding for a POST whose answer should have had the wanted field.
func (s *Server) postFault(f finding.Finding, a *Answer, wanted string) *Fault {
	step := f.Group
	f.Detail = "POST " + a.URL + ". " + a.Reason()
	switch {
	case a.failed(transport.TLS):
		f = NewFinding("tls", a.Entries, "%s: %s", a.URL, a.Err.Message)
	case a.isOutage():
		f = NewFinding("as-down", a.Entries, "%s", f.Detail)
	case f.Code == "refresh-wrong-error":
	case a.Status == http.StatusInternalServerError:
		f.Title, f.Fix = "The authorization server fails while it handles the request.", "Look at the authorization server's log."
	case a.Status == http.StatusTooManyRequests:
		f.Title, f.Fix = "The authorization server is limiting the rate of requests.", "Wait and try again, or raise its limit."
	case a.Status == http.StatusNotFound || a.Status == http.StatusMethodNotAllowed:
		f.Fix = "Serve POST at that URL, or correct the URL in the authorization server's metadata."
	case a.isDocument():
		f.Detail += " The answer has no " + wanted + "."
	case a.OK():
		f.Fix = "Answer with a JSON object. Clients do not read a form or a page here."
	}
	f.Group = step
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
