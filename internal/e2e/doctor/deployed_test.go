//go:build e2e

package doctor_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"mcpscope/internal/e2e/peer"
)

// typescriptServer starts a server of the TypeScript SDK, and returns its address.
func typescriptServer(t *testing.T) string {
	address := peer.FreeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	peer.Serve(t, address, []string{peer.Program(t, "node"), testdata("sdk_server.cjs"), port}, "NODE_PATH="+peer.Modules(t))
	return address
}

// behind returns the URL of an nginx that passes everything on to an address, with further directives.
func behind(t *testing.T, address, directives string) string {
	return peer.Nginx(t, fmt.Sprintf("location / { proxy_pass http://%s; %s }", address, directives))
}

func replicas(t *testing.T, addresses ...string) string {
	return peer.Nginx(t, "location / { proxy_pass http://replicas; }", "upstream replicas { server "+strings.Join(addresses, "; server ")+"; }") + "/mcp"
}

func TestADeploymentGetsItsRootCauseFromTheCommandAndInTheBrowser(t *testing.T) {
	t.Parallel()
	b, server := browser(t), typescriptServer(t)
	challenge := peer.Nginx(t, `location / { add_header cf-mitigated challenge always; return 403; }`)
	for name, r := range map[string]row{
		"a buffering proxy": {target: behind(t, server, "proxy_http_version 1.0;") + "/sse", code: "stream-buffered", says: []string{"proxy_buffering off", "X-Accel-Buffering: no"}},
		"two replicas":      {target: replicas(t, server, typescriptServer(t)), code: "sessions-not-shared", says: []string{"sticky routing", "stateless"}},
		"an idle time-out":  {target: behind(t, server, "proxy_read_timeout 2s;") + "/mcp", tool: "silent", code: "idle-timeout", says: []string{"proxy_read_timeout", "progress"}},
		"a bot filter":      {target: challenge + "/mcp", code: "bot-filter", says: []string{"Exempt the MCP endpoint", "cf-mitigated"}},
	} {
		t.Run(name, func(t *testing.T) { r.check(t, b) })
	}
	t.Run("a slash, and the button that removes it", func(t *testing.T) {
		front := peer.Nginx(t, fmt.Sprintf("location = /mcp { proxy_pass http://%s; } location / { return 404; }", server))
		row{target: front + "/mcp/", code: "wrong-url", says: []string{"Try " + front + "/mcp instead"}}.check(t, b)
		b.In(t).Follow("button.remedy", "Connect to "+front+"/mcp")
		b.In(t).See(".chip[aria-current] .dot.good")
	})
}

func TestEachKindOfDeploymentFaultIsNamed(t *testing.T) {
	t.Parallel()
	server, pythonAddress := typescriptServer(t), peer.FreeAddress(t)
	_, port, _ := net.SplitHostPort(pythonAddress)
	peer.Serve(t, pythonAddress, []string{peer.Program(t, "python3"), testdata("sdk_server.py"), "streamable-http", port})
	selfSigned := httptest.NewTLSServer(http.NotFoundHandler())
	t.Cleanup(selfSigned.Close)
	direct, unbuffered := "http://"+server, "proxy_buffering off; proxy_http_version 1.1;"
	together(t, map[string]row{
		"nothing listens":          {target: "http://" + peer.FreeAddress(t) + "/mcp", code: "connection-refused"},
		"a self-signed one":        {target: selfSigned.URL, code: "tls-untrusted", says: []string{"--ca-cert"}},
		"https for http":           {target: "https://" + server + "/mcp", code: "wrong-url", says: []string{direct + "/mcp"}},
		"no path":                  {target: direct, code: "wrong-url", says: []string{direct + "/mcp"}},
		"no upstream":              {target: behind(t, peer.FreeAddress(t), "") + "/mcp", code: "upstream-down"},
		"another Host":             {target: behind(t, pythonAddress, "proxy_set_header Host mcp.example.com;") + "/mcp", code: "host-refused", says: []string{"allowed_hosts"}},
		"another Accept":           {target: behind(t, server, "proxy_set_header Accept application/json;") + "/mcp", code: "header-changed"},
		"no session header":        {target: behind(t, pythonAddress, `proxy_set_header Host `+pythonAddress+`; proxy_set_header Mcp-Session-Id "";`) + "/mcp", code: "session-header-dropped"},
		"a session header twice":   {target: behind(t, server, "add_header Mcp-Session-Id $upstream_http_mcp_session_id;") + "/mcp", code: "session-header-repeated"},
		"a 301":                    {target: peer.Nginx(t, "location / { return 301 /mcp/; }") + "/mcp", code: "redirect-loses-post"},
		"a redirect to a port":     {target: peer.Nginx(t, "location / { return 307 http://"+peer.FreeAddress(t)+"/mcp/; }") + "/mcp", code: "redirect-leaves-origin"},
		"a login page":             {target: peer.Nginx(t, "location / { return 302 /users/sign_in; }") + "/mcp", code: "gateway-login"},
		"a filter on Python":       {target: behind(t, server, `if ($http_user_agent ~ python) { return 403; }`) + "/mcp", code: "bot-filter", says: []string{"python-httpx"}},
		"a filter on non-browsers": {target: behind(t, server, `if ($http_user_agent !~ Mozilla) { return 403; }`) + "/mcp", code: "bot-filter"},
		"compression":              {target: behind(t, server, "proxy_http_version 1.1; gzip on; gzip_types *;") + "/sse", code: "stream-compressed", says: []string{"gzip off"}},
		"a transport a request":    {target: direct + "/per-request", code: "session-not-kept"},
		"one transport":            {target: direct + "/one-transport", code: "single-session"},
		"a list of addresses":      {target: peer.Nginx(t, "location / { deny all; }") + "/mcp", code: "firewall-refused"},
		"Basic":                    {target: behind(t, server, `auth_basic staff; auth_basic_user_file /dev/null;`) + "/mcp", code: "api-key-needed", says: []string{"HTTP Basic"}},
		"a closed transport":       {target: peer.Nginx(t, `location / { default_type application/json; return 404 '{"jsonrpc":"2.0","error":{"code":-32001,"message":"Session not found"},"id":null}'; }`) + "/mcp", code: "single-session"},
		"a body that is gone":      {target: direct + "/no-body", code: "body-not-passed"},

		"healthy behind nginx":     {target: behind(t, server, "") + "/mcp"},
		"healthy over HTTP+SSE":    {target: behind(t, server, unbuffered) + "/sse"},
		"healthy with a slow tool": {target: behind(t, server, unbuffered) + "/mcp", tool: "silent"},
		"healthy after a redirect": {target: peer.Nginx(t, "location = /old { return 307 /mcp; } location / { proxy_pass http://"+server+"; }") + "/old"},
		"healthy with a rate limit": {target: peer.Nginx(t, "location / { limit_req zone=all burst=9 nodelay; limit_req_status 429; proxy_pass http://"+server+"; }",
			"limit_req_zone $binary_remote_addr zone=all:1m rate=1r/m;") + "/mcp", tool: "silent"},
		"healthy Python": {target: "http://" + pythonAddress + "/mcp"},
	}, ask)
	expectCause(t, doctor(t, nil, "--url", direct+"/mcp", "--transport", "sse"), "wrong-transport", "--transport http")
}

func TestNoRetryShowsWhatARepairHidesAndARecordingGetsTheSameCause(t *testing.T) {
	t.Parallel()
	address, recording := replicas(t, typescriptServer(t), typescriptServer(t)), filepath.Join(t.TempDir(), "run.har")
	_, stderr, exit := run(t, nil, "describe", "--url", address, "--no-retry")
	if exit != 3 || strings.Contains(stderr, "session-reopened") || !strings.Contains(stderr, "[session") {
		t.Errorf("exit %d:\n%s", exit, stderr)
	}
	run(t, nil, "describe", "--url", address, "--har", recording)
	expectCause(t, doctor(t, nil, recording), "sessions-not-shared", "no experiment was made")
}

func TestAnExperimentSendsNoKeyFromTheURLToAnotherHost(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.Host, "localhost") && r.URL.RawQuery != "" {
			t.Errorf("%s got %s", r.Host, r.URL)
		}
		w.WriteHeader(http.StatusForbidden)
	}))
	defer server.Close()
	doctor(t, nil, "--url", server.URL+"/mcp?api_key=a-key-for-tests")
}

func TestCORSIsARootCauseOnlyForAWebPage(t *testing.T) {
	t.Parallel()
	server := typescriptServer(t)
	withCORS := func(allowed, exposed string) string {
		return fmt.Sprintf(`add_header Access-Control-Allow-Origin * always; add_header Access-Control-Allow-Headers %q always;
			add_header Access-Control-Expose-Headers %q always; if ($request_method = OPTIONS) { return 204; }`, allowed, exposed)
	}
	const all = "Content-Type, Mcp-Session-Id, Mcp-Protocol-Version"
	for code, directives := range map[string]string{
		"cors-off":            "",
		"cors-preflight":      withCORS("Content-Type, Mcp-Session-Id", all),
		"cors-session-hidden": withCORS(all, "Content-Type"),
		"":                    withCORS(all, all),
	} {
		address := behind(t, server, directives) + "/mcp"
		expectCause(t, doctor(t, nil, "--url", address, "--client", "browser"), code)
		expectCause(t, doctor(t, nil, "--url", address), "")
	}
}
