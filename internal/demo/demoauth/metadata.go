package demoauth

import (
	"io"
	"net/http"
)

const (
	wellKnownResource = "/.well-known/oauth-protected-resource"
	wellKnownServer   = "/.well-known/oauth-authorization-server"
)

// resourcePath is not the well-known path when the challenge is broken. Otherwise clients would
// find the metadata without the challenge.
func (s *server) resourcePath() string {
	if s.broken("challenge-renamed", "challenge-malformed") {
		return "/meta/resource.json"
	}
	return wellKnownResource + "/mcp"
}

func (s *server) serverPath() string {
	return s.valueFor(wellKnownServer+"/auth", map[string]string{"as-metadata-misplaced": "/auth" + wellKnownServer})
}

func servePage(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = io.WriteString(w, `<!doctype html><title>Gull Rock</title><div id="app"></div>`)
}

type resourceMetadata struct {
	Resource string   `json:"resource"`
	Name     string   `json:"resource_name"`
	Servers  []string `json:"authorization_servers"`
	Scopes   []string `json:"scopes_supported"`
}

func (s *server) serveResourceMetadata(w http.ResponseWriter, r *http.Request) {
	m := resourceMetadata{Name: "Gull Rock Lighthouse", Scopes: []string{scopeRead},
		Resource: origin(r) + s.valueFor("/mcp", map[string]string{"prm-resource-mismatch": "/api/mcp", "prm-resource-parent": ""}),
		Servers:  []string{s.valueFor(issuer(r), map[string]string{"tls": "https://" + r.Host + "/auth"})}}
	switch s.Break {
	case "prm-not-found":
		http.NotFound(w, r)
	case "prm-requires-auth":
		refuse(w, http.StatusUnauthorized, "invalid_token", "a token is needed")
	case "prm-not-json":
		servePage(w, r)
	case "prm-no-authorization-servers":
		m.Servers = []string{}
		fallthrough
	default:
		writeJSON(w, http.StatusOK, m)
	}
}

type serverMetadata struct {
	Issuer        string   `json:"issuer"`
	Authorization string   `json:"authorization_endpoint"`
	Token         string   `json:"token_endpoint,omitempty"`
	Registration  string   `json:"registration_endpoint,omitempty"`
	Revocation    string   `json:"revocation_endpoint"`
	Scopes        []string `json:"scopes_supported"`
	ResponseTypes []string `json:"response_types_supported"`
	Grants        []string `json:"grant_types_supported"`
	AuthMethods   []string `json:"token_endpoint_auth_methods_supported"`
	PKCE          []string `json:"code_challenge_methods_supported,omitempty"`
	Iss           bool     `json:"authorization_response_iss_parameter_supported"`
}

func (s *server) serveServerMetadata(w http.ResponseWriter, r *http.Request) {
	base := issuer(r)
	m := serverMetadata{
		Issuer: s.valueFor(base, map[string]string{"as-issuer-mismatch": origin(r) + "/oauth", "as-issuer-trailing-slash": base + "/",
			"as-issuer-template": origin(r) + "/{tenantid}/v2.0"}),
		Authorization: s.valueFor(base+"/authorize", map[string]string{"as-endpoint-unsafe": "javascript:void(0)"}),
		Token:         s.valueFor(base+"/token", map[string]string{"as-endpoint-missing": ""}),
		Registration:  s.valueFor(base+"/register", map[string]string{"registration-unavailable": ""}),
		Revocation:    base + "/revoke",
		Scopes:        []string{scopeRead, scopeWrite, "offline_access"},
		ResponseTypes: []string{"code"},
		Grants:        []string{"authorization_code", "refresh_token", "client_credentials"},
		AuthMethods:   []string{"none", "client_secret_basic", "client_secret_post"},
		PKCE:          []string{s.valueFor("S256", map[string]string{"pkce-no-s256": "plain"})},
		Iss:           true,
	}
	switch s.Break {
	case "as-metadata-not-found":
		http.NotFound(w, r)
	case "as-metadata-not-json":
		servePage(w, r)
	case "pkce-not-advertised":
		m.PKCE = nil
		fallthrough
	default:
		writeJSON(w, http.StatusOK, m)
	}
}
