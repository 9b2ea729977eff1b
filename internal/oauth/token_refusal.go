package oauth

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
)

// newFor is how long after its issue a token cannot be supposed to be revoked or forgotten.
const newFor = 2 * time.Minute

// soundClaims is the Case of token-refused for a JWT in which no fault shows.
const soundClaims = "sound claims"

func (p Presented) isNew() bool { return time.Since(p.Issued) < newFor }

// explainRefusal returns at least one finding. What the server says comes before what the claims suggest,
// and a guess comes last.
func (p Presented) explainRefusal(a *Answer, claims Claims) []finding.Finding {
	one := func(f finding.Finding) []finding.Finding { return []finding.Finding{f} }
	switch {
	case a.Status == 0 || a.Status >= http.StatusInternalServerError || !a.Refused() && !a.failed(transport.Unauthorized) && !claims.Exists():
		f := NewFinding("token-refused", a.Entries, "%s", a.Reason())
		f.Title, f.Fix = "The request with the token fails.", "Look at the server's log."
		return one(f)
	case p.Misspelt != "":
		return one(NewFinding("authorization-header-malformed", a.Entries, "%s %s", p.Misspelt, a.Reason()))
	case a.saysOnly(aboutMissingToken) && !aboutBadToken.in(a.words()) && (p.Without == nil || a.sameAs(p.Without)):
		return one(p.headerDropped(a))
	}
	faults := p.claimFaults(a, claims)
	if a.saysOnly(aboutSignature) && !aboutExpiry.in(a.words()) {
		f := NewFinding("token-refused", a.Entries, "%s", a.Reason())
		f.Title = "The server cannot verify the token's signature."
		f.Fix = "Give the server the jwks_uri of the token's issuer. If the keys were rotated, have it fetch them again."
		// Which audience a server expects cannot be seen from outside.
		return append(slices.DeleteFunc(faults, func(f finding.Finding) bool { return f.Code == "token-audience-mismatch" }), f)
	}
	if len(faults) > 0 {
		return faults
	}
	return one(p.refusedWithSoundClaims(a, claims))
}

func (p Presented) headerDropped(a *Answer) finding.Finding {
	f := NewFinding("authorization-header-dropped", a.Entries, "The request had a token. %s", a.Reason())
	if p.Without != nil {
		f.Detail += "\nThe same request without the token gets the same answer."
		f.Entries = slices.Concat(a.Entries, p.Without.Entries)
	}
	return f
}

// refusedWithSoundClaims explains a refusal of a token that is opaque, or whose claims show no fault.
func (p Presented) refusedWithSoundClaims(a *Answer, claims Claims) finding.Finding {
	audiences, demand := Quote(strings.Join(claims.audiences(), ", ")), ReadDemand(a.Header)
	// RFC 6750 §3.1 has no error code for a request without a token, and invalid_token for a bad one.
	asIfNone := a.sameAs(p.Without) && demand.Bearer && demand.Error == "" && !aboutBadToken.in(a.words())
	switch {
	case !claims.Exists() && !p.Expires.IsZero() && !p.Expires.After(time.Now()):
		return NewFinding("token-expired", a.Entries, "By the lifetime that its issuer gave, it expired at %s.", p.Expires.UTC().Format(time.RFC3339))
	case a.saysOnly(aboutExpiry):
		return NewFinding("token-expired", a.Entries, "%s", a.Reason())
	case a.saysOnly(aboutAudience) && claims.Exists():
		f := NewFinding("token-audience-unexpected", a.Entries, "The token's aud is %s, as the server's own metadata asks. %s", audiences, a.Reason())
		f.Fix = fmt.Sprintf("Change the MCP server: set the audience that its token check expects to %s.", p.Resources[0])
		return f
	case a.saysOnly(aboutAudience):
		f := NewFinding("token-audience-mismatch", a.Entries, "%s The token is opaque, so it cannot be seen which side is wrong.", a.Reason())
		f.Fix = fmt.Sprintf("Make the authorization server give the token the audience %s, and the MCP server expect that.", p.Resources[0])
		return f
	case len(p.Lost) > 0 && p.isNew():
		return p.lostScopes(a)
	case asIfNone && p.isNew():
		f := p.headerDropped(a)
		f.Title = "The server answers a new token as if there were none, so the Authorization header probably does not reach it."
		f.Detail += "\nThis is a guess: a server that gives every bad token the same answer looks alike. Log the header in the application to be sure."
		return f
	case asIfNone:
		f := p.headerDropped(a)
		f.Code, f.Title = "token-refused", "The server answers the token as if there were none."
		if claims.Exists() {
			f.Detail += " No fault was found in the token's expiry, issuer or audience."
		}
		f.Detail += "\nEither the Authorization header does not reach the application, or the token is not valid and the server does not say so."
		f.Fix = "Log the header in the application. If it is there, get a new token. If not: " + f.Fix
		return f
	case claims.Exists():
		f := NewFinding("token-refused", a.Entries, "%s No fault was found in the token's expiry, issuer or audience (%s), so look at how the MCP server checks it.", a.Reason(), audiences)
		f.Fix = fmt.Sprintf("Compare the MCP server's token check with the token: it must expect the audience %s and the issuer %s, and use that issuer's keys. "+
			"It does not say which differs; another audience is the most common cause. If the token has worked before, it was probably revoked: sign in again.", p.Resources[0], cmp.Or(Quote(claims.Get("iss").Text()), "that it lists"))
		f.Case = soundClaims
		if p.isNew() {
			f.Title = "The server refuses the token, although it is new and matches the server's own metadata."
		}
		return f
	}
	f := NewFinding("token-refused", a.Entries, "%s The token is not a JWT that can be read, so only the server knows the reason.", a.Reason())
	if a.sameAs(p.Without) {
		f.Detail += "\nThe same request without the token gets the same answer, so it is not known whether the Authorization header reaches the server."
	} else if p.Without != nil {
		f.Detail += "\nThe same request without the token gets another answer, so the Authorization header does reach the server."
		f.Fix = "Get a new token. If that is refused too, look at the server's log: it may expect a JWT, or fail to look the token up."
	}
	return f
}

func (p Presented) audienceFault(a *Answer, claims Claims) finding.Finding {
	audiences := Quote(strings.Join(claims.audiences(), ", "))
	f := NewFinding("token-audience-mismatch", a.Entries, "The token's aud is %s, and the server is %s.", cmp.Or(audiences, "missing"), p.Resources[0])
	f.Expected, f.Found = p.Resources[0], audiences
	if audiences == "" {
		f.Title = "The token has no audience, so the server cannot tell that it was issued for it."
	}
	if p.AskedForResource {
		f.Detail += " The sign-in named that URL as its resource, and the authorization server did not put it in the token."
		f.Fix = fmt.Sprintf("Change the authorization server: have it copy the resource parameter into aud, or give this client's tokens the audience %s.", p.Resources[0])
		if audiences != "" {
			f.Fix += fmt.Sprintf(" If %s stands for this server and cannot be changed, make the MCP server expect that.", audiences)
		}
	}
	return f
}

// misspelling says what is wrong with an Authorization value for a server that wants a bearer token, or returns "".
func misspelling(authorization string) string {
	words := strings.Fields(authorization)
	switch {
	case len(words) == 0:
		return ""
	case strings.Contains(authorization, "${") || strings.HasPrefix(words[len(words)-1], "$"):
		return "It holds the name of a variable, which was not replaced by its value."
	case len(words) == 1 && strings.EqualFold(words[0], "Bearer"):
		return "It has the word Bearer, and no token."
	case !strings.EqualFold(words[0], "Bearer"):
		return "It does not start with the word Bearer."
	case strings.EqualFold(words[1], "Bearer"):
		return "It has the word Bearer twice."
	}
	return ""
}
