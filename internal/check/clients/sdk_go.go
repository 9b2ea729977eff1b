package clients

import (
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/shape"
)

func goSDK() *Profile {
	return sdk("go-sdk", "Go SDK", "github.com/modelcontextprotocol/go-sdk", "1.9.1", StatelessFirst, []Rule{
		{About: "A faulty jsonrpc, id or method, in any message", Problems: anyProblem, Fields: list("Message.jsonrpc", "Message.id", "Message.method")},
		{About: "A reply with a method, or with a result beside its error", Problems: list(shape.Unexpected),
			When: func(f Fault) bool { return f.Pointer == "/method" || f.Pointer == "/result" }},
		{About: "Faulty params of a notification or request", Effect: Accepts, Problems: anyProblem, When: unasked},
		{About: "Anything in the fields that it does not read", Effect: Accepts, Problems: anyProblem, Fields: list(
			"Tool.inputSchema.", "Tool.outputSchema.", "Tool.execution", "ToolExecution.", "CallToolResult.structuredContent",
			"ServerCapabilities.tasks.", "ServerCapabilities.experimental.*", "ServerCapabilities.extensions.*")},
		anyMeta(),
		{About: "A content block that is null or has no known type", Problems: anyProblem, When: func(f Fault) bool {
			return f.Field == "ContentBlock.type" || f.Expected != nil && f.Expected.Name == "ContentBlock"
		}},
		{About: "A handshake that names no revision", Problems: anyProblem, Fields: list("InitializeResult.protocolVersion", "DiscoverResult.supportedVersions.")},
		{About: "Text that is not Base64 with padding", Problems: list(shape.WrongValue), When: hasFormat(shape.Base64)},
		{About: "An empty array as binary data", Effect: Accepts, Problems: list(shape.WrongType),
			When: func(f Fault) bool {
				return f.Expected.Format == shape.Base64 && f.Found.IsArray() && f.Found.Len() == 0
			}},
		{About: "Any other value of the wrong type, and a fraction in an integer", Problems: list(shape.WrongType, shape.Fraction)},
		{About: "An integer that is written like 5.0, other than an id", Codes: list("integer-notation"), When: func(f Fault) bool { return f.Pointer != "/id" }},
		{About: "A reply whose id has another type than the request's", Codes: list("response-id-type")},
		{About: "A blank line on stdout, and a notification with an empty method", Effect: Accepts, Cases: list(transcript.StrayBlank, transcript.EmptyMethod)},
		{About: "Any other line or event that is not JSON-RPC", Codes: list("stdout-not-json-rpc", "event-not-json-rpc")},
		{About: "A reply in a batch, or after a byte order mark", Codes: list("batch-not-allowed", "message-has-bom")},
		{About: "A reply with the status 202", Effect: Accepts, Codes: list("reply-status"), Cases: list(StatusAccepted)},
		{About: "2026-07-28 as the answer to initialize", Effect: Accepts, Codes: list("revision-unknown"), When: is("2026-07-28")},
		{About: "A tool with a faulty x-mcp-header, over HTTP", Effect: LosesItem, Codes: list("tool-header-invalid", "tool-header-type"), Over: list(transcript.HTTP)},
	})
}
