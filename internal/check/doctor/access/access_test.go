package access_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"mcpscope/internal/check/doctor"
	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/connect"
	"mcpscope/internal/connect/connecttest"
	"mcpscope/internal/demo/demoauth"
	"mcpscope/internal/e2e/faultyauth"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/oauth"
	"mcpscope/internal/oauth/signin"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
)

// user runs the doctor against one server, and keeps tokens between the runs.
type user struct {
	*testing.T
	*faultyauth.Server
	policy  connect.Policy
	header  http.Header
	choices signin.Choices
	tool    string
	memory  *transcript.Memory
}

func newUser(t *testing.T, faults ...faultyauth.Fault) *user {
	return &user{T: t, Server: faultyauth.Start(t, faults...), policy: connect.ForCommandLine(connecttest.Settings(t)), memory: &transcript.Memory{}}
}

func (u *user) connect() *connect.Connection {
	return connecttest.Prepare(u, u.policy, connect.Profile{Target: target.Target{URL: u.URL, Header: u.header}}, connect.Output{Sink: u.memory})
}

func (u *user) doctor(login bool) *finding.Report {
	conn, opts := u.connect(), doctor.Options{Tool: u.tool}
	if login {
		u.choices.Redirect = "127.0.0.1:0"
		opts.SignIn = func(ctx context.Context) (*signin.Attempt, error) {
			return conn.Account().SignIn(ctx, u.choices, signin.Terminal{Preflight: true, OpenURL: func(attempt *signin.Attempt) {
				resp, err := http.Get(attempt.URL)
				if err != nil {
					u.Fatal(err)
				}
				resp.Body.Close()
			}})
		}
	}
	return doctor.Walk(u.Context(), conn, opts)
}

// expect checks a report's root cause, and that it has exactly these warnings about authorization.
func (u *user) expect(report *finding.Report, root, says string, warnings ...string) {
	u.Helper()
	var text strings.Builder
	_ = report.Write(&text, finding.Text, finding.Options{})
	var warned []string
	for _, f := range report.Findings {
		if f.Status == finding.Warn && f.Group == "authorize" {
			warned = append(warned, f.Code)
		}
	}
	if report.RootCause != root || !slices.Equal(warned, warnings) || !strings.Contains(text.String(), says) {
		u.Errorf("want %q with %q and the warnings %v:\n%s", root, says, warnings, &text)
	}
}

func TestASignInNamesItsOneCause(t *testing.T) {
	type faults = []faultyauth.Fault
	isRefresh := func(r *http.Request) bool { return r.PostFormValue("grant_type") == "refresh_token" }
	isPreflight := func(r *http.Request) bool { return !strings.HasPrefix(r.UserAgent(), "Go-http-client") }
	isMadeUp := func(r *http.Request) bool { return strings.Contains(r.PostFormValue("refresh_token"), "made-up") }
	deadRefresh := faultyauth.Answer(http.StatusBadRequest, `{"error":"invalid_request","error_description":"refresh_token is invalid"}`)
	down := faultyauth.Answer(http.StatusServiceUnavailable, "")
	machine := signin.Choices{Overrides: oauth.Overrides{Machine: true}, ClientID: demoauth.MachineClient, ClientSecret: "mistyped"}
	for name, c := range map[string]struct {
		faults     faults
		choices    signin.Choices
		root, says string
		warnings   []string
	}{
		"healthy":                {},
		"form gets 415":          {faults: faults{faultyauth.OnlyJSON(415)}, root: "token-endpoint-not-form", says: "x-www-form-urlencoded"},
		"form gets 400":          {faults: faults{faultyauth.OnlyJSON(400)}, root: "token-endpoint-not-form", says: "as JSON get a token"},
		"Basic is not read":      {faults: faultyauth.BasicNotRead(), root: "client-auth-mismatch", says: "client_secret_post gets a token"},
		"no refresh token":       {faults: faultyauth.NoRefreshToken(), says: "offline_access is not in", warnings: []string{"refresh-token-missing"}},
		"port must match":        {faults: faults{faultyauth.FixedPort("first")}, says: "RFC 8252", warnings: []string{"redirect-port-fixed"}},
		"port stops the sign-in": {faults: faults{faultyauth.FixedPort("")}, root: "redirect-port-fixed", says: "RFC 8252"},
		"redirect is refused":    {faults: faults{faultyauth.FixedPort("1")}, root: "redirect-uri-refused", says: "/oauth/callback"},
		"login page has 401":     {faults: faults{faultyauth.When(faultyauth.ConsentPath, isPreflight, faultyauth.Answer(401, `<form><input name="redirect_uri"></form>`))}},
		"client is not known":    {choices: signin.Choices{ClientID: "nobody"}, root: "client-unknown"},
		"wrong secret":           {choices: machine, root: "client-secret-refused"},
		"no audience":            {faults: faults{faultyauth.NoAudience()}, root: "token-audience-mismatch", says: "Change the authorization server"},
		"another audience":       {faults: faults{faultyauth.RefusesTokens("wrong audience")}, root: "token-audience-unexpected", says: "Change the MCP server"},
		"refused without a word": {faults: faults{faultyauth.RefusesTokens("no")}, root: "token-refused", says: "must expect the audience"},
		"token endpoint is down": {faults: faults{faultyauth.When(faultyauth.TokenPath, nil, down)}, root: "as-down"},
		"registration is down":   {faults: faults{faultyauth.When(faultyauth.RegisterPath, nil, down)}, root: "as-down"},
		"consent page is down":   {faults: faults{faultyauth.When(faultyauth.ConsentPath, nil, down)}, root: "as-down"},
		"refresh is refused": {faults: faults{faultyauth.When(faultyauth.TokenPath, isRefresh, faultyauth.Answer(400, `{"error":"invalid_grant"}`))},
			root: "refresh-refused", says: "right after"},
		"refresh gets the wrong error":      {faults: faults{faultyauth.When(faultyauth.TokenPath, isRefresh, deadRefresh)}, root: "refresh-wrong-error", says: "invalid_grant"},
		"dead refresh gets the wrong error": {faults: faults{faultyauth.When(faultyauth.TokenPath, isMadeUp, deadRefresh)}, warnings: []string{"refresh-wrong-error"}},
		"refresh loses the scope": {faults: faults{faultyauth.When(faultyauth.TokenPath, isRefresh, faultyauth.Answer(200, `{"access_token":"renewed","scope":"other"}`))},
			root: "refresh-scope-lost", says: "lacks read"},
		"renewed token is refused": {faults: faults{faultyauth.When(faultyauth.TokenPath, isRefresh, faultyauth.Answer(200, `{"access_token":"renewed"}`))},
			root: "token-refused", says: "The sign-in works"},
		"token expires in use":        {faults: faults{faultyauth.Expired(), faultyauth.FirstTokenExpires()}},
		"scope is not offered":        {faults: faults{faultyauth.Offers("write")}, root: "scope-not-offered", says: "lacks read"},
		"chosen scope is not offered": {faults: faults{faultyauth.Offers("read")}, choices: signin.Choices{Scope: "read typo"}, root: "scope-not-offered", says: "Choose other scopes"},
		"offered scope is refused":    {faults: faults{faultyauth.When(faultyauth.ConsentPath, nil, faultyauth.CallbackError("invalid_scope"))}, root: "authorization-refused"},
		"bad token gets 200":          {faults: faults{faultyauth.BadTokenGets(200)}, warnings: []string{"bad-token-accepted"}},
		"bad token gets 401":          {faults: faults{faultyauth.BadTokenGets(401)}, warnings: []string{"bad-token-no-challenge"}},
		"bad token gets 403":          {faults: faults{faultyauth.BadTokenGets(403)}, warnings: []string{"bad-token-wrong-status"}},
		"bad token gets 500":          {faults: faults{faultyauth.BadTokenGets(500)}, warnings: []string{"bad-token-wrong-status"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, c.faults...)
			u.choices = c.choices
			u.expect(u.doctor(true), c.root, c.says, c.warnings...)
		})
	}
}

func TestASoundServerWithoutCredentialsIsOnlyAWarning(t *testing.T) {
	u := newUser(t)
	u.expect(u.doctor(false), "", "--login", "sign-in-needed")
}

func TestAnOrdinaryCommandSendsNoMadeUpToken(t *testing.T) {
	u := newUser(t)
	if _, err := doctor.Open(t.Context(), cause.Attempt{Conn: u.connect()}); err == nil {
		t.Fatal("it connected without a token")
	}
	if slices.ContainsFunc(u.memory.Entries(), func(e *transcript.Entry) bool { return e.Request.Header.Get("Authorization") != "" }) {
		t.Error("a token was sent")
	}
}

func TestAHangingTokenEndpointIsAnOutage(t *testing.T) {
	u := newUser(t)
	ctx, giveUp := context.WithCancelCause(t.Context())
	u.Set(faultyauth.When(faultyauth.TokenPath, nil, func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		_ = r.ParseForm()
		giveUp(&transport.Error{Kind: transport.Timeout, Message: "No answer came."})
		<-r.Context().Done()
	}))
	choices := signin.Choices{Overrides: oauth.Overrides{Machine: true}, ClientID: demoauth.MachineClient, ClientSecret: demoauth.MachineSecret}
	_, err := u.connect().Account().SignIn(ctx, choices, signin.Terminal{})
	if fault, ok := errors.AsType[*oauth.Fault](err); !ok || fault.Code != "as-down" {
		t.Error(err)
	}
}

func TestAProtectedCallAfterAnOpenHandshakeNeedsASignIn(t *testing.T) {
	u := newUser(t, faultyauth.OnlyCallsProtected())
	u.tool = "postcard"
	u.expect(u.doctor(false), "", "tools/call does not", "sign-in-needed")
	u.expect(u.doctor(true), "", "gave its result")
}

func TestABadTokenThatGetsTheWrongStatusIsTheCause(t *testing.T) {
	for _, status := range []int{http.StatusBadRequest, http.StatusForbidden, http.StatusInternalServerError} {
		u := newUser(t, faultyauth.BadTokenGets(status))
		u.header = http.Header{"Authorization": {"Bearer an-old-token"}}
		u.expect(u.doctor(false), "bad-token-wrong-status", "Your token gets the same answer")
	}
}

func TestAServerWithAFixedKeyIsNotBlamedForOAuth(t *testing.T) {
	u := newUser(t, faultyauth.APIKey("the-right-key"))
	u.expect(u.doctor(false), "api-key-needed", "-H 'X-API-Key: VALUE'")
	u.expect(u.doctor(true), "api-key-needed", "X-API-Key")
	u.header = http.Header{"X-Api-Key": {"a-wrong-key"}}
	u.expect(u.doctor(false), "api-key-refused", "")
	u.header = http.Header{"X-Api-Key": {"the-right-key"}}
	u.expect(u.doctor(false), "", "")
}

func TestAForgottenClientIsNamedAndRegisteredAgain(t *testing.T) {
	u := newUser(t)
	u.expect(u.doctor(true), "", "")
	u.Restart()
	for range 2 {
		u.expect(u.doctor(false), "client-forgotten", "Register again")
	}
	u.expect(u.doctor(true), "", "was not used for this sign-in", "client-forgotten")
	u.expect(u.doctor(false), "", "")
}

func TestAnOutageAtRenewalIsTheCauseOfAnExpiredToken(t *testing.T) {
	u := newUser(t)
	u.expect(u.doctor(true), "", "")
	u.Set(faultyauth.RefusesTokens("The token has expired"), faultyauth.When(faultyauth.TokenPath, nil, faultyauth.Answer(http.StatusBadGateway, "")))
	u.expect(u.doctor(false), "as-down", "502")
}

func TestADeadRefreshTokenThatGetsTheWrongErrorIsNamedAndNotKept(t *testing.T) {
	for _, status := range []int{http.StatusOK, http.StatusBadRequest, http.StatusInternalServerError} {
		u := newUser(t)
		u.expect(u.doctor(true), "", "")
		u.Set(faultyauth.RefusesTokens("The token has expired"),
			faultyauth.When(faultyauth.TokenPath, nil, faultyauth.Answer(status, `{"error":"server_error","error_description":"Unknown refresh token"}`)))
		u.expect(u.doctor(false), "refresh-wrong-error", "--login")
		if g, _ := u.connect().Account().Grant(); g.Renewable() {
			t.Errorf("with %d, the refresh token was kept", status)
		}
	}
}

func TestAnOpaqueTokenIsKnownToHaveExpired(t *testing.T) {
	u := newUser(t, faultyauth.OpaqueAndExpired()...)
	u.doctor(true)
	u.expect(u.doctor(false), "token-expired", "it expired at", "refresh-token-missing")
}

func TestARefusedSecretIsNotSentAgain(t *testing.T) {
	u := newUser(t, faultyauth.Expired())
	u.choices = signin.Choices{Overrides: oauth.Overrides{Machine: true}, ClientID: demoauth.MachineClient, ClientSecret: demoauth.MachineSecret}
	u.expect(u.doctor(true), "", "")
	refusals := make(chan struct{}, 100)
	count := func(*http.Request) bool { refusals <- struct{}{}; return true }
	u.Set(faultyauth.RefusesTokens("no"), faultyauth.When(faultyauth.TokenPath, count, faultyauth.Answer(http.StatusUnauthorized, `{"error":"invalid_client"}`)))
	u.expect(u.doctor(false), "client-secret-refused", "again")
	before := len(refusals)
	u.expect(u.doctor(false), "client-secret-refused", "again")
	if g, _ := u.connect().Account().Grant(); len(refusals) != before || !g.NeedsSecret() || g.Choices.ClientSecret+g.Client.Secret != "" {
		t.Errorf("%d more requests", len(refusals)-before)
	}
}

func TestExperimentsLeaveNoSecretInTheTranscript(t *testing.T) {
	u := newUser(t, append(faultyauth.BasicNotRead(), faultyauth.OnlyJSON(http.StatusBadRequest))...)
	u.doctor(true)
	for _, e := range u.memory.Entries() {
		if strings.Contains(string(e.Request.Body)+e.Request.Header.Get("Authorization"), "a-secret-for-tests") {
			t.Errorf("%s has the secret", e.Request.URL)
		}
	}
}

func TestARecordingGetsTheSameCause(t *testing.T) {
	u := newUser(t, faultyauth.OnlyJSON(http.StatusUnsupportedMediaType))
	u.doctor(true)
	if report := doctor.Read(u.memory.Entries(), doctor.Options{}.Clients); report.RootCause != "token-endpoint-not-form" {
		t.Errorf("%+v", report.Findings)
	}
}

func TestARefusedPreflightStopsASignInOnlyOnce(t *testing.T) {
	u := newUser(t, faultyauth.FixedPort("1"))
	request := signin.Request{RedirectURI: "http://127.0.0.1:2/oauth/callback", Preflight: true}
	_, err := u.connect().Account().Begin(t.Context(), request)
	fault, ok := errors.AsType[*oauth.Fault](err)
	if !ok {
		t.Fatal(err)
	}
	request.Known = fault.Code
	attempt, err := u.connect().Account().Begin(t.Context(), request)
	if err != nil || attempt.URL == "" || len(attempt.Warnings) != 1 || attempt.Warnings[0].Code != "redirect-uri-refused" {
		t.Errorf("%+v, %v", attempt, err)
	}
}
