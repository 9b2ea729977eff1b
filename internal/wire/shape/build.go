package shape

import (
	"math"
	"slices"

	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

// The words in which the tables are written.

const unbounded = math.MaxFloat64

func of(kinds ...rawjson.Kind) *Type { return &Type{Kinds: kinds} }

func anything() *Type { return &Type{} }
func text() *Type     { return of(rawjson.StringKind) }
func boolean() *Type  { return of(rawjson.BoolKind) }
func number() *Type   { return of(rawjson.NumberKind) }

// integer allows an integer, and values of the other kinds.
func integer(or ...rawjson.Kind) *Type {
	return &Type{Kinds: append(or, rawjson.NumberKind), Integer: true}
}

func (t *Type) within(least, most float64) *Type {
	t.Range = &Range{least, most}
	return t
}

func oneOf(values ...string) *Type {
	t := text()
	t.Values = values
	return t
}

func formatted(format Format) *Type {
	t := text()
	t.Format = format
	return t
}

func name() *Type {
	t := text()
	t.NotEmpty = true
	return t
}

func arrayOf(each *Type) *Type { return &Type{Kinds: []rawjson.Kind{rawjson.ArrayKind}, Each: each} }
func mapOf(each *Type) *Type   { return &Type{Kinds: []rawjson.Kind{rawjson.ObjectKind}, Each: each} }

func object(fields ...Field) *Type { return named("", fields...) }

// named leaves out the fields that the revision does not have, which are zero.
func named(name string, fields ...Field) *Type {
	fields = slices.DeleteFunc(slices.Clone(fields), func(f Field) bool { return f.Name == "" })
	return &Type{Name: name, Kinds: []rawjson.Kind{rawjson.ObjectKind}, Fields: fields}
}

func (t *Type) closed() *Type {
	t.Closed = true
	return t
}

func required(name string, t *Type) Field { return Field{Name: name, Type: t, Required: true} }
func optional(name string, t *Type) Field { return Field{Name: name, Type: t} }

// only returns f, or no field.
func only(condition bool, f Field) Field {
	if !condition {
		return Field{}
	}
	return f
}

// union returns a type that is one of the variants. pick gets the text as in Cursor.Rest.
func union(pick func(rawjson.Value) *Type, variants ...*Type) *Type {
	return &Type{Name: variants[0].Name, Kinds: variants[0].Kinds, Variants: variants, pick: pick}
}

// tagged returns a union of objects that a string member tells apart. Each variant has that member as its first field.
func tagged(name string, variants ...*Type) *Type {
	tag, byValue := variants[0].Fields[0], map[string]*Type{}
	var values []string
	for _, variant := range variants {
		for _, value := range variant.Fields[0].Type.Values {
			byValue[value], values = variant, append(values, value)
		}
	}
	unknown := named(name, required(tag.Name, oneOf(values...)))
	t := union(func(rest rawjson.Value) *Type {
		if variant := byValue[string(rest.First(tag.Name).TextBytes())]; variant != nil {
			return variant
		}
		return unknown
	}, variants...)
	t.Name = name
	return t
}

// builder writes the tables of one revision. With the zero Revision they allow what any revision does.
type builder struct{ revision.Revision }

// handshake is true for a revision that is known to begin with initialize.
func (b builder) handshake() bool { return b.Name != "" && !b.Stateless }

// since returns a field that came with a revision.
func (b builder) since(name string, f Field) Field {
	if b.Name != "" && !b.AtLeast(name) {
		f.Since = name
	}
	return f
}

// newer returns a variant of a union that came with a revision.
func (b builder) newer(name string, variant *Type) *Type {
	if b.Name != "" && !b.AtLeast(name) {
		variant.Since = name
	}
	return variant
}
