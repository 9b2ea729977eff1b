package serverlist

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"mcpscope/internal/wire/rawjson"
)

// editor changes a JSON list's entries and leaves every other byte as it is.
type editor struct {
	root hujson.Value
	step string // one level of the file's indentation
}

func edit(path string, text []byte) (*editor, error) {
	if isTOML(path, text) {
		return nil, fmt.Errorf("%s is TOML, and import writes only JSON: name another file with --to", path)
	}
	if _, err := parse(path, text); err != nil {
		return nil, err
	}
	// hujson needs a line end after a // comment, also at the end of the file.
	if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
		text = append(text, '\n')
	}
	if len(bytes.TrimSpace(standardize(text))) == 0 {
		text = append(text, "{}\n"...)
	}
	root, err := hujson.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	e := &editor{root: root, step: "  "}
	if top := members(&e.root); len(top) > 0 {
		before := top[0].Name.BeforeExtra
		if i := bytes.LastIndexByte(before, '\n'); i >= 0 && len(bytes.TrimSpace(before[i:])) == 0 {
			e.step = cmp.Or(string(before[i+1:]), e.step)
		}
	}
	return e, nil
}

func members(value *hujson.Value) []hujson.ObjectMember {
	if value != nil {
		if object, ok := value.Value.(*hujson.Object); ok {
			return object.Members
		}
	}
	return nil
}

// lookup follows keys as rawjson does, where the last of two equal keys counts.
func lookup(value *hujson.Value, keys ...string) *hujson.Value {
	for _, key := range keys {
		all := members(value)
		value = nil
		for i := range all {
			if name, ok := all[i].Name.Value.(hujson.Literal); ok && name.String() == key {
				value = &all[i].Value
			}
		}
	}
	return value
}

// find returns the keys that lead to a server's entry, or nil.
func (e *editor) find(name string) (found []string) {
	for _, keys := range containers() {
		keys = append(keys, name)
		if lookup(&e.root, keys...) != nil {
			found = keys
		}
	}
	return found
}

func (e *editor) set(name string, entry rawjson.Value) error {
	keys := e.find(name)
	for _, container := range containers() {
		if keys == nil && lookup(&e.root, container...) != nil {
			keys = append(container, name)
		}
	}
	if keys == nil {
		keys = []string{"mcpServers", name}
	}
	lines := strings.Split(entry.Indent().String(), "\n")
	for i := 1; i < len(lines); i++ {
		content := strings.TrimLeft(lines[i], " ")
		lines[i] = strings.Repeat(e.step, len(keys)+(len(lines[i])-len(content))/2) + content
	}
	parsed, err := hujson.Parse([]byte(strings.Join(lines, "\n")))
	if err != nil {
		return err
	}
	value := &e.root
	for depth, key := range keys {
		if lookup(value, key) == nil {
			e.appendMember(value, key, depth)
		}
		value = lookup(value, key)
	}
	value.Value = parsed.Value
	return nil
}

// describeInputs copies the descriptions of a server's inputs that the file lacks, without which
// VS Code cannot ask for them.
func (e *editor) describeInputs(s Server) error {
	for input := range s.inputs.Elements() {
		id := input.Get("id").Text()
		if !slices.ContainsFunc(s.Inputs(), func(used Input) bool { return used.ID == id }) {
			continue
		}
		parent, depth := &e.root, 0
		if len(members(lookup(parent, "mcp"))) > 0 {
			parent, depth = lookup(parent, "mcp"), 1
		}
		if lookup(parent, "inputs") == nil {
			e.appendMember(parent, "inputs", depth)
			lookup(parent, "inputs").Value = &hujson.Array{}
		}
		array, ok := lookup(parent, "inputs").Value.(*hujson.Array)
		if !ok || slices.ContainsFunc(array.Elements, func(have hujson.Value) bool {
			name := lookup(&have, "id")
			return name != nil && rawjson.Value(hujson.Value{Value: name.Value}.Pack()).Text() == id
		}) {
			continue
		}
		element, err := hujson.Parse(input.Compact())
		if err != nil {
			return err
		}
		element.BeforeExtra, array.AfterExtra = e.newLine(array.AfterExtra, depth+1)
		array.Elements = append(array.Elements, element)
	}
	return nil
}

// newLine makes room for a last item in an object or array at some depth. Comments before the
// closing bracket stay with the item that they followed.
func (e *editor) newLine(closing hujson.Extra, depth int) (before, after hujson.Extra) {
	lineStart := "\n" + strings.Repeat(e.step, depth)
	return hujson.Extra(strings.TrimRight(string(closing), " \t\n") + lineStart + e.step), hujson.Extra(lineStart)
}

func (e *editor) appendMember(parent *hujson.Value, key string, depth int) {
	object, ok := parent.Value.(*hujson.Object)
	if !ok {
		object = &hujson.Object{}
		parent.Value = object
	}
	before, after := e.newLine(object.AfterExtra, depth)
	member := hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: before, Value: hujson.Literal(rawjson.String(key))},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: &hujson.Object{}},
	}
	if n := len(object.Members); n > 0 && object.Members[n-1].Value.AfterExtra != nil {
		member.Value.AfterExtra = hujson.Extra{} // how hujson notes a trailing comma
	}
	object.Members, object.AfterExtra = append(object.Members, member), after
}
