package setup

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/config/serverlist"
	"mcpscope/internal/text/shellwords"
)

// file is a config file, with the clients that read it.
type file struct {
	*serverlist.Document
	readers []*client
	// guessed says that neither its name nor the user has told whose it is.
	guessed bool
	// ignored says that its readers do not look there after all.
	ignored bool
	project string // the folder that it is for; "" for all of the user's projects
}

func inProject(pattern string) bool {
	return !strings.HasPrefix(pattern, "~") && !strings.HasPrefix(pattern, "@")
}

// locate returns the path of one of a client's files.
func locate(pattern string) string {
	if rest, found := strings.CutPrefix(pattern, "@/"); found {
		dir, _ := os.UserConfigDir()
		return filepath.Join(dir, rest)
	}
	if rest, found := strings.CutPrefix(pattern, "~/.codex/"); found && os.Getenv("CODEX_HOME") != "" {
		return filepath.Join(os.Getenv("CODEX_HOME"), rest)
	}
	if dir := os.Getenv("CLAUDE_CONFIG_DIR"); pattern == "~/.claude.json" && dir != "" {
		return filepath.Join(dir, ".claude.json")
	}
	path, _ := filepath.Abs(shellwords.ExpandHome(pattern))
	if _, err := os.Stat(path); err != nil && inProject(pattern) {
		here, _ := os.Getwd()
		return filepath.Join(serverlist.Repository(here), pattern)
	}
	return path
}

// projectOf returns the folder that a file is for, if it is at a pattern that starts at a project.
func projectOf(path, pattern string) string {
	project := filepath.Clean(strings.TrimSuffix(filepath.ToSlash(path), pattern))
	if home, _ := os.UserHomeDir(); !inProject(pattern) || project == home && strings.Contains(pattern, "/") {
		return ""
	}
	return project
}

func read(path string) (*serverlist.Document, error) {
	d, err := serverlist.ReadDocument(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return &serverlist.Document{Path: path, Fault: err}, nil
	}
	return d, err
}

// installed returns the files that the named clients have on this machine, or with none named that all have.
func installed(named clients.Selection) (files []*file, searched []string) {
	for _, c := range all() {
		for _, pattern := range slices.Concat(c.files, c.ignored) {
			path, ignored := locate(pattern), slices.Contains(c.ignored, pattern)
			if !named.Empty() && !named.Has(c.name) || slices.Contains(searched, path) {
				continue
			}
			if !ignored {
				searched = append(searched, path)
			}
			d, err := read(path)
			if err == nil && (!ignored || d.Root.Get(c.container).Len() > 0) && !slices.ContainsFunc(files, func(f *file) bool { return f.Path == path }) {
				files = append(files, &file{Document: d, readers: []*client{c}, ignored: ignored, project: projectOf(path, pattern)})
			}
		}
	}
	return files, searched
}

// chosen reads a file that the user has named. Its readers are the named clients, or else the one that has such a
// file, or else those that read its form.
func chosen(path string, named clients.Selection) (*file, error) {
	path, _ = filepath.Abs(path)
	d, err := serverlist.ReadDocument(path)
	if err != nil {
		return nil, err
	}
	f := &file{Document: d}
	for _, c := range all() {
		for _, pattern := range c.files {
			tail := strings.TrimLeft(pattern, "~@/")
			if strings.HasSuffix(filepath.ToSlash(path), "/"+tail) || filepath.Base(path) == filepath.Base(tail) && c.folder == rootFolder {
				f.readers, f.project = []*client{c}, cmp.Or(projectOf(path, pattern), f.project)
			}
		}
	}
	withFiles := slices.DeleteFunc(selected(named), func(c *client) bool { return c.files == nil })
	switch {
	case len(withFiles) == 1:
		f.readers = withFiles
	case f.readers != nil || d.HasKnownOwner():
	default:
		f.guessed = len(withFiles) == 0
		f.readers = slices.DeleteFunc(slices.Clone(all()), func(c *client) bool {
			return c.files == nil || !f.guessed && !named.Has(c.name) || c.container != f.likelyContainer()
		})
	}
	return f, nil
}

func (f *file) likelyContainer() string {
	switch {
	case f.TOML:
		return "mcp_servers"
	case f.Root.Get("servers").Exists() && !f.Root.Get("mcpServers").Exists():
		return "servers"
	}
	return "mcpServers"
}

// shown returns a path with ~ for the home folder.
func shown(path string) string {
	home, err := os.UserHomeDir()
	if rest, found := strings.CutPrefix(path, home+string(filepath.Separator)); err == nil && found {
		return filepath.Join("~", rest)
	}
	return path
}
