package connect

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"mcpscope/internal/config/serverlist"
	"mcpscope/internal/target"
)

// ErrNoSavedServers is a shared console's refusal of all that is about saved servers.
var ErrNoSavedServers = errors.New("this console is shared, so it has no saved servers: its operator lists servers in the settings")

// Servers returns the configured servers that the user may use. A visitor gets none of the saved ones.
func (p Policy) Servers() (*serverlist.List, error) {
	if !p.Allows(ManageServers) {
		return p.settings.ListedServers()
	}
	return p.settings.Servers()
}

// SavedServers returns the saved servers, also those that cannot be used, and their file.
func (p Policy) SavedServers() ([]serverlist.Server, string, error) {
	if !p.Allows(ManageServers) {
		return nil, "", ErrNoSavedServers
	}
	file := p.settings.SavedServers()
	servers, err := file.Read()
	return servers, string(file), err
}

// SavedServer returns the saved server with a name.
func (p Policy) SavedServer(name string) (serverlist.Server, error) {
	servers, _, err := p.SavedServers()
	if err != nil {
		return serverlist.Server{}, err
	}
	i := slices.IndexFunc(servers, func(s serverlist.Server) bool { return s.Name == name })
	if i < 0 {
		return serverlist.Server{}, fmt.Errorf("no saved server is named %q: it may have been renamed or removed", name)
	}
	return servers[i], nil
}

// ServerChange is a server to save.
type ServerChange struct {
	serverlist.Change
	Marks []string // more that is secret, as for Mark
	// Secrets are what SaveServers has replaced by references, by the variables' names.
	Secrets map[string]string
}

// SaveServers saves all of the servers or none. It changes each to what was written, which holds no secret.
func (p Policy) SaveServers(ctx context.Context, changes []ServerChange) error {
	if !p.Allows(ManageServers) {
		return ErrNoSavedServers
	}
	// A list that cannot be read takes no name; the page says why it cannot.
	listed, listErr := p.settings.ListedServers()
	var written []serverlist.Change
	for i := range changes {
		c := &changes[i]
		if listErr == nil && c.Name != c.Replaces {
			if other, taken := listed.Find(c.Name); taken {
				return fmt.Errorf("%s already has a server named %q: choose another name", other.File, c.Name)
			}
		}
		typed := Profile{Target: c.Target, SecretNames: slices.Clone(p.settings.SecretNames)}
		if err := p.Mark(&typed, c.Marks); err != nil {
			return fmt.Errorf("more secrets of %q: %w", c.Name, err)
		}
		c.Secrets = c.TakeSecrets(typed.secrets())
		c.FixFolder()
		written = append(written, c.Change)
	}
	if err := p.settings.EnsureDataDir(); err != nil {
		return err
	}
	return p.settings.SavedServers().Put(ctx, written...)
}

// RemoveServer removes a saved server, unless it has changed since it had a revision.
func (p Policy) RemoveServer(ctx context.Context, name, revision string) error {
	if !p.Allows(ManageServers) {
		return ErrNoSavedServers
	}
	return p.settings.SavedServers().Remove(ctx, name, revision)
}

// IsSaved reports whether the profile's target was made from a saved server.
func (p Profile) IsSaved() bool { return p.savedRevision != "" && p.Target.Name != "" }

// Edited returns the profile of a saved server that has just been saved again, perhaps under another name. Its entry may
// be the same as before, while a secret for it is not.
func (p Profile) Edited(name string) Profile {
	p.Target.Name, p.savedRevision = name, "edited"
	return p
}

// Refreshed returns the profile of a saved server that has been edited since with only the server's name, so that
// it is read again. Any other is returned as it is.
func (p Policy) Refreshed(profile Profile) Profile {
	if !profile.IsSaved() {
		return profile
	}
	if now, err := p.SavedServer(profile.Target.Name); err == nil && now.Revision() != profile.savedRevision {
		profile.Target = target.Target{Name: now.Name}
	}
	return profile
}

// Definition returns a typed target as a server to save, with its secrets as far as they are known.
func (p Profile) Definition(name string) serverlist.Definition {
	t := p.Target
	t.Name = serverlist.NameFrom(name)
	d := serverlist.FromTarget(t).Definition()
	d.ReferToMissing()
	return d
}

// missingValueError words a serverlist.InputError for the console, which has a field for it.
type missingValueError struct {
	Server string
	*serverlist.InputError
}

func (e *missingValueError) Error() string {
	return fmt.Sprintf("the server %q needs a value for %s, which is never stored: type it into its field", e.Server, e.ID)
}

func (e *missingValueError) Unwrap() error { return e.InputError }
