package form

import (
	"maps"
	"slices"

	"mcpscope/internal/schema"
	"mcpscope/internal/wire/rawjson"
)

const (
	maxWork       = 500_000 // keywords, properties and options read for one form
	maxMergeDepth = 32
	maxBranches   = 64
)

// node is a schema with its $ref, allOf and "or null" folded in. Of two values for one keyword the
// outer wins, so a reference keeps its own description.
type node struct {
	keywords   map[string]rawjson.Value
	keys       []string
	properties map[string][]rawjson.Value
	required   map[string]bool
	refs       []string // the pointers that were followed
	types      []string // without null
	nullable   bool
	options    []constant
	union      []rawjson.Value // the alternatives, without null
	opaque     bool            // it cannot be drawn
	branches   []*node         // union, resolved when first needed
}

// constant is a value of an enum.
type constant struct {
	value rawjson.Value
	label string
}

// resolver makes the nodes of one schema.
type resolver struct {
	root    rawjson.Value
	work    int
	nodes   map[*byte]*node // by where the schema's text starts
	objects map[*byte]map[string]rawjson.Value
}

func (r *resolver) members(v rawjson.Value) map[string]rawjson.Value {
	if !v.IsObject() {
		return nil
	}
	if r.objects[&v[0]] == nil {
		r.objects[&v[0]] = maps.Collect(v.Members())
	}
	return r.objects[&v[0]]
}

func (r *resolver) lookup(pointer string) rawjson.Value {
	v := r.root
	for _, key := range schema.Keys(pointer) {
		if v.IsArray() {
			elements := slices.Collect(v.Elements())
			i, ok := rawjson.Value(key).Int()
			if r.work += len(elements); !ok || i < 0 || i >= int64(len(elements)) {
				return nil
			}
			v = elements[i]
		} else {
			v = r.members(v)[key]
		}
	}
	return v
}

// resolve makes the node for a value that all the parts apply to.
func (r *resolver) resolve(parts ...rawjson.Value) *node {
	single := len(parts) == 1 && parts[0].Exists()
	if single && r.nodes[&parts[0][0]] != nil {
		return r.nodes[&parts[0][0]]
	}
	n := &node{keywords: map[string]rawjson.Value{}, properties: map[string][]rawjson.Value{}, required: map[string]bool{}}
	for _, part := range parts {
		r.merge(n, part, 0)
	}
	if single {
		r.nodes[&parts[0][0]] = n
	}
	return n
}

func (r *resolver) merge(n *node, v rawjson.Value, depth int) {
	m := r.members(v)
	if r.work += 1 + len(m) + len(v)/1024; r.work > maxWork || depth > maxMergeDepth {
		n.opaque = true
		return
	}
	for keyword, value := range m {
		if n.keywords[keyword] == nil {
			n.keywords[keyword] = value
		}
	}
	r.mergeType(n, m)
	r.mergeEnum(n, m)
	if ref := m["$ref"]; ref.IsString() {
		pointer, local := schema.RefPointer(ref.Text())
		if target := r.lookup(pointer); !local || !target.Exists() {
			n.opaque = true
		} else if !slices.Contains(n.refs, pointer) {
			n.refs = append(n.refs, pointer)
			r.merge(n, target, depth+1)
		}
	}
	for part := range m["allOf"].Elements() {
		r.merge(n, part, depth+1)
	}
	for key, property := range m["properties"].Members() {
		if r.work++; n.properties[key] == nil {
			n.keys = append(n.keys, key)
		}
		n.properties[key] = append(slices.Clip(n.properties[key]), property)
	}
	for _, key := range m["required"].Texts() {
		n.required[key] = true
	}
	r.mergeUnion(n, m["oneOf"], depth)
	r.mergeUnion(n, m["anyOf"], depth)
}

func (r *resolver) mergeType(n *node, m map[string]rawjson.Value) {
	types := m["type"].Texts()
	if m["type"].IsString() {
		types = []string{m["type"].Text()}
	}
	if len(types) == 0 || len(types) > 7 || len(n.types) == 1 {
		return
	}
	n.nullable = n.nullable || slices.Contains(types, "null") || m["nullable"].IsTrue()
	n.types = slices.DeleteFunc(types, func(t string) bool { return t == "null" })
}

func (r *resolver) mergeEnum(n *node, m map[string]rawjson.Value) {
	if value := m["const"]; value.Exists() {
		n.options = []constant{newConstant(value, m["title"].Text())}
		return
	}
	if !m["enum"].IsArray() || len(n.options) == 1 {
		return
	}
	n.options = nil
	labels := m["enumNames"].Texts()
	for value := range m["enum"].Elements() {
		label := ""
		if i := len(n.options); i < len(labels) {
			label = labels[i]
		}
		n.options = append(n.options, newConstant(value, label))
	}
	r.work += len(n.options)
}

func newConstant(value rawjson.Value, label string) constant {
	if label == "" {
		label = readable(value)
	}
	return constant{canonical(value), label}
}

func (r *resolver) mergeUnion(n *node, union rawjson.Value, depth int) {
	var rest []rawjson.Value
	var options []constant
	allConstant, shaped := true, false
	for branch := range union.Elements() {
		probe := r.resolve()
		if r.merge(probe, branch, depth+1); r.work > maxWork {
			n.opaque = true
			return
		}
		// Zod writes "or undefined" as a branch that nothing matches.
		if not := probe.keywords["not"]; len(probe.keywords) == 1 && not.IsObject() && not.Len() == 0 {
			continue
		}
		if probe.keywords["type"].Text() == "null" {
			n.nullable = true
			continue
		}
		if title := probe.keywords["title"].Text(); title != "" && len(probe.options) == 1 {
			probe.options[0].label = title
		}
		rest, options = append(rest, branch), append(options, probe.options...)
		allConstant = allConstant && len(probe.options) > 0
		shaped = shaped || probe.kind() != "" || probe.opaque || len(probe.types)+len(probe.union)+len(probe.options) > 0
	}
	switch {
	case len(rest) == 1:
		r.merge(n, rest[0], depth+1)
	case len(rest) > 1 && allConstant:
		n.options = options
	case len(rest) > maxBranches:
		n.opaque = true
	case shaped: // alternatives that only constrain, such as "a or b is required", change no field
		n.union = rest
	}
}

// alternatives returns a node for each branch of a union or of a list of types, with what the
// branches share.
func (r *resolver) alternatives(n *node) []*node {
	if n.branches != nil {
		return n.branches
	}
	union := n.union
	if len(union) == 0 && len(n.types) > 1 {
		for _, name := range n.types {
			union = append(union, rawjson.Object(rawjson.M("type", rawjson.String(name))))
		}
	}
	for _, part := range union {
		if r.work += len(n.keywords) + len(n.keys); r.work > maxWork {
			n.branches = nil
			break
		}
		branch := &node{
			keywords: maps.Clone(n.keywords), keys: slices.Clip(n.keys), types: n.types,
			properties: maps.Clone(n.properties), required: maps.Clone(n.required),
		}
		for _, own := range []string{"title", "description", "default"} {
			delete(branch.keywords, own)
		}
		r.merge(branch, part, 0)
		branch.nullable = false
		n.branches = append(n.branches, branch)
	}
	return n.branches
}

// kind returns the one type of n's values, declared or evident, or "".
func (n *node) kind() string {
	switch {
	case len(n.types) == 1:
		return n.types[0]
	case len(n.types) > 1:
		return ""
	case n.keywords["properties"].IsObject() || n.keywords["additionalProperties"].IsObject():
		return "object"
	case n.keywords["items"].Exists():
		return "array"
	}
	return ""
}

// extras returns the schema of the properties that n does not name.
func (n *node) extras() rawjson.Value {
	extras, patterns := n.keywords["additionalProperties"], n.keywords["patternProperties"]
	for _, byPattern := range patterns.Members() {
		if patterns.Len() == 1 && !extras.IsObject() {
			return byPattern
		}
		return rawjson.Bool(true)
	}
	return extras
}

// canonical spells equal strings alike, and drops white space.
func canonical(v rawjson.Value) rawjson.Value {
	if v.IsString() && typable(v.Text()) {
		return rawjson.String(v.Text())
	}
	return v.Compact()
}
