// Package serverlist reads, merges and writes the server lists of MCP clients.
package serverlist

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mcpscope/internal/target"
	"mcpscope/internal/text/pasted"
	"mcpscope/internal/text/terminal"
	"mcpscope/internal/wire/rawjson"
)

// Server is one entry of a list, with its placeholders, and with $$ for a $ that starts none.
// Resolve makes it usable.
type Server struct {
	Name     string
	File     string
	Line     int   // 0 if unknown
	Local    bool  // it was found in the current folder, so show Notice before using it
	Saved    bool  // it is one of the console's saved servers
	Disabled bool  // the file turns it off
	Problem  error // why it cannot be used; a conflict between two files, or a fault in the entry

	Transport string // as in target.Target: "" for a URL with no type
	URL       string
	Headers   map[string]string
	// OptionalHeaders names, for a header, the variable that holds its value if it is set.
	OptionalHeaders map[string]string
	Command         string
	Args            []string
	Env             map[string]string
	Dir             string
	EnvFile         string

	owner   owner             // whose spelling it was written in
	entry   rawjson.Value     // with the keys that we do not know
	inputs  rawjson.Value     // the file's descriptions of ${input:key}
	guesses []string          // what its file leaves open, and how that was read
	given   map[string]string // see With
}

// NewServer reads one entry of our own settings. A fault in it is in Problem.
func NewServer(name string, entry rawjson.Value, file string, line int) Server {
	s := Server{Name: name, File: file, Line: line}
	s.load(entry)
	return s
}

func (s *Server) load(entry rawjson.Value) {
	s.entry = flatten(entry)
	if entry.Get(literalKey).Exists() {
		s.owner = foreign
	}
	if s.owner == foreign {
		s.entry = ownEntry(s.entry)
	}
	if err := s.read(s.entry); err != nil {
		s.Problem = s.fault(err)
	}
}

func (s Server) fault(err error) error {
	if s.Line > 0 {
		return fmt.Errorf("%s:%d: server %q: %w", s.File, s.Line, s.Name, err)
	}
	return fmt.Errorf("%s: server %q: %w", s.File, s.Name, err)
}

// entryKeys are the keys that say how a server is reached.
var entryKeys = []string{"command", "args", "env", "envFile", "cwd", "url", "serverUrl", "httpUrl", "headers", "type", "transport",
	"disabled", "enabled", "environment", "http_headers", "env_http_headers", "bearer_token_env_var"}

func (s *Server) read(entry rawjson.Value) error {
	if !entry.IsObject() {
		return fmt.Errorf("the entry must be an object with a command or a url, not %s", entry.Kind())
	}
	for key := range entry.Members() {
		if odd, found := pasted.FirstOddSpace(key); found && slices.Contains(entryKeys, pasted.Trim(key)) {
			return fmt.Errorf("the key %q contains %s, as text copied from a web page does: remove it", key, pasted.Name(odd))
		}
	}
	f := fields{entry: entry}
	s.Disabled = f.flag("disabled", false) || !f.flag("enabled", true)
	s.URL = strings.TrimSpace(cmp.Or(f.text("httpUrl"), f.text("url"), f.text("serverUrl")))
	s.Headers, s.Env, s.Args = f.texts("headers"), f.texts("env"), f.list("args")
	s.Dir, s.EnvFile, s.OptionalHeaders = f.text("cwd"), f.text("envFile"), f.texts("env_http_headers")
	if entry.Get("command").IsArray() {
		if words := f.list("command"); len(words) > 0 {
			s.Command, s.Args = words[0], append(words[1:], s.Args...)
		}
	} else {
		s.Command = strings.TrimSpace(f.text("command"))
	}
	kind := cmp.Or(f.text("type"), f.text("transport"))
	if f.err != nil {
		return f.err
	}
	var err error
	s.Transport, err = target.ParseTransport(kind)
	if err != nil {
		return err
	}
	switch {
	case s.Command == "" && s.URL == "":
		return errors.New("the entry has neither a command nor a url")
	case s.Transport == "" && s.Command != "" && s.URL != "":
		return errors.New(`the entry has both a command and a url: remove one, or say which in "type"`)
	case s.Transport == target.Stdio && s.Command == "":
		return errors.New("the entry is of type stdio but has no command")
	case s.Transport == target.Stdio || s.Transport == "" && s.Command != "":
		s.Transport, s.URL, s.Headers, s.OptionalHeaders = target.Stdio, "", nil, nil
	case s.URL == "":
		return fmt.Errorf("the entry is of type %s but has no url", s.Transport)
	default:
		s.Command, s.Args, s.Env, s.Dir = "", nil, nil, ""
		if s.Transport == "" && entry.Get("httpUrl").Exists() {
			s.Transport = target.HTTP
		}
	}
	return nil
}

// Kind returns "stdio", "http" or "sse".
func (s Server) Kind() string { return cmp.Or(s.Transport, target.HTTP) }

// Endpoint returns the URL or command line, with its placeholders, as its file spells it.
func (s Server) Endpoint() string {
	words := append([]string{cmp.Or(s.URL, s.Command)}, s.Args...)
	for i := 0; s.owner == foreign && i < len(words); i++ {
		words[i] = new(foreignSpelling).text(words[i], false)
	}
	if len(words) == 1 {
		return words[0]
	}
	return target.Join(words)
}

// same reports whether two entries describe the same server, however they are written.
func (s Server) same(o Server) bool {
	return s.Kind() == o.Kind() && s.URL == o.URL && s.Dir == o.Dir && s.EnvFile == o.EnvFile &&
		maps.Equal(s.Env, o.Env) && maps.Equal(s.Headers, o.Headers) && maps.Equal(s.OptionalHeaders, o.OptionalHeaders) &&
		(s.Endpoint() == o.Endpoint() || s.Command == o.Command && slices.Equal(s.Args, o.Args))
}

// fields reads an entry's values and keeps the first fault. A null counts as absent.
type fields struct {
	entry rawjson.Value
	err   error
}

func (f *fields) wrong(key, want string, value rawjson.Value) {
	if f.err == nil && value.Exists() && !value.IsNull() {
		f.err = fmt.Errorf("%q must be %s, not %s", key, want, value.Kind())
	}
}

func (f *fields) scalar(key string, value rawjson.Value) string {
	switch value.Kind() {
	case rawjson.StringKind:
		return value.Text()
	case rawjson.NumberKind, rawjson.BoolKind:
		return value.String()
	}
	f.wrong(key, "a string", value)
	return ""
}

func (f *fields) text(key string) string { return f.scalar(key, f.entry.Get(key)) }

func (f *fields) flag(key string, absent bool) bool {
	switch strings.ToLower(f.text(key)) {
	case "":
		return absent
	case "true", "yes", "1":
		return true
	case "false", "no", "0":
		return false
	}
	f.wrong(key, "true or false", f.entry.Get(key))
	return absent
}

func (f *fields) list(key string) []string {
	value := f.entry.Get(key)
	if !value.IsArray() {
		f.wrong(key, "an array", value)
	}
	var texts []string
	for element := range value.Elements() {
		if !element.IsNull() {
			texts = append(texts, f.scalar(fmt.Sprintf("%s[%d]", key, len(texts)), element))
		}
	}
	return texts
}

func (f *fields) texts(key string) map[string]string {
	value := f.entry.Get(key)
	if !value.IsObject() {
		f.wrong(key, "an object", value)
		return nil
	}
	texts := map[string]string{}
	for name, member := range value.Members() {
		if !member.IsNull() {
			texts[name] = f.scalar(key+"."+name, member)
		}
	}
	return texts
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
		line("URL", s.Endpoint())
	} else {
		line("command", s.Endpoint())
	}
	line("in folder", s.Dir)
	line("sets variables", strings.Join(slices.Sorted(maps.Keys(s.Env)), ", "))
	line("reads variables", strings.Join(s.Variables(), ", "))
	line("reads file", s.EnvFile)
	return text
}
