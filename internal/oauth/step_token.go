package oauth

import (
	"encoding/base64"
	"slices"
	"strings"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/wire/rawjson"
)

// clockSkew is how far past exp a server may reasonably accept a token.
const clockSkew = 5 * time.Minute

// Presented is a token that was sent, with what it should have matched.
type Presented struct {
	Token string
	Issue
	Issuers   []string
	Resources []string // the names by which the server may know itself, the best first
	// Without is the answer to the same request without the token, or nil.
	Without *Answer
	// Misspelt says what is wrong with the header around the token, if anything.
	Misspelt string
}

// Issue is what is known of a token from the sign-in that got it. It is zero for a token that the user gave.
type Issue struct {
	Scopes           []string // those granted
	Lost             []string // those that an earlier token of the same sign-in had
	Issued, Expires  time.Time
	AskedForResource bool // the resource parameter was sent
}

// Judge explains the server's answer to the token.
func (p Presented) Judge(a *Answer) []finding.Finding {
	claims, demand := ReadClaims(p.Token), ReadDemand(a.Header)
	expiry := claims.Time("exp")
	var findings []finding.Finding
	switch {
	case a.OK() && !expiry.IsZero() && time.Since(expiry) > clockSkew:
		findings = append(findings, NewFinding("token-expiry-ignored", a.Entries, "The token's exp is %s.", expiry.Format(time.RFC3339)))
	case a.OK():
		f := NewFinding("token-ok", a.Entries, "")
		if claims.Exists() && !p.namesResource(claims) {
			f.Notes = []string{"The token's aud is not the server's URL. Make sure that the server checks the audience."}
		}
		findings = append(findings, f)
	case demand.InsufficientScope():
		findings = append(findings, p.missingScopes(a, claims, demand))
	default:
		findings = p.explainRefusal(a, claims)
	}
	for i := range findings {
		if demand.Description != "" && !strings.Contains(findings[i].Detail, Quote(demand.Description)) {
			findings[i].Detail += "\nThe server says: " + Quote(demand.Description)
		}
		Advise(&findings[i], strings.Join(p.Issuers, " ")+" "+claims.Get("iss").Text())
	}
	return findings
}

func (p Presented) missingScopes(a *Answer, claims Claims, demand Demand) finding.Finding {
	has := Union(claims.Scopes(), p.Scopes)
	missing := except(has, demand.Scopes...)
	f := NewFinding("insufficient-scope", a.Entries, "Missing: %s.", Quote(strings.Join(missing, " ")))
	f.Expected, f.Found = Quote(strings.Join(demand.Scopes, " ")), Quote(strings.Join(has, " "))
	switch {
	case len(demand.Scopes) == 0:
		f.Detail, f.Fix = "The challenge does not say which scope is missing.", "Have the server name the scopes in the challenge's scope parameter."
	case len(missing) > 0 && len(except(p.Lost, missing...)) == 0:
		return p.lostScopes(a)
	case len(missing) == 0:
		f.Detail, f.Fix = "The token has every scope that the challenge names.", "Check which claim the server reads scopes from: providers use scope or scp, as a string or a list."
	}
	return f
}

func (p Presented) lostScopes(a *Answer) finding.Finding {
	f := NewFinding("refresh-scope-lost", a.Entries, "The refresh named no scope, as in most clients, and its token lacks %s. %s", Quote(strings.Join(p.Lost, " ")), a.Reason())
	f.Found = Quote(strings.Join(p.Scopes, " "))
	return f
}

// LostScopes returns the scopes of the resource that were granted before a renewal, and not after it.
func LostScopes(before, after []string) []string {
	return except(append([]string{"offline_access", "openid", "profile", "email"}, after...), before...)
}

func (p Presented) namesResource(claims Claims) bool {
	return slices.ContainsFunc(claims.audiences(), func(aud string) bool { return slices.Contains(p.Resources, aud) })
}

func (p Presented) claimFaults(a *Answer, claims Claims) []finding.Finding {
	if !claims.Exists() {
		return nil
	}
	var findings []finding.Finding
	if expiry := claims.Time("exp"); !expiry.IsZero() && !expiry.After(time.Now()) {
		findings = append(findings, NewFinding("token-expired", a.Entries, "The token's exp is %s.", expiry.Format(time.RFC3339)))
	}
	if start := claims.Time("nbf"); start.After(time.Now()) {
		findings = append(findings, NewFinding("token-not-yet-valid", a.Entries, "The token's nbf is %s.", start.Format(time.RFC3339)))
	}
	if issuer := claims.Get("iss").Text(); issuer != "" && len(p.Issuers) > 0 && !slices.Contains(p.Issuers, issuer) {
		f := NewFinding("token-issuer-mismatch", a.Entries, "The token's iss is %s, and the server lists %s.", Quote(issuer), strings.Join(p.Issuers, ", "))
		f.Expected, f.Found = p.Issuers[0], Quote(issuer)
		findings = append(findings, f)
	}
	if !p.namesResource(claims) {
		findings = append(findings, p.audienceFault(a, claims))
	}
	return findings
}

// resourceName is the resource indicator: the metadata's own spelling, if that is of this endpoint.
func (w *walk) resourceName() string {
	if w.resource != nil && !w.has("prm-resource-mismatch") {
		return w.resource.JSON().Get("resource").Text()
	}
	return Canonical(w.endpoint.String())
}

// judgeToken judges the answer to a request with a token. without is the answer to one with none, or nil.
func (w *walk) judgeToken(authorization string, issue Issue, a, without *Answer) {
	p := Presented{Token: authorization[strings.LastIndexByte(authorization, ' ')+1:], Issue: issue, Without: without,
		Issuers: slices.Clone(w.issuers), Resources: []string{w.resourceName(), Canonical(w.endpoint.String())}}
	for _, s := range w.servers {
		p.Issuers = Union(p.Issuers, []string{s.Issuer})
	}
	if w.demand.Bearer {
		p.Misspelt = misspelling(authorization)
	}
	w.claims = ReadClaims(p.Token)
	if a.Status != 0 {
		w.details[StepToken] = a.statusLine()
	}
	for _, f := range p.Judge(a) {
		w.findings = append(w.findings, &f)
	}
}

// Claims is the payload of a JWT. Nothing in it is verified: it explains a refusal, and grants nothing.
type Claims struct{ rawjson.Value }

// ReadClaims decodes a token. For one that is not a signed JWT, the claims do not exist.
func ReadClaims(token string) Claims {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return Claims{}
	}
	payload, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(parts[1], "="))
	if err != nil {
		return Claims{}
	}
	return Claims{parseObject(payload)}
}

// lastTime is the end of the year 9999, past which a time cannot be written.
const lastTime = 253402300799

// Time returns a claim such as exp, or the zero time.
func (c Claims) Time(name string) time.Time {
	seconds, ok := c.Get(name).Float()
	if !ok {
		return time.Time{}
	}
	return time.Unix(int64(min(max(seconds, 0), lastTime)), 0).UTC()
}

// audiences returns aud, which is a string or a list.
func (c Claims) audiences() []string {
	if aud := c.Get("aud"); aud.IsString() {
		return []string{aud.Text()}
	}
	return c.Get("aud").Texts()
}

// Scopes returns the scopes, under any of the names and forms that providers use.
func (c Claims) Scopes() []string {
	var scopes []string
	for _, name := range []string{"scope", "scp", "scopes"} {
		scopes = append(append(scopes, strings.Fields(c.Get(name).Text())...), c.Get(name).Texts()...)
	}
	return scopes
}
