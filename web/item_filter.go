package web

import (
	"slices"
	"strings"

	"mcpscope/internal/mcp"
	"mcpscope/internal/schema"
)

// hasWords reports whether a text has each of some lower-case words, in any letter case.
func hasWords(text string, words []string) bool {
	text = strings.ToLower(text)
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

// matchItem reports whether an item's own texts and its parameters have each of some lower-case words. If a parameter
// was needed for that, it returns the first that has one.
func matchItem(item mcp.Item, words []string) (parameter string, isMatch bool) {
	own := strings.ToLower(item.Key + " " + item.Name + " " + item.Title + " " + item.Description)
	missing := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return strings.Contains(own, word) })
	look := func(name, description string) {
		text, before := strings.ToLower(name+" "+description), len(missing)
		missing = slices.DeleteFunc(missing, func(word string) bool { return strings.Contains(text, word) })
		if parameter == "" && len(missing) < before {
			parameter = strings.TrimSpace("Parameter " + name + ": " + description)
		}
	}
	for argument := range item.Raw.Get("arguments").Elements() {
		look(argument.Get("name").Text(), argument.Get("description").Text())
	}
	if len(missing) > 0 {
		schema.Walk(item.Raw.Get("inputSchema"), func(s *schema.Subschema) bool {
			if name := parameterOf(s); name != "" {
				look(name, s.Get("description").Text())
			}
			return len(missing) > 0
		})
	}
	return strings.TrimSuffix(parameter, ":"), len(missing) == 0
}

// parameterOf returns the name of the property that a subschema describes, or "".
func parameterOf(s *schema.Subschema) string {
	for ; s != nil; s = s.Parent {
		if s.Keyword == "properties" {
			return s.Key
		}
	}
	return ""
}
