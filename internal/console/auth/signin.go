package auth

import (
	"context"
	"crypto/rand"
	"net/url"
	"slices"
	"sync"
	"time"

	"mcpscope/internal/oauth/signin"
)

// Request holds the options of a sign-in.
type Request struct {
	Choices    signin.Choices
	Owner      string // the browser's session
	Origin     string // of the console, as that browser knows it
	Connection string // its id
	Call       string // the id of the refused call that led to it, or ""
}

// SignIn is one sign-in. It may take several rounds, if the server asks for more scopes.
type SignIn struct {
	Request
	// URL is where to send the browser next, or "" once the sign-in is over.
	URL string

	all      *SignIns
	state    *State
	request  signin.Request
	attempt  *signin.Attempt
	round    int
	stepUp   bool
	deadline time.Time
	ticket   string     // stands for the callback on its way to Origin
	callback url.Values // kept here, so that the code is in one URL only
}

// SignIns are the waiting sign-ins of all browsers, since a callback may arrive without a cookie. The zero
// value is ready to use.
type SignIns struct {
	mu      sync.Mutex
	waiting []*SignIn
}

// Begin starts a sign-in. An *oauth.Fault also shows in the next diagnosis.
func (l *SignIns) Begin(ctx context.Context, state *State, r Request) (*SignIn, error) {
	state.mu.Lock()
	state.choices = &r.Choices
	state.mu.Unlock()
	redirect, err := r.Choices.RedirectURI(r.Origin)
	if err != nil {
		return nil, err
	}
	refusal := state.Refusal()
	s := &SignIn{Request: r, all: l, state: state, stepUp: lacksScopes(refusal), request: signin.Request{Choices: r.Choices, RedirectURI: redirect.String(), Preflight: true, Known: state.faultCode()}}
	// A connection that failed may have done so long ago, so its server is asked again.
	if _, open := state.server.Current(); s.stepUp || open {
		s.request.Refusal = refusal
	}
	err = s.begin(ctx)
	if err == nil && s.URL != "" {
		return s, nil // the refusal holds until the user is back
	}
	return s, state.noteOutcome(err)
}

func (s *SignIn) begin(ctx context.Context) error {
	conn, err := s.state.prepare()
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
	s.state.noteWarnings(s.attempt.Warnings)
	switch {
	case s.attempt.URL == "":
		return s.tryToken(ctx)
	case callback != nil:
		return s.finish(ctx, callback)
	}
	s.URL, s.deadline, s.ticket = s.attempt.URL, time.Now().Add(signin.BrowserTimeout), ""
	s.all.add(s)
	return nil
}

// maxSignIns is how many a browser may have waiting. One more replaces its oldest.
const maxSignIns = 8

func (l *SignIns) add(s *SignIn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting = append(l.waiting, s)
	own := 0
	for i, other := range slices.Backward(l.waiting) {
		if other.Owner == s.Owner {
			own++
		}
		if other.Owner == s.Owner && own > maxSignIns || time.Now().After(other.deadline) {
			l.waiting = slices.Delete(l.waiting, i, i+1)
		}
	}
}

func (l *SignIns) Drop(owner string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting = slices.DeleteFunc(l.waiting, func(s *SignIn) bool { return s.Owner == owner })
}

// Callback takes an authorization response from any browser. Its state works once. The browser
// that began must then bring the ticket to origin, where it has its cookie.
func (l *SignIns) Callback(query url.Values) (origin, ticket string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range l.waiting {
		if s.ticket == "" && s.attempt.Answers(query) && time.Now().Before(s.deadline) {
			s.ticket, s.callback = rand.Text(), query
			return s.Origin, s.ticket, nil
		}
	}
	return "", "", signin.ErrState
}

// Finish redeems the callback of a ticket, if owner began its sign-in. The SignIn is nil only with
// signin.ErrState.
func (l *SignIns) Finish(ctx context.Context, owner, ticket string) (*SignIn, error) {
	l.mu.Lock()
	i := slices.IndexFunc(l.waiting, func(s *SignIn) bool { return ticket != "" && s.ticket == ticket && s.Owner == owner })
	if i < 0 {
		l.mu.Unlock()
		return nil, signin.ErrState
	}
	s := *l.waiting[i]
	l.waiting = slices.Delete(l.waiting, i, i+1)
	l.mu.Unlock()
	s.URL = ""
	// The code is spent even if the tab closes now.
	return &s, s.state.noteOutcome(s.finish(context.WithoutCancel(ctx), s.callback))
}

func (s *SignIn) finish(ctx context.Context, callback url.Values) error {
	if err := s.attempt.Finish(ctx, callback); err != nil {
		return err
	}
	return s.tryToken(ctx)
}

// tryToken ends the sign-in if the server accepts the new token, and else begins another round.
func (s *SignIn) tryToken(ctx context.Context) (err error) {
	s.request.Refusal, err = s.attempt.Try(ctx)
	if s.request.Refusal != nil && s.round < signin.MaxAuthorizations {
		return s.begin(ctx)
	}
	if err != nil {
		return err
	}
	return s.state.server.SignedIn(ctx, s.stepUp)
}
