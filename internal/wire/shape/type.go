// Package shape holds what each revision's schema says of a server's messages, as tables, and finds
// where a message departs from them. It knows nothing of rules or clients.
package shape

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize/english"

	"mcpscope/internal/wire/rawjson"
)

// Type is what a value must be. Types are shared: do not change one.
type Type struct {
	// Name is that of an object in the specification's schema. An object without one is named after its field.
	Name  string
	Kinds []rawjson.Kind // nil allows any

	Values   []string // all that a string may be
	Format   Format
	NotEmpty bool

	Integer bool
	Range   *Range

	Fields   []Field
	Closed   bool  // an object has no other members than its Fields
	Each     *Type // of an array's elements, or of an object's members
	MaxItems int

	// Variants are the types that a union stands for. pick returns the one that a value is meant to be.
	Variants []*Type
	pick     func(rest rawjson.Value) *Type
	// Since is set on a variant that came with a later revision than the table's.
	Since string
}

// Range bounds a number, with both ends allowed.
type Range struct{ Min, Max float64 }

// Field is a member of an object.
type Field struct {
	Name     string
	Type     *Type
	Required bool
	// Since is set if the field came with a later revision than the table's. The table's own revision allows
	// any value there, but clients read it by the newest schema that they know.
	Since string
}

// String says what the type allows, in words for a sentence.
func (t *Type) String() string {
	switch {
	case len(t.Values) > 0:
		quoted := make([]string, len(t.Values))
		for i, value := range t.Values {
			quoted[i] = strconv.Quote(value)
		}
		return english.WordSeries(quoted, "or")
	case t.Format != "":
		return string(t.Format)
	case t.NotEmpty:
		return "a string that is not empty"
	case t.MaxItems > 0:
		return fmt.Sprintf("an array of at most %d elements", t.MaxItems)
	case t.Kinds == nil:
		return "a value"
	}
	names := make([]string, len(t.Kinds))
	for i, kind := range t.Kinds {
		names[i] = t.kindInWords(kind)
	}
	return english.WordSeries(names, "or")
}

func (t *Type) kindInWords(kind rawjson.Kind) string {
	name := "a " + string(kind)
	switch {
	case kind == rawjson.NullKind:
		return "null"
	case kind == rawjson.BoolKind:
		return "true or false"
	case kind == rawjson.ObjectKind || kind == rawjson.ArrayKind:
		return "an " + string(kind)
	case kind != rawjson.NumberKind:
		return name
	case t.Integer:
		name = "an integer"
	}
	switch {
	case t.Range == nil:
		return name
	case t.Range.Max == unbounded:
		return fmt.Sprintf("%s of %v or more", name, t.Range.Min)
	}
	return fmt.Sprintf("%s from %v to %v", name, t.Range.Min, t.Range.Max)
}

// Allows reports whether a value may be of a kind.
func (t *Type) Allows(kind rawjson.Kind) bool {
	return t.Kinds == nil || slices.Contains(t.Kinds, kind)
}

// RequiredNames returns the fields that an object must have, in words for a sentence, or "".
func (t *Type) RequiredNames() string {
	var names []string
	for _, f := range t.Fields {
		if f.Required {
			names = append(names, f.Name)
		}
	}
	return english.WordSeries(names, "and")
}
