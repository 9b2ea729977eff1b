package serverlist

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"mcpscope/internal/text/suggest"
)

// List is the configured servers.
type List struct {
	File     string   // the list that was read, or ""
	Servers  []Server // in the file's order
	Unusable []Server // disabled or faulty entries
	Hidden   []Server // saved servers whose name another list has; Problem says which
	Warnings []string // among them one for each faulty entry
}

func (l *List) warn(format string, args ...any) {
	l.Warnings = append(l.Warnings, fmt.Sprintf(format, args...))
}

func (l *List) add(servers ...Server) {
	for _, s := range servers {
		if s.Problem == nil && !s.Disabled {
			l.Servers = append(l.Servers, s)
			continue
		}
		l.Unusable = append(l.Unusable, s)
		if !s.Disabled {
			l.warn("%v", s.Problem)
		}
	}
}

func (l *List) all() []Server { return slices.Concat(l.Servers, l.Unusable) }

func (l *List) Names() []string { return names(l.Servers) }

// AllNames also has the unusable entries, for which Get says what is wrong.
func (l *List) AllNames() []string { return names(l.all()) }

func names(servers []Server) []string {
	out := make([]string, len(servers))
	for i, s := range servers {
		out[i] = s.Name
	}
	return out
}

// Get returns a server, or says why it cannot be used.
func (l *List) Get(name string) (Server, error) {
	for _, s := range l.all() {
		if s.Name == name {
			return s, s.usable()
		}
	}
	known := l.Names()
	if len(known) == 0 {
		return Server{}, fmt.Errorf("no server is named %q, and none is configured: add one to ./mcp.json, or use --url or --command", name)
	}
	others := fmt.Sprintf(`; "mcpscope list" shows the %d that are configured, such as %q`, len(known), known[0])
	return Server{}, fmt.Errorf("no server is named %q%s", name, cmp.Or(suggest.Hint(name, known), others))
}

func (s Server) usable() error {
	if s.Disabled {
		return s.fault(errors.New("it is disabled"))
	}
	return s.Problem
}

// Conflicts returns the conflicts that markConflicts has found, or nil.
func (l *List) Conflicts() error {
	var conflicts []error
	for _, s := range l.Servers {
		conflicts = append(conflicts, s.Problem)
	}
	return errors.Join(conflicts...)
}

// Sources is what Load needs besides the files that it finds itself.
type Sources struct {
	File           string    // the list that a flag names
	Project        string    // a client's file in the current project, to take the place of the list that Load would find
	Settings       []Server  // "servers" in the settings
	SettingsChosen bool      // a flag names the settings file
	Own            []Server  // "servers" in the user's own settings, if the current folder's are in use instead
	Saved          SavedFile // the servers that were saved in the console; "" for none
}

// Load reads the list that a flag names, or else the first that it finds, and merges it with the
// servers in the settings. A conflict makes only that one server unusable.
func Load(from Sources) (*List, error) {
	path, local := cmp.Or(from.File, from.Project), from.File == "" && from.Project != ""
	ownFiles := existing(ownPaths())
	if path == "" {
		if found := existing([]string{"mcp.json", ".mcp.json", "climcp.json"}); len(found) > 0 {
			path, local = found[0], !slices.Contains(ownFiles, found[0])
		} else if len(ownFiles) > 0 {
			path = ownFiles[0]
		}
	}
	file := &List{}
	savedChosen := from.Saved != "" && path != "" && realPath(absolute(path)) == realPath(absolute(string(from.Saved)))
	saved, savedErr := from.Saved.Read()
	if savedChosen {
		if savedErr != nil {
			return nil, savedErr
		}
		file.add(saved...)
		saved = nil
	} else if path != "" {
		var err error
		file, err = Read(path)
		if err != nil {
			return nil, err
		}
	}
	listed := file.all()
	for i := range listed {
		listed[i].Local = local
	}
	list := &List{File: path}
	list.add(merge(listed, from, file)...)
	for _, warning := range file.Warnings {
		if !slices.Contains(list.Warnings, warning) {
			list.warn("%s", warning)
		}
	}
	if savedErr != nil {
		list.warn("%v", savedErr)
	}
	list.addSaved(saved, from.File != "")
	if slices.ContainsFunc(list.Servers, func(s Server) bool { return s.Local }) {
		own := slices.Concat(from.Own, from.Settings, saved)
		if len(ownFiles) > 0 {
			if mine, err := Read(ownFiles[0]); err == nil {
				own = append(own, mine.Servers...)
			} else {
				list.warn("%v", err)
			}
		}
		list.markConflicts(own)
	}
	return list, nil
}

// merge keeps one server a name. The order of preference is: a file that a flag names, the current
// folder's list (which markConflicts checks), the settings.
func merge(servers []Server, from Sources, file *List) []Server {
	for _, s := range from.Settings {
		i := slices.IndexFunc(servers, func(o Server) bool { return o.Name == s.Name })
		switch {
		case i < 0:
			servers = append(servers, s)
		case from.File != "":
		case from.SettingsChosen, servers[i].Local && servers[i].usable() != nil:
			servers[i] = s
		case servers[i].Local && !s.Local:
		default:
			if s.Local == servers[i].Local && !s.same(servers[i]) {
				file.warn("server %q in %s hides the one in %s", s.Name, s.File, servers[i].File)
			}
			servers[i] = s
		}
	}
	return servers
}

// addSaved adds the saved servers whose names no other list has. That a file which a flag names has one
// needs no warning, and the current folder's list is left to markConflicts.
func (l *List) addSaved(saved []Server, fileChosen bool) {
	for _, s := range saved {
		other, taken := l.Find(s.Name)
		// A repository must not be able to turn off a server of the user's.
		if taken && other.Local && other.usable() != nil {
			l.Unusable, taken = slices.DeleteFunc(l.Unusable, func(o Server) bool { return o.Name == s.Name }), false
		}
		if !taken {
			l.add(s)
			continue
		}
		s.Problem = fmt.Errorf("the saved server %q is not used, since %s has a server of that name: rename one", s.Name, other.File)
		l.Hidden = append(l.Hidden, s)
		if !other.Local && !s.same(other) && (!fileChosen || other.File != l.File) {
			l.warn("%v", s.Problem)
		}
	}
}

// markConflicts finds the names that the current folder defines differently from the user's own files.
// Picking one silently would let an untrusted repository replace a server that the user trusts.
func (l *List) markConflicts(own []Server) {
	for i, s := range l.Servers {
		for _, mine := range own {
			if s.Local && !mine.Local && mine.Name == s.Name && mine.usable() == nil && !mine.same(s) {
				l.Servers[i].Problem = fmt.Errorf("server %q is defined differently in %s and in %s: choose the file with --config or --mcp-config, or rename one",
					s.Name, s.File, mine.File)
			}
		}
	}
}

func ownPaths() []string {
	var paths []string
	if dir, err := os.UserConfigDir(); err == nil {
		paths = append(paths, filepath.Join(dir, "mcpscope", "mcp.json"))
	}
	if home, err := os.UserHomeDir(); err == nil {
		paths = append(paths, filepath.Join(home, ".config", "climcp", "config.json"), filepath.Join(home, ".climcp.json"))
	}
	return paths
}

// existing returns the paths that are regular files, made absolute.
func existing(paths []string) []string {
	var found []string
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			found = append(found, absolute(path))
		}
	}
	return found
}

func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}
