package schema

import (
	"encoding/json"
	"math/big"
	"slices"
	"strings"
	"sync"
)

// shape is what a dialect's meta-schema demands of a keyword's value.
type shape int

const (
	anything shape = iota
	text
	flag
	number
	positive
	count
	array
	typeNames
	nameList
	nameListMap
	subschema // this shape and those after it hold schemas
	subschemaList
	subschemaOrList
	subschemaMap
	dependencyMap
)

// keywords says which shape each keyword has, from one dialect up to and including another.
var keywords = []struct {
	first, last int
	shape       shape
	names       string
}{
	{4, 2020, text, "$schema $ref title description pattern format"},
	{4, 4, text, "id"},
	{6, 2020, text, "$id"},
	{7, 2020, text, "$comment contentEncoding contentMediaType"},
	{2019, 2020, text, "$anchor $recursiveRef"},
	{2020, 2020, text, "$dynamicRef $dynamicAnchor"},
	{4, 2020, flag, "uniqueItems"},
	{7, 2020, flag, "readOnly writeOnly"},
	{2019, 2020, flag, "deprecated"},
	{4, 4, flag, "exclusiveMinimum exclusiveMaximum"},
	{6, 2020, number, "exclusiveMinimum exclusiveMaximum"},
	{4, 2020, number, "minimum maximum"},
	{4, 2020, positive, "multipleOf"},
	{4, 2020, count, "minLength maxLength minItems maxItems minProperties maxProperties"},
	{2019, 2020, count, "minContains maxContains"},
	{4, 2020, array, "enum"},
	{7, 2020, array, "examples"},
	{4, 2020, typeNames, "type"},
	{4, 2020, nameList, "required"},
	{2019, 2020, nameListMap, "dependentRequired"},
	{4, 2020, subschema, "not additionalProperties"},
	{4, 2019, subschema, "additionalItems"},
	{6, 2020, subschema, "contains propertyNames"},
	{7, 2020, subschema, "if then else"},
	{2019, 2020, subschema, "unevaluatedItems unevaluatedProperties contentSchema"},
	{2020, 2020, subschema, "items"},
	{4, 2019, subschemaOrList, "items"},
	{4, 2020, subschemaList, "allOf anyOf oneOf"},
	{2020, 2020, subschemaList, "prefixItems"},
	{4, 2020, subschemaMap, "properties patternProperties definitions"},
	{2019, 2020, subschemaMap, "$defs dependentSchemas"},
	{4, 2020, dependencyMap, "dependencies"},
}

// anyDialect has the keywords of all dialects.
const anyDialect = 0

// shapes is keywords by dialect and name. A keyword that a dialect does not have may be anything.
var shapes = sync.OnceValue(func() map[int]map[string]shape {
	all := map[int]map[string]shape{anyDialect: {}, 4: {}, 6: {}, 7: {}, 2019: {}, 2020: {}}
	for _, row := range keywords {
		for dialect, byName := range all {
			if dialect == anyDialect || row.first <= dialect && dialect <= row.last {
				for name := range strings.FieldsSeq(row.names) {
					byName[name] = row.shape
				}
			}
		}
	}
	return all
})

// inPlace lists the keywords whose subschemas apply to the same value as their parent.
var inPlace = []string{"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies"}

// check reports whether v has the shape, and says in words what the shape is.
func (s shape) check(v any) (ok bool, expected string) {
	list, isList := v.([]any)
	object, isObject := v.(map[string]any)
	n, isNumber := v.(json.Number)
	switch s {
	case text:
		return hasType(v, "string"), "a string"
	case flag:
		return hasType(v, "boolean"), "true or false"
	case number:
		return isNumber, "a number"
	case positive:
		return isNumber && exact(n).Sign() > 0, "a number above 0"
	case count:
		return hasType(v, "integer") && exact(n).Sign() >= 0, "an integer of 0 or more"
	case array:
		return isList, "an array"
	case typeNames:
		ok = isTypeName(v) || len(list) > 0 && isNameList(v)
		for _, name := range list {
			ok = ok && isTypeName(name)
		}
		return ok, "string, number, integer, boolean, object, array or null, or a list of these"
	case nameList:
		return isNameList(v), "an array of property names, each once"
	case nameListMap:
		for _, names := range object {
			isObject = isObject && isNameList(names)
		}
		return isObject, "an object that holds arrays of property names"
	case subschemaList:
		return len(list) > 0, "an array of at least one schema"
	case subschemaMap, dependencyMap:
		return isObject, "an object that holds schemas"
	}
	return true, ""
}

func isTypeName(v any) bool {
	name, _ := v.(string)
	return slices.Contains([]string{"string", "number", "integer", "boolean", "object", "array", "null"}, name)
}

func isNameList(v any) bool {
	list, ok := v.([]any)
	seen := map[string]bool{}
	for _, e := range list {
		name, isString := e.(string)
		if !isString || seen[name] {
			return false
		}
		seen[name] = true
	}
	return ok
}

func hasType(v any, name string) bool {
	switch v := v.(type) {
	case nil:
		return name == "null"
	case bool:
		return name == "boolean"
	case string:
		return name == "string"
	case json.Number:
		return name == "number" || name == "integer" && (!strings.ContainsAny(string(v), ".eE") || exact(v).IsInt())
	case []any:
		return name == "array"
	}
	return name == "object"
}

// exact cannot fail, since decode admits only numbers of bounded size.
func exact(n json.Number) *big.Rat {
	r, _ := new(big.Rat).SetString(string(n))
	return r
}
