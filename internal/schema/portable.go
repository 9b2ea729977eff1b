package schema

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"mcpscope/internal/wire/rawjson"
)

// This file has the ways in which the validators of clients differ from the standard. Ajv is that of the TypeScript
// SDKs, and the Python SDK uses the package jsonschema.

// Refusal is a keyword that the standard allows, and with which a client's validator cannot compile the schema.
type Refusal struct {
	Keyword, Cause string
	ByAjv          bool
	ByPython       bool
}

// Refusals returns those among the subschema's own keywords.
func (s *Subschema) Refusals() (all []Refusal) {
	if s.Get("id").Exists() {
		all = append(all, Refusal{Keyword: "id", Cause: "the keyword id is from draft-04; write $id, or leave it out", ByAjv: true})
	}
	if s.Get("nullable").Exists() && !s.Get("type").Exists() {
		all = append(all, Refusal{Keyword: "nullable", Cause: `nullable has no type beside it; allow {"type": "null"} instead`, ByAjv: true})
	}
	pattern := s.Get("pattern").Text()
	if pattern == "" || len(pattern) > maxPatternBytes || checkPattern(pattern) != nil {
		return all
	}
	inAjv, inPython := unreadablePart(pattern)
	var causes []string
	if inAjv != "" {
		causes = append(causes, fmt.Sprintf("JavaScript, with the flag u, cannot read %s in the pattern", inAjv))
	}
	if inPython != "" {
		causes = append(causes, fmt.Sprintf("Python cannot read %s in the pattern", inPython))
	}
	if causes != nil {
		all = append(all, Refusal{"pattern", strings.Join(causes, ", and "), inAjv != "", inPython != ""})
	}
	return all
}

// The tokens of a pattern, outside a character class and inside one. Only those are kept whole that a reader may refuse.
var tokens = sync.OnceValues(func() (outside, inside *regexp.Regexp) {
	const escape = `\\[pPu]\{[^}]*\}|\\.`
	return regexp.MustCompile(`^(?s:` + escape + `|\(\?<[=!]|\(\?[a-z-]+[:)]|\(\?.|(?:[*+?]|\{\d+(?:,\d*)?\})\+?|\[\^?|.)`),
		regexp.MustCompile(`^(?s:\\[dDsSwW]-[^\]]|[^\\\]]-\\[dDsSwW]|` + escape + `|.)`)
})

// unreadablePart returns the first part of a pattern that each language refuses, or "".
func unreadablePart(pattern string) (inJavaScript, inPython string) {
	outside, inside := tokens()
	for at, inClass := 0, false; at < len(pattern); {
		next := outside
		if inClass {
			next = inside
		}
		token := next.FindString(pattern[at:])
		js, python := readsToken(token, inClass, at == 0)
		if !js && inJavaScript == "" {
			inJavaScript = token
		}
		if !python && inPython == "" {
			inPython = token
		}
		inClass = inClass && token != "]" || !inClass && token[0] == '['
		at += len(token)
	}
	return inJavaScript, inPython
}

func readsToken(token string, inClass, first bool) (js, python bool) {
	last := token[len(token)-1]
	switch {
	case inClass && len(token) > 3 && last != '}':
		return false, false // a range from or to a class, such as \w-.
	case token[0] == '\\' && len(token) > 2 && last == '}':
		return true, false
	case token[0] == '\\':
		isLetter := len(token) == 2 && last|0x20 >= 'a' && last|0x20 <= 'z'
		return strings.IndexByte(`^$\.*+?()[]{}|/0123456789bBcdDfknrsStuvwWx`, last) >= 0 || inClass && last == '-',
			!isLetter || strings.IndexByte("aAbBdDfnNrsStuUvwWxZ", last) >= 0
	case inClass:
		return true, true
	case token == "(?<":
		return true, false
	case strings.HasPrefix(token, "(?"):
		return last == ':' || last == '=' || last == '!', last != ')' || first
	}
	return token != "{" && token != "}" && token != "]" && (len(token) == 1 || last != '+'), true
}

// clientFormats are the formats of strings that Ajv checks otherwise than the standard's validator, or alone.
var clientFormats = sync.OnceValue(func() map[string]func(string) bool {
	return map[string]func(string) bool{
		"byte":      regexp.MustCompile(`(?m)^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$`).MatchString,
		"url":       regexp.MustCompile(`(?i)^(?:https?|ftp)://[^\s/]+\.[^\s/]+(?:/\S*)?$`).MatchString,
		"date-time": func(s string) bool { return jsonschema.Formats["date-time"](strings.Replace(s, " ", "T", 1)) },
		"email": func(s string) bool {
			return jsonschema.Formats["email"](s) && strings.Contains(s[strings.LastIndexByte(s, '@'):], ".")
		},
	}
})

// refusedByClients returns the keyword by which a client's validator refuses a value that may be valid, or "".
func (e *extension) refusedByClients(v any) string {
	number, isNumber := v.(json.Number)
	if !isNumber || e.format != "int32" && e.multipleOf == 0 {
		return ""
	}
	n, _ := number.Float64()
	switch {
	case e.format == "int32" && (n < math.MinInt32 || n > math.MaxInt32):
		return "format"
	case e.multipleOf != 0 && n/e.multipleOf != math.Trunc(n/e.multipleOf):
		return "multipleOf"
	}
	return ""
}

// features are the parts of a schema on which validators do not agree.
type features struct{ nullable, emptyEnum, afterDraft07 bool }

func featuresOf(root rawjson.Value) (f features) {
	later := []string{"prefixItems", "unevaluatedItems", "unevaluatedProperties", "dependentRequired", "dependentSchemas", "minContains", "maxContains"}
	Walk(root, func(s *Subschema) bool {
		f.nullable = f.nullable || s.Get("nullable").IsTrue()
		f.emptyEnum = f.emptyEnum || s.Get("enum").IsArray() && s.Get("enum").Len() == 0
		f.afterDraft07 = f.afterDraft07 || slices.ContainsFunc(later, func(keyword string) bool { return s.Get(keyword).Exists() })
		return s.Depth < featureDepth
	})
	return f
}

// featureDepth bounds a walk, in which each level reads again all that lies below it.
const featureDepth = 32
