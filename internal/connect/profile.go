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
	// Hidden are values of a configured server that are secret whatever their names.
	Hidden []string `json:"-"`
	// SecretNames and SecretValues are what the user has marked as secret: see Mark.
	SecretNames  []string `json:"secretNames,omitempty"`
	SecretValues []string `json:"secretValues,omitempty"`

	Revision   string `json:"revision,omitempty"`
	NoRetry    bool   `json:"noRetry,omitempty"` // see mcp.NoRepairs
	Insecure   bool   `json:"insecure,omitempty"`
	Verify     bool   `json:"verify,omitempty"` // checks certificates although the settings say not to
	CACert     string `json:"caCert,omitempty"` // this and the next two are as in transport.TLSOptions
	ClientCert string `json:"clientCert,omitempty"`
	ClientKey  string `json:"clientKey,omitempty"`

	Answers map[string]rawjson.Value `json:"answers,omitempty"`
	Without []mcp.Capability         `json:"without,omitempty"`
	// Apps advertises MCP Apps from the command line. A console that can run them does so unless they are in Without.
	Apps     bool       `json:"-"`
	Roots    []mcp.Root `json:"roots,omitempty"`
	LogLevel string     `json:"logLevel,omitempty"`

	// As is the client that the connection imitates, or nil.
	As *OtherClient `json:"as,omitempty"`

	placeholders  map[string]string // the values of a configured server's variables, by name
	fileVariables []string          // the names in Target.Env that come from a configured server's envFile
	savedRevision string            // of a saved server, when Target was made from it
	known         *redact.Secrets   // what the settings and the environment add, once a Policy has seen the profile
}

// Offers reports whether the user has left a capability on.
func (p Profile) Offers(capability mcp.Capability) bool {
	return !slices.Contains(p.Without, capability)
}

// Endpoint returns the URL or command line with its secrets masked.
func (p Profile) Endpoint() string { return maskedEndpoint(p.Target, p.secrets()) }

func maskedEndpoint(t target.Target, known *redact.Secrets) string {
	if t.URL != "" {
		return known.URL(t.URL)
	}
	return known.Command(t.Endpoint())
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
	known := p.secrets()
	s := stored{Version: version, Server: p.Target.Name, Profile: p}
	s.ClientCert, s.ClientKey = redact.PrivateKey(p.ClientCert), redact.PrivateKey(p.ClientKey)
	s.SecretValues, s.Answers = slices.Repeat([]string{redact.Masked}, len(p.SecretValues)), maps.Clone(p.Answers)
	for method, answer := range p.Answers {
		s.Answers[method] = known.Message(answer)
	}
	if t := p.Target; t.Name == "" && p.Demo == "" {
		s.Transport, s.Dir, s.Header, s.Env = t.Transport, t.Dir, t.Header.Clone(), maps.Clone(t.Env)
		if t.URL != "" {
			s.URL = maskedEndpoint(t, known)
		} else {
			s.Command = maskedEndpoint(t, known)
		}
		for name, values := range s.Header {
			for i, value := range values {
				values[i] = known.Value(name, value)
			}
		}
		for name, value := range s.Env {
			s.Env[name] = known.Value(name, value)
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
	// A configured server is read from its list again.
	if t := p.Target; t.Name == "" {
		check("the URL", t.URL)
		check("the command line", t.Command...)
		for _, name := range slices.Sorted(maps.Keys(t.Header)) {
			check("the header "+name, t.Header[name]...)
		}
		for _, name := range slices.Sorted(maps.Keys(t.Env)) {
			check("the variable "+name, t.Env[name])
		}
	}
	check("the client key", p.ClientCert, p.ClientKey)
	check("the marked secrets", p.SecretValues...)
	for _, method := range slices.Sorted(maps.Keys(p.Answers)) {
		check("the answer to "+method, p.Answers[method].String())
	}
	return missing
}
