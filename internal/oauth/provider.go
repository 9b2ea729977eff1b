package oauth

import (
	"slices"
	"strings"

	"mcpscope/internal/finding"
)

// providerNote is a known behaviour of a provider, and the findings that it explains.
type providerNote struct {
	signs []string // in an issuer's URL, or in the provider's error text
	codes string
	note  string
}

func providerNotes() []providerNote {
	entra := []string{"login.microsoftonline.", "sts.windows.net", ".ciamlogin.com", "{tenantid}", "AADSTS"}
	auth0, okta := []string{".auth0.com"}, []string{".okta.com", ".oktapreview.com", ".okta-emea.com"}
	keycloak, cognito := []string{"/realms/"}, []string{"cognito-idp.", ".amazoncognito.com"}
	const refusals = "authorization-refused token-request-refused"
	return []providerNote{
		{entra, "as-issuer-template as-issuer-mismatch", "Entra's common and organizations endpoints publish a template for the issuer. List https://login.microsoftonline.com/TENANT-ID/v2.0, with the tenant's id and not its domain."},
		{entra, "pkce-not-advertised", "Entra supports S256 but leaves it out of its metadata. Other clients need a proxy that adds the field."},
		{entra, "registration-unavailable", "Entra has no dynamic registration: create an app registration, and use its application id."},
		{entra, refusals, "Entra refuses a resource that is not an Application ID URI of the API. Add the server's URL as one, which needs requestedAccessTokenVersion 2, or sign in with --no-resource and a scope that names the API (api://APP/NAME)."},
		{entra, "token-request-refused", "For private_key_jwt, Entra needs its token endpoint as --assertion-audience, and --cert-thumbprint."},
		{entra, "token-audience-mismatch", "Entra sets aud to the API's application id or its Application ID URI. The server must expect that value."},
		{entra, "token-issuer-mismatch", "An issuer at sts.windows.net marks a v1 token. Set requestedAccessTokenVersion to 2 in the API's manifest."},
		{auth0, "as-issuer-trailing-slash", "Auth0's issuer ends with a slash. List it with the slash."},
		{auth0, "token-audience-mismatch token-refused " + refusals, "Auth0 picks the API by audience, and without one issues an opaque token for userinfo. Turn on the tenant's Resource Parameter Compatibility Profile, or sign in with --param audience=API."},
		{auth0, "registration-refused", "Auth0 advertises registration even while it is off. Enable dynamic client registration in the tenant's advanced settings."},
		{okta, "registration-refused", "Okta registers clients only for a caller with an API token, or an access token with the scope okta.clients.register. Create an app integration, and use its client id."},
		{okta, "token-request-refused", "For private_key_jwt, Okta needs its token endpoint as --assertion-audience, and --key-id if the client has several keys."},
		{okta, "token-audience-mismatch token-refused", "Okta sets aud to the audience of the authorization server. Use a custom one (/oauth2/ID) whose audience is the MCP server's URL: tokens of the org server are for Okta alone."},
		{keycloak, "registration-refused", "Keycloak's Trusted Hosts policy refuses anonymous registration until the client's host is listed, and its Allowed Client Scopes policy limits the scopes. Both are under Clients, Client registration."},
		{keycloak, "token-audience-mismatch", "Keycloak ignores resource unless its resource-indicators feature is on. Add an Audience mapper with the server's URL to a client scope."},
		{keycloak, "as-metadata-not-found as-issuer-mismatch", "Keycloak's issuer is https://HOST/realms/NAME, with the host from its hostname option. Versions before 17 have /auth before /realms."},
		{cognito, "pkce-not-advertised", "Cognito supports S256 but leaves it out of its metadata."},
		{cognito, "registration-unavailable", "Cognito has no dynamic registration: create an app client, with the exact callback URL."},
		{cognito, "as-metadata-not-found", "Cognito's issuer is https://cognito-idp.REGION.amazonaws.com/POOL-ID, or the same at issuer-cognito-idp for a pool with the updated issuer type. It is not the domain of its login pages."},
		{cognito, "token-audience-mismatch", "A Cognito access token has client_id, and aud only if the authorization request had a resource."},
	}
}

// Advise adds what is known of the provider behind an issuer to a finding.
func Advise(f *finding.Finding, issuer string) {
	text := issuer + " " + f.Detail
	for _, h := range providerNotes() {
		if slices.Contains(strings.Fields(h.codes), f.Code) && slices.ContainsFunc(h.signs, func(sign string) bool { return strings.Contains(text, sign) }) {
			f.Notes = append(f.Notes, h.note)
		}
	}
}
