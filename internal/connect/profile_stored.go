package connect

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/rawjson"
)

// version is that of the stored form.
const version = 1

type stored struct {
	Version    int                      `json:"version"`
	Server     string                   `json:"server,omitempty"`
	ServerFile string                   `json:"serverFile,omitempty"`
	Demo       string                   `json:"demo,omitempty"`
	Transport  string                   `json:"transport,omitempty"`
	URL        string                   `json:"url,omitempty"`
	Header     http.Header              `json:"header,omitempty"`
	Command    string                   `json:"command,omitempty"`
	Env        map[string]string        `json:"env,omitempty"`
	Dir        string                   `json:"dir,omitempty"`
	Revision   string                   `json:"revision,omitempty"`
	Insecure   bool                     `json:"insecure,omitempty"`
	Verify     bool                     `json:"verify,omitempty"`
	CACert     string                   `json:"caCert,omitempty"`
	ClientCert string                   `json:"clientCert,omitempty"`
	ClientKey  string                   `json:"clientKey,omitempty"`
	Answers    map[string]rawjson.Value `json:"answers,omitempty"`
	Without    []mcp.Capability         `json:"without,omitempty"`
	Roots      []mcp.Root               `json:"roots,omitempty"`
	LogLevel   string                   `json:"logLevel,omitempty"`
}

// Encode returns the profile as versioned JSON with its secrets masked. Of a configured server it
// keeps only the name.
func (p Profile) Encode() []byte {
	s := stored{Version: version, Server: p.Target.Name, ServerFile: p.ServerFile, Demo: p.Demo, Revision: p.Revision, Insecure: p.Insecure, Verify: p.Verify,
		CACert: p.CACert, ClientCert: maskKey(p.ClientCert), ClientKey: maskKey(p.ClientKey),
		Answers: p.Answers, Without: p.Without, Roots: p.Roots, LogLevel: p.LogLevel}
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

func maskKey(value string) string {
	if transport.IsPEM(value) && strings.Contains(value, "PRIVATE KEY") {
		return redact.Masked
	}
	return value
}

// DecodeProfile reads what Encode wrote. See Missing for the secrets, and resolve a Target that has a Name.
func DecodeProfile(text []byte) (Profile, error) {
	var s stored
	err := json.Unmarshal(text, &s)
	if s.Version > version {
		return Profile{}, fmt.Errorf("this connection was saved by a newer mcpscope (format %d; this one reads %d)", s.Version, version)
	}
	t := target.Target{Name: s.Server, Transport: s.Transport, URL: s.URL, Header: s.Header, Env: s.Env, Dir: s.Dir}
	if err == nil && s.Command != "" {
		t.Command, err = target.Split(s.Command)
	}
	if err != nil {
		return Profile{}, fmt.Errorf("the saved connection cannot be read: %w", err)
	}
	return Profile{Target: t, ServerFile: s.ServerFile, Demo: s.Demo, Revision: s.Revision, Insecure: s.Insecure, Verify: s.Verify,
		CACert: s.CACert, ClientCert: s.ClientCert, ClientKey: s.ClientKey,
		Answers: s.Answers, Without: s.Without, Roots: s.Roots, LogLevel: s.LogLevel}, nil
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
