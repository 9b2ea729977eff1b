package sample

import (
	"math/rand/v2"
	"slices"
	"strings"

	"mcpscope/internal/wire/rawjson"
)

const (
	longArray   = 100
	maxElements = 2000
)

// tuple returns the schemas of the first elements, in either dialect.
func (c *choice) tuple() []rawjson.Value {
	if items := c.node.Keywords["items"]; items.IsArray() {
		return slices.Collect(items.Elements())
	}
	return slices.Collect(c.node.Keywords["prefixItems"].Elements())
}

// element returns the slot at an index. It has the array's name, since each of "urls" is a URL.
func (g *Generator) element(c *choice, index int) *slot {
	schemas := c.node.All("items")
	if tuple := c.tuple(); index < len(tuple) {
		schemas = tuple[index : index+1]
	} else if schemas[0].IsArray() {
		schemas = c.node.All("additionalItems")
	}
	if index == 0 {
		schemas = append(slices.Clone(schemas), c.node.Keywords["contains"])
	}
	return g.slot(strings.Join(c.words, "_"), schemas...)
}

// plainArray has an element where one is allowed, so that the empty array is an edge.
func (g *Generator) plainArray(c *choice, depth int) rawjson.Value {
	least, most := c.counts("Items")
	if length := max(least, len(c.tuple()), 1); most < 0 || length <= most {
		if array := g.array(c, length, c.unique(), depth); array.Exists() {
			return array
		}
	}
	return g.array(c, least, c.unique(), depth)
}

func (c *choice) unique() bool { return c.node.Keywords["uniqueItems"].IsTrue() }

// array returns an array of a length, or an absent value if there are not enough elements.
func (g *Generator) array(c *choice, length int, unique bool, depth int) rawjson.Value {
	const attempts = 30
	if length < 0 || length > maxElements {
		return nil
	}
	var elements []rawjson.Value
	size, seen, random := 0, map[string]bool{}, randomizer{g: g, random: rand.New(rand.NewPCG(0, 0))}
	for i := range length {
		s := g.element(c, i)
		element := g.plainOf(s, depth+1)
		for attempt := 0; unique && element.Exists() && seen[element.Canonical()]; attempt++ {
			if attempt == attempts || !g.step() {
				return nil
			}
			element = random.whole(s, depth+1)
		}
		size += len(element)
		if !element.Exists() || size > maxValueBytes {
			return nil
		}
		elements = append(elements, element)
		if unique {
			seen[element.Canonical()] = true
		}
	}
	return rawjson.Array(elements...)
}

// arrays returns the edges of an array as a whole.
func (g *Generator) arrays(c *choice, base rawjson.Value) []rawjson.Value {
	least, most := c.counts("Items")
	values := []rawjson.Value{base, rawjson.Array(), g.array(c, max(least, 2), false, 0), g.array(c, max(least, 3), true, 0)}
	for _, length := range []int{least, least - 1, most, most + 1, 2, longArray} {
		values = append(values, g.array(c, length, c.unique(), 0))
	}
	// Every value of an enum at once, and one element more than a closed tuple has.
	if s := g.element(c, len(c.tuple())); len(s.choices) == 1 && len(s.choices[0].node.Values) > 0 {
		values = append(values, rawjson.Array(g.validLeaves(s.choices[0])...))
	} else if len(s.choices) == 0 {
		values = append(values, rawjson.Array(append(slices.Collect(base.Elements()), rawjson.Int(1))...))
	}
	return values
}

// withElement returns an array with another element at an index. An absent one removes it.
func withElement(array rawjson.Value, index int, element rawjson.Value) rawjson.Value {
	elements := slices.Collect(array.Elements())
	if index >= len(elements) {
		return rawjson.Array(append(elements, element)...)
	}
	elements[index] = element
	return rawjson.Array(elements...)
}
