package form

import (
	"slices"
	"strings"

	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// One definition can stand behind a thousand fields, so what each repeats of it is bounded.
const (
	maxShown       = 200
	maxDescription = 8 << 10
)

func (b *builder) describe(f *Field, n *node) {
	f.Description = limit.Text(string(start(n.keywords["description"], 2*maxDescription).TextBytes()), maxDescription)
	f.Type, f.Hint = b.typeName(n, true), constraints(n)
	f.Default = readable(n.keywords["default"])
	f.Placeholder = f.Default
	for example := range n.keywords["examples"].Elements() {
		if f.Placeholder == "" {
			f.Placeholder = "e.g. " + readable(example)
		}
		break
	}
}

// start cuts a long string before it is decoded.
func start(v rawjson.Value, n int) rawjson.Value {
	if !v.IsString() || len(v) <= n {
		return v
	}
	return append(slices.Clip(v[:n]), '"')
}

func (b *builder) typeName(n *node, withItems bool) string {
	names := slices.Clone(n.types)
	if len(names) == 0 {
		switch {
		case n.kind() != "":
			names = []string{n.kind()}
		case len(n.options) > 0:
			names = []string{"enum"}
		case len(n.union) > 0:
			names = []string{"one of several"}
		case n.keywords["type"].Text() != "null":
			names = []string{"any"}
		}
	}
	if items := n.keywords["items"]; withItems && n.kind() == "array" && items.IsObject() {
		names[0] += " of " + b.typeName(b.resolve(items), false)
	}
	if n.nullable {
		names = append(names, "null")
	}
	return limit.Text(strings.Join(names, " or "), maxShown)
}

func constraints(n *node) string {
	var hints []string
	for _, c := range [...]struct{ keyword, before, after string }{
		{"format", "", ""},
		{"minimum", "≥ ", ""}, {"exclusiveMinimum", "> ", ""}, {"maximum", "≤ ", ""}, {"exclusiveMaximum", "< ", ""},
		{"multipleOf", "multiple of ", ""},
		{"minLength", "length ≥ ", ""}, {"maxLength", "length ≤ ", ""},
		{"minItems", "items ≥ ", ""}, {"maxItems", "items ≤ ", ""},
		{"pattern", "matches /", "/"},
	} {
		v := n.keywords[c.keyword]
		// Zod bounds every integer by JavaScript's safe range, which tells the user nothing.
		if v.IsString() || v.Kind() == rawjson.NumberKind && strings.TrimPrefix(v.String(), "-") != "9007199254740991" {
			hints = append(hints, c.before+limit.Text(readable(v), 60)+c.after)
		}
	}
	if n.keywords["uniqueItems"].IsTrue() {
		hints = append(hints, "no item twice")
	}
	if n.keywords["deprecated"].IsTrue() {
		hints = append(hints, "deprecated")
	}
	return strings.Join(hints, ", ")
}

// readable gives a string without its quotes, and anything else as JSON.
func readable(v rawjson.Value) string {
	if text := start(v, 8*maxShown).Text(); text != "" {
		return limit.Text(text, maxShown)
	}
	if len(v) <= maxIndented {
		v = v.Compact()
	}
	return limit.Text(string(v[:min(len(v), 2*maxShown)]), maxShown)
}
