package signin

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/oauth"
	"mcpscope/internal/target"
)

// requestTimeout bounds one request to an authorization server.
const requestTimeout = 20 * time.Second

// Grant is a token, with its server, client and scopes, and all that is needed to renew it.
type Grant struct {
	Endpoint    string       `json:"endpoint,omitempty"` // see endpointOf
	Resource    string       `json:"resource"`
	Server      oauth.Server `json:"server"`
	Client      Client       `json:"client"`
	RedirectURI string       `json:"redirectUri,omitempty"`
	Choices     Choices      `json:"choices"`

	Requested []string `json:"requested,omitempty"`
	Scopes    []string `json:"scopes,omitempty"` // granted
	Wanted    []string `json:"wanted,omitempty"` // named in insufficient_scope challenges since
	Lost      []string `json:"lost,omitempty"`   // granted at the sign-in, and not at the last refresh

	Access  string    `json:"access"`
	Refresh string    `json:"refresh,omitempty"`
	Issued  time.Time `json:"issued"`
	Expires time.Time `json:"expires,omitzero"` // zero if the server did not say
	// Refused is the fault after which the token can no longer be renewed.
	Refused *finding.Finding `json:"refused,omitempty"`
}

// Renewable reports whether a new token can be obtained without the user.
func (g *Grant) Renewable() bool { return g.Refresh != "" || g.Choices.Machine && !g.NeedsSecret() }

func (g *Grant) Expired() bool { return !g.Expires.IsZero() && !time.Now().Before(g.Expires) }

// expiresSoon reports whether the token might expire before a request reaches the server.
func (g *Grant) expiresSoon() bool {
	return !g.Expires.IsZero() && time.Until(g.Expires) < min(g.Expires.Sub(g.Issued)/10, 30*time.Second)
}

// Presented returns the token with what it should match.
func (g *Grant) Presented() oauth.Presented {
	return oauth.Presented{Token: g.Access, Issue: g.issue(), Issuers: []string{g.Server.Issuer}, Resources: []string{g.Resource}}
}

func (g *Grant) issue() oauth.Issue {
	return oauth.Issue{Scopes: g.Scopes, Lost: g.Lost, Issued: g.Issued, Expires: g.Expires, AskedForResource: !g.Choices.NoResource && !g.Choices.Params.Has("resource")}
}

// addTarget says what the token is for, in an authorization or a token request.
func (g *Grant) addTarget(params url.Values) {
	if !g.Choices.NoResource {
		params.Set("resource", g.Resource)
	}
	if resource := g.Choices.Params["resource"]; resource != nil {
		params["resource"] = resource
	}
}

// authenticate adds the client's credentials to a request, and makes all of the request's secrets known as such.
func (a *Account) authenticate(g *Grant, form url.Values, header http.Header) error {
	err := g.Client.authenticate(g.Server.Issuer, form, header)
	a.conn.HTTP.Recorder().Secrets().Add(g.Client.Secret, g.Access, g.Refresh, form.Get("code"), form.Get("code_verifier"), form.Get("client_assertion"))
	return err
}

func (a *Account) post(ctx context.Context, g *Grant, endpoint string, form url.Values) (*oauth.Answer, error) {
	header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	form = maps.Clone(form)
	if err := a.authenticate(g, form, header); err != nil {
		return nil, err
	}
	ctx, cancel := oauth.WithTimeout(ctx, requestTimeout)
	defer cancel()
	answer := oauth.Send(ctx, a.conn.HTTP, http.MethodPost, endpoint, header, []byte(form.Encode()))
	// Beside Basic, Python's servers require client_id in the body, and others forbid it there.
	if answer.Status/100 == 4 && !form.Has("client_id") && strings.Contains(answer.JSON().Get("error_description").Text(), "client_id") {
		form.Set("client_id", g.Client.ID)
		answer = oauth.Send(ctx, a.conn.HTTP, http.MethodPost, endpoint, header, []byte(form.Encode()))
	}
	return answer, nil
}

// obtain asks the token endpoint, and puts the token in g. code is the endpoint's error code, if it gave one.
func (a *Account) obtain(ctx context.Context, g *Grant, form url.Values) (code string, err error) {
	g.addTarget(form)
	asked := time.Now()
	answer, err := a.post(ctx, g, g.Server.Token, form)
	if err != nil {
		return "", err
	}
	get := answer.JSON().Get
	access, kind := get("access_token").Text(), get("token_type").Text()
	if !answer.OK() || access == "" || target.CheckHeader("Authorization", access) != nil {
		return get("error").Text(), a.scrubbed(a.explainTokenFault(ctx, g, form, answer))
	}
	if strings.EqualFold(kind, "DPoP") {
		return "", &oauth.Fault{Finding: oauth.NewFinding("token-request-refused", answer.Entries, "The token_type is DPoP; expected Bearer, which MCP requires.")}
	}
	before := slices.Concat(g.granted(), g.Lost)
	g.Access, g.Refresh, g.Issued, g.Refused = access, cmp.Or(get("refresh_token").Text(), g.Refresh), asked, nil
	a.conn.HTTP.Recorder().Secrets().Add(g.Access, g.Refresh)
	if scope := get("scope"); scope.IsString() {
		g.Scopes = strings.Fields(scope.Text())
	}
	if form.Get("grant_type") == "refresh_token" {
		g.Lost = oauth.LostScopes(before, g.granted())
	}
	// Some providers send the number as a string.
	if seconds, _ := strconv.ParseFloat(strings.Trim(get("expires_in").String(), `"`), 64); seconds > 0 {
		g.Expires = asked.Add(time.Duration(min(seconds, 1e9) * float64(time.Second)))
	} else {
		g.Expires = oauth.ReadClaims(access).Time("exp")
	}
	return "", nil
}

// granted returns the token's scopes. Its claims count before the token response, which need not name them.
func (g *Grant) granted() []string {
	if scopes := oauth.ReadClaims(g.Access).Scopes(); len(scopes) > 0 {
		return scopes
	}
	return g.Scopes
}

// scrubbed masks the secrets that a server may repeat in its error text.
func (a *Account) scrubbed(fault *oauth.Fault) error {
	return &oauth.Fault{Finding: fault.Masked(a.conn.HTTP.Recorder().Scrub)}
}

// renewal is the request for a token that needs no user.
func (g *Grant) renewal() url.Values {
	if !g.Choices.Machine {
		return url.Values{"grant_type": {"refresh_token"}, "refresh_token": {g.Refresh}}
	}
	form := url.Values{"grant_type": {"client_credentials"}}
	if len(g.Requested) > 0 {
		form.Set("scope", strings.Join(g.Requested, " "))
	}
	maps.Copy(form, g.Choices.Params)
	return form
}
