package sample

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"mcpscope/internal/schema"
	"mcpscope/internal/wire/rawjson"
)

// maxChoices bounds the branches of a union, and the values of an enum, that are tried in one place.
const maxChoices = 100

// slot is what the schemas that apply to one place allow there.
type slot struct{ choices []*choice }

// choice is one branch of a slot, with one type.
type choice struct {
	node     *schema.Node
	kind     string   // the type
	words    []string // of the property's name
	readOnly bool     // its tool is
	required []string

	plain                   rawjson.Value
	makingPlain, hasNoPlain bool
	edges, valid            []rawjson.Value // of a choice that is no container; made on first use
	extraKeys               []string
	members                 map[string]*slot
}

// slot returns the same slot for the same schemas, so that a recursive schema has a finite number of them.
func (g *Generator) slot(name string, schemas ...rawjson.Value) *slot {
	schemas = slices.DeleteFunc(slices.Clone(schemas), func(s rawjson.Value) bool { return !s.Exists() })
	key := name
	for _, s := range schemas {
		key += fmt.Sprintf(" %p", &s[0])
	}
	if known := g.slots[key]; known != nil {
		return known
	}
	s := &slot{}
	g.slots[key] = s
	var nulls []*choice
	for _, node := range g.reader.Alternatives(schemas...) {
		for _, kind := range kindsOf(node) {
			if len(s.choices)+len(nulls) == maxChoices || !g.step() {
				g.cut = true
				break
			}
			c := &choice{node: node, kind: kind, words: wordsOf(name), readOnly: g.readOnly, required: requiredOf(node)}
			if kind == "null" {
				nulls = append(nulls, c)
			} else {
				s.choices = append(s.choices, c)
			}
		}
	}
	s.choices = append(s.choices, nulls...)
	return s
}

func kindsOf(node *schema.Node) []string {
	switch {
	case !slices.Contains(node.Types(), schema.Any):
		return node.Types()
	case len(node.Required) > 0:
		return []string{"object"}
	}
	return []string{"string", "number", "boolean", "array", "object", "null"}
}

// requiredOf keeps the order of the properties. Names that are only required follow.
func requiredOf(node *schema.Node) []string {
	names := slices.DeleteFunc(slices.Clone(node.Names), func(name string) bool { return !node.Required[name] })
	for _, name := range slices.Sorted(maps.Keys(node.Required)) {
		if node.Properties[name] == nil {
			names = append(names, name)
		}
	}
	return names
}

// wordsOf splits a name in any of the usual spellings into words in lower case.
func wordsOf(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}

func (c *choice) named(words ...string) bool {
	return slices.ContainsFunc(c.words, func(word string) bool { return slices.Contains(words, word) })
}

func (c *choice) isContainer() bool {
	return len(c.node.Values) == 0 && (c.kind == "object" || c.kind == "array")
}

// counts returns the tightest values of a pair of keywords such as minLength and maxLength. most is -1 without a bound.
func (c *choice) counts(of string) (least, most int) {
	const ceiling = 1 << 30
	most = -1
	for _, v := range c.node.All("min" + of) {
		if n, ok := v.Float(); ok {
			least = max(least, int(min(n, ceiling)))
		}
	}
	for _, v := range c.node.All("max" + of) {
		if n, ok := v.Float(); ok && (most < 0 || n < float64(most)) {
			most = int(min(n, ceiling))
		}
	}
	return least, most
}

// plainOf returns the most ordinary value of a slot. It is absent if none can be made.
func (g *Generator) plainOf(s *slot, depth int) rawjson.Value {
	for _, c := range s.choices {
		if value := g.plainChoice(c, depth); value.Exists() {
			return value
		}
	}
	return nil
}

func (g *Generator) plainChoice(c *choice, depth int) rawjson.Value {
	if c.plain.Exists() || c.hasNoPlain {
		return c.plain
	}
	if c.makingPlain || depth > maxDepth || !g.step() {
		g.cycles++
		return nil
	}
	cycles := g.cycles
	c.makingPlain = true
	defer func() { c.makingPlain = false }()
	var value rawjson.Value
	switch {
	case !c.isContainer():
		if valid := g.validLeaves(c); len(valid) > 0 {
			value = valid[0]
		}
	case c.kind == "object":
		value = g.plainObject(c, depth)
	default:
		value = g.plainArray(c, depth)
	}
	if len(value) <= maxValueBytes {
		c.plain = value
	}
	c.hasNoPlain = !c.plain.Exists() && g.cycles == cycles
	g.steps += len(value) / 64
	return c.plain
}

// match returns the choice that a value was most likely made from, or nil if it has the type of none.
func (g *Generator) match(s *slot, value rawjson.Value) (best *choice) {
	const wrongConstant = 1000
	bestMisses := 0
	for _, c := range s.choices {
		if !value.Exists() || !schema.Covers(c.kind, schema.TypeOf(value)) {
			continue
		}
		misses := 0
		if !c.lists(value) {
			misses = wrongConstant
		}
		for _, name := range c.required {
			if !value.Get(name).Exists() {
				misses++
			}
		}
		for name, member := range value.Members() {
			if c.node.Properties[name] == nil {
				misses++
			} else if !slices.ContainsFunc(g.member(c, name).choices, func(m *choice) bool { return m.lists(member) }) {
				misses += wrongConstant
			}
		}
		if best == nil || misses < bestMisses {
			best, bestMisses = c, misses
		}
	}
	return best
}

// lists reports whether the choice has no list of values, or has this one in it.
func (c *choice) lists(value rawjson.Value) bool {
	return len(c.node.Values) == 0 || slices.ContainsFunc(c.node.Values, func(k schema.Constant) bool { return k.Value.Equal(value) })
}
