package clients

import (
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/schema"
	"mcpscope/internal/transcript"
)

func applications(ts, ts2 *Profile) []*Profile {
	return []*Profile{claudeDesktop(ts), claudeCode(ts2), vscode(), cursor(ts), codex(), geminiCLI(ts), chatGPT(), browser(ts)}
}

// limits marks rules as an application's own limits on what a server offers.
func limits(rules ...Rule) []Rule {
	for i := range rules {
		rules[i].AnyEra = true
	}
	return rules
}

func over(limit int) func(Fault) bool { return func(f Fault) bool { return f.Size > limit } }

// nameOver is for a client that joins the names of the server and the tool, with extra characters of its own.
func nameOver(limit, extra int) func(Fault) bool {
	return func(f Fault) bool { return extra+len(f.Server)+f.Size > limit }
}

// notPattern is for a client that checks a schema against its meta-schema, which does not look inside a pattern.
func notPattern(f Fault) bool { return !strings.HasSuffix(f.Pointer, "/pattern") }

// modelLimits are the findings about what some model's API refuses.
var modelLimits = list("tool-schema-invalid", "tool-schema-ref", "tool-schema-root-union", "tool-schema-array-items", "tool-property-name")

var nameCodes = list("tool-name-format", "tool-name-length", "tool-name-characters")

const needsClientID = "An authorization server at which it cannot register, unless a client id is entered"

func claudeDesktop(ts *Profile) *Profile {
	const connectors = "https://claude.com/docs/connectors/"
	names := Evidence{Reported, "https://github.com/evoila/meho/issues/2745"}
	return &Profile{Name: "claude-desktop", Title: "Claude Desktop", Version: "2026-09", Base: ts, Complete: true, Unsure: modelLimits,
		Evidence:   Evidence{Reported, "https://github.com/DeusData/codebase-memory-mcp/issues/1582"},
		Transports: allTransports, Era: EraUnknown,
		Reach:  Evidence{Documented, "https://support.claude.com/en/articles/11503834-building-custom-connectors-via-remote-mcp-servers"},
		Remark: "It reaches a URL from Anthropic's cloud, so a private one needs a stdio bridge. Its SDK is known only for stdio.",
		Rules: limits(
			Rule{About: "A tool's name with other characters than A-Z, a-z, 0-9, _ and -", Codes: nameCodes, Cases: list(NameCharacters), Evidence: names},
			Rule{About: "A tool's name of over 64 characters", Codes: nameCodes, Cases: list(NameLength), When: over(64), Evidence: names},
			Rule{About: "A parameter's name with special characters, in a Code session", Codes: list("tool-property-name"),
				Evidence: Evidence{Reported, "https://github.com/anthropics/claude-code/issues/24272"}},
			Rule{About: "A result of over 150,000 characters", Codes: list("result-large"), When: over(150_000), Evidence: Evidence{Documented, connectors + "faq"}},
			Rule{About: needsClientID, Codes: list("registration-unavailable"), Evidence: Evidence{Documented, connectors + "building/authentication"}},
		)}
}

func claudeCode(ts2 *Profile) *Profile {
	docs := Evidence{Documented, "https://code.claude.com/docs/en/mcp"}
	return &Profile{Name: "claude-code", Title: "Claude Code", Version: "2.1.300", Base: ts2, Complete: true, Evidence: docs,
		Transports: allTransports, Era: StatelessFirst, Reach: docs,
		Remark: "Where it fetches no feature flags, it uses the first TypeScript SDK.",
		Rules: limits(
			Rule{About: "A parameter's name with special characters, or of over 64", Effect: LosesItem, Codes: list("tool-property-name")},
			Rule{About: "An inputSchema that is not valid JSON Schema", Effect: LosesItem, Codes: list("tool-schema-invalid"), Cases: list(InputSchema), When: notPattern},
			Rule{About: "mcp__SERVER__TOOL of over 128 characters", Effect: LosesItem, Codes: nameCodes, Cases: list(NameLength), When: nameOver(128, len("mcp____"))},
			Rule{About: "A reply to a notification, on stdio", Codes: list("notification-answered"), Over: list(transcript.Stdio),
				Evidence: Evidence{Reported, "https://github.com/pzalutski-pixel/sharplens-mcp/issues/6"}},
			Rule{About: "Text of over 50,000 characters, for which the model gets a file's path", Codes: list("result-large"), When: over(50_000)},
			Rule{About: needsClientID, Codes: list("registration-unavailable")},
		)}
}

func vscode() *Profile {
	const blob = "https://github.com/microsoft/vscode/blob/"
	server := Evidence{Source, blob + "0052d689f910e056718b44fdecc7a5e1ad2c3b66/src/vs/workbench/contrib/mcp/common/mcpServer.ts"}
	transport := Evidence{Source, blob + "000d38288339b1052517569a7f1a8af39ad10bba/src/vs/workbench/api/common/extHostMcp.ts"}
	return &Profile{Name: "vscode", Title: "VS Code", Version: "2026", Evidence: server,
		Transports: allTransports, Era: EraUnknown, Reach: transport,
		Remark: "It has a client of its own, which checks no reply against a schema.",
		Rules: append(limits(
			Rule{About: "An array without items, outside $defs", Codes: list("tool-schema-array-items"),
				When: func(f Fault) bool {
					return !strings.Contains(f.Pointer, "/$defs/") && !strings.Contains(f.Pointer, "/definitions/")
				},
				Evidence: Evidence{Source, blob + "1e35be9c32be402c495b477faeb12cd7a336b0b8/extensions/copilot/src/extension/tools/common/toolSchemaNormalizer.ts"}},
			Rule{About: "An inputSchema that is not valid in draft-07", Effect: LosesItem, Codes: list("tool-schema-invalid"), Cases: list(InputSchema),
				When: func(f Fault) bool { return notPattern(f) && !strings.HasSuffix(f.Pointer, "/items") }},
		),
			Rule{About: "Tools without the capability", Codes: list("capability-undeclared")},
			Rule{About: "A reply in an SSE event that has another name than message", Codes: list("event-name"), When: inReply, Evidence: transport},
			failedRequest(transport))}
}

func cursor(ts *Profile) *Profile {
	docs := Evidence{Documented, "https://cursor.com/docs/mcp"}
	return &Profile{Name: "cursor", Title: "Cursor", Version: "2026-09", Base: ts, Complete: true, Unsure: modelLimits,
		Evidence:   Evidence{Reported, "https://github.com/github/github-mcp-server/issues/1663"},
		Transports: allTransports, Era: EraUnknown, Reach: docs,
		Remark: "Its SDK is inferred from the error texts in its logs.",
		Rules: limits(
			Rule{About: "Names of server and tool that are together over 60 characters", Effect: LosesItem, Codes: nameCodes, Cases: list(NameLength), When: nameOver(60, 0),
				Evidence: Evidence{Reported, "https://github.com/awslabs/mcp/issues/1283"}},
			Rule{About: "An authorization server without dynamic registration, unless a client id is entered",
				Codes: list("registration-unavailable", "registration-documents-only"), Evidence: docs},
		)}
}

func geminiCLI(ts *Profile) *Profile {
	const pkg = "@google/gemini-cli 0.72.0"
	measured := Evidence{Measured, pkg}
	return &Profile{Name: "gemini-cli", Title: "Gemini CLI", Version: "0.72.0", Base: ts, Complete: true, Evidence: measured,
		Unsure:     list("tool-schema-ref", "get-endpoint", "get-stream-lost", "stdout-not-json-rpc"),
		Transports: allTransports, Era: HandshakeOnly, Reach: measured,
		Remark: "It was measured over Streamable HTTP, with a model that accepts every schema. It loses the tools if the GET stream fails with 500, which a call does not try.",
		Rules: append(limits(
			Rule{About: "A second page of tools, which it never asks for", Effect: LosesItem, Codes: list("tool-list-paged")},
			Rule{About: "Over 512 tools", Codes: list("tool-count"), When: over(512),
				Evidence: Evidence{Reported, "https://github.com/google-gemini/gemini-cli/issues/19083"}},
			Rule{About: "A result without structuredContent whose first text is JSON, but no object", Codes: list("result-text-is-json")},
			Rule{About: "Text of over 40,000 characters, of which the model gets the start and the end", Codes: list("result-large"), When: over(SmallestResultLimit)},
			Rule{About: "An authorization server without dynamic registration, unless a client id is entered",
				Codes: list("registration-unavailable", "registration-documents-only"), Evidence: Evidence{Source, pkg}},
		),
			Rule{About: "Tools without the capability", Codes: list("capability-undeclared")},
			Rule{About: "An error other than -32601 for the list of prompts or resources", Effect: Stops, Codes: list("capability-unbacked"), Cases: list(""),
				When: func(f Fault) bool { return f.Method == "prompts/list" || f.Method == "resources/list" }},
			Rule{About: "An event that is not JSON-RPC, before the list of tools", Codes: list("event-not-json-rpc"), When: func(f Fault) bool { return f.Method == "tools/list" }},
			Rule{About: "An outputSchema that cannot be compiled", Effect: Accepts, Codes: schemaCodes, When: uncompilable},
			Rule{About: "Any result, if the outputSchema has an empty enum", Effect: Accepts, Codes: list(schema.CodeMismatch), Cases: list(schema.EmptyEnum)},
			Rule{About: "No structuredContent, if the first text is a JSON object", Effect: Accepts, Codes: list(schema.CodeMissing), Cases: list(schema.TextIsObject)},
		)}
}

func chatGPT() *Profile {
	const docs = "https://developers.openai.com/"
	reach := Evidence{Documented, docs + "api/docs/guides/secure-mcp-tunnels.md"}
	return &Profile{Name: "chatgpt", Title: "ChatGPT", Version: "2026-09", Evidence: reach,
		Transports: list(transcript.HTTP, transcript.SSE), Era: EraUnknown, Reach: reach,
		Doubt: "No known limit is crossed, but how ChatGPT reads messages is not published. It needs a public HTTPS address or a tunnel.",
		Rules: append(limits(
			Rule{About: "An authorization server that does not advertise PKCE with S256", Codes: list("pkce-not-advertised", "pkce-no-s256"),
				Evidence: Evidence{Reported, "https://github.com/forcedotcom/mcp-hosted/issues/47"}},
			Rule{About: "No metadata of the resource or of its authorization server", Codes: list("prm-not-found", "as-metadata-not-found"),
				Evidence: Evidence{Documented, docs + "plugins/build/auth"}},
			Rule{About: needsClientID, Codes: list("registration-unavailable"), Evidence: Evidence{Documented, docs + "plugins/build/auth"}},
		), failedRequest(Evidence{Documented, "https://modelcontextprotocol.io/specification/2025-11-25/basic/lifecycle#error-handling"}))}
}

func browser(ts *Profile) *Profile {
	const headers = "https://developer.mozilla.org/docs/Web/HTTP/Headers/"
	return &Profile{Name: "browser", Title: "A web page on another origin", Version: ts.Version, Base: ts, Complete: true, Evidence: Evidence{Source, ts.Source},
		Transports: list(transcript.HTTP, transcript.SSE), Era: EraUnknown, Reach: Evidence{Documented, "https://fetch.spec.whatwg.org/"},
		Remark: "The page is taken to use the TypeScript SDK, and to send no cookies.",
		Rules: limits(
			Rule{About: "An Mcp-Session-Id that CORS does not expose", Stage: finding.Connect, Codes: list("cors-session-hidden"),
				Evidence: Evidence{Reported, "https://github.com/modelcontextprotocol/python-sdk/issues/1135"}},
			Rule{About: "A preflight that fails, or does not allow MCP's headers", Stage: finding.Connect, Codes: list("cors-preflight"),
				Evidence: Evidence{Documented, headers + "Access-Control-Allow-Headers"}},
			Rule{About: "No CORS headers at all", Stage: finding.Connect, Codes: list(CodeCORSOff), Evidence: Evidence{Documented, "https://fetch.spec.whatwg.org/"}},
		)}
}
