// Package faultyauth serves the protected demo with faults that show only during or after a sign-in. Only tests import it.
package faultyauth

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"mcpscope/internal/demo"
	"mcpscope/internal/demo/demoauth"
	"mcpscope/internal/wire/rawjson"
)

// Fault answers a request in place of the healthy server, or passes it on.
type Fault func(w http.ResponseWriter, r *http.Request, healthy http.Handler)

// Server is the protected demo behind faults that a test can change.
type Server struct {
	URL string // of the MCP endpoint

	t       testing.TB
	healthy atomic.Pointer[http.Handler]
	faults  atomic.Pointer[[]Fault]
}

// Start starts a server that ends with the test.
func Start(t testing.TB, faults ...Fault) *Server {
	s := &Server{t: t}
	s.Restart()
	s.Set(faults...)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler := *s.healthy.Load()
		for _, fault := range *s.faults.Load() {
			next := handler
			handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fault(w, r, next) })
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	s.URL = server.URL + "/mcp"
	return s
}

// Restart makes the server forget its clients, its tokens and its key.
func (s *Server) Restart() {
	handler, err := demoauth.Handler(demoauth.Options{})
	if err != nil {
		s.t.Fatal(err)
	}
	s.healthy.Store(&handler)
}

// Set replaces the faults. The last one sees a request first.
func (s *Server) Set(faults ...Fault) { s.faults.Store(&faults) }

const (
	TokenPath    = "/auth/token" //nolint:gosec // it is no credential
	RegisterPath = "/auth/register"
	ConsentPath  = "/auth/authorize"
	metadataPath = "/.well-known/oauth-authorization-server/auth"
)

// When applies a fault to the requests for a path for which applies is true, or to all of them if that is nil.
func When(path string, applies func(*http.Request) bool, fault Fault) Fault {
	return func(w http.ResponseWriter, r *http.Request, healthy http.Handler) {
		if r.URL.Path == path && (applies == nil || applies(r)) {
			fault(w, r, healthy)
		} else {
			healthy.ServeHTTP(w, r)
		}
	}
}

// Answer gives a fixed answer.
func Answer(status int, body string) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// change sets a field of the JSON answer at a path. With the value "" it removes the field.
func change(path, name, value string) Fault {
	return When(path, nil, func(w http.ResponseWriter, r *http.Request, healthy http.Handler) {
		got := httptest.NewRecorder()
		healthy.ServeHTTP(got, r)
		var field rawjson.Value
		if value != "" {
			field = rawjson.Value(value)
		}
		maps.Copy(w.Header(), got.Header())
		w.WriteHeader(got.Code)
		_, _ = w.Write(rawjson.Value(bytes.TrimSpace(got.Body.Bytes())).With(name, field))
	})
}

// OnlyJSON has the token endpoint refuse a form with a status, and take JSON.
func OnlyJSON(status int) Fault {
	return When(TokenPath, nil, func(w http.ResponseWriter, r *http.Request, healthy http.Handler) {
		var fields map[string]string
		if json.NewDecoder(r.Body).Decode(&fields) != nil {
			Answer(status, `{"error":"invalid_request"}`)(w, r, healthy)
			return
		}
		r.PostForm = url.Values{}
		for name, value := range fields {
			r.PostForm.Set(name, value)
		}
		healthy.ServeHTTP(w, r)
	})
}

// BasicNotRead advertises only client_secret_basic, and reads only the body.
func BasicNotRead() []Fault {
	hasBasic := func(r *http.Request) bool { return r.Header.Get("Authorization") != "" }
	return []Fault{
		change(metadataPath, "token_endpoint_auth_methods_supported", `["client_secret_basic"]`),
		change(RegisterPath, "token_endpoint_auth_method", `"client_secret_basic"`),
		change(RegisterPath, "client_secret", `"a-secret-for-tests"`),
		When(TokenPath, hasBasic, Answer(http.StatusUnauthorized, `{"error":"invalid_client"}`)),
	}
}

// NoRefreshToken offers no offline_access, and issues no refresh token.
func NoRefreshToken() []Fault {
	return []Fault{change(metadataPath, "scopes_supported", `["read"]`), change(TokenPath, "refresh_token", "")}
}

// OpaqueAndExpired issues an opaque token that has expired when it arrives, and no refresh token.
func OpaqueAndExpired() []Fault {
	return append(NoRefreshToken(), change(TokenPath, "access_token", `"an-opaque-token"`), change(TokenPath, "expires_in", "0.000001"))
}

// Expired has a token's lifetime end when it arrives, so that each request renews it.
func Expired() Fault { return change(TokenPath, "expires_in", "0.000001") }

// FirstTokenExpires refuses the first token that it sees as one that has expired.
func FirstTokenExpires() Fault {
	var first atomic.Pointer[string]
	isFirst := func(r *http.Request) bool {
		if !hasToken(r) {
			return false
		}
		first.CompareAndSwap(nil, new(r.Header.Get("Authorization")))
		return *first.Load() == r.Header.Get("Authorization")
	}
	return When("/mcp", isFirst, RefusesTokens("The token has expired"))
}

// CallbackError sends the browser back with an error.
func CallbackError(code string) Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		answer := url.Values{"error": {code}, "state": {r.FormValue("state")}, "iss": {"http://" + r.Host + "/auth"}}
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+answer.Encode(), http.StatusFound) //nolint:gosec // a test's own client names the URI
	}
}

// Offers has the authorization server list one scope, and refuse all others.
func Offers(scope string) Fault {
	list := change(metadataPath, "scopes_supported", fmt.Sprintf("[%q]", scope))
	refuse := When(ConsentPath, func(r *http.Request) bool { return r.FormValue("scope") != scope }, CallbackError("invalid_scope"))
	return func(w http.ResponseWriter, r *http.Request, healthy http.Handler) {
		refuse(w, r, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { list(w, r, healthy) }))
	}
}

// NoAudience has the authorization server ignore the resource parameter.
func NoAudience() Fault {
	return When(ConsentPath, nil, func(w http.ResponseWriter, r *http.Request, healthy http.Handler) {
		query := r.URL.Query()
		query.Del("resource")
		r.URL.RawQuery = query.Encode()
		healthy.ServeHTTP(w, r)
	})
}

func hasToken(r *http.Request) bool { return r.Header.Get("Authorization") != "" }

// RefusesTokens answers every token with invalid_token and a description.
func RefusesTokens(description string) Fault {
	return When("/mcp", hasToken, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer error="invalid_token", error_description=%q`, description))
		w.WriteHeader(http.StatusUnauthorized)
	})
}

// BadTokenGets answers a token that is no JWT with a status and no challenge. With 200 it serves the request.
func BadTokenGets(status int) Fault {
	isBad := func(r *http.Request) bool {
		return hasToken(r) && !strings.Contains(r.Header.Get("Authorization"), ".")
	}
	if status == http.StatusOK {
		return When("/mcp", isBad, open())
	}
	return When("/mcp", isBad, Answer(status, http.StatusText(status)))
}

func open() Fault {
	handler := demo.Handler()
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) { handler.ServeHTTP(w, r) }
}

// OnlyCallsProtected needs no token for anything but tools/call.
func OnlyCallsProtected() Fault {
	return When("/mcp", func(r *http.Request) bool { return r.Header.Get("Mcp-Method") != "tools/call" }, open())
}

// FixedPort accepts one port in a redirect URI: this one, or with "first" the first that it sees.
func FixedPort(port string) Fault {
	var first atomic.Pointer[string]
	differs := func(r *http.Request) bool {
		u, _ := url.Parse(r.URL.Query().Get("redirect_uri"))
		asked := cmp.Or(u, &url.URL{}).Port()
		first.CompareAndSwap(nil, &asked)
		return asked != port && (port != "first" || asked != *first.Load())
	}
	return When(ConsentPath, differs, Answer(http.StatusBadRequest, `{"error":"invalid_request","error_description":"redirect_uri does not match"}`))
}

// APIKey has no OAuth, and wants this key in X-API-Key.
func APIKey(key string) Fault {
	serve := open()
	return func(w http.ResponseWriter, r *http.Request, healthy http.Handler) {
		if r.Header.Get("X-API-Key") == key {
			serve(w, r, healthy)
		} else {
			Answer(http.StatusUnauthorized, `{"error":"Send a valid key in X-API-Key"}`)(w, r, healthy)
		}
	}
}
