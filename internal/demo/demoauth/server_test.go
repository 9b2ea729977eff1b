package demoauth_test

import (
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mcpscope/internal/demo/demoauth"
	"mcpscope/internal/wire/rawjson"
)

const (
	origin   = "http://127.0.0.1:9101"
	redirect = "http://127.0.0.1:9102/callback"
	verifier = "the-verifier-of-this-test"
)

// client calls the handler directly, with no network.
type client struct{ handler http.Handler }

func start(t *testing.T) client {
	handler, err := demoauth.Handler(demoauth.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return client{handler}
}

func (c client) send(method, path, body string, header ...string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(method, origin+path, strings.NewReader(body)), httptest.NewRecorder()
	for ; len(header) > 0; header = header[2:] {
		r.Header.Set(header[0], header[1])
	}
	c.handler.ServeHTTP(w, r)
	return w
}

func (c client) post(path string, form url.Values) rawjson.Value {
	answer, _ := rawjson.Parse(c.send("POST", path, form.Encode(), "Content-Type", "application/x-www-form-urlencoded").Body.Bytes(), 0)
	return answer
}

func authorizePath(clientID, redirectURI, scope string) string {
	challenge := sha256.Sum256([]byte(verifier))
	return "/auth/authorize?" + url.Values{
		"client_id": {clientID}, "redirect_uri": {redirectURI}, "scope": {scope}, "resource": {origin + "/mcp"}, "response_type": {"code"},
		"code_challenge_method": {"S256"}, "code_challenge": {base64.RawURLEncoding.EncodeToString(challenge[:])},
	}.Encode()
}

// codeGrant returns the form that redeems a new code.
func (c client) codeGrant(scope string) url.Values {
	back, _ := url.Parse(c.send("GET", authorizePath(demoauth.PublicClient, redirect, scope), "").Header().Get("Location"))
	return url.Values{
		"grant_type": {"authorization_code"}, "client_id": {demoauth.PublicClient}, "code": {back.Query().Get("code")},
		"code_verifier": {verifier}, "redirect_uri": {redirect},
	}
}

func (c client) callTool(tokens rawjson.Value, name string) *httptest.ResponseRecorder {
	body := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"` + name + `","_meta":` +
		`{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`
	return c.send("POST", "/mcp", body, "Authorization", "Bearer "+tokens.Get("access_token").Text(),
		"Content-Type", "application/json", "Accept", "application/json, text/event-stream",
		"Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "tools/call", "Mcp-Name", name)
}

func want(t *testing.T, w *httptest.ResponseRecorder, status int, challenge string) {
	t.Helper()
	if got := w.Header().Get("WWW-Authenticate"); w.Code != status || !strings.Contains(got, challenge) {
		t.Errorf("got %d with %q, want %d with %q: %s", w.Code, got, status, challenge, w.Body)
	}
}

func TestWritingNeedsAWiderScopeThanReading(t *testing.T) {
	c := start(t)
	want(t, c.send("POST", "/mcp", "{}"), 401, `resource_metadata="`+origin+`/.well-known/oauth-protected-resource/mcp"`)
	reader := c.post("/auth/token", c.codeGrant("read"))
	want(t, c.callTool(reader, "weather_report"), 200, "")
	want(t, c.callTool(reader, "burn_logbook"), 403, `scope="write", error="insufficient_scope"`)
	want(t, c.callTool(c.post("/auth/token", c.codeGrant("read write")), "burn_logbook"), 200, "")
}

func TestCodeIsBoundToItsVerifierRedirectAndClient(t *testing.T) {
	c := start(t)
	for _, change := range []url.Values{{"code_verifier": {"other"}}, {"redirect_uri": {redirect + "2"}}, {"client_id": {"other"}}} {
		grant := c.codeGrant("read")
		maps.Copy(grant, change)
		answer := c.post("/auth/token", grant)
		if answer.Get("error").Text() != "invalid_grant" {
			t.Errorf("with %v: %s", change, answer)
		}
	}
}

func TestCodeAndRefreshTokenWorkOnlyOnce(t *testing.T) {
	c := start(t)
	grant := c.codeGrant("read")
	for range 2 {
		first, second := c.post("/auth/token", grant), c.post("/auth/token", grant)
		if !first.Get("access_token").Exists() || second.Get("error").Text() != "invalid_grant" {
			t.Fatalf("%s gave %s, then %s", grant.Get("grant_type"), first, second)
		}
		grant = url.Values{"grant_type": {"refresh_token"}, "client_id": {demoauth.PublicClient}, "refresh_token": {first.Get("refresh_token").Text()}}
	}
}

func TestRevokedOrExpiredTokenIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := start(t)
		revoked, other := c.post("/auth/token", c.codeGrant("read")), c.post("/auth/token", c.codeGrant("read"))
		c.post("/auth/revoke", url.Values{"token": {revoked.Get("access_token").Text()}})
		want(t, c.callTool(revoked, "weather_report"), 401, "invalid_token")
		want(t, c.callTool(other, "weather_report"), 200, "")
		<-time.After(6 * time.Minute)
		want(t, c.callTool(other, "weather_report"), 401, "invalid_token")
	})
}

func TestRedirectGoesOnlyWhereTheClientRegistered(t *testing.T) {
	c := start(t)
	const elsewhere = "https://app.example/callback"
	registered, _ := rawjson.Parse(c.send("POST", "/auth/register", `{"redirect_uris":["`+elsewhere+`"]}`).Body.Bytes(), 0)
	id := registered.Get("client_id").Text()
	want(t, c.send("GET", authorizePath(id, elsewhere, "read"), ""), 302, "")
	want(t, c.send("GET", authorizePath(id, redirect, "read"), ""), 400, "")
	want(t, c.send("GET", authorizePath(demoauth.PublicClient, elsewhere, "read"), ""), 400, "")
}

func TestClientCredentialsNeedTheSecret(t *testing.T) {
	c := start(t)
	for secret, code := range map[string]string{demoauth.MachineSecret: "", "wrong": "invalid_client"} {
		answer := c.post("/auth/token", url.Values{"grant_type": {"client_credentials"}, "client_id": {demoauth.MachineClient}, "client_secret": {secret}})
		if answer.Get("error").Text() != code || answer.Get("access_token").Exists() != (code == "") {
			t.Errorf("%s: %s", secret, answer)
		}
	}
}

func TestUnknownBreakListsTheKnownOnes(t *testing.T) {
	_, err := demoauth.Handler(demoauth.Options{Break: "nothing"})
	if err == nil || !strings.Contains(err.Error(), "wrong-status, challenge-missing") {
		t.Errorf("got %v", err)
	}
}
