package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/santhosh-tekuri/jsonschema/v5"

	"mcpscope/internal/wire/limit"
)

const (
	baseSteps = 10_000
	maxSteps  = 4_000_000

	baseURL = "mcpscope://schema/"
	// hiddenPrefix is the prefix of the keywords that are taken from the library and checked by extension.
	hiddenPrefix = "x-mcpscope-"
)

// run is one validation's budget. As an extension of the library it is called for each subschema.
type run struct {
	allowed        time.Duration
	deadline       time.Time
	steps, budget  int
	patterns       map[string]*regexp2.Regexp
	assertFormats  bool
	formatMismatch bool
}

func newRun(limits limit.Limits) *run {
	allowed := limits.Validation
	if allowed <= 0 {
		allowed = limit.Default().Validation
	}
	return &run{allowed: allowed, deadline: time.Now().Add(allowed), patterns: map[string]*regexp2.Regexp{}}
}

func (r *run) step() {
	r.steps++
	if r.steps > r.budget {
		panic(overLimit("validation takes more steps than the limit of %d for a schema and a value of this size", r.budget))
	}
	r.checkTime()
}

func (r *run) checkTime() {
	if time.Until(r.deadline) <= 0 {
		panic(overLimit("%v", &limit.Error{What: "validation takes longer", Limit: r.allowed.String(), Setting: "validation_time"}))
	}
}

// compile rewrites doc in place and hands it to the library.
func (r *run) compile(doc *document) (*jsonschema.Schema, error) {
	foldTypeUnions(doc)
	for _, node := range doc.nodes {
		hideKeywords(node)
	}
	text, err := json.Marshal(doc.root)
	if err != nil {
		return nil, fmt.Errorf("encoding the schema: %w", err)
	}
	c := jsonschema.NewCompiler()
	c.Draft = jsonschema.Draft2020
	c.LoadURL = func(target string) (io.ReadCloser, error) {
		return nil, &stopError{ExternalRef, "the schema refers to " + show(strings.TrimPrefix(target, baseURL)) +
			", and other documents are never fetched or read"}
	}
	c.RegisterExtension("mcpscope", nil, r)
	if err := c.AddResource(baseURL, bytes.NewReader(text)); err != nil {
		return nil, err
	}
	return c.Compile(baseURL)
}

// foldTypeUnions rewrites an anyOf of bare types, Python's spelling of "or null", as a list of types.
// The library builds an error for each branch that fails, which is most of a large result's cost.
func foldTypeUnions(doc *document) {
	if doc.needsResolver || slices.ContainsFunc(doc.refs, func(ref reference) bool { return strings.Contains(ref.to, "/anyOf") }) {
		return // a branch may be a reference's target
	}
	for _, node := range doc.nodes {
		branches, _ := node["anyOf"].([]any)
		var types []any
		for _, branch := range branches {
			if m, _ := branch.(map[string]any); len(m) == 1 && isTypeName(m["type"]) {
				types = append(types, m["type"])
			}
		}
		if len(types) > 0 && len(types) == len(branches) && node["type"] == nil {
			node["type"] = types
			delete(node, "anyOf")
		}
	}
}

// hideKeywords hides from the library the keywords that it gets wrong for us. Its patterns are RE2, it
// asserts formats and content in some dialects, and after a wrong type or a false schema it skips
// extensions, so that those steps would go uncounted.
func hideKeywords(node map[string]any) {
	for key := range node {
		if strings.HasPrefix(key, hiddenPrefix) {
			delete(node, key)
		}
	}
	taken := []string{"type", "pattern", "format"}
	patterns, _ := node["patternProperties"].(map[string]any)
	for pattern := range patterns {
		if _, err := regexp.Compile(pattern); err != nil {
			taken = append(taken, "patternProperties", "additionalProperties")
			break
		}
	}
	for _, keyword := range taken {
		if value, ok := node[keyword]; ok {
			node[hiddenPrefix+keyword] = value
			delete(node, keyword)
		}
	}
	for _, keyword := range []string{"items", "unevaluatedItems", "contains", "propertyNames", "unevaluatedProperties"} {
		if allowed, ok := node[keyword].(bool); ok && !allowed {
			node[keyword] = map[string]any{hiddenPrefix + "never": true}
		}
	}
	delete(node, "contentEncoding")
	delete(node, "contentMediaType")
	delete(node, "regexProperties")
}

// extension checks one subschema's keywords that hideKeywords hid.
type extension struct {
	run             *run
	types           []string
	pattern, format string
	never           bool

	byPattern map[string]*jsonschema.Schema
	declared  map[string]any
	others    *jsonschema.Schema
}

// Compile implements jsonschema.ExtCompiler.
func (r *run) Compile(ctx jsonschema.CompilerContext, m map[string]any) (jsonschema.ExtSchema, error) {
	r.checkTime()
	e := &extension{run: r, types: names(m[hiddenPrefix+"type"]), never: m[hiddenPrefix+"never"] != nil}
	e.pattern, _ = m[hiddenPrefix+"pattern"].(string)
	e.format, _ = m[hiddenPrefix+"format"].(string)
	patterns, ok := m[hiddenPrefix+"patternProperties"].(map[string]any)
	if !ok {
		return e, nil
	}
	var err error
	e.declared, _ = m["properties"].(map[string]any)
	e.byPattern = map[string]*jsonschema.Schema{}
	for pattern := range patterns {
		e.byPattern[pattern], err = ctx.Compile(hiddenPrefix+"patternProperties/"+pathToken(pattern), false)
		if err != nil {
			return nil, err
		}
	}
	if m[hiddenPrefix+"additionalProperties"] != nil {
		e.others, err = ctx.Compile(hiddenPrefix+"additionalProperties", false)
	}
	return e, err
}

// Validate implements jsonschema.ExtSchema.
func (e *extension) Validate(ctx jsonschema.ValidationContext, v any) error {
	e.run.step()
	if e.never {
		return ctx.Error("", notAllowed)
	}
	if len(e.types) > 0 && !slices.ContainsFunc(e.types, func(name string) bool { return hasType(v, name) }) {
		return ctx.Error(hiddenPrefix+"type", "type")
	}
	switch v := v.(type) {
	case string:
		if e.pattern != "" && !e.run.matches(e.pattern, v) {
			return ctx.Error(hiddenPrefix+"pattern", "pattern")
		}
		if e.format != "" && !hasFormat(v, e.format) {
			e.run.formatMismatch = true
			if e.run.assertFormats {
				return ctx.Error(hiddenPrefix+"format", "format")
			}
		}
	case map[string]any:
		if e.byPattern != nil {
			return e.validateMembers(ctx, v)
		}
	}
	return nil
}

func (e *extension) validateMembers(ctx jsonschema.ValidationContext, object map[string]any) error {
	var causes []error
	apply := func(s *jsonschema.Schema, key string) {
		ctx.EvaluatedProp(key)
		if key == "" {
			return // the library reads an empty path as "this same value"
		}
		if err := ctx.Validate(s, "patternProperties", object[key], pathToken(key)); err != nil {
			causes = append(causes, err)
		}
	}
	for key := range object {
		_, covered := e.declared[key]
		for pattern, s := range e.byPattern {
			if e.run.matches(pattern, key) {
				covered = true
				apply(s, key)
			}
		}
		if !covered && e.others != nil {
			apply(e.others, key)
		}
	}
	if len(causes) == 0 {
		return nil
	}
	return jsonschema.ValidationError{}.Group(ctx.Error("", ""), causes...)
}

func hasFormat(s, format string) bool {
	if format == "regex" {
		return len(s) > maxPatternBytes || checkPattern(s) == nil
	}
	valid := jsonschema.Formats[format]
	return valid == nil || valid(s)
}

func pathToken(key string) string { return url.PathEscape(Child("", key)[1:]) }

// names reads a string or an array of strings.
func names(v any) []string {
	list, ok := v.([]any)
	if !ok {
		list = []any{v}
	}
	var out []string
	for _, e := range list {
		if s, ok := e.(string); ok {
			out = append(out, s)
		}
	}
	return out
}

// libraryMessage returns a compile error without the library's name and our base URL.
func libraryMessage(err error) string {
	if e, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		for len(e.Causes) > 0 {
			e = e.Causes[0]
		}
		return limit.Text(Fault{Pointer: unescaped(e.InstanceLocation), Message: e.Message}.String(), 300)
	}
	if e, ok := errors.AsType[*jsonschema.SchemaError](err); ok && e.Err != nil {
		err = e.Err
	}
	return limit.Text(strings.NewReplacer("jsonschema: ", "", baseURL, "").Replace(err.Error()), 300)
}
