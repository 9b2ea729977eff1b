package serverlist

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxNesting bounds placeholders in the fallbacks of placeholders.
const maxNesting = 16

// placeholder is one $NAME or ${...} in a value.
type placeholder struct {
	text        string // as written
	name        string // "" if we do not know the form
	bare, input bool
	inWord      bool // it is bare and follows other text of its word, so it may be part of a password
	fallback    string
	hasFallback bool
}

// wordSeparators stand before a variable in URLs, paths and lists.
const wordSeparators = " \t\n=/\\:;,?&@\"'"

func inWordWarning(p placeholder) string {
	return fmt.Sprintf(`%s inside a word is read as a variable, which the file's own client may not do. `+
		`Write ${%s} if that is meant, or else add "%s": [%[1]q] to the entry`, p.text, p.name, literalKey)
}

// substitute replaces each placeholder by what value returns for it, and $$ by $. It looks for
// the bare form only if asked. What is put in is not searched again.
func substitute(text string, bare bool, value func(placeholder) string) string {
	var b strings.Builder
	whole := text
	for {
		i := strings.IndexByte(text, '$')
		if i < 0 {
			return b.String() + text
		}
		b.WriteString(text[:i])
		text = text[i:]
		used := 1
		if n := nameLength(text[1:]); bare && n > 0 {
			used += n
			at := len(whole) - len(text)
			inWord := at > 0 && !strings.ContainsRune(wordSeparators, rune(whole[at-1]))
			b.WriteString(value(placeholder{text: text[:used], name: text[1:used], bare: true, inWord: inWord}))
		} else if strings.HasPrefix(text, "${") {
			p := braced(text)
			used = len(p.text)
			b.WriteString(value(p))
		} else {
			if strings.HasPrefix(text, "$$") {
				used = 2
			}
			b.WriteByte('$')
		}
		text = text[used:]
	}
}

// braced reads the ${...} that text starts with.
func braced(text string) placeholder {
	depth := 0
	for i := 1; i < len(text) && depth <= maxNesting; i++ {
		switch text[i] {
		case '{':
			depth++
		case '}':
			depth--
		}
		if depth > 0 {
			continue
		}
		p, inner := placeholder{text: text[:i+1]}, text[2:i]
		if key, ok := strings.CutPrefix(inner, "input:"); ok && !strings.HasPrefix(key, "-") {
			p.name, p.input = key, true
			return p
		}
		inner, p.fallback, p.hasFallback = strings.Cut(inner, ":-")
		if name := strings.TrimPrefix(inner, "env:"); nameLength(name) == len(name) || name == "/" {
			p.name = name
		}
		return p
	}
	return placeholder{text: "${"}
}

func nameLength(text string) int {
	for i := range len(text) {
		c := text[i]
		letter := c == '_' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
		if !letter && (i == 0 || c < '0' || c > '9') {
			return i
		}
	}
	return len(text)
}

// builtIn returns the value of a placeholder that editors define.
func (s Server) builtIn(p placeholder) (string, bool) {
	if p.bare || p.input {
		return "", false
	}
	switch p.name {
	case "workspaceFolder", "workspaceRoot":
		return s.project(), true
	case "workspaceFolderBasename":
		return filepath.Base(s.project()), true
	case "pathSeparator", "/":
		return string(filepath.Separator), true
	case "userHome":
		home, err := os.UserHomeDir()
		return home, err == nil
	}
	return "", false
}

// folder is where the entry's relative paths start: the folder of its file, or the one above a
// client's own folder in a project.
func (s Server) folder() string {
	dir := filepath.Dir(absolute(s.File))
	if slices.Contains(projectFolders, filepath.Base(dir)) {
		return filepath.Dir(dir)
	}
	return dir
}

// project is folder, except for a user's own list, which serves whichever project is current.
func (s Server) project() string {
	dir := s.folder()
	home, _ := os.UserHomeDir()
	config, _ := os.UserConfigDir()
	within := func(parent string) bool { return strings.HasPrefix(dir, parent+string(filepath.Separator)) }
	if s.Saved || dir == home || config != "" && within(config) || within(filepath.Join(home, ".config")) {
		return absolute(".")
	}
	return dir
}

// placeholders lists those in the entry's values, fallbacks included.
func (s Server) placeholders() []placeholder {
	var found []placeholder
	var scan func(bare bool, texts ...string)
	scan = func(bare bool, texts ...string) {
		for _, text := range texts {
			substitute(text, bare, func(p placeholder) string {
				if _, builtIn := s.builtIn(p); !builtIn && p.name != "" {
					found = append(found, p)
					scan(bare, p.fallback)
				}
				return ""
			})
		}
	}
	// Variables at the start of a whole command line take the bare form, as those in "env" do.
	words, env, _ := s.words(s.Dir, func(string) string { return "" })
	scan(false, append(words, s.Dir, s.EnvFile)...)
	scan(true, slices.Concat([]string{s.URL}, slices.Sorted(maps.Values(s.Headers)), slices.Sorted(maps.Values(env)))...)
	return found
}

// hasPlaceholders reports whether the entry has any in braces, built-in ones included.
func (s Server) hasPlaceholders() bool {
	found := false
	mapValues(s.export(ByURL), func(text string, _ bool) string {
		return substitute(text, false, func(placeholder) string { found = true; return "" })
	})
	return found
}

// Variables returns the names of the environment variables that using the server reads.
func (s Server) Variables() []string {
	var names []string
	for _, p := range s.placeholders() {
		if !p.input {
			names = append(names, p.name)
		}
	}
	names = slices.AppendSeq(names, maps.Values(s.OptionalHeaders))
	slices.Sort(names)
	return slices.Compact(names)
}

// Inputs returns what Resolve may ask for, so that a form can ask beforehand. For a saved server those are
// also the variables that must have a value.
func (s Server) Inputs() []Input {
	var inputs []Input
	for _, p := range s.placeholders() {
		input := s.input(p.name)
		if !p.input {
			input = variableInput(p.name)
		}
		if (p.input || s.Saved && s.needs(p)) && !slices.Contains(inputs, input) {
			inputs = append(inputs, input)
		}
	}
	return inputs
}

// needs reports whether the entry cannot be used unless a variable has a value.
func (s Server) needs(p placeholder) bool {
	_, setByEntry := s.Env[p.name]
	return !p.bare && !p.hasFallback && (!setByEntry || strings.Contains(s.Env[p.name], p.text))
}

// IsSet reports whether the environment or the entry's envFile has a variable.
func (s Server) IsSet(variable string) bool {
	r := resolver{server: s, Resolved: Resolved{Values: map[string]string{}}}
	r.readEnvFile()
	_, set := r.lookUp(variable)
	return set
}
