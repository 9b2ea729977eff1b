// Package scan finds commands in a list of folders, as a shell does.
package scan

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpscope/internal/text/shellwords"
)

// Path is a search path. It keeps nothing: each method looks at the disk.
type Path struct {
	Folders    []string
	Excluded   []string // with all that lies beneath them
	Extensions []string // in lower case; if set, Windows' rules hold and these make a file a command
}

type folder struct {
	path string
	info os.FileInfo
}

// existing returns the folders that count, each once, however many names it has.
func (p Path) existing() []folder {
	var found, excluded []folder
	for _, entry := range p.Excluded {
		path := absolute(entry)
		info, _ := os.Stat(path)
		excluded = append(excluded, folder{path, info})
	}
	for _, entry := range p.Folders {
		if entry == "" && p.Extensions != nil {
			continue
		}
		path := absolute(entry)
		// By name first, since a folder may be excluded for being slow to reach.
		if slices.ContainsFunc(excluded, func(f folder) bool { return within(f.path, path) }) {
			continue
		}
		info, err := os.Stat(path)
		same := func(f folder) bool { return f.info != nil && os.SameFile(f.info, info) }
		if err == nil && info.IsDir() && !slices.ContainsFunc(found, same) && !slices.ContainsFunc(excluded, same) {
			found = append(found, folder{path, info})
		}
	}
	return found
}

func within(parent, path string) bool {
	relative, err := filepath.Rel(parent, path)
	return err == nil && filepath.IsLocal(relative)
}

// absolute reads an entry as bash does: "" is the current folder, and "~" the home folder.
func absolute(entry string) string {
	entry = shellwords.ExpandHome(entry)
	if strings.Contains(entry, "..") { // after a link, ".." is the parent of its target
		if real, err := filepath.EvalSymlinks(entry); err == nil {
			entry = real
		}
	}
	if path, err := filepath.Abs(entry); err == nil {
		return path
	}
	return entry
}

// Finder returns a function that gives every copy of a command, the one that runs first. It is for
// one batch of names, since it resolves the list of folders only once.
func (p Path) Finder() func(name string) []string {
	folders := p.existing()
	return func(name string) (chain []string) {
		for _, f := range folders {
			for _, file := range p.fileNames(name) {
				if path := filepath.Join(f.path, file); p.runnable(path) {
					chain = append(chain, path)
				}
			}
		}
		return chain
	}
}

func (p Path) fileNames(name string) (files []string) {
	if _, complete := p.commandName(name); complete {
		files = append(files, name)
	}
	for _, extension := range p.Extensions {
		files = append(files, name+extension)
	}
	return files
}

// commandName returns what one types to run a file, if its name allows that.
func (p Path) commandName(file string) (string, bool) {
	if p.Extensions == nil {
		return file, true
	}
	file = strings.ToLower(file)
	extension := filepath.Ext(file)
	return strings.TrimSuffix(file, extension), file != extension && slices.Contains(p.Extensions, extension)
}

func (p Path) runnable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir() && (p.Extensions != nil || mayExecute(path, info))
}

// Unrunnable returns the files of this name that a shell skips, each with the reason.
func (p Path) Unrunnable(name string) (notes []string) {
	for _, f := range p.existing() {
		path := filepath.Join(f.path, name)
		if _, err := os.Lstat(path); err != nil {
			continue
		}
		switch info, err := os.Stat(path); {
		case err != nil:
			notes = append(notes, path+" is a link that leads nowhere")
		case info.IsDir():
		case p.Extensions != nil:
			notes = append(notes, path+" has no extension that PATHEXT lists")
		default:
			notes = append(notes, path+" lacks the permission to run")
		}
	}
	return notes
}

// Resolver remembers where folders lead, for one batch of paths on one goroutine.
type Resolver map[string]string

// Links returns path and each step that its links lead through, ending at the real file.
// The folders in them are free of links.
func (r Resolver) Links(path string) (steps []string) {
	const most = 40 // where Linux gives up
	for range most {
		dir, file := filepath.Split(path)
		if _, seen := r[dir]; !seen {
			r[dir], _ = filepath.EvalSymlinks(dir)
		}
		dir = cmp.Or(r[dir], dir)
		path = filepath.Join(dir, file)
		steps = append(steps, path)
		next, err := os.Readlink(path)
		if err != nil {
			break
		}
		path = next
		if !filepath.IsAbs(next) {
			path = dir + string(filepath.Separator) + next
		}
	}
	return steps
}
