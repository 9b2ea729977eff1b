package oauth

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/system/buildinfo"
	"mcpscope/internal/target"
)

// The ways to authenticate at the token endpoint.
const (
	AuthNone  = "none"
	AuthBasic = "client_secret_basic"
	AuthPost  = "client_secret_post"
	AuthJWT   = "private_key_jwt"
)

// ClientMetadata describes mcpscope to an authorization server (RFC 7591 §2).
type ClientMetadata struct {
	ID              string   `json:"client_id,omitempty"` // of a client metadata document: its own URL
	Name            string   `json:"client_name"`
	Version         string   `json:"software_version"`
	ApplicationType string   `json:"application_type"`
	RedirectURIs    []string `json:"redirect_uris"`
	Grants          []string `json:"grant_types"`
	ResponseTypes   []string `json:"response_types"`
	AuthMethod      string   `json:"token_endpoint_auth_method"`
	Scope           string   `json:"scope,omitempty"`
}

// NewClientMetadata describes a public client with one redirect URI.
func NewClientMetadata(redirectURI string) ClientMetadata {
	m := ClientMetadata{Name: "mcpscope", Version: buildinfo.Version, ApplicationType: "web", RedirectURIs: []string{redirectURI},
		Grants: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"}, AuthMethod: AuthNone}
	if u := webURL(redirectURI); u != nil && target.IsLoopback(u.Hostname()) {
		m.ApplicationType = "native"
	}
	return m
}

// Registration is a client that an authorization server made for us.
type Registration struct {
	ID, Secret, AuthMethod string
	Scopes                 []string  // those that it is limited to, if any
	Expires                time.Time // of the secret; zero for never
	Entries                []string
}

// Register registers a client dynamically. The error is a *Fault.
func (s *Server) Register(ctx context.Context, client *transport.Client, redirectURI string, scopes []string) (Registration, error) {
	m := NewClientMetadata(redirectURI)
	// Some servers let a client ask only for the scopes that it registered, and others refuse to
	// register a scope that belongs to a resource and not to themselves.
	if len(s.Scopes) == 0 || len(except(s.Scopes, scopes...)) == 0 {
		m.Scope = strings.Join(scopes, " ")
	}
	// The last one that is offered wins: "none" works the same on most servers, and Basic on the fewest.
	for _, method := range []string{AuthBasic, AuthPost, AuthNone} {
		if slices.Contains(s.AuthMethods, method) {
			m.AuthMethod = method
		}
	}
	if slices.Contains(s.Grants, "authorization_code") && !slices.Contains(s.Grants, "refresh_token") && s.OpenID {
		// OpenID providers refuse a grant that they have not enabled.
		m.Grants = m.Grants[:1]
	}
	body, err := json.Marshal(m)
	if err != nil {
		return Registration{}, err
	}
	a := Send(ctx, client, http.MethodPost, s.Registration, http.Header{"Content-Type": {"application/json"}}, body)
	get := a.JSON().Get
	r := Registration{ID: get("client_id").Text(), Secret: get("client_secret").Text(), AuthMethod: get("token_endpoint_auth_method").Text(), Entries: a.Entries}
	if !a.OK() || r.ID == "" {
		return r, s.registrationFault(a)
	}
	client.Recorder().Secrets().Add(r.Secret)
	r.Scopes = strings.Fields(cmp.Or(get("scope").Text(), m.Scope))
	if seconds, _ := get("client_secret_expires_at").Int(); seconds > 0 {
		r.Expires = time.Unix(min(seconds, lastTime), 0).UTC()
	}
	if r.AuthMethod == "" && slices.Contains(s.AuthMethods, m.AuthMethod) {
		r.AuthMethod = m.AuthMethod
	}
	return r, nil
}

func (s *Server) registrationFault(a *Answer) *Fault {
	return s.postFault(NewFinding("registration-refused", a.Entries, ""), a, "client_id")
}
