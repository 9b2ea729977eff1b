package oauth_test

import (
	"errors"
	"flag"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"mcpscope/internal/demo"
	"mcpscope/internal/finding"
	"mcpscope/internal/oauth"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
)

const (
	prm      = `"/.well-known/oauth-protected-resource/mcp"`
	as       = `"/.well-known/oauth-authorization-server/auth"`
	document = `{"json":{"resource":"{base}/mcp","authorization_servers":["{base}/auth"]}}`
)

func TestEachSetupGetsItsVerdict(t *testing.T) {
	_, cases := setups(t)
	v := func(text string) rawjson.Value { return rawjson.Value(text) }
	const valid = `"iss":"{base}/auth","aud":["{base}/mcp"]`
	for _, c := range append(cases,
		setup{Name: "403 in place of 401", Patch: v(`{"/mcp":{"status":403}}`), Fail: "wrong-status", Mentions: "403"},
		setup{Name: "error page", Patch: v(`{"/mcp":{"status":200,"headers":null,"body":"<html>Log in</html>"}}`), Fail: "wrong-status", Mentions: "200"},
		setup{Name: "401 with a JSON-RPC body", Patch: v(`{"/mcp":{"json":{"jsonrpc":"2.0","id":1,"error":{"code":-32001,"message":"no"}}}}`)},
		setup{Name: "redirect that adds a slash", Patch: v(`{"/mcp":{"status":301,"headers":{"Location":"/mcp/"}}}`), Fail: "wrong-status", Mentions: "307"},
		setup{Name: "no endpoint", Patch: v(`{"/mcp":null}`), Fail: "unreachable", Mentions: "404"},
		setup{Name: "two header lines", Patch: v(`{"/mcp":{"headers":{"WWW-Authenticate":["Basic realm=x","bearer Scope=read"]}}}`)},
		setup{Name: "unquoted pointer", Patch: v(`{"/mcp":{"headers":{"WWW-Authenticate":"Bearer resource_metadata={base}/x"}}}`), Warn: "challenge-malformed", Mentions: "quotes"},
		setup{Name: "renamed but found", Patch: v(`{"/mcp":{"headers":{"WWW-Authenticate":null,"X-Amzn-Remapped-Www-Authenticate":"Bearer"}}}`), Warn: "challenge-renamed", Mentions: "API Gateway"},
		setup{Name: "header exposed", Patch: v(`{"/mcp":{"headers":{"Access-Control-Allow-Origin":"*","Access-Control-Expose-Headers":"a, www-authenticate"}}}`)},
		setup{Name: "metadata under the endpoint", Patch: v(`{"/mcp":{"headers":null},` + prm + `:null,"/mcp/.well-known/oauth-protected-resource":` + document + `}`),
			Fail: "prm-not-found", Mentions: "/mcp/.well-known/oauth-protected-resource"},
		setup{Name: "list is a string", Patch: v(`{` + prm + `:{"json":{"authorization_servers":"{base}/auth"}}}`), Fail: "prm-no-authorization-servers", Mentions: "string"},
		setup{Name: "resource on another port", Patch: v(`{` + prm + `:{"json":{"resource":"http://127.0.0.1:1/mcp"}}}`), Fail: "prm-resource-mismatch", Mentions: "its port"},
		setup{Name: "resource is a prefix, not a parent", Patch: v(`{` + prm + `:{"json":{"resource":"{base}/m"}}}`), Fail: "prm-resource-mismatch", Mentions: "its path"},
		setup{Name: "second server is broken", Patch: v(`{` + prm + `:{"json":{"authorization_servers":["{base}/auth","{base}/realms/x"]}}}`), Warn: "as-metadata-not-found", Mentions: "Keycloak"},
		setup{Name: "first server is broken", Patch: v(`{` + prm + `:{"json":{"authorization_servers":["{base}/x","{base}/auth"]}}}`), Warn: "as-metadata-not-found", Mentions: "which works"},
		setup{Name: "all servers are broken", Patch: v(`{` + prm + `:{"json":{"authorization_servers":["{base}/x","{base}/y"]}}}`), Fail: "as-metadata-not-found", Mentions: "/x"},
		setup{Name: "refusal in plain text", Patch: v(`{"/mcp":{"status":200,"headers":null,"body":"Access denied"}}`), Fail: "wrong-status", Mentions: "Access denied"},
		setup{Name: "307 to a login page", Patch: v(`{"/mcp":{"status":307,"headers":{"Location":"/sso"}},"/sso":{"status":405}}`), Fail: "wrong-status", Mentions: "/sso"},
		setup{Name: "Entra's template", Patch: v(`{` + as + `:{"json":{"issuer":"{base}/{tenantid}/v2.0"}}}`), Fail: "as-issuer-template", Mentions: "Entra"},
		setup{Name: "no response types", Patch: v(`{` + as + `:{"json":{"response_types_supported":null}}}`), Fail: "as-response-types", Mentions: "RFC 8414"},
		setup{Name: "implicit flow only", Patch: v(`{` + as + `:{"json":{"response_types_supported":["token","code id_token"]}}}`), Fail: "as-response-types", Mentions: "lacks code"},
		setup{Name: "registration works", Patch: v(`{"/auth/register":{"status":201,"json":{"client_id":"c"}}}`), Flags: []string{"--register"}},
		setup{Name: "API key in a named header", Patch: v(`{"/mcp":{"headers":null,"json":{"error":"Missing X-API-Key header"}},` + prm + `:null}`), Fail: "api-key-needed", Mentions: "header X-API-Key"},
		setup{Name: "API key by 403", Patch: v(`{"/mcp":{"status":403,"headers":null,"body":"An API key is required"},` + prm + `:null}`), Fail: "api-key-needed"},
		setup{Name: "no metadata, and no word of a key", Patch: v(`{"/mcp":{"headers":null},` + prm + `:null}`), Fail: "prm-not-found", Mentions: "fixed key"},
		setup{Name: "resource has a slash more", Patch: v(`{"/mcp/":{"status":401},` + prm + `:{"json":{"resource":"{base}/mcp/"}}}`), Fail: "url-slash-differs", Mentions: "needs no change"},
		setup{Name: "dead pointer, and a document for the origin", Patch: v(`{` + prm + `:null,"/.well-known/oauth-protected-resource":{"json":{"resource":"{base}/","authorization_servers":["{base}/auth"]}}}`),
			Fail: "prm-pointer-dead", Mentions: "both must change"},
		setup{Name: "authorization server is down", Patch: v(`{` + as + `:{"status":503},"/.well-known/openid-configuration/auth":{"status":503},"/auth/.well-known/openid-configuration":{"status":503}}`), Fail: "as-down"},
		setup{Name: "token from the future", Patch: v(`{}`), Claims: v(`{` + valid + `,"nbf":4102444800}`), Fail: "token-not-yet-valid"},
		setup{Name: "token with sound claims", Patch: v(`{}`), Claims: v(`{` + valid + `,"exp":1e300}`), Fail: "token-refused", Mentions: "No fault was found in the token"},
	) {
		t.Run(c.Name, func(t *testing.T) {
			report, memory := c.diagnose(t)
			c.check(t, report)
			// A recording has no token to read, and holds only refusals by 401 or 403.
			if recorded := oauth.DiagnoseRecorded(memory.Entries()); !c.Claims.Exists() && recorded != nil {
				c.check(t, recorded)
			}
		})
	}
}

func TestOneRunShowsEveryFault(t *testing.T) {
	report, _ := setup{Patch: rawjson.Value(`{"/mcp":{"status":403},` + prm + `:{"json":{"resource":"{base}/x"}},` +
		as + `:{"json":{"issuer":"{base}/auth/","code_challenge_methods_supported":null}}}`)}.diagnose(t)
	var failed []string
	for _, f := range report.Findings {
		if f.Status == finding.Fail {
			failed = append(failed, f.Code)
		}
	}
	if want := []string{"wrong-status", "prm-resource-mismatch", "as-issuer-trailing-slash", "pkce-not-advertised"}; !slices.Equal(failed, want) {
		t.Errorf("failed: %v", failed)
	}
}

func TestVerdictsTellClientsApart(t *testing.T) {
	const cors = `"headers":{"Access-Control-Allow-Origin":"*","Access-Control-Expose-Headers":"*"}`
	for patch, want := range map[string]string{
		`{}`:                        "fail pass pass pass fail",
		`{"/mcp":{"headers":null}}`: "fail fail pass pass fail",
		`{` + as + `:{"json":{"code_challenge_methods_supported":null}}}`:                                                                              "fail pass fail fail fail",
		`{"/mcp":{` + cors + `},"/.well-known/oauth-authorization-server":{"json":{"authorization_endpoint":"{base}/a","token_endpoint":"{base}/t"}}}`: "pass pass pass pass fail",
	} {
		conn, _ := connection(t, serve(t, patch).URL+"/mcp")
		var got []string
		for _, v := range oauth.Examine(t.Context(), oauth.Options{Connection: conn}).Verdicts {
			got = append(got, string(v.Status))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", patch, got, want)
		}
	}
}

func TestOpenServerPasses(t *testing.T) {
	server := httptest.NewServer(demo.Handler())
	defer server.Close()
	conn, _ := connection(t, server.URL+"/mcp")
	report := oauth.Diagnose(t.Context(), oauth.Options{Connection: conn})
	if report.Overall != finding.Pass || len(report.Findings) != 1 || report.Findings[0].Code != "auth-not-required" {
		t.Errorf("%+v", report)
	}
	if _, err := oauth.Discover(t.Context(), conn, oauth.Probe(t.Context(), conn, ""), oauth.Overrides{}); !errors.Is(err, oauth.ErrNotNeeded) {
		t.Errorf("Discover: %v", err)
	}
}

func TestBadCertificateIsNamedAtAnyHop(t *testing.T) {
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	for step, address := range map[string]string{
		oauth.StepRequest: untrusted.URL,
		oauth.StepServer:  serve(t, `{`+prm+`:{"json":{"authorization_servers":["`+untrusted.URL+`"]}}}`).URL,
	} {
		conn, _ := connection(t, address+"/mcp")
		if cause := oauth.Diagnose(t.Context(), oauth.Options{Connection: conn}).Cause(); cause == nil || cause.Code != "tls" || cause.Group != step {
			t.Errorf("%s: %+v", step, cause)
		}
	}
}

func TestHangingHostIsAskedInOneRound(t *testing.T) {
	const hang = `:{"hang":true}`
	silent := serve(t, `{`+as+hang+`,"/.well-known/openid-configuration/auth"`+hang+`,"/auth/.well-known/openid-configuration"`+hang+`}`)
	conn, _ := connection(t, serve(t, `{`+prm+`:{"json":{"authorization_servers":["`+silent.URL+`/auth"]}}}`).URL+"/mcp")
	report := oauth.Diagnose(t.Context(), oauth.Options{Connection: conn, Timeout: time.Second})
	// Asked in turn, the second URL would have been dropped after the first time-out.
	if report.RootCause != "as-metadata-not-found" || strings.Count(silent.requests(), "GET") != 3 {
		t.Errorf("%s after:\n%s", report.RootCause, silent.requests())
	}
}

func TestDiagnosisSendsNoCredentialElsewhereAndRegistersNothing(t *testing.T) {
	s := serve(t, `{}`)
	conn, memory := connection(t, s.URL+"/mcp")
	conn.Target.Header = http.Header{"Authorization": {"Bearer opaque-token"}, "X-Api-Key": {"k"}}
	oauth.Diagnose(t.Context(), oauth.Options{Connection: conn})
	for _, e := range memory.Entries() {
		if e.Request.URL != conn.Target.URL && (e.Request.Method != http.MethodGet || e.Request.Header.Get("Authorization")+e.Request.Header.Get("X-Api-Key") != "") {
			t.Errorf("sent %+v", e.Request)
		}
	}
}

func TestDiscoveryAsksOnlyTheSpecsURLsInOrder(t *testing.T) {
	s := serve(t, `{"/mcp":{"headers":null},`+prm+`:null,"/.well-known/oauth-protected-resource":`+document+`}`)
	conn, _ := connection(t, s.URL+"/mcp")
	chain, err := oauth.Discover(t.Context(), conn, oauth.Probe(t.Context(), conn, ""), oauth.Overrides{})
	if err != nil || chain.Server.Token != s.URL+"/auth/token" {
		t.Fatal(chain, err)
	}
	if want := "POST /mcp\nGET /.well-known/oauth-protected-resource/mcp\nGET /.well-known/oauth-protected-resource\nGET /.well-known/oauth-authorization-server/auth"; s.requests() != want {
		t.Errorf("asked:\n%s", s.requests())
	}
}

func TestDiscoveryStopsAtAFaultUnlessItIsOverridden(t *testing.T) {
	byHand := oauth.Overrides{Authorization: "http://127.0.0.1:1/a", Token: "http://127.0.0.1:1/t"}
	for _, c := range []struct {
		patch, code string
		cure        oauth.Overrides
	}{
		{`{` + as + `:{"json":{"code_challenge_methods_supported":null}}}`, "pkce-not-advertised", oauth.Overrides{AssumePKCE: true}},
		{`{` + as + `:{"json":{"authorization_endpoint":"javascript:x"}}}`, "as-endpoint-unsafe", oauth.Overrides{Authorization: byHand.Authorization}},
		{`{` + as + `:{"json":{"issuer":"{base}/other"}}}`, "as-issuer-mismatch", byHand},
		{`{` + prm + `:{"json":{"resource":"{base}/other"}}}`, "prm-resource-mismatch", byHand},
		{`{` + prm + `:null}`, "prm-pointer-dead", byHand},
	} {
		conn, _ := connection(t, serve(t, c.patch).URL+"/mcp")
		refusal := oauth.Probe(t.Context(), conn, "")
		_, err := oauth.Discover(t.Context(), conn, refusal, oauth.Overrides{})
		if fault, ok := errors.AsType[*oauth.Fault](err); !ok || fault.Code != c.code {
			t.Errorf("want %s, got %v", c.code, err)
		}
		if chain, err := oauth.Discover(t.Context(), conn, refusal, c.cure); err != nil || chain.Resource != conn.Target.URL || chain.Passed[0].Code != c.code {
			t.Errorf("%s with the override: %+v, %v", c.code, chain, err)
		}
	}
}

func TestASignInGoesOnWithoutResponseTypesAndSaysSo(t *testing.T) {
	conn, _ := connection(t, serve(t, `{`+as+`:{"json":{"response_types_supported":null}}}`).URL+"/mcp")
	chain, err := oauth.Discover(t.Context(), conn, oauth.Probe(t.Context(), conn, ""), oauth.Overrides{})
	if err != nil || len(chain.Passed) != 1 || chain.Passed[0].Code != "as-response-types" {
		t.Errorf("%+v, %v", chain, err)
	}
}

func TestWhatWasNotRecordedIsSkipped(t *testing.T) {
	_, memory := setup{Patch: rawjson.Value(`{}`)}.diagnose(t)
	entries := slices.DeleteFunc(memory.Entries(), func(e *transcript.Entry) bool { return strings.Contains(e.Request.URL, "authorization-server") })
	report := oauth.DiagnoseRecorded(entries)
	last := report.Findings[len(report.Findings)-1]
	if report.Overall != finding.Pass || last.Code != "not-recorded" || last.Group != oauth.StepServer {
		t.Errorf("%+v", report)
	}
	if oauth.DiagnoseRecorded(nil) != nil {
		t.Error("a recording without a refusal got a report")
	}
}

func TestAFileWithoutAuthorizationHeadersSaysWhatItCannotShow(t *testing.T) {
	const pointer = `Bearer resource_metadata="{base}/.well-known/oauth-protected-resource/mcp"`
	for _, c := range []struct {
		name      string
		status    int // of the request after a token was issued
		challenge string
		overall   finding.Status
		cause     string
	}{
		{"accepted", http.StatusOK, "", finding.Skip, ""},
		{"refused", http.StatusUnauthorized, pointer, finding.Warn, ""},
		{"lacks a scope", http.StatusForbidden, pointer + `, error="insufficient_scope", scope="write"`, finding.Fail, "insufficient-scope"},
	} {
		_, memory := setup{Patch: rawjson.Value(`{}`)}.diagnose(t)
		entries := memory.Entries()
		later, base := *entries[0], strings.TrimSuffix(entries[0].Request.URL, "/mcp")
		later.Response = &transcript.Response{Status: c.status, Header: transcript.Header{{Name: "WWW-Authenticate", Value: strings.ReplaceAll(c.challenge, "{base}", base)}}}
		entries = append(entries, &transcript.Entry{Request: transcript.Request{Method: http.MethodPost, URL: base + "/auth/token"},
			Response: &transcript.Response{Status: http.StatusOK}}, &later)
		for _, e := range entries {
			e.Source = transcript.Import
		}
		report := oauth.DiagnoseRecorded(entries)
		told := slices.ContainsFunc(report.Findings, func(f finding.Finding) bool { return f.Code == "token-not-recorded" })
		if report.Overall != c.overall || report.RootCause != c.cause || !told {
			t.Errorf("%s: %s, %+v", c.name, report.Overall, report.Findings)
		}
	}
}

func TestARefusedConformanceProbeIsNoOAuthFault(t *testing.T) {
	_, memory := setup{Patch: rawjson.Value(`{"/mcp":{"status":403}}`)}.diagnose(t)
	entries := memory.Entries()
	if oauth.DiagnoseRecorded(entries) == nil {
		t.Fatal("an ordinary refusal got no report")
	}
	for _, e := range entries {
		if e.IsMCP() {
			e.Purpose = transcript.Check
		}
	}
	if report := oauth.DiagnoseRecorded(entries); report != nil {
		t.Errorf("%+v", report)
	}
}

func TestAcceptedTokenIsJudgedToo(t *testing.T) {
	for claims, want := range map[string]string{`{"exp":1700000000}`: "token-expiry-ignored", `{"aud":"r"}`: "token-ok"} {
		if got := (oauth.Presented{Token: jwt(claims), Resources: []string{"r"}}).Judge(&oauth.Answer{Status: http.StatusOK}); got[0].Code != want {
			t.Errorf("%s: %+v", claims, got)
		}
	}
}

var update = flag.Bool("update", false, "write docs/oauth-findings.md")

func TestReferenceIsUpToDate(t *testing.T) {
	if *update {
		if err := os.WriteFile("../../docs/oauth-findings.md", []byte(oauth.Reference()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if page, err := os.ReadFile("../../docs/oauth-findings.md"); err != nil || string(page) != oauth.Reference() {
		t.Errorf(`run "make generate" (%v)`, err)
	}
}

func BenchmarkDiagnose(b *testing.B) {
	address := serve(b, `{}`).URL + "/mcp"
	for b.Loop() {
		conn, _ := connection(b, address)
		oauth.Diagnose(b.Context(), oauth.Options{Connection: conn})
		conn.HTTP.Close()
	}
}

func TestEndpointWithATrailingSlashKeepsItInTheWellKnownURL(t *testing.T) {
	s := serve(t, `{"/mcp/":{"status":401,"headers":{"WWW-Authenticate":"Bearer"}},`+prm+`:null,
		"/.well-known/oauth-protected-resource/mcp/":{"json":{"resource":"{base}/mcp/","authorization_servers":["{base}/auth"]}}}`)
	conn, _ := connection(t, s.URL+"/mcp/")
	if report := oauth.Diagnose(t.Context(), oauth.Options{Connection: conn}); report.Overall != finding.Pass {
		t.Errorf("%+v", report.Findings)
	}
}
