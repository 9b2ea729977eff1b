//go:build e2e

package doctor_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"mcpscope/internal/demo/demoauth"
	"mcpscope/internal/e2e/drive"
	"mcpscope/internal/e2e/faultyauth"
	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/finding"
)

// signedIn returns the variables of a user whose tokens outlive one command, and whose browser consents at once.
func signedIn(t *testing.T) []string {
	t.Helper()
	return []string{"MCPSCOPE_DATA_DIR=" + t.TempDir(), "BROWSER=" + peer.Program(t, "curl") + " -sL -o /dev/null"}
}

// doctorLogin runs "doctor --login" with its callback on a free port.
func doctorLogin(t *testing.T, env []string, address string) *finding.Report {
	t.Helper()
	return doctor(t, env, address, "--login", "--redirect", "127.0.0.1:0")
}

// expectWarnings checks that a report has no root cause, and exactly these warnings about authorization.
func expectWarnings(t *testing.T, report *finding.Report, codes ...string) {
	t.Helper()
	expectCause(t, report, "")
	var warned []string
	for _, f := range report.Findings {
		if f.Status == finding.Warn && f.Group == "authorize" {
			warned = append(warned, f.Code)
		}
	}
	if !slices.Equal(warned, codes) {
		t.Errorf("the warnings are %v, want %v", warned, codes)
	}
}

// signInAtDemo signs in from the Auth page, through the demo's consent page.
func signInAtDemo(b *drive.Browser) {
	b.Click("#sign-in button", "Sign in")
	b.Follow("button[value=allow]", "")
}

// seeCause waits for a root cause on the page, whose fix must name no flag.
func seeCause(b *drive.Browser, code string, says ...string) {
	b.T.Helper()
	b.See(causeBox(code), says...)
	if text := b.Text(causeBox(code)); strings.Contains(text, " --") {
		b.T.Errorf("the page names a flag: %s", text)
	}
}

func TestFaultsAfterOAuthDiscovery(t *testing.T) {
	t.Parallel()
	shared := browser(t)
	type faults = []faultyauth.Fault
	for _, r := range []struct {
		code, says string
		faults     faults
		warning    bool
	}{
		{code: "token-endpoint-not-form", says: "application/x-www-form-urlencoded", faults: faults{faultyauth.OnlyJSON(http.StatusUnsupportedMediaType)}},
		{code: "client-auth-mismatch", says: "Make the metadata and the endpoint agree", faults: faultyauth.BasicNotRead()},
		{code: "refresh-token-missing", says: "offline_access", faults: faultyauth.NoRefreshToken(), warning: true},
		{code: "redirect-port-fixed", says: "RFC 8252", faults: faults{faultyauth.FixedPort("first")}, warning: true},
		{code: "token-audience-mismatch", says: "Change the authorization server", faults: faults{faultyauth.NoAudience()}},
		{code: "token-audience-unexpected", says: "Change the MCP server", faults: faults{faultyauth.RefusesTokens("unexpected aud claim")}},
		{code: "as-down", says: "503", faults: faults{faultyauth.When(faultyauth.TokenPath, nil, faultyauth.Answer(http.StatusServiceUnavailable, ""))}},
		{code: "token-expired", says: "it expired at", faults: faultyauth.OpaqueAndExpired()},
	} {
		t.Run(r.code, func(t *testing.T) {
			server, b := faultyauth.Start(t, r.faults...), shared.In(t)
			report := doctorLogin(t, signedIn(t), server.URL)
			if r.code == "redirect-port-fixed" {
				server.Set(faultyauth.FixedPort("first"))
			}
			b.Connect(server.URL)
			signInAtDemo(b)
			if r.warning {
				expectWarnings(t, report, r.code)
				b.See("#chain", r.code, r.says)
				return
			}
			expectCause(t, report, r.code, r.says)
			seeCause(b, r.code, r.says)
		})
	}

	t.Run("the server forgets the client", func(t *testing.T) {
		server, b, env := faultyauth.Start(t), shared.In(t), signedIn(t)
		expectWarnings(t, doctorLogin(t, env, server.URL))
		b.Connect(server.URL)
		signInAtDemo(b)
		b.See("#verdict", "Authorized")

		server.Restart()
		expectCause(t, doctor(t, env, server.URL), "client-forgotten", "Register again")
		expectWarnings(t, doctorLogin(t, env, server.URL), "client-forgotten")
		b.Connect(server.URL)
		seeCause(b, "client-forgotten", "Register again")
		signInAtDemo(b)
		b.See("#verdict", "Authorized")

		// This time no renewal has shown that the client is gone.
		server.Restart()
		if _, stderr, exit := run(t, env, "login", server.URL); exit != 0 {
			t.Errorf("exit %d: %s", exit, stderr)
		}
		signInAtDemo(b)
		b.See("#chain", "client-forgotten", "A new client was registered", "accepts the token")
	})

	t.Run("a wrong secret is asked for again", func(t *testing.T) {
		server, b, env := faultyauth.Start(t), shared.In(t), signedIn(t)
		machine := []string{server.URL, "--login", "--client-credentials", "--client-id", demoauth.MachineClient, "--client-secret"}
		expectCause(t, doctor(t, env, append(machine, "mistyped")...), "client-secret-refused", "--client-secret")
		expectWarnings(t, doctor(t, env, append(machine, demoauth.MachineSecret)...))

		b.Connect(server.URL)
		b.Click("#sign-in summary", "Client")
		b.Fill("#auth-client_id", demoauth.MachineClient)
		b.Fill("#auth-client_secret", "mistyped")
		b.Click("input[name=machine]", "")
		b.Until(`document.querySelector("input[name=machine]").checked`)
		b.Follow("#sign-in button", "Sign in")
		seeCause(b, "client-secret-refused", "the field “Client secret”")
		if b.Has(`#auth-client_secret[placeholder^=Kept]`, "") {
			t.Error("the form keeps the refused secret")
		}

		server.Set(faultyauth.When(faultyauth.TokenPath, nil, faultyauth.Answer(http.StatusUnauthorized, `{"error":"invalid_client"}`)))
		for _, want := range []string{"[client-secret-refused]", "give it again"} {
			if _, stderr, exit := run(t, env, "login", server.URL); exit != 4 || !strings.Contains(stderr, want) {
				t.Errorf("exit %d, want %q in: %s", exit, want, stderr)
			}
		}
	})

	t.Run("nginx drops the header", func(t *testing.T) {
		b, upstream := shared.In(t), strings.TrimSuffix(faultyauth.Start(t).URL, "/mcp")
		proxy := func(more string) string {
			return peer.Nginx(t, `location / { proxy_pass `+upstream+`; proxy_set_header Host $http_host; proxy_buffering off; `+more+` }`) + "/mcp"
		}
		dropping := proxy(`proxy_set_header Authorization "";`)
		expectCause(t, doctorLogin(t, signedIn(t), dropping), "authorization-header-dropped", "without the token gets the same answer")
		b.Connect(dropping)
		signInAtDemo(b)
		seeCause(b, "authorization-header-dropped", "proxy_set_header")
		expectWarnings(t, doctorLogin(t, signedIn(t), proxy("")))
	})

	t.Run("a fixed key", func(t *testing.T) {
		row{target: faultyauth.Start(t, faultyauth.APIKey("the-key")).URL, code: "api-key-needed", says: []string{"X-API-Key"}}.check(t, shared)
		shared.In(t).See(causeBox("api-key-needed")+" a", "Set the header")
	})

	t.Run("a bad token gets 500", func(t *testing.T) {
		row{target: faultyauth.Start(t, faultyauth.BadTokenGets(http.StatusInternalServerError)).URL, header: "Authorization: Bearer an-old-token",
			code: "bad-token-wrong-status", says: []string{"never renew"}}.check(t, shared)
	})
}
