package contract

import (
	"maps"
	"slices"

	"mcpscope/internal/schema"
	"mcpscope/internal/wire/rawjson"
)

// shape is one alternative of a schema, with its references and allOf worked in. Generators spell
// one meaning in many ways, such as a nullable string as a list of types or as anyOf.
type shape struct {
	kind     string // a JSON Schema type, or "" for any
	limited  bool   // to values
	values   []rawjson.Value
	keywords map[string]rawjson.Value
}

const (
	maxShapes   = 2000
	maxRefDepth = 32
)

// document is a schema with the allowance of work that comparing it may take.
type document struct {
	root  rawjson.Value
	steps *int
}

func (d document) resolve(ref string) (rawjson.Value, bool) {
	pointer, local := schema.RefPointer(ref)
	if !local {
		return nil, false
	}
	node := schema.At(d.root, pointer)
	return node, node.Exists()
}

// shapes returns a schema's alternatives: none for false, and one of any kind for true or no schema.
func (d document) shapes(node rawjson.Value, depth int) []shape {
	if *d.steps--; node.IsFalse() || *d.steps < 0 {
		return nil
	}
	own := maps.Collect(node.Members())
	take := func(key string) rawjson.Value {
		defer delete(own, key)
		return own[key]
	}
	var parts [][]shape
	if target, ok := d.resolve(own["$ref"].Text()); ok && own["$ref"].Exists() {
		if take("$ref"); depth < maxRefDepth {
			parts = append(parts, d.shapes(target, depth+1))
		}
	}
	for part := range take("allOf").Elements() {
		parts = append(parts, d.shapes(part, depth))
	}
	for _, key := range []string{"anyOf", "oneOf"} {
		if alternatives := take(key); alternatives.Len() > 0 {
			var all []shape
			for alternative := range alternatives.Elements() {
				all = append(all, d.shapes(alternative, depth)...)
			}
			parts = append(parts, joinChoices(all))
		}
	}
	if values := take("enum"); values.IsArray() {
		parts = append(parts, choices(slices.Collect(values.Elements())))
	}
	if value := take("const"); value.Exists() {
		parts = append(parts, choices([]rawjson.Value{value}))
	}
	declared := take("type")
	kinds := declared.Texts()
	if len(kinds) == 0 {
		kinds = []string{declared.Text()}
	}
	if kinds[0] == "" && own["properties"].Exists() {
		kinds[0] = "object"
	}
	if take("nullable").IsTrue() && kinds[0] != "" {
		kinds = append(kinds, "null")
	}
	var result []shape
	for _, kind := range kinds {
		result = append(result, shape{kind: kind, keywords: own})
	}
	for _, part := range parts {
		result = d.intersect(result, part)
	}
	return result
}

func choices(values []rawjson.Value) []shape {
	var all []shape
	for _, value := range values {
		kind := string(value.Kind())
		if _, whole := value.Int(); whole {
			kind = "integer"
		}
		all = append(all, shape{kind: kind, limited: true, values: []rawjson.Value{value}})
	}
	return joinChoices(all)
}

// joinChoices makes one shape of the fixed values of each kind.
func joinChoices(all []shape) []shape {
	var joined []shape
	at := map[string]int{}
	for _, s := range all {
		if i, known := at[s.kind]; known && s.limited {
			joined[i].values = append(joined[i].values, s.values...)
			continue
		}
		if s.limited {
			at[s.kind], s.values = len(joined), slices.Clone(s.values)
		}
		joined = append(joined, s)
	}
	return joined
}

// covers reports whether every value of one kind is of another.
func covers(wide, narrow string) bool {
	return wide == "" || wide == narrow || wide == "number" && narrow == "integer"
}

func (d document) intersect(these, those []shape) []shape {
	var both []shape
	for _, a := range these {
		for _, b := range those {
			if *d.steps--; *d.steps < 0 || len(both) >= maxShapes {
				*d.steps = -1
				return nil
			}
			if covers(a.kind, b.kind) || covers(b.kind, a.kind) {
				both = append(both, merge(a, b))
			}
		}
	}
	return both
}

func merge(a, b shape) shape {
	m := shape{kind: a.kind, limited: a.limited || b.limited, values: a.values, keywords: map[string]rawjson.Value{}}
	if covers(a.kind, b.kind) {
		m.kind = b.kind
	}
	if !a.limited {
		m.values = b.values
	} else if b.limited {
		m.values = without(a.values, without(a.values, b.values))
	}
	maps.Copy(m.keywords, b.keywords)
	for key, value := range a.keywords {
		switch other := m.keywords[key]; key {
		case "required":
			value = rawjson.Strings(append(value.Texts(), other.Texts()...))
		case "properties":
			for name, property := range other.Members() {
				if mine := value.Get(name); mine.Exists() {
					property = rawjson.Object(rawjson.M("allOf", rawjson.Array(mine, property)))
				}
				value = value.With(name, property)
			}
		}
		m.keywords[key] = value
	}
	return m
}

// without returns the values that are not among others.
func without(values, others []rawjson.Value) []rawjson.Value {
	known := map[string]bool{}
	for _, other := range others {
		known[other.Canonical()] = true
	}
	return slices.DeleteFunc(slices.Clone(values), func(v rawjson.Value) bool { return known[v.Canonical()] })
}
