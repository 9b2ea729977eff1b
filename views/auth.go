package views

import (
	"net/url"
	"slices"
	"time"

	"mcpscope/internal/console/auth"
	"mcpscope/internal/finding"
	"mcpscope/internal/oauth"
	"mcpscope/internal/oauth/signin"
)

// Auth is a connection's authorization page.
type Auth struct {
	Diagnosis *auth.Diagnosis // nil if there is nothing to diagnose
	Why       string          // why not
	Markdown  string

	Grant       *signin.Grant
	OwnHeader   bool       // the connection has an Authorization header of its own
	Form        url.Values // the sign-in's choices
	KeptSecret  bool
	KeptKey     bool
	RedirectURI string
	Missing     []string // the scopes that a refused request asked for
}

func (a Auth) has(code string) bool {
	return slices.ContainsFunc(a.Diagnosis.Report.Findings, func(f finding.Finding) bool { return f.Code == code })
}

// grantRefused reports whether the server refuses the stored token, although its stated time is not over.
func (a Auth) grantRefused() bool {
	refusals := []string{"token-refused", "token-expired", "token-not-yet-valid", "token-issuer-mismatch", "token-audience-mismatch",
		"token-audience-unexpected", "authorization-header-dropped", "refresh-scope-lost"}
	return !a.OwnHeader && !a.Grant.Expired() && slices.ContainsFunc(refusals, a.has)
}

// tokenNotRecorded returns the finding that says what a file without tokens cannot show, or nil.
func tokenNotRecorded(report *finding.Report) *finding.Finding {
	i := slices.IndexFunc(report.Findings, func(f finding.Finding) bool { return f.Code == "token-not-recorded" })
	if i < 0 {
		return nil
	}
	return &report.Findings[i]
}

// headline returns the verdict on the whole chain: a label, and one sentence.
func (a Auth) headline() (label, text string) {
	report := a.Diagnosis.Report
	switch {
	case report.Cause() != nil:
		return "Root cause", report.Cause().Title
	case a.has("token-expired"):
		return "Expired", "The token has expired. The next request will try to renew it."
	case tokenNotRecorded(report) != nil:
		return "Not known", tokenNotRecorded(report).Title
	case report.Overall == finding.Warn:
		return "Works, with " + count(report.Summary.Warnings, "warning"), finding.FailuresFirst(report.Findings)[0].Title
	case a.has("auth-not-required"):
		return "Open", "The server needs no token for its handshake and its list of tools."
	case a.has("token-ok"):
		return "Authorized", "Every link works, and the server accepts the token."
	case a.has("not-recorded"):
		return "No fault found", "Every link that the recording shows works."
	}
	return "Ready to sign in", "The server wants a token, and every link on the way to one works."
}

// signInFirst reports whether signing in is the next thing to do, and so goes above the chain.
func (a Auth) signInFirst() bool {
	if cause := a.Diagnosis.Report.Cause(); cause != nil {
		// These are the faults that another try, or a choice in the form, can get past.
		return !a.OwnHeader && len(a.Missing) == 0 && (cause.Group == oauth.StepToken || cause.Code == "client-forgotten" ||
			cause.Group == oauth.StepRegistration && a.Grant == nil)
	}
	return a.Grant == nil && !a.OwnHeader && !a.has("auth-not-required")
}

func (a Auth) chose(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return a.Form.Get(name) != "" })
}

func (a Auth) findingsOf(step string) (faults, others []finding.Finding) {
	for _, f := range a.Diagnosis.Report.Findings {
		switch {
		case f.Group != step:
		case f.Faulty():
			faults = append(faults, f)
		default:
			others = append(others, f)
		}
	}
	return faults, others
}

func stepLabel(id string) string {
	return map[string]string{oauth.StepRequest: "Request", oauth.StepChallenge: "Challenge", oauth.StepResource: "Resource",
		oauth.StepServer: "Issuer", oauth.StepPKCE: "PKCE", oauth.StepRegistration: "Client", oauth.StepToken: "Token"}[id]
}

func statusPath(status finding.Status) string {
	return map[finding.Status]string{finding.Pass: "m3.5 8.5 3 3 6-7", finding.Warn: "M8 3.5v5.5m0 3.2v.1",
		finding.Fail: "m4.5 4.5 7 7m0-7-7 7", finding.Skip: "M5 8h6"}[status]
}

func verdictWords(status finding.Status) string {
	return map[finding.Status]string{finding.Pass: "gets through", finding.Fail: "stopped", finding.Skip: "not sure"}[status]
}

// claim is a row of a token's payload.
type claim struct{ name, value, meaning string }

func claimsOf(token string) []claim {
	claims := oauth.ReadClaims(token)
	var rows []claim
	for name, value := range claims.Members() {
		row := claim{name: name, value: pick(value.IsString(), value.Text(), value.Compact().String())}
		if at := claims.Time(name); slices.Contains([]string{"exp", "iat", "nbf", "auth_time"}, name) && !at.IsZero() {
			row.meaning = formatTime(at)
		}
		rows = append(rows, row)
	}
	rows, _ = first(rows, 60)
	return rows
}

func remaining(until time.Time) string {
	if left := time.Until(until).Round(time.Second); left > 0 {
		return "expires in " + left.String()
	}
	return "expired"
}

func showsAtSignIn(code string) bool {
	return code == "registration-refused" || slices.ContainsFunc(oauth.Codes(), func(c oauth.Code) bool { return c.ID == code && c.Step == oauth.StepToken })
}
