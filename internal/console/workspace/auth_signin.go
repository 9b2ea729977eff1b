package workspace

import (
	"context"
	"crypto/rand"
	"net/url"
	"slices"
	"sync"
	"time"

	"mcpscope/internal/oauth"
	"mcpscope/internal/oauth/signin"
)

// SignIn is a sign-in that waits for the browser to come back.
type SignIn struct {
	Connection *Connection
	Origin     string // of the console, as the browser that began knows it
	Call       string // the id of the refused call that led to it, or ""
	// URL is where to send the browser next, or "" once the sign-in is over.
	URL string

	request  signin.Request
	attempt  *signin.Attempt
	round    int
	stepUp   bool
	deadline time.Time
	ticket   string     // stands for the callback on its way to Origin
	callback url.Values // kept here, so that the code is in one URL only
}

// signIns are those of all browsers, since a callback may arrive without a cookie.
type signIns struct {
	mu   sync.Mutex
	open []*SignIn
}

// maxSignIns is how many a browser may have under way. One more displaces its oldest.
const maxSignIns = 8

func (l *signIns) add(s *SignIn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	same := func(other *SignIn) bool { return other.Connection.ws.Owner == s.Connection.ws.Owner }
	own := 0
	l.open = slices.DeleteFunc(l.open, func(other *SignIn) bool { return time.Now().After(other.deadline) })
	for _, other := range l.open {
		if same(other) {
			own++
		}
	}
	if own == maxSignIns {
		oldest := slices.IndexFunc(l.open, same)
		l.open = slices.Delete(l.open, oldest, oldest+1)
	}
	l.open = append(l.open, s)
}

// Choices returns those of the last sign-in, which the form starts from.
func (c *Connection) Choices() signin.Choices {
	c.mu.Lock()
	typed := c.auth.choices
	c.mu.Unlock()
	if typed != nil {
		return *typed
	}
	if g, _ := c.Grant(); g != nil {
		return g.Choices
	}
	return signin.Choices{}
}

// BeginSignIn starts a sign-in for a browser at origin. An *oauth.Fault also shows in the next diagnosis.
func (c *Connection) BeginSignIn(ctx context.Context, choices signin.Choices, origin, call string) (*SignIn, error) {
	c.mu.Lock()
	c.auth.choices = &choices
	c.mu.Unlock()
	redirect, err := choices.RedirectURI(origin)
	if err != nil {
		return nil, err
	}
	s := &SignIn{Connection: c, Origin: origin, Call: call, request: signin.Request{Choices: choices, RedirectURI: redirect.String()}}
	if refusal := c.Refusal(); refusal != nil {
		// A connection that failed may have done so long ago, so its server is asked again.
		if s.stepUp = oauth.ReadDemand(refusal.Header).InsufficientScope(); s.stepUp || c.Status().State == Open {
			s.request.Refusal = refusal
		}
	}
	// Until the user is back, the refusal stands.
	if err = s.begin(ctx); err != nil || s.URL == "" {
		err = c.afterAuth(err)
	}
	return s, err
}

func (s *SignIn) begin(ctx context.Context) error {
	c := s.Connection
	conn, err := c.Prepare()
	if err != nil {
		return err
	}
	defer conn.Close()
	var callback url.Values
	s.attempt, callback, err = conn.BeginSignIn(ctx, s.request)
	if err != nil {
		return err
	}
	s.round++
	switch {
	case s.attempt.URL == "":
		return s.conclude(ctx)
	case callback != nil:
		return s.finish(ctx, callback)
	}
	s.URL, s.deadline, s.ticket = s.attempt.URL, time.Now().Add(signin.Patience), ""
	c.ws.signIns.add(s)
	return nil
}

// Callback takes an authorization response from any browser. Its state works once. The browser
// that began must then bring the ticket to origin, where it has its cookie.
func (m *Manager) Callback(query url.Values) (origin, ticket string, err error) {
	m.signIns.mu.Lock()
	defer m.signIns.mu.Unlock()
	for _, s := range m.signIns.open {
		if s.ticket == "" && s.attempt.Answers(query) && time.Now().Before(s.deadline) {
			s.ticket, s.callback = rand.Text(), query
			return s.Origin, s.ticket, nil
		}
	}
	return "", "", signin.ErrState
}

// FinishSignIn redeems the callback of a ticket, if this browser began its sign-in. The SignIn is
// nil only with signin.ErrState.
func (w *Workspace) FinishSignIn(ctx context.Context, ticket string) (*SignIn, error) {
	list := &w.signIns
	list.mu.Lock()
	i := slices.IndexFunc(list.open, func(s *SignIn) bool { return ticket != "" && s.ticket == ticket && s.Connection.ws == w })
	if i < 0 {
		list.mu.Unlock()
		return nil, signin.ErrState
	}
	s := *list.open[i]
	list.open = slices.Delete(list.open, i, i+1)
	list.mu.Unlock()
	s.URL = ""
	// The code is spent even if the tab closes now.
	return &s, s.Connection.afterAuth(s.finish(context.WithoutCancel(ctx), s.callback))
}

func (s *SignIn) finish(ctx context.Context, callback url.Values) error {
	if err := s.attempt.Finish(ctx, callback); err != nil {
		return err
	}
	return s.conclude(ctx)
}

// conclude tries the new token, and connects with it or asks again.
func (s *SignIn) conclude(ctx context.Context) (err error) {
	c := s.Connection
	if s.request.Refusal, err = s.attempt.Try(ctx); s.request.Refusal != nil && s.round < signin.MaxAuthorizations {
		return s.begin(ctx)
	}
	// A session that began without this token may be another user's, and its lists may have been refused.
	if status := c.Status(); err == nil && (!status.State.Alive() || !s.stepUp && !c.busy()) {
		err = c.Reconnect(status.Profile)
		c.Settle(ctx, oauth.DefaultTimeout)
	}
	return err
}
