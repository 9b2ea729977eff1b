package rawjson

import (
	"bytes"
	"encoding/json"
	"strconv"
)

type Member struct {
	Key   string
	Value Value
}

func M(key string, value Value) Member { return Member{key, value} }

func String(s string) Value { return appendString(make([]byte, 0, len(s)+2), s) }

// Optional makes a string, or an absent Value for "".
func Optional(s string) Value {
	if s == "" {
		return nil
	}
	return String(s)
}

func Int(n int64) Value { return strconv.AppendInt(nil, n, 10) }
func Bool(b bool) Value { return strconv.AppendBool(nil, b) }

// Object makes an object of the members that are not absent.
func Object(members ...Member) Value {
	size := 2
	for _, m := range members {
		size += len(m.Key) + len(m.Value) + 4
	}
	out := append(make([]byte, 0, size), '{')
	for _, m := range members {
		if !m.Value.Exists() {
			continue
		}
		if len(out) > 1 {
			out = append(out, ',')
		}
		out = append(append(appendString(out, m.Key), ':'), m.Value...)
	}
	return append(out, '}')
}

// Array makes an array of the elements that are not absent.
func Array(elements ...Value) Value {
	out := []byte{'['}
	for _, e := range elements {
		if !e.Exists() {
			continue
		}
		if len(out) > 1 {
			out = append(out, ',')
		}
		out = append(out, e...)
	}
	return append(out, ']')
}

func Strings(texts []string) Value {
	elements := make([]Value, len(texts))
	for i, s := range texts {
		elements[i] = String(s)
	}
	return Array(elements...)
}

// Marshal is json.Marshal that leaves <, > and & as they are.
func Marshal(v any) (Value, error) {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return bytes.TrimSpace(b.Bytes()), err
}

// With returns a copy of the object in which key has the value: in its old place, or last.
// An absent value removes the key. Anything but an object counts as an empty one.
func (v Value) With(key string, value Value) Value {
	members := make([]Member, 0, 8) // on the stack
	for k, old := range v.Members() {
		if k == key {
			old, value = value, nil
		}
		members = append(members, Member{k, old})
	}
	return Object(append(members, Member{key, value})...)
}
