// Package yamltext holds what the readers of YAML files share: converting a node to JSON, and naming
// the faults of pasted text.
package yamltext

import (
	"encoding/json"
	"errors"
	"slices"

	"go.yaml.in/yaml/v4"

	"mcpscope/internal/wire/rawjson"
)

// With aliases, a short file can expand to a huge or an endless one.
const (
	maxNodes = 200_000
	maxDepth = 512
)

// Converter converts the nodes of one file, and bounds their size in total.
type Converter struct{ spent int }

// JSON converts a node. A scalar keeps its text: one that JSON spells differently, such as 0755, becomes a string.
func (c *Converter) JSON(node *yaml.Node) (rawjson.Value, error) { return c.convert(node, 0) }

func (c *Converter) convert(node *yaml.Node, depth int) (rawjson.Value, error) {
	if node.Kind == yaml.AliasNode && node.Alias != nil {
		node = node.Alias
	}
	c.spent += 1 + len(node.Value)/64
	if c.spent > maxNodes || depth > maxDepth {
		return nil, errors.New("the entry is too large or too deeply nested once its aliases are followed")
	}
	if node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" {
		return rawjson.Value("null"), nil
	}
	if node.Kind == yaml.ScalarNode {
		if tag := node.ShortTag(); (tag == "!!int" || tag == "!!float" || tag == "!!bool") && json.Valid([]byte(node.Value)) {
			return rawjson.Parse([]byte(node.Value), 0)
		}
		return rawjson.String(node.Value), nil
	}
	values := make([]rawjson.Value, len(node.Content))
	for i, item := range node.Content {
		var err error
		values[i], err = c.convert(item, depth+1)
		if err != nil {
			return nil, err
		}
	}
	if node.Kind == yaml.SequenceNode {
		return rawjson.Array(values...), nil
	}
	// Of two members with one key, the later counts: an own one, or that of the first source of "<<".
	var merged, own []rawjson.Member
	for i := 0; i+1 < len(values); i += 2 {
		key := values[i].Text()
		if !values[i].IsString() {
			key = values[i].String()
		}
		if key != "<<" || node.Content[i].Style != 0 {
			own = append(own, rawjson.M(key, values[i+1]))
			continue
		}
		sources := values[i+1]
		if !sources.IsArray() {
			sources = rawjson.Array(sources)
		}
		for source := range sources.Elements() {
			var members []rawjson.Member
			for name, value := range source.Members() {
				members = append(members, rawjson.M(name, value))
			}
			merged = append(members, merged...)
		}
	}
	return rawjson.Object(append(withoutReplaced(merged, own), own...)...), nil
}

// withoutReplaced returns the merged members whose keys do not come again, later among them or among own.
func withoutReplaced(merged, own []rawjson.Member) (kept []rawjson.Member) {
	if len(merged) == 0 {
		return nil
	}
	seen := map[string]bool{}
	for _, m := range own {
		seen[m.Key] = true
	}
	for _, m := range slices.Backward(merged) {
		if !seen[m.Key] {
			seen[m.Key], kept = true, append(kept, m)
		}
	}
	slices.Reverse(kept)
	return kept
}
