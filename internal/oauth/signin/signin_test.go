package signin_test

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"mcpscope/internal/demo"
	"mcpscope/internal/demo/demoauth"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/oauth"
	"mcpscope/internal/oauth/signin"
	"mcpscope/internal/oauth/vault"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/har"
)

func TestEachBreakOfTheDemoIsNamed(t *testing.T) {
	for _, b := range demoauth.Breaks() {
		t.Run(b.Code, func(t *testing.T) {
			r := newFixture(t, demoauth.Options{Break: b.Code})
			stopped := codeOf(r.inTerminal(signin.Choices{}, nil))
			passable := strings.Contains(b.Code, "challenge-") || b.Code == "prm-resource-parent" || b.Code == "wrong-status"
			// Sign-in does not search, so it cannot know that a document is misplaced.
			if want := strings.Replace(b.Code, "misplaced", "not-found", 1); passable && stopped != "" || !passable && stopped != want {
				t.Errorf("sign-in ended with %q", stopped)
			}
			if strings.HasPrefix(b.Code, "callback-") || b.Code == "authorization-refused" || b.Code == "token-request-refused" {
				return
			}
			report := r.Examine(t.Context(), oauth.Options{Register: true, RedirectURI: signin.LoopbackOrigin}).Report
			if worst := finding.FailuresFirst(report.Findings)[0]; worst.Code != b.Code {
				t.Errorf("diagnosis: %+v", worst)
			}
		})
	}
}

func TestSignInFollowsTheSpecAndLeavesNoSecret(t *testing.T) {
	r := newFixture(t, demoauth.Options{})
	first := *r.signIn(signin.Choices{})
	if err := errors.Join(r.call(r.Account, "postcard"), r.Renew(t.Context())); err != nil {
		t.Fatal(err)
	}
	asked, redeemed := r.asked("authorize")[0], r.asked("token")[0]
	if asked.Get("scope") != "read offline_access" || asked.Get("resource") != r.conn.Target.URL || redeemed.Get("resource") != r.conn.Target.URL {
		t.Errorf("asked %v, redeemed %v", asked, redeemed)
	}
	d := r.Examine(t.Context(), oauth.Options{})
	if d.Report.Overall != finding.Pass || d.Report.Steps[6].Status != finding.Pass || d.Verdicts[4].Status != finding.Pass {
		t.Errorf("%+v", d.Report)
	}
	var kept bytes.Buffer
	if err := har.Write(&kept, transcript.All(r.memory.Entries())); err != nil || !strings.Contains(kept.String(), "/auth/authorize?") || !strings.Contains(kept.String(), "/oauth/callback?") {
		t.Fatalf("the browser's steps are not in the transcript (%v)", err)
	}
	_ = filepath.WalkDir(r.settings.DataDir, func(path string, _ fs.DirEntry, _ error) error {
		text, _ := os.ReadFile(path)
		kept.Write(text)
		return nil
	})
	second, _ := r.Grant()
	for _, secret := range []string{first.Access, first.Refresh, second.Access, second.Refresh, redeemed.Get("code"), redeemed.Get("code_verifier")} {
		if strings.Contains(kept.String(), secret) {
			t.Errorf("%q was kept in the clear", secret)
		}
	}
}

func TestRacingCallsAndProcessesRefreshOnce(t *testing.T) {
	for _, why := range []string{"expired", "refused"} {
		t.Run(why, func(t *testing.T) {
			r := newFixture(t, demoauth.Options{})
			g := r.signIn(signin.Choices{})
			g.Access = "stale-token"
			if why == "expired" {
				g.Issued, g.Expires = time.Now().Add(-time.Hour), time.Now()
			}
			if err := vault.Open(r.settings, "").Put("token "+r.conn.Target.URL, g); err != nil {
				t.Fatal(err)
			}
			var racers sync.WaitGroup
			for _, account := range []*signin.Account{r.Account, r.anotherProcess(), r.anotherProcess()} {
				for range 3 {
					racers.Go(func() {
						if err := r.call(account, "postcard"); err != nil {
							t.Error(err)
						}
					})
				}
			}
			racers.Wait()
			if refreshes := len(r.asked("token")) - 1; refreshes != 1 {
				t.Errorf("%d refreshes", refreshes)
			}
		})
	}
}

func TestTokenThatIsAlwaysRefusedIsRefreshedOnce(t *testing.T) {
	r := newFixture(t, demoauth.Options{Break: "token-refused"})
	r.signIn(signin.Choices{})
	if err := r.call(r.Account, "postcard"); transport.KindOf(err) != transport.Unauthorized || len(r.asked("token")) != 2 {
		t.Errorf("%v after %d token requests", err, len(r.asked("token")))
	}
}

func TestRefreshTokenSurvivesAnOutageButNotARefusal(t *testing.T) {
	r := newFixture(t, demoauth.Options{})
	r.signIn(signin.Choices{})
	for _, c := range []struct {
		status int
		body   string
		code   string
		kept   bool
	}{{503, "busy", "as-down", true}, {400, `{"error":"invalid_grant"}`, "refresh-refused", false}} {
		r.serve(func(w http.ResponseWriter, _ *http.Request) bool {
			http.Error(w, c.body, c.status)
			return true
		})
		err := r.Renew(t.Context())
		if g, _ := r.Grant(); codeOf(err) != c.code || g.Renewable() != c.kept {
			t.Errorf("%d: %v, renewable %v", c.status, err, g.Renewable())
		}
	}
}

func TestStepUpAsksForTheUnionOfScopes(t *testing.T) {
	r := newFixture(t, demoauth.Options{})
	r.signIn(signin.Choices{})
	r.StepUp = func(_ context.Context, g *signin.Grant, refusal *oauth.Answer) bool {
		return r.inTerminal(g.Choices, refusal) == nil
	}
	if err := r.call(r.Account, "burn_logbook"); err != nil || r.asked("authorize")[1].Get("scope") != "read offline_access write" {
		t.Error(err, r.asked("authorize"))
	}
}

func TestNextSignInRemembersTheScopesOfARefusedCall(t *testing.T) {
	r := newFixture(t, demoauth.Options{})
	r.signIn(signin.Choices{})
	if err := r.call(r.anotherProcess(), "burn_logbook"); transport.KindOf(err) != transport.Unauthorized {
		t.Fatal(err)
	}
	if g := r.signIn(signin.Choices{}); !slices.Equal(g.Scopes, []string{"read", "write"}) || len(r.asked("register")) != 2 {
		t.Error(g.Scopes, len(r.asked("register")))
	}
}

func TestServerThatRefusesOnlyCallsIsJudgedByTheRefusedCall(t *testing.T) {
	r, open := newFixture(t, demoauth.Options{Break: "token-audience-mismatch"}), demo.Handler()
	r.serve(func(w http.ResponseWriter, req *http.Request) bool {
		unguarded := req.URL.Path == "/mcp" && req.Header.Get("Mcp-Method") != "tools/call"
		if unguarded {
			open.ServeHTTP(w, req)
		}
		return unguarded
	})
	first := func() string {
		return finding.FailuresFirst(r.Examine(t.Context(), oauth.Options{}).Report.Findings)[0].Code
	}
	got := []string{first()}
	for range 2 {
		if err := r.call(r.Account, "postcard"); transport.KindOf(err) != transport.Unauthorized {
			t.Fatal(err)
		}
		got = append(got, first())
		r.signIn(signin.Choices{})
	}
	if want := []string{"auth-not-required", "auth-required", "token-audience-mismatch"}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestStepUpStopsAfterThreeAuthorizations(t *testing.T) {
	r := newFixture(t, demoauth.Options{})
	r.serve(func(w http.ResponseWriter, req *http.Request) bool {
		if req.Header.Get("Authorization") == "" {
			return false
		}
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer error="insufficient_scope", scope="more%d"`, len(r.asked("authorize"))))
		w.WriteHeader(http.StatusForbidden)
		return true
	})
	if err := r.inTerminal(signin.Choices{}, nil); codeOf(err) != "insufficient-scope" || len(r.asked("authorize")) != 3 {
		t.Error(err, r.asked("authorize"))
	}
}

func TestCallbackNeedsItsStateAndWorksOnce(t *testing.T) {
	r := newFixture(t, demoauth.Options{})
	attempt := r.begin(signin.Choices{})
	query := r.callback(attempt)
	for i, c := range []struct {
		state string
		want  error
	}{{"", signin.ErrState}, {"other", signin.ErrState}, {attempt.State, nil}, {attempt.State, signin.ErrState}} {
		if query.Set("state", c.state); !errors.Is(attempt.Finish(t.Context(), query), c.want) {
			t.Errorf("callback %d: want %v", i, c.want)
		}
	}
}

func TestErrorTextFromAnotherIssuerIsNeverShown(t *testing.T) {
	r := newFixture(t, demoauth.Options{})
	attempt := r.begin(signin.Choices{})
	err := attempt.Finish(t.Context(), url.Values{"state": {attempt.State}, "iss": {"urn:other"}, "error": {"planted"}, "error_description": {"planted"}})
	var shown bytes.Buffer
	_ = har.Write(&shown, transcript.All(r.memory.Entries()))
	if codeOf(err) != "callback-issuer-mismatch" || strings.Contains(shown.String()+err.Error(), "planted") {
		t.Error(err)
	}
}

func TestRegistrationIsReusedOnlyAfterASignInThatFinished(t *testing.T) {
	r := newFixture(t, demoauth.Options{})
	first := r.signIn(signin.Choices{}).Client.ID
	if abandoned := r.begin(signin.Choices{}).Grant().Client.ID; abandoned != first || r.signIn(signin.Choices{}).Client.ID == first {
		t.Errorf("%d registrations", len(r.asked("register")))
	}
}

func TestNothingGoesToANewIssuer(t *testing.T) {
	r, moved := newFixture(t, demoauth.Options{}), newFixture(t, demoauth.Options{})
	choices := signin.Choices{ClientID: demoauth.PublicClient}
	r.signIn(choices)
	r.serve(func(w http.ResponseWriter, req *http.Request) bool {
		if req.URL.Path == "/mcp" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprintf(w, `{"resource":%q,"authorization_servers":[%q]}`, r.conn.Target.URL, moved.server.URL+"/auth")
		return true
	})
	if err := r.call(r.Account, "postcard"); err == nil || !strings.Contains(fmt.Sprint(r.LastError()), "now names") {
		t.Error(err, r.LastError())
	}
	if err := r.inTerminal(choices, nil); codeOf(err) != "client-issuer-changed" || len(moved.asked("token"))+len(moved.asked("authorize")) > 0 {
		t.Error(err)
	}
}

func TestOverridesShapeTheRequestsAndShowInTheReport(t *testing.T) {
	r := newFixture(t, demoauth.Options{Break: "pkce-not-advertised"})
	r.signIn(signin.Choices{Overrides: oauth.Overrides{AssumePKCE: true}, Scope: "write", NoResource: true, Params: url.Values{"audience": {"urn:api"}}})
	asked := r.asked("authorize")[0]
	if asked.Get("scope") != "write" || asked.Get("audience") != "urn:api" || asked.Has("resource") || r.asked("token")[0].Has("resource") {
		t.Errorf("asked %v", asked)
	}
	if notes := strings.Join(r.Examine(t.Context(), oauth.Options{}).Report.Notes, " "); !strings.Contains(notes, "scope write; parameter audience=urn:api; no resource parameter; PKCE assumed") {
		t.Error(notes)
	}
}

func TestClientCredentialsStepUpWithoutAUser(t *testing.T) {
	for _, method := range []string{oauth.AuthBasic, oauth.AuthPost} {
		r := newFixture(t, demoauth.Options{})
		r.signIn(signin.Choices{Overrides: oauth.Overrides{Machine: true}, ClientID: demoauth.MachineClient, ClientSecret: demoauth.MachineSecret, AuthMethod: method})
		err := r.call(r.Account, "burn_logbook")
		if last := r.asked("token")[1]; err != nil || last.Get("scope") != "read write" || last.Has("client_secret") != (method == oauth.AuthPost) {
			t.Error(method, err, last)
		}
	}
}

func TestClientIDJoinsBasicOnlyWhereItIsMissed(t *testing.T) {
	r := newFixture(t, demoauth.Options{})
	r.serve(func(w http.ResponseWriter, req *http.Request) bool {
		missed := req.URL.Path == "/auth/token" && !req.Form.Has("client_id")
		if missed {
			http.Error(w, `{"error":"invalid_client","error_description":"Missing client_id"}`, http.StatusUnauthorized)
		}
		return missed
	})
	if g := r.signIn(signin.Choices{ClientID: demoauth.PublicClient, ClientSecret: "anything"}); g.Client.AuthMethod != oauth.AuthBasic || len(r.asked("token")) != 2 {
		t.Error(g.Client.AuthMethod, r.asked("token"))
	}
}

func TestPrivateKeySignsAnAssertionForTheIssuer(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	der, _ := x509.MarshalPKCS8PrivateKey(private)
	r := newFixture(t, demoauth.Options{})
	r.signIn(signin.Choices{ClientID: demoauth.PublicClient, PrivateKey: string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))})
	if _, err := jwt.Parse(r.asked("token")[0].Get("client_assertion"), func(*jwt.Token) (any, error) { return public, nil },
		jwt.WithAudience(r.server.URL+"/auth"), jwt.WithSubject(demoauth.PublicClient), jwt.WithExpirationRequired()); err != nil {
		t.Error(err)
	}
}

func TestForgetRevokesBothTokens(t *testing.T) {
	r := newFixture(t, demoauth.Options{})
	g := r.signIn(signin.Choices{})
	if outcome, err := r.Forget(t.Context()); err != nil || len(r.asked("revoke")) != 2 || !oauth.Probe(t.Context(), r.conn, "Bearer "+g.Access).Refused() {
		t.Error(outcome, err)
	}
	if _, err := r.Forget(t.Context()); !errors.Is(err, signin.ErrNotSignedIn) {
		t.Error(err)
	}
}

func TestChoicesThatCannotWorkAreNamed(t *testing.T) {
	for want, c := range map[string]signin.Choices{
		"neither an https":                      {Overrides: oauth.Overrides{Authorization: "javascript:x"}},
		"sets it itself":                        {Params: url.Values{"state": {"x"}}},
		"have a path":                           {DocumentURL: "https://client.test"},
		"its client id":                         {ClientSecret: "s"},
		"a secret or a":                         {Overrides: oauth.Overrides{Machine: true}, ClientID: "c"},
		"in PEM":                                {ClientID: "c", PrivateKey: "x"},
		"is not a client authentication method": {AuthMethod: "x"},
	} {
		if err := c.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
