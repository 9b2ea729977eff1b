package present

import (
	"slices"
	"strings"

	"mcpscope/internal/mcp"
	"mcpscope/internal/schema"
	"mcpscope/internal/wire/rawjson"
)

// Parameter is one argument of a tool or a prompt.
type Parameter struct {
	Name, Type, Description string
	Required                bool
	Default                 rawjson.Value

	schema rawjson.Value
}

// Label returns the name, with a star if the parameter is required.
func (p Parameter) Label() string {
	if p.Required {
		return p.Name + "*"
	}
	return p.Name
}

// Choices returns, as JSON, the values that the schema names, if it names any.
func (p Parameter) Choices() []string {
	var choices []string
	for alternative := range strings.SplitSeq(p.Type, " | ") {
		if alternative == "boolean" {
			choices = append(choices, "true", "false")
		} else if _, err := rawjson.Parse([]byte(alternative), 0); err == nil {
			choices = append(choices, alternative)
		}
	}
	return choices
}

// Parameters returns the top-level arguments of a tool or a prompt.
func Parameters(item mcp.Item) []Parameter {
	if item.Kind == mcp.Tools {
		input := item.Raw.Get("inputSchema")
		return newOutline(input).properties(input)
	}
	var all []Parameter
	for argument := range item.Raw.Get("arguments").Elements() {
		all = append(all, Parameter{Name: argument.Get("name").Text(), Type: "string",
			Description: argument.Get("description").Text(), Required: argument.Get("required").IsTrue()})
	}
	return all
}

const (
	// outlineSteps bounds the work on a schema whose references multiply.
	outlineSteps = 5000
	// outlineDepth bounds the nesting that is shown.
	outlineDepth = 5
	// maxChoices is where a union or an enum is cut short.
	maxChoices = 12
)

// outline reads a schema for display.
type outline struct {
	root  rawjson.Value
	steps int
}

func newOutline(root rawjson.Value) *outline { return &outline{root: root, steps: outlineSteps} }

// resolve follows references within the document.
func (o *outline) resolve(s rawjson.Value) rawjson.Value {
	for range outlineDepth {
		pointer, local := schema.RefPointer(s.Get("$ref").Text())
		if !local || !s.Get("$ref").IsString() || o.steps <= 0 {
			break
		}
		o.steps--
		s = schema.At(o.root, pointer)
	}
	return s
}

// properties returns an object's own properties and those of its allOf, anyOf and oneOf.
func (o *outline) properties(s rawjson.Value) []Parameter {
	var all []Parameter
	seen, required := map[string]bool{}, map[string]bool{}
	var collect func(s rawjson.Value, certain bool, depth int)
	collect = func(s rawjson.Value, certain bool, depth int) {
		s = o.resolve(s)
		for _, name := range s.Get("required").Texts() {
			required[name] = required[name] || certain
		}
		for name, property := range s.Get("properties").Members() {
			if !seen[name] {
				seen[name], all = true, append(all, o.parameter(name, property))
			}
		}
		for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
			branches := slices.DeleteFunc(slices.Collect(s.Get(keyword).Elements()), func(b rawjson.Value) bool { return b.Get("type").Text() == "null" })
			for _, branch := range branches {
				if depth < outlineDepth {
					collect(branch, certain && (keyword == "allOf" || len(branches) == 1), depth+1)
				}
			}
		}
	}
	collect(s, true, 0)
	for i := range all {
		all[i].Required = required[all[i].Name]
	}
	return all
}

func (o *outline) parameter(name string, s rawjson.Value) Parameter {
	p := Parameter{Name: name, Type: o.typeOf(s, 0), schema: s}
	for _, source := range []rawjson.Value{o.resolve(s), s} {
		if text := source.Get("description").Text(); text != "" {
			p.Description = text
		}
		if v := source.Get("default"); v.Exists() {
			p.Default = v.Compact()
		}
	}
	return p
}

// nested returns the properties at every depth, named by their paths, as in stops[].harbour.
func (o *outline) nested(prefix string, s rawjson.Value, above []string) []Parameter {
	for range outlineDepth {
		items := o.resolve(s).Get("items")
		if !items.IsObject() {
			break
		}
		prefix, s = prefix+"[]", items
	}
	// A schema that holds itself is shown once.
	here := o.resolve(s).String()
	if len(above) > outlineDepth || o.steps <= 0 || slices.Contains(above, here) {
		return nil
	}
	if prefix != "" {
		prefix += "."
	}
	var all []Parameter
	for _, p := range o.properties(s) {
		p.Name = prefix + p.Name
		all = append(append(all, p), o.nested(p.Name, p.schema, append(slices.Clip(above), here))...)
	}
	return all
}

// typeOf returns a type much as TypeScript writes it.
func (o *outline) typeOf(s rawjson.Value, depth int) string {
	if depth > outlineDepth {
		return "…"
	}
	s = o.resolve(s)
	if constant := s.Get("const"); constant.Exists() {
		return constant.Compact().String()
	}
	var choices []string
	for v := range s.Get("enum").Elements() {
		choices = append(choices, v.Compact().String())
	}
	// An enum whose values have titles is written as a oneOf of constants.
	if titled := schema.At(s, "/oneOf/0/const").Exists() || schema.At(s, "/anyOf/0/const").Exists(); choices == nil && !titled {
		choices = o.namedTypes(s, depth)
	}
	for _, keyword := range []string{"anyOf", "oneOf", "allOf"} {
		if choices != nil {
			break
		}
		for branch := range s.Get(keyword).Elements() {
			if len(choices) > maxChoices {
				break
			}
			if choice := o.typeOf(branch, depth+1); !slices.Contains(choices, choice) {
				choices = append(choices, choice)
			}
		}
	}
	switch {
	case len(choices) > maxChoices:
		choices = append(choices[:maxChoices], "…")
	case choices == nil && s.Get("properties").Exists():
		return "object"
	case choices == nil:
		return "any"
	}
	return strings.Join(choices, " | ")
}

func (o *outline) namedTypes(s rawjson.Value, depth int) []string {
	names := s.Get("type").Texts()
	if name := s.Get("type").Text(); name != "" {
		names = []string{name}
	}
	if i := slices.Index(names, "array"); i >= 0 && s.Get("items").IsObject() {
		element := o.typeOf(s.Get("items"), depth+1)
		if strings.Contains(element, " | ") {
			element = "(" + element + ")"
		}
		names[i] = element + "[]"
	}
	if len(names) == 0 {
		return nil
	}
	return names
}

// constraints returns the rules of a schema that its type does not show.
func (o *outline) constraints(s rawjson.Value) string {
	var rules []string
	for keyword, value := range o.resolve(s).Members() {
		switch keyword {
		case "format", "pattern":
			rules = append(rules, keyword+" "+value.Text())
		case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength", "minItems", "maxItems":
			rules = append(rules, keyword+" "+value.String())
		}
	}
	return strings.Join(rules, ", ")
}
