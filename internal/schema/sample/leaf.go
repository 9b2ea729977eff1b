package sample

import (
	"slices"

	"mcpscope/internal/schema"
	"mcpscope/internal/wire/rawjson"
)

var null = rawjson.Value("null")

// leaves returns the values to try for a choice that is no container, valid or not. The ordinary ones come first.
func (g *Generator) leaves(c *choice) []rawjson.Value {
	if c.edges != nil {
		return c.edges
	}
	switch {
	case len(c.node.Values) > 0:
		c.edges = g.constants(c)
	case c.kind == "string":
		c.edges = g.strings(c)
	case c.kind == "integer" || c.kind == "number":
		c.edges = numbers(c)
	case c.kind == "boolean":
		c.edges = []rawjson.Value{rawjson.Bool(false), rawjson.Bool(true)}
	default:
		c.edges = []rawjson.Value{null}
	}
	c.edges = distinct(c.edges)
	return c.edges
}

// validLeaves returns the leaves that the choice's own keywords allow.
func (g *Generator) validLeaves(c *choice) []rawjson.Value {
	if c.valid == nil {
		c.valid = slices.DeleteFunc(slices.Clone(g.leaves(c)), func(v rawjson.Value) bool { return !g.fits(c, v) })
	}
	return c.valid
}

// fits checks a value against the keywords that need no other schema.
func (g *Generator) fits(c *choice, value rawjson.Value) bool {
	if !schema.Covers(c.kind, schema.TypeOf(value)) || !c.lists(value) {
		return false
	}
	var rules []rawjson.Value
	for _, keyword := range []string{"minLength", "maxLength", "pattern", "format", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"} {
		for _, v := range c.node.All(keyword) {
			if v.Exists() {
				rules = append(rules, rawjson.Object(rawjson.M(keyword, v)))
			}
		}
	}
	if len(rules) == 0 {
		return true
	}
	faults, checked := g.validate(rawjson.Object(rawjson.M("allOf", rawjson.Array(rules...))), value)
	return checked && len(faults) == 0
}

// constants returns the values of an enum, and some that it lacks. Of a long one it takes the start and the end.
func (g *Generator) constants(c *choice) (values []rawjson.Value) {
	for _, constant := range c.node.Values {
		if schema.Covers(c.kind, schema.TypeOf(constant.Value)) {
			values = append(values, constant.Value.Compact())
		}
	}
	if len(values) > maxChoices {
		g.cut = true
		values = slices.Delete(values, maxChoices/2, len(values)-maxChoices/2)
	}
	switch c.kind {
	case "string":
		return append(values, rawjson.String(reservedHost))
	case "integer", "number":
		return append(values, rawjson.Int(987654))
	case "boolean":
		return append(values, rawjson.Bool(false), rawjson.Bool(true))
	}
	return append(values, rawjson.Value(map[string]string{"object": "{}", "array": "[]", "null": "null"}[c.kind]))
}

// otherTypes returns a value of each type that a slot does not allow.
func otherTypes(s *slot) []rawjson.Value {
	values := []rawjson.Value{null, rawjson.String(plainText), rawjson.Int(1), rawjson.Bool(true), rawjson.Array(), rawjson.Object()}
	if slices.ContainsFunc(s.choices, func(c *choice) bool { return c.address() != "" }) {
		// A server that checks nothing could take "x" or 1 for an address.
		values[1], values[2] = rawjson.String(reservedHost), nil
	}
	if slices.ContainsFunc(s.choices, func(c *choice) bool { return c.address() == processAddress }) {
		values = values[1:2] // JavaScript takes null and [] for 0, and true for 1
	}
	return slices.DeleteFunc(values, func(v rawjson.Value) bool {
		return !v.Exists() || slices.ContainsFunc(s.choices, func(c *choice) bool { return schema.Covers(c.kind, schema.TypeOf(v)) })
	})
}

// distinct drops absent and repeated values.
func distinct(values []rawjson.Value) []rawjson.Value {
	seen := map[string]bool{"": true}
	return slices.DeleteFunc(values, func(v rawjson.Value) bool {
		repeated := seen[string(v)]
		seen[string(v)] = true
		return repeated
	})
}
