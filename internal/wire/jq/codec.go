package jq

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/itchyny/gojq"

	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// codec turns JSON into gojq's values and back. gojq's objects are Go maps, which have no order, so it remembers the order.
// gojq copies a map before it changes it, so a map that was decoded still stands for its text.
type codec struct {
	texts    map[unsafe.Pointer]rawjson.Value // of each decoded object, by its map
	keys     map[string]rankedKey             // each key, in the order of its first appearance
	literals map[string][]string              // the keys of each {…} in the expression, by setOf them
}

type rankedKey struct {
	text string // shared by all the objects that have the key
	rank int
}

func newCodec() *codec {
	return &codec{texts: map[unsafe.Pointer]rawjson.Value{}, keys: map[string]rankedKey{}, literals: map[string][]string{}}
}

func (c *codec) decode(v rawjson.Value) any {
	cursor := rawjson.NewCursor(v.Compact())
	return c.decodeAt(&cursor)
}

func (c *codec) decodeAt(cursor *rawjson.Cursor) any {
	start := cursor.Rest()
	switch start.Kind() {
	case rawjson.ObjectKind:
		object := map[string]any{}
		for cursor.Next() {
			key := c.key(cursor.Key().TextBytes())
			object[key] = c.decodeAt(cursor)
		}
		if len(object) > 1 {
			c.texts[reflect.ValueOf(object).UnsafePointer()] = start[:len(start)-len(cursor.Rest())]
		}
		return object
	case rawjson.ArrayKind:
		array := []any{}
		for cursor.Next() {
			array = append(array, c.decodeAt(cursor))
		}
		return array
	case rawjson.StringKind:
		return cursor.Take().Text()
	case rawjson.NumberKind:
		return json.Number(cursor.Take())
	case rawjson.BoolKind:
		return cursor.Take().IsTrue()
	}
	cursor.Take()
	return nil
}

func (c *codec) key(text []byte) string {
	key, seen := c.keys[string(text)]
	if !seen {
		key = rankedKey{text: string(text), rank: len(c.keys)}
		c.keys[key.text] = key
	}
	return key.text
}

// encoder writes one value.
type encoder struct {
	*codec
	out    []byte
	bounds bounds
}

func (e *encoder) encode(v any, depth int) *limit.Error {
	// A value can share its parts, and so be far larger as text than in memory.
	if int64(len(e.out)) > e.bounds.OutputBytes {
		return e.bounds.pastOutput()
	}
	if most := limit.Default().JSONDepth; depth > most {
		return pastDepth(most)
	}
	switch v := v.(type) {
	case map[string]any:
		return e.encodeObject(v, depth)
	case []any:
		e.out = append(e.out, '[')
		for i, element := range v {
			if i > 0 {
				e.out = append(e.out, ',')
			}
			if err := e.encode(element, depth+1); err != nil {
				return err
			}
		}
		e.out = append(e.out, ']')
	case string:
		e.out = append(e.out, rawjson.String(v)...)
	default:
		text, _ := gojq.Marshal(v) // it never fails
		e.out = append(e.out, text...)
	}
	return nil
}

func (e *encoder) encodeObject(object map[string]any, depth int) *limit.Error {
	if text, unchanged := e.texts[reflect.ValueOf(object).UnsafePointer()]; unchanged {
		e.out = append(e.out, text...)
		return nil
	}
	e.out = append(e.out, '{')
	for i, key := range e.order(object) {
		if i > 0 {
			e.out = append(e.out, ',')
		}
		e.out = append(append(e.out, rawjson.String(key)...), ':')
		if err := e.encode(object[key], depth+1); err != nil {
			return err
		}
	}
	e.out = append(e.out, '}')
	return nil
}

// order returns the keys of an object that the expression made: as the expression wrote them, or else as they first
// appear in the input, with new ones last.
func (c *codec) order(object map[string]any) []string {
	keys := slices.Sorted(maps.Keys(object))
	if written, ok := c.literals[setOf(keys)]; ok && len(written) == len(keys) {
		return written
	}
	rank := func(text string) int {
		if key, seen := c.keys[text]; seen {
			return key.rank
		}
		return len(c.keys)
	}
	slices.SortStableFunc(keys, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
	return keys
}

// setOf joins sorted keys with a byte that is in no UTF-8 text.
func setOf(sorted []string) string { return strings.Join(sorted, "\xff") }

// learnLiterals notes the keys of each {…} in a query. gojq has no visitor for its tree.
func (c *codec) learnLiterals(query *gojq.Query) {
	var visit func(node reflect.Value)
	visit = func(node reflect.Value) {
		switch node.Kind() {
		case reflect.Pointer:
			if object, ok := reflect.TypeAssert[*gojq.Object](node); ok && object != nil {
				c.learnLiteral(object)
			}
			visit(node.Elem())
		case reflect.Struct:
			for field, value := range node.Fields() {
				if field.IsExported() {
					visit(value)
				}
			}
		case reflect.Slice:
			for i := range node.Len() {
				visit(node.Index(i))
			}
		}
	}
	visit(reflect.ValueOf(query))
}

func (c *codec) learnLiteral(object *gojq.Object) {
	var keys []string
	for _, member := range object.KeyVals {
		key := strings.TrimPrefix(member.Key, "$")
		if member.KeyString != nil {
			key = member.KeyString.Str
		}
		if key == "" || slices.Contains(keys, key) {
			return // a computed key, or one that is there twice
		}
		keys = append(keys, key)
	}
	if len(keys) > 1 {
		c.literals[setOf(slices.Sorted(slices.Values(keys)))] = keys
	}
}

func (c *codec) fromJSON(v any, _ []any) any {
	text, ok := v.(string)
	if !ok {
		return fmt.Errorf("fromjson needs a string, but got: %s (%s)", gojq.TypeOf(v), gojq.Preview(v))
	}
	value, err := rawjson.Parse([]byte(text), 0)
	if err != nil {
		return fmt.Errorf("fromjson: the string %s is not JSON: %w", gojq.Preview(v), err)
	}
	return c.decode(value)
}

func (c *codec) toJSON(v any, _ []any) any {
	// The text is not output yet, so only the bound on memory applies.
	e := encoder{codec: c, bounds: bounds{OutputBytes: 1 << 62}}
	if err := e.encode(v, 0); err != nil {
		return err
	}
	return string(e.out)
}
