package mcp

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/yosida95/uritemplate/v3"

	"mcpscope/internal/wire/rawjson"
)

// Variables returns the names in a resource template, or none if the template is invalid.
func (i Item) Variables() []string {
	template, err := uritemplate.New(i.Key)
	if i.Kind != Templates || err != nil {
		return nil
	}
	return template.Varnames()
}

// Expand returns the URI of a resource, or of a template filled with an object of strings. For an
// exploded variable, as in {/path*}, each line is an element.
func (i Item) Expand(variables rawjson.Value) (string, error) {
	if i.Kind != Templates {
		return i.Key, nil
	}
	template, err := uritemplate.New(i.Key)
	if err != nil {
		return "", fmt.Errorf("this is not a valid URI template (RFC 6570); enter the complete URI instead: %w", err)
	}
	values := uritemplate.Values{}
	for name, value := range variables.Members() {
		values.Set(name, uritemplate.String(value.Text()))
		if exploded, _ := regexp.MatchString(`[{,+#./;?&]`+regexp.QuoteMeta(name)+`\*`, i.Key); exploded {
			values.Set(name, uritemplate.List(strings.Split(value.Text(), "\n")...))
		}
	}
	return template.Expand(values)
}
