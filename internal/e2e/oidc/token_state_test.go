//go:build e2e

package oidc

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"mcpscope/internal/demo/demoauth"
	"mcpscope/internal/e2e/drive"
)

// signInToDemo returns a browser on the Auth page, and a function that makes the server refuse its token.
func signInToDemo(t *testing.T, lifetime time.Duration) (b *drive.Browser, revoke func()) {
	handler, err := demoauth.Handler(demoauth.Options{Lifetime: lifetime})
	if err != nil {
		t.Fatal(err)
	}
	var revoked atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if revoked.Load() && r.URL.Path == "/mcp" && r.Header.Get("Authorization") != "" {
			r.Header.Set("Authorization", "Bearer revoked")
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	b = drive.StartConsole(t).Browser(t)
	b.Connect(server.URL + "/mcp")
	b.Click("#sign-in button", "Sign in")
	b.Click("button", "Allow")
	return b, func() { revoked.Store(true) }
}

func TestAnOpenAuthPageShowsThatTheTokenHasExpired(t *testing.T) {
	b, _ := signInToDemo(t, 2*time.Second)
	b.See("#verdict.warn", "The token has expired")
	b.See("#token .badge.warn", "expired")
	b.Look("auth-expired")
}

func TestTheAuthPageShowsThatTheTokenHasBeenRevoked(t *testing.T) {
	b, revoke := signInToDemo(t, time.Hour)
	b.See("#verdict.good", "Authorized")
	revoke()
	b.Follow(".tabs a", "Auth")
	b.See("#verdict.bad", "refuses the token")
	b.See("#token .badge.bad", "refused")
}
