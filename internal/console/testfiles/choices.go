package testfiles

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"mcpscope/internal/check/replay"
	"mcpscope/internal/check/suite"
	"mcpscope/internal/console/reading"
	"mcpscope/internal/mcp/content"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/jq"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// Choice is a value of a reply, with the expectation that it stays as it is.
type Choice struct {
	Path        string // as jq writes it
	Value       rawjson.Value
	Expectation string
}

// An expectation spells out a value up to maxLiteralBytes.
const (
	maxChoices      = 200
	maxLiteralBytes = 300
)

// Choices returns the first values of a reply that have a text in their path or in themselves, and whether there are
// more. It looks inside JSON text, and offers the length of each array.
func Choices(reply rawjson.Value, find string) (choices []Choice, more bool) {
	reply, find = replay.WithoutEnvelope(reply), strings.ToLower(find)
	structured := reply.Get("structuredContent")
	add := func(path string, v rawjson.Value) {
		if strings.Contains(strings.ToLower(path), find) || strings.Contains(strings.ToLower(v.Excerpt(maxLiteralBytes)), find) {
			more = len(choices) == maxChoices
			if !more {
				choices = append(choices, Choice{path, v, Expectation(path, v)})
			}
		}
	}
	var visit func(path jq.Path, v rawjson.Value, level int)
	visit = func(path jq.Path, v rawjson.Value, level int) {
		path, inText := slices.Clip(path), false
		if inner := v.Embedded(); inner.Exists() && level < rawjson.MaxTextLevels {
			if structured.Exists() && inner.Equal(structured) {
				return
			}
			v, inText, level = inner, true, level+1
		}
		whole := path.String()
		if inText {
			whole += " | fromjson"
		}
		if v.IsArray() {
			add(whole+" | length", rawjson.Int(int64(v.Len())))
		} else if !v.IsObject() || v.Len() == 0 {
			add(whole, v)
		}
		index := 0
		for element := range v.Elements() {
			if more {
				return
			}
			visit(append(path, jq.Step{Index: index, InText: inText}), element, level)
			index++
		}
		for key, value := range v.Members() {
			if !more && (len(path) > 0 || key != "structuredContent") {
				visit(append(path, jq.Step{Key: rawjson.String(key), InText: inText}), value, level)
			}
		}
	}
	// It comes first, since it is what most tests are about.
	if structured.Exists() {
		visit(jq.Path{{Key: rawjson.String("structuredContent")}}, structured, 0)
	}
	visit(nil, reply, 0)
	return choices, more
}

// Expectation returns the expression which says that a path gives a value. Of a long text it expects the start, and of
// a large array or object the length, and of a masked value the type.
func Expectation(path string, v rawjson.Value) string {
	path = strings.ReplaceAll(path, "{{", `\u007b\u007b`) // they can only be in a quoted key
	switch {
	case bytes.Contains(v, []byte(redact.Masked)):
		return fmt.Sprintf("%s | type == %q", path, v.Kind())
	case len(v.Compact()) <= maxLiteralBytes:
		return path + " == " + suite.Literal(v)
	case v.IsString():
		return path + " | startswith(" + suite.Literal(rawjson.String(limit.Start(v.Text(), maxLiteralBytes/4))) + ")"
	case v.IsArray() || v.IsObject():
		return fmt.Sprintf("%s | length == %d", path, v.Len())
	}
	return path + " == " + v.String()
}

// PathInResult returns the expression that gives, from a whole result, what a path gives from a part of it. filtered
// says that the path begins with a user's own expression.
func PathInResult(method string, result rawjson.Value, part, path string, filtered bool) string {
	start := pathOfPart(method, result, part)
	switch {
	case filtered:
		return start + " | (" + path + ")"
	case path == ".":
		return start
	case part == reading.Structured && strings.HasPrefix(path, ".["):
		return start + path[1:]
	case part == reading.Structured && strings.HasPrefix(path, "."):
		return start + path
	}
	return start + " | " + path
}

// pathOfPart returns the expression that gives the JSON of a part, as reading.JSONOf does.
func pathOfPart(method string, result rawjson.Value, part string) string {
	index, isBlock := reading.BlockIndex(part)
	if !isBlock {
		return ".structuredContent"
	}
	path := fmt.Sprintf(".content[%d]", index)
	block, _ := content.At(method, result, index)
	switch action, _ := suite.ActionOf(method); action {
	case suite.Read:
		path = fmt.Sprintf(".contents[%d]", index)
	case suite.Prompt:
		path = fmt.Sprintf(".messages[%d].content", index)
	}
	if block.Raw.Get("resource").IsObject() {
		path += ".resource"
	}
	if block.Data.Exists() {
		return path + ".blob | @base64d | fromjson"
	}
	return path + ".text | fromjson"
}
