//go:build e2e

package doctor_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"mcpscope/internal/e2e/drive"
	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/finding"
)

// settings are those of the servers in testdata.
type settings struct {
	BaseURL string `json:"base_url,omitempty"`
	Mount   string `json:"mount,omitempty"`
	Routes  string `json:"routes,omitempty"`
	Servers string `json:"authorization_servers,omitempty"`

	Origin   string `json:"origin,omitempty"`
	Resource string `json:"resourceServerUrl,omitempty"`
	Throws   string `json:"throws,omitempty"`
}

// startConfigurable starts a server from testdata, and returns its origin.
func startConfigurable(t *testing.T, program, script string, env ...string) string {
	t.Helper()
	address := peer.FreeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	peer.Serve(t, address, []string{peer.Program(t, program), filepath.Join(peer.Root(), "internal/e2e/doctor/testdata", script), port}, env...)
	return "http://" + address
}

func (s settings) apply(t *testing.T, origin string) {
	t.Helper()
	body, _ := json.Marshal(s)
	resp, err := http.Post(origin+"/setup", "application/json", bytes.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	resp.Body.Close()
	if resp.StatusCode != http.StatusNoContent {
		t.Fatalf("%s got %s", body, resp.Status)
	}
}

// advised returns the part of the root cause's fix that a pattern's group matches.
func advised(t *testing.T, report *finding.Report, pattern string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(report.Cause().Fix)
	if match == nil {
		t.Fatalf("the fix does not match %s: %s", pattern, report.Cause().Fix)
	}
	return match[1]
}

// diagnosed checks the root cause from the command and in the browser, and returns the command's report.
func diagnosed(t *testing.T, b *drive.Browser, address, code, says string) *finding.Report {
	t.Helper()
	report := doctor(t, nil, address)
	expectCause(t, report, code, says)
	b = b.In(t)
	b.Connect(address)
	seeCause(b, code, says)
	return report
}

func TestTheAdviceHealsRealServers(t *testing.T) {
	t.Parallel()
	b := browser(t)
	t.Run("FastMCP", func(t *testing.T) { healFastMCP(t, b) })
	t.Run("TypeScript", func(t *testing.T) { healTypeScript(t, b) })
}

func healFastMCP(t *testing.T, b *drive.Browser) {
	origin := startConfigurable(t, "python", "oauth_fastmcp.py", "FASTMCP_CHECK_FOR_UPDATES=off")
	// The Python SDK compares a redirect URI with its port.
	const portWarning = "redirect-port-fixed"

	t.Run("another port in base_url", func(t *testing.T) {
		settings{BaseURL: "http://" + peer.FreeAddress(t)}.apply(t, origin)
		report := diagnosed(t, b, origin+"/mcp", "prm-pointer-dead", "base_url")
		settings{BaseURL: advised(t, report, `to (\S+) in the auth provider's base_url`)}.apply(t, origin)
		expectWarnings(t, doctorLogin(t, signedIn(t), origin+"/mcp"), portWarning)
	})
	t.Run("a slash after the URL", func(t *testing.T) {
		settings{BaseURL: origin}.apply(t, origin)
		report := diagnosed(t, b, origin+"/mcp/", "url-slash-differs", "Connect to "+origin+"/mcp.")
		expectWarnings(t, doctor(t, nil, report.Cause().Remedy.Value), "sign-in-needed")
		b.In(t).Follow("button.remedy", "Connect to")
		b.In(t).See("#verdict", "Ready to sign in")
	})
	for name, base := range map[string]string{"mounted": origin, "mounted, with the path in base_url": origin + "/api"} {
		t.Run(name, func(t *testing.T) {
			settings{BaseURL: base, Mount: "/api"}.apply(t, origin)
			report := doctor(t, nil, origin+"/api/mcp")
			expectCause(t, report, "prm-pointer-dead", "mounted under /api")
			if base == origin {
				b.In(t).Connect(origin + "/api/mcp")
				seeCause(b.In(t), "prm-pointer-dead", "get_well_known_routes")
			}
			settings{BaseURL: advised(t, report, `base_url="(\S+)"`), Mount: "/api", Routes: advised(t, report, `add (auth\S+) to`)}.apply(t, origin)
			expectWarnings(t, doctorLogin(t, signedIn(t), origin+"/api/mcp"), portWarning)
		})
	}
	t.Run("an issuer without a slash", func(t *testing.T) {
		issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, strings.ReplaceAll(`{"issuer": "BASE", "authorization_endpoint": "BASE/authorize", "token_endpoint": "BASE/token", "registration_endpoint": "BASE/register",
				"response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]}`, "BASE", "http://"+r.Host))
		}))
		defer issuer.Close()
		settings{BaseURL: origin, Servers: fmt.Sprintf("[%q]", issuer.URL)}.apply(t, origin)
		report := diagnosed(t, b, origin+"/mcp", "as-issuer-trailing-slash", "RemoteAuthProvider")
		settings{BaseURL: origin, Servers: advised(t, report, `authorization_servers=(\[.*\])`)}.apply(t, origin)
		expectWarnings(t, doctor(t, nil, origin+"/mcp"), "sign-in-needed")
	})
}

func healTypeScript(t *testing.T, b *drive.Browser) {
	origin := startConfigurable(t, "node", "oauth_typescript.cjs", "NODE_PATH="+peer.Modules(t))
	s := settings{Origin: origin}
	s.apply(t, origin)
	report := diagnosed(t, b, origin+"/mcp", "prm-pointer-dead", "mcpAuthRouter")
	s.Resource = advised(t, report, `resourceServerUrl: new URL\("(\S+)"\)`)
	s.apply(t, origin)

	report = doctor(t, nil, origin+"/mcp", "--bearer", "an-old-token")
	expectCause(t, report, "bad-token-wrong-status")
	s.Throws = advised(t, report, `throw (\w+) from verifyAccessToken`)
	s.apply(t, origin)
	expectWarnings(t, doctor(t, nil, origin+"/mcp"), "sign-in-needed")
	// The SDK's example provider issues no refresh token.
	expectWarnings(t, doctorLogin(t, signedIn(t), origin+"/mcp"), "refresh-token-missing")

	dropping := peer.Nginx(t, `location / { proxy_pass `+origin+`; proxy_set_header Authorization ""; }`)
	s.Origin, s.Resource = dropping, dropping+"/mcp"
	s.apply(t, origin)
	row{target: dropping + "/mcp", header: "Authorization: Bearer a-typed-token", code: "authorization-header-dropped",
		says: []string{"does not reach the application"}}.check(t, b)
}
