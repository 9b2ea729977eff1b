package suite

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"mcpscope/internal/wire/rawjson"
)

// pathsOf returns the jq that gives the paths which an expression of ignore selects. A path cannot lead into a string,
// so one that looksIntoText runs on what expand returns.
func pathsOf(expr string) string {
	return `def fromjson: if type == "string" then error("it is not an object or an array as JSON text") else . end; path(` + expr + "\n)"
}

func looksIntoText(expr string) bool {
	return strings.Contains(expr, "fromjson") || strings.Contains(expr, "..")
}

// expand replaces each string that holds an object or an array with that.
func expand(v rawjson.Value, level int) rawjson.Value {
	if inner := v.Embedded(); inner.Exists() && level < rawjson.MaxTextLevels {
		return expand(inner, level+1)
	}
	return mapChildren(v, func(_ string, child rawjson.Value) rawjson.Value { return expand(child, level) })
}

// mapChildren replaces the members or elements of a value, and returns any other as it is. An absent member is left out.
func mapChildren(v rawjson.Value, replace func(key string, child rawjson.Value) rawjson.Value) rawjson.Value {
	switch {
	case v.IsArray():
		var elements []rawjson.Value
		for element := range v.Elements() {
			elements = append(elements, replace(strconv.Itoa(len(elements)), element))
		}
		return rawjson.Array(elements...)
	case v.IsObject():
		var all []rawjson.Member
		for key, value := range v.Members() {
			all = append(all, rawjson.M(key, replace(key, value)))
		}
		return rawjson.Object(all...)
	}
	return v
}

// ignored is a tree of the places in a reply that a snapshot leaves out.
type ignored struct {
	keys     []string // its path
	whole    bool
	children map[string]*ignored
}

// add takes a path as jq gives it, in the value that the expression ran on.
func (ig *ignored) add(path []rawjson.Value, in rawjson.Value) error {
	if len(path) == 0 {
		ig.whole = true
		return nil
	}
	step := path[0]
	index, isIndex := step.Int()
	switch {
	case step.IsObject():
		return ig.addSlice(path, childAt(in, ig.keys))
	case isIndex && index < 0:
		step = rawjson.Int(int64(childAt(in, ig.keys).Len()) + index)
	}
	return ig.child(asText(step)).add(path[1:], in)
}

// addSlice takes a path that begins with a slice of a value.
func (ig *ignored) addSlice(path []rawjson.Value, of rawjson.Value) error {
	if of.IsString() || len(path) > 1 {
		return errors.New("a slice can only be of an array, and at the end of a path; check a text that changes with expect")
	}
	bound := func(name string, absent int) int {
		n, given := path[0].Get(name).Int()
		switch {
		case !given:
			return absent
		case n < 0:
			return max(of.Len()+int(n), 0)
		}
		return min(int(n), of.Len())
	}
	for i, end := bound("start", 0), bound("end", of.Len()); i < end; i++ {
		ig.child(strconv.Itoa(i)).whole = true
	}
	return nil
}

func (ig *ignored) child(key string) *ignored {
	if ig.children == nil {
		ig.children = map[string]*ignored{}
	}
	if ig.children[key] == nil {
		ig.children[key] = &ignored{keys: append(slices.Clip(ig.keys), key)}
	}
	return ig.children[key]
}

// at returns the tree for the value at a path. It is nil if nothing there is ignored.
func (ig *ignored) at(keys ...string) *ignored {
	for _, key := range keys {
		if ig == nil || ig.whole {
			break
		}
		ig = ig.children[key]
	}
	return ig
}

// addCopies also ignores what a text block repeats of structuredContent. Most SDKs send both. Python's put a value
// that is no object under "result", and give each item of a list its own block.
func (ig *ignored) addCopies(expanded rawjson.Value) {
	structured := expanded.Get("structuredContent")
	if ig.at("structuredContent") == nil || ig.whole {
		return
	}
	wrapped := structured.Get("result")
	items := slices.Collect(wrapped.Elements())
	for i, block := range slices.Collect(expanded.Get("content").Elements()) {
		text, index := block.Get("text"), strconv.Itoa(i)
		says := func(v rawjson.Value) bool {
			return v.Exists() && (text.Equal(v) || text.IsString() && text.Text() == v.String())
		}
		var same *ignored
		switch {
		case says(structured):
			same = ig.at("structuredContent")
		case says(wrapped):
			same = ig.at("structuredContent", "result")
		case i < len(items) && says(items[i]):
			same = ig.at("structuredContent", "result", index)
		}
		if same != nil {
			ig.child("content").child(index).child("text").merge(same)
		}
	}
}

func (ig *ignored) merge(other *ignored) {
	ig.whole = ig.whole || other.whole
	for key, child := range other.children {
		ig.child(key).merge(child)
	}
}

// placeholder keeps the position of an ignored element.
const placeholder = `"(ignored)"`

// remove returns a value without the ignored members. JSON text stays text.
func (ig *ignored) remove(v rawjson.Value) rawjson.Value {
	if ig == nil {
		return v
	}
	if inner := v.Embedded(); inner.Exists() {
		return rawjson.String(ig.remove(inner).Compact().String())
	}
	return mapChildren(v, func(key string, child rawjson.Value) rawjson.Value {
		switch place := ig.children[key]; {
		case place == nil || !place.whole:
			return place.remove(child)
		case v.IsArray():
			return rawjson.Value(placeholder)
		}
		return nil
	})
}

func childAt(v rawjson.Value, keys []string) rawjson.Value {
	for _, key := range keys {
		if !v.IsArray() {
			v = v.Get(key)
			continue
		}
		index, err := strconv.Atoi(key)
		if err != nil || index < 0 || index >= v.Len() {
			return nil
		}
		v = slices.Collect(v.Elements())[index]
	}
	return v
}
