package oauth

import (
	"fmt"
	"slices"

	"mcpscope/internal/finding"
)

//go:generate go test -run TestReferenceIsUpToDate . -update

// The steps of the chain, which are the groups of its findings.
const (
	StepRequest      = "request"
	StepChallenge    = "challenge"
	StepResource     = "resource"
	StepServer       = "server"
	StepPKCE         = "pkce"
	StepRegistration = "registration"
	StepToken        = "token"
)

// Steps returns the chain in the spec's order, with no step taken yet.
func Steps() []finding.Step {
	return []finding.Step{
		{ID: StepRequest, Title: "Request without a token", Status: finding.Skip},
		{ID: StepChallenge, Title: "Challenge", Status: finding.Skip},
		{ID: StepResource, Title: "Protected-resource metadata", Status: finding.Skip},
		{ID: StepServer, Title: "Authorization server", Status: finding.Skip},
		{ID: StepPKCE, Title: "PKCE", Status: finding.Skip},
		{ID: StepRegistration, Title: "Client registration", Status: finding.Skip},
		{ID: StepToken, Title: "Token", Status: finding.Skip},
	}
}

// Code is a kind of finding. A finding may replace the title or the fix with a more exact one.
type Code struct {
	ID, Step   string
	Status     finding.Status // a failure that does not stop a client is reported as a warning
	Title, Fix string
	Spec       string
}

const (
	specAuth         = "https://modelcontextprotocol.io/specification/2026-07-28/basic/authorization"
	specPointer      = specAuth + "/authorization-server-discovery#protected-resource-metadata-discovery-requirements"
	specLocation     = specAuth + "/authorization-server-discovery#authorization-server-location"
	specServer       = specAuth + "/authorization-server-discovery#authorization-server-metadata-discovery"
	specRegistration = specAuth + "/client-registration"
	specPKCE         = specAuth + "/security-considerations#authorization-code-protection"
	specTLS          = specAuth + "/security-considerations#communication-security"
	specErrors       = specAuth + "#error-handling"
	specTokens       = specAuth + "#token-handling"
	specResponse     = specAuth + "#authorization-response-validation"
	specResource     = "https://www.rfc-editor.org/rfc/rfc9728#section-3.3"
	specTokenRequest = "https://www.rfc-editor.org/rfc/rfc6749#section-3.2"
	specRefresh      = "https://www.rfc-editor.org/rfc/rfc6749#section-6"
	specTokenError   = "https://www.rfc-editor.org/rfc/rfc6749#section-5.2"
	specBearer       = "https://www.rfc-editor.org/rfc/rfc6750#section-2.1"
	specChallenge    = "https://www.rfc-editor.org/rfc/rfc9110#section-11.6.1"
)

// Codes returns every code, in the order of the chain.
func Codes() []Code {
	const pass, warn, fail, skip = finding.Pass, finding.Warn, finding.Fail, finding.Skip
	return []Code{
		{"auth-required", StepRequest, pass, "The server refuses a request without a token.", "", specErrors},
		{"auth-not-required", StepRequest, pass, "The server answers the handshake and tools/list without a token.", "", specAuth + "#protocol-requirements"},
		{"unreachable", StepRequest, fail, "No MCP server answers at this URL.", "Check the URL, and that the server runs.", specErrors},
		{"tls", StepRequest, fail, "A certificate or a TLS handshake fails.", "Serve a valid certificate with its whole chain. To trust a private CA, pass --ca-cert.", specTLS},
		{"wrong-status", StepRequest, fail, "The server does not answer 401 to a request without a token, so clients never start to sign in.",
			"Answer 401 with a WWW-Authenticate header. Make sure that no login redirect or error page handles the MCP endpoint.", specErrors},
		{"not-recorded", StepRequest, skip, "The recording does not contain the request that this step needs.", "", specAuth},

		{"challenge-ok", StepChallenge, pass, "The challenge is well-formed.", "", specPointer},
		{"challenge-missing", StepChallenge, warn, "The refusal has no WWW-Authenticate header.",
			"Send a Bearer challenge whose resource_metadata is the URL of the protected-resource metadata.", specPointer},
		{"challenge-renamed", StepChallenge, fail, "A gateway renames the WWW-Authenticate header, so clients never see it.",
			"Have the gateway pass the header under its own name, or serve the metadata at the well-known URL, which clients find without the header.", specPointer},
		{"challenge-malformed", StepChallenge, fail, "Clients cannot read the WWW-Authenticate header.",
			"Put each value in double quotes, separate parameters with commas, and give resource_metadata as an absolute URL.", specChallenge},
		{"challenge-duplicate-pointer", StepChallenge, fail, "The challenge points to more than one metadata document, and different clients choose different ones.",
			"Send resource_metadata once. A proxy or a second middleware often adds the second one.", specChallenge},
		{"cors-challenge-hidden", StepChallenge, warn, "CORS is on, but a browser cannot read the WWW-Authenticate header.",
			"Add WWW-Authenticate to Access-Control-Expose-Headers, on the 401 too.", "https://fetch.spec.whatwg.org/#http-access-control-expose-headers"},

		{"prm-ok", StepResource, pass, "The protected-resource metadata describes this server.", "", specLocation},
		{"prm-not-found", StepResource, fail, "The server publishes no protected-resource metadata, so clients cannot learn where to sign in.",
			"Serve a JSON document with resource and authorization_servers at the well-known URL.", specPointer},
		{"prm-pointer-dead", StepResource, fail, "The challenge points to metadata that is not there.", "Serve the document at that URL, or correct resource_metadata.", specPointer},
		{"prm-requires-auth", StepResource, fail, "The protected-resource metadata needs a token, but clients need that metadata to get a token.",
			"Do not require a token for /.well-known/: mount the metadata route before the middleware.", specPointer},
		{"prm-not-json", StepResource, fail, "The URL of the protected-resource metadata does not return a JSON document.",
			"Serve the document as a JSON object. If this is a single-page app's catch-all route, put the metadata route before it.", specPointer},
		{"prm-no-authorization-servers", StepResource, fail, "The protected-resource metadata names no authorization server.",
			"Set authorization_servers to a list with at least one issuer URL.", specLocation},
		{"prm-resource-mismatch", StepResource, fail, "The protected-resource metadata describes another URL, so clients reject it.",
			"Set resource to the URL that clients connect to, or connect to the URL that it names.", specResource},
		{"prm-resource-parent", StepResource, fail, "The metadata's resource is only a parent of the endpoint, which strict clients reject.",
			"Set resource to the endpoint's full URL.", specResource},
		{"url-slash-differs", StepResource, fail, "The URL differs from the server's own by a trailing slash, so clients reject its metadata.",
			"Connect to the URL that the metadata names. The server needs no change.", specResource},
		{"api-key-needed", StepResource, fail, "The server wants a fixed API key, and has no OAuth.",
			"Send the key in the header that the server's documentation names. Each client needs that header in its own config.", specAuth + "#protocol-requirements"},
		{"api-key-refused", StepResource, fail, "The server has no OAuth, and refuses the key that was sent.",
			"Check the key's value, and the header in which the server expects it.", specAuth + "#protocol-requirements"},

		{"as-ok", StepServer, pass, "The authorization server's metadata is valid.", "", specServer},
		{"as-down", StepServer, fail, "The authorization server is down, or cannot be reached.",
			"Check that it runs, and the proxy in front of it. Then try again: the client's settings are not the cause.", specServer},
		{"as-metadata-not-found", StepServer, fail, "The authorization server's metadata cannot be found.",
			"Check that authorization_servers holds the issuer's URL, with its tenant or realm, and that the issuer publishes its metadata.", specServer},
		{"as-metadata-not-json", StepServer, fail, "The URL of the authorization server's metadata does not return a JSON document.",
			"Serve the document as a JSON object, and answer 404 at the well-known URLs that have none. A catch-all route is the usual cause.", specServer},
		{"as-metadata-misplaced", StepServer, fail, "The authorization server's metadata exists, but not where clients look.",
			"Serve it at the URL that RFC 8414 derives, with the well-known part between the host and the issuer's path.", specServer},
		{"as-issuer-mismatch", StepServer, fail, "The issuer in the authorization server's metadata differs from the listed one, so clients reject the metadata.",
			"Make issuer and the entry in authorization_servers identical.", specServer},
		{"as-issuer-trailing-slash", StepServer, fail, "The issuer differs from the listed one by a trailing slash, so clients reject its metadata.",
			"Copy issuer into authorization_servers exactly. URL types often add the slash: keep the value a string.", specServer},
		{"as-issuer-template", StepServer, fail, "The issuer contains a placeholder, so it can never equal the listed one.",
			"List the issuer of one tenant in authorization_servers, not a shared one.", specServer},
		{"as-endpoint-missing", StepServer, fail, "The authorization server's metadata lacks an endpoint that sign-in needs.",
			"Publish authorization_endpoint and token_endpoint.", "https://www.rfc-editor.org/rfc/rfc8414#section-2"},
		{"as-response-types", StepServer, fail, "The authorization server's metadata does not list the response type code.",
			`Add "response_types_supported": ["code"] to the metadata.`, "https://www.rfc-editor.org/rfc/rfc8414#section-2"},
		{"as-openid-incomplete", StepServer, warn, "The OpenID metadata lacks a required field, so clients on the TypeScript SDK reject it.",
			"Add the field, or also publish RFC 8414 metadata, which clients ask for first and which does not need it.",
			"https://openid.net/specs/openid-connect-discovery-1_0.html#ProviderMetadata"},
		{"as-endpoint-unsafe", StepServer, fail, "A URL of the authorization server is neither https nor loopback http.", "Publish absolute https URLs.", specTLS},

		{"pkce-ok", StepPKCE, pass, "PKCE with S256 is advertised.", "", specPKCE},
		{"pkce-not-advertised", StepPKCE, fail, "The authorization server does not advertise PKCE, so clients must refuse to sign in.",
			`Add "code_challenge_methods_supported": ["S256"] to its metadata. If it supports PKCE without saying so, sign in with --assume-pkce.`, specPKCE},
		{"pkce-no-s256", StepPKCE, fail, "The authorization server offers PKCE, but not with S256.", "Enable S256, and list it in code_challenge_methods_supported.", specPKCE},

		{"registration-ok", StepRegistration, pass, "A new client can get a client id.", "", specRegistration},
		{"registration-unavailable", StepRegistration, warn, "The authorization server offers neither client metadata documents nor dynamic registration: a client id is needed.",
			"Enable one of the two, or register a client by hand and sign in with --client-id.", specRegistration},
		{"registration-refused", StepRegistration, fail, "The authorization server refuses to register a client.",
			"Allow anonymous registration for this redirect URI, or register a client by hand and sign in with --client-id.", specRegistration + "#dynamic-client-registration"},
		{"client-issuer-changed", StepRegistration, fail, "The client id belongs to a different authorization server than the one that the server now lists.",
			"Register a client with the new authorization server, and sign in with its id.", specRegistration + "#authorization-server-binding"},
		{"client-forgotten", StepRegistration, fail, "The authorization server has forgotten the client that it registered.",
			"Register again: a new sign-in does that here, and in other clients you must first clear the stored sign-in. " +
				"On the server, keep registrations in a store that survives a restart and that all replicas share.", specRegistration + "#dynamic-client-registration"},
		{"client-unknown", StepRegistration, fail, "The authorization server does not know the client id.",
			"Check --client-id, and that the client belongs to this tenant or realm. A client metadata document must be reachable from the authorization server.", specRegistration},
		{"redirect-uri-refused", StepRegistration, fail, "The authorization server refuses the client's redirect URI.",
			"Register that URI for the client, or name a registered one with --redirect.", "https://www.rfc-editor.org/rfc/rfc6749#section-3.1.2"},
		{"redirect-port-fixed", StepRegistration, fail, "The authorization server requires a loopback redirect URI to match to the port.",
			"Accept any port in a loopback redirect URI (RFC 8252 §7.3): clients take a free one for each sign-in. Until then, give each client a fixed port, and register that.",
			"https://www.rfc-editor.org/rfc/rfc8252#section-7.3"},

		{"authorization-refused", StepToken, fail, "The authorization server sent the browser back with an error, not a code.",
			"Check the client's redirect URI, grants and scopes at the authorization server.", "https://www.rfc-editor.org/rfc/rfc6749#section-4.1.2.1"},
		{"scope-not-offered", StepToken, fail, "The MCP server names scopes that its authorization server does not offer.",
			"Make the two agree: define these scopes at the authorization server, or remove them from the MCP server's scopes_supported and challenge.", specAuth + "#scope-selection-strategy"},
		{"callback-issuer-mismatch", StepToken, fail, "The authorization response names a different issuer, so it was discarded.",
			"Make iss identical to the issuer in the metadata. If the server is configured correctly, this may be a mix-up attack.", specResponse},
		{"callback-issuer-missing", StepToken, fail, "The authorization response has no iss, although the metadata promises it, so it was discarded.",
			"Send iss in every authorization response, or drop authorization_response_iss_parameter_supported.", specResponse},
		{"token-request-refused", StepToken, fail, "The token endpoint did not return a token.",
			"Check the client's id, secret and authentication method at the authorization server.", specTokenError},
		{"token-endpoint-not-form", StepToken, fail, "The token endpoint does not read a form, which is all that clients send.",
			"Make it take application/x-www-form-urlencoded. In Express, add express.urlencoded() before the route; in FastAPI, declare the fields with Form().", specTokenRequest},
		{"client-auth-mismatch", StepToken, fail, "The token endpoint does not take the client's secret in the way that its metadata advertises.",
			"Make token_endpoint_auth_methods_supported and the endpoint agree.", "https://www.rfc-editor.org/rfc/rfc6749#section-2.3.1"},
		{"client-secret-refused", StepToken, fail, "The token endpoint refuses the client's id or secret.",
			"Check the id, and give the secret again with --client-secret. The refused one is not kept.", specTokenError},
		{"refresh-refused", StepToken, fail, "The authorization server refuses the refresh token.",
			"Sign in again. The refresh token has expired, was revoked, or was used twice; a server that keeps tokens in memory loses them at each restart.", specTokenError},
		{"refresh-wrong-error", StepToken, fail, "The token endpoint refuses a refresh token with another error than invalid_grant, so clients keep it and do not sign in again.",
			"Answer 400 with the error invalid_grant if a refresh token has expired, was revoked or is not known. Until then, clear the stored sign-in in the client.", specTokenError},
		{"refresh-scope-lost", StepToken, fail, "The server refuses the renewed token, which lacks scopes that the first token had.",
			"Make the authorization server keep a grant's scopes if a refresh names none. If it cannot be changed, the client must send scope with each refresh.", specRefresh},
		{"refresh-token-missing", StepToken, warn, "No refresh token was issued, so users must sign in again each time the token expires.",
			"Issue a refresh token with the access token, and allow the refresh_token grant for the client.", "https://www.rfc-editor.org/rfc/rfc6749#section-1.5"},
		{"token-not-recorded", StepToken, skip, "The token cannot be judged from this file, which has no Authorization header.",
			`Export it again with the headers. In Chrome, turn on "Allow to generate HAR with sensitive data" in the settings of DevTools, and choose "Export HAR (with sensitive data)".`, specTokens},
		{"token-ok", StepToken, pass, "The server accepts the token.", "", specTokens},
		{"token-expired", StepToken, fail, "The token has expired.", "Refresh it, or sign in again. If it is new, compare the servers' clocks.", specTokens},
		{"token-not-yet-valid", StepToken, fail, "The token is not valid yet.", "Compare the servers' clocks.", specTokens},
		{"token-issuer-mismatch", StepToken, fail, "The token comes from an issuer that the server does not list.",
			"Get the token from a listed authorization server. Look for a mix-up of tenants, or of staging and production.", specTokens},
		{"token-audience-mismatch", StepToken, fail, "The token was not issued for this server.",
			"Ask for the token with this server as its resource, and have the authorization server copy that into aud.", specTokens},
		{"token-audience-unexpected", StepToken, fail, "The token was issued for this server, but the server expects another audience.",
			"Change the MCP server: its token check must expect the resource that its metadata names.", specTokens},
		{"authorization-header-dropped", StepToken, fail, "The Authorization header does not reach the application.",
			"Make the web server or proxy pass it on. In nginx, remove a proxy_set_header that empties or replaces Authorization, and for FastCGI add " +
				"fastcgi_param HTTP_AUTHORIZATION $http_authorization. In Apache, set CGIPassAuth On. In CloudFront, add the header to the policy.", specBearer},
		{"authorization-header-malformed", StepToken, fail, "The Authorization header that was given is not a bearer token.",
			"Write it as the word Bearer, one space, and the token.", specBearer},
		{"token-refused", StepToken, fail, "The server refuses the token.",
			"Look at the server's log. The usual causes are a signing key that it does not know, a revoked token, and a proxy that drops the Authorization header.", specTokens},
		{"token-expiry-ignored", StepToken, warn, "The server accepts a token that has expired.", "Check exp on every request, and answer 401 after it.", specTokens},
		{"bad-token-accepted", StepToken, warn, "The server asks for a token, but accepts a made-up one.",
			"Verify the token on every request, and answer 401 if it is not valid. Otherwise anyone gets in, and clients never renew a token.", specTokens},
		{"bad-token-wrong-status", StepToken, warn, "The server does not answer 401 to a token that is not valid, so clients never renew it.",
			"Catch the error of the token check, and answer 401 with a Bearer challenge whose error is invalid_token. Until then, sign in again after each expiry.", specErrors},
		{"bad-token-no-challenge", StepToken, warn, "The 401 for a token that is not valid has no WWW-Authenticate header.",
			"Send the same challenge as for a request without a token, with the error invalid_token. Some clients need it to sign in again.", specErrors},
		{"insufficient-scope", StepToken, fail, "The token lacks a scope that the server asks for.",
			"Sign in again and ask for the missing scopes together with the ones that the token has.", specAuth + "#scope-challenge-handling"},
	}
}

func NewFinding(code string, entries []string, detail string, args ...any) finding.Finding {
	codes := Codes()
	c := codes[slices.IndexFunc(codes, func(c Code) bool { return c.ID == code })]
	return finding.Finding{Code: c.ID, Group: c.Step, Status: c.Status, Title: c.Title, Fix: c.Fix, Spec: c.Spec,
		Detail: fmt.Sprintf(detail, args...), Entries: entries}
}

// Fault is a finding that stops a sign-in.
type Fault struct{ finding.Finding }

func (f *Fault) Error() string {
	text := f.Title + " [" + f.Code + "]"
	for _, line := range [][2]string{{"", f.Detail}, {"Expected: ", f.Expected}, {"Found:    ", f.Found}, {"Fix: ", f.Fix}} {
		if line[1] != "" {
			text += "\n" + line[0] + line[1]
		}
	}
	for _, note := range f.Notes {
		text += "\nNote: " + note
	}
	return text
}
