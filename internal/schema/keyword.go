package schema

import (
	"encoding/json"
	"math/big"
	"strings"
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
	subschema
	subschemaList
	subschemaOrList
	subschemaMap
	dependencyMap
)

func shapeOf(keyword string, dialect int) shape {
	between := func(first, last int, s shape) shape {
		if dialect < first || dialect > last {
			return anything
		}
		return s
	}
	since := func(first int, s shape) shape { return between(first, dialect, s) }
	switch keyword {
	case "$schema", "$ref", "title", "description", "pattern", "format":
		return text
	case "id":
		return between(4, 4, text)
	case "$id":
		return since(6, text)
	case "$comment", "contentEncoding", "contentMediaType":
		return since(7, text)
	case "$anchor", "$recursiveRef":
		return since(2019, text)
	case "$dynamicRef", "$dynamicAnchor":
		return since(2020, text)
	case "uniqueItems":
		return flag
	case "readOnly", "writeOnly":
		return since(7, flag)
	case "deprecated":
		return since(2019, flag)
	case "minimum", "maximum":
		return number
	case "exclusiveMinimum", "exclusiveMaximum":
		if dialect == 4 {
			return flag
		}
		return number
	case "multipleOf":
		return positive
	case "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties":
		return count
	case "minContains", "maxContains":
		return since(2019, count)
	case "enum":
		return array
	case "examples":
		return since(7, array)
	case "type":
		return typeNames
	case "required":
		return nameList
	case "dependentRequired":
		return since(2019, nameListMap)
	case "not", "additionalProperties":
		return subschema
	case "additionalItems":
		return between(4, 2019, subschema)
	case "contains", "propertyNames":
		return since(6, subschema)
	case "if", "then", "else":
		return since(7, subschema)
	case "unevaluatedItems", "unevaluatedProperties", "contentSchema":
		return since(2019, subschema)
	case "items":
		if dialect == 2020 {
			return subschema
		}
		return subschemaOrList
	case "allOf", "anyOf", "oneOf":
		return subschemaList
	case "prefixItems":
		return since(2020, subschemaList)
	case "properties", "patternProperties", "definitions":
		return subschemaMap
	case "$defs", "dependentSchemas":
		return since(2019, subschemaMap)
	case "dependencies":
		return dependencyMap
	}
	return anything
}

func appliesInPlace(keyword string) bool {
	switch keyword {
	case "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies":
		return true
	}
	return false
}

// expects returns what s requires if v does not meet it, and "" otherwise.
func (s shape) expects(v any) string {
	unless := func(ok bool, expected string) string {
		if ok {
			return ""
		}
		return expected
	}
	list, isList := v.([]any)
	object, isObject := v.(map[string]any)
	n, isNumber := v.(json.Number)
	switch s {
	case text:
		return unless(hasType(v, "string"), "a string")
	case flag:
		return unless(hasType(v, "boolean"), "true or false")
	case number:
		return unless(isNumber, "a number")
	case positive:
		return unless(isNumber && exact(n).Sign() > 0, "a number above 0")
	case count:
		return unless(hasType(v, "integer") && exact(n).Sign() >= 0, "an integer of 0 or more")
	case array:
		return unless(isList, "an array")
	case typeNames:
		ok := isTypeName(v) || len(list) > 0 && isNameList(v)
		for _, name := range list {
			ok = ok && isTypeName(name)
		}
		return unless(ok, "string, number, integer, boolean, object, array or null, or a list of these")
	case nameList:
		return unless(isNameList(v), "an array of property names, each once")
	case nameListMap:
		for _, names := range object {
			isObject = isObject && isNameList(names)
		}
		return unless(isObject, "an object that holds arrays of property names")
	case subschemaList:
		return unless(len(list) > 0, "an array of at least one schema")
	case subschemaMap, dependencyMap:
		return unless(isObject, "an object that holds schemas")
	}
	return ""
}

func isTypeName(v any) bool {
	switch name, _ := v.(string); name {
	case "string", "number", "integer", "boolean", "object", "array", "null":
		return true
	}
	return false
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
