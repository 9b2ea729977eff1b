package demoauth

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"net/http"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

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
	var (
		t     credential
		valid bool
	)
	grant := r.PostFormValue("grant_type")
	switch {
	case s.broken("token-request-refused") || grant == "client_credentials" && (client != MachineClient || secret != MachineSecret):
		refuse(w, http.StatusUnauthorized, "invalid_client", "the client could not be authenticated")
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
