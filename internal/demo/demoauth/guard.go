package demoauth

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/golang-jwt/jwt/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpscope/internal/wire/rawjson"
)

const (
	scopeRead  = "read"
	scopeWrite = "write" // for the tools that change the logbook, to show step-up
)

type claims struct {
	jwt.RegisteredClaims
	Client string `json:"client_id,omitempty"`
	Scope  string `json:"scope,omitempty"`
}

func (s *server) sign(c claims) string {
	token, _ := jwt.NewWithClaims(jwt.SigningMethodHS256, c).SignedString(s.key) // HMAC cannot fail
	return token
}

func (s *server) verify(token string, options ...jwt.ParserOption) (claims, error) {
	var c claims
	_, err := jwt.ParseWithClaims(token, &c, func(*jwt.Token) (any, error) { return s.key, nil }, append(options, jwt.WithValidMethods([]string{"HS256"}))...)
	return c, err
}

func (s *server) serveMCP(w http.ResponseWriter, r *http.Request) {
	token, given := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	c, err := s.verify(token, jwt.WithIssuer(issuer(r)), jwt.WithAudience(origin(r)+"/mcp"), jwt.WithExpirationRequired())
	s.mu.Lock()
	_, revoked := s.revoked[c.ID]
	s.mu.Unlock()
	switch {
	case !given && s.broken("wrong-status"):
		http.Redirect(w, r, origin(r)+"/login", http.StatusFound)
	case !given:
		s.challenge(w, r, http.StatusUnauthorized, "", scopeRead)
	case err != nil || revoked || s.broken("token-refused"):
		s.challenge(w, r, http.StatusUnauthorized, "invalid_token", scopeRead)
	default:
		if need := s.scopeFor(r); !slices.Contains(strings.Fields(c.Scope), need) {
			s.challenge(w, r, http.StatusForbidden, "insufficient_scope", need)
			return
		}
		s.mcp.ServeHTTP(w, r)
	}
}

// scopeFor leaves the body to be read again.
func (s *server) scopeFor(r *http.Request) string {
	if s.broken("insufficient-scope") {
		return "admin"
	}
	body, _ := io.ReadAll(io.LimitReader(r.Body, mcp.DefaultMaxRequestBodyBytes+1))
	r.Body = io.NopCloser(bytes.NewReader(body))
	message, _ := rawjson.Parse(body, 0)
	if message.Get("method").Text() == "tools/call" && strings.HasSuffix(message.Get("params").Get("name").Text(), "_logbook") {
		return scopeWrite
	}
	return scopeRead
}

func (s *server) challenge(w http.ResponseWriter, r *http.Request, status int, code, scope string) {
	pointer := s.valueFor(origin(r)+s.resourcePath(), map[string]string{
		"challenge-malformed": s.resourcePath(), "prm-pointer-dead": origin(r) + "/mcp" + wellKnownResource})
	params := []string{fmt.Sprintf("resource_metadata=%q", pointer), fmt.Sprintf("scope=%q", scope)}
	switch s.Break {
	case "prm-not-found":
		params = params[1:]
	case "challenge-duplicate-pointer":
		params = slices.Insert(params, 0, fmt.Sprintf("resource_metadata=%q", origin(r)+"/old/metadata"))
	}
	if code != "" {
		params = append(params, fmt.Sprintf("error=%q", code))
	}
	if !s.broken("challenge-missing") || status != http.StatusUnauthorized {
		w.Header().Set(s.valueFor("WWW-Authenticate", map[string]string{"challenge-renamed": "x-amzn-Remapped-WWW-Authenticate"}), "Bearer "+strings.Join(params, ", "))
	}
	w.WriteHeader(status)
}
