// Package signin gets, keeps, renews and revokes the tokens for one server.
package signin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"mcpscope/internal/mcp"
	"mcpscope/internal/oauth"
	"mcpscope/internal/oauth/vault"
	"mcpscope/internal/transcript"
)

// ErrNotSignedIn is the answer when there is no token to act on.
var ErrNotSignedIn = errors.New("no token is stored for this server")

// Account holds one owner's token for one server. It is a transport.Authorizer. The vault is read
// for each request, so that what another tab or process did counts at once.
type Account struct {
	// DocumentURL is the client metadata document to use if the user names none.
	DocumentURL string
	// OnUse is called the first time that the stored token is sent.
	OnUse func(*Grant)
	// StepUp may get a token with more scopes while the refused request waits. It reports whether it did.
	StepUp func(ctx context.Context, g *Grant, refusal *oauth.Answer) bool

	conn  mcp.Options
	vault *vault.Vault
	used  sync.Once

	handling chan struct{} // held while a refusal is dealt with, which may wait for the user

	mu      sync.Mutex
	refusal *oauth.Answer
	refused string // the Authorization value that was refused
	lastErr error
	// pausedUntil ends the time in which no request starts a renewal.
	pausedUntil time.Time
}

// NewAccount returns the account for the server of conn, whose HTTP must be set.
func NewAccount(conn mcp.Options, v *vault.Vault) *Account {
	conn.Auth = nil
	return &Account{conn: conn, vault: v, handling: make(chan struct{}, 1)}
}

// Refusal returns the last 401 or 403 that a new token did not solve, or nil if the token has changed since.
func (a *Account) Refusal() *oauth.Answer {
	var current string
	if g, _ := a.Grant(); g != nil {
		current = "Bearer " + g.Access
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.refused != current {
		return nil
	}
	return a.refusal
}

// LastError returns why the stored token could not be read or renewed, or nil.
func (a *Account) LastError() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.lastErr
}

func (a *Account) setLastErr(err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.lastErr = err
}

// Reset forgets the last refusal and error, once the token has changed.
func (a *Account) Reset() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.refusal, a.lastErr, a.pausedUntil = nil, nil, time.Time{}
}

func (a *Account) Authorization(ctx context.Context) string {
	g, err := a.Grant()
	if err != nil {
		a.setLastErr(err)
	}
	if g == nil {
		return ""
	}
	if g.expiresSoon() && g.Renewable() && !a.paused() {
		if renewed, err := a.renew(ctx, g.Access); err == nil {
			g = renewed
		}
	}
	if a.OnUse != nil {
		a.used.Do(func() { a.OnUse(g) })
	}
	return "Bearer " + g.Access
}

// Refused implements transport.Authorizer.
func (a *Account) Refused(ctx context.Context, sent string, status int, header http.Header, resent int) bool {
	refusal := &oauth.Answer{URL: a.conn.Target.URL, Status: status, Header: header}
	if a.handleRefusal(ctx, sent, refusal, resent) {
		return true
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.refusal, a.refused = refusal, sent
	return false
}

func (a *Account) handleRefusal(ctx context.Context, sent string, refusal *oauth.Answer, resent int) bool {
	select {
	case a.handling <- struct{}{}:
		defer func() { <-a.handling }()
	case <-ctx.Done():
		return false
	}
	g, _ := a.Grant()
	demand := oauth.ReadDemand(refusal.Header)
	switch {
	case g == nil:
		return false
	case sent != "Bearer "+g.Access:
		return true
	case demand.InsufficientScope():
		return a.requestScopes(ctx, g, refusal, demand.Scopes, resent)
	case refusal.Status != http.StatusUnauthorized || !g.Renewable() || a.paused():
		return false
	case resent > 0:
		return false // the token is newer than the request, so another would be refused too
	}
	detached, cancel := detach(ctx)
	defer cancel()
	if chain, err := oauth.Discover(detached, a.conn, refusal, g.Choices.Overrides); err == nil && chain.Server.Issuer != g.Server.Issuer {
		a.setLastErr(fmt.Errorf("the token is from %s, but the server now names %s", g.Server.Issuer, oauth.Quote(chain.Server.Issuer)))
		return false
	}
	_, err := a.renew(ctx, g.Access)
	return err == nil
}

// requestScopes notes the scopes for the next sign-in, and tries one now if asking could change anything.
func (a *Account) requestScopes(ctx context.Context, g *Grant, refusal *oauth.Answer, scopes []string, resent int) bool {
	if covers(g.Requested, scopes) {
		return false
	}
	_, err := a.update(ctx, func(g *Grant) (bool, error) {
		g.Wanted = oauth.Union(g.Wanted, scopes)
		return true, nil
	})
	if err != nil || resent >= MaxAuthorizations-1 || a.StepUp == nil && !g.Choices.Machine {
		return false
	}
	detached, cancel := detach(ctx)
	defer cancel()
	if !g.Choices.Machine {
		return a.StepUp(detached, g, refusal)
	}
	_, err = a.Begin(detached, Request{Choices: g.Choices, Refusal: refusal})
	a.setLastErr(err)
	return err == nil
}

// update changes the stored grant under its lock. change says whether to write it, and may
// say so even if it returns an error.
func (a *Account) update(ctx context.Context, change func(*Grant) (bool, error)) (*Grant, error) {
	unlock, err := a.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	g, record, err := a.find()
	if g == nil {
		return nil, cmp.Or(err, ErrNotSignedIn)
	}
	write, err := change(g)
	if write {
		err = errors.Join(err, a.vault.Put(record, g))
	}
	return g, err
}

// rotationGrace is how long a request may outlive the one that caused it. A refresh that is cut
// off may have used up the refresh token, and the new one would be lost.
const rotationGrace = 2 * time.Second

// detach returns a context for requests to the authorization server. It has none of the values that
// belong to the MCP request of ctx, and ends a little later than ctx.
func detach(ctx context.Context) (context.Context, context.CancelFunc) {
	detached, cancel := context.WithCancelCause(transcript.WithCall(context.Background(), transcript.CallOf(ctx)))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(rotationGrace, func() { cancel(context.Cause(ctx)) }) })
	return detached, func() { stop(); cancel(nil) }
}

// renew replaces the token stale, unless another call or process has done so meanwhile.
func (a *Account) renew(ctx context.Context, stale string) (*Grant, error) {
	began := time.Now()
	g, err := a.update(ctx, func(g *Grant) (bool, error) {
		if g.Access != stale || g.Issued.After(began) {
			return false, nil
		}
		if !g.Renewable() {
			return false, cmp.Or(a.LastError(), errors.New("there is no refresh token: sign in again"))
		}
		detached, cancel := detach(ctx)
		defer cancel()
		code, err := a.obtain(detached, g, g.renewal())
		fault, isFault := errors.AsType[*oauth.Fault](err)
		if !isFault || !g.noteRefusal(code, fault) {
			return err == nil, err
		}
		if code == "invalid_client" || fault.Code == "client-forgotten" {
			err = errors.Join(err, a.vault.Delete(clientRecord(&g.Server, g.RedirectURI)))
		}
		return true, err
	})
	a.setLastErr(err)
	a.noteOutage(err, time.Since(began))
	return g, err
}

// Renew gets a new token now.
func (a *Account) Renew(ctx context.Context) error {
	g, err := a.Grant()
	if g == nil {
		return cmp.Or(err, ErrNotSignedIn)
	}
	_, err = a.renew(ctx, g.Access)
	return err
}

// Forget deletes the token, and revokes it where the authorization server offers that. outcome
// says in a sentence whether it was revoked.
func (a *Account) Forget(ctx context.Context) (outcome string, err error) {
	if g, err := a.Grant(); g == nil && !errors.Is(err, vault.ErrUnreadable) {
		return "", cmp.Or(err, ErrNotSignedIn)
	}
	unlock, err := a.lock(ctx)
	if err != nil {
		return "", err
	}
	g, record, _ := a.find()
	err = a.vault.Delete(record)
	unlock()
	a.Reset()
	if err != nil || g == nil {
		return "It could not be read, so it was not revoked.", err
	}
	return a.revoke(ctx, g), nil
}

func (a *Account) revoke(ctx context.Context, g *Grant) string {
	if !oauth.IsSafe(g.Server.Revocation) {
		return "The authorization server offers no revocation, so it stays valid until it expires."
	}
	for _, t := range [][2]string{{"refresh_token", g.Refresh}, {"access_token", g.Access}} {
		if t[1] == "" {
			continue
		}
		answer, err := a.post(ctx, g, g.Server.Revocation, url.Values{"token": {t[1]}, "token_type_hint": {t[0]}})
		switch {
		case err != nil:
			return "It was not revoked: " + err.Error() + "."
		case answer.JSON().Get("error").Text() == "unsupported_token_type" && t[0] == "access_token" && g.Refresh != "":
			return "The refresh token was revoked. The access token cannot be, and stays valid until it expires."
		case !answer.OK():
			return a.conn.HTTP.Recorder().Scrub("The authorization server did not revoke it. " + answer.Reason())
		}
	}
	return "It was revoked at the authorization server."
}
