package serverlist

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpscope/internal/system/atomicfile"
	"mcpscope/internal/text/textfile"
)

// ImportOptions are the flags of an import.
type ImportOptions struct {
	To        string // by default an existing ./mcp.json or ./climcp.json, else a new ./mcp.json
	Overwrite bool   // replace a server whose name is taken
	DryRun    bool   // write nothing
}

// Imported says what an import did, or would do.
type Imported struct {
	Path     string   `json:"path"`
	Added    []string `json:"added"`
	Replaced []string `json:"replaced"`
	Skipped  []string `json:"skipped"`  // the name is taken
	Warnings []string `json:"warnings"` // among them each faulty entry, which is left out
}

// Import merges one list into another. Entries keep their unknown keys and placeholders, and the
// file written to keeps its comments, layout, encoding and mode. After an error it is unchanged.
func Import(from string, options ImportOptions) (*Imported, error) {
	source, err := Read(from)
	if err != nil {
		return nil, err
	}
	servers := slices.DeleteFunc(source.all(), func(s Server) bool { return s.Problem != nil })
	if len(servers) == 0 {
		return nil, errors.New(strings.Join(append([]string{from + " has no server to import"}, source.Warnings...), "\n"))
	}
	path := options.To
	if path == "" {
		path = append(existing([]string{"mcp.json", "climcp.json"}), absolute("mcp.json"))[0]
	}
	text, form, err := textfile.Read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	file, err := edit(path, text)
	if err != nil {
		return nil, err
	}

	done := &Imported{Path: path, Added: []string{}, Replaced: []string{}, Skipped: []string{}, Warnings: append([]string{}, source.Warnings...)}
	for _, s := range servers {
		switch taken := file.find(s.Name) != nil; {
		case !taken:
			done.Added = append(done.Added, s.Name)
		case options.Overwrite:
			done.Replaced = append(done.Replaced, s.Name)
		default:
			done.Skipped = append(done.Skipped, s.Name)
			continue
		}
		if err := file.set(s.Name, s.entry); err != nil {
			return nil, s.fault(err)
		}
		if err := file.describeInputs(s); err != nil {
			return nil, s.fault(err)
		}
		if there := (Server{File: path}).folder(); there != s.folder() && s.hasRelativePaths() {
			done.Warnings = append(done.Warnings, fmt.Sprintf("server %q has paths that started at %s and now start at %s", s.Name, s.folder(), there))
		}
	}
	if options.DryRun || len(done.Added)+len(done.Replaced) == 0 {
		return done, nil
	}
	text = file.root.Pack()
	if _, err := parse(path, text); err != nil {
		return nil, fmt.Errorf("the merged list would not load, so nothing was written: %w", err)
	}
	mode := fs.FileMode(0o600) // entries often hold tokens
	info, err := os.Stat(path)
	if err == nil {
		mode = info.Mode().Perm()
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	if err := atomicfile.Write(path, form.Encode(text), mode); err != nil {
		return nil, err
	}
	return done, nil
}

func (s Server) hasRelativePaths() bool {
	relative := func(path string) bool { return path != "" && !filepath.IsAbs(path) && path[0] != '~' && path[0] != '$' }
	return relative(s.Dir) || relative(s.EnvFile)
}
