package suite

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mcpscope/internal/wire/jq"
	"mcpscope/internal/wire/rawjson"
)

// A file refers to a capture as {{name}}. The value is put in after the JSON or the expression has been parsed, so it
// stays one value whatever it holds.

// literalBraces stands for two opening braces that begin no reference.
const literalBraces = `{{"{{"}}`

var (
	reference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{\{"\{\{"\}\}|\{\{([^{}"\n]+)\}\}`) })
	variable  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$(\w+)`) })
)

func escapeBraces(s string) string { return strings.ReplaceAll(s, "{{", literalBraces) }

func isCaptureName(name string) bool { return jq.IsName(name) && name != "ENV" && name != "__loc__" }

// nameIn returns the name in a match of reference, or "" for literalBraces.
func nameIn(match string) string {
	if match == literalBraces {
		return ""
	}
	return strings.TrimSpace(match[len("{{") : len(match)-len("}}")])
}

func referencesIn(text string) (names []string) {
	if !strings.Contains(text, "{{") {
		return nil
	}
	for _, match := range reference().FindAllString(text, -1) {
		if match != literalBraces {
			names = append(names, nameIn(match))
		}
	}
	return names
}

// onlyReference returns the name of the capture that is all of a text.
func onlyReference(text string) (name string, alone bool) {
	if text == "" || text == literalBraces || reference().FindString(text) != text {
		return "", false
	}
	return nameIn(text), true
}

// captured holds the values so far, by name.
type captured map[string]rawjson.Value

// fill puts the captures into each string of a value. One that is alone in its string keeps its type.
func (c captured) fill(v rawjson.Value) rawjson.Value {
	return mapStrings(v, func(text string) rawjson.Value {
		if name, alone := onlyReference(text); alone {
			return c[name]
		}
		return rawjson.String(c.fillText(text, func(s string) string { return s }))
	})
}

// fillURI puts a capture into a URI as a resource template would, unless it is the whole URI.
func (c captured) fillURI(uri string) string {
	if name, alone := onlyReference(uri); alone {
		return asText(c[name])
	}
	return c.fillText(uri, func(s string) string {
		if s == "." || s == ".." {
			return strings.Repeat("%2E", len(s))
		}
		return strings.ReplaceAll(url.QueryEscape(s), "+", "%20")
	})
}

func (c captured) fillText(text string, escape func(string) string) string {
	return reference().ReplaceAllStringFunc(text, func(match string) string {
		if match == literalBraces {
			return "{{"
		}
		return escape(asText(c[nameIn(match)]))
	})
}

func asText(v rawjson.Value) string {
	if v.IsString() {
		return v.Text()
	}
	return v.String()
}

func (c captured) values(names []string) []rawjson.Value {
	values := make([]rawjson.Value, len(names))
	for i, name := range names {
		values[i] = c[name]
	}
	return values
}

// mapStrings replaces each string of a value that has two opening braces. Keys stay as they are.
func mapStrings(v rawjson.Value, replace func(string) rawjson.Value) rawjson.Value {
	if v.IsString() && strings.Contains(v.Text(), "{{") {
		return replace(v.Text())
	}
	return mapChildren(v, func(_ string, child rawjson.Value) rawjson.Value { return mapStrings(child, replace) })
}

// withVariables turns each reference in an expression into jq's variable of that name. As in arguments, one that is
// alone in its string keeps its type.
func withVariables(expr string) string {
	if !strings.Contains(expr, "{{") {
		return expr
	}
	ends := map[int]int{}
	for _, match := range reference().FindAllStringIndex(expr, -1) {
		ends[match[0]] = match[1]
	}
	var out strings.Builder
	inString := false
	var open []int // for each \( around the position, how many parentheses are open in it
	for i := 0; i < len(expr); {
		end, isReference := ends[i]
		inner, opensOne := ends[i+1]
		written, c := expr[i:i+1], expr[i]
		switch {
		case isReference && expr[i:end] == literalBraces:
			written = "{{"
		case isReference && inString:
			written = `\($` + nameIn(expr[i:end]) + ")"
		case isReference:
			written = "$" + nameIn(expr[i:end])
		case c == '"' && !inString && opensOne && !strings.HasSuffix(expr[:i], ".") && strings.HasPrefix(expr[inner:], `"`) && expr[i+1:inner] != literalBraces:
			written, end = "$"+nameIn(expr[i+1:inner]), inner+1
		case c == '"':
			inString = !inString
		case c == '\\' && inString:
			end = min(i+2, len(expr))
			written = expr[i:end]
			if written == `\(` {
				inString, open = false, append(open, 0)
			}
		case inString || len(open) == 0:
		case c == '(':
			open[len(open)-1]++
		case c == ')' && open[len(open)-1] == 0:
			inString, open = true, open[:len(open)-1]
		case c == ')':
			open[len(open)-1]--
		}
		out.WriteString(written)
		i = max(end, i+1)
	}
	return out.String()
}

// variablesIn returns the names that follow a dollar sign, sorted.
func variablesIn(expr string) (names []string) {
	for _, match := range variable().FindAllStringSubmatch(expr, -1) {
		names = append(names, match[1])
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func variables(names []string) []string {
	withSign := make([]string, len(names))
	for i, name := range names {
		withSign[i] = "$" + name
	}
	return withSign
}
