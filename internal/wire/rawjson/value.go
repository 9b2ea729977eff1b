// Package rawjson reads and builds JSON without decoding it, so that key order, the digits of a
// number and unknown fields survive. Keys match by exact case, unlike in encoding/json.
package rawjson

import (
	"bytes"
	"encoding/json"
	"iter"
	"strconv"
	"unicode/utf8"
)

// Value is the text of one valid JSON value with no white space around it. The nil Value is
// "absent". Methods accept any kind and give a zero result for the wrong one, so reads can be
// chained: v.Get("error").Get("message").Text(). Get one from Parse or from the builders.
type Value []byte

// Kind is a JSON type, by its name in JSON Schema.
type Kind string

const (
	Absent     Kind = "absent"
	NullKind   Kind = "null"
	BoolKind   Kind = "boolean"
	NumberKind Kind = "number"
	StringKind Kind = "string"
	ArrayKind  Kind = "array"
	ObjectKind Kind = "object"
)

func (v Value) Kind() Kind {
	if len(v) == 0 {
		return Absent
	}
	switch v[0] {
	case '{':
		return ObjectKind
	case '[':
		return ArrayKind
	case '"':
		return StringKind
	case 't', 'f':
		return BoolKind
	case 'n':
		return NullKind
	}
	return NumberKind
}

// Exists reports whether v is present; null is.
func (v Value) Exists() bool { return len(v) > 0 }

func (v Value) IsObject() bool { return len(v) > 0 && v[0] == '{' }
func (v Value) IsArray() bool  { return len(v) > 0 && v[0] == '[' }
func (v Value) IsString() bool { return len(v) > 1 && v[0] == '"' }
func (v Value) IsNull() bool   { return len(v) > 0 && v[0] == 'n' }
func (v Value) IsTrue() bool   { return len(v) > 0 && v[0] == 't' }
func (v Value) IsFalse() bool  { return len(v) > 0 && v[0] == 'f' }

// String returns v's JSON text.
func (v Value) String() string { return string(v) }

// Text returns the content of a string.
func (v Value) Text() string { return string(v.TextBytes()) }

// TextBytes is Text without a copy where the string has no escapes. Do not change the result.
func (v Value) TextBytes() []byte {
	if !v.IsString() {
		return nil
	}
	inner := v[1 : len(v)-1 : len(v)-1]
	if bytes.IndexByte(inner, '\\') < 0 && utf8.Valid(inner) {
		return inner
	}
	return unescape(inner)
}

// MaxTextLevels is how often a reader follows JSON text inside JSON text. Each level decodes its text again.
const MaxTextLevels = 3

// Embedded returns the object or array that a string holds as JSON text. It is absent for any other value.
func (v Value) Embedded() Value {
	start, _ := v.TextStart(64)
	if !startsContainer(start) {
		return nil
	}
	return Container(v.TextBytes())
}

// Container returns the object or array that a text is. It is absent for any other text.
func Container(text []byte) Value {
	if !startsContainer(text) {
		return nil
	}
	v, _ := Parse(text, 0)
	return v
}

func startsContainer(text []byte) bool {
	i := skipSpace(text, 0)
	return i < len(text) && (text[i] == '{' || text[i] == '[')
}

// Int returns a number that is written as an integer.
func (v Value) Int() (int64, bool) {
	if v.Kind() != NumberKind {
		return 0, false
	}
	n, err := strconv.ParseInt(string(v), 10, 64)
	return n, err == nil
}

// Float returns a number.
func (v Value) Float() (float64, bool) {
	if v.Kind() != NumberKind {
		return 0, false
	}
	f, err := strconv.ParseFloat(string(v), 64)
	return f, err == nil
}

// Get returns an object's member. Of two with one key the last wins, as in JavaScript.
func (v Value) Get(key string) Value {
	var found Value
	v.each(func(k, member Value) bool {
		if string(k.TextBytes()) == key {
			found = member
		}
		return true
	})
	return found
}

// Members iterates over an object's members in order.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		v.each(func(k, member Value) bool { return yield(k.Text(), member) })
	}
}

func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if !v.IsArray() {
			return
		}
		for i := skipSpace(v, 1); i < len(v) && v[i] != ']'; {
			end := skipValue(v, i)
			if !yield(v[i:end:end]) {
				return
			}
			i = skipSpace(v, skipSpace(v, end)+1)
		}
	}
}

// Texts returns the strings in an array.
func (v Value) Texts() []string {
	var texts []string
	for e := range v.Elements() {
		if e.IsString() {
			texts = append(texts, e.Text())
		}
	}
	return texts
}

// Len counts an array's elements or an object's members.
func (v Value) Len() int {
	n := 0
	for range v.Elements() {
		n++
	}
	v.each(func(_, _ Value) bool { n++; return true })
	return n
}

// MarshalJSON embeds v in encoding/json's output; an absent Value is null.
func (v Value) MarshalJSON() ([]byte, error) {
	if len(v) == 0 {
		return []byte("null"), nil
	}
	return v, nil
}

// UnmarshalJSON keeps a copy of the text.
func (v *Value) UnmarshalJSON(text []byte) error {
	*v = bytes.Clone(bytes.TrimSpace(text))
	return nil
}

// Compact returns v without white space between tokens. If it has none, the result shares its memory.
func (v Value) Compact() Value {
	if !v.hasSpace() {
		return v[:len(v):len(v)]
	}
	var b bytes.Buffer
	if json.Compact(&b, v) != nil {
		return v
	}
	return b.Bytes()
}

func (v Value) hasSpace() bool {
	for i := 0; i < len(v); i++ {
		if v[i] == '"' {
			i = skipString(v, i) - 1
		} else if isSpace(v[i]) {
			return true
		}
	}
	return false
}

// Indent returns v laid out with two spaces a level. Only white space changes.
func (v Value) Indent() Value {
	var b bytes.Buffer
	if json.Indent(&b, v, "", "  ") != nil {
		return v
	}
	return b.Bytes()
}

func (v Value) each(yield func(key, member Value) bool) {
	if !v.IsObject() {
		return
	}
	for i := skipSpace(v, 1); i < len(v) && v[i] == '"'; {
		keyEnd := skipString(v, i)
		start := skipSpace(v, skipSpace(v, keyEnd)+1)
		if start >= len(v) {
			return
		}
		end := skipValue(v, start)
		if !yield(v[i:keyEnd], v[start:end:end]) {
			return
		}
		i = skipSpace(v, skipSpace(v, end)+1)
	}
}

func skipString(text []byte, i int) int {
	// Most strings are short, and then a call of IndexByte costs more than the search.
	const short = 32
	if end := skipOrdinary(text[:min(len(text), i+1+short)], i+1); end < len(text) && text[end] == '"' {
		return end + 1
	}
	for i++; ; i++ {
		n := bytes.IndexByte(text[i:], '"')
		if n < 0 {
			return len(text)
		}
		i += n
		backslashes := 0
		for text[i-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return i + 1
		}
	}
}

// nests marks the bytes that matter to skipValue inside an array or an object.
var nests = [256]bool{'"': true, '{': true, '[': true, '}': true, ']': true}

func skipValue(text []byte, i int) int {
	for depth := 0; i < len(text); {
		if depth > 0 {
			for i < len(text)-1 && !nests[text[i]] {
				i++
			}
		}
		switch text[i] {
		case '"':
			i = skipString(text, i)
			if depth == 0 {
				return i
			}
			continue
		case '{', '[':
			depth++
		case '}', ']':
			if depth == 0 {
				return i
			}
			depth--
			if depth == 0 {
				return i + 1
			}
		case ',', ' ', '\n', '\r', '\t':
			if depth == 0 {
				return i
			}
		}
		i++
	}
	return i
}
