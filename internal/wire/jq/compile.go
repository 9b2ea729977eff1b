package jq

import (
	"errors"
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

var errEnvironment = errors.New("the environment is not available")

// replacements take the place of the built-in functions that would sort the keys of every object.
const replacements = `
def fromjson: _fromjson;
def tojson: _tojson;
def tostring: if type == "string" then . else _tojson end;
.`

// compile returns the code of an expression, whose JSON functions use c. gojq by itself has no access to files,
// modules or further inputs.
func compile(expr string, variables []string, c *codec) (*gojq.Code, error) {
	query, err := gojq.Parse(expr)
	if err != nil {
		return nil, err
	}
	if query.String() == "" {
		query = &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeIdentity}}
	}
	c.learnLiterals(query)
	replaced, err := gojq.Parse(replacements)
	if err != nil {
		return nil, err
	}
	query.FuncDefs = slices.Concat(replaced.FuncDefs, query.FuncDefs)
	// gojq would give an empty object, which looks as if no variable were set.
	usesEnvironment := false
	code, err := gojq.Compile(query,
		gojq.WithVariables(variables),
		gojq.WithEnvironLoader(func() []string { usesEnvironment = true; return nil }),
		gojq.WithFunction("_fromjson", 0, 0, c.fromJSON),
		gojq.WithFunction("_tojson", 0, 0, c.toJSON))
	if usesEnvironment {
		return nil, errEnvironment
	}
	return code, err
}

// builtinNames returns each function as "name/arity".
func builtinNames() []string {
	code, err := compile("builtins[]", nil, newCodec())
	if err != nil {
		return nil
	}
	var names []string
	results := code.Run(nil)
	for v, ok := results.Next(); ok; v, ok = results.Next() {
		if name, _ := v.(string); name != "" && !strings.HasPrefix(name, "_") {
			names = append(names, name)
		}
	}
	return names
}
