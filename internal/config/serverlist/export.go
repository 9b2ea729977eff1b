package serverlist

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"mcpscope/internal/target"
	"mcpscope/internal/wire/rawjson"
)

// FromTarget makes an entry of what was typed. It holds the headers and variables as they are,
// secrets included; a $ that would be expanded on reading is doubled.
func FromTarget(t target.Target) Server {
	s := Server{
		Name: cmp.Or(t.Name, "mcp-server"), Transport: t.Transport, URL: escape(t.URL, true), Dir: escape(t.Dir, false),
		Headers: map[string]string{}, Env: map[string]string{},
	}
	for name, values := range t.Header {
		s.Headers[name] = escape(strings.Join(values, ", "), true)
	}
	for name, value := range t.Env {
		s.Env[name] = escape(value, true)
	}
	if len(t.Command) > 0 {
		s.Transport, s.Command = target.Stdio, escape(t.Command[0], false)
		for _, word := range t.Command[1:] {
			s.Args = append(s.Args, escape(word, false))
		}
	}
	return s
}

// Export returns the servers as a file in Claude Desktop's form, with their placeholders.
func Export(servers ...Server) []byte {
	entries := make([]rawjson.Member, len(servers))
	for i, s := range servers {
		entries[i] = rawjson.M(s.Name, s.export())
	}
	return append(rawjson.Object(rawjson.M("mcpServers", rawjson.Object(entries...))).Indent(), '\n')
}

func (s Server) export() rawjson.Value {
	var entry rawjson.Value
	if s.URL != "" {
		entry = rawjson.Object(rawjson.M("type", rawjson.String(s.Kind())), rawjson.M("url", rawjson.String(s.URL)), rawjson.M("headers", object(s.Headers)))
	} else {
		words, env, err := s.words(s.Dir, func(text string) string { return text })
		// What was typed has been split already.
		if err != nil || !s.entry.Exists() {
			words, env = append([]string{s.Command}, s.Args...), s.Env
		}
		entry = rawjson.Object(rawjson.M("command", rawjson.String(words[0])), rawjson.M("args", rawjson.Strings(words[1:])),
			rawjson.M("env", object(env)), rawjson.M("cwd", rawjson.Optional(s.Dir)))
	}
	if s.Disabled {
		entry = entry.With("disabled", rawjson.Bool(true))
	}
	return entry.With("envFile", rawjson.Optional(s.EnvFile))
}

func object(texts map[string]string) rawjson.Value {
	var value rawjson.Value
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		value = value.With(name, rawjson.String(texts[name]))
	}
	return value
}
