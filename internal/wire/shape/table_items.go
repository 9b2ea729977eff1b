package shape

import (
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

func (b builder) title() Field { return b.since(revision.V20250618, optional("title", text())) }
func (b builder) meta() Field  { return b.since(revision.V20250618, optional("_meta", object())) }

func (b builder) icons() Field {
	icon := named("Icon", required("src", formatted(URI)), optional("mimeType", text()),
		optional("sizes", arrayOf(text())), optional("theme", oneOf("light", "dark")))
	return b.since(revision.V20251125, optional("icons", arrayOf(icon)))
}

func role() *Type { return oneOf("user", "assistant") }

func (b builder) annotations() Field {
	return optional("annotations", named("Annotations", optional("audience", arrayOf(role())), optional("priority", number().within(0, 1)),
		b.since(revision.V20250618, optional("lastModified", formatted(DateTime)))))
}

func (b builder) tool() *Type {
	hints := named("ToolAnnotations", optional("title", text()), optional("readOnlyHint", boolean()),
		optional("destructiveHint", boolean()), optional("idempotentHint", boolean()), optional("openWorldHint", boolean()))
	execution := named("ToolExecution", optional("taskSupport", oneOf("forbidden", "optional", "required")))
	return named("Tool", required("name", name()), optional("description", text()),
		required("inputSchema", b.toolSchema(true)),
		b.since(revision.V20250618, optional("outputSchema", b.toolSchema(b.handshake()))),
		b.since(revision.V20250326, optional("annotations", hints)),
		only(!b.Stateless, b.since(revision.V20251125, optional("execution", execution))),
		b.title(), b.icons(), b.meta())
}

// toolSchema is what MCP's own schema asks of the root of a JSON Schema. Package schema judges the rest.
func (b builder) toolSchema(ofObject bool) *Type {
	return object(only(ofObject, required("type", oneOf("object"))),
		only(b.handshake(), optional("properties", mapOf(object()))),
		only(b.handshake(), optional("required", arrayOf(text()))),
		b.since(revision.V20251125, optional("$schema", text())))
}

func (b builder) resourceFields() []Field {
	return []Field{required("uri", formatted(URI)), required("name", text()), optional("description", text()),
		optional("mimeType", text()), optional("size", integer()), b.annotations(), b.title(), b.icons(), b.meta()}
}

func (b builder) template() *Type {
	return named("ResourceTemplate", required("uriTemplate", text()), required("name", text()), optional("description", text()),
		optional("mimeType", text()), b.annotations(), b.title(), b.icons(), b.meta())
}

func (b builder) prompt() *Type {
	argument := named("PromptArgument", required("name", name()), optional("description", text()), optional("required", boolean()), b.title())
	return named("Prompt", required("name", name()), optional("description", text()), optional("arguments", arrayOf(argument)),
		b.title(), b.icons(), b.meta())
}

func (b builder) resourceContents() *Type {
	contents := func(name string, body Field) *Type {
		return named(name, required("uri", formatted(URI)), body, optional("mimeType", text()), b.meta())
	}
	asText, asBlob := contents("TextResourceContents", required("text", text())), contents("BlobResourceContents", required("blob", formatted(Base64)))
	return union(func(rest rawjson.Value) *Type {
		if !rest.First("text").IsString() && rest.First("blob").Exists() {
			return asBlob
		}
		return asText
	}, asText, asBlob)
}

func (b builder) block(name, kind string, fields ...Field) *Type {
	return named(name, append([]Field{required("type", oneOf(kind))}, fields...)...)
}

// mediaBlocks are the blocks that results and sampling messages share.
func (b builder) mediaBlocks() []*Type {
	media := []Field{required("data", formatted(Base64)), required("mimeType", text()), b.annotations(), b.meta()}
	return []*Type{
		b.block("TextContent", "text", required("text", text()), b.annotations(), b.meta()),
		b.block("ImageContent", "image", media...),
		b.newer(revision.V20250326, b.block("AudioContent", "audio", media...)),
	}
}

func (b builder) contentBlock() *Type {
	return tagged("ContentBlock", append(b.mediaBlocks(),
		b.block("EmbeddedResource", "resource", required("resource", b.resourceContents()), b.annotations(), b.meta()),
		b.newer(revision.V20250618, b.block("ResourceLink", "resource_link", b.resourceFields()...)))...)
}
