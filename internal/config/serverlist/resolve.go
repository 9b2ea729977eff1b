package serverlist

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"mcpscope/internal/target"
	"mcpscope/internal/text/shellwords"
	"mcpscope/internal/text/textfile"
	"mcpscope/internal/transcript/redact"
)

// Input is a value that an entry wants from the user, as ${input:ID}.
type Input struct {
	ID          string
	Description string
	Default     string
	Password    bool // do not echo it; true unless the file describes the input and does not say so
	Variable    bool // it is a saved server's ${ID}, which is asked for only if that variable is not set
}

func variableInput(name string) Input {
	return Input{ID: name, Password: redact.IsSecretName(name), Variable: true}
}

// With returns the server with values that win over the environment's variables of the same names.
func (s Server) With(variables map[string]string) Server {
	s.given = variables
	return s
}

// Ask gets an Input's value from the user.
type Ask func(Input) (string, error)

// Resolved is a server that is ready to connect to.
type Resolved struct {
	Target target.Target
	Values map[string]string // what was put in, by variable name or "input:ID"; any may be a secret
	// Typed are those of the Values that the user gave, and FileVariables the names in Target.Env that the envFile gave.
	Typed, FileVariables []string
	Warnings             []string
}

// InputError names an input that has no value because there is no way to prompt for it.
type InputError struct{ ID string }

func (e *InputError) Error() string {
	return fmt.Sprintf("%q needs a value from you, but mcpscope cannot prompt here: run this in a terminal, or put a ${VARIABLE} in its place", "${input:"+e.ID+"}")
}

// Resolve expands the entry's placeholders from the environment and its envFile, and asks for each
// input once. ask is nil where there is no way to prompt. Errors name the file and the server.
func (s Server) Resolve(ask Ask) (Resolved, error) {
	if err := s.usable(); err != nil {
		return Resolved{}, err
	}
	r := resolver{server: s, ask: ask, Resolved: Resolved{Values: map[string]string{}}}
	r.Target = target.Target{Name: s.Name, Transport: s.Transport}
	for _, guess := range s.guesses {
		r.warn("%s", guess)
	}
	r.readEnvFile()
	if s.URL != "" {
		r.address()
	} else {
		r.process()
	}
	// A missing value is the cause of whatever else went wrong.
	switch {
	case r.declined:
	case len(r.unset) == 1:
		r.err = fmt.Errorf("the variable %s is not set", r.unset[0])
	case len(r.unset) > 1:
		r.err = fmt.Errorf("the variables %s are not set", strings.Join(r.unset, ", "))
	}
	if r.err != nil {
		return Resolved{}, s.fault(r.err)
	}
	return r.Resolved, nil
}

type resolver struct {
	Resolved
	server   Server
	ask      Ask
	fileEnv  map[string]string
	unset    []string
	declined bool   // the question for a variable was cancelled
	secret   string // the name of the secret whose value is being expanded, which no warning may quote
	err      error  // the first
}

func (r *resolver) fail(err error) { r.err = cmp.Or(r.err, err) }

func (r *resolver) warn(format string, args ...any) {
	if text := r.server.fault(fmt.Errorf(format, args...)).Error(); !slices.Contains(r.Warnings, text) {
		r.Warnings = append(r.Warnings, text)
	}
}

// expandNamed is expand for the value of a header or a variable.
func (r *resolver) expandNamed(name, value string) string {
	if redact.IsSecretName(name) {
		r.secret = name
		defer func() { r.secret = "" }()
	}
	return r.expand(value, true)
}

func (r *resolver) expand(text string, bare bool) string {
	if r.server.owner == unknown && strings.Contains(text, "$$") {
		r.warn("%s", unknownOwnerWarning)
	}
	return substitute(text, bare, func(p placeholder) string {
		if value, ok := r.server.builtIn(p); ok {
			return value
		}
		if p.name == "" {
			r.warn("%q is not a known placeholder, and is left as it is", p.text)
			return p.text
		}
		if p.input {
			return r.input(p.name)
		}
		value, ok := r.lookUp(p.name)
		if !ok && r.server.Saved && r.server.needs(p) {
			value, ok = r.askForVariable(p.name)
		}
		if ok && p.inWord && r.server.owner != ours {
			r.warn("%s", inWordWarning(p))
		}
		_, setByEntry := r.Target.Env[p.name]
		switch {
		case value == "" && p.hasFallback:
			return r.expand(p.fallback, bare)
		case value != "":
			r.Values[p.name] = value
		case !ok && p.bare:
			advice := " (write $" + p.text + " if that is meant)"
			if r.server.owner == foreign {
				advice = ""
			}
			if r.secret != "" && (p.inWord || p.name != strings.ToUpper(p.name)) {
				r.warn("a $ in the value of %s stays as it is, since it names no variable that is set", r.secret)
			} else {
				r.warn("%s stays as it is, since no such variable is set%s", p.text, advice)
			}
			return p.text
		case !ok && !bare && setByEntry:
			// mcp-remote's manual has such arguments, and it expands them itself.
			r.warn("%s is left for the process to expand, since only the entry's \"env\" sets it", p.text)
			return p.text
		case !ok && !slices.Contains(r.unset, p.name):
			r.unset = append(r.unset, p.name)
		}
		return value
	})
}

func (r *resolver) lookUp(variable string) (value string, ok bool) {
	r.noteTyped(r.server.given[variable])
	if value := cmp.Or(r.server.given[variable], r.Values[variable]); value != "" {
		return value, true
	}
	value, ok = os.LookupEnv(variable)
	if !ok {
		value, ok = r.fileEnv[variable]
	}
	return value, ok
}

// askForVariable leaves the variable unset if there is no way to ask, or no answer.
func (r *resolver) askForVariable(name string) (value string, ok bool) {
	if r.ask == nil || r.err != nil || r.unset != nil {
		return "", false
	}
	value, err := r.ask(variableInput(name))
	if err != nil {
		r.fail(err)
		r.declined = true
	}
	r.noteTyped(value)
	return value, value != ""
}

func (r *resolver) noteTyped(value string) {
	if value != "" && !slices.Contains(r.Typed, value) {
		r.Typed = append(r.Typed, value)
	}
}

func (r *resolver) input(id string) string {
	value, ok := r.Values["input:"+id]
	if ok || r.err != nil || r.unset != nil {
		return value
	}
	if r.ask == nil {
		r.fail(&InputError{id})
		return ""
	}
	input := r.server.input(id)
	value, err := r.ask(input)
	if err != nil {
		r.fail(fmt.Errorf("%q: %w", "${input:"+id+"}", err))
	}
	r.Values["input:"+id] = cmp.Or(value, input.Default)
	return r.Values["input:"+id]
}

func (s Server) input(id string) Input {
	for input := range s.inputs.Elements() {
		if input.Get("id").Text() == id {
			return Input{ID: id, Description: input.Get("description").Text(), Default: input.Get("default").Text(), Password: input.Get("password").IsTrue()}
		}
	}
	return Input{ID: id, Password: true}
}

func (r *resolver) path(text string) string {
	path := r.expand(shellwords.ExpandHome(text), false)
	if text == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.server.folder(), path)
}

func (r *resolver) readEnvFile() {
	path := r.path(r.server.EnvFile)
	if path == "" {
		return
	}
	text, _, err := textfile.Read(path)
	if err != nil {
		r.fail(fmt.Errorf("envFile: %w", err))
		return
	}
	r.fileEnv, err = target.ParseEnv(string(text))
	if err != nil {
		r.fail(fmt.Errorf("envFile: %s: %w", path, err))
	}
}

func (r *resolver) address() {
	var err error
	r.Target.URL, err = target.ParseURL(r.expand(r.server.URL, true))
	r.fail(err)
	r.Target.Header = http.Header{}
	for _, name := range slices.Sorted(maps.Keys(r.server.Headers)) {
		if r.server.Headers[name] == "${"+r.server.OptionalHeaders[name]+"}" {
			continue
		}
		value := strings.TrimSpace(r.expandNamed(name, r.server.Headers[name]))
		r.fail(target.CheckHeader(strings.TrimSpace(name), value))
		r.Target.Header.Add(strings.TrimSpace(name), value)
	}
	for _, name := range slices.Sorted(maps.Keys(r.server.OptionalHeaders)) {
		variable := r.server.OptionalHeaders[name]
		value := strings.TrimSpace(cmp.Or(os.Getenv(variable), r.fileEnv[variable]))
		if value != "" {
			r.fail(target.CheckHeader(name, value))
			r.Target.Header.Set(name, value)
			r.Values[variable] = value
		} else if r.Target.Header.Get(name) == "" {
			r.warn("the header %s is left out, since the variable %s is not set", name, variable)
		}
	}
}

func (r *resolver) process() {
	t := &r.Target
	t.Dir = r.path(r.server.Dir)
	words, env, err := r.server.words(t.Dir, func(text string) string { return r.expand(text, false) })
	r.fail(err)
	t.Env = map[string]string{}
	for name, value := range r.fileEnv {
		if _, setByEntry := env[name]; !setByEntry {
			t.Env[name], r.FileVariables = value, append(r.FileVariables, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		t.Env[name] = r.expandNamed(name, shellwords.ExpandHome(env[name]))
		r.fail(target.CheckVariable(name, t.Env[name]))
	}
	for _, word := range words {
		t.Command = append(t.Command, r.expand(shellwords.ExpandHome(word), false))
	}
}

// words returns the program with its arguments, and its variables, all unexpanded. A command with
// no args is a whole command line unless a file has exactly that name. It is split before it is
// expanded, so that a variable's value stays one word.
func (s Server) words(dir string, expand func(string) string) ([]string, map[string]string, error) {
	if len(s.Args) > 0 || !strings.ContainsAny(s.Command, " \t\n\u00a0") || isProgram(expand(shellwords.ExpandHome(s.Command)), dir) {
		return append([]string{s.Command}, s.Args...), s.Env, nil
	}
	t, err := target.ParseCommand(s.Command)
	if t.Env == nil {
		return t.Command, s.Env, err
	}
	env := map[string]string{}
	maps.Copy(env, s.Env)
	maps.Copy(env, t.Env)
	return t.Command, env, nil
}

func isProgram(name, dir string) bool {
	path := name
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	info, err := os.Stat(path)
	if err == nil {
		return !info.IsDir()
	}
	_, err = exec.LookPath(name)
	return err == nil
}
