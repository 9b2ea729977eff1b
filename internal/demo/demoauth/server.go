// Package demoauth puts the demo server behind a small authorization server of its own, in which
// one link of the chain can be broken on purpose. Anyone may sign in: it protects nothing.
package demoauth

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"mcpscope/internal/demo"
)

// Break is a link that can be broken, by the code of the finding that names it.
type Break struct{ Code, Description string }

// Breaks returns the links that can be broken, in the order of the chain.
func Breaks() []Break {
	return []Break{
		{"wrong-status", "A login page in place of the 401"},
		{"challenge-missing", "A 401 without WWW-Authenticate"},
		{"challenge-renamed", "A gateway renames the header"},
		{"challenge-malformed", "A relative pointer to the metadata"},
		{"challenge-duplicate-pointer", "Two pointers to the metadata"},
		{"cors-challenge-hidden", "CORS hides the challenge from browsers"},
		{"prm-not-found", "No protected-resource metadata"},
		{"prm-pointer-dead", "The pointer leads nowhere"},
		{"prm-requires-auth", "The metadata is behind the token check"},
		{"prm-not-json", "A catch-all route serves a page"},
		{"prm-no-authorization-servers", "No authorization server is listed"},
		{"prm-resource-mismatch", "The metadata describes another path"},
		{"prm-resource-parent", "The metadata describes the whole origin"},
		{"tls", "The issuer is listed as https, and speaks http"},
		{"as-metadata-not-found", "No authorization server metadata"},
		{"as-metadata-not-json", "A page in place of that metadata"},
		{"as-metadata-misplaced", "That metadata is where nobody looks"},
		{"as-issuer-mismatch", "The issuer has another name"},
		{"as-issuer-trailing-slash", "The issuer differs by one slash"},
		{"as-issuer-template", "The issuer is a template"},
		{"as-endpoint-missing", "No token endpoint"},
		{"as-endpoint-unsafe", "The authorization endpoint is a script"},
		{"pkce-not-advertised", "PKCE works, but is not advertised"},
		{"pkce-no-s256", "Only plain PKCE is advertised"},
		{"registration-unavailable", `No registration, only the client "demo"`},
		{"registration-refused", "Registration needs an access token"},
		{"authorization-refused", "The authorization request is refused"},
		{"callback-issuer-mismatch", "The callback names another issuer"},
		{"callback-issuer-missing", "The callback names no issuer"},
		{"token-request-refused", "The token endpoint refuses"},
		{"token-expired", "Tokens are issued expired"},
		{"token-not-yet-valid", "The issuer's clock is an hour fast"},
		{"token-issuer-mismatch", "Tokens name another issuer"},
		{"token-audience-mismatch", "Tokens are for another audience"},
		{"token-refused", "The server knows another signing key"},
		{"insufficient-scope", "A scope is needed that is never granted"},
	}
}

// The clients that need no registration: a public one, and one for client credentials.
const (
	PublicClient  = "demo"
	MachineClient = "demo-machine"
	MachineSecret = "lighthouse-keeper"
)

type Options struct {
	Break    string        // a code from Breaks, or "" for a healthy chain
	Lifetime time.Duration // of an access token; five minutes if zero
}

type server struct {
	Options
	mcp http.Handler
	key []byte

	mu          sync.Mutex
	credentials map[string]credential // by client id, code or refresh token
	revoked     map[string]time.Time
}

// Handler serves the MCP endpoint at /mcp and the authorization server under /auth, at whatever
// origin it is reached.
func Handler(opts Options) (http.Handler, error) {
	var codes []string
	for _, b := range Breaks() {
		codes = append(codes, b.Code)
	}
	if opts.Break != "" && !slices.Contains(codes, opts.Break) {
		return nil, fmt.Errorf("the demo cannot break %q; it can break %s", opts.Break, strings.Join(codes, ", "))
	}
	opts.Lifetime = cmp.Or(opts.Lifetime, 5*time.Minute)
	s := &server{Options: opts, mcp: demo.Handler(), key: []byte(rand.Text() + rand.Text()), credentials: map[string]credential{}, revoked: map[string]time.Time{}}
	mux := http.NewServeMux()
	mux.HandleFunc("/mcp", s.serveMCP)
	mux.HandleFunc("GET "+s.resourcePath(), s.serveResourceMetadata)
	mux.HandleFunc("GET "+s.serverPath(), s.serveServerMetadata)
	mux.HandleFunc("GET /login", servePage)
	mux.HandleFunc("POST /auth/register", s.register)
	mux.HandleFunc("/auth/authorize", s.authorize)
	mux.HandleFunc("POST /auth/token", s.token)
	mux.HandleFunc("POST /auth/revoke", s.revoke)
	return s.withCORS(mux), nil
}

func (s *server) broken(codes ...string) bool { return slices.Contains(codes, s.Break) }

// valueFor returns the wrong value for the active break, or else the right one.
func (s *server) valueFor(right string, wrong map[string]string) string {
	if value, ok := wrong[s.Break]; ok {
		return value
	}
	return right
}

func (s *server) withCORS(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.Header().Set("Access-Control-Expose-Headers", s.valueFor("Mcp-Session-Id, WWW-Authenticate", map[string]string{"cors-challenge-hidden": "Mcp-Session-Id"}))
		if r.Method == http.MethodOptions {
			w.Header().Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
			w.Header().Set("Access-Control-Allow-Headers", "Authorization, *")
			w.WriteHeader(http.StatusNoContent)
			return
		}
		if r.URL.Path != "/mcp" {
			r.Body = http.MaxBytesReader(w, r.Body, 64<<10)
		}
		next.ServeHTTP(w, r)
	})
}

func origin(r *http.Request) string { return "http://" + r.Host }

func issuer(r *http.Request) string { return origin(r) + "/auth" }

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value)
}

func refuse(w http.ResponseWriter, status int, code, description string) {
	writeJSON(w, status, map[string]string{"error": code, "error_description": description})
}
