package connect

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/revision"
)

// ErrAsConfigured is the refusal to change how a shared console reaches a server of its operator's.
var ErrAsConfigured = errors.New("this console is shared, so its operator's servers run only as they are configured")

// Applies reports whether a remedy holds all that Apply needs.
func Applies(r finding.Remedy) bool {
	switch r.Choice {
	case finding.ChooseURL, finding.ChooseTransport, finding.ChooseRevision:
		return r.Value != ""
	case finding.ChooseCommand, finding.ChooseFolder:
		return r.Value != "" && !strings.Contains(r.Value, redact.Masked)
	case finding.ChooseVariable:
		return strings.Contains(r.Value, "=") && !strings.Contains(r.Value, redact.Masked)
	case finding.ChooseHeader:
		return strings.Contains(r.Value, ":") && !strings.Contains(r.Value, redact.Masked)
	}
	return false
}

// Apply returns a profile with a remedy applied. That of a configured server becomes one that was typed.
func (p Policy) Apply(profile Profile, r finding.Remedy) (_ Profile, err error) {
	if p.Restricts(profile) {
		return profile, ErrAsConfigured
	}
	if !Applies(r) {
		return profile, fmt.Errorf("there is nothing to apply for %q", r.Choice)
	}
	t := &profile.Target
	switch r.Choice {
	case finding.ChooseRevision:
		profile.Revision, err = revision.Pin(r.Value)
		return profile, err
	case finding.ChooseURL:
		return profile.withURL(r.Value)
	case finding.ChooseTransport:
		t.Transport, err = target.ParseTransport(r.Value)
	case finding.ChooseFolder:
		t.Dir = r.Value
	case finding.ChooseCommand:
		var typed target.Target
		typed, err = target.ParseCommand(r.Value)
		t.Command, t.URL, t.Env = typed.Command, "", merged(t.Env, typed.Env)
	case finding.ChooseVariable:
		var name, value string
		name, value, err = target.ParseVariable(r.Value)
		t.Env = merged(t.Env, map[string]string{name: value})
	case finding.ChooseHeader:
		var header http.Header
		header, err = target.ParseHeaders(r.Value)
		t.Header = merged(t.Header, header)
	}
	t.Name = ""
	return profile, err
}

// withURL is MovedTo for an address from a finding, in whose query the secrets are masked.
func (p Profile) withURL(address string) (Profile, error) {
	address, err := target.ParseURL(address)
	if err != nil {
		return p, err
	}
	from, fromErr := url.Parse(p.Target.URL)
	to, toErr := url.Parse(address)
	if fromErr == nil && toErr == nil && from.Host == to.Host && strings.Contains(to.RawQuery, redact.Masked) {
		to.RawQuery = from.RawQuery
		address = to.String()
	}
	if p.Target.URL == "" {
		p.Target = target.Target{}
	}
	return p.MovedTo(address), nil
}

func merged[M ~map[string]V, V any](old, more M) M {
	all := M{}
	maps.Copy(all, old)
	maps.Copy(all, more)
	return all
}
