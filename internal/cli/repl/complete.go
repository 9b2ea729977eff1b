package repl

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"mcpscope/internal/cli/present"
	"mcpscope/internal/mcp"
	"mcpscope/internal/text/terminal"
	"mcpscope/internal/wire/rawjson"
)

// completionTimeout bounds how long Tab waits for a list.
const completionTimeout = 2 * time.Second

// complete returns the texts that could replace before[start:].
func (s *shell) complete(ctx context.Context, before string) (start int, candidates []string) {
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	typed := strings.TrimLeft(before, " ")
	name, rest, spaced := strings.Cut(typed, " ")
	if !spaced {
		return len(before) - len(typed), matching(typed, commandNames(), " ")
	}
	rest = strings.TrimLeft(rest, " ")
	start = len(before) - len(rest)
	switch name {
	case "call":
		return s.completeCall(ctx, mcp.Tools, start, rest)
	case "prompt":
		return s.completeCall(ctx, mcp.Prompts, start, rest)
	case "describe":
		return start, matching(rest, s.listed(ctx, mcp.Tools).Keys(), "")
	case "read", "subscribe", "unsubscribe":
		uris := s.listed(ctx, mcp.Resources).Keys()
		for _, template := range s.listed(ctx, mcp.Templates).Keys() {
			fixed, _, _ := strings.Cut(template, "{")
			uris = append(uris, fixed)
		}
		return start, matching(rest, uris, "")
	case "connect":
		if list, err := s.Servers(); err == nil {
			return start, matching(rest, list.Names(), "")
		}
	case "help":
		return start, matching(rest, commandNames(), "")
	case "cap-set":
		return start, matching(rest, answerable(), " ")
	case "cap-remove":
		return start, matching(rest, slices.Collect(maps.Keys(s.Answers)), "")
	case "set-log-level":
		return start, matching(rest, mcp.Levels(), "")
	}
	return start, nil
}

// matching returns the words that start with typed, sorted, each with a suffix.
func matching(typed string, words []string, suffix string) []string {
	var matches []string
	for _, word := range words {
		if word != "" && strings.HasPrefix(word, typed) && terminal.Visible(word) == word {
			matches = append(matches, word+suffix)
		}
	}
	slices.Sort(matches)
	return slices.Compact(matches)
}

// listed returns as much of a list as can be read.
func (s *shell) listed(ctx context.Context, kind mcp.Kind) *mcp.List {
	if s.client == nil || !s.client.Info().Offers(kind.Capability) {
		return &mcp.List{}
	}
	list, _ := s.client.List(ctx, kind) // an error would disturb the line that is being typed
	return list
}

// completeCall completes "NAME ARGUMENTS", which stands at start in the line.
func (s *shell) completeCall(ctx context.Context, kind mcp.Kind, start int, text string) (int, []string) {
	list := s.listed(ctx, kind)
	name, _ := cutWord(text)
	written := strings.Index(text, name) + len(name)
	gap := strings.IndexByte(text[written:], ' ')
	if gap < 0 {
		names := list.Keys()
		for i, key := range names {
			if strings.ContainsAny(key, " (") {
				names[i] = `"` + key + `"`
			}
		}
		return start, matching(text, names, " ")
	}
	item, _ := list.Find(name)
	offset, candidates := completeArguments(present.Parameters(item), text[written+gap:])
	return start + written + gap + offset, candidates
}

// completeArguments completes a top-level key, or a value for which the schema has choices.
func completeArguments(parameters []present.Parameter, text string) (start int, candidates []string) {
	opening, depth := "", 0
	switch trimmed := strings.TrimLeft(text, " "); {
	case trimmed == "":
		opening, depth = "{", 0
	case trimmed[0] == '{':
		depth = 1
	}
	at := scan(text, depth)
	if at.depth != depth {
		return 0, nil
	}
	current := strings.TrimLeft(text[at.lastMember:], " ")
	if key, value, hasValue := strings.Cut(current, ":"); hasValue {
		value = strings.TrimLeft(value, " ")
		for _, p := range parameters {
			if p.Name == unquote(strings.TrimSpace(key)) {
				candidates = slices.Concat(matching(value, p.Choices(), ""), matching(`"`+value, p.Choices(), ""))
			}
		}
		return len(text) - len(value), candidates
	}
	bare := depth == 0 && current != "" && current[0] != '"' && current[0] != '\''
	for _, p := range parameters {
		key := rawjson.String(p.Name).String()
		if bare {
			key = present.ArgumentKey(p.Name)
		}
		if strings.HasPrefix(p.Name, strings.Trim(current, `"'`)) && !hasKey(text[:at.lastMember], p.Name) {
			candidates = append(candidates, opening+key+": ")
		}
	}
	return len(text) - len(current), candidates
}

func hasKey(members, name string) bool {
	return slices.ContainsFunc([]string{`"` + name + `"`, "'" + name + "'", " " + name, "{" + name, "," + name},
		func(key string) bool { return strings.Contains(members, key+":") })
}
