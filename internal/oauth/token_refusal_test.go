package oauth_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"mcpscope/internal/oauth"
)

func TestARefusedTokenGetsOnlyTheCauseThatTheEvidenceShows(t *testing.T) {
	answer := func(challenge, body string) *oauth.Answer {
		return &oauth.Answer{Status: http.StatusUnauthorized, Header: http.Header{"Www-Authenticate": {challenge}}, Body: []byte(body)}
	}
	says := func(words string) *oauth.Answer {
		return answer(`Bearer error="invalid_token", error_description="`+words+`"`, "")
	}
	sound, bare := jwt(`{"iss":"urn:as","aud":"urn:mcp"}`), answer("Bearer", "")
	issuedNow := oauth.Issue{Issued: time.Now(), AskedForResource: true}
	for name, c := range map[string]struct {
		token          string
		issue          oauth.Issue
		with, without  *oauth.Answer
		code, mentions string
	}{
		"said to be missing":        {"opaque", oauth.Issue{}, says("Missing Authorization header"), says("Missing Authorization header"), "authorization-header-dropped", "same answer"},
		"missing, in plain text":    {"opaque", oauth.Issue{}, answer("Bearer", "no bearer token"), answer("Bearer", "no bearer token"), "authorization-header-dropped", "nginx"},
		"missing or invalid":        {"opaque", issuedNow, says("Missing or invalid token"), says("Missing or invalid token"), "token-refused", "not known whether"},
		"one answer for all faults": {"opaque", issuedNow, says("Authentication required"), says("Authentication required"), "token-refused", "not known whether"},
		"new, and as if none":       {"opaque", issuedNow, bare, bare, "authorization-header-dropped", "guess"},
		"typed, and as if none":     {"opaque", oauth.Issue{}, bare, bare, "token-refused", "Either"},
		"header arrives":            {"opaque", issuedNow, says("no"), bare, "token-refused", "does reach"},
		"opaque and expired":        {"opaque", oauth.Issue{Expires: time.Unix(1, 0)}, bare, bare, "token-expired", "1970"},
		"no audience":               {jwt(`{"iss":"urn:as"}`), issuedNow, says("no"), bare, "token-audience-mismatch", "Change the authorization server"},
		"server expects another":    {sound, issuedNow, says("Audience doesn't match"), bare, "token-audience-unexpected", "Change the MCP server"},
		"server does not say why":   {sound, issuedNow, says("no"), bare, "token-refused", "must expect the audience urn:mcp"},
		"signature, not audience":   {jwt(`{"aud":"api"}`), issuedNow, says("invalid signature"), bare, "token-refused", "jwks_uri"},
	} {
		f := oauth.Presented{Token: c.token, Issue: c.issue, Issuers: []string{"urn:as"}, Resources: []string{"urn:mcp"}, Without: c.without}.Judge(c.with)[0]
		if f.Code != c.code || !strings.Contains(f.Detail+f.Fix, c.mentions) {
			t.Errorf("%s: %s\n%s\n%s", name, f.Code, f.Detail, f.Fix)
		}
	}
}

func TestAnAuthorizationHeaderThatIsNoBearerTokenIsNamed(t *testing.T) {
	for value, want := range map[string]string{"only-the-token": "does not start", "Bearer Bearer the-token": "twice", "Bearer ${MY_VARIABLE}": "variable"} {
		conn, _ := connection(t, serve(t, `{}`).URL+"/mcp")
		conn.Target.Header.Set("Authorization", value)
		if f := oauth.Diagnose(t.Context(), oauth.Options{Connection: conn}).Cause(); f.Code != "authorization-header-malformed" || !strings.Contains(f.Detail, want) {
			t.Errorf("%s: %+v", value, f)
		}
	}
}
