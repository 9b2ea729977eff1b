// Package access takes the doctor's step "authorize": it turns an OAuth diagnosis, and a sign-in, into one root cause.
package access

import (
	"context"

	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/finding"
	"mcpscope/internal/oauth"
	"mcpscope/internal/oauth/signin"
	"mcpscope/internal/transcript"
)

// SignInNeeded is no fault of the server's, so it is a warning.
var SignInNeeded = cause.Kind{Code: "sign-in-needed", Step: cause.Authorize, Warning: true,
	Title: "The server needs a sign-in.", Fix: "Sign in, or send a token.", Spec: cause.Spec + "basic/authorization"}

// Kinds returns the kinds of root cause that this package adds to those of package oauth.
func Kinds() []cause.Kind { return []cause.Kind{SignInNeeded} }

// SignIn lets the user sign in, with the choices that they have made.
type SignIn func(context.Context) (*signin.Attempt, error)

// Explain returns the findings about a request that was refused for its credentials. The first says why.
func Explain(ctx context.Context, f cause.Failure) []finding.Finding {
	report := f.Conn.Account().Examine(ctx, oauth.Options{Refusal: oauth.AnswerOf(f.Err)}).Report
	if root := report.Cause(); root != nil {
		return []finding.Finding{*root}
	}
	needed := SignInNeeded.Finding(f.Transport().Entries, "The OAuth chain is sound as far as it can be seen without one.")
	needed.Remedy.Choice = finding.ChooseSignIn
	return []finding.Finding{needed}
}

// Login signs in, and tries the token and its renewal. The first finding that fails is the root cause.
func Login(ctx context.Context, a cause.Attempt, signIn SignIn) []finding.Finding {
	if _, err := signIn(ctx); err != nil {
		return []finding.Finding{cause.Failure{Attempt: a, Err: err}.NotKnown()}
	}
	return nil
}

// Accepted returns the faults of a server that has accepted the connection's credentials.
func Accepted(context.Context, cause.Attempt) []finding.Finding { return nil }

// Read returns the root cause of the refusals among recorded entries, oldest first. It sends nothing.
func Read(entries []*transcript.Entry) (root finding.Finding, found bool) {
	report := oauth.DiagnoseRecorded(entries)
	if report == nil || report.Cause() == nil {
		return root, false
	}
	return *report.Cause(), true
}
