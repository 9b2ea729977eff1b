package auth_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"testing"

	"mcpscope/internal/connect"
	"mcpscope/internal/connect/connecttest"
	"mcpscope/internal/console/auth"
	"mcpscope/internal/demo/demoauth"
	"mcpscope/internal/mcp"
	"mcpscope/internal/oauth"
	"mcpscope/internal/oauth/signin"
	"mcpscope/internal/target"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// console is one connection of the browser "owner" to a protected demo.
type console struct {
	*testing.T
	*auth.State
	signIns auth.SignIns
	policy  connect.Policy
	profile connect.Profile
	conn    *connect.Connection
	client  *mcp.Client
	stepUps []bool // of the sign-ins so far
}

func start(t *testing.T, fault string) *console {
	c := &console{T: t, policy: connect.ForBrowser(connecttest.Settings(t), "owner", nil)}
	c.State = auth.NewState(c)
	c.moveTo(fault)
	return c
}

func (c *console) moveTo(fault string) {
	server := httptest.NewServer(must(demoauth.Handler(demoauth.Options{Break: fault})))
	c.Cleanup(server.Close)
	c.profile.Target = target.Target{URL: server.URL + "/mcp"}
	c.reconnect()
}

func (c *console) reconnect() {
	c.conn = connecttest.Prepare(c.T, c.policy, c.profile, connect.Output{})
	c.client, _ = c.conn.Open(c.Context(), connect.ClientOptions{})
}

func (c *console) Prepare() (*connect.Connection, error) {
	return c.policy.Prepare(c.profile, connect.Output{})
}
func (c *console) Current() (*connect.Connection, bool) { return c.conn, c.client != nil }
func (c *console) TokenChanged()                        {}

func (c *console) SignedIn(_ context.Context, stepUp bool) error {
	c.stepUps = append(c.stepUps, stepUp)
	c.reconnect()
	return nil
}

// authorize begins a sign-in, and returns the query of its callback.
func (c *console) authorize(owner string) url.Values {
	s := must(c.signIns.Begin(c.Context(), c.State, auth.Request{Owner: owner, Origin: "http://localhost:9100", Connection: "c"}))
	resp := must(http.DefaultTransport.RoundTrip(must(http.NewRequest(http.MethodGet, s.URL, nil))))
	defer resp.Body.Close()
	return must(resp.Location()).Query()
}

func (c *console) signIn() error {
	_, ticket, _ := c.signIns.Callback(c.authorize("owner"))
	_, err := c.signIns.Finish(c.Context(), "owner", ticket)
	return err
}

func TestARevokedTokenIsNoticedAtTheNextLook(t *testing.T) {
	c := start(t, "")
	if err := c.signIn(); err != nil {
		t.Fatal(err)
	}
	before, grant := must(c.Diagnosis(t.Context())), must(c.Grant())
	c.Recheck(t.Context())
	if must(c.Diagnosis(t.Context())) != before || before.Report.RootCause != "" {
		t.Fatalf("a good token was diagnosed again, or has the fault %q", before.Report.RootCause)
	}
	must(http.PostForm(grant.Server.Revocation, url.Values{"token": {grant.Access}, "client_id": {grant.Client.ID}})).Body.Close()
	c.Recheck(t.Context())
	if cause := must(c.Diagnosis(t.Context())).Report.RootCause; cause != "token-refused" {
		t.Errorf("the root cause is %q", cause)
	}
}

func TestACallbackWorksOnceAndOnlyTheBrowserThatBeganFinishes(t *testing.T) {
	c := start(t, "")
	query := c.authorize("owner")
	if _, err := c.signIns.Finish(t.Context(), "owner", ""); !errors.Is(err, signin.ErrState) {
		t.Errorf("with no ticket: %v", err)
	}
	origin, ticket, err := c.signIns.Callback(query)
	if _, _, again := c.signIns.Callback(query); err != nil || origin != "http://localhost:9100" || !errors.Is(again, signin.ErrState) {
		t.Fatalf("%q, %v, and then %v", origin, err, again)
	}
	for i, owner := range []string{"other", "owner", "owner"} {
		s, err := c.signIns.Finish(t.Context(), owner, ticket)
		if errors.Is(err, signin.ErrState) == (i == 1) || i == 1 && (err != nil || s.URL != "" || s.Connection != "c") {
			t.Errorf("try %d, by %s: %+v, %v", i, owner, s, err)
		}
	}
	if must(c.Grant()) == nil || c.client == nil {
		t.Error("the browser is not signed in")
	}
}

func TestABrowserHasEightSignInsAtMostAndNoneOnceDropped(t *testing.T) {
	c := start(t, "")
	others, oldest, second := c.authorize("other"), c.authorize("owner"), c.authorize("owner")
	var newest url.Values
	for range 7 {
		newest = c.authorize("owner")
	}
	waits := func(query url.Values) bool {
		_, _, err := c.signIns.Callback(query)
		return err == nil
	}
	if waits(oldest) || !waits(second) {
		t.Error("the ninth sign-in did not replace exactly the first")
	}
	c.signIns.Drop("owner")
	if waits(newest) || !waits(others) {
		t.Error("Drop did not end exactly the browser's own")
	}
}

func TestARefusedCallLeadsToAStepUp(t *testing.T) {
	c := start(t, "")
	if auth.MissingScopes(c.Refusal()) != nil || c.signIn() != nil {
		t.Fatal("the first sign-in")
	}
	write := mcp.CallTool("write_logbook", []byte(`{"text":"calm"}`))
	_, err := c.client.Do(t.Context(), write)
	missing := auth.MissingScopes(c.Refusal())
	if err == nil || len(missing) == 0 || c.signIn() != nil {
		t.Fatalf("%v, missing %q", err, missing)
	}
	if !slices.Contains(must(c.Grant()).Scopes, missing[0]) || !slices.Equal(c.stepUps, []bool{false, true}) || c.Refusal() != nil {
		t.Errorf("scopes %q after the step-ups %v", must(c.Grant()).Scopes, c.stepUps)
	}
}

func TestADiagnosisIsKeptUntilSomethingChangesAndSaysWhatDid(t *testing.T) {
	c := start(t, "pkce-no-s256")
	first := must(c.Diagnosis(t.Context()))
	if first.Report.RootCause != "pkce-no-s256" || must(c.Diagnosis(t.Context())) != first {
		t.Fatalf("%+v", first.Report)
	}
	c.moveTo("")
	for range 2 {
		changes := must(c.Diagnosis(t.Context())).Changes()
		if len(changes) != 1 || changes[0].Code != "pkce-no-s256" || !changes[0].Gone {
			t.Errorf("after a reconnect: %+v", changes)
		}
		c.reconnect()
	}
	if changes := must(c.Diagnose(t.Context(), "")).Changes(); len(changes) > 0 {
		t.Errorf("a run that the user asked for: %+v", changes)
	}
}

func TestTheFaultOfASignInShowsInTheNextDiagnosis(t *testing.T) {
	c := start(t, "authorization-refused")
	if cause := must(c.Diagnosis(t.Context())).Report.RootCause; cause != "" {
		t.Fatalf("before the sign-in: %s", cause)
	}
	_, isFault := errors.AsType[*oauth.Fault](c.signIn())
	if cause := must(c.Diagnosis(t.Context())).Report.RootCause; !isFault || cause != "authorization-refused" {
		t.Errorf("a fault: %t; the cause: %q", isFault, cause)
	}
}

func TestATokenIsRenewedAndForgotten(t *testing.T) {
	c := start(t, "")
	if err := c.signIn(); err != nil {
		t.Fatal(err)
	}
	old, diagnosis := must(c.Grant()), must(c.Diagnosis(t.Context()))
	if err := c.Renew(t.Context()); err != nil || must(c.Grant()).Access == old.Access || must(c.Diagnosis(t.Context())) == diagnosis {
		t.Errorf("the token or the diagnosis is the old one: %v", err)
	}
	if _, err := c.Forget(t.Context()); err != nil || must(c.Grant()) != nil {
		t.Errorf("the token is still there: %v", err)
	}
	c.profile.Target, c.conn = target.Target{Command: []string{"server"}}, nil
	if err := c.Renew(t.Context()); !errors.Is(err, connect.ErrNoOAuth) {
		t.Errorf("for a process: %v", err)
	}
}
