//go:build e2e

// Package oidc signs in against oidc-provider, in Chromium.
package oidc

import (
	"bytes"
	"crypto/rsa"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"mcpscope/internal/demo"
	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/wire/rawjson"
)

// provider is oidc-provider behind a proxy that notes every secret that passes.
type provider struct {
	issuer string

	mu      sync.Mutex
	secrets map[string][]string // by the name of their field
}

func startProvider(t *testing.T, tokenSeconds string) *provider {
	address := peer.FreeAddress(t)
	p := &provider{secrets: map[string][]string{}}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	// A diagnosis may give up a request that it no longer needs.
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.ModifyResponse = func(resp *http.Response) error {
		document, _ := rawjson.Parse(peek(&resp.Body), 0)
		for _, name := range []string{"access_token", "refresh_token", "client_secret", "registration_access_token"} {
			p.note(name, document.Get(name).Text())
		}
		return nil
	}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		form, _ := url.ParseQuery(string(peek(&r.Body)))
		p.note("code", form.Get("code"))
		p.note("code_verifier", form.Get("code_verifier"))
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	p.issuer = front.URL
	_, port, _ := net.SplitHostPort(address)
	peer.Serve(t, address, []string{peer.Program(t, "node"), filepath.Join(peer.Root(), "internal/e2e/oidc/testdata/provider.mjs"), peer.Modules(t), port, p.issuer, tokenSeconds})
	return p
}

func peek(body *io.ReadCloser) []byte {
	content, _ := io.ReadAll(*body)
	(*body).Close()
	*body = io.NopCloser(bytes.NewReader(content))
	return content
}

func (p *provider) note(name, value string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if value != "" {
		p.secrets[name] = append(p.secrets[name], value)
	}
}

func (p *provider) seen(name string) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.secrets[name]
}

func (p *provider) publicKey(t *testing.T) *rsa.PublicKey {
	resp, err := http.Get(p.issuer + "/jwks")
	if err != nil {
		t.Fatal(err)
	}
	set, _ := rawjson.Parse(peek(&resp.Body), 0)
	for key := range set.Get("keys").Elements() {
		if modulus, _ := base64.RawURLEncoding.DecodeString(key.Get("n").Text()); len(modulus) > 0 {
			return &rsa.PublicKey{N: new(big.Int).SetBytes(modulus), E: 65537}
		}
	}
	t.Fatalf("no RSA key in %s", set)
	return nil
}

// protect serves the demo to those with a valid token from the provider, and returns its URL.
func (p *provider) protect(t *testing.T) string {
	key, mcp, mux := p.publicKey(t), demo.Handler(), http.NewServeMux()
	const metadata = "/.well-known/oauth-protected-resource/mcp"
	mux.HandleFunc("GET "+metadata, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"resource":%q,"authorization_servers":[%q],"scopes_supported":["tools"]}`, "http://"+r.Host+"/mcp", p.issuer)
	})
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if _, err := jwt.Parse(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), func(*jwt.Token) (any, error) { return key, nil },
			jwt.WithIssuer(p.issuer), jwt.WithAudience("http://"+r.Host+"/mcp"), jwt.WithExpirationRequired()); err != nil {
			w.Header().Set("WWW-Authenticate", fmt.Sprintf("Bearer resource_metadata=%q", "http://"+r.Host+metadata))
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		mcp.ServeHTTP(w, r)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL + "/mcp"
}
