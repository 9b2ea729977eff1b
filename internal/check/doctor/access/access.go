// Package access takes the doctor's step "authorize": it turns an OAuth diagnosis, and a sign-in, into one root cause.
package access

import (
	"context"
	"net/http"
	"slices"

	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/finding"
	"mcpscope/internal/oauth"
)

// SignInNeeded is no fault of the server's, so it is a warning.
var SignInNeeded = cause.Kind{Code: "sign-in-needed", Step: cause.Authorize, Warning: true,
	Title: "The server needs a sign-in.", Fix: "Sign in, or send a token.", Spec: cause.Spec + "basic/authorization"}

// Kinds returns the kinds of root cause that this package adds to those of package oauth.
func Kinds() []cause.Kind { return []cause.Kind{SignInNeeded} }

// Explain returns the findings about a request that was refused for its credentials. The first says why.
func Explain(ctx context.Context, f cause.Failure) []finding.Finding {
	f.Progress.Say("Following the OAuth chain")
	refusal := oauth.AnswerOf(f.Err)
	if !f.Patient && !hasToken(f.Attempt) && leadsToSignIn(ctx, f, refusal) {
		return []finding.Finding{signInNeeded(f, refusal)}
	}
	// An ordinary command sends a made-up token only where the answer to its own is ambiguous.
	ambiguous := hasToken(f.Attempt) && refusal.Status == http.StatusForbidden && !oauth.ReadDemand(refusal.Header).InsufficientScope()
	report := f.Conn.Account().Examine(ctx, oauth.Options{Refusal: refusal, MadeUpToken: f.Patient || ambiguous}).Report
	root := report.Cause()
	switch {
	case root != nil:
		root = causeOfRefusal(report)
	case hasToken(f.Attempt):
		// The refusal did not happen again, or the token is an operator's, which a diagnosis does not get.
		root = new(f.NotKnown())
	default:
		root = new(signInNeeded(f, refusal))
	}
	return append([]finding.Finding{withRemedy(f.Attempt, *root)}, warningsBeside(report, root.Code)...)
}

// leadsToSignIn follows the chain as a client does, so that a sound server gets no request that a client would not send.
func leadsToSignIn(ctx context.Context, f cause.Failure, refusal *oauth.Answer) bool {
	chain, err := oauth.Discover(ctx, f.Conn.Options(), refusal, oauth.Overrides{})
	return err == nil && len(chain.Passed) == 0
}

// causeOfRefusal prefers a fault of the token: one in discovery does not stop a client that has a token.
func causeOfRefusal(report *finding.Report) *finding.Finding {
	for _, f := range report.Findings {
		if f.Status == finding.Fail && (f.Group == oauth.StepToken || f.Group == oauth.StepRegistration) {
			return &f
		}
	}
	return report.Cause()
}

func signInNeeded(f cause.Failure, refusal *oauth.Answer) finding.Finding {
	needed := SignInNeeded.Finding(refusal.Entries, "The OAuth chain is sound as far as it can be seen without one.")
	needed.Remedy.Choice = finding.ChooseSignIn
	if f.Request.Method != "" {
		needed.Detail = "The handshake works without a token, and " + f.Request.Method + " does not. " + needed.Detail
		needed.Notes = []string{"A client that signs in only when it connects shows this as a failed request."}
	}
	return needed
}

// withRemedy offers a sign-in for the faults that one cures.
func withRemedy(a cause.Attempt, f finding.Finding) finding.Finding {
	cured := []string{"token-expired", "refresh-refused", "refresh-wrong-error", "refresh-scope-lost", "client-forgotten", "insufficient-scope"}
	if slices.Contains(cured, f.Code) && !hasOwnHeader(a) {
		f.Remedy.Choice = finding.ChooseSignIn
	}
	return f
}

// warningsBeside returns a report's warnings, except that with the root cause's code.
func warningsBeside(report *finding.Report, root string) []finding.Finding {
	return slices.DeleteFunc(slices.Clone(report.Findings), func(f finding.Finding) bool { return f.Status != finding.Warn || f.Code == root })
}

func hasOwnHeader(a cause.Attempt) bool {
	return a.Conn.Options().Target.Header.Get("Authorization") != ""
}

func hasToken(a cause.Attempt) bool {
	grant, _ := a.Conn.Account().Grant()
	return grant != nil || hasOwnHeader(a)
}

// Accepted returns the faults of a server that has accepted the connection's credentials. They are warnings, since
// they stop only a client that has yet to sign in, or whose token expires.
func Accepted(ctx context.Context, a cause.Attempt) (warnings []finding.Finding) {
	if !hasToken(a) {
		return nil
	}
	a.Progress.Say("Trying the request without its token")
	d := a.Conn.Account().Examine(ctx, oauth.Options{MadeUpToken: true})
	// A server that takes a fixed token need not have OAuth.
	fixedToken := hasOwnHeader(a) && len(d.Servers) == 0
	for _, f := range d.Report.Findings {
		if f.Faulty() && (!fixedToken || f.Code == "bad-token-accepted") {
			f.Status = finding.Warn
			warnings = append(warnings, f)
		}
	}
	return warnings
}
