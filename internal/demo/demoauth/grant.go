package demoauth

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"mcpscope/internal/oauth"
	"mcpscope/internal/target"
)

// register registers any client that asks, as a public client.
func (s *server) register(w http.ResponseWriter, r *http.Request) {
	var m oauth.ClientMetadata
	switch err := json.NewDecoder(r.Body).Decode(&m); {
	case s.broken("registration-refused", "registration-unavailable"):
		refuse(w, http.StatusForbidden, "access_denied", "an initial access token is required")
	case err != nil:
		refuse(w, http.StatusBadRequest, "invalid_client_metadata", err.Error())
	case len(m.RedirectURIs) == 0:
		refuse(w, http.StatusBadRequest, "invalid_redirect_uri", "redirect_uris is empty")
	default:
		m.ID, m.AuthMethod, m.Scope = "demo-"+strings.ToLower(rand.Text()[:8]), oauth.AuthNone, ""
		s.store(m.ID, credential{kind: "client", redirects: m.RedirectURIs, expires: time.Now().Add(24 * time.Hour)})
		writeJSON(w, http.StatusCreated, m)
	}
}

func (s *server) knows(client string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return client == PublicClient || client == MachineClient || s.credentials[client].kind == "client"
}

func (s *server) mayRedirect(client string, to *url.URL) bool {
	if client == PublicClient {
		return target.IsLoopback(to.Hostname())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.credentials[client].redirects, func(registered string) bool {
		u, err := url.Parse(registered)
		// On loopback any port is allowed (RFC 8252 §7.3).
		if err == nil && target.IsLoopback(u.Hostname()) && u.Hostname() == to.Hostname() {
			u.Host = to.Host
		}
		return err == nil && u.String() == to.String()
	})
}

// consentPage does not use html/template, whose reflection would make the linker keep every method in the binary.
const consentPage = `<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark"><title>Sign in to Gull Rock Lighthouse</title>
<body style="font:16px/1.5 system-ui;max-width:26rem;margin:15vh auto;padding:0 1rem"><main><h1>Gull Rock Lighthouse</h1>
<p>This is the demo's own authorization server. You are the keeper, and need no password.</p>
<p>The client <code>%s</code> asks for:</p><ul>%s</ul>
<form method="post"><button name="consent" value="allow" style="font:inherit;padding:.4rem 1.5rem" autofocus>Allow</button>
<button name="consent" value="deny" style="font:inherit;padding:.4rem 1.5rem">Deny</button></form></main>`

func writeConsent(w io.Writer, client string, scopes []string) {
	var items strings.Builder
	for _, scope := range scopes {
		items.WriteString("<li><code>" + html.EscapeString(scope) + "</code></li>")
	}
	fmt.Fprintf(w, consentPage, html.EscapeString(client), items.String())
}

// authorize asks a person in a browser for consent. A program, such as curl, gets a code at once.
func (s *server) authorize(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	back, err := url.Parse(query.Get("redirect_uri"))
	if !s.knows(query.Get("client_id")) {
		http.Error(w, "The client is unknown.", http.StatusBadRequest)
		return
	}
	if err != nil || !s.mayRedirect(query.Get("client_id"), back) {
		http.Error(w, "The client has not registered this redirect_uri.", http.StatusBadRequest)
		return
	}
	scopes := slices.DeleteFunc(strings.Fields(query.Get("scope")), func(scope string) bool { return scope != scopeRead && scope != scopeWrite })
	answer := back.Query()
	fail := func(code, description string) {
		answer.Set("error", code)
		answer.Set("error_description", description)
	}
	switch {
	case s.broken("authorization-refused"):
		fail("invalid_target", "the resource is not known here")
	case query.Get("response_type") != "code" || query.Get("code_challenge_method") != "S256" || query.Get("code_challenge") == "":
		fail("invalid_request", "response_type=code and PKCE with S256 are required")
	case r.Method == http.MethodGet && strings.HasPrefix(r.Header.Get("Accept"), "text/html"):
		writeConsent(w, query.Get("client_id"), scopes)
		return
	case r.PostFormValue("consent") == "deny":
		fail("access_denied", "the keeper said no")
	default:
		answer.Set("code", rand.Text())
		s.store(answer.Get("code"), credential{kind: "authorization_code", client: query.Get("client_id"), scope: strings.Join(scopes, " "),
			audience: query.Get("resource"), redirects: []string{back.String()}, challenge: query.Get("code_challenge"), expires: time.Now().Add(time.Minute)})
	}
	if query.Has("state") {
		answer.Set("state", query.Get("state"))
	}
	if !s.broken("callback-issuer-missing") {
		answer.Set("iss", s.valueFor(issuer(r), map[string]string{"callback-issuer-mismatch": origin(r) + "/elsewhere"}))
	}
	back.RawQuery = answer.Encode()
	http.Redirect(w, r, back.String(), http.StatusFound)
}

// credential is a registered client, a code or a refresh token.
type credential struct {
	kind                               string // "client", or the grant that redeems it
	client, scope, audience, challenge string
	redirects                          []string
	expires                            time.Time
}

// maxCredentials bounds the memory that anonymous clients can use.
const maxCredentials = 1000

func (s *server) store(name string, t credential) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.credentials, func(_ string, t credential) bool {
		return time.Now().After(t.expires) || len(s.credentials) >= maxCredentials
	})
	s.credentials[name] = t
}

// redeem lets each code and refresh token be used only once.
func (s *server) redeem(name, kind string) (credential, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.credentials[name]
	if t.kind != kind {
		return t, false
	}
	delete(s.credentials, name)
	return t, time.Now().Before(t.expires)
}

type tokenResponse struct {
	Access    string `json:"access_token"`
	Type      string `json:"token_type"`
	ExpiresIn int    `json:"expires_in"`
	Refresh   string `json:"refresh_token,omitempty"`
	Scope     string `json:"scope"`
}

func (s *server) token(w http.ResponseWriter, r *http.Request) {
	client, secret, basic := r.BasicAuth()
	if !basic {
		client, secret = r.PostFormValue("client_id"), r.PostFormValue("client_secret")
	}
	var t credential
	var valid bool
	grant := r.PostFormValue("grant_type")
	switch {
	case s.broken("token-request-refused") || grant == "client_credentials" && (client != MachineClient || secret != MachineSecret):
		refuse(w, http.StatusUnauthorized, "invalid_client", "the client could not be authenticated")
		return
	case grant == "refresh_token" && !s.knows(client):
		refuse(w, http.StatusUnauthorized, "invalid_client", "the client is unknown")
		return
	case grant == "client_credentials":
		t, valid = credential{client: client, scope: r.PostFormValue("scope"), audience: r.PostFormValue("resource")}, true
	case grant == "authorization_code":
		t, valid = s.redeem(r.PostFormValue("code"), grant)
		proof := sha256.Sum256([]byte(r.PostFormValue("code_verifier")))
		valid = valid && t.challenge == base64.RawURLEncoding.EncodeToString(proof[:]) && t.redirects[0] == r.PostFormValue("redirect_uri")
	case grant == "refresh_token":
		t, valid = s.redeem(r.PostFormValue("refresh_token"), grant)
	default:
		refuse(w, http.StatusBadRequest, "unsupported_grant_type", "see grant_types_supported")
		return
	}
	if !valid || t.client != client {
		refuse(w, http.StatusBadRequest, "invalid_grant", "the code or refresh token is unknown, already used, or not this client's")
		return
	}
	response := tokenResponse{Access: s.issue(r, t), Type: "Bearer", ExpiresIn: int(s.Lifetime.Seconds()), Scope: t.scope}
	if grant != "client_credentials" {
		response.Refresh, t.kind, t.expires = rand.Text(), "refresh_token", time.Now().Add(24*time.Hour)
		s.store(response.Refresh, t)
	}
	writeJSON(w, http.StatusOK, response)
}

func (s *server) issue(r *http.Request, t credential) string {
	now := time.Now().Add(map[string]time.Duration{"token-expired": -time.Hour - s.Lifetime, "token-not-yet-valid": time.Hour}[s.Break])
	// The endpoint is the only resource here, under whichever name it was asked for.
	if t.audience == origin(r) {
		t.audience += "/mcp"
	}
	return s.sign(claims{Client: t.client, Scope: t.scope, RegisteredClaims: jwt.RegisteredClaims{
		Issuer:   s.valueFor(issuer(r), map[string]string{"token-issuer-mismatch": origin(r) + "/staging"}),
		Audience: []string{s.valueFor(t.audience, map[string]string{"token-audience-mismatch": origin(r) + "/billing"})},
		Subject:  "keeper", ID: rand.Text(),
		IssuedAt: jwt.NewNumericDate(now), NotBefore: jwt.NewNumericDate(now), ExpiresAt: jwt.NewNumericDate(now.Add(s.Lifetime + time.Second)),
	}})
}

func (s *server) revoke(_ http.ResponseWriter, r *http.Request) {
	s.redeem(r.PostFormValue("token"), "refresh_token")
	if c, err := s.verify(r.PostFormValue("token")); err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		maps.DeleteFunc(s.revoked, func(_ string, expires time.Time) bool { return time.Now().After(expires) })
		s.revoked[c.ID] = c.ExpiresAt.Time
	}
}
