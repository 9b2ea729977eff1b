package signin

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/oauth"
	"mcpscope/internal/oauth/vault"
	"mcpscope/internal/transcript"
)

const (
	// MaxAuthorizations bounds the authorization requests that one operation may cause.
	MaxAuthorizations = 3
	// BrowserTimeout is how long the user has in the browser.
	BrowserTimeout = 10 * time.Minute
)

// ErrState refuses a callback that answers no open authorization request.
var ErrState = errors.New("this callback's state matches no open sign-in: it is wrong, too old, or was already used")

// Request asks for a sign-in.
type Request struct {
	Choices     Choices
	RedirectURI string
	// Refusal is the answer that made the sign-in necessary. If nil, the server is asked.
	Refusal *oauth.Answer
	// Preflight tries the authorization request before the browser is sent there, and stops at a refusal. Without it,
	// that is tried only for a registration from an earlier sign-in, which the server may have forgotten.
	Preflight bool
	// Known is the code of the fault that stopped the last sign-in. The preflight does not stop at it again, since
	// a browser may get another answer.
	Known string
}

// Attempt is a sign-in that waits for the user.
type Attempt struct {
	// URL is where to send the browser; it is https, or http on loopback. With client credentials it
	// is empty, and the token is stored already.
	URL    string
	State  string
	Passed []finding.Finding // the failures that did not stop the sign-in
	// Warnings are what the preflight found that does not stop this sign-in.
	Warnings []finding.Finding

	account  *Account
	grant    *Grant
	without  *oauth.Answer // the server's answer to a request without a token, if this attempt asked
	verifier string
	entry    string
	finished atomic.Bool
}

// Begin finds the authorization server, gets a client id and makes the authorization request.
// A fault in the chain is an *oauth.Fault.
func (a *Account) Begin(ctx context.Context, r Request) (*Attempt, error) {
	if err := r.Choices.Check(); err != nil {
		return nil, err
	}
	old, err := a.Grant()
	if err != nil && !errors.Is(err, vault.ErrUnreadable) {
		return nil, err
	}
	var without *oauth.Answer
	if r.Refusal == nil {
		without = a.probe(ctx, "")
		r.Refusal = without
		if r.Refusal.OK() && a.Refusal() != nil {
			r.Refusal = a.Refusal()
		}
	}
	chain, err := oauth.Discover(ctx, a.conn, r.Refusal, r.Choices.Overrides)
	if fault, ok := errors.AsType[*oauth.Fault](err); ok {
		return nil, a.scrubbed(fault)
	}
	if err != nil {
		return nil, err
	}
	if old != nil && old.Server.Issuer != chain.Server.Issuer {
		if id := r.Choices.ClientID; id != "" && id == old.Choices.ClientID && r.Choices.Issuer == "" {
			f := oauth.NewFinding("client-issuer-changed", r.Refusal.Entries, "%s was used with %s. If it is valid at the new server too, sign out first.", id, old.Server.Issuer)
			f.Expected, f.Found = old.Server.Issuer, chain.Server.Issuer
			return nil, &oauth.Fault{Finding: f}
		}
		old = nil
	}
	g := &Grant{Endpoint: endpointOf(a.conn.Target.URL), Resource: chain.Resource, Server: *chain.Server, RedirectURI: r.RedirectURI, Choices: r.Choices, Requested: scopes(chain, r, old)}
	g.Scopes = g.Requested
	g.Client, err = a.client(ctx, chain.Server, r.Choices, r.RedirectURI, g.Requested)
	if err != nil {
		return nil, err
	}
	attempt := &Attempt{account: a, grant: g, Passed: chain.Passed, without: without}
	if r.Choices.Machine {
		return attempt, attempt.redeem(ctx, g.renewal())
	}
	if _, err := url.Parse(g.Server.Authorization); err != nil {
		return nil, err
	}
	if err := attempt.checkClient(ctx, r); err != nil {
		return nil, err
	}
	attempt.State, attempt.verifier = rand.Text(), rand.Text()+rand.Text()
	attempt.URL = g.authorizationURL(g.RedirectURI, attempt.State, attempt.verifier)
	attempt.entry = attempt.record(ctx, attempt.URL)
	return attempt, nil
}

// checkClient makes the preflight, and registers again if the server has forgotten the client.
func (t *Attempt) checkClient(ctx context.Context, r Request) (err error) {
	a, g := t.account, t.grant
	// A server that asks for more scopes has just accepted the client's token.
	if oauth.ReadDemand(r.Refusal.Header).InsufficientScope() || !r.Preflight && !g.Client.reused {
		return nil
	}
	fault := t.preflight(ctx, r.Preflight)
	if fault != nil && fault.Code == "client-forgotten" && g.Client.reused {
		fault.Status, fault.Detail = finding.Warn, fault.Detail+"\nA new client was registered for this sign-in."
		t.Warnings = append(t.Warnings, fault.Masked(a.conn.HTTP.Recorder().Scrub))
		g.Client, err = a.client(ctx, &g.Server, r.Choices, r.RedirectURI, g.Requested)
		if err != nil {
			return err
		}
		fault = t.preflight(ctx, r.Preflight)
	}
	if fault == nil {
		return nil
	}
	if r.Preflight && fault.Code != r.Known {
		return a.scrubbed(fault)
	}
	fault.Status = finding.Warn
	t.Warnings = append(t.Warnings, fault.Masked(a.conn.HTTP.Recorder().Scrub))
	return nil
}

func (a *Account) probe(ctx context.Context, authorization string) *oauth.Answer {
	ctx, cancel := oauth.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return oauth.Probe(ctx, a.conn, authorization)
}

// scopes chooses as the spec does, and never drops what an earlier sign-in with the same choice had.
func scopes(chain *oauth.Chain, r Request, old *Grant) []string {
	chosen := strings.Fields(r.Choices.Scope)
	if len(chosen) == 0 {
		chosen = chain.Scopes
	}
	if old != nil && old.Choices.Scope == r.Choices.Scope {
		chosen = oauth.Union(old.Requested, chosen, old.Wanted)
	}
	if demand := oauth.ReadDemand(r.Refusal.Header); old != nil && demand.InsufficientScope() {
		chosen = oauth.Union(chosen, demand.Scopes)
	}
	// Alone, offline_access would replace the server's default scopes.
	if len(chosen) > 0 && r.Choices.Scope == "" && !r.Choices.Machine && slices.Contains(chain.Server.Scopes, "offline_access") {
		chosen = oauth.Union(chosen, []string{"offline_access"})
	}
	return chosen
}

func (g *Grant) authorizationURL(redirectURI, state, verifier string) string {
	address, _ := url.Parse(g.Server.Authorization) // Begin has checked it
	challenge := sha256.Sum256([]byte(verifier))
	query := address.Query()
	maps.Copy(query, url.Values{
		"response_type": {"code"}, "client_id": {g.Client.ID}, "redirect_uri": {redirectURI}, "state": {state},
		"code_challenge": {base64.RawURLEncoding.EncodeToString(challenge[:])}, "code_challenge_method": {"S256"},
	})
	if len(g.Requested) > 0 {
		query.Set("scope", strings.Join(g.Requested, " "))
	}
	// OpenID Connect ignores offline_access without this. Entra does not, and would ask an administrator each time.
	if g.Server.OpenID && slices.Contains(g.Requested, "offline_access") && !strings.HasPrefix(address.Host, "login.microsoftonline.") {
		query.Set("prompt", "consent")
	}
	g.addTarget(query)
	maps.Copy(query, g.Choices.Params)
	address.RawQuery, address.Fragment = query.Encode(), ""
	return address.String()
}

// record puts a request that the browser makes in the transcript.
func (t *Attempt) record(ctx context.Context, address string) string {
	return t.account.conn.HTTP.Recorder().Add(ctx, transcript.Entry{Transport: transcript.HTTP, Purpose: transcript.OAuth,
		Request: transcript.Request{Method: http.MethodGet, URL: address}}, transcript.End{})
}

// Answers reports whether a callback's query is for this attempt.
func (t *Attempt) Answers(query url.Values) bool {
	return t.State != "" && subtle.ConstantTimeCompare([]byte(query.Get("state")), []byte(t.State)) == 1
}

// Finish takes the callback's query, and stores the token. It works once. The error is ErrState,
// an *oauth.Fault, or one of the vault.
func (t *Attempt) Finish(ctx context.Context, query url.Values) error {
	if !t.Answers(query) || t.finished.Swap(true) {
		return ErrState
	}
	g, code := t.grant, query.Get("code")
	t.account.conn.HTTP.Recorder().Secrets().Add(code)
	var issuerFault string
	switch issuers := query["iss"]; {
	case len(issuers) == 0 && g.Server.PromisesIss:
		issuerFault = "callback-issuer-missing"
	// An issuer that is only a placeholder for unknown metadata cannot be compared.
	case len(issuers) > 0 && g.Server.Issuer != g.Server.Token && !slices.Equal(issuers, []string{g.Server.Issuer}):
		issuerFault = "callback-issuer-mismatch"
	}
	if issuerFault != "" {
		// The error text may be an attacker's, and must not be shown: not in the transcript either.
		query = maps.Clone(query)
		for _, name := range []string{"error", "error_description", "error_uri"} {
			if query.Has(name) {
				query.Set(name, "withheld")
			}
		}
	}
	callback, _, _ := strings.Cut(g.RedirectURI, "?")
	entries := []string{t.entry, t.record(ctx, callback+"?"+query.Encode())}
	switch {
	case issuerFault != "":
		f := oauth.NewFinding(issuerFault, entries, "The browser was sent to %s. The code was not exchanged for a token.", g.Server.Issuer)
		f.Expected, f.Found = g.Server.Issuer, oauth.Quote(strings.Join(query["iss"], " "))
		return &oauth.Fault{Finding: f}
	case query.Has("error") || code == "":
		fault := g.Server.CallbackFault(entries, query.Get("error"), query.Get("error_description"))
		return t.account.scrubbed(g.withScopes(fault, query.Get("error")))
	}
	return t.redeem(ctx, url.Values{"grant_type": {"authorization_code"}, "code": {code}, "code_verifier": {t.verifier}, "redirect_uri": {g.RedirectURI}})
}

func (t *Attempt) redeem(ctx context.Context, form url.Values) error {
	a, g := t.account, t.grant
	if code, err := a.obtain(ctx, g, form); err != nil {
		a.forgetRefusedSecret(ctx, g.Client, code, err)
		return err
	}
	unlock, err := a.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if err := a.vault.Put(tokenRecord(g.Endpoint), g); err != nil {
		return err
	}
	a.Reset()
	if g.Client.Origin == Dynamic {
		return a.vault.Put(clientRecord(&g.Server, g.RedirectURI), g.Client)
	}
	return nil
}

// Grant returns what the attempt asks for, and once it has finished, what it got.
func (t *Attempt) Grant() *Grant { return t.grant }

// Try sends the new token to the server. again is the refusal if another sign-in could help: the
// server wants more scopes, or has moved to another issuer. Otherwise a refusal is an *oauth.Fault.
func (t *Attempt) Try(ctx context.Context) (again *oauth.Answer, err error) {
	a, g := t.account, t.grant
	answer := a.probe(ctx, "Bearer "+g.Access)
	if answer.Refused() && g.Expired() && g.Renewable() {
		// A short-lived token can expire between two requests, which is no fault.
		g, err = a.renew(ctx, g.Access)
		if err != nil {
			return nil, err
		}
		t.grant, answer = g, a.probe(ctx, "Bearer "+g.Access)
	}
	if !answer.Refused() {
		return nil, nil
	}
	presented, demand := g.Presented(), oauth.ReadDemand(answer.Header)
	if !demand.InsufficientScope() {
		presented.Without = t.without
	}
	err = a.scrubbed(&oauth.Fault{Finding: presented.Judge(answer)[0]})
	if demand.InsufficientScope() {
		if covers(g.Requested, demand.Scopes) {
			return nil, err
		}
		return answer, err
	}
	if chain, _ := oauth.Discover(ctx, a.conn, answer, g.Choices.Overrides); chain != nil && chain.Server.Issuer != g.Server.Issuer {
		return answer, err
	}
	return nil, err
}
