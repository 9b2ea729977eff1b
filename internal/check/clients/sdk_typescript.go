package clients

import (
	"slices"
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/schema"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/shape"
)

var allTransports = list(transcript.Stdio, transcript.HTTP, transcript.SSE)

func sdk(name, title, pkg, version string, era Era, rules ...[]Rule) *Profile {
	measured := Evidence{Measured, pkg + " " + version}
	return &Profile{Name: name, Title: title, Version: version, Evidence: measured, Complete: true,
		Transports: allTransports, Era: era, Reach: measured, Rules: slices.Concat(append(rules, everySDK())...)}
}

// everySDK are the refusals that the four SDKs share.
func everySDK() []Rule {
	return []Rule{
		failedRequest(Evidence{}),
		{About: "A reply with another Content-Type than JSON or an event stream", Codes: list("content-type")},
		{About: "A reply in an SSE event that has another name than message", Codes: list("event-name"), When: inReply},
		{About: "Text before a reply on its line", Codes: list("stdout-not-json-rpc"), Cases: list(transcript.StrayBeforeReply)},
		{About: "A refusal of notifications/initialized", Codes: list("initialized-refused")},
		{About: "A revision that it does not know", Codes: list("revision-unknown")},
	}
}

// failedRequest is the rule that every client has.
func failedRequest(evidence Evidence) Rule {
	return Rule{About: "A request that fails: no connection, an HTTP error status, a JSON-RPC error or a reply that is not JSON", Evidence: evidence,
		Codes: list("connection-failed", "capability-unbacked", "request-failed", "session-lost", "reply-status", "reply-not-json"),
		Cases: list("", MethodNotFound, StatusAccepted, transcript.NotFinite)}
}

func inReply(f Fault) bool { return !f.Unasked }

func is(texts ...string) func(Fault) bool {
	return func(f Fault) bool { return slices.Contains(texts, f.Found.Text()) }
}

// zod is what both TypeScript SDKs do. They check each reply against the whole schema.
func zod() []Rule {
	return []Rule{
		{About: "A faulty notification or request, which it drops", Effect: Accepts, Problems: anyProblem, When: unasked},
		{About: "A URI that is not valid", Effect: Accepts, Problems: list(shape.WrongValue), When: hasFormat(shape.URI)},
		{About: "Base64 with spaces, or without padding", Effect: Accepts, Problems: list(shape.WrongValue), When: because(shape.NoPadding, shape.WhiteSpace)},
		{About: "An empty name", Effect: Accepts, Problems: list(shape.WrongValue), When: func(f Fault) bool { return f.Expected.NotEmpty }},
		{About: "A size with a fraction", Effect: Accepts, Problems: list(shape.Fraction), Fields: list("Resource.size", "ResourceLink.size")},
		{About: "Any title of a prompt's argument", Effect: Accepts, Problems: anyProblem, Fields: list("PromptArgument.title")},
		{About: "A tool's result without content, before 2026-07-28", Effect: Accepts, Problems: list(shape.Missing), Fields: list("CallToolResult.content"),
			When: func(f Fault) bool { return !f.Stateless }},
		{About: "Any $schema of a tool, before 2026-07-28", Effect: Accepts, Problems: anyProblem, Fields: list("Tool.inputSchema.$schema", "Tool.outputSchema.$schema"),
			When: func(f Fault) bool { return !f.Stateless }},
		{About: "The revision 2024-10-07", Effect: Accepts, Codes: list("revision-unknown"), When: is("2024-10-07")},
		{About: "Any other departure from the schema: a missing field, null, a wrong type or value, an unknown key beside result", Problems: anyProblem},
		{About: "null where the outputSchema has nullable", Effect: Accepts, Codes: list(schema.CodeMismatch), Cases: list(schema.Nullable)},
		floatDivision(),
		eventNotEnded(),
		{About: "structuredContent that is missing or breaks the outputSchema, also in a format",
			Codes: list(schema.CodeMismatch, schema.CodeMissing, schema.CodeNotObject, schema.CodeFormat)},
	}
}

func eventNotEnded() Rule {
	return Rule{About: "A reply in an SSE event that has no blank line after it", Codes: list("event-not-ended")}
}

func floatDivision() Rule {
	return Rule{About: "A multiple that leaves a remainder in floating point, such as 19.99 for multipleOf 0.01", Codes: list(schema.CodeValidator), Cases: list(schema.FloatDivision)}
}

// uncompilable reports whether Ajv cannot compile an outputSchema with a fault. It does not look at annotations,
// nor at the range of a number.
func uncompilable(f Fault) bool {
	if f.Case == NotInAjv || f.Case == NotInEither {
		return true
	}
	keys := schema.Keys(f.Pointer)
	if f.Case != OutputSchema || len(keys) < 2 {
		return false
	}
	keyword, parent := keys[len(keys)-1], keys[len(keys)-2]
	switch {
	case parent == "properties" || parent == "$defs" || parent == "definitions":
		return f.Found.IsNull()
	case parent == "required":
		return false
	case keyword == "type":
		return f.Found.String() != `""` && f.Found.String() != "[]"
	case strings.HasPrefix(keyword, "min") || strings.HasPrefix(keyword, "max"):
		return f.Found.Kind() != rawjson.NumberKind
	}
	return !slices.Contains(list("title", "description", "examples", "deprecated", "readOnly", "writeOnly", "$comment", "$schema"), keyword)
}

var schemaCodes = list("tool-schema-invalid", "tool-schema-ref", "tool-schema-empty-enum", "tool-schema-not-portable")

func typescriptSDK() *Profile {
	return sdk("typescript-sdk", "TypeScript SDK", "@modelcontextprotocol/sdk", "1.32.3", HandshakeOnly, []Rule{
		{About: "An array in place of a capability or of a property's schema", Effect: Accepts, Problems: list(shape.WrongType), When: found(rawjson.ArrayKind),
			Fields: list("Tool.inputSchema.properties.*", "Tool.outputSchema.properties.*", "ServerCapabilities.logging", "ServerCapabilities.completions",
				"ServerCapabilities.experimental.*", "ServerCapabilities.extensions.*",
				"ServerCapabilities.tasks.list", "ServerCapabilities.tasks.cancel", "ServerCapabilities.tasks.requests.tools.call")},
		{About: "An outputSchema that cannot be compiled", Codes: schemaCodes, When: uncompilable},
		{About: "A value that breaks only keywords which draft-07 does not have", Effect: Accepts, Codes: list(schema.CodeMismatch), Cases: list(schema.AsDraft07)},
		{About: "A value that breaks the outputSchema when that is read as draft-07", Codes: list(schema.CodeValidator), Cases: list(schema.AsDraft07)},
		{About: "A tool that must run as a task, when callTool calls it", Effect: LosesItem, Stage: finding.Call, Codes: list("tool-task-required")},
		{About: "An error result whose structuredContent breaks the outputSchema", Codes: list(schema.CodeErrorMismatch)},
	}, zod())
}

func typescriptSDKv2() *Profile {
	return sdk("typescript-sdk-v2", "TypeScript SDK v2", "@modelcontextprotocol/client", "2.3.1", StatelessIfTurnedOn, []Rule{
		{About: "Any schema of a property", Effect: Accepts, Problems: anyProblem, Fields: list("Tool.inputSchema.properties.*", "Tool.outputSchema.properties.*")},
		{About: "Any serverInfo in _meta", Effect: Accepts, Problems: anyProblem, When: func(f Fault) bool { return f.Stateless && inMeta(f) }},
		{About: "Any resultType and cache hints of server/discover", Effect: Accepts, Problems: anyProblem,
			Fields: list("DiscoverResult.resultType", "DiscoverResult.ttlMs", "DiscoverResult.cacheScope")},
		{About: "A list without its capability, which it does not ask for", Codes: list("capability-undeclared")},
		{About: "An unknown resultType", Codes: list("result-type-unknown"), When: func(f Fault) bool { return f.Method != transcript.MethodDiscover }},
		{About: "An outputSchema that cannot be compiled", Effect: LosesItem, Stage: finding.Call, Codes: schemaCodes, When: uncompilable},
		{About: "An outputSchema in draft-04 or an unknown dialect", Effect: LosesItem, Stage: finding.Call, Codes: list("tool-schema-dialect")},
		{About: "A tool with a faulty x-mcp-header, over HTTP", Effect: LosesItem, Codes: list("tool-header-invalid", "tool-header-type"), Over: list(transcript.HTTP)},
	}, zod())
}

func inMeta(f Fault) bool { return strings.HasPrefix(f.Path, "/result/_meta/") }

func anyMeta() Rule {
	return Rule{About: "Anything inside _meta", Effect: Accepts, Problems: anyProblem, When: inMeta}
}
