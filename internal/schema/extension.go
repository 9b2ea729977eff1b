package schema

import (
	"net/url"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

// emptyKey stands for the key "" in a location, where the library would read "this same value". No
// escaped key is spelled so.
const emptyKey = "~e"

// extension counts a step for each subschema that the library applies. It also checks the keywords that
// the library gets wrong for us: its patterns are RE2, it takes an empty enum for none, a format must
// only warn, and after a wrong type or a false schema it would skip the count.
type extension struct {
	run   *run
	scope *scope

	never           bool
	types           []string
	enum            *enum
	pattern, format string
	multipleOf      float64 // for refusedByClients; the library checks it exactly
	refs            []*reference

	byPattern, declared map[string]*jsonschema.Schema
	others              any // additionalProperties beside byPattern: nil, a bool or a schema
}

// Validate implements jsonschema.ExtSchema.
func (e *extension) Validate(ctx jsonschema.ValidationContext, v any) error {
	e.run.step()
	if e.never {
		return ctx.Error("", notAllowed)
	}
	var causes []error
	if rule := e.brokenRule(v); rule != "" {
		causes = append(causes, ctx.Error(rule, "%s", rule))
	}
	if e.enum != nil && !e.enum.has(v) {
		causes = append(causes, ctx.Error("enum", "enum"))
	}
	if object, ok := v.(map[string]any); ok && e.byPattern != nil {
		causes = append(causes, e.validateMembers(ctx, object)...)
	}
	for _, ref := range e.refs {
		if err := e.follow(ctx, ref, v); err != nil {
			causes = append(causes, err)
		}
	}
	switch len(causes) {
	case 0:
		return nil
	case 1:
		return causes[0]
	}
	return jsonschema.ValidationError{}.Group(ctx.Error("", ""), causes...)
}

func (e *extension) brokenRule(v any) string {
	if len(e.types) > 0 && !slices.ContainsFunc(e.types, func(name string) bool { return hasType(v, name) }) {
		return "type"
	}
	text, isString := v.(string)
	if isString && e.pattern != "" && !e.run.matches(e.pattern, text) {
		return "pattern"
	}
	rule := ""
	if isString && e.format != "" && !e.run.hasFormat(text, e.format) {
		rule = "format"
	} else if e.run.likeClients {
		rule = e.refusedByClients(v)
	}
	e.run.formatMismatch = e.run.formatMismatch || rule != ""
	if !e.run.assertFormats {
		return ""
	}
	return rule
}

func (e *extension) follow(ctx jsonschema.ValidationContext, ref *reference, v any) error {
	target := ref.meta
	switch outermost := e.scope.anchors[ref.anchor]; {
	case ref.dynamic && outermost != nil:
		target = e.run.compile(outermost, e.scope)
	case ref.to != nil:
		target = e.run.compile(ref.to, e.scope)
	case ref.external || e.scope.anchors["meta"] != nil || e.scope.anchors[""] != nil:
		// The library's copy of a meta-schema cannot be extended through a dynamic anchor of ours.
		panic(notFetched(ref.text))
	}
	e.run.enterReference()
	err := ctx.Validate(target, ref.keyword, v, "")
	e.run.leaveReference(err != nil)
	return err
}

func (e *extension) validateMembers(ctx jsonschema.ValidationContext, object map[string]any) (causes []error) {
	for key, value := range object {
		var schemas []*jsonschema.Schema
		for pattern, s := range e.byPattern {
			if e.run.matches(pattern, key) {
				schemas = append(schemas, s)
			}
		}
		if schemas == nil && e.declared[key] == nil && e.others != nil {
			ctx.EvaluatedProp(key)
			if s, ok := e.others.(*jsonschema.Schema); ok {
				schemas = append(schemas, s)
			} else if e.others == false {
				refusal := ctx.Error("additionalProperties", surplus)
				refusal.InstanceLocation += "/" + pathToken(key)
				causes = append(causes, refusal)
			}
		}
		for _, s := range schemas {
			ctx.EvaluatedProp(key)
			if err := ctx.Validate(s, "patternProperties", value, pathToken(key)); err != nil {
				causes = append(causes, err)
			}
		}
	}
	return causes
}

func pathToken(key string) string {
	if key == "" {
		return emptyKey
	}
	return url.PathEscape(Child("", key)[1:])
}

// enum finds a string without a search, since generated enums have thousands.
type enum struct {
	texts  map[string]bool
	others []any
}

func newEnum(values []any) *enum {
	e := &enum{texts: map[string]bool{}}
	for _, value := range values {
		if text, ok := value.(string); ok {
			e.texts[text] = true
		} else {
			e.others = append(e.others, value)
		}
	}
	return e
}

func (e *enum) has(v any) bool {
	if text, ok := v.(string); ok {
		return e.texts[text]
	}
	return slices.ContainsFunc(e.others, func(other any) bool { return equal(other, v) })
}
