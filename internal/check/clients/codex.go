package clients

import (
	"strings"

	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/shape"
)

// codex is built on the Rust SDK, which has no profile of its own.
func codex() *Profile {
	measured := Evidence{Measured, "@openai/codex 0.177.3"}
	return &Profile{Name: "codex", Title: "Codex", Version: "0.177.3", Complete: true, OnlyTools: true, Evidence: measured,
		Transports: list(transcript.Stdio, transcript.HTTP), Era: HandshakeOnly, Reach: measured,
		Unsure: list("stdout-not-json-rpc", "event-not-json-rpc", "integer-notation"),
		Remark: "Its tools were measured over Streamable HTTP, with a model that accepts every schema.",
		Rules: append(limits(
			Rule{About: "Over 2,048 tools", Codes: list("tool-count"), When: over(2048)},
			Rule{About: "An inputSchema in which items, required, description, enum or properties has the wrong type", Effect: LosesItem,
				Codes: list("tool-schema-invalid"), Cases: list(InputSchema), When: unreadableKeyword},
			Rule{About: "oneOf, anyOf or allOf at the root of an inputSchema, where the model gets the tools as functions", Codes: list("tool-schema-root-union"),
				Evidence: Evidence{Reported, "https://github.com/dcc-mcp/dcc-mcp-blender/issues/64"}},
		), []Rule{
			{About: "A fault in resources or prompts, which it does not need for tools", Effect: Accepts,
				When: func(f Fault) bool {
					return strings.HasPrefix(f.Method, "resources/") || strings.HasPrefix(f.Method, "prompts/")
				}},
			{About: "A faulty notification or request, which it drops", Effect: Accepts, Problems: anyProblem, When: unasked},
			{About: "Another unknown key beside result than error or method", Effect: Accepts, Problems: list(shape.Unexpected),
				When: func(f Fault) bool { return f.Pointer != "/error" && f.Pointer != "/method" && f.Pointer != "/result" }},
			{About: "Anything in the fields that it does not read", Effect: Accepts, Problems: anyProblem, Fields: list(
				"Tool.execution", "ToolExecution.", "ServerCapabilities.tasks.", "CallToolResult.structuredContent", "Tool.inputSchema.type", "Tool.inputSchema.$schema",
				"Tool.outputSchema.type", "Tool.outputSchema.properties.", "Tool.outputSchema.required.", "Tool.outputSchema.$schema")},
			anyMeta(),
			{About: "null in an optional field", Effect: Accepts, Problems: list(shape.Null), When: func(f Fault) bool { return f.Optional }},
			{About: "true or false as a property's schema", Effect: Accepts, Problems: anyProblem, Fields: list("Tool.inputSchema.properties.*"), When: found(rawjson.BoolKind)},
			{About: "Other faulty properties or required in an inputSchema", Effect: LosesItem, Problems: anyProblem,
				Fields: list("Tool.inputSchema.properties.", "Tool.inputSchema.required.")},
			{About: "A result without content, if it has another field", Effect: Accepts, Problems: list(shape.Missing, shape.Null), Fields: list("CallToolResult.content"),
				When: func(f Fault) bool { return f.Case != EmptyResult }},
			{About: "Any URI, date, Base64 or number, and an empty name", Effect: Accepts, Problems: list(shape.WrongValue),
				When: func(f Fault) bool { return f.Expected.Values == nil }},
			{About: "Any other departure from the schema: a missing field, a wrong type or value", Problems: anyProblem},
			{About: "A Content-Type that begins with application/json", Effect: Accepts, Codes: list("content-type"), Cases: list(LikeJSON)},
			{About: "Any other Content-Type than JSON or an event stream, also one in capitals", Codes: list("content-type", "content-type-capitals")},
			{About: "A reply in an SSE event that has another name than message, after the handshake", Codes: list("event-name"),
				When: func(f Fault) bool { return inReply(f) && f.Method != transcript.MethodInitialize }},
			{About: "An event that is not JSON-RPC, in the handshake", Codes: list("event-not-json-rpc"), When: func(f Fault) bool { return f.Method == transcript.MethodInitialize }},
			{About: "A reply with bytes that are not UTF-8, half of a surrogate pair or a byte order mark, or in a batch", When: inReply,
				Codes: list("message-not-utf8", "message-lone-surrogate", "message-has-bom", "batch-not-allowed")},
			{About: "200 for notifications/initialized, or a refusal", Codes: list("notification-status", "initialized-refused"),
				When: func(f Fault) bool { return f.Case != "204" && f.Case != StatusAccepted }},
			eventNotEnded(),
			{About: "A cursor that is repeated", Codes: list("cursor-repeated")},
			failedRequest(measured),
		}...)}
}

func unreadableKeyword(f Fault) bool {
	keyword := f.Pointer[strings.LastIndexByte(f.Pointer, '/')+1:]
	return allows(list("items", "required", "description", "enum", "properties"), keyword) && !f.Found.IsNull()
}
