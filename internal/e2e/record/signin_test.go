//go:build e2e && unix

package record_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/transcript/redact"
)

func post(t *testing.T, address string, header ...string) (*http.Response, string) {
	t.Helper()
	req, err := http.NewRequest(http.MethodPost, address, strings.NewReader(
		`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"c","version":"1"}}}`))
	check(t, err)
	req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := http.DefaultClient.Do(req)
	check(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	check(t, err)
	return resp, string(body)
}

// signIn runs "mcpscope login". The demo's authorization server asks curl for no consent.
func signIn(t *testing.T, dir, server string) {
	cmd := command(t, ours(t, dir, "login", server))
	cmd.Env = append(cmd.Env, "BROWSER="+peer.Program(t, "curl")+" -sL -o /dev/null")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

func TestSignInThroughTheHTTPTap(t *testing.T) {
	t.Parallel()
	dir, address := t.TempDir(), peer.FreeAddress(t)
	peer.Serve(t, address, ours(t, dir, "demo", "--oauth", "--listen", address))
	server := "http://" + address + "/mcp"
	plain, stopPlain := httpTap(t, dir, server)

	// The challenge passes as it is, so it names the server and not the tap.
	direct, _ := post(t, server)
	through, _ := post(t, plain+"/mcp")
	if challenge := through.Header.Get("WWW-Authenticate"); through.StatusCode != http.StatusUnauthorized || challenge != direct.Header.Get("WWW-Authenticate") || !strings.Contains(challenge, address) {
		t.Errorf("the tap answered %d with %q", through.StatusCode, challenge)
	}
	// A client that checks the resource therefore refuses to sign in.
	if report := run(t, 1, ours(t, dir, "diagnose", plain+"/mcp", "--json")); !strings.Contains(report, `"rootCause": "prm-resource-mismatch"`) {
		t.Errorf("the diagnosis through the tap:\n%s", report)
	}

	run(t, 4, ours(t, dir, "tap", "--login", "--url", server, "--listen", peer.FreeAddress(t)))
	signIn(t, dir, server)
	lending, stopLending := httpTap(t, dir, server, "--login")
	if resp, body := post(t, lending+"/mcp"); resp.StatusCode != http.StatusOK || !strings.Contains(body, "serverInfo") {
		t.Errorf("with --login: %d %s", resp.StatusCode, body)
	}
	if resp, _ := post(t, lending+"/mcp", "Authorization", "Bearer the-clients-own-token"); resp.StatusCode != http.StatusUnauthorized {
		t.Errorf("the client's own token did not reach the server: %d", resp.StatusCode)
	}
	for _, header := range [][]string{{"Host", "rebound.example"}, {"Origin", "https://elsewhere.example"}} {
		if resp, body := post(t, lending+"/mcp", header...); resp.StatusCode != http.StatusForbidden || !strings.Contains(body, "mcpscope does not answer") {
			t.Errorf("with %v: %d %s", header, resp.StatusCode, body)
		}
	}
	stopPlain()
	stopLending()
	tokens := 0
	for _, e := range recorded(t, dir) {
		if value := e.Request.Header.Get("Authorization"); value == "Bearer "+redact.Masked {
			tokens++
		} else if value != "" {
			t.Errorf("stored: %s", value)
		}
	}
	if tokens != 2 {
		t.Errorf("%d requests with a masked token were stored, want 2", tokens)
	}
}
