package suite

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"mcpscope/internal/text/suggest"
	"mcpscope/internal/wire/jq"
	"mcpscope/internal/wire/rawjson"
)

// This file reads the single values of a test file.

type member struct{ key, value *yaml.Node }

type members []member

func (all members) get(key string) *yaml.Node {
	for _, m := range all {
		if m.key.Value == key {
			return m.value
		}
	}
	return nil
}

func followAlias(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

// members returns those of a mapping, and those that it merges in with "<<". A nil or null node has none.
func (p *parser) members(node *yaml.Node, what string) (members, error) {
	return p.mergedMembers(node, what, map[*yaml.Node]bool{})
}

func (p *parser) mergedMembers(node *yaml.Node, what string, read map[*yaml.Node]bool) (own members, err error) {
	node = followAlias(node)
	if node == nil || isNull(node) || read[node] {
		return nil, nil
	}
	if node.Kind != yaml.MappingNode {
		return nil, p.fault(node.Line, `%s must be made of keys with values, each as "key: value"`, what)
	}
	if err := p.checkMapping(node); err != nil {
		return nil, err
	}
	read[node] = true
	var sources []*yaml.Node
	for pair := range slices.Chunk(node.Content, 2) {
		if m := (member{followAlias(pair[0]), followAlias(pair[1])}); m.key.ShortTag() == "!!merge" {
			sources = items(m.value)
		} else {
			own = append(own, m)
		}
	}
	for _, source := range sources {
		merged, err := p.mergedMembers(source, "what << merges", read)
		if err != nil {
			return nil, err
		}
		own = append(own, slices.DeleteFunc(merged, func(m member) bool { return own.get(m.key.Value) != nil })...)
	}
	return own, nil
}

// checkMapping refuses a key that is no text, or that is there twice: the second would replace the first in silence.
func (p *parser) checkMapping(node *yaml.Node) error {
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := followAlias(pair[0])
		if key.Kind != yaml.ScalarNode {
			return p.fault(key.Line, `a capture goes in quotes, as "{{name}}"; without them YAML reads the braces as its own`)
		}
		if line, twice := lines[key.Value]; twice {
			return p.fault(key.Line, "the key %q is also at line %d", key.Value, line)
		}
		lines[key.Value] = key.Line
	}
	return nil
}

func (p *parser) checkKeys(all members, known []string, where string) error {
	for _, m := range all {
		if name := m.key.Value; !slices.Contains(known, name) {
			return p.fault(m.key.Line, "unknown key %q in %s%s", name, where, cmp.Or(suggest.Hint(name, known), "; its keys are "+strings.Join(known, ", ")))
		}
	}
	return nil
}

// oneOf returns the member that has one of the keys, or nil.
func (p *parser) oneOf(all members, keys ...string) (found *member, err error) {
	for _, m := range all {
		if !slices.Contains(keys, m.key.Value) {
			continue
		}
		if found != nil {
			return nil, p.fault(m.key.Line, "%s and %s cannot both be given", found.key.Value, m.key.Value)
		}
		found = &m
	}
	return found, nil
}

// items returns those of a list. Any other node stands for a list of itself.
func items(node *yaml.Node) []*yaml.Node {
	if node.Kind == yaml.SequenceNode {
		return node.Content
	}
	return []*yaml.Node{node}
}

func (p *parser) text(node *yaml.Node, what string) (string, error) {
	node = followAlias(node)
	switch {
	case node.Kind == yaml.MappingNode:
		return "", p.fault(node.Line, `%s must be text, but YAML reads ": " or "{" in it as the start of keys and values: %s`, what, quoteIt)
	case node.Kind != yaml.ScalarNode:
		return "", p.fault(node.Line, "%s must be text, but YAML reads it as a list: %s", what, quoteIt)
	case strings.TrimSpace(node.Value) == "":
		return "", p.fault(node.Line, "%s is empty", what)
	}
	return node.Value, nil
}

func (p *parser) texts(node *yaml.Node, what string) (texts []string, err error) {
	for _, item := range items(node) {
		text, err := p.text(item, what)
		if err != nil {
			return nil, err
		}
		texts = append(texts, text)
	}
	return texts, nil
}

// object reads a JSON object. It may also be one capture.
func (p *parser) object(t *Test, node *yaml.Node, what string) (rawjson.Value, error) {
	if node == nil || isNull(node) {
		return nil, nil
	}
	if _, alone := onlyReference(node.Value); node.Kind != yaml.MappingNode && !alone {
		return nil, p.fault(node.Line, "%s must be an object, such as {city: Zürich}", what)
	}
	return p.value(t, node)
}

func (p *parser) value(t *Test, node *yaml.Node) (rawjson.Value, error) {
	if err := p.checkData(t, node, map[*yaml.Node]bool{}); err != nil {
		return nil, err
	}
	v, err := p.converter.JSON(node)
	if err != nil {
		return nil, p.fault(node.Line, "%v", err)
	}
	return v, nil
}

// checkData notes the captures that a value uses, and refuses what is not clearly one JSON value.
func (p *parser) checkData(t *Test, node *yaml.Node, read map[*yaml.Node]bool) error {
	node = followAlias(node)
	if read[node] {
		return nil
	}
	read[node] = true
	switch node.Kind {
	case yaml.ScalarNode:
		return cmp.Or(p.checkScalar(node), p.useReferences(t, node.Line, node.Value))
	case yaml.MappingNode:
		if err := p.checkMapping(node); err != nil {
			return err
		}
	}
	for i, child := range node.Content {
		err := error(nil)
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			err = p.checkDataKey(child, node.Content[i+1])
		} else {
			err = p.checkData(t, child, read)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) checkDataKey(key, value *yaml.Node) error {
	// In {city:Bern} the whole is a key, and in {text: one, two} "two" is one.
	if isNull(value) && value.Value == "" && key.Style == 0 {
		return p.fault(key.Line, "the key %q has no value: write a space after its colon, put text with a comma in quotes, or write null", key.Value)
	}
	for _, name := range referencesIn(key.Value) {
		if p.made[name] != nil {
			return p.fault(key.Line, "a capture can be a value, but not a key")
		}
	}
	return nil
}

func (p *parser) checkScalar(node *yaml.Node) error {
	switch tag := node.ShortTag(); tag {
	case "!!bool":
		node.Value = strings.ToLower(node.Value)
	case "!!int", "!!float":
		if !json.Valid([]byte(node.Value)) {
			return p.fault(node.Line, "%s may be a number or text: write the number as JSON does, or put the text in quotes", node.Value)
		}
	case "!!str", "!!null", "!!timestamp":
	default:
		return p.fault(node.Line, "the tag %s has no meaning in JSON; if it is text, %s", tag, quoteIt)
	}
	return nil
}

// useReferences notes the captures that a text names.
func (p *parser) useReferences(t *Test, line int, text string) error {
	for _, name := range referencesIn(text) {
		if p.made[name] == nil {
			hint := suggest.Hint(name, slices.Sorted(maps.Keys(p.made)))
			if whole, _, isPath := strings.Cut(name, "."); isPath && p.made[whole] != nil {
				hint = ". The braces take only a name, so capture that part by itself"
			}
			return p.fault(line, "unknown capture {{%s}}: no earlier test makes it%s", name,
				cmp.Or(hint, ". A capture serves only later tests. For two braces as text, write "+literalBraces))
		}
		t.needs[name] = p.made[name]
	}
	return nil
}

// expressions reads one expression or a list. wrap turns each into the jq that runs.
func (p *parser) expressions(t *Test, node *yaml.Node, what string, wrap func(string) string) (all []expression, err error) {
	if node == nil {
		return nil, nil
	}
	if isNull(node) {
		return nil, p.fault(node.Line, "%s is empty", what)
	}
	for _, item := range items(node) {
		e, err := p.expression(t, item, "an expression")
		if err != nil {
			return nil, err
		}
		if wrapped := wrap(e.filter.String()); wrapped != e.filter.String() {
			e.filter, err = jq.Compile(wrapped, variables(e.uses)...)
		}
		if err != nil {
			return nil, p.fault(e.line, "%s: %v", what, err)
		}
		all = append(all, e)
	}
	return all, nil
}

func (p *parser) expression(t *Test, node *yaml.Node, what string) (expression, error) {
	text, err := p.text(node, what)
	if err != nil {
		return expression{}, err
	}
	text, line := strings.TrimSpace(text), node.Line
	if node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		line++ // the text begins below its sign
	}
	if err := p.useReferences(t, line, text); err != nil {
		return expression{}, err
	}
	code := withVariables(text)
	uses := slices.DeleteFunc(variablesIn(code), func(name string) bool { return p.made[name] == nil })
	for _, name := range uses {
		t.needs[name] = p.made[name]
	}
	key := fmt.Sprint(uses, code)
	e, compiled := p.filters[key]
	if !compiled {
		e.filter, err = jq.Compile(code, variables(uses)...)
		if err != nil {
			return expression{}, p.explainExpression(node, line, code)
		}
		p.filters[key] = e
	}
	e.text, e.line, e.uses = text, line, uses
	return e, nil
}

func (p *parser) explainExpression(node *yaml.Node, line int, code string) error {
	// With all captures, the error for a misspelt one names the nearest.
	_, err := jq.Compile(code, variables(slices.Sorted(maps.Keys(p.made)))...)
	syntax, ok := errors.AsType[*jq.SyntaxError](err)
	if !ok {
		return p.fault(line, "the expression %s is wrong: %v", code, err)
	}
	hint := ""
	switch {
	case strings.HasPrefix(code, "/"):
		hint = "; write a path as jq does, such as .structuredContent.id"
	case node.Style == 0 && node.LineComment != "" && strings.Count(code, `"`)%2 == 1:
		hint = `; YAML reads " #" as the start of a comment, so ` + quoteIt
	case node.Style == yaml.LiteralStyle:
		line += syntax.Line - 1
	}
	return p.fault(line, "wrong expression: %s%s\n  %s", syntax, hint, strings.ReplaceAll(code, "\n", "\n  "))
}
