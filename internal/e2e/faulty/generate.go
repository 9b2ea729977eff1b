package faulty

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mcpscope/internal/schema"
	"mcpscope/internal/wire/rawjson"
)

// With returns the correct server with one value set in the message for a method. "" removes it.
func With(method, pointer, value string) Server { return Server{}.With(method, pointer, value) }

// With returns s with one more edit.
func (s Server) With(method, pointer, value string) Server {
	e := Edit{Method: method, Pointer: pointer}
	if value != "" {
		e.Value = JSON(value)
	}
	if s.Name != "" {
		s.Name += ", "
	}
	s.Name, s.Edits = fmt.Sprintf("%s%s %s %s", s.Name, method, pointer, cmp.Or(value, "absent")), append(slices.Clip(s.Edits), e)
	return s
}

// Replacements returns the JSON texts to put in place of a value. "" leaves it out.
type Replacements func(rawjson.Value) []string

// Basic leaves a value out, makes it null, and gives it a wrong type.
func Basic(v rawjson.Value) []string {
	if v.IsString() {
		return []string{"", "null", "7"}
	}
	return []string{"", "null", `"x"`}
}

// Many has each JSON type, and the values that some clients convert to another type.
func Many(rawjson.Value) []string {
	return []string{"", "null", `"x"`, "7", "true", "[]", "{}", `""`, `"true"`, `"7"`, "1", "1.5", "-1", `["x"]`}
}

// EachField returns a server for each value in each message of base and each replacement, one change at a time.
func EachField(base Server, replacements Replacements) (servers []Server) {
	handshake := "initialize"
	if base.stateless() {
		handshake = "server/discover"
	}
	for _, method := range []string{handshake, "tools/list", "resources/list", "resources/templates/list", "prompts/list",
		"tools/call", "resources/read", "prompts/get", Log, Progress} {
		walk("", base.Message(method), func(pointer string, v rawjson.Value) {
			for _, value := range replacements(v) {
				// An id that a client reads as a number, as JavaScript does "", could be the right one by chance.
				if value != v.String() && (pointer != "/id" || !strings.ContainsAny(value, "17") && value != `""`) {
					servers = append(servers, base.With(method, pointer, value))
				}
			}
		})
	}
	return servers
}

func walk(pointer string, v rawjson.Value, visit func(pointer string, v rawjson.Value)) {
	if pointer != "" {
		visit(pointer, v)
	}
	for key, member := range v.Members() {
		walk(schema.Child(pointer, key), member, visit)
	}
	for i, element := range slices.Collect(v.Elements()) {
		walk(pointer+"/"+strconv.Itoa(i), element, visit)
	}
}
