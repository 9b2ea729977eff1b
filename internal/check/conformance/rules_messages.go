package conformance

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/schema"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

const codeCacheHints = "cache-hints"

// message is a message from the server that is being checked.
type message struct {
	*jsonrpc.Message
	sent    *jsonrpc.Message // the request that it answers, if that is known
	answers string           // that request's method
	result  members          // empty unless it is a result, and answers is known
}

// complete reports whether m is the final result of the method.
func (m *message) complete(method string) bool {
	kind := m.result["resultType"].Text()
	return m.answers == method && m.Error == nil && m.Result.IsObject() && (kind == "" || kind == "complete") && !m.result["task"].Exists()
}

// exchange is a finished request with its response.
type exchange struct {
	sent   *jsonrpc.Message // nil if the request held none
	batch  bool             // the request was one
	status int
	header transcript.Header
	body   []byte
}

func messageRules() []Rule {
	const responses = "basic/index#responses"
	return []Rule{{
		Code: "jsonrpc-version", Level: finding.Fail, Page: responses,
		Holds: `Messages have "jsonrpc": "2.0".`, Broken: `A message lacks "jsonrpc": "2.0".`, Fix: `Put "jsonrpc": "2.0" in every message.`,
		message: func(s *ruleState, m *message) {
			if m.Raw != nil && string(m.Version.TextBytes()) != "2.0" {
				s.subject = ""
				s.fault(`jsonrpc is %s; expected "2.0".`, s.show(m.Version))
			}
		},
	}, {
		Code: "message-malformed", Level: finding.Fail, Page: responses,
		Holds: "Messages follow the JSON-RPC and MCP format.", Broken: "A message does not follow the JSON-RPC and MCP format.",
		Fix: "Send either a result that is an object, or an error with an integer code and a message. params must be an object, and id a string or an integer.", message: judgeEnvelope,
	}, {
		Code: "message-not-utf8", Level: finding.Fail, MustFrom: revision.V20250326, Page: "basic/transports",
		Holds: "Messages are UTF-8.", Broken: "A message is not valid UTF-8.",
		Fix: "Always write UTF-8, even if the system's locale has another encoding.",
		message: func(s *ruleState, m *message) {
			if !utf8.Valid(m.Raw) || m.Raw == nil && !utf8.Valid(m.Result) {
				s.fault("Strict clients drop the message, and others show wrong characters.")
			}
		},
	}, {
		Code: "batch-not-allowed", Level: finding.Fail, Since: revision.V20250618, Page: "basic/index#messages",
		Over:  []transcript.Transport{transcript.Stdio, transcript.HTTP},
		Holds: "The server sends no batches.", Broken: "The server sent a batch.", Fix: "Send each message by itself. Only 2025-03-26 has batches.",
		exchange: func(s *ruleState, x *exchange) {
			if x.sent != nil && x.sent.IsRequest() && !x.batch && x.status < 300 && isBatch(x.body) {
				s.fault("The reply is an array; expected one message.")
			}
		},
	}, {
		Code: "list-malformed", Level: finding.Fail, Page: "server/utilities/pagination#response-format",
		Holds: "Each page of a list has an array of items.", Broken: "A page of a list is malformed.",
		Fix: "Send [] for an empty list. nextCursor is a string, or left out.",
		message: func(s *ruleState, m *message) {
			if kind, ok := listOf(m.answers); ok && m.complete(kind.Method) {
				s.requireKind("/result/"+kind.Field, m.result[kind.Field], rawjson.ArrayKind)
				s.optionalKind("/result/nextCursor", m.result["nextCursor"], rawjson.StringKind)
			}
		},
	}, {
		Code: "result-type-missing", Level: finding.Fail, Since: revision.V20260728, Page: "basic/index#resulttype",
		Holds: "Results have a resultType.", Broken: "A result has no resultType.", Fix: `Add "resultType": "complete" to every final result.`,
		message: func(s *ruleState, m *message) {
			if m.answers != "" && m.Error == nil && m.Result.IsObject() {
				s.requireKind("/result/resultType", m.result["resultType"], rawjson.StringKind)
			}
		},
	}, {
		Code: "result-type-unknown", Level: finding.Fail, Since: revision.V20260728, Page: "basic/index#resulttype",
		Remark: "A warning in a session, whose client may have agreed on an extension that defines it.",
		Holds:  "Each resultType is a known one.", Broken: "A result has an unknown resultType.", Fix: `Use "complete" or "input_required".`,
		message: func(s *ruleState, m *message) {
			if kind := m.result["resultType"]; kind.IsString() && !slices.Contains([]string{"complete", "input_required", "task"}, kind.Text()) {
				if f := s.faultAt("/result/resultType", "resultType is %s, which clients must treat as invalid.", s.show(kind)); s.live {
					f.Status = finding.Warn
				}
			}
		},
	}, {
		Code: codeCacheHints, Level: finding.Fail, Since: revision.V20260728, Page: "server/utilities/caching#cacheable-results",
		Holds: "Cacheable results have ttlMs and cacheScope.", Broken: "A cacheable result lacks a valid ttlMs or cacheScope.",
		Fix: `Add ttlMs (0 or more) and cacheScope ("public" or "private"), the same scope on every page.`, message: judgeCacheHints,
	}, {
		Code: "error-code-reserved", Level: finding.Fail, Since: revision.V20260728, Page: "basic/index#error-codes",
		Holds: "No error has a reserved code.", Broken: "An error has a code that the specification reserves.",
		Fix: "Use a standard code, or one outside the range from -32768 to -32000.",
		message: func(s *ruleState, m *message) {
			if m.sent != nil && m.Error != nil && (m.Error.Code == jsonrpc.CodeResourceNotFound || m.Error.Code < jsonrpc.CodeUnsupportedVersion && m.Error.Code >= -32099) {
				s.faultAt("/error/code", "A server of this revision must not send %d.", m.Error.Code)
			}
		},
	}, {
		Code: "server-request", Level: finding.Fail, Since: revision.V20260728, Page: "basic/patterns/mrtr",
		Holds: "The server sends no requests.", Broken: "The server sent a request.", Fix: "Return an input_required result instead.",
		message: func(s *ruleState, m *message) {
			if m.IsRequest() {
				s.fault("In this revision a server sends no requests, and a client no responses.")
			}
		},
	}}
}

// judgeMessage judges m, which answers sent unless that is nil. In a session, the rules for a
// handshake and for the items of a list are applied too.
func judgeMessage(s *ruleState, sent, m *jsonrpc.Message) {
	seen := &message{Message: m}
	if sent != nil && m.IsResponse() {
		seen.sent, seen.answers, seen.result = sent, sent.Method, membersOf(m.Result)
	}
	seen.judge(s)
	if !s.live || len(seen.result) == 0 || !seen.complete(seen.answers) {
		return
	}
	if kind, ok := listOf(seen.answers); ok {
		judgeItems(s, kind, seen.result[kind.Field], map[string]bool{})
	} else if transcript.IsHandshake(seen.answers) {
		judgeHandshake(s, m.Result)
	}
}

// judgeResult is judgeMessage for a result whose message is not available.
func judgeResult(s *ruleState, method string, result rawjson.Value) {
	(&message{Message: &jsonrpc.Message{Result: result}, answers: method, result: membersOf(result)}).judge(s)
}

func (m *message) judge(s *ruleState) {
	subject := m.answers + m.Method
	for _, rule := range Rules() {
		if rule.message != nil && s.setRule(rule) {
			s.subject = subject
			rule.message(s, m)
		}
	}
}

func judgeExchange(s *ruleState, x *exchange) {
	s.subject = ""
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

func isInteger(v rawjson.Value) bool { return schema.TypeOf(v) == "integer" }

func judgeEnvelope(s *ruleState, m *message) {
	if m.IsResponse() {
		s.subject = "" // one cause is behind the same fault in all replies
	}
	switch {
	case !m.IsResponse():
		s.optionalKind("/params", m.Params, rawjson.ObjectKind)
		if m.ID.Exists() && !m.ID.IsString() && !isInteger(m.ID) {
			s.faultAt("/id", "id is %s; expected a string or an integer. A notification has no id.", s.show(m.ID))
		}
	case m.Error != nil && m.Result.Exists():
		s.faultAt("/result", "The response has both a result and an error.")
	case m.Error != nil:
		if code := m.Error.Raw.Get("code"); s.requireKind("/error", m.Error.Raw, rawjson.ObjectKind) {
			if !isInteger(code) {
				s.faultAt("/error/code", "error/code is %s; expected an integer.", s.show(code))
			}
			s.requireKind("/error/message", m.Error.Raw.Get("message"), rawjson.StringKind)
		}
	default:
		s.requireKind("/result", m.Result, rawjson.ObjectKind)
		// A message with no other member is only a little longer than its result, so a large one need not be scanned.
		if len(m.Raw)-len(m.Result) >= len(`{"jsonrpc":"2.0","id":1,"result":,"error":null}`) && m.Raw.Get("error").IsNull() {
			s.faultAt("/error", `The response has "error": null beside its result, which strict clients reject.`)
		}
	}
}

func judgeCacheHints(s *ruleState, m *message) {
	_, isList := listOf(m.answers)
	if !isList && m.answers != transcript.MethodDiscover && m.answers != "resources/read" || !m.complete(m.answers) {
		return
	}
	ttl, scope := m.result["ttlMs"], m.result["cacheScope"]
	ms, isNumber := ttl.Float()
	if !isNumber || ms < 0 || scope.Text() != "public" && scope.Text() != "private" {
		s.fault(`ttlMs is %s and cacheScope is %s; expected a number of 0 or more, and "public" or "private".`, s.show(ttl), s.show(scope))
	}
}
