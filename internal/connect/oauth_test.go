package connect_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"mcpscope/internal/connect"
	"mcpscope/internal/connect/connecttest"
	"mcpscope/internal/demo/demoauth"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/oauth"
	"mcpscope/internal/oauth/signin"
	"mcpscope/internal/target"
)

func serveProtected(t *testing.T) *server {
	handler, err := demoauth.Handler(demoauth.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return serve(t, handler)
}

var request = signin.Request{RedirectURI: "https://console.test" + signin.CallbackPath}

func TestATokenServesOnlyItsOwnerAndItsResource(t *testing.T) {
	s, other, settings := serveProtected(t), serveProtected(t), load(t, shared)
	p := at(s.URL)
	p.Demo = "oauth"
	c := connecttest.Prepare(t, browser(settings), p, connect.Output{})
	attempt, callback, err := c.BeginSignIn(t.Context(), request)
	if err != nil || callback == nil {
		t.Fatalf("the console did not consent for a visitor of the demo: %v", err)
	}
	if err := attempt.Finish(t.Context(), callback); err != nil {
		t.Fatal(err)
	}
	open(t, c, connect.ClientOptions{})

	elsewhere := p
	elsewhere.Target.URL = other.URL
	for name, c := range map[string]*connect.Connection{
		"the command line": connecttest.Prepare(t, connect.ForCommandLine(settings), p, connect.Output{}),
		"another browser":  connecttest.Prepare(t, connect.ForBrowser(settings, "other", nil), p, connect.Output{}),
		"another server":   connecttest.Prepare(t, browser(settings), elsewhere, connect.Output{}),
	} {
		if _, err := c.Open(t.Context(), connect.ClientOptions{}); transport.KindOf(err) != transport.Unauthorized {
			t.Errorf("%s: %v", name, err)
		}
	}
	if other.got("Authorization", "Bearer") {
		t.Error("the token was sent to another server")
	}
}

func TestABrowserWithoutASessionCannotGetTheCommandLinesTokens(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("it got a policy")
		}
	}()
	connect.ForBrowser(load(t, ""), "", nil)
}

func TestALocalBrowserGivesItsConsentItself(t *testing.T) {
	p := at(serveProtected(t).URL)
	p.Demo = "oauth"
	attempt, callback, err := connecttest.Prepare(t, browser(load(t, "")), p, connect.Output{}).BeginSignIn(t.Context(), request)
	if err != nil || attempt.URL == "" || callback != nil {
		t.Errorf("%v, %v", callback, err)
	}
}

func TestSignInIsRefusedBeforeAnythingIsSent(t *testing.T) {
	s := serveProtected(t)
	t.Setenv("PART", "operators-secret")
	visitor := browser(load(t, shared+"servers:\n  ours: {url: %q}\n  secret: {url: '%[1]s/${PART}'}\n  process: {command: server}", s.URL))
	overridden := request
	overridden.Choices.Issuer = s.URL
	for _, c := range []struct {
		profile connect.Profile
		request signin.Request
		want    error
	}{
		{configured(t, visitor, "ours"), overridden, connect.ErrOverrides},
		{connect.Profile{Demo: "oauth", Target: target.Target{URL: s.URL}}, overridden, connect.ErrOverrides},
		{configured(t, visitor, "secret"), request, connect.ErrSecretURL},
		{configured(t, visitor, "process"), request, connect.ErrNoOAuth},
	} {
		_, _, err := connecttest.Prepare(t, visitor, c.profile, connect.Output{}).BeginSignIn(t.Context(), c.request)
		if !errors.Is(err, c.want) || s.count("") > 0 {
			t.Errorf("%s: %v, after %d requests", c.profile.Label(), err, s.count(""))
		}
	}
}

func TestADiagnosisQuotesTheOperatorsTokenOnlyToTheOperator(t *testing.T) {
	s, encode := serveProtected(t), base64.RawURLEncoding.EncodeToString
	token := encode([]byte(`{"alg":"HS256"}`)) + "." + encode([]byte(`{"iss":"https://operators-issuer.test","aud":"operators-audience"}`)) + ".c2lnbmF0dXJl"
	settings := load(t, shared+"server_url: %s\nheaders: {Authorization: Bearer %s}\nservers:\n  ours: {url: %[1]q, headers: {Authorization: Bearer %[2]s}}", s.URL, token)
	visitor, typed := browser(settings), at(s.URL)
	typed.Target.Header = http.Header{"Authorization": {"Bearer visitors-token"}}
	for _, c := range []struct {
		policy  connect.Policy
		profile connect.Profile
		quoted  bool
	}{
		{connect.ForCommandLine(settings), at(s.URL), true},
		{visitor, configured(t, visitor, "ours"), false},
		{visitor, at(s.URL), false},
		{visitor, typed, false},
	} {
		conn := connecttest.Prepare(t, c.policy, c.profile, connect.Output{})
		for _, text := range []string{fmt.Sprint(conn.Diagnose(t.Context(), nil)), fmt.Sprint(conn.Account().Examine(t.Context(), oauth.Options{}).Report)} {
			if strings.Contains(text, "operators-") != c.quoted {
				t.Errorf("%+v: %s", c.profile, text)
			}
		}
	}
}
