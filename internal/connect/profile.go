package connect

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"mcpscope/internal/mcp"
	"mcpscope/internal/target"
	"mcpscope/internal/text/shellwords"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/rawjson"
)

// Profile is all of a user's choices for one connection. The tags are for Encode, which masks the secrets.
type Profile struct {
	// Target's Name is set for a configured server, whose entry the other fields come from.
	Target target.Target `json:"-"`
	// ServerFile is the list that a configured server is from.
	ServerFile string `json:"serverFile,omitempty"`
	// Demo names the built-in server at Target's URL. Its port changes with each start.
	Demo string `json:"demo,omitempty"`
	// Hidden are values that were put in for a configured server's placeholders.
	Hidden []string `json:"-"`

	Revision   string `json:"revision,omitempty"`
	Insecure   bool   `json:"insecure,omitempty"`
	Verify     bool   `json:"verify,omitempty"` // checks certificates although the settings say not to
	CACert     string `json:"caCert,omitempty"` // this and the next two are as in transport.TLSOptions
	ClientCert string `json:"clientCert,omitempty"`
	ClientKey  string `json:"clientKey,omitempty"`

	Answers  map[string]rawjson.Value `json:"answers,omitempty"`
	Without  []mcp.Capability         `json:"without,omitempty"`
	Roots    []mcp.Root               `json:"roots,omitempty"`
	LogLevel string                   `json:"logLevel,omitempty"`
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

// MovedTo returns the profile with another URL. Headers are dropped unless the origin is unchanged,
// or only upgraded to https.
func (p Profile) MovedTo(address string) Profile {
	from, fromErr := url.Parse(p.Target.URL)
	to, toErr := url.Parse(address)
	if fromErr != nil || toErr != nil || !target.SameOrigin(from, to) && (from.Host != to.Host || to.Scheme != "https") {
		p.Target.Header = nil
	}
	p.Target.Name, p.Demo, p.Target.URL = "", "", address
	return p
}

// version is that of the stored form.
const version = 1

// stored is a Profile with the fields of its target beside its own.
type stored struct {
	Version   int               `json:"version"`
	Server    string            `json:"server,omitempty"`
	Transport string            `json:"transport,omitempty"`
	URL       string            `json:"url,omitempty"`
	Header    http.Header       `json:"header,omitempty"`
	Command   string            `json:"command,omitempty"`
	Env       map[string]string `json:"env,omitempty"`
	Dir       string            `json:"dir,omitempty"`
	Profile
}

// Encode returns the profile as versioned JSON with its secrets masked. Of a configured server it
// keeps only the name.
func (p Profile) Encode() []byte {
	s := stored{Version: version, Server: p.Target.Name, Profile: p}
	s.ClientCert, s.ClientKey = redact.PrivateKey(p.ClientCert), redact.PrivateKey(p.ClientKey)
	if t := p.Target; t.Name == "" && p.Demo == "" {
		s.Transport, s.Dir, s.Header, s.Env = t.Transport, t.Dir, t.Header.Clone(), maps.Clone(t.Env)
		if t.URL != "" {
			s.URL = p.Endpoint()
		} else {
			s.Command = p.Endpoint()
		}
		for name, values := range s.Header {
			for i, value := range values {
				values[i] = redact.HeaderValue(name, value)
			}
		}
		for name, value := range s.Env {
			s.Env[name] = redact.URLs(value)
			if redact.IsSecretName(name) && value != "" {
				s.Env[name] = redact.Masked
			}
		}
	}
	// Nothing in stored can fail to encode.
	text, _ := json.Marshal(s)
	return text
}

// DecodeProfile reads what Encode wrote. See Missing for the secrets, and resolve a Target that has a Name.
func DecodeProfile(text []byte) (Profile, error) {
	var s stored
	err := json.Unmarshal(text, &s)
	if s.Version > version {
		return Profile{}, fmt.Errorf("this connection was saved by a newer mcpscope (format %d; this one reads %d)", s.Version, version)
	}
	s.Target = target.Target{Name: s.Server, Transport: s.Transport, URL: s.URL, Header: s.Header, Env: s.Env, Dir: s.Dir}
	if err == nil && s.Command != "" {
		s.Target.Command, err = shellwords.Split(s.Command)
	}
	if err != nil {
		return Profile{}, fmt.Errorf("the saved connection cannot be read: %w", err)
	}
	return s.Profile, nil
}

// Missing names the secrets that are masked in the profile, and must be asked for again.
func (p Profile) Missing() []string {
	var missing []string
	check := func(what string, values ...string) {
		if slices.ContainsFunc(values, func(v string) bool { return strings.Contains(v, redact.Masked) }) {
			missing = append(missing, what)
		}
	}
	check("the URL", p.Target.URL)
	check("the command line", p.Target.Command...)
	for _, name := range slices.Sorted(maps.Keys(p.Target.Header)) {
		check("the header "+name, p.Target.Header[name]...)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Target.Env)) {
		check("the variable "+name, p.Target.Env[name])
	}
	check("the client key", p.ClientCert, p.ClientKey)
	return missing
}
