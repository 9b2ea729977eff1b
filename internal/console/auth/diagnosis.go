package auth

import (
	"context"
	"slices"
	"time"

	"mcpscope/internal/connect"
	"mcpscope/internal/finding"
	"mcpscope/internal/oauth"
)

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
		return last, nil
	}
	return s.diagnose(ctx, "", false)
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
	d.Diagnosis = conn.Account().Examine(ctx, oauth.Options{Refusal: d.refusal, Register: registerAt != "", RedirectURI: registerAt})
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	d.Took = time.Since(d.At)
	d.conn, _ = s.server.Current()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fault != nil && !contains(d.Report, *s.fault) {
		oauth.Extend(d.Report, *s.fault)
	}
	if s.diagnosis != nil {
		d.Before = s.diagnosis.Report
		// An open page can start a run in the middle of a reconnect, and the user may never see it. So
		// a run that nobody asked for, and that finds the same, shows that run's changes.
		if !byUser && len(d.Changes()) == 0 {
			d.Before = s.diagnosis.Before
		}
	}
	s.diagnosis, s.stale, s.fault = d, false, nil
	return d, nil
}
