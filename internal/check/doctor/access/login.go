package access

import (
	"context"
	"errors"
	"slices"

	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/finding"
	"mcpscope/internal/oauth"
	"mcpscope/internal/oauth/signin"
)

// SignIn lets the user sign in, with the choices that they have made.
type SignIn func(context.Context) (*signin.Attempt, error)

// Login signs in, and tries the token and its renewal. The first finding that fails is the root cause.
func Login(ctx context.Context, a cause.Attempt, signIn SignIn) []finding.Finding {
	account := a.Conn.Account()
	var found []finding.Finding
	if old, _ := account.Grant(); old != nil && old.Refused != nil && old.Refused.Code == "client-forgotten" {
		forgotten := *old.Refused
		forgotten.Status, forgotten.Entries = finding.Warn, nil
		forgotten.Detail += "\nThat client was not used for this sign-in."
		found = append(found, forgotten)
	}
	a.Progress.Say("Signing in")
	attempt, err := signIn(ctx)
	switch {
	case errors.Is(err, oauth.ErrNotNeeded) || errors.Is(ctx.Err(), context.Canceled):
		return nil
	case err != nil:
		return []finding.Finding{explainSignIn(ctx, a, err)}
	}
	found = slices.Concat(found, attempt.Warnings, passedFaults(ctx, a, attempt))
	if attempt.Grant().Renewable() {
		a.Progress.Say("Renewing the token")
		found = append(found, tryRenewal(ctx, a, attempt)...)
	}
	return found
}

// explainSignIn takes the diagnosis's account of a fault where there is one. That also looks in the wrong places,
// and knows the server's framework.
func explainSignIn(ctx context.Context, a cause.Attempt, err error) finding.Finding {
	fault, ok := errors.AsType[*oauth.Fault](err)
	if !ok {
		f := cause.Failure{Attempt: a, Err: err}
		unknown := f.NotKnown()
		unknown.Title = "The sign-in did not finish, and the cause is not known."
		if fix := f.Transport().Fix; fix != "" {
			unknown.Fix = fix
		}
		return unknown
	}
	inDiscovery := fault.Group != oauth.StepToken && fault.Group != oauth.StepRegistration
	if !inDiscovery && fault.Code != "token-refused" && fault.Code != "token-audience-unexpected" {
		return fault.Finding
	}
	for _, f := range a.Conn.Account().Examine(ctx, oauth.Options{}).Report.Findings {
		if f.Status == finding.Fail && (f.Code == fault.Code || inDiscovery && f.Group == fault.Group) {
			return f
		}
	}
	return fault.Finding
}

// passedFaults returns the faults that our sign-in gets past and those of other clients do not.
func passedFaults(ctx context.Context, a cause.Attempt, attempt *signin.Attempt) (faults []finding.Finding) {
	// With overrides, the user already knows of the faults. Accepted still warns of them.
	if len(attempt.Passed) == 0 || attempt.Grant().Choices.Overrides != (oauth.Overrides{}) {
		return nil
	}
	for _, f := range a.Conn.Account().Examine(ctx, oauth.Options{}).Report.Findings {
		if f.Status == finding.Fail {
			faults = append(faults, f)
		}
	}
	return faults
}

// tryRenewal does now what a client does when the token expires, and when its refresh token does.
func tryRenewal(ctx context.Context, a cause.Attempt, attempt *signin.Attempt) []finding.Finding {
	err := attempt.TryRenewal(ctx)
	if err == nil {
		if warning, found := attempt.TryDeadRefresh(ctx); found {
			return []finding.Finding{warning}
		}
		return nil
	}
	fault, ok := errors.AsType[*oauth.Fault](err)
	if !ok {
		return []finding.Finding{cause.Failure{Attempt: a, Err: err}.NotKnown()}
	}
	f := fault.Finding
	f.Detail = "The sign-in works, and the renewal right after it does not, so users are signed out at each expiry.\n" + f.Detail
	const accept = "Make the token endpoint accept the refresh tokens that it issues. Check that it stores them, that all replicas share that store, and that it allows the resource parameter."
	switch f.Code {
	case "refresh-refused":
		f.Fix = accept
	case "refresh-wrong-error":
		f.Fix = accept + " " + f.Fix
	}
	return []finding.Finding{f}
}
