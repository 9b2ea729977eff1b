package yamltext

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"mcpscope/internal/wire/rawjson"
)

// maxFlowBytes is the size of JSON up to which an object or an array stays on one line.
const maxFlowBytes = 70

// Node is the reverse of Converter.JSON. Keys keep their order, and numbers their digits.
func Node(v rawjson.Value) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: v.String()}
	switch v.Kind() {
	case rawjson.StringKind:
		return stringNode(v.Text())
	case rawjson.NumberKind:
		// YAML would read a number that no float holds, such as 1e400, as a string.
		if _, err := strconv.ParseFloat(node.Value, 64); err != nil {
			node.Tag, node.Style = "!!float", yaml.TaggedStyle
		}
		return node
	case rawjson.ArrayKind:
		node = &yaml.Node{Kind: yaml.SequenceNode}
		for element := range v.Elements() {
			node.Content = append(node.Content, Node(element))
		}
	case rawjson.ObjectKind:
		node = &yaml.Node{Kind: yaml.MappingNode}
		for key, value := range v.Members() {
			node.Content = append(node.Content, stringNode(key), Node(value))
		}
	default:
		return node
	}
	if len(v.Compact()) <= maxFlowBytes {
		node.Style = yaml.FlowStyle
	}
	return node
}

func stringNode(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	if text == "" || text == "<<" || strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}
