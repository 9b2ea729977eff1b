package sample

import (
	"cmp"
	"iter"
	"slices"

	"mcpscope/internal/schema"
	"mcpscope/internal/wire/rawjson"
)

const (
	maxPlaces = 1000
	// maxAlike bounds the invalid values in one place that have one type and break one rule.
	maxAlike = 2
)

// anyIndex stands for each index of an array in a path.
const anyIndex = "*"

// place is where a value stands in some arguments.
type place struct {
	slot  *slot
	path  []string
	value rawjson.Value // absent if the arguments have none there
	// put returns the whole arguments with another value in this place. An absent one removes it.
	put func(rawjson.Value) rawjson.Value

	optional bool           // it is a property that the plain value lacks
	within   []*schema.Node // the containers around it
}

func (g *Generator) rootPlace(arguments rawjson.Value) place {
	return place{slot: g.root, value: arguments, put: func(v rawjson.Value) rawjson.Value { return v }}
}

func (p place) pointer() (pointer string) {
	for _, key := range p.path {
		pointer = schema.Child(pointer, key)
	}
	return pointer
}

// memberPlace returns the place of a property, in an object that is put in the place p.
func (g *Generator) memberPlace(p place, c *choice, object rawjson.Value, name string) place {
	return place{slot: g.member(c, name), path: append(slices.Clip(p.path), name), value: object.Get(name), optional: !g.usual(c, name),
		within: append(slices.Clip(p.within), c.node),
		put:    func(v rawjson.Value) rawjson.Value { return p.put(g.set(c, object, name, v, 0)) }}
}

// elementPlace is memberPlace for an element.
func (g *Generator) elementPlace(p place, c *choice, array rawjson.Value, index int, element rawjson.Value) place {
	return place{slot: g.element(c, index), path: append(slices.Clip(p.path), anyIndex), value: element, within: append(slices.Clip(p.within), c.node),
		put: func(v rawjson.Value) rawjson.Value { return p.put(withElement(array, index, v)) }}
}

// Edges returns base, and then the arguments that differ from it in one place. Each place gets its first value
// before any gets its second, so that a short run covers all fields.
func (g *Generator) Edges(base Case) iter.Seq[Case] {
	type fault struct {
		place int
		kind  rawjson.Kind
		rule  string
	}
	return func(yield func(Case) bool) {
		places, values := g.edgePlaces(base.Value)
		seen, alike := map[string]bool{}, map[fault]int{}
		for turn, more := 0, true; more && !g.ended(); turn++ {
			more = false
			for i, p := range places {
				if turn >= len(values[i]) {
					continue
				}
				more = true
				part := values[i][turn]
				arguments := p.put(part)
				if !arguments.IsObject() {
					continue
				}
				digest := arguments.Digest()
				if seen[digest] {
					continue
				}
				if len(seen) == g.maxChecks() {
					g.cut = true
					return
				}
				seen[digest] = true
				c, labelled := g.label(arguments)
				if labelled && !c.Valid() {
					key := fault{i, part.Kind(), c.Fault.Rule}
					alike[key]++
					labelled = alike[key] <= maxAlike
				}
				c.at, c.part = p.path, part
				if labelled && !yield(c) {
					return
				}
			}
		}
	}
}

// edgePlaces returns the places that a schema has, the outer ones first, and the values to try in each.
func (g *Generator) edgePlaces(base rawjson.Value) (places []place, values [][]rawjson.Value) {
	places = []place{g.rootPlace(base)}
	for i := 0; i < len(places); i++ {
		p := places[i]
		var own []rawjson.Value
		current := g.match(p.slot, p.value)
		for _, c := range p.slot.choices {
			if !c.isContainer() {
				own = append(own, g.leaves(c)...)
				continue
			}
			container := p.value
			if c != current {
				container = g.plainChoice(c, 0)
			}
			if !container.Exists() {
				continue
			}
			if c.kind == "object" {
				own = append(own, g.objects(c, container)...)
			} else {
				own = append(own, g.arrays(c, container)...)
			}
			places = append(places, g.placesIn(p, c, container)...)
		}
		if len(places) > maxPlaces {
			places, g.cut = places[:maxPlaces], true
		}
		own = distinct(own)
		if i == 0 {
			values = append(values, append([]rawjson.Value{base}, own...))
			continue
		}
		// The absent value and the wrong types come early, since a short run should have them too.
		early := min(len(own), 3)
		others := append([]rawjson.Value{nil}, otherTypes(p.slot)...)
		soon := min(len(others), 3)
		values = append(values, slices.Concat(own[:early], others[:soon], own[early:], others[soon:]))
	}
	return places, values
}

// placesIn returns the places in a container. It follows a recursive schema once.
func (g *Generator) placesIn(p place, c *choice, container rawjson.Value) (places []place) {
	visits := 0
	for _, node := range p.within {
		if node == c.node {
			visits++
		}
	}
	if visits > 1 || len(p.path) >= maxDepth {
		return nil
	}
	if c.kind == "object" {
		for _, name := range g.names(c) {
			places = append(places, g.memberPlace(p, c, container, name))
		}
		return places
	}
	if !c.node.Keywords["items"].Exists() && c.tuple() == nil {
		return nil
	}
	elements := append(slices.Collect(container.Elements()), nil)
	for i, element := range elements[:min(len(elements), len(c.tuple())+1)] {
		places = append(places, g.elementPlace(p, c, container, i, element))
	}
	return places
}

// Repeats reports whether c has the value that made an edge differ from its base. With orMore, a number that is
// further from zero counts too.
func (c Case) Repeats(edge Case, orMore bool) bool {
	return len(edge.at) > 0 && anyAt(c.Value, edge.at, func(v rawjson.Value) bool {
		n, isNumber := v.Float()
		bound, _ := edge.part.Float()
		return string(v) == string(edge.part) || orMore && isNumber && max(bound, -bound) > 1 && cmp.Compare(n, bound) == cmp.Compare(bound, 0)
	})
}

// anyAt reports whether a value at a path matches. Only the last step may lead to an absent one.
func anyAt(v rawjson.Value, path []string, matches func(rawjson.Value) bool) bool {
	switch {
	case len(path) == 0:
		return matches(v)
	case v.IsObject():
		return anyAt(v.Get(path[0]), path[1:], matches)
	}
	return slices.ContainsFunc(slices.Collect(v.Elements()), func(element rawjson.Value) bool { return anyAt(element, path[1:], matches) })
}
