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

func TestTheAuthPageShowsThatATokenHasExpiredOrIsRefused(t *testing.T) {
	handler, err := demoauth.Handler(demoauth.Options{Lifetime: 3 * time.Second})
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
	b := drive.StartConsole(t).Browser(t)
	c := b.Connect(server.URL + "/mcp")
	b.Click("#sign-in button", "Sign in")
	b.Click("button", "Allow")
	b.See("#verdict.warn", "The token has expired")
	b.See("#token .badge.warn", "expired")
	b.Look("auth-expired")

	b.Follow("#token button", "Refresh now")
	b.See("#verdict.good", "Authorized")
	revoked.Store(true)
	b.Open(c + "/auth")
	b.See("#verdict.bad", "refuses the token")
	b.See("#token .badge.bad", "refused")
	b.Look("auth-refused")
}
