package signin

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/oauth"
)

// Origin says how a client got its id.
type Origin string

// The origins, in the order in which they are preferred.
const (
	PreRegistered Origin = "pre-registered"
	Document      Origin = "client metadata document"
	Dynamic       Origin = "dynamically registered"
)

// Client is our identity at one authorization server.
type Client struct {
	Origin     Origin    `json:"origin"`
	ID         string    `json:"id"`
	Secret     string    `json:"secret,omitempty"`
	PrivateKey string    `json:"privateKey,omitempty"`
	Assertion  Assertion `json:"assertion,omitzero"`
	AuthMethod string    `json:"authMethod"`
	Scopes     []string  `json:"scopes,omitempty"` // those that its registration is limited to
	Expires    time.Time `json:"expires,omitzero"`

	reused bool // its registration is from an earlier sign-in
}

// clientRecord binds a registration to its issuer. The token endpoint is part of the name, since a
// user may give one by hand.
func clientRecord(s *oauth.Server, redirectURI string) string {
	return "client " + s.Issuer + " " + s.Token + " " + redirectURI
}

func (a *Account) client(ctx context.Context, s *oauth.Server, c Choices, redirectURI string, scopes []string) (Client, error) {
	client := Client{Origin: PreRegistered, ID: c.ClientID, Secret: c.ClientSecret, PrivateKey: c.PrivateKey, Assertion: c.Assertion}
	switch document := cmp.Or(c.DocumentURL, a.DocumentURL); {
	case c.ClientID != "":
	case document != "" && s.Documents:
		client.Origin, client.ID = Document, document
	case s.Registration != "":
		var err error
		client, err = a.register(ctx, s, redirectURI, scopes)
		if err != nil {
			return client, err
		}
	default:
		return client, unavailable(s)
	}
	client.AuthMethod = cmp.Or(c.AuthMethod, client.AuthMethod, client.likelyMethod(s))
	return client, nil
}

func unavailable(s *oauth.Server) error {
	f := oauth.NewFinding("registration-unavailable", nil, "The metadata of %s has no registration_endpoint.", s.Issuer)
	f.Status = finding.Fail
	if s.Documents {
		f.Title = "The authorization server accepts client metadata documents, but has no dynamic registration: a client id is needed."
		f.Fix = "Publish a document at an https URL and sign in with --client-metadata-url, or use --client-id."
	}
	oauth.Advise(&f, s.Issuer)
	return &oauth.Fault{Finding: f}
}

// register takes the stored client out of the vault, and a finished sign-in puts it back. A server
// that has forgotten a client may show that only in the browser. This way the next attempt registers again.
func (a *Account) register(ctx context.Context, s *oauth.Server, redirectURI string, scopes []string) (Client, error) {
	var stored Client
	name := clientRecord(s, redirectURI)
	if found, _ := a.vault.Get(name, &stored); found && (stored.Expires.IsZero() || time.Until(stored.Expires) > time.Hour) &&
		(len(stored.Scopes) == 0 || covers(stored.Scopes, scopes)) {
		stored.reused = true
		return stored, a.vault.Delete(name)
	}
	ctx, cancel := oauth.WithTimeout(ctx, requestTimeout)
	defer cancel()
	r, err := s.Register(ctx, a.conn.HTTP, redirectURI, scopes)
	return Client{Origin: Dynamic, ID: r.ID, Secret: r.Secret, AuthMethod: r.AuthMethod, Scopes: r.Scopes, Expires: r.Expires}, err
}

func covers(have, want []string) bool { return len(oauth.Union(have, want)) == len(oauth.Union(have)) }

func (c Client) likelyMethod(s *oauth.Server) string {
	switch {
	case c.PrivateKey != "":
		return oauth.AuthJWT
	case c.Secret == "":
		return oauth.AuthNone
	case slices.Contains(s.AuthMethods, oauth.AuthPost) && !slices.Contains(s.AuthMethods, oauth.AuthBasic):
		return oauth.AuthPost
	}
	return oauth.AuthBasic
}

// authenticate adds the client's credentials to a request for the issuer.
func (c Client) authenticate(issuer string, form url.Values, header http.Header) error {
	if c.AuthMethod == oauth.AuthBasic {
		// RFC 6749 §2.3.1 has both parts form-encoded first.
		header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(url.QueryEscape(c.ID)+":"+url.QueryEscape(c.Secret))))
		return nil
	}
	form.Set("client_id", c.ID)
	switch c.AuthMethod {
	case oauth.AuthPost:
		form.Set("client_secret", c.Secret)
	case oauth.AuthJWT:
		assertion, err := c.Assertion.sign(c.ID, issuer, c.PrivateKey)
		if err != nil {
			return err
		}
		form.Set("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")
		form.Set("client_assertion", assertion)
	}
	return nil
}
