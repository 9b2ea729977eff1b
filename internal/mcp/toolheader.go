package mcp

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"mcpscope/internal/schema"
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
	var params []HeaderParam
	var firstErr error
	schema.Walk(inputSchema, func(s *schema.Subschema) bool {
		if s.Get(headerKeyword).Exists() {
			param, err := readHeaderParam(s, params)
			if err == nil {
				params = append(params, param)
			}
			firstErr = cmp.Or(firstErr, err)
		}
		return true
	})
	return params, firstErr
}

// readHeaderParam reads the property as it is written, without folding: a client must be able to find
// the annotation and the type without following a reference or choosing a branch.
func readHeaderParam(property *schema.Subschema, earlier []HeaderParam) (HeaderParam, error) {
	var path []string
	var via string // the first keyword other than "properties" on the way from the root
	for s := property; s.Parent != nil; s = s.Parent {
		if s.Keyword == "properties" {
			path = slices.Insert(path, 0, s.Key)
		} else {
			via = s.Keyword
		}
	}
	value := property.Get(headerKeyword)
	name := value.Text()
	types := slices.DeleteFunc(append(property.Get("type").Texts(), property.Get("type").Text()),
		func(t string) bool { return t == "" || t == "null" })
	var fault string
	switch {
	case via != "":
		fault = fmt.Sprintf("is under %q, but only \"properties\" may lead to it", via)
	case len(path) == 0:
		fault = "is on the root, not on a property"
	case !httpguts.ValidHeaderFieldName(name):
		fault = "is not a valid header name"
	case len(types) == 0 || slices.ContainsFunc(types, func(t string) bool { return t != "string" && t != "integer" && t != "boolean" }):
		fault = "is on a property whose type is not string, integer or boolean"
	case slices.ContainsFunc(earlier, func(p HeaderParam) bool { return strings.EqualFold(p.Name, name) }):
		fault = "is used twice (header names ignore case)"
	default:
		return HeaderParam{Name: name, Path: path}, nil
	}
	return HeaderParam{}, fmt.Errorf("%s %s at /%s %s", headerKeyword, value, strings.Join(path, "/"), fault)
}

func paramHeaders(params []HeaderParam, arguments rawjson.Value) http.Header {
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
