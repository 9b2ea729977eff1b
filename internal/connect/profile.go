package connect

import (
	"cmp"
	"net/url"

	"mcpscope/internal/mcp"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/rawjson"
)

// Profile is all of a user's choices for one connection.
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
	u, err := url.Parse(p.Target.URL)
	if p.Target.Name == "" && err == nil && u.Host != "" {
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
