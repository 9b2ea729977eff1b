package signin

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"mcpscope/internal/oauth"
	"mcpscope/internal/transcript/redact"
)

// Choices are what the user decided for a sign-in. The zero value follows the spec.
type Choices struct {
	oauth.Overrides
	ClientID     string    `json:"clientId,omitempty"`
	ClientSecret string    `json:"clientSecret,omitempty"`
	PrivateKey   string    `json:"privateKey,omitempty"` // PEM, for private_key_jwt
	Assertion    Assertion `json:"assertion,omitzero"`
	AuthMethod   string    `json:"authMethod,omitempty"`
	DocumentURL  string    `json:"documentUrl,omitempty"` // of a client metadata document

	Scope      string     `json:"scope,omitempty"`
	Params     url.Values `json:"params,omitempty"`
	NoResource bool       `json:"noResource,omitempty"`
	// Redirect replaces the callback's HOST:PORT, or its whole URL.
	Redirect string `json:"redirect,omitempty"`
}

// AuthMethods returns the ways to authenticate at the token endpoint.
func AuthMethods() []string {
	return []string{oauth.AuthNone, oauth.AuthBasic, oauth.AuthPost, oauth.AuthJWT}
}

// ParseParams reads extra parameters, each NAME=VALUE. Blank ones are skipped.
func ParseParams(lines []string) (url.Values, error) {
	params := url.Values{}
	for _, line := range lines {
		if strings.TrimSpace(line) == "" {
			continue
		}
		name, value, ok := strings.Cut(line, "=")
		name = strings.TrimSpace(name)
		if !ok || name == "" {
			return nil, errors.New("write an extra parameter as NAME=VALUE, such as audience=https://api.example.com")
		}
		params.Add(name, strings.TrimSpace(value))
	}
	return params, nil
}

// Check reports a choice that cannot work.
func (c Choices) Check() error {
	for _, endpoint := range []string{c.Issuer, c.Authorization, c.Token, c.Registration} {
		if endpoint != "" && !oauth.IsSafe(endpoint) {
			return fmt.Errorf("%q is neither an https URL nor an http URL on loopback", endpoint)
		}
	}
	for _, name := range []string{"state", "code", "code_challenge", "code_challenge_method", "code_verifier", "redirect_uri", "client_id", "response_type", "grant_type", "refresh_token", "scope"} {
		if c.Params.Has(name) {
			return fmt.Errorf("%s cannot be an extra parameter: the sign-in sets it itself", name)
		}
	}
	if u, err := url.Parse(c.DocumentURL); c.DocumentURL != "" && (err != nil || !oauth.IsSafe(c.DocumentURL) || len(u.Path) < 2) {
		return errors.New("the URL of a client metadata document must be https and have a path")
	}
	switch needsSecret := c.AuthMethod == oauth.AuthBasic || c.AuthMethod == oauth.AuthPost; {
	case c.AuthMethod != "" && !slices.Contains(AuthMethods(), c.AuthMethod):
		return fmt.Errorf("%q is not a client authentication method: use one of %s", c.AuthMethod, strings.Join(AuthMethods(), ", "))
	case c.ClientID == "" && (c.ClientSecret != "" || c.PrivateKey != "" && c.DocumentURL == ""):
		return errors.New("a client secret or key needs its client id")
	case needsSecret && c.ClientID != "" && c.ClientSecret == "":
		return errors.New(c.AuthMethod + " needs a client secret")
	case c.AuthMethod == oauth.AuthJWT && c.PrivateKey == "":
		return errors.New("private_key_jwt needs a private key")
	case c.Machine && c.ClientSecret == "" && c.PrivateKey == "":
		return errors.New("client credentials need a client id, with a secret or a private key")
	case c.PrivateKey == "" && c.Assertion != Assertion{}:
		return errors.New("an assertion audience, a key id and a certificate thumbprint need a private key")
	case c.PrivateKey != "":
		_, _, keyErr := signingKey(c.PrivateKey)
		_, hashErr := c.Assertion.hash()
		return cmp.Or(keyErr, hashErr)
	}
	return nil
}

// Describe lists the choices for a report, without their secrets.
func (c Choices) Describe() []string {
	var lines []string
	add := func(label, value string) {
		if value != "" {
			lines = append(lines, label+" "+value)
		}
	}
	flag := func(on bool, line string) {
		if on {
			lines = append(lines, line)
		}
	}
	add("client id", c.ClientID)
	add("client metadata document", c.DocumentURL)
	add("client authentication", c.AuthMethod)
	add("assertion audience", c.Assertion.Audience)
	add("key id", c.Assertion.KeyID)
	add("certificate thumbprint", c.Assertion.Thumbprint)
	flag(c.Machine, "client credentials")
	add("scope", c.Scope)
	for _, name := range slices.Sorted(maps.Keys(c.Params)) {
		value := strings.Join(c.Params[name], ",")
		if redact.IsSecretName(name) {
			value = redact.Masked
		}
		add("parameter", name+"="+value)
	}
	flag(c.NoResource, "no resource parameter")
	flag(c.AssumePKCE, "PKCE assumed")
	add("redirect", c.Redirect)
	add("resource metadata", c.Pointer)
	add("issuer", c.Issuer)
	add("authorization endpoint", c.Authorization)
	add("token endpoint", c.Token)
	add("registration endpoint", c.Registration)
	return lines
}

// CallbackPath is where the browser comes back, in the console and on the command line.
const CallbackPath = "/oauth/callback"

// RedirectURI returns the callback at origin, with the user's replacement applied.
func (c Choices) RedirectURI(origin string) (*url.URL, error) {
	scheme, _, _ := strings.Cut(origin, "://")
	text := c.Redirect
	if text == "" {
		text = origin
	} else if !strings.Contains(text, "://") {
		text = scheme + "://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || u.Fragment != "" || u.User != nil {
		return nil, fmt.Errorf("the redirect %q is neither HOST:PORT nor an http or https URL", c.Redirect)
	}
	if base, _ := url.Parse(origin); base != nil && (u.Path == "" || c.Redirect == "") {
		u.Path = base.Path + CallbackPath
	}
	return u, nil
}
