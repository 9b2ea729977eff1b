package redact_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/rawjson"
)

func TestOnlyTheSecretsOfAURLAreMasked(t *testing.T) {
	for address, want := range map[string]string{
		"https://me:pw@h/p?a=1&api_key=x&b=%2F": "https://me:***@h/p?a=1&api_key=***&b=%2F",
		"https://tok3n@h/a@b":                   "https://***@h/a@b",
		"http://h/cb?code=c&state=s#id_token=t": "http://h/cb?code=***&state=s#id_token=***",
		"http://h/?%74oken=x&code_challenge=y":  "http://h/?%74oken=***&code_challenge=y",
	} {
		if got := redact.URL(address); got != want {
			t.Errorf("%s: got %s, want %s", address, got, want)
		}
	}
}

func TestOnlyTheSecretsOfACommandAreMasked(t *testing.T) {
	for line, want := range map[string]string{
		"srv --api-key abc --port 1":                     "srv --api-key *** --port 1",
		"srv --token=abc x":                              "srv --token=*** x",
		"docker run -e GITHUB_TOKEN=abc img":             "docker run -e GITHUB_TOKEN=*** img",
		"remote --header 'Authorization: Bearer abc' x":  "remote --header 'Authorization: Bearer ***' x",
		"srv postgres://me:pw@db/x":                      "srv postgres://me:***@db/x",
		"node keycloak-server.js --no-auth tokens/a.txt": "node keycloak-server.js --no-auth tokens/a.txt",
	} {
		if got := redact.Command(line); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestKnownSecretsAreMaskedWhereverTheyComeBack(t *testing.T) {
	var secrets redact.Secrets
	secrets.Add("short", "inside", "secret-inside-another")
	secrets.AddQuery("https://host/mcp?api_key=from%20query&page=second")
	secrets.AddHeader(http.Header{"Authorization": {"Custom from-header"}, "Cookie": {"a=from-cookie; b=1"}, "Accept": {"text/plain"}})
	got := secrets.Mask("short secret-inside-another, from query, second, from-header, from-cookie, text/plain")
	if want := "short ***, ***, second, ***, ***, text/plain"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestManyRefreshedTokensDoNotPushOutTheConfiguredSecret(t *testing.T) {
	var secrets redact.Secrets
	secrets.Add("configured")
	for i := range 1000 {
		secrets.Add(fmt.Sprintf("token-%04d", i))
	}
	if got := secrets.Mask("configured token-0500 token-0999"); got != "*** token-0500 ***" {
		t.Error(got)
	}
}

func TestJSONOfUnknownShapeIsMasked(t *testing.T) {
	var masker redact.JSONMasker
	masker.Learn("Authorization", "Bearer S3CRET")
	masker.Learn("Accept", "readable")
	for text, want := range map[string]string{
		`{"apiKey":"a","n":9007199254740993}`:                    `{"apiKey":"***","n":9007199254740993}`,
		`[{"name":"code","value":"a"},{"name":"b","value":"c"}]`: `[{"name":"code","value":"***"},{"name":"b","value":"c"}]`,
		`{"cookies":[{"name":"a","value":"b","path":"/"}]}`:      `{"cookies":[{"name":"a","value":"***","path":"/"}]}`,
		`{"credentials":{"user":"a"}}`:                           `{"credentials":{"user":"***"}}`,
		`{"note":"readable, but S3CRET is not"}`:                 `{"note":"readable, but *** is not"}`,
		`{"frame":"{\"access_token\":\"a\"}"}`:                   `{"frame":"{\"access_token\":\"***\"}"}`,
		`{"head":"Host: a\r\nX-Token: b\r\n"}`:                   `{"head":"Host: a\r\nX-Token: ***\r\n"}`,
		`{"url":"https://a/b?token=c"}`:                          `{"url":"https://a/b?token=***"}`,
	} {
		if got := masker.Mask(rawjson.Value(text)).String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestABodyIsMaskedEvenIfItIsCutShort(t *testing.T) {
	for _, body := range []string{`{"code":"S3CRET","refresh_token":"S3CRET`, "code=S3CRET&client_secret=S3CRET", `<a href="https://a/?code=S3CRET">`} {
		if got := string(redact.Body([]byte(body), true)); strings.Contains(got, "S3CRET") {
			t.Error(got)
		}
	}
	const refusal = `{"code":"invalid_request"}`
	if got := string(redact.Body([]byte(refusal), false)); got != refusal {
		t.Errorf("the code of an error response became %s", got)
	}
}
