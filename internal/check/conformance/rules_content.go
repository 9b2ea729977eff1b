package conformance

import (
	"bytes"
	"slices"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

func contentRules() []Rule {
	return []Rule{{
		Code: "tool-result-malformed", Level: finding.Fail, Page: "server/tools#tool-result",
		Broken: "A tool's result is malformed.", Fix: "Return content as an array of blocks, each with its type and that type's fields. Binary data is plain Base64.",
		message: func(s *ruleState, m *message) {
			if !m.complete("tools/call") {
				return
			}
			s.optionalKind("/result/isError", m.result["isError"], rawjson.BoolKind)
			if content := m.result["content"]; s.requireKind("/result/content", content, rawjson.ArrayKind) {
				eachElement("/result/content", content, s.judgeBlock)
			}
		},
	}, {
		Code: "resource-contents-malformed", Level: finding.Fail, Page: "server/resources#resource-contents",
		Broken: "The contents of a resource are malformed.", Fix: "Return contents as an array, each element with a uri and either text or a Base64 blob.",
		message: func(s *ruleState, m *message) {
			if contents := m.result["contents"]; m.complete("resources/read") && s.requireKind("/result/contents", contents, rawjson.ArrayKind) {
				eachElement("/result/contents", contents, s.judgeContents)
			}
		},
	}, {
		Code: "prompt-messages-malformed", Level: finding.Fail, Page: "server/prompts#promptmessage",
		Broken: "The messages of a prompt are malformed.", Fix: `Return messages as an array, each with the role "user" or "assistant" and one content block.`,
		message: func(s *ruleState, m *message) {
			if messages := m.result["messages"]; m.complete("prompts/get") && s.requireKind("/result/messages", messages, rawjson.ArrayKind) {
				eachElement("/result/messages", messages, s.judgePromptMessage)
			}
		},
	}, {
		Code: "log-malformed", Level: finding.Fail, Page: "server/utilities/logging#log-message-notifications",
		Broken: "A log message is malformed.", Fix: "Send data and level. The level is one of the eight in RFC 5424, such as warning or error.",
		message: func(s *ruleState, m *message) {
			if m.Method != "notifications/message" {
				return
			}
			if level := m.Params.Get("level"); !slices.Contains(mcp.Levels(), level.Text()) {
				s.faultAt("/params/level", "level is %s; expected a log level, such as info or error.", s.show(level))
			} else if !m.Params.Get("data").Exists() {
				s.faultAt("/params/data", "data is missing.")
			}
		},
	}, {
		Code: "progress-malformed", Level: finding.Fail, Page: "basic/utilities/progress#progress-flow", StatelessPage: "basic/patterns/progress#progress-flow",
		Broken: "A progress notification is malformed.", Fix: "Send the request's progressToken, and progress and total as numbers.",
		message: func(s *ruleState, m *message) {
			if m.Method != "notifications/progress" {
				return
			}
			if token := m.Params.Get("progressToken"); token.Kind() != rawjson.NumberKind {
				s.requireKind("/params/progressToken", token, rawjson.StringKind)
			}
			s.requireKind("/params/progress", m.Params.Get("progress"), rawjson.NumberKind)
			s.optionalKind("/params/total", m.Params.Get("total"), rawjson.NumberKind)
		},
	}}
}

func (s *ruleState) judgePromptMessage(pointer string, v rawjson.Value) {
	fields := membersOf(v)
	if role := fields["role"]; role.Text() != "user" && role.Text() != "assistant" {
		s.faultAt(pointer+"/role", `The role is %s; expected "user" or "assistant".`, s.show(role))
	}
	s.judgeBlock(pointer+"/content", fields["content"])
}

func (s *ruleState) judgeBlock(pointer string, v rawjson.Value) {
	if !s.requireKind(pointer, v, rawjson.ObjectKind) {
		return
	}
	block := membersOf(v)
	text := func(name string) { s.requireKind(pointer+"/"+name, block[name], rawjson.StringKind) }
	since := ""
	switch kind := block["type"]; kind.Text() {
	case "text":
		text("text")
	case "audio":
		since = revision.V20250326
		fallthrough
	case "image":
		text("mimeType")
		s.judgeBase64(pointer+"/data", block["data"])
	case "resource_link":
		since = revision.V20250618
		text("uri")
		text("name")
	case "resource":
		s.judgeContents(pointer+"/resource", block["resource"])
	default:
		s.faultAt(pointer+"/type", "The block's type is %s; expected text, image, audio, resource or resource_link.", s.show(kind))
	}
	if s.rev.Name != "" && !s.rev.AtLeast(since) {
		s.faultAt(pointer+"/type", "A block of type %s exists only from revision %s.", block["type"], since)
	}
}

func (s *ruleState) judgeContents(pointer string, v rawjson.Value) {
	if !s.requireKind(pointer, v, rawjson.ObjectKind) {
		return
	}
	contents := membersOf(v)
	s.requireKind(pointer+"/uri", contents["uri"], rawjson.StringKind)
	if blob := contents["blob"]; blob.Exists() && !contents["text"].IsString() {
		s.judgeBase64(pointer+"/blob", blob)
	} else {
		s.requireKind(pointer+"/text", contents["text"], rawjson.StringKind)
	}
}

// base64Sample is how much of a value is looked at. The usual faults, a data: URL, the URL-safe
// alphabet and plain text, all show at its start.
const base64Sample = 4096

func (s *ruleState) judgeBase64(pointer string, v rawjson.Value) {
	if !s.requireKind(pointer, v, rawjson.StringKind) {
		return
	}
	// There is no need to decode the JSON text: a backslash begins an escaped slash or line end, or \u with hexadecimal digits.
	start := v[1:min(len(v)-1, base64Sample)]
	i := bytes.IndexFunc(start, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '/' || r > '9') && r != '+' && r != '=' && r != '\\'
	})
	if i >= 0 {
		s.faultAt(pointer, "The data is not Base64: it has the character %q, and begins with %q.", bytes.Runes(start[i:])[0], start[:min(len(start), 40)])
	}
}
