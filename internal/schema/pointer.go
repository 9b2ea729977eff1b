package schema

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Child returns the JSON pointer to a member or element of the value at pointer.
func Child(pointer, key string) string {
	return pointer + "/" + strings.ReplaceAll(strings.ReplaceAll(key, "~", "~0"), "/", "~1")
}

// Keys returns the keys and indexes along a JSON pointer.
func Keys(pointer string) []string { return slices.Collect(jsontext.Pointer(pointer).Tokens()) }

// refPointer returns the JSON pointer in a reference such as "#/$defs/a%20b". It is false for an
// anchor or another document.
func refPointer(ref string) (string, bool) {
	if ref == "#" || ref == "#/" {
		return "", true
	}
	if !strings.HasPrefix(ref, "#/") {
		return "", false
	}
	return unescaped(ref[1:]), true
}

func unescaped(fragment string) string {
	if plain, err := url.PathUnescape(fragment); err == nil {
		return plain
	}
	return fragment
}

func lookup(tree any, pointer string) (any, bool) {
	for _, key := range Keys(pointer) {
		switch parent := tree.(type) {
		case map[string]any:
			child, ok := parent[key]
			if !ok {
				return nil, false
			}
			tree = child
		case []any:
			i, err := strconv.Atoi(key)
			if err != nil || i < 0 || i >= len(parent) {
				return nil, false
			}
			tree = parent[i]
		default:
			return nil, false
		}
	}
	return tree, true
}

func compareFaults(a, b Fault) int {
	if a.Warning != b.Warning {
		if a.Warning {
			return 1
		}
		return -1
	}
	return cmp.Or(comparePointers(a.Pointer, b.Pointer), cmp.Compare(a.Message, b.Message), cmp.Compare(a.Rule, b.Rule))
}

// comparePointers puts /items/2 before /items/10.
func comparePointers(a, b string) int {
	for a != "" && b != "" {
		var x, y string
		x, a, _ = strings.Cut(a, "/")
		y, b, _ = strings.Cut(b, "/")
		if x != y {
			return cmp.Or(cmp.Compare(indexWidth(x), indexWidth(y)), cmp.Compare(x, y))
		}
	}
	return cmp.Compare(len(a), len(b))
}

func indexWidth(key string) int {
	if strings.Trim(key, "0123456789") != "" {
		return 0
	}
	return len(key)
}
