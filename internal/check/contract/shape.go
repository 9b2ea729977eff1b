package contract

import (
	"slices"

	"mcpscope/internal/schema"
	"mcpscope/internal/wire/rawjson"
)

// shape is the part of a schema's alternative that has one type. Generators write one meaning in many
// ways, such as a nullable string as a list of types or as anyOf. All of them give the same shapes.
type shape struct {
	*schema.Node
	kind   string          // a JSON Schema type, or schema.Any
	values []rawjson.Value // nil if it is not limited to a list
}

// shapesOf splits alternatives by type, and puts all the listed values of a type in one shape.
func shapesOf(alternatives []*schema.Node) []shape {
	var shapes []shape
	listed := map[string]int{} // by type, the index of the shape that holds its values
	for _, n := range alternatives {
		for _, c := range n.Values {
			kind := schema.TypeOf(c.Value)
			if _, ok := listed[kind]; !ok {
				listed[kind] = len(shapes)
				shapes = append(shapes, shape{Node: n, kind: kind})
			}
			s := &shapes[listed[kind]]
			s.values = append(s.values, c.Value)
		}
		if len(n.Values) == 0 {
			for _, kind := range n.Types() {
				shapes = append(shapes, shape{Node: n, kind: kind})
			}
		}
	}
	return shapes
}

// without returns the values that are not among others.
func without(values, others []rawjson.Value) []rawjson.Value {
	known := map[string]bool{}
	for _, other := range others {
		known[other.Canonical()] = true
	}
	return slices.DeleteFunc(slices.Clone(values), func(v rawjson.Value) bool { return known[v.Canonical()] })
}
