// Package profile holds all of a user's choices for one connection. Every face fills one in, and
// gets from it the options for the client, with the settings and the access rules applied.
package profile

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"mcpscope/internal/config"
	"mcpscope/internal/config/serverlist"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/rawjson"
)

// Profile says how to connect.
type Profile struct {
	// Target's Name is set for a configured server, whose entry the other fields come from.
	Target target.Target
	// ServerFile is the list that a configured server is from.
	ServerFile string
	// Demo names the built-in server that Target's URL is of; its port changes with each start.
	Demo string
	// Hidden are values that were put in for a configured server's placeholders.
	Hidden []string

	Revision                      string
	Insecure                      bool
	Verify                        bool   // checks certificates although the settings say not to
	CACert, ClientCert, ClientKey string // as in transport.TLSOptions

	Answers  map[string]rawjson.Value
	Without  []mcp.Capability
	Roots    []mcp.Root
	LogLevel string
}

// Endpoint returns the URL or command line with its secrets masked.
func (p Profile) Endpoint() string {
	var hidden redact.Secrets
	hidden.Add(p.Hidden...)
	if p.Target.URL != "" {
		return redact.URLs(hidden.Mask(redact.URL(p.Target.URL)))
	}
	return hidden.Mask(redact.Command(p.Target.Endpoint()))
}

// Label returns a short name: the configured server's, the URL's host, or the command line.
func (p Profile) Label() string {
	if u, err := url.Parse(p.Target.URL); p.Target.Name == "" && err == nil && u.Host != "" {
		return u.Host
	}
	return cmp.Or(p.Target.Name, p.Endpoint())
}

// MovedTo returns the profile with another URL. Headers stay behind unless the origin is the same,
// or the same but for an upgrade to https.
func (p Profile) MovedTo(address string) Profile {
	from, fromErr := url.Parse(p.Target.URL)
	to, toErr := url.Parse(address)
	if fromErr != nil || toErr != nil || !target.SameOrigin(from, to) && (from.Host != to.Host || to.Scheme != "https") {
		p.Target.Header = nil
	}
	p.Target.Name, p.Demo, p.Target.URL = "", "", address
	return p
}

// Operators reports whether the target is one that the operator of a shared console configured.
func (p Profile) Operators(settings *config.Config) bool {
	return settings.Shared() && (p.Target.Name != "" || p.Target.URL != "" && p.Target.URL == settings.ServerURL)
}

// ErrShared is the refusal to start a visitor's command.
var ErrShared = errors.New("this console is shared, so it starts only the servers that its operator configured")

// Options returns the options for mcp.Connect, writing to recorder. The caller adds what belongs to
// its face, such as Ask and OnEvent, and closes the HTTP client, which is nil for a command.
// visitor marks a choice made on a shared console, which is held to the operator's rules.
func (p Profile) Options(settings *config.Config, recorder *transcript.Recorder, visitor bool) (mcp.Options, error) {
	opts := mcp.Options{
		Target: p.Target, Revision: p.Revision, Limits: settings.Limits, Recorder: recorder,
		Answers: p.Answers, Without: p.Without, Roots: p.Roots, LogLevel: p.LogLevel,
	}
	recorder.Secrets().Add(p.Hidden...)
	if visitor && p.Operators(settings) {
		// A file server takes a client's roots as the folders that it may read.
		opts.Without = append(slices.Clip(p.Without), mcp.RootsCapability)
		opts.Label = p.Target.Name
	}
	untrusted := visitor && p.Target.Name == "" && p.Demo == ""
	if p.Target.URL == "" {
		if untrusted {
			return opts, ErrShared
		}
		return opts, nil
	}
	for _, value := range []string{p.CACert, p.ClientCert, p.ClientKey} {
		if visitor && value != "" && !transport.IsPEM(value) {
			return opts, errors.New("this console is shared, so it reads no files: paste the certificate's text")
		}
	}

	header, verify := settings.For(p.Target.URL)
	if header == nil {
		header = http.Header{}
	}
	maps.Copy(header, p.Target.Header)
	opts.Target.Header = header
	tls := transport.TLSOptions{Insecure: !verify && !p.Verify, InsecureEverywhere: p.Insecure,
		CACert: cmp.Or(p.CACert, settings.CACert), ClientCert: p.ClientCert, ClientKey: p.ClientKey}
	configured := !untrusted || p.Target.URL == settings.ServerURL
	if tls.ClientCert == "" && tls.ClientKey == "" && configured {
		tls.ClientCert, tls.ClientKey = settings.ClientCert, settings.ClientKey
	}
	if visitor && configured {
		// The operator's headers must not reach a visitor, whatever their names.
		operators, _ := settings.For(p.Target.URL)
		recorder.HideHeaders(operators)
		if p.Target.Name != "" {
			recorder.HideHeaders(p.Target.Header)
		}
		if p.Target.Name == "" && len(operators) > 0 {
			// A visitor's own headers, such as Host, could steer the operator's elsewhere.
			opts.Target.Header = operators
		}
		tls.InsecureEverywhere, tls.CACert = false, settings.CACert
	}
	var err error
	opts.HTTP, err = transport.NewClient(transport.ClientOptions{Home: p.Target.URL, TLS: tls, Limits: settings.Limits, Recorder: recorder,
		Policy: transport.Policy{PublicOnly: !configured, Allow: settings.AllowHosts}})
	return opts, err
}

// Use makes a configured server the target.
func (p *Profile) Use(server serverlist.Resolved) {
	p.Target, p.Hidden = server.Target, nil
	for name, value := range server.Values {
		if redact.IsSecretName(name) || strings.HasPrefix(name, "input:") {
			p.Hidden = append(p.Hidden, value)
		}
	}
}
