package conformance

import (
	"bytes"
	"cmp"
	"errors"
	"strings"
	"unicode/utf8"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

const (
	codeHandshakeRefused = "handshake-refused"
	codeRequestFailed    = "request-failed"
	codeNotation         = "integer-notation"
	codeToolCount        = "tool-count"
	codeToolsPaged       = "tool-list-paged"
	codeNotListed        = "tool-not-listed"
	codeDocumentsOnly    = "registration-documents-only"
)

// limitRules are about what the specification allows and a client refuses. The profiles have the limits, so each
// rule only measures. One with the Level Pass is about a normal use of the protocol.
func limitRules() []Rule {
	const toolNames, toolResult = "server/tools#tool-names", "server/tools#tool-result"
	rules := []Rule{{
		Code: clients.CodeOutOfReach, Level: finding.Pass, Page: "basic/transports",
		Broken: "Some clients do not have the server's transport.", Fix: "To reach them, serve Streamable HTTP too.",
	}, {
		Code: codeHandshakeRefused, Level: finding.Pass, Since: revision.V20260728, Page: "basic/versioning",
		Broken: "The server speaks only revisions without initialize, which most clients do not speak yet.",
		Fix:    "To reach them, answer initialize too, with 2025-11-25.",
	}, {
		Code: codeDocumentsOnly, Level: finding.Pass, Page: "basic/authorization",
		Broken: "The authorization server takes client metadata documents, but has no dynamic registration.",
		Fix:    "Enable dynamic registration too, or give the users of these clients a client id.",
	}, {
		Code: "tool-name-length", Level: finding.Warn, Page: toolNames,
		Remark: "Clients put the server's name in front. That is its name in your server list, or else the first word of the one that it gives itself.",
		Broken: "A tool's name is too long for some clients.", Fix: "Shorten the tool's name, or the name under which users add the server.",
		item: func(s *ruleState, it *item) {
			details := s.nameFault(it, clients.NameLength)
			if len(s.breaks(details)) > 0 && !s.reportedName(clients.NameLength) {
				s.faultWith(details, "Its length is %d, or %d with the server's name, if users name the server %q.", len(it.key), len(it.key)+len(s.server), s.truncate(s.server, valueLength))
			}
		},
	}, {
		Code: "tool-name-characters", Level: finding.Warn, Page: toolNames,
		Broken: "A tool's name has a character that some clients refuse.", Fix: "Use only A-Z, a-z, 0-9, _ and -.",
		item: func(s *ruleState, it *item) {
			r, found := invalidNameChar(it.key)
			if (found || strings.Contains(it.key, ".")) && !s.reportedName(clients.NameCharacters) {
				s.faultWith(s.nameFault(it, clients.NameCharacters), "The name has the character %q.", cmp.Or(r, '.'))
			}
		},
	}, {
		Code: "tool-task-required", Level: finding.Pass, Since: revision.V20251125, Before: revision.V20260728, Page: "basic/utilities/tasks#tool-level-negotiation",
		Broken: "A tool can be called only as a task, which some clients never ask for.", Fix: `Set taskSupport to "optional", and answer a plain call too.`,
		item: func(s *ruleState, it *item) {
			if it.members["execution"].Get("taskSupport").Text() == "required" {
				s.faultAt("/execution/taskSupport", `taskSupport is "required".`)
			}
		},
	}, {
		Code: codeNotListed, Level: finding.Pass, Page: "server/tools#listing-tools", Remark: "Only a command with --client gives it.",
		Broken: "The tool is not listed, so an application does not offer it to its model.", Fix: "Add it to the result of tools/list.",
	}, {
		Code: codeToolCount, Level: finding.Pass, Page: "server/tools#listing-tools",
		Broken: "The server has more tools than some clients take.", Fix: "Let users choose which groups of tools are on.",
	}, {
		Code: codeToolsPaged, Level: finding.Pass, Page: "server/utilities/pagination",
		Broken: "The tools come in pages, and some clients read only the first.", Fix: "Send all tools in one page.",
	}, {
		Code: "result-large", Level: finding.Pass, Page: toolResult, sees: replies, message: judgeResultSize,
		Broken: "A result has more text than some clients give to their model.", Fix: "Return less at a time, with a way to ask for the rest.",
	}, {
		Code: "result-text-is-json", Level: finding.Pass, Page: toolResult, sees: replies, message: judgeFirstText,
		Broken: "A result's first text is JSON but no object, which some clients copy to structuredContent and then refuse.",
		Fix:    "Add structuredContent, or wrap the value in an object or a sentence.",
	}, {
		Code: codeNotation, Level: finding.Warn, Page: "schema",
		Broken: "An integer is written with a point or an exponent, which some clients cannot read.", Fix: "Write it as digits alone.",
	}, {
		Code: "content-type-capitals", Level: finding.Pass, Over: overStreamable, Page: sendingPage, StatelessPage: streamablePage + "#sending-messages",
		Broken: "A Content-Type has capitals, and some clients compare it letter by letter.", Fix: "Write it in lower case.",
		exchange: func(s *ruleState, x *exchange) {
			written := x.header.Get("Content-Type")
			if kind := mediaType(written); x.sent != nil && x.sent.IsRequest() && isReplyType(kind) && !strings.HasPrefix(written, kind) {
				s.fault("The Content-Type is %q.", s.truncate(written, valueLength))
			}
		},
	}}
	for i := range rules {
		rules[i].ClientOnly = true
	}
	return rules
}

// faultIfRefused is faultWith for a measure that is no fault until it crosses a client's limit.
func (s *ruleState) faultIfRefused(details clients.Fault, format string, args ...any) {
	if len(s.breaks(details)) > 0 {
		s.faultWith(details, format, args...)
	}
}

// judgeToolList judges the list as a whole. only is the one tool that matters, or "".
func judgeToolList(s *ruleState, list *mcp.List, only string) {
	s.subject, s.entries = mcp.Tools.Method, list.Entries[:min(len(list.Entries), 1)]
	s.rule = ruleOf(codeToolCount)
	s.faultIfRefused(clients.Fault{Size: len(list.Items)}, "It lists %d tools.", len(list.Items))
	if len(list.Pages) < 2 {
		return
	}
	later := list.Items[min(len(list.Items), list.Pages[0].Get(mcp.Tools.Field).Len()):]
	s.rule = ruleOf(codeToolsPaged)
	for _, tool := range later {
		if only == "" || tool.Key == only {
			s.faultWith(clients.Fault{Item: cmp.Or(only, "the tools after the first page")}, "%d of the %d tools are on later pages.", len(later), len(list.Items))
			return
		}
	}
}

// Of the text in a result, this many characters are counted. It is above every client's limit.
const countedText = 160 << 10

// countText returns how many characters the string at the start of v has, and whether it has more than were counted.
func countText(v rawjson.Value) (characters int, more bool) {
	// A character takes one byte in most texts, and twelve at most.
	for size := countedText + countedText/4; ; size *= 2 {
		text, cut := v.LeadingText(size)
		characters = utf8.RuneCount(text)
		if !cut || characters >= countedText {
			return characters, cut
		}
	}
}

func judgeResultSize(s *ruleState, m *message) {
	if m.answers != transcript.MethodCallTool || len(m.Result) < clients.SmallestResultLimit {
		return
	}
	characters, more := 0, ""
	blocks := rawjson.NewCursor(contentOf(m.Result))
	for ; blocks.Next(); blocks.Take() {
		n, cut := countText(blocks.Rest().Seek("text"))
		characters += n
		if cut || characters > countedText {
			more = "over "
			break
		}
	}
	s.subject = s.tool
	s.faultIfRefused(clients.Fault{Size: characters}, "Its text has %s%d characters.", more, characters)
}

// jsonSample is how much of a text is read to tell whether it is JSON.
const jsonSample = 4096

func judgeFirstText(s *ruleState, m *message) {
	if m.answers != transcript.MethodCallTool {
		return
	}
	blocks := rawjson.NewCursor(contentOf(m.Result))
	if !blocks.Next() {
		return
	}
	start, cut := blocks.Rest().Seek("text").LeadingText(jsonSample)
	if isBareJSON(bytes.TrimSpace(start), cut) && !m.Result.First("structuredContent").Exists() && !m.Result.First("isError").IsTrue() {
		s.subject = s.tool
		s.faultAt("/result/content/0/text", "The text begins with %q.", s.truncate(string(start), 40))
	}
}

// contentOf returns the text from the start of a result's content blocks, without reading them.
func contentOf(result rawjson.Value) rawjson.Value {
	if content := result.Seek("content"); content.IsArray() {
		return content
	}
	return rawjson.Value("[]")
}

// isBareJSON reports whether a text, or with cut a text that begins so, is JSON and no object.
func isBareJSON(text []byte, cut bool) bool {
	// Most texts are prose, and the error that says so is slow to make.
	if len(text) == 0 || !cut && !strings.Contains(`["-0123456789tfn`, string(text[:1])) || text[0] == '{' {
		return false
	}
	_, err := rawjson.Parse(text, 0)
	syntax, _ := errors.AsType[*rawjson.SyntaxError](err)
	return err == nil && !cut || cut && syntax != nil && syntax.Offset >= len(text)-len("false")
}
