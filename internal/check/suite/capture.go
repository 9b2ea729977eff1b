package suite

import (
	"strings"

	"mcpscope/internal/wire/rawjson"
)

// literalBraces stands for two opening braces that begin no reference.
const literalBraces = `{{"{{"}}`

func escapeBraces(s string) string { return strings.ReplaceAll(s, "{{", literalBraces) }

// mapStrings replaces each string in a value. Keys stay as they are.
func mapStrings(v rawjson.Value, replace func(string) (rawjson.Value, error)) (rawjson.Value, error) {
	switch {
	case !strings.Contains(string(v), "{{") && !strings.Contains(string(v), `\u007`):
		return v, nil
	case v.IsString():
		return replace(v.Text())
	case v.IsArray():
		var elements []rawjson.Value
		for element := range v.Elements() {
			replaced, err := mapStrings(element, replace)
			if err != nil {
				return nil, err
			}
			elements = append(elements, replaced)
		}
		return rawjson.Array(elements...), nil
	}
	var members []rawjson.Member
	for key, value := range v.Members() {
		replaced, err := mapStrings(value, replace)
		if err != nil {
			return nil, err
		}
		members = append(members, rawjson.M(key, replaced))
	}
	return rawjson.Object(members...), nil
}
