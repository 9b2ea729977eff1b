package watch

import (
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	gitignoreName     = ".gitignore"
	maxGitignoreBytes = 256 << 10
)

// ignoredFolders hold version control, dependencies, build output, caches and logs.
var ignoredFolders = strings.Fields(`.git .hg .svn .jj .idea .vscode .vs .history
	node_modules .yarn .pnpm-store .next .nuxt .svelte-kit .turbo .parcel-cache .wrangler .nyc_output
	__pycache__ .venv venv .tox .nox .mypy_cache .pytest_cache .ruff_cache .hypothesis .ipynb_checkpoints *.egg-info htmlcov
	_build .build .gradle .dart_tool .zig-cache .cache .direnv`)

// outputFolders are ignored only at the top of a project, since a package of source code may have such a name too.
var outputFolders = strings.Fields(`bin build coverage dist logs obj out target tmp`)

var manifests = strings.Fields(`package.json deno.json pyproject.toml setup.py go.mod Cargo.toml pom.xml build.gradle build.gradle.kts
	*.csproj *.fsproj CMakeLists.txt Gemfile composer.json pubspec.yaml`)

var ignoredFiles = strings.Fields(`*.pyc *.pyo *.class *.o *.tsbuildinfo .coverage .eslintcache
	*.sw[a-px] *~ .#* #*# 4913 *.bak *.orig *.tmp *.tmp.* .tmp* *.kate-swp *___jb_* .goutputstream-* *.crswap .DS_Store Thumbs.db .git
	*.log *.log.* nohup.out *.pid *.sock *.lock *.har
	*.db *.sqlite *.sqlite3 *.duckdb *.rdb *.wal *-wal *-shm *-journal`)

// rules say which files and folders do not count.
type rules struct {
	paths     []string // the caller's
	gitignore []pattern
}

// ignores judges one entry, by its full and its relative path. The folders above it have been judged already.
func (r *rules) ignores(full, relative string, isFolder bool) bool {
	name := path.Base(relative)
	switch {
	case slices.Contains(r.paths, full):
		return true
	case isFolder && (matchesAny(ignoredFolders, name) || isGenerated(full) || isOutput(full, name == relative)):
		return true
	case !isFolder && matchesAny(ignoredFiles, name) && (!IsSource(name) || strings.HasPrefix(name, ".")):
		return true
	case !isFolder && (name == ".env" || strings.HasPrefix(name, ".env.")):
		return false // git ignores it for its secrets, but the server reads it
	}
	for _, p := range slices.Backward(r.gitignore) {
		if p.matches(relative, isFolder) {
			return !p.negated
		}
	}
	return false
}

func matchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return matches(glob, name) })
}

func matches(glob, name string) bool {
	matched, _ := path.Match(glob, name) // a malformed pattern matches nothing
	return matched
}

// isGenerated knows the folders that their name alone does not give away.
func isGenerated(folder string) bool {
	return hasAny(folder, "pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
}

// isOutput reports whether one of outputFolders holds what a project builds or writes. isTop says that it is directly
// in the watched folder.
func isOutput(folder string, isTop bool) bool {
	parent, name := filepath.Dir(folder), filepath.Base(folder)
	switch {
	case !slices.Contains(outputFolders, name) || hasAny(folder, "__init__.py"):
		return false
	case name == "bin" && hasAny(parent, "package.json", "Gemfile", "composer.json", "pubspec.yaml"):
		return false // for Node, Ruby, PHP and Dart it holds the source of the command
	case isTop && filepath.Base(parent) != "src":
		return true
	}
	entries, _ := os.ReadDir(parent) // one that cannot be read has no manifest
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return matchesAny(manifests, e.Name()) })
}

func hasAny(folder string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return exists(filepath.Join(folder, name)) })
}

// pattern is one line of a .gitignore.
type pattern struct {
	parts               []string // between the slashes
	negated, onlyFolder bool
}

func (r *rules) readGitignore(root string) {
	r.gitignore = nil
	name := filepath.Join(root, gitignoreName)
	// Opening a named pipe would block.
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return
	}
	file, err := os.Open(name)
	if err != nil {
		return
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, maxGitignoreBytes))
	r.gitignore = parseGitignore(string(text))
}

func parseGitignore(text string) []pattern {
	var patterns []pattern
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		line = strings.TrimRight(line, " \r\n")
		// Build tools put a lone * in their output folder. That must not hide a folder that was named.
		if strings.Trim(line, "*/") == "" || line[0] == '#' {
			continue
		}
		var p pattern
		line, p.negated = strings.CutPrefix(line, "!")
		line, p.onlyFolder = strings.CutSuffix(line, "/")
		if !strings.Contains(line, "/") {
			line = "**/" + line
		}
		p.parts = strings.Split(strings.ReplaceAll(strings.TrimPrefix(line, "/"), "[!", "[^"), "/")
		if last := len(p.parts) - 1; p.parts[last] == "**" {
			p.parts = append(p.parts, "*") // all that is inside, but not the folder
		}
		patterns = append(patterns, p)
	}
	return patterns
}

// matches lets ** stand for any number of folders. It goes back only to the last **, so its time is bounded.
func (p pattern) matches(relative string, isFolder bool) bool {
	if p.onlyFolder && !isFolder {
		return false
	}
	names := strings.Split(relative, "/")
	part, name, afterStars, retry := 0, 0, -1, 0
	for name < len(names) {
		switch {
		case part < len(p.parts) && p.parts[part] == "**":
			part++
			afterStars, retry = part, name
		case part < len(p.parts) && matches(p.parts[part], names[name]):
			part, name = part+1, name+1
		case afterStars >= 0:
			retry++
			part, name = afterStars, retry
		default:
			return false
		}
	}
	return part == len(p.parts)
}
