package connect

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mcpscope/internal/config/serverlist"
	"mcpscope/internal/transcript/redact"
)

// Use makes a configured server the target.
func (p *Profile) Use(server serverlist.Resolved) {
	p.Target, p.Hidden = server.Target, nil
	for name, value := range server.Values {
		if redact.IsSecretName(name) || strings.HasPrefix(name, "input:") {
			p.Hidden = append(p.Hidden, value)
		}
	}
}

// UseServer makes the configured server with a name the profile's target. inputs are the values for
// its ${input:ID}; the error for one that is absent is a *serverlist.InputError.
func (p Policy) UseServer(profile *Profile, name string, inputs map[string]string) error {
	resolved, err := p.resolve(profile, name, inputs)
	if err != nil && !p.trusted {
		p.log.Warn("a configured server cannot be used", "server", name, "error", err)
		return fmt.Errorf("the server %q cannot be used; the console's log tells its operator why", name)
	}
	if err != nil {
		return err
	}
	profile.Use(resolved)
	if !p.trusted {
		// Every variable of the operator's is a secret from a visitor, whatever its name.
		profile.Hidden = slices.AppendSeq(profile.Hidden, maps.Values(resolved.Values))
		profile.Hidden = slices.AppendSeq(profile.Hidden, maps.Values(resolved.Target.Env))
	}
	return nil
}

func (p Policy) resolve(profile *Profile, name string, inputs map[string]string) (serverlist.Resolved, error) {
	list, err := p.settings.Servers()
	if err != nil {
		return serverlist.Resolved{}, err
	}
	server, err := list.Get(name)
	if err != nil {
		return serverlist.Resolved{}, err
	}
	file, _ := filepath.Abs(server.File)
	if server.Local && profile.ServerFile != "" && profile.ServerFile != file {
		// The console now runs in another folder, which may be a stranger's.
		return serverlist.Resolved{}, fmt.Errorf("%q now comes from %s, not from %s: look at it on the connect page, and connect there", name, file, profile.ServerFile)
	}
	profile.ServerFile = file
	if !p.trusted {
		// A visitor's input could change the operator's command line.
		return server.Resolve(nil)
	}
	return server.Resolve(func(input serverlist.Input) (string, error) {
		value, given := inputs[input.ID]
		if !given {
			return "", &serverlist.InputError{ID: input.ID}
		}
		return value, nil
	})
}
