package workspace

import (
	"fmt"
	"path/filepath"
	"strings"

	"mcpscope/internal/config/serverlist"
	"mcpscope/internal/profile"
)

// MissingError says what must be typed again before a connection can be made.
type MissingError struct{ What []string }

func (e *MissingError) Error() string {
	return fmt.Sprintf("secrets are never stored: type again what is shown as *** in %s", strings.Join(e.What, ", "))
}

// UseServer makes a configured server the profile's target. inputs are the values for its
// ${input:ID}; the error for one that is absent is a *serverlist.InputError.
func (w *Workspace) UseServer(p *profile.Profile, name string, inputs map[string]string) error {
	resolved, err := w.resolve(p, name, inputs)
	if err != nil && w.Settings().Shared() {
		w.Log.Warn("a configured server cannot be used", "server", name, "error", err)
		return fmt.Errorf("the server %q cannot be used; the console's log tells its operator why", name)
	}
	if err != nil {
		return err
	}
	p.Use(resolved)
	if w.Settings().Shared() {
		for _, values := range []map[string]string{resolved.Values, resolved.Target.Env} {
			for _, value := range values {
				p.Hidden = append(p.Hidden, value)
			}
		}
	}
	return nil
}

func (w *Workspace) resolve(p *profile.Profile, name string, inputs map[string]string) (serverlist.Resolved, error) {
	list, err := w.Settings().Servers()
	if err != nil {
		return serverlist.Resolved{}, err
	}
	server, err := list.Get(name)
	if err != nil {
		return serverlist.Resolved{}, err
	}
	file, _ := filepath.Abs(server.File)
	if server.Local && p.ServerFile != "" && p.ServerFile != file {
		// The console now runs in another folder, which may be a stranger's.
		return serverlist.Resolved{}, fmt.Errorf("%q now comes from %s, not from %s: look at it on the connect page, and connect there", name, file, p.ServerFile)
	}
	p.ServerFile = file
	// A visitor's value could change the operator's command line.
	if w.Settings().Shared() {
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

// complete fills in what a stored profile lacks.
func (w *Workspace) complete(p *profile.Profile) (err error) {
	switch t := p.Target; {
	case p.Demo != "":
		p.Target.URL, err = w.demoURL(p.Demo)
	case t.Name != "" && t.URL == "" && len(t.Command) == 0:
		err = w.UseServer(p, t.Name, nil)
	}
	if missing := p.Missing(); err == nil && len(missing) > 0 && p.Target.Name == "" {
		return &MissingError{What: missing}
	}
	return err
}
