package mcp

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"mcpscope/internal/wire/rawjson"
)

const headerKeyword = "x-mcp-header"

// HeaderParam is an argument that is mirrored into the header Mcp-Param-{Name}.
type HeaderParam struct {
	Name string
	Path []string // of properties, from the root
}

// HeaderParams returns the x-mcp-header annotations of an inputSchema, or why one is invalid.
func HeaderParams(inputSchema rawjson.Value) ([]HeaderParam, error) {
	var w headerWalk
	w.schema(inputSchema, nil, "")
	return w.params, w.err
}

type headerWalk struct {
	params []HeaderParam
	err    error
}

// schema visits a schema. via is the first keyword other than "properties" on the way to it.
func (w *headerWalk) schema(s rawjson.Value, path []string, via string) {
	for element := range s.Elements() {
		w.schema(element, path, via)
	}
	for keyword, value := range s.Members() {
		detour := via
		if detour == "" {
			detour = keyword
		}
		switch keyword {
		case headerKeyword:
			if err := w.annotation(s, value, path, via); err != nil && w.err == nil {
				w.err = err
			}
		case "properties":
			for name, property := range value.Members() {
				w.schema(property, append(slices.Clip(path), name), via)
			}
		case "$defs", "definitions", "patternProperties", "dependentSchemas", "dependencies":
			for _, sub := range value.Members() {
				w.schema(sub, path, detour)
			}
		case "items", "prefixItems", "additionalItems", "contains", "unevaluatedItems", "additionalProperties", "unevaluatedProperties",
			"propertyNames", "oneOf", "anyOf", "allOf", "not", "if", "then", "else":
			w.schema(value, path, detour)
		}
	}
}

func (w *headerWalk) annotation(property, value rawjson.Value, path []string, via string) error {
	name := value.Text()
	types := slices.DeleteFunc(append(property.Get("type").Texts(), property.Get("type").Text()),
		func(t string) bool { return t == "" || t == "null" })
	var fault string
	switch {
	case via != "":
		fault = fmt.Sprintf("stands under %q, but may be reached through \"properties\" only", via)
	case len(path) == 0:
		fault = "stands on the root, not on a property"
	case !httpguts.ValidHeaderFieldName(name):
		fault = "is not a valid header name"
	case len(types) == 0 || slices.ContainsFunc(types, func(t string) bool { return t != "string" && t != "integer" && t != "boolean" }):
		fault = "stands on a property whose type is not string, integer or boolean"
	case slices.ContainsFunc(w.params, func(p HeaderParam) bool { return strings.EqualFold(p.Name, name) }):
		fault = "is used twice (letter case does not count)"
	default:
		w.params = append(w.params, HeaderParam{Name: name, Path: path})
		return nil
	}
	return fmt.Errorf("%s %s at /%s %s", headerKeyword, value, strings.Join(path, "/"), fault)
}

func mirror(params []HeaderParam, arguments rawjson.Value) http.Header {
	header := http.Header{}
	for _, p := range params {
		value := arguments
		for _, name := range p.Path {
			value = value.Get(name)
		}
		text := value.String()
		switch value.Kind() {
		case rawjson.StringKind:
			text = value.Text()
		case rawjson.NumberKind:
			// 1e3 and 42.0 are integers, and the header has them in decimal.
			if f, _ := value.Float(); f == math.Trunc(f) && math.Abs(f) < 1<<53 {
				text = strconv.FormatInt(int64(f), 10)
			}
		case rawjson.BoolKind:
		default:
			continue
		}
		header.Set("Mcp-Param-"+p.Name, EncodeHeaderValue(text))
	}
	return header
}
