// Package auth is the console's side of OAuth: a connection's diagnosis and token, and the sign-ins
// that wait for a browser to come back.
package auth

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"mcpscope/internal/connect"
	"mcpscope/internal/finding"
	"mcpscope/internal/oauth"
	"mcpscope/internal/oauth/signin"
)

// Server is what authorization needs of a console's connection.
type Server interface {
	// Prepare returns a new connection to the server, which the caller closes.
	Prepare() (*connect.Connection, error)
	// Current returns the latest connection that the user made, or nil, and whether it is open.
	Current() (conn *connect.Connection, open bool)
	// TokenChanged is called when the token is new or gone.
	TokenChanged()
	// SignedIn is called after a sign-in. With stepUp, it only added scopes.
	SignedIn(ctx context.Context, stepUp bool) error
}

// State is what one connection remembers about authorization.
type State struct {
	// Store gets each new diagnosis, to keep it across a restart. It may be nil.
	Store func(StoredDiagnosis)

	server     Server
	diagnosing sync.Mutex

	mu        sync.Mutex
	diagnosis *Diagnosis
	stale     bool // the token has changed since the diagnosis
	choices   *signin.Choices
	fault     *finding.Finding  // that ended the last sign-in
	warnings  []finding.Finding // of the last sign-in
}

// NewState returns the state of a connection that has not signed in.
func NewState(server Server) *State { return &State{server: server} }

// prepare returns a connection that has an account. The caller closes it.
func (s *State) prepare() (*connect.Connection, error) {
	conn, err := s.server.Prepare()
	if err == nil && conn.Account() == nil {
		conn.Close()
		return nil, connect.ErrNoOAuth
	}
	return conn, err
}

// account returns that of the current connection, or nil.
func (s *State) account() *signin.Account {
	conn, _ := s.server.Current()
	if conn == nil {
		return nil
	}
	return conn.Account()
}

// Refusal returns the last 401 or 403 that the current connection could not get past, or nil.
func (s *State) Refusal() *oauth.Answer {
	account := s.account()
	if account == nil {
		return nil
	}
	return account.Refusal()
}

// MissingScopes returns the scopes that a refusal asks for, if the lack of them is its cause. refusal may be nil.
func MissingScopes(refusal *oauth.Answer) []string {
	if !lacksScopes(refusal) {
		return nil
	}
	return oauth.ReadDemand(refusal.Header).Scopes
}

func lacksScopes(refusal *oauth.Answer) bool {
	return refusal != nil && oauth.ReadDemand(refusal.Header).InsufficientScope()
}

// Grant returns this browser's token for the server, or nil.
func (s *State) Grant() (*signin.Grant, error) {
	if account := s.account(); account != nil {
		return account.Grant()
	}
	conn, err := s.prepare()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.Account().Grant()
}

// Choices returns those of the last sign-in, which the form starts from.
func (s *State) Choices() signin.Choices {
	s.mu.Lock()
	typed := s.choices
	s.mu.Unlock()
	if typed != nil {
		return *typed
	}
	grant, _ := s.Grant()
	if grant == nil {
		return signin.Choices{}
	}
	return grant.Choices
}

// Renew gets a new token now.
func (s *State) Renew(ctx context.Context) error {
	conn, err := s.prepare()
	if err != nil {
		return err
	}
	defer conn.Close()
	return s.noteOutcome(conn.Account().Renew(ctx))
}

// Forget revokes and deletes the token, and says what became of it.
func (s *State) Forget(ctx context.Context) (outcome string, err error) {
	conn, err := s.prepare()
	if err != nil {
		return "", err
	}
	defer conn.Close()
	s.noteWarnings(nil)
	outcome, err = conn.Account().Forget(ctx)
	return outcome, s.noteOutcome(err)
}

// noteOutcome notes how an action on the token ended, and returns err. After a success or an
// *oauth.Fault the next diagnosis is a new one, and it shows the fault.
func (s *State) noteOutcome(err error) error {
	fault, isFault := errors.AsType[*oauth.Fault](err)
	if err != nil && !isFault {
		return err
	}
	if account := s.account(); err == nil && account != nil {
		account.Reset()
		s.server.TokenChanged()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stale, s.fault = true, nil
	if isFault {
		s.fault = &fault.Finding
	}
	if isFault && fault.Code == "client-secret-refused" && s.choices != nil {
		choices := *s.choices
		choices.ClientSecret, s.choices = "", &choices
	}
	return err
}

func (s *State) noteWarnings(warnings []finding.Finding) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.warnings = warnings
}

// faultCode returns the code of the fault that stopped the last sign-in, or "".
func (s *State) faultCode() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fault == nil {
		return ""
	}
	return s.fault.Code
}

// Diagnosis is a connection's OAuth chain at one moment.
type Diagnosis struct {
	*oauth.Diagnosis
	At   time.Time
	Took time.Duration
	// Before is the report of the run before, or nil.
	Before *finding.Report

	conn    *connect.Connection // that was current then
	refusal *oauth.Answer       // that was known then
}

// FaultChange is a warning or failure that is new or gone.
type FaultChange struct {
	finding.Finding
	Gone bool
}

// Changes compares the faults with those of the run before.
func (d *Diagnosis) Changes() []FaultChange {
	if d.Before == nil {
		return nil
	}
	var changes []FaultChange
	compare := func(these, those *finding.Report, gone bool) {
		for _, f := range these.Findings {
			if f.Faulty() && !contains(those, f) {
				changes = append(changes, FaultChange{f, gone})
			}
		}
	}
	compare(d.Before, d.Report, true)
	compare(d.Report, d.Before, false)
	return changes
}

func contains(report *finding.Report, f finding.Finding) bool {
	return slices.ContainsFunc(report.Findings, func(other finding.Finding) bool {
		return other.Code == f.Code && other.Status == f.Status && other.Subject == f.Subject
	})
}

// Diagnosis returns the last diagnosis. It makes a new one if there is none, or after a reconnect,
// another refusal or a change of the token.
func (s *State) Diagnosis(ctx context.Context) (*Diagnosis, error) {
	// A page's live regions load it again, and must not each start a run.
	s.diagnosing.Lock()
	defer s.diagnosing.Unlock()
	conn, _ := s.server.Current()
	refusal := s.Refusal()
	s.mu.Lock()
	last, stale := s.diagnosis, s.stale
	s.mu.Unlock()
	if last != nil && !stale && last.conn == conn && last.refusal == refusal {
		return s.withExpiry(last), nil
	}
	d, err := s.diagnose(ctx, "", false)
	if err != nil {
		return nil, err
	}
	return s.withExpiry(d), nil
}

// Diagnose walks the chain again. With a redirect URI, it also tries to register a client for that.
func (s *State) Diagnose(ctx context.Context, registerAt string) (*Diagnosis, error) {
	return s.diagnose(ctx, registerAt, true)
}

func (s *State) diagnose(ctx context.Context, registerAt string, byUser bool) (*Diagnosis, error) {
	conn, err := s.prepare()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	d := &Diagnosis{At: time.Now(), refusal: s.Refusal()}
	d.Diagnosis = conn.Account().Examine(ctx, oauth.Options{Refusal: d.refusal, MadeUpToken: true, Register: registerAt != "", RedirectURI: registerAt})
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	d.Took = time.Since(d.At)
	d.conn, _ = s.server.Current()
	s.noteDiagnosis(d, byUser)
	if s.Store != nil {
		s.Store(d.stored())
	}
	return d, nil
}

// noteDiagnosis completes a diagnosis, and makes it the last one.
func (s *State) noteDiagnosis(d *Diagnosis, byUser bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.warnings) > 0 {
		oauth.Extend(d.Report, s.warnings...)
	}
	if s.fault != nil && !contains(d.Report, *s.fault) {
		oauth.Extend(d.Report, *s.fault)
	}
	if s.diagnosis != nil {
		d.Before = s.diagnosis.Report
		// An open page can start a run in the middle of a reconnect, and the user may never see it. So
		// if an automatic run finds the same faults, it keeps the previous run's list of changes.
		if !byUser && len(d.Changes()) == 0 {
			d.Before = s.diagnosis.Before
		}
	}
	s.diagnosis, s.stale, s.fault = d, false, nil
}
