package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/wire/revision"
)

// ErrNotNeeded is Discover's answer for a server that refuses nothing and publishes no metadata.
var ErrNotNeeded = errors.New("the server answers without a token and publishes no OAuth metadata, so there is nothing to sign in to")

// Overrides are the values that a user sets in place of discovery, for a provider that does not follow the spec.
type Overrides struct {
	Pointer       string `json:"resourceMetadata,omitempty"` // for a server whose tools/list gets no challenge
	Issuer        string `json:"issuer,omitempty"`           // picks a listed authorization server, or names one where none is listed
	Authorization string `json:"authorizationEndpoint,omitempty"`
	Token         string `json:"tokenEndpoint,omitempty"`
	Registration  string `json:"registrationEndpoint,omitempty"`
	AssumePKCE    bool   `json:"assumePkce,omitempty"`
	// Machine asks for client credentials, which need neither a browser nor PKCE.
	Machine bool `json:"machine,omitempty"`
}

func (o Overrides) hasEndpoints() bool { return o.Token != "" && (o.Authorization != "" || o.Machine) }

// tolerates reports whether a sign-in continues in spite of a failure.
func (o Overrides) tolerates(f *finding.Finding) bool {
	replaced := map[string]bool{"/authorization_endpoint": o.Authorization != "" || o.Machine, "/token_endpoint": o.Token != "", "/registration_endpoint": true}
	switch f.Code {
	case "pkce-not-advertised":
		return o.AssumePKCE || o.Machine
	case "pkce-no-s256":
		return o.Machine
	case "as-endpoint-missing", "as-endpoint-unsafe":
		return replaced[f.Pointer]
	case "prm-resource-parent", "url-slash-differs", "wrong-status", "as-response-types":
		return true
	}
	return f.Group == StepChallenge
}

// Chain is what a sign-in needs to know.
type Chain struct {
	Resource string   // the resource indicator
	Scopes   []string // as the spec chooses them
	Server   *Server
	Passed   []finding.Finding // the failures that did not stop the sign-in
}

// Discover follows a refusal to the authorization server. It asks the spec's URLs alone, in order,
// and stops at the first hit. The error is a *Fault or ErrNotNeeded.
func Discover(ctx context.Context, conn mcp.Options, refusal *Answer, o Overrides) (*Chain, error) {
	w := newWalk(newLive(ctx, conn, 0), webURL(conn.Target.URL), false)
	if !w.judgeRequest(refusal) {
		return nil, w.blocker(0, o)
	}
	w.judgeChallenge()
	if o.Pointer != "" {
		w.pointers = []string{o.Pointer}
	}
	w.findResource()
	if w.resource != nil {
		w.judgeResource(len(w.findings))
	}
	server, err := w.chooseServer(conn.Revision, o)
	if err != nil && refusal.OK() && w.resource == nil && len(w.servers) == 0 {
		return nil, ErrNotNeeded
	}
	if err != nil {
		return nil, err
	}
	server.Authorization, server.Token = cmp.Or(o.Authorization, server.Authorization), cmp.Or(o.Token, server.Token)
	server.Registration = cmp.Or(o.Registration, server.Registration)
	if !IsSafe(server.Registration) {
		server.Registration = ""
	}
	if server.Authorization == "" && !o.Machine {
		return nil, &Fault{NewFinding("as-endpoint-missing", nil, "There is no authorization_endpoint. The server may take only --client-credentials.")}
	}
	chain := &Chain{Resource: w.resourceName(), Scopes: w.scopes(), Server: server}
	for _, f := range w.findings {
		if f.Status == finding.Fail {
			chain.Passed = append(chain.Passed, *f)
		}
	}
	return chain, nil
}

// blocker returns the first failure since mark that stops a sign-in, or nil.
func (w *walk) blocker(mark int, o Overrides) error {
	for _, f := range w.findings[mark:] {
		if f.Status == finding.Fail && !o.tolerates(f) {
			return &Fault{*f}
		}
	}
	return nil
}

func (w *walk) chooseServer(pinned string, o Overrides) (*Server, error) {
	broken := w.blocker(0, o)
	// This server must never be able to make us fetch a token for another resource.
	if w.has("prm-resource-mismatch") && !o.hasEndpoints() {
		return nil, broken
	}
	issuers := w.issuers
	if o.Issuer != "" {
		if webURL(o.Issuer) == nil || len(issuers) > 0 && !slices.Contains(issuers, o.Issuer) && !o.hasEndpoints() {
			return nil, fmt.Errorf("the issuer %q is not among the server's authorization servers %q", o.Issuer, issuers)
		}
		issuers, broken = []string{o.Issuer}, nil
	}
	for _, issuer := range issuers {
		mark := len(w.findings)
		s := w.checkServer(issuer)
		err := w.blocker(mark, o)
		if err == nil {
			return s, nil
		}
		broken = cmp.Or(broken, err)
	}
	if o.hasEndpoints() {
		// With no metadata to trust, the token endpoint stands for the issuer.
		return &Server{Issuer: cmp.Or(o.Issuer, o.Token)}, nil
	}
	if len(issuers) > 0 || w.resource != nil || len(w.pointers) > 0 {
		return nil, broken
	}
	mark := len(w.findings)
	if s := w.checkOrigin(); s != nil {
		return s, w.blocker(mark, o)
	}
	if origin, _ := split(w.endpoint); pinned == revision.V20250326 && IsSafe(origin) {
		return &Server{Issuer: origin, Authorization: origin + "/authorize", Token: origin + "/token", Registration: origin + "/register"}, nil
	}
	return nil, broken
}
