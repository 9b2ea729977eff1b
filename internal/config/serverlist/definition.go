package serverlist

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"mcpscope/internal/target"
	"mcpscope/internal/text/pasted"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/rawjson"
)

// Definition is a server as it is edited and saved. Its texts have their placeholders, and $$ for a $ that starts none.
type Definition struct {
	target.Target
	EnvFile string
	Inputs  []Input  // the descriptions of its ${input:ID}
	Notes   []string // what was guessed or left out when it was made, as sentences
}

func (d *Definition) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(d.Notes, text) {
		d.Notes = append(d.Notes, text)
	}
}

// Definition returns an entry so that it means the same among the saved servers as in its own file.
func (s Server) Definition() Definition {
	d := Definition{Target: target.Target{Name: s.Name, Transport: s.Transport, URL: s.URL, Header: http.Header{}}}
	for name, value := range s.Headers {
		d.Header.Set(strings.TrimSpace(name), value)
	}
	if s.Command != "" {
		entry := fields{entry: s.export(ByURL)}
		d.Command, d.Env, d.Dir = append([]string{entry.text("command")}, entry.list("args")...), entry.texts("env"), entry.text("cwd")
	}
	d.EnvFile = s.fromFolder(s.EnvFile)
	d.Inputs = slices.DeleteFunc(s.Inputs(), func(in Input) bool { return in.Variable })
	if s.Saved {
		return d
	}
	if s.File != "" && s.project() != absolute(".") || s.Local {
		d.change(func(_ slot, text string) string {
			return strings.NewReplacer("${workspaceFolder}", escape(s.project(), false), "${workspaceRoot}", escape(s.project(), false),
				"${workspaceFolderBasename}", escape(filepath.Base(s.project()), false)).Replace(text)
		})
	}
	for _, guess := range s.guesses {
		d.note("A guess: %s.", strings.TrimSuffix(guess, "."))
	}
	for _, name := range slices.Sorted(maps.Keys(s.OptionalHeaders)) {
		d.note("The header %s was sent only if %s was set. Here it is always sent.", name, s.OptionalHeaders[name])
	}
	if len(s.Args) == 0 && len(d.Command) > 1 && filepath.IsAbs(s.Command) {
		d.note("No program is at %q, so it is read as a command line. If the spaces are part of the path, put it in quotes.", redact.Text(s.Command))
	}
	if s.Disabled {
		d.note("The entry is disabled where it comes from. Here it is not.")
	}
	if unused := s.unusedKeys(); len(unused) > 0 {
		d.note("These keys are left out, since mcpscope has no use for them here: %s.", strings.Join(unused, ", "))
	}
	return d
}

func (s Server) unusedKeys() (unused []string) {
	ofOtherKind := []string{"url", "serverUrl", "httpUrl", "headers"}
	if s.URL != "" {
		ofOtherKind = []string{"command", "args", "env", "cwd"}
	}
	for key, value := range s.entry.Members() {
		isEmpty := value.IsNull() || (value.IsArray() || value.IsObject()) && value.Len() == 0
		if !isEmpty && (!slices.Contains(entryKeys, key) || slices.Contains(ofOtherKind, key)) {
			unused = append(unused, key)
		}
	}
	return unused
}

// slot is the place of one text in a Definition.
type slot struct {
	kind slotKind
	name string // of a header or a variable
	word int    // the index in Command
}

type slotKind int

const (
	inURL slotKind = iota
	inHeader
	inVariable
	inCommand
	inPath
)

func (s slot) String() string {
	return [...]string{inURL: "the URL", inHeader: "the header " + s.name, inVariable: "the variable " + s.name,
		inCommand: "the command line", inPath: "a path"}[s.kind]
}

// change replaces each text. The variables come first, since they give a value its best name.
func (d *Definition) change(to func(at slot, text string) string) {
	env, header, command := maps.Clone(d.Env), d.Header.Clone(), slices.Clone(d.Command)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		env[name] = to(slot{kind: inVariable, name: name}, env[name])
	}
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for i, value := range header[name] {
			header[name][i] = to(slot{kind: inHeader, name: name}, value)
		}
	}
	for i, word := range command {
		command[i] = to(slot{kind: inCommand, word: i}, word)
	}
	d.URL, d.Dir, d.EnvFile = to(slot{kind: inURL}, d.URL), to(slot{kind: inPath}, d.Dir), to(slot{kind: inPath}, d.EnvFile)
	d.Env, d.Header, d.Command = env, header, command
}

// entry returns the definition as it is saved.
func (d Definition) entry() rawjson.Value {
	var entry rawjson.Value
	if d.URL != "" {
		headers := map[string]string{}
		for name, values := range d.Header {
			headers[name] = strings.Join(values, ", ")
		}
		entry = rawjson.Object(rawjson.M("type", rawjson.Optional(d.Transport)), rawjson.M("url", rawjson.String(d.URL)), rawjson.M("headers", object(headers)))
	} else {
		entry = flatten(rawjson.Object(rawjson.M("command", rawjson.Strings(d.Command)))).With("env", object(d.Env)).With("cwd", rawjson.Optional(d.Dir))
	}
	entry = entry.With("envFile", rawjson.Optional(d.EnvFile))
	var inputs []rawjson.Value
	for _, in := range d.Inputs {
		if in.Password || redact.Value(in.ID, in.Default) != in.Default {
			in.Default = ""
		}
		if strings.Contains(entry.String(), "${input:"+in.ID+"}") {
			inputs = append(inputs, rawjson.Object(rawjson.M("id", rawjson.String(in.ID)), rawjson.M("description", rawjson.Optional(redact.Text(in.Description))),
				rawjson.M("default", rawjson.Optional(in.Default)), rawjson.M("password", rawjson.Bool(in.Password))))
		}
	}
	if inputs != nil {
		entry = entry.With("inputs", rawjson.Array(inputs...))
	}
	return entry
}

// AnyURL is the kind of a target that is a URL whose transport is to be detected.
const AnyURL = "url"

// ParseTarget is target.Parse for a text with placeholders. kind is a transport, AnyURL, or "" to tell it from the text.
func ParseTarget(text, kind string) (target.Target, error) {
	text = pasted.Trim(text)
	if text == "" {
		return target.Target{}, errors.New("type the server's URL, or the command that starts it")
	}
	// A digit is valid in each part of a URL.
	sample := substitute(text, true, func(placeholder) string { return "1" })
	probe, err := target.Parse(sample)
	builtIn := false
	if strings.HasPrefix(text, "${") {
		_, builtIn = Server{}.builtIn(braced(text))
	}
	undecided := text[0] == '$' && !builtIn && !strings.ContainsFunc(sample, unicode.IsSpace)
	isURL := probe.URL != "" || err != nil && strings.Contains(sample, "://") && !strings.ContainsFunc(sample, unicode.IsSpace)
	switch {
	case kind == "" && undecided:
		return target.Target{}, errors.New("this starts with a reference, so it may be a URL or a command: choose its type")
	case kind == target.Stdio && !undecided && probe.URL != "":
		return target.Target{}, errors.New("this is a URL, but the type says that it is a command: change one of them")
	case kind == target.Stdio || kind == "" && !isURL:
		return target.ParseCommand(text)
	}
	t := target.Target{URL: text}
	if kind != AnyURL {
		t.Transport, err = target.ParseTransport(kind)
		if err != nil {
			return t, err
		}
	}
	if undecided {
		return t, nil
	}
	address, err := target.ParseURL(sample)
	if sample == text {
		t.URL = address
	}
	return t, err
}

const maxName = 64

func isNameRune(r rune) bool {
	return r == '-' || r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

// CheckName reports why a saved server cannot have a name. It must be easy to type in a call such as NAME.tool().
func CheckName(name string) error {
	switch {
	case name == "":
		return errors.New("the server needs a name, by which the commands know it")
	case len(name) > maxName:
		return fmt.Errorf("a name has at most %d bytes", maxName)
	case name[0] == '-' || strings.ContainsFunc(name, func(r rune) bool { return !isNameRune(r) }):
		return fmt.Errorf("a name has only letters, digits, - and _, and does not start with -: try %q", NameFrom(name))
	}
	return nil
}

// NameFrom makes a valid name of any text.
func NameFrom(text string) string {
	name := strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !isNameRune(r) || r == '-' }), "-")
	return cmp.Or(strings.TrimRight(strings.ToValidUTF8(name[:min(len(name), maxName-8)], ""), "-"), "server")
}

// FreeName returns name, with a number after it if it is taken.
func FreeName(name string, taken []string) string {
	free := name
	for n := 2; slices.Contains(taken, free); n++ {
		free = fmt.Sprintf("%s-%d", name, n)
	}
	return free
}

// FixFolder makes the definition independent of the folder that mcpscope is started in, which may later be another.
func (d *Definition) FixFolder() {
	here := escape(absolute("."), false)
	if isRelative(d.EnvFile) {
		d.EnvFile = filepath.Join(here, d.EnvFile)
		d.note("The variables file is saved as %s.", d.EnvFile)
	}
	if isRelative(d.Dir) {
		d.Dir = filepath.Join(here, d.Dir)
		d.note("The working folder is saved as %s.", d.Dir)
	}
	for i, word := range d.Command {
		// A program without a slash is looked up on the PATH.
		if d.Dir != "" || !isRelative(word) || i == 0 && filepath.Base(word) == word {
			continue
		}
		if _, err := os.Stat(word); err == nil {
			d.Dir = here
			d.note("The working folder is saved as %s, where %s is.", here, word)
		}
	}
}
