package schema

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math"
	"math/big"
	"net/url"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

// The library validates, but its compiler is not used: it takes time in the square of a schema's size,
// picks the wrong target for some $dynamicRef, and refuses patterns that are not RE2.

// scope is a dynamic scope: for each dynamic anchor, its subschema in the outermost resource on the
// way from the root. A subschema is compiled once for each scope. Most documents have only one.
type scope struct {
	anchors  map[string]*part
	entered  map[*resource]*scope
	compiled map[*part]*jsonschema.Schema
}

func newScope(anchors map[string]*part) *scope {
	return &scope{anchors, map[*resource]*scope{}, map[*part]*jsonschema.Schema{}}
}

func (s *scope) enter(r *resource) *scope {
	if len(r.dynamic) == 0 {
		return s
	}
	if s.entered[r] == nil {
		anchors := maps.Clone(r.dynamic)
		maps.Copy(anchors, s.anchors)
		s.entered[r] = s
		if len(anchors) > len(s.anchors) {
			s.entered[r] = newScope(anchors)
		}
	}
	return s.entered[r]
}

// compiler turns one subschema, of a document without faults, into the library's form.
type compiler struct {
	*part
	run   *run
	scope *scope
}

// compile does not follow references: the extension compiles a target when a value first gets there.
func (r *run) compile(p *part, in *scope) *jsonschema.Schema {
	in = in.enter(p.resource)
	if s := in.compiled[p]; s != nil {
		return s
	}
	r.countCompiled()
	e := &extension{run: r, scope: in, never: p.never, refs: p.refs}
	s := &jsonschema.Schema{
		Location:      "mcpscope:#" + strings.ReplaceAll(p.pointer, "%", "%25"),
		MinProperties: -1, MaxProperties: -1, MinItems: -1, MaxItems: -1, MinLength: -1, MaxLength: -1, MinContains: 1, MaxContains: -1,
		Extensions: map[string]jsonschema.ExtSchema{"mcpscope": e},
	}
	in.compiled[p] = s
	if p.resource.dialect < 2019 && len(p.refs) > 0 {
		return s // these dialects ignore all that stands beside a reference
	}
	c := compiler{p, r, in}
	c.scalars(s, e)
	c.branches(s, e)
	c.objects(s, e)
	c.arrays(s)
	return s
}

// get returns the value of a keyword that the dialect has, or nil.
func (c compiler) get(keyword string) any {
	value := c.keywords[keyword]
	if value == nil || shapes()[c.resource.dialect][keyword] == anything {
		return nil
	}
	return value
}

func (c compiler) at(path string) *jsonschema.Schema {
	return c.run.compile(c.run.document.parts[c.pointer+"/"+path], c.scope)
}

func (c compiler) one(keyword string) *jsonschema.Schema {
	if c.get(keyword) == nil {
		return nil
	}
	return c.at(keyword)
}

func (c compiler) list(keyword string) []*jsonschema.Schema {
	values, _ := c.get(keyword).([]any)
	var schemas []*jsonschema.Schema
	for i := range values {
		schemas = append(schemas, c.at(keyword+"/"+strconv.Itoa(i)))
	}
	return schemas
}

func (c compiler) byName(keyword string) map[string]*jsonschema.Schema {
	values, _ := c.get(keyword).(map[string]any)
	if len(values) == 0 {
		return nil
	}
	schemas := make(map[string]*jsonschema.Schema, len(values))
	for name := range values {
		schemas[name] = c.at(Child(keyword, name))
	}
	return schemas
}

// others returns additionalProperties or additionalItems as the library has them: nil, a bool or a schema.
func (c compiler) others(keyword string) any {
	if _, isObject := c.get(keyword).(map[string]any); isObject {
		return c.at(keyword)
	}
	return c.get(keyword)
}

func (c compiler) number(keyword string) *big.Rat {
	n, ok := c.get(keyword).(json.Number)
	if !ok {
		return nil
	}
	return exact(n)
}

func (c compiler) count(keyword string, absent int) int {
	n := c.number(keyword)
	if n == nil {
		return absent
	}
	f, _ := n.Float64()
	return int(min(f, math.MaxInt32))
}

func (c compiler) scalars(s *jsonschema.Schema, e *extension) {
	e.types = names(c.get("type"))
	e.pattern, _ = c.get("pattern").(string)
	e.format, _ = c.get("format").(string)
	if values, ok := c.get("enum").([]any); ok {
		e.enum = newEnum(values)
	}
	if value, ok := c.keywords["const"]; ok && c.resource.dialect >= 6 {
		s.Constant = []any{value}
	}
	s.MinLength, s.MaxLength = c.count("minLength", -1), c.count("maxLength", -1)
	s.Minimum, s.Maximum, s.MultipleOf = c.number("minimum"), c.number("maximum"), c.number("multipleOf")
	if s.MultipleOf != nil && !s.MultipleOf.IsInt() {
		e.multipleOf, _ = s.MultipleOf.Float64()
	}
	s.ExclusiveMinimum, s.ExclusiveMaximum = c.number("exclusiveMinimum"), c.number("exclusiveMaximum")
	if c.get("exclusiveMinimum") == true { // draft-04
		s.Minimum, s.ExclusiveMinimum = nil, s.Minimum
	}
	if c.get("exclusiveMaximum") == true {
		s.Maximum, s.ExclusiveMaximum = nil, s.Maximum
	}
}

func (c compiler) branches(s *jsonschema.Schema, e *extension) {
	s.Not, s.AllOf, s.OneOf = c.one("not"), c.list("allOf"), c.list("oneOf")
	if types := unionOfTypes(c.keywords); types != nil {
		e.types = names(types)
	} else {
		s.AnyOf = c.list("anyOf")
	}
	if c.get("if") != nil {
		s.If, s.Then, s.Else = c.one("if"), c.one("then"), c.one("else")
	}
}

// unionOfTypes returns an anyOf of bare types, Python's spelling of "or null", as a list of types, or
// else nil. The library builds an error for each branch that fails, which is most of a large result's cost.
func unionOfTypes(keywords map[string]any) []any {
	branches, _ := keywords["anyOf"].([]any)
	if keywords["type"] != nil {
		return nil
	}
	var types []any
	for _, branch := range branches {
		m, _ := branch.(map[string]any)
		if len(m) != 1 || !isTypeName(m["type"]) {
			return nil
		}
		types = append(types, m["type"])
	}
	return types
}

func (c compiler) objects(s *jsonschema.Schema, e *extension) {
	s.MinProperties, s.MaxProperties = c.count("minProperties", -1), c.count("maxProperties", -1)
	s.Required, s.Properties = names(c.get("required")), c.byName("properties")
	s.PropertyNames, s.UnevaluatedProperties = c.one("propertyNames"), c.one("unevaluatedProperties")
	s.DependentSchemas = c.byName("dependentSchemas")
	if required, ok := c.get("dependentRequired").(map[string]any); ok {
		s.DependentRequired = map[string][]string{}
		for name, others := range required {
			s.DependentRequired[name] = names(others)
		}
	}
	if dependencies, ok := c.get("dependencies").(map[string]any); ok {
		s.Dependencies = map[string]any{}
		for name, value := range dependencies {
			if isNameList(value) {
				s.Dependencies[name] = names(value)
			} else {
				s.Dependencies[name] = c.at(Child("dependencies", name))
			}
		}
	}
	e.byPattern = c.byName("patternProperties")
	if e.byPattern == nil {
		s.AdditionalProperties = c.others("additionalProperties")
	} else {
		e.declared, e.others = s.Properties, c.others("additionalProperties")
	}
}

func (c compiler) arrays(s *jsonschema.Schema) {
	s.MinItems, s.MaxItems = c.count("minItems", -1), c.count("maxItems", -1)
	s.MinContains, s.MaxContains = c.count("minContains", 1), c.count("maxContains", -1)
	s.UniqueItems = c.get("uniqueItems") == true
	s.Contains, s.UnevaluatedItems = c.one("contains"), c.one("unevaluatedItems")
	_, isTuple := c.get("items").([]any)
	switch {
	case c.resource.dialect == 2020:
		s.PrefixItems, s.Items2020, s.ContainsEval = c.list("prefixItems"), c.one("items"), true
	case isTuple:
		s.Items, s.AdditionalItems = c.list("items"), c.others("additionalItems")
	case c.get("items") != nil:
		s.Items = c.at("items")
	}
}

// metaSchema returns the meta-schema at a URI, or nil.
func metaSchema(uri *url.URL, fragment string) *jsonschema.Schema {
	if uri.Host != "json-schema.org" {
		return nil
	}
	c := jsonschema.NewCompiler()
	c.LoadURL = func(string) (io.ReadCloser, error) { return nil, errors.ErrUnsupported }
	s, _ := c.Compile(uri.String() + "#" + fragment)
	return s
}

// names reads a string or an array of strings.
func names(v any) []string {
	if s, ok := v.(string); ok {
		return []string{s}
	}
	list, _ := v.([]any)
	var out []string
	for _, e := range list {
		if s, ok := e.(string); ok {
			out = append(out, s)
		}
	}
	return out
}
