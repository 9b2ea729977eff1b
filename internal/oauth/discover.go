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

// Overrides are a user's departures from discovery, for a provider that bends the rules.
type Overrides struct {
	Pointer       string `json:"resourceMetadata,omitempty"` // for a server whose tools/list draws no challenge
	Issuer        string `json:"issuer,omitempty"`           // picks a listed authorization server, or names one where none is listed
	Authorization string `json:"authorizationEndpoint,omitempty"`
	Token         string `json:"tokenEndpoint,omitempty"`
	Registration  string `json:"registrationEndpoint,omitempty"`
	AssumePKCE    bool   `json:"assumePkce,omitempty"`
	// Machine asks for client credentials, which need neither a browser nor PKCE.
	Machine bool `json:"machine,omitempty"`
}

func (o Overrides) byHand() bool { return o.Token != "" && (o.Authorization != "" || o.Machine) }

// excuses reports whether a sign-in goes on in spite of a failure.
func (o Overrides) excuses(f *finding.Finding) bool {
	replaced := map[string]bool{"/authorization_endpoint": o.Authorization != "" || o.Machine, "/token_endpoint": o.Token != "", "/registration_endpoint": true}
	switch f.Code {
	case "pkce-not-advertised":
		return o.AssumePKCE || o.Machine
	case "pkce-no-s256":
		return o.Machine
	case "as-endpoint-missing", "as-endpoint-unsafe":
		return replaced[f.Pointer]
	case "prm-resource-parent", "wrong-status":
		return true
	}
	return f.Group == StepChallenge
}

// Chain is what a sign-in needs to know.
type Chain struct {
	Resource string   // the resource indicator
	Scopes   []string // as the spec chooses them
	Server   *Server
	Passed   []finding.Finding // the failures that the sign-in goes past
}

// Discover follows a refusal to the authorization server. It asks the spec's URLs alone, in order,
// and stops at the first hit. The error is a *Fault or ErrNotNeeded.
func Discover(ctx context.Context, conn mcp.Options, refusal *Answer, o Overrides) (*Chain, error) {
	w := newWalk(newLive(ctx, conn, 0), webURL(conn.Target.URL), false)
	if !w.judgeRequest(refusal) {
		return nil, w.blocker(0, o)
	}
	if w.judgeChallenge(); o.Pointer != "" {
		w.pointers = []string{o.Pointer}
	}
	if w.findResource(); w.resource != nil {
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
	if server.Registration = cmp.Or(o.Registration, server.Registration); !IsSafe(server.Registration) {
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
		if f.Status == finding.Fail && !o.excuses(f) {
			return &Fault{*f}
		}
	}
	return nil
}

func (w *walk) chooseServer(pinned string, o Overrides) (*Server, error) {
	broken := w.blocker(0, o)
	// A token for another resource must never be fetched on this server's word.
	if w.has("prm-resource-mismatch") && !o.byHand() {
		return nil, broken
	}
	issuers := w.issuers
	if o.Issuer != "" {
		if webURL(o.Issuer) == nil || len(issuers) > 0 && !slices.Contains(issuers, o.Issuer) && !o.byHand() {
			return nil, fmt.Errorf("the issuer %q is not among the server's authorization servers %q", o.Issuer, issuers)
		}
		issuers, broken = []string{o.Issuer}, nil
	}
	for _, issuer := range issuers {
		mark := len(w.findings)
		s := w.visitServer(issuer)
		err := w.blocker(mark, o)
		if err == nil {
			return s, nil
		}
		broken = cmp.Or(broken, err)
	}
	if o.byHand() {
		// With no metadata to trust, the token endpoint stands for the issuer.
		return &Server{Issuer: cmp.Or(o.Issuer, o.Token)}, nil
	}
	if len(issuers) > 0 || w.resource != nil || len(w.pointers) > 0 {
		return nil, broken
	}
	mark := len(w.findings)
	if s := w.visitOrigin(); s != nil {
		return s, w.blocker(mark, o)
	}
	if origin, _ := split(w.endpoint); pinned == revision.V20250326 && IsSafe(origin) {
		return &Server{Issuer: origin, Authorization: origin + "/authorize", Token: origin + "/token", Registration: origin + "/register"}, nil
	}
	return nil, broken
}
