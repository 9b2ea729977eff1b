package web_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"mcpscope/internal/wire/jsonrpc"
)

func TestOnlyTheTokenEarnsASession(t *testing.T) {
	b := start(t, "").withoutSession()
	b.get("/healthz").status(http.StatusOK)
	b.get("/static/app.css").status(http.StatusOK)
	for _, path := range []string{"/", "/?token=wrong", "/?token=", "/transcript.har", "/events", "/settings?token=" + token, "/c/x/tools", "/nowhere"} {
		b.get(path).status(http.StatusUnauthorized)
	}
	marker := filepath.Join(t.TempDir(), "ran")
	b.post("/connect", "target", "touch "+marker).status(http.StatusUnauthorized)
	if _, err := os.Stat(marker); err == nil {
		t.Error("a command ran without a session")
	}

	home := b.get("/?token=" + token).status(http.StatusOK)
	cookie := home.Request.Response.Cookies()[0]
	if home.Request.URL.RawQuery != "" || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.MaxAge <= 0 {
		t.Errorf("%s, %+v", home.Request.URL, cookie)
	}
	if policy := home.Header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Error(policy)
	}
	connection := b.connect("demo", "plain")
	b.get("/?token=" + token)
	b.get(connection).status(http.StatusOK)
}

func TestForeignHostsAndOriginsAreRefused(t *testing.T) {
	b := start(t, "").browser()
	req, _ := http.NewRequest(http.MethodGet, b.URL+"/?token="+token, nil)
	req.Host = "rebound.example"
	b.do(req).status(http.StatusForbidden).has("public_url")
	for name, value := range map[string]string{"Origin": "http://localhost:1", "Sec-Fetch-Site": "same-site"} {
		req := b.form("/connect", "demo", "plain")
		req.Header.Set(name, value)
		b.do(req).status(http.StatusForbidden)
	}
	b.get("/connect?target=true").status(http.StatusMethodNotAllowed)
}

func TestSessionOutlivesARestartButNotANewToken(t *testing.T) {
	first := start(t, "")
	b := first.browser()
	connection := b.connect("demo", "plain")
	call := b.call(connection, "echo", `{"message":"remember me"}`).path
	first.stop()

	b.console = startIn(t, first.dir, "", token)
	b.get(call).status(http.StatusOK).has("remember me", "The connection has ended")
	b.post(connection + "/reconnect")
	b.call(connection, "echo", `{"message":"again"}`).has("again")
	b.stop()

	b.console = startIn(t, first.dir, "", "another-token-altogether")
	b.get("/").status(http.StatusUnauthorized)
	b.get("/?token=another-token-altogether")
	b.get(call).status(http.StatusNotFound)
	b.post(b.get("/sessions").find(`action="(/sessions/\w+/take)"`))
	b.get(call).has("remember me")
}

func TestSharedConsoleKeepsTheOperatorsThingsToItself(t *testing.T) {
	var tenant atomic.Value
	address := scripted(t, nil, func(r *http.Request, _ *jsonrpc.Message) { tenant.Store(r.Header.Get("X-Tenant")) })
	b := start(t, fmt.Sprintf("public_url: http://console.test/team\nservers:\n  ours:\n    url: %s\n    headers: {X-Tenant: operators-value}\n", address)).withoutSession()
	b.get("/team/?token="+token).has(`href="/team/transcript"`, "ours").lacks(address, b.dir)

	marker := filepath.Join(t.TempDir(), "ran")
	b.post("/team/connect", "target", "touch "+marker).has("only the servers that its operator configured")
	b.post("/team/connect", "target", address).has("private address", "allow_hosts")
	b.post("/team/connect", "target", address, "ca_cert", filepath.Join(b.dir, "settings.yaml")).has("reads no files")
	if _, err := os.Stat(marker); err == nil || tenant.Load() != nil {
		t.Error("a visitor's target was reached")
	}

	connection := b.post("/team/connect", "server", "ours", "headers", "X-Tenant: visitors").path
	b.get(connection + "/tools")
	if b.get(connection).has("sampling").lacks(`class="pill">roots`, address); tenant.Load() != "operators-value" {
		t.Errorf("the server got %v", tenant.Load())
	}
	b.post(connection+"/raw", "headers", "Host: elsewhere", "body", "{}").has("console is shared")
	for _, path := range []string{connection, "/team/transcript.har", "/team/settings", "/team/"} {
		b.get(path).status(http.StatusOK).lacks("operators-value", b.dir, token)
	}
	b.post("/team/settings", "verify_tls", "false").status(http.StatusForbidden)
	b.get("/team/sessions").status(http.StatusNotFound)
}

func TestSavedHeadersGoOnlyToTheirOrigin(t *testing.T) {
	var own, other atomic.Value
	note := func(got *atomic.Value) string {
		return scripted(t, nil, func(r *http.Request, _ *jsonrpc.Message) { got.Store(r.Header.Get("Authorization")) })
	}
	ownURL, otherURL := note(&own), note(&other)
	b := start(t, "").browser()
	b.post("/settings", "server_url", ownURL, "headers", "Authorization: Bearer saved-token").has("Saved.", "plain text", "config.local.yaml:")
	if info, err := os.Stat(filepath.Join(b.dir, "config.local.yaml")); err != nil || info.Mode().Perm() != 0o600 {
		t.Error(info, err)
	}
	b.post("/settings", "limits.json_depth", "deep").has("limits.json_depth", `value="deep"`)
	b.get("/").has(ownURL).lacks("saved-token")
	b.connect("target", ownURL)
	b.connect("target", otherURL)
	if own.Load() != "Bearer saved-token" || other.Load() != "" {
		t.Errorf("sent %q and %q", own.Load(), other.Load())
	}
}

func TestAServersTextStaysText(t *testing.T) {
	const markup = `\"'><script>alert(1)</script>`
	fill := func(text string) string { return strings.ReplaceAll(text, "@", markup) }
	b := start(t, "").browser()
	connection := b.connect("target", scripted(t, map[string]string{
		"server/discover": fill(`{"supportedVersions":["2026-07-28","@"],"instructions":"@","capabilities":{"tools":{},"@":{"@":1}},` +
			`"_meta":{"io.modelcontextprotocol/serverInfo":{"name":"@","websiteUrl":"javascript:alert(1)"}}}`),
		"tools/list": fill(`{"tools":[7,{},{"name":"t","title":"@","description":"@","inputSchema":{"properties":{"@":{"title":"@","enum":["@"],"default":"@"}}}}]}`),
		"tools/call": fill(`{"content":[{"type":"text","text":"@"},{"type":"@"},{"type":"resource_link","uri":"javascript:alert(1)","name":"@"},` +
			`{"type":"image","mimeType":"image/svg+xml","data":"PHN2Zy8+"},{"type":"resource","resource":{"uri":"a.html","mimeType":"text/html","blob":"PGgxPg=="}}]}`),
	}, nil))
	call := b.call(connection, "t", "{}").has("SVG can hold script")
	entry := call.find(`href="(/transcript/\w+)"`)
	for _, path := range []string{"/", connection, connection + "/tools", connection + "/tools?at=0", connection + "/tools?name=t", call.path, entry, entry + "?exact=1", "/transcript"} {
		b.get(path).status(http.StatusOK).lacks("<script>alert", `href="javascript`)
	}
	for _, block := range []string{"/content/0", "/content/3", "/content/4", "/response"} {
		if got := b.get(call.path + block).Header; !strings.HasPrefix(got.Get("Content-Disposition"), "attachment") || strings.HasPrefix(got.Get("Content-Type"), "text/") {
			t.Errorf("%s: %v", block, got)
		}
	}
}

func TestSharedConsoleNamesNoFileOrURLSecretOfTheOperators(t *testing.T) {
	b := start(t, "public_url: http://console.test\nserver_url: https://mcp.example/?key=operators-key\nservers:\n  gone: {command: /operators-folder/server}\n").browser()
	connection := b.post("/connect", "server", "gone").has("could not be started").lacks("operators-folder").path
	b.finished(b.post(connection + "/conformance")).has("could not be started").lacks("operators-folder")
	b.get(connection + "/conformance/report.json").has(`"target": "gone"`)
	b.finished(b.post(connection + "/doctor")).has("only to the console").lacks("operators-folder")
	b.get(connection + "/doctor/report.json").has("only to the console").lacks("operators-folder")
	b.get("/doctor").has("console is shared")
	for _, path := range []string{"/", "/settings"} {
		b.get(path).status(http.StatusOK).lacks("operators-key")
	}
}
