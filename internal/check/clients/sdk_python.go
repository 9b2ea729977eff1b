package clients

import (
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/schema"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/shape"
)

func pythonSDK() *Profile {
	return sdk("python-sdk", "Python SDK", "mcp", "1.28.1", HandshakeOnly, []Rule{
		{About: "A faulty notification or request, which it drops", Effect: Accepts, Problems: anyProblem, When: unasked},
		{About: "An unknown key beside result", Effect: Accepts, Problems: list(shape.Unexpected), When: func(f Fault) bool { return f.Pointer != "/result" }},
		{About: "isError that is null", Problems: list(shape.Null), Fields: list("CallToolResult.isError")},
		{About: "An outputSchema of another type than object", Effect: LosesItem, Stage: finding.Call, Problems: list(shape.WrongValue), Fields: list("Tool.outputSchema.type")},
		{About: "Anything in the fields that it does not read", Effect: Accepts, Problems: anyProblem, Fields: list(
			"Tool.inputSchema.type", "Tool.inputSchema.properties.", "Tool.inputSchema.required.", "Tool.inputSchema.$schema",
			"Tool.outputSchema.type", "Tool.outputSchema.properties.", "Tool.outputSchema.required.", "Tool.outputSchema.$schema",
			"Annotations.lastModified", "Icon.theme", "Implementation.description", "PromptArgument.title", "ServerCapabilities.extensions.")},
		anyMeta(),
		{About: "null in any other optional field", Effect: Accepts, Problems: list(shape.Null), When: func(f Fault) bool { return f.Optional }},
		{About: `A value that it can convert, such as "true" or 1 for true, and "7" for 7`, Effect: Accepts, Problems: list(shape.WrongType), When: convertible},
		{About: "A resource's URI that has no scheme, or a faulty host or port", Problems: list(shape.WrongValue), When: because(shape.NoScheme, shape.BadHost, shape.BadPort),
			Fields: list("Resource.uri", "ResourceLink.uri", "TextResourceContents.uri", "BlobResourceContents.uri")},
		{About: "Any other URI, text that is not Base64, and an empty name", Effect: Accepts, Problems: list(shape.WrongValue),
			When: func(f Fault) bool { return f.Expected.Format != "" || f.Expected.NotEmpty }},
		{About: "Any other departure from the schema: a missing field, a wrong type or value", Problems: anyProblem},
		{About: "structuredContent that is missing or breaks the outputSchema, but not in a format",
			Codes: list(schema.CodeMismatch, schema.CodeMissing, schema.CodeNotObject)},
		floatDivision(),
		eventNotEnded(),
		{About: "An empty enum", Effect: Accepts, Codes: list("tool-schema-empty-enum")},
		{About: "A pattern with (?P<name>", Effect: Accepts, Codes: schemaCodes, When: func(f Fault) bool { return strings.Contains(f.Found.Text(), "(?P<") }},
		{About: "An outputSchema that is not valid, or has a pattern that Python cannot read", Effect: LosesItem, Stage: finding.Call, Codes: schemaCodes,
			Cases: list(OutputSchema, NotInPython, NotInEither)},
		{About: "A reply whose id is written like 5.0", Codes: list("integer-notation"), When: func(f Fault) bool { return f.Pointer == "/id" && inReply(f) }},
		{About: "NaN and Infinity", Effect: Accepts, Cases: list(transcript.NotFinite)},
		{About: "A Content-Type that begins with application/json", Effect: Accepts, Codes: list("content-type"), Cases: list(LikeJSON)},
		{About: "404 for notifications/initialized", Effect: Accepts, Codes: list("initialized-refused"), Cases: list(strconv.Itoa(http.StatusNotFound))},
		{About: "Bytes that are not UTF-8, but not in an SSE event", Codes: list("message-not-utf8"), Cases: list(""),
			When: func(f Fault) bool { return !f.Unasked || f.Over == transcript.Stdio }},
		{About: "Half of a surrogate pair", Codes: list("message-lone-surrogate"), When: inReply},
		{About: "A reply in a batch, or after a byte order mark", Codes: list("batch-not-allowed", "message-has-bom")},
	})
}

// convertible reports whether pydantic's lax mode turns the value into one that is allowed.
func convertible(f Fault) bool {
	text := strings.ToLower(strings.TrimSpace(f.Found.Text()))
	n, isNumber := f.Found.Float()
	if f.Expected.Allows(rawjson.BoolKind) {
		return isNumber && (n == 0 || n == 1) || slices.Contains(strings.Fields("0 1 f t n y no yes off on false true"), text)
	}
	if !f.Expected.Allows(rawjson.NumberKind) || f.Expected.Allows(rawjson.StringKind) {
		return false
	}
	n, err := strconv.ParseFloat(text, 64)
	if f.Found.Kind() == rawjson.BoolKind {
		return true
	}
	inRange := f.Expected.Range == nil || n >= f.Expected.Range.Min && n <= f.Expected.Range.Max
	return err == nil && inRange && (!f.Expected.Integer || n == math.Trunc(n))
}
