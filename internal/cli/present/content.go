package present

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"mcpscope/internal/mcp/content"
	"mcpscope/internal/text/terminal"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// Part is one piece of a result: text, or binary data.
type Part struct {
	Text []byte
	Blob *content.Block // an image, a sound or a binary resource
}

// summarise describes a blob, as "[image: image/png, 1.5 KiB]".
func summarise(b *content.Block) string {
	size := "not valid Base64"
	if data, err := b.Bytes(); err == nil {
		size = limit.Bytes(int64(len(data)))
	}
	return summary(strings.Replace(b.Type, "resource", "blob", 1), b.URI, cmp.Or(b.MIMEType, "no MIME type"), size)
}

func summary(kind string, facts ...string) string {
	return terminal.Line("[" + kind + ": " + joinNonEmpty(", ", facts...) + "]")
}

// joinNonEmpty joins the texts that are not empty.
func joinNonEmpty(separator string, texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), separator)
}

func linePart(text string) Part { return Part{Text: []byte(text + "\n")} }

// jsonPart shows what has no other form, so that nothing that a server sent is lost.
func jsonPart(v rawjson.Value) Part { return linePart(v.Indent().String()) }

// ToolParts returns the content of a tools/call result, and its structuredContent if no text stands for that.
func ToolParts(result rawjson.Value) []Part {
	blocks, listed := content.Of("tools/call", result)
	given, structured := result.Get("content"), result.Get("structuredContent")
	if !listed && (given.Exists() && !given.IsNull() || !structured.Exists()) {
		return []Part{jsonPart(result)}
	}
	parts := partsOf(blocks)
	hasText := slices.ContainsFunc(blocks, func(b content.Block) bool { return b.Type == "text" })
	if structured.Exists() && !hasText {
		parts = append(parts, jsonPart(structured))
	}
	return parts
}

// Unshown returns the structuredContent of a tools/call result if none of its parts says the same.
func Unshown(result rawjson.Value, parts []Part) rawjson.Value {
	structured := result.Get("structuredContent")
	if !structured.Exists() {
		return nil
	}
	var wrapped rawjson.Value // some SDKs wrap a tool's plain text in an object of one member
	if structured.Len() == 1 {
		for _, only := range structured.Members() {
			wrapped = only
		}
	}
	for _, part := range parts {
		if wrapped.IsString() && bytes.Equal(wrapped.TextBytes(), part.Text) {
			return nil
		}
		if parsed, err := rawjson.Parse(part.Text, 0); err == nil && parsed.Equal(structured) {
			return nil
		}
	}
	return structured
}

// ResourceParts returns the contents of a resources/read result.
func ResourceParts(result rawjson.Value) []Part { return resultParts("resources/read", result) }

// PromptParts returns the messages of a prompts/get result, each after a line with its role.
func PromptParts(result rawjson.Value) []Part { return resultParts("prompts/get", result) }

func resultParts(method string, result rawjson.Value) []Part {
	if blocks, listed := content.Of(method, result); listed {
		return partsOf(blocks)
	}
	return []Part{jsonPart(result)}
}

func partsOf(blocks []content.Block) []Part {
	var parts []Part
	for _, b := range blocks {
		if b.Role != "" {
			parts = append(parts, linePart("["+terminal.Line(b.Role)+"]"))
		}
		switch {
		case b.Text.Exists():
			parts = append(parts, Part{Text: b.Text.TextBytes()})
		case b.Data.Exists():
			parts = append(parts, Part{Blob: &b})
		case b.IsLink():
			parts = append(parts, linePart(summary("link", b.URI, b.Name, b.MIMEType)))
		default:
			parts = append(parts, jsonPart(b.Raw))
		}
	}
	return parts
}

// Join returns the parts as one text, with a summary for each blob. Each part begins on a line of
// its own, and nothing else is added, so a lone text comes out byte for byte.
func Join(parts []Part) []byte {
	if len(parts) == 1 && parts[0].Blob == nil {
		return parts[0].Text
	}
	var text []byte
	for _, part := range parts {
		if len(text) > 0 && text[len(text)-1] != '\n' {
			text = append(text, '\n')
		}
		if part.Blob != nil {
			part = linePart(summarise(part.Blob))
		}
		text = append(text, part.Text...)
	}
	return text
}
