package serverlist

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"mcpscope/internal/text/terminal"
)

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

// Variables returns the names of the environment variables that using the server reads.
func (s Server) Variables() []string {
	var names []string
	for _, p := range s.placeholders() {
		if !p.input {
			names = append(names, p.name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Inputs returns what Resolve may ask for, so that a form can ask beforehand.
func (s Server) Inputs() []Input {
	var inputs []Input
	for _, p := range s.placeholders() {
		if input := s.input(p.name); p.input && !slices.Contains(inputs, input) {
			inputs = append(inputs, input)
		}
	}
	return inputs
}

// Notice says what using a Local server does, in lines that are safe for a terminal. For any other
// server it is "".
func (s Server) Notice() string {
	if !s.Local {
		return ""
	}
	text := terminal.Visible(fmt.Sprintf("Using server %q from %s", s.Name, s.File))
	line := func(label, value string) {
		if value != "" {
			text += "\n  " + label + ": " + terminal.Visible(value)
		}
	}
	if s.URL != "" {
		line("URL", s.URL)
	} else {
		line("command", s.Endpoint())
	}
	line("in folder", s.Dir)
	line("sets variables", strings.Join(slices.Sorted(maps.Keys(s.Env)), ", "))
	line("reads variables", strings.Join(s.Variables(), ", "))
	line("reads file", s.EnvFile)
	return text
}
