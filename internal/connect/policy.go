package connect

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpscope/internal/config"
	"mcpscope/internal/config/serverlist"
	"mcpscope/internal/oauth/vault"
	"mcpscope/internal/transcript/redact"
)

// Policy says what one user may do. It is the only way to a Connection, so no caller can leave it out.
// The zero value allows nothing.
type Policy struct {
	settings *config.Config
	owner    string // a browser's session id, or "" for the command line
	log      *slog.Logger
	trusted  bool // false for the visitor of a shared console
}

// ForCommandLine returns the policy for the person who started the program.
func ForCommandLine(settings *config.Config) Policy {
	return Policy{settings: settings, trusted: true}
}

// ForBrowser returns the policy for the browser with a session id. log gets the causes of failures
// that a visitor may not see.
func ForBrowser(settings *config.Config, session string, log *slog.Logger) Policy {
	if session == "" {
		panic("connect: a browser needs a session id, or it would get the command line's tokens")
	}
	return Policy{settings: settings, owner: session, log: log, trusted: !settings.Shared()}
}

// Permission is an action that a shared console refuses to its visitors.
type Permission int

const (
	RunCommands     Permission = iota // start a command that the operator did not configure
	ReadFiles                         // name a file of this machine
	SeeMachine                        // learn this machine's paths and command lines, also from an error's text
	ChangeSettings                    // save settings
	ManageSessions                    // take over or delete the sessions of other browsers
	ShareSavedCalls                   // use the saved calls of other browsers
	SeeTaps                           // see tapped traffic; the setting share_taps grants it to visitors
	ManageServers                     // use and change the saved servers
	ReachLoopback                     // be sent to a loopback port of this machine
	RunApps                           // run MCP Apps; the setting apps_url grants it to visitors
)

func (p Policy) Allows(permission Permission) bool {
	if p.trusted || p.settings == nil {
		return p.trusted
	}
	return permission == SeeTaps && p.settings.ShareTaps || permission == RunApps && p.settings.AppsURL != ""
}

// Restricts reports whether a profile names a server of the operator's, and the user is a visitor. Such a
// server runs exactly as configured, and its command line and stderr are not shown.
func (p Policy) Restricts(profile Profile) bool {
	t := profile.Target
	return !p.trusted && (t.Name != "" || t.URL != "" && t.URL == p.settings.ServerURL)
}

// The refusals of a shared console.
var (
	ErrCommand   = errors.New("this console is shared, so it starts only the servers that its operator configured")
	ErrFile      = errors.New("this console is shared, so it reads no files: paste the certificate's text")
	ErrRaw       = errors.New("this console is shared, so raw requests cannot be sent to the servers that its operator configured")
	ErrOverrides = errors.New("this console is shared, so the endpoints of its operator's servers cannot be set by hand")
	ErrReadOnly  = errors.New("settings are read-only on a shared console")
	ErrSecretURL = errors.New("this server's URL holds a secret of the console's operator, which a sign-in would show")
)

// Endpoint returns what the user may see of a profile's URL or command line.
func (p Policy) Endpoint(profile Profile) string {
	if !p.trusted && profile.Target.Name != "" {
		return profile.Target.Name
	}
	return p.WithSecrets(profile).Endpoint()
}

// DefaultURL returns the setting server_url, or "" if it holds a secret that the user may not see.
func (p Policy) DefaultURL() string {
	address := p.settings.ServerURL
	if !p.trusted && redact.URL(address) != address {
		return ""
	}
	return address
}

// SettingValues returns the settings as the user may see them. A visitor learns nothing of the
// operator's secrets and files.
func (p Policy) SettingValues() []config.Value {
	values := p.settings.Values()
	if p.trusted {
		return values
	}
	for i := range values {
		v := &values[i]
		v.Editable = false
		for _, text := range []*string{&v.Text, &v.Saved} {
			if *text != "" && (v.Secret || v.Path || v.Key == "allow_hosts") {
				*text = "(hidden)"
			} else if v.Key == "server_url" {
				*text = redact.URL(*text)
			}
		}
		if v.Origin.Line > 0 {
			v.Origin = config.Origin{Rank: v.Origin.Rank, Name: "a file"}
		}
		if v.Path {
			v.Default = ""
		}
	}
	return values
}

// SaveSettings is config.Config.Save, for a user who may change them.
func (p Policy) SaveSettings(changes map[string]string) (*config.Config, error) {
	if !p.Allows(ChangeSettings) {
		return nil, ErrReadOnly
	}
	return p.settings.Save(changes)
}

// Tokens returns the user's OAuth tokens. A browser never gets those of the command line.
func (p Policy) Tokens() *vault.Vault { return vault.Open(p.settings.Settings, p.owner) }

// Use makes a configured server the target.
func (p *Profile) Use(server serverlist.Resolved) {
	p.Target, p.placeholders, p.fileVariables = server.Target, server.Values, server.FileVariables
	p.Hidden = slices.DeleteFunc(slices.Clone(server.Typed), isPath)
	for name, value := range server.Values {
		if strings.HasPrefix(name, "input:") {
			p.Hidden = append(p.Hidden, value)
		}
	}
}

// isPath tells a folder or a file from a key in base64, which may start with a slash too.
func isPath(value string) bool {
	_, err := os.Stat(value)
	return err == nil && filepath.IsAbs(value)
}

// UseServer makes the configured server with a name the profile's target. inputs are the values for
// its ${input:ID} and, if it is a saved server, for its variables; the error for one that is absent is a *serverlist.InputError.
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
	list, err := p.Servers()
	if err != nil {
		return serverlist.Resolved{}, err
	}
	server, err := list.Get(name)
	if err != nil {
		return serverlist.Resolved{}, err
	}
	file, _ := filepath.Abs(server.File)
	if server.Local && profile.ServerFile != "" && profile.ServerFile != file {
		// The console now runs in another folder, whose files may not be the user's own.
		return serverlist.Resolved{}, fmt.Errorf("%q now comes from %s, not from %s: look at it on the connect page, and connect there", name, file, profile.ServerFile)
	}
	profile.ServerFile, profile.savedRevision = file, ""
	if !p.trusted {
		// A visitor's input could change the operator's command line.
		return server.Resolve(nil)
	}
	if server.Saved {
		server, profile.savedRevision = server.With(inputs), server.Revision()
	}
	resolved, err := server.Resolve(func(input serverlist.Input) (string, error) {
		value, given := inputs[input.ID]
		if !given && (!server.Saved || input.Default == "") {
			return "", &serverlist.InputError{ID: input.ID}
		}
		return value, nil
	})
	if missing, ok := errors.AsType[*serverlist.InputError](err); ok {
		err = &missingValueError{name, missing}
	}
	return resolved, err
}
