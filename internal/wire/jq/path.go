package jq

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"mcpscope/internal/wire/rawjson"
)

// Step leads from a value to one of its children.
type Step struct {
	Key    rawjson.Value // a string; absent in an array
	Index  int
	Each   bool // it leads to every child
	InText bool // the value is a string that holds JSON
}

// Path leads from a value to one inside it.
type Path []Step

var identifier = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`) })

// IsName reports whether a word can follow a dot or a dollar sign.
func IsName(word string) bool { return identifier().MatchString(word) }

// String returns the expression that selects the value.
func (p Path) String() string {
	var b strings.Builder
	for i, s := range p {
		if s.InText && i > 0 {
			b.WriteString(" | ")
		}
		if s.InText {
			b.WriteString("fromjson | ")
		}
		key := s.Key.Text()
		if IsName(key) && !s.Each {
			b.WriteString("." + key)
			continue
		}
		if i == 0 || s.InText {
			b.WriteByte('.')
		}
		switch {
		case s.Each:
			b.WriteString("[]?")
		case s.Key.Exists():
			b.WriteString("[" + rawjson.String(key).String() + "]")
		default:
			b.WriteString("[" + strconv.Itoa(s.Index) + "]")
		}
	}
	if len(p) == 0 {
		return "."
	}
	return b.String()
}

// PathOf returns the path along keys and indexes, which may go on into a string that holds JSON. Only its last step
// may be missing in root.
func PathOf(root rawjson.Value, keys []string) (path Path) {
	for _, key := range keys {
		step := Step{InText: root.IsString()}
		if step.InText {
			root = root.Embedded()
		}
		parent := root
		if !parent.IsArray() {
			step.Key, root = rawjson.String(key), parent.Get(key)
			path = append(path, step)
			continue
		}
		step.Index, _ = strconv.Atoi(key) // a key in an array is a number
		position := 0
		for root = range parent.Elements() {
			if position == step.Index {
				break
			}
			position++
		}
		path = append(path, step)
	}
	return path
}
