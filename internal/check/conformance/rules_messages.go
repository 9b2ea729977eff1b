package conformance

import (
	"bytes"
	"cmp"
	"slices"
	"unicode/utf8"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

const (
	codeJSONRPCVersion = "jsonrpc-version"
	codeMalformed      = "message-malformed"
	codeCacheHints     = "cache-hints"
)

// message is a message from the server that is being checked.
type message struct {
	*jsonrpc.Message
	sent    *jsonrpc.Message // the request that it answers, if that is known
	answers string           // that request's method
}

// resultType is absent unless m is a result, and its request is known.
func (m *message) resultType() rawjson.Value {
	if m.answers == "" {
		return nil
	}
	return m.Result.First("resultType")
}

// exchange is a finished request with its response.
type exchange struct {
	sent     *jsonrpc.Message // nil if the request held none
	batch    bool             // the request was one
	status   int
	header   transcript.Header
	body     []byte
	answered bool // the reply could be read
}

func messageRules() []Rule {
	const notUTF8 = "Strict clients drop the message, and others show wrong characters."
	const responses = "basic/index#responses"
	return []Rule{{
		Code: codeJSONRPCVersion, Level: finding.Fail, Page: responses,
		Holds: `Messages have "jsonrpc": "2.0".`, Broken: `A message lacks "jsonrpc": "2.0".`, Fix: `Put "jsonrpc": "2.0" in every message.`,
		claims: at("", "/jsonrpc"),
	}, {
		Code: codeMalformed, Level: finding.Fail, Page: responses,
		Holds: "Messages follow the JSON-RPC and MCP format.", Broken: "A message does not follow the JSON-RPC and MCP format.",
		Fix: "Send either a result that is an object, or an error with an integer code and a message. params must be an object, and id a string or an integer.", claims: at("", ""),
	}, {
		Code: "message-not-utf8", Level: finding.Fail, MustFrom: revision.V20250326, Page: "basic/transports",
		Holds: "Messages are UTF-8.", Broken: "A message is not valid UTF-8.",
		Fix: "Always write UTF-8, even if the system's locale has another encoding.",
		message: func(s *ruleState, m *message) {
			if utf8.Valid(m.Raw) {
				return
			}
			if s.streamed {
				s.faultIn(clients.InEvent, notUTF8)
			} else {
				s.fault(notUTF8)
			}
		},
	}, {
		Code: "batch-not-allowed", Level: finding.Fail, MustFrom: revision.V20250618, Page: "basic/index#messages",
		Over:  []transcript.Transport{transcript.Stdio, transcript.HTTP},
		Holds: "The server sends no batches.", Broken: "The server sent a batch.", Fix: "Send each message by itself. Only 2025-03-26 has batches, and not every client reads them.",
		exchange: func(s *ruleState, x *exchange) {
			if x.sent != nil && x.sent.IsRequest() && !x.batch && x.status < 300 && isBatch(x.body) {
				f := s.fault("The reply is an array; expected one message.")
				f.ClientOnly = f.Status == finding.Warn
			}
		},
	}, {
		Code: "list-malformed", Level: finding.Fail, Page: "server/utilities/pagination#response-format",
		Holds: "Each page of a list has an array of items.", Broken: "A page of a list is malformed.",
		Fix:    "Send [] for an empty list. nextCursor is a string, or left out.",
		claims: slices.Concat(at(mcp.Tools.Method, "/result"), at(mcp.Resources.Method, "/result"), at(mcp.Templates.Method, "/result"), at(mcp.Prompts.Method, "/result")),
	}, {
		Code: "result-type-missing", Level: finding.Fail, Since: revision.V20260728, Page: "basic/index#resulttype",
		Holds: "Results have a resultType.", Broken: "A result's resultType is missing or not a string.", Fix: `Add "resultType": "complete" to every final result.`,
		claims: at("", "/result/resultType"),
	}, {
		Code: "result-type-unknown", Level: finding.Fail, Since: revision.V20260728, Page: "basic/index#resulttype",
		Remark: "A warning in a session, whose client may have agreed on an extension that defines it.",
		Holds:  "Each resultType is a known one.", Broken: "A result has an unknown resultType.", Fix: `Use "complete" or "input_required".`,
		sees: replies,
		message: func(s *ruleState, m *message) {
			if kind := m.resultType(); kind.IsString() && !slices.Contains([]string{"complete", "input_required", "task"}, kind.Text()) {
				if f := s.faultAt("/result/resultType", "resultType is %s, which clients must treat as invalid.", s.show(kind)); s.live {
					f.Status = finding.Warn
				}
			}
		},
	}, {
		Code: codeCacheHints, Level: finding.Fail, Since: revision.V20260728, Page: "server/utilities/caching#cacheable-results",
		Holds: "Cacheable results have ttlMs and cacheScope.", Broken: "A cacheable result lacks a valid ttlMs or cacheScope.",
		Fix: `Add ttlMs (0 or more) and cacheScope ("public" or "private"), the same scope on every page.`, claims: at("", "/result/ttlMs", "/result/cacheScope"),
	}, {
		Code: "error-code-reserved", Level: finding.Fail, Since: revision.V20260728, Page: "basic/index#error-codes",
		Holds: "No error has a reserved code.", Broken: "An error has a code that the specification reserves.",
		Fix:  "Use a standard code, or one outside the range from -32768 to -32000.",
		sees: replies,
		message: func(s *ruleState, m *message) {
			if m.sent != nil && m.Error != nil && (m.Error.Code == jsonrpc.CodeResourceNotFound || m.Error.Code < jsonrpc.CodeUnsupportedVersion && m.Error.Code >= -32099) {
				s.faultAt("/error/code", "A server of this revision must not send %d.", m.Error.Code)
			}
		},
	}, {
		Code: "server-request", Level: finding.Fail, Since: revision.V20260728, Page: "basic/patterns/mrtr",
		Holds: "The server sends no requests.", Broken: "The server sent a request.", Fix: "Return an input_required result instead.",
		sees: requests,
		message: func(s *ruleState, _ *message) {
			s.fault("In this revision a server sends no requests, and a client no responses.")
		},
	}}
}

// judgeMessage judges m, which answers sent unless that is nil.
func judgeMessage(s *ruleState, sent, m *jsonrpc.Message) {
	seen := &s.message
	*seen = message{Message: m}
	s.unasked = !m.IsResponse()
	if sent != nil && m.IsResponse() {
		seen.sent, seen.answers = sent, sent.Method
		s.method = sent.Method
	}
	if m.Error != nil {
		s.method = "" // the request has failed anyway, and one that succeeds may not have the fault
	}
	judgeShape(s, seen)
	for _, rule := range s.plan().forMessage(m).message {
		s.rule, s.subject = rule, cmp.Or(seen.answers, m.Method)
		rule.message(s, seen)
	}
	if transcript.IsHandshake(seen.answers) && m.Result.IsObject() {
		judgeHandshake(s, m.Result)
	}
}

// judgeResult is judgeMessage for a result whose envelope is not available.
func judgeResult(s *ruleState, method string, result rawjson.Value) {
	judgeMessage(s, &jsonrpc.Message{Method: method}, &jsonrpc.Message{Result: result})
}

func judgeExchange(s *ruleState, x *exchange) {
	s.subject, s.unasked = "", false
	if x.sent != nil {
		s.method = x.sent.Method
	}
	for _, rule := range Rules() {
		if rule.exchange != nil && s.setRule(rule) {
			rule.exchange(s, x)
		}
	}
}

func listOf(method string) (mcp.Kind, bool) {
	for _, kind := range mcp.Kinds() {
		if kind.Method == method {
			return kind, true
		}
	}
	return mcp.Kind{}, false
}

func isBatch(body []byte) bool { return bytes.HasPrefix(bytes.TrimLeft(body, " \t\r\n"), []byte("[")) }
