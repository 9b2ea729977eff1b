package apps

import (
	"strings"

	"mcpscope/internal/wire/rawjson"
)

// partialSteps is the most parts in which arguments are streamed.
const partialSteps = 10

// partialInputs returns what a host would recover from ever longer starts of the arguments. The whole is not among them.
func partialInputs(arguments rawjson.Value) (parts []rawjson.Value) {
	arguments = arguments.Compact()
	for step := range partialSteps {
		room := len(arguments) * step / partialSteps
		part := cut(arguments, &room)
		if len(parts) == 0 || len(part) != len(parts[len(parts)-1]) {
			parts = append(parts, part)
		}
	}
	return parts
}

// cut returns the start of a value that fits into room bytes, with its strings, arrays and objects closed. It takes
// what it uses from room. A number or a literal is whole, or absent.
func cut(v rawjson.Value, room *int) rawjson.Value {
	if len(v) <= *room {
		*room -= len(v)
		return v
	}
	*room--
	defer func() { *room = 0 }()
	switch v.Kind() {
	case rawjson.StringKind:
		text := v.Text()
		return rawjson.String(strings.ToValidUTF8(text[:max(0, min(*room, len(text)))], ""))
	case rawjson.ArrayKind:
		var elements []rawjson.Value
		for element := range v.Elements() {
			if *room <= 0 {
				break
			}
			if part := cut(element, room); part.Exists() {
				elements = append(elements, part)
			}
			*room -= len(",")
		}
		return rawjson.Array(elements...)
	case rawjson.ObjectKind:
		var members []rawjson.Member
		for key, value := range v.Members() {
			*room -= len(key) + len(`"":`)
			if *room <= 0 {
				break
			}
			members = append(members, rawjson.M(key, cut(value, room)))
			*room -= len(",")
		}
		return rawjson.Object(members...)
	}
	return nil
}
