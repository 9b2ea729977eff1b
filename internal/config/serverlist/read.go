package serverlist

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"mcpscope/internal/text/suggest"
	"mcpscope/internal/text/textfile"
	"mcpscope/internal/wire/rawjson"
)

// containers are the places where clients keep their servers.
var containers = [][]string{{"mcpServers"}, {"servers"}, {"mcp", "servers"}, {"mcp.servers"}, {"context_servers"}, {"mcp_servers"}}

func follow(value rawjson.Value, keys []string) rawjson.Value {
	for _, key := range keys {
		value = value.Get(key)
	}
	return value
}

// Read reads a server list: JSON, which may have comments and trailing commas, or TOML.
func Read(path string) (*List, error) {
	text, _, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	return parse(path, text)
}

func parse(path string, text []byte) (*List, error) {
	root, err := document(path, text)
	if err != nil {
		return nil, err
	}
	list, found, seen := &List{File: path}, false, map[string]int{}
	var servers []Server
	inputs := root.Get("inputs")
	if !inputs.Exists() {
		inputs = root.Get("mcp").Get("inputs")
	}
	for _, keys := range containers {
		container := follow(root, keys)
		found = found || container.Exists()
		if container.Exists() && !container.IsObject() && !container.IsNull() {
			return nil, fmt.Errorf("%s: %q must be an object with an entry for each server's name, not %s", path, strings.Join(keys, "."), container.Kind())
		}
		for name, entry := range container.Members() {
			s := NewServer(name, entry, path, 0)
			s.inputs = inputs
			if i, ok := seen[name]; ok {
				list.warn("%s: server %q is defined twice; the last one counts", path, name)
				servers[i] = s
				continue
			}
			seen[name], servers = len(servers), append(servers, s)
		}
	}
	if !found && root.Len() > 0 {
		var keys []string
		for key := range root.Members() {
			keys = append(keys, key)
		}
		hint := ""
		if near := suggest.Nearest("mcpServers", keys); near != "" {
			hint = fmt.Sprintf(" (it has %q)", near)
		}
		list.warn(`%s lists no servers: it has no "mcpServers" object%s`, path, hint)
	}
	list.add(servers...)
	return list, nil
}

// Recognize reports whether a file that could also hold settings is a server list. isSetting
// tells the keys of a settings file.
func Recognize(path string, text []byte, isSetting func(key string) bool) bool {
	if isTOML(path, text) {
		return true
	}
	root, err := document(path, text)
	if err != nil {
		extension := strings.ToLower(filepath.Ext(path))
		return strings.HasPrefix(extension, ".json") || !strings.HasPrefix(extension, ".y") && bytes.HasPrefix(bytes.TrimSpace(standardize(text)), []byte("{"))
	}
	if slices.ContainsFunc(containers, func(keys []string) bool { return keys[0] != "servers" && follow(root, keys).Exists() }) {
		return true
	}
	for key := range root.Members() {
		if key != "servers" && key != "version" && isSetting(key) {
			return false
		}
	}
	return root.Get("servers").Exists()
}

func isTOML(path string, text []byte) bool {
	return strings.EqualFold(filepath.Ext(path), ".toml") || bytes.HasPrefix(text, []byte("[mcp_servers")) || bytes.Contains(text, []byte("\n[mcp_servers"))
}

// document returns a file's content as one JSON object.
func document(path string, text []byte) (rawjson.Value, error) {
	if isTOML(path, text) {
		return fromTOML(path, text)
	}
	text = standardize(text)
	if len(bytes.TrimSpace(text)) == 0 {
		return rawjson.Object(), nil
	}
	root, err := rawjson.Parse(text, 0)
	if e, ok := errors.AsType[*rawjson.SyntaxError](err); ok {
		return nil, fmt.Errorf("%s:%d:%d: %s", path, e.Line, e.Column, e.Cause)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if !root.IsObject() {
		return nil, fmt.Errorf(`%s: a server list is an object with "mcpServers", not %s`, path, root.Kind())
	}
	return root, nil
}

func fromTOML(path string, text []byte) (rawjson.Value, error) {
	var tables struct {
		Servers map[string]any `toml:"mcp_servers" json:"mcp_servers"`
	}
	err := toml.Unmarshal(text, &tables)
	if e, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := e.Position()
		return nil, fmt.Errorf("%s:%d:%d: %s", path, line, column, strings.TrimPrefix(e.Error(), "toml: "))
	}
	var root rawjson.Value
	if err == nil {
		root, err = rawjson.Marshal(tables)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return rawjson.Parse(root, 0)
}

// standardize puts spaces in place of comments and trailing commas, so that a fault keeps its line
// and column.
func standardize(text []byte) []byte {
	text = bytes.Clone(text)
	comma, last := -1, byte(0)
	for i := 0; i < len(text); i++ {
		c := text[i]
		if n := commentLength(text[i:]); n > 0 {
			for j := i; j < i+n; j++ {
				if text[j] != '\n' {
					text[j] = ' '
				}
			}
			i += n - 1
			continue
		}
		switch c {
		case ' ', '\t', '\r', '\n':
			continue
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case '}', ']':
			if comma >= 0 {
				text[comma] = ' '
			}
		}
		comma = -1
		if c == ',' && last != '{' && last != '[' {
			comma = i
		}
		last = c
	}
	return text
}

func commentLength(text []byte) int {
	switch {
	case bytes.HasPrefix(text, []byte("//")):
		line, _, _ := bytes.Cut(text, []byte("\n"))
		return len(line)
	case bytes.HasPrefix(text, []byte("/*")):
		if end := bytes.Index(text[2:], []byte("*/")); end >= 0 {
			return end + 4
		}
	}
	return 0
}
