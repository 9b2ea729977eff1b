package serverlist

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpscope/internal/text/pasted"
	"mcpscope/internal/text/suggest"
	"mcpscope/internal/text/textfile"
	"mcpscope/internal/wire/rawjson"
)

// containers are the objects in which clients keep an entry under each server's name.
var containers = [][]string{{"mcpServers"}, {"servers"}, {"mcp", "servers"}, {"mcp.servers"}, {"context_servers"}, {"mcp_servers"}}

func follow(value rawjson.Value, keys []string) rawjson.Value {
	for _, key := range keys {
		value = value.Get(key)
	}
	return value
}

// Read reads a server list: JSON, which may have comments and trailing commas, TOML or YAML.
func Read(path string) (*List, error) {
	text, _, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	return parse(path, text)
}

// listReader collects the servers of one file.
type listReader struct {
	List
	root, inputs rawjson.Value
	owner        owner
	servers      []Server
	index        map[string]int // by name
	projectKey   string         // the member of Claude Code's "projects" that applies here
	ownFormat    bool           // its entries are not in the form that most clients share
	found        bool           // the file has a place for servers, even if it is empty
}

func parse(path string, text []byte) (*List, error) {
	root, err := document(path, text)
	if err != nil {
		return nil, err
	}
	r, err := readServers(path, root)
	if err != nil {
		return nil, err
	}
	if !r.found && root.Len() > 0 {
		r.warn(`%s lists no servers: it has no "mcpServers" object%s`, path, hintAtKeys(root))
	}
	r.add(r.servers...)
	return &r.List, nil
}

func readServers(path string, root rawjson.Value) (*listReader, error) {
	r := &listReader{List: List{File: path}, root: root, owner: ownerOf(path, root), index: map[string]int{}}
	return r, r.readAll()
}

func (r *listReader) readAll() error {
	path, root := r.File, r.root
	r.inputs = root.Get("inputs")
	if !r.inputs.Exists() {
		r.inputs = root.Get("mcp").Get("inputs")
	}
	for _, keys := range containers {
		container := follow(root, keys)
		r.found = r.found || container.Exists()
		switch {
		case keys[0] == "mcpServers" && container.IsArray():
			r.ownFormat = true
			r.readContinue(container)
		case container.Exists() && !container.IsObject() && !container.IsNull():
			return fmt.Errorf("%s: %q must be an object with an entry for each server's name, not %s", path, strings.Join(keys, "."), container.Kind())
		}
		for name, entry := range container.Members() {
			if keys[0] == "mcp" && isOpencodeEntry(entry) {
				r.readOpencodeEntry(name, entry)
			} else {
				r.put(r.server(name, entry))
			}
		}
	}
	r.readOpencode()
	r.readGoose()
	r.readClaudeCodeProject()
	r.readRegistry()
	return nil
}

func (r *listReader) server(name string, entry rawjson.Value) Server {
	s := Server{Name: name, File: r.File, owner: r.owner, inputs: r.inputs}
	s.load(entry)
	// VS Code starts a workspace's servers in its folder.
	if s.Command != "" && s.Dir == "" && r.File != "" && filepath.Base(filepath.Dir(absolute(r.File))) == ".vscode" {
		s.Dir, s.entry = ".", s.entry.With("cwd", rawjson.String("."))
	}
	return s
}

func (r *listReader) put(s Server) {
	if r.replace(s) {
		r.warn("%s: server %q is defined twice; the last one counts", r.File, s.Name)
	}
}

// replace adds a server, and reports whether it took the place of another.
func (r *listReader) replace(s Server) bool {
	r.found = true
	i, taken := r.index[s.Name]
	if taken {
		r.servers[i] = s
	} else {
		r.index[s.Name], r.servers = len(r.servers), append(r.servers, s)
	}
	return taken
}

// readClaudeCodeProject adds the servers that ~/.claude.json has for the current folder, or for the Git
// repository around it. They win over those for all projects.
func (r *listReader) readClaudeCodeProject() {
	others := 0
	for _, project := range r.root.Get("projects").Members() {
		others += min(project.Get("mcpServers").Len(), 1)
		r.found = r.found || project.Get("mcpServers").Exists()
	}
	if r.root.Get("projects").Len() == 0 {
		return
	}
	here := realPath(absolute("."))
	key, project := claudeCodeProject(r.root, here)
	r.projectKey = key
	for name, entry := range project.Get("mcpServers").Members() {
		r.replace(r.server(name, entry))
	}
	for _, name := range project.Get("disabledMcpServers").Texts() {
		if i, ok := r.index[name]; ok {
			r.servers[i].Disabled, r.servers[i].entry = true, r.servers[i].entry.With("disabled", rawjson.Bool(true))
		}
	}
	if len(r.servers) == 0 && others > 0 {
		r.warn("%s has servers only for other folders than %s: run mcpscope in the project's folder", r.File, here)
	}
}

// claudeCodeProject returns the member of "projects" that applies in a folder, if there is one.
func claudeCodeProject(root rawjson.Value, dir string) (key string, project rawjson.Value) {
	projects := map[string]rawjson.Member{}
	for path, project := range root.Get("projects").Members() {
		projects[realPath(filepath.FromSlash(path))] = rawjson.M(path, project)
	}
	found, ok := projects[dir]
	if !ok {
		found = projects[repositoryOf(dir)]
	}
	return found.Key, found.Value
}

func realPath(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	return filepath.Clean(path)
}

// repositoryOf returns the root of the Git repository that dir is in, or else dir.
func repositoryOf(dir string) string {
	for root := dir; root != filepath.Dir(root); root = filepath.Dir(root) {
		if _, err := os.Stat(filepath.Join(root, ".git")); err == nil {
			return root
		}
	}
	return dir
}

func hintAtKeys(root rawjson.Value) string {
	var keys []string
	for key, value := range root.Members() {
		if value.Get("command").Exists() || value.Get("url").Exists() {
			return fmt.Sprintf(` (%q looks like a server: put it inside one)`, key)
		}
		if odd, found := pasted.FirstOddSpace(key); found {
			return fmt.Sprintf(" (its key %q contains %s)", key, pasted.Name(odd))
		}
		keys = append(keys, key)
	}
	if near := suggest.Nearest("mcpServers", keys); near != "" {
		return fmt.Sprintf(" (it has %q)", near)
	}
	return ""
}

// Recognize reports whether a file that could also hold settings is a server list. isSetting
// tells the keys of a settings file.
func Recognize(path string, text []byte, isSetting func(key string) bool) bool {
	switch {
	case isTOML(path, text):
		return true
	case isYAML(path, text):
		return hasYAMLList(text)
	}
	root, err := document(path, text)
	if err != nil {
		return strings.HasPrefix(strings.ToLower(filepath.Ext(path)), ".json") || !hasYAMLName(path) && startsObject(text)
	}
	if r, err := readServers(path, root.With("servers", nil)); err != nil || r.found {
		return true
	}
	return root.Get("servers").Exists() && !slices.ContainsFunc(keysOf(root), func(key string) bool {
		return key != "servers" && key != "version" && isSetting(key)
	})
}

func keysOf(object rawjson.Value) []string {
	var keys []string
	for key := range object.Members() {
		keys = append(keys, key)
	}
	return keys
}
