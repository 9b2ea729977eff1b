package config

import (
	"errors"
	"iter"
	"slices"

	"go.yaml.in/yaml/v4"

	"mcpscope/internal/wire/rawjson"
)

// With aliases, a short file can expand to a huge or an endless one.
const (
	maxServerNodes = 200_000
	maxServerDepth = 32
)

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode && node.Alias != nil {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

// pairs iterates over a mapping's keys and values. Any other node has none.
func pairs(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
			if !yield(resolve(node.Content[i]), resolve(node.Content[i+1])) {
				return
			}
		}
	}
}

func child(mapping *yaml.Node, name string) *yaml.Node {
	for key, value := range pairs(mapping) {
		if key.Value == name {
			return value
		}
	}
	return nil
}

// toJSON converts a server's entry. Every scalar becomes a string, so that 1.10 and 0755 keep their text.
func toJSON(node *yaml.Node, depth int, budget *int) (rawjson.Value, error) {
	node = resolve(node)
	*budget -= 1 + len(node.Value)/64
	if *budget < 0 || depth > maxServerDepth {
		return nil, errors.New("the entry is too large or too deeply nested once its aliases are followed")
	}
	if isNull(node) {
		return rawjson.Value("null"), nil
	}
	if node.Kind == yaml.ScalarNode {
		return rawjson.String(node.Value), nil
	}
	values := make([]rawjson.Value, len(node.Content))
	for i, item := range node.Content {
		var err error
		values[i], err = toJSON(item, depth+1, budget)
		if err != nil {
			return nil, err
		}
	}
	if node.Kind == yaml.SequenceNode {
		return rawjson.Array(values...), nil
	}
	// What "<<" merges in goes first, since the last of two equal keys counts.
	var merged, own []rawjson.Member
	for i := 0; i+1 < len(values); i += 2 {
		if values[i].Text() != "<<" {
			own = append(own, rawjson.M(values[i].Text(), values[i+1]))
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
	return rawjson.Object(append(merged, own...)...), nil
}

func scalar(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text} }

// quoted keeps a text such as "null" from being read as anything else.
func quoted(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

// put sets a mapping's key and keeps its comments. A nil node removes it.
func put(mapping *yaml.Node, name string, node *yaml.Node) {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value != name {
			continue
		}
		if node == nil {
			mapping.Content = slices.Delete(mapping.Content, i, i+2)
		} else {
			node.LineComment, mapping.Content[i+1] = mapping.Content[i+1].LineComment, node
		}
		return
	}
	if node != nil {
		mapping.Content = append(mapping.Content, scalar(name), node)
	}
}
