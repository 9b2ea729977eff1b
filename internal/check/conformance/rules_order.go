package conformance

import (
	"net/http"
	"slices"
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

const methodLog = "notifications/message"

// orderRules are about what a server may send, given what came before. Each says nothing if that was not seen.
func orderRules() []Rule {
	const (
		progress, statelessProgress = "basic/utilities/progress", "basic/patterns/progress"
		operation                   = "basic/lifecycle#operation"
		inputRounds                 = "basic/patterns/mrtr"
	)
	return slices.Concat([]Rule{{
		Code: "response-id-unknown", Level: finding.Fail, Page: "basic/index#responses",
		Broken: "A reply has an id that no request had.", Fix: "Answer only the requests that came, each with its own id.", sees: replies, order: judgeUnknownID,
	}, {
		Code: "response-repeated", Level: finding.Fail, Page: "basic/index#responses",
		Broken: "A request was answered twice.", Fix: "Send one result or one error for each request.",
		sees: replies,
		order: func(s *ruleState, a *arrival) {
			if a.mayRepeat() || a.tracker.gap || a.tracker.owed.forgot && a.answers {
				return
			}
			owed, known := a.tracker.owed.get(a.tracker.scoped(a.session, a.ID))
			if known && owed.count == 0 && jsonrpc.Key(a.ID) != "" {
				s.faultAt("/id", "The request with the id %s already had its reply.", s.show(a.ID))
			}
		},
	}, {
		Code: "ping-not-empty", Level: finding.Fail, Before: revision.V20260728, Page: "basic/utilities/ping#behavior-requirements",
		Broken: "The result of ping is not empty.", Fix: "Answer ping with {}.",
		sees: replies,
		order: func(s *ruleState, a *arrival) {
			if a.answers && a.sent.Method == methodPing && a.Result.IsObject() && a.Result.With("_meta", nil).Len() > 0 {
				s.faultAt("/result", "The result is %s; expected {}.", s.show(a.Result))
			}
		},
	}, {
		Code: "progress-token-unknown", Level: finding.Fail, Page: progress + "#behavior-requirements", StatelessPage: statelessProgress + "#behavior-requirements",
		Broken: "Progress names a token that no request gave.", Fix: "Send progress only if the request's _meta has a progressToken, and copy that token.",
		sees: progressNotices,
		order: func(s *ruleState, a *arrival) {
			if a.progressOf != nil {
				return
			}
			if token := a.Params.Get("progressToken"); jsonrpc.Key(token) != "" && a.sawAllRequests() {
				s.faultAt("/params/progressToken", "progressToken is %s, which no request had.", s.show(token))
			}
		},
	}, {
		Code: "progress-not-increasing", Level: finding.Fail, Page: progress + "#progress-flow", StatelessPage: statelessProgress + "#progress-flow",
		Broken: "Progress does not increase.", Fix: "Send a higher progress in each notification, also if the total is not known.",
		sees: progressNotices,
		order: func(s *ruleState, a *arrival) {
			if !a.progressIsCertain() || a.progressOf.progressStream != a.stream() {
				return
			}
			value, isNumber := a.Params.Get("progress").Float()
			if isNumber && value <= a.progressOf.progress {
				s.faultAt("/params/progress", "progress is %v; expected more than the %v before it.", value, a.progressOf.progress)
			}
		},
	}, {
		Code: "progress-after-reply", Level: finding.Fail, Page: progress + "#behavior-requirements", StatelessPage: statelessProgress + "#behavior-requirements",
		Broken: "Progress came after the reply.", Fix: "Wait until the last progress is written, and then reply.",
		sees: progressNotices,
		order: func(s *ruleState, a *arrival) {
			// Two HTTP streams can overtake each other.
			if a.progressIsCertain() && a.progressOf.finished && (a.entry.Transport != transcript.HTTP || a.progressOf == a.own) {
				s.faultAt("/params/progressToken", "The request with the progressToken %s had already been answered.", s.show(a.Params.Get("progressToken")))
			}
		},
	}, {
		Code: "log-undeclared", Level: finding.Fail, Page: "server/utilities/logging#capabilities",
		Broken: "The server sends log messages, but does not declare logging.", Fix: `Add "logging": {} to the server's capabilities, or log to stderr.`,
		sees: logNotices,
		order: func(s *ruleState, a *arrival) {
			if a.serverLacks(s.rev, "logging") {
				s.fault("The capabilities in its handshake do not include logging.")
			}
		},
	}, {
		Code: "log-not-requested", Level: finding.Fail, Since: revision.V20260728, Page: "server/utilities/logging#per-request-log-level",
		Remark: "A warning if the message is only below the level that was asked for.",
		Broken: "The server sent a log message that was not asked for.",
		Fix:    "Log only for a request whose _meta has io.modelcontextprotocol/logLevel, from that level up, and never on subscriptions/listen.", sees: logNotices, order: judgeLogRequest,
	}, {
		Code: "notification-undeclared", Level: finding.Fail, MustFrom: revision.V20250618, Before: revision.V20260728, Page: operation,
		Broken: "The server announces a change, but does not declare that it does.", Fix: "Set listChanged or subscribe to true in that capability.",
		sees: otherNotices,
		order: func(s *ruleState, a *arrival) {
			if needed := changeCapabilities[a.Method]; needed != "" && a.serverLacks(s.rev, needed) {
				s.fault("The capabilities in its handshake do not include %s, so clients may ignore the notification.", needed)
			}
		},
	}, {
		Code: "client-capability-missing", Level: finding.Fail, MustFrom: revision.V20250618, Page: operation, StatelessPage: inputRounds + "#server-requirements-basic-workflow",
		Broken: "The server asks for something that the client did not declare.",
		Fix:    "Look at the client's capabilities first. Without the one that is needed, do without it or return an error.", sees: replies | requests, order: judgeQuestions,
	}, {
		Code: "request-before-initialized", Level: finding.Warn, Before: revision.V20260728, Page: "basic/lifecycle#initialization",
		Broken: "The server sent a request before notifications/initialized.", Fix: "Until that notification comes, send only ping and log messages.",
		sees: requests,
		order: func(s *ruleState, a *arrival) {
			early := a.session.uninitialized && !a.tracker.gap || a.onOwnStream() && a.sent.Method == transcript.MethodInitialize
			if a.Method != methodPing && early {
				s.fault("The client had not yet said that it is ready.")
			}
		},
	}, {
		Code: "request-id-reused", Level: finding.Fail, Before: revision.V20260728, Page: "basic/index#requests",
		Broken: "The server used the id of a request again.", Fix: "Give each request in a session a new id, such as the next number.",
		sees: requests,
		order: func(s *ruleState, a *arrival) {
			if !a.session.opened || a.session.mixed || a.mayRepeat() {
				return
			}
			handshakes, used := a.tracker.serverIDs.get(a.tracker.scoped(a.session, a.ID))
			if used && handshakes == a.session.handshakes {
				s.faultAt("/id", "An earlier request of this session also had the id %s.", s.show(a.ID))
			}
		},
	}, {
		Code: "cancellation-not-allowed", Level: finding.Fail, Since: revision.V20260728, Page: "basic/patterns/cancellation#behavior-requirements",
		Broken: "The server cancels a request that is no subscription.",
		Fix:    "Cancel only subscriptions/listen. To give up on another request, answer it with an error.",
		sees:   otherNotices, order: judgeCancellation,
	}, {
		Code: "input-required-empty", Level: finding.Fail, Since: revision.V20260728, Page: inputRounds + "#server-requirements-basic-workflow",
		Broken: "An input_required result asks for nothing.", Fix: "Add inputRequests or requestState, or return the final result.",
		sees: replies,
		order: func(s *ruleState, a *arrival) {
			if a.requiresInput && a.Result.Get("inputRequests").Len() == 0 && !a.Result.Get("requestState").IsString() {
				s.faultAt("/result", "It has no inputRequests and no requestState, so a client can only send the same request again.")
			}
		},
	}, {
		Code: "input-required-not-allowed", Level: finding.Fail, Since: revision.V20260728, Page: inputRounds + "#supported-requests",
		Broken: "A request that cannot ask for input got an input_required result.", Fix: "Ask for input only in tools/call, resources/read and prompts/get.",
		sees: replies,
		order: func(s *ruleState, a *arrival) {
			if a.requiresInput && !transcript.RunsServerCode(a.sent.Method) {
				s.faultAt("/result/resultType", "The request was %s.", s.truncate(a.sent.Method, valueLength))
			}
		},
	}}, subscriptionRules())
}

// orderProbes are the rules about order and state that a check can also provoke.
func orderProbes() []Rule {
	return []Rule{{
		Code: "batch-refused", Level: finding.Fail, Since: revision.V20250326, Before: revision.V20250618, Page: "basic/index#batching",
		Holds: "A batch is answered.", Broken: "A batch is refused, although this revision requires it.",
		Fix: "Accept an array of messages, or move to a later revision, which has no batches.", probe: probeBatch,
		sees: replies,
		order: func(s *ruleState, a *arrival) {
			// The error about a whole batch has no id. A batch must not hold initialize.
			whole := a.Error != nil && jsonrpc.Key(a.ID) == "" && (a.Error.Code == jsonrpc.CodeInvalidRequest || a.Error.Code == jsonrpc.CodeParseError)
			if whole && a.sent != nil && a.sent.Method != transcript.MethodInitialize && isBatch(a.entry.Request.Body) && !transcript.AboutSession(a.Error.Message) {
				s.fault("A batch got error %d (%q); expected a reply to each request.", a.Error.Code, s.truncate(a.Error.Message, valueLength))
			}
		},
	}, {
		Code: "version-header-not-required", Level: finding.Fail, Since: revision.V20260728, Over: overStreamable, malformed: true,
		Page: streamablePage + "#protocol-version-header", Remark: "A server that also speaks a revision before 2025-06-18 may accept it.",
		Holds: "A request without MCP-Protocol-Version is refused.", Broken: "A request without MCP-Protocol-Version is served.",
		Fix: "Answer with status 400 and error -32020.", probe: probeWithoutVersion,
		sees: replies,
		order: func(s *ruleState, a *arrival) {
			header := a.entry.Request.Header
			if a.answers && a.Error == nil && a.session.needsHeader && header.Get(methodHeader) != "" && header.Get(transcript.VersionHeader) == "" {
				s.fault("The request got a result; expected HTTP 400, since the server lists no revision that lacks the header.")
			}
		},
	}}
}

func probeBatch(p *probe) {
	// To a server that cannot read it, a batch is as good as malformed.
	p.run.order.paused.Store(true)
	m := p.run.harmlessRequest()
	a := p.sendOptional(transport.RawRequest{Body: slices.Concat([]byte("["), m.Raw, []byte("]"))}, longGrace)
	if a.Reply == nil || jsonrpc.Key(a.Reply.ID) != jsonrpc.Key(m.ID) || a.is(jsonrpc.CodeInvalidRequest, jsonrpc.CodeParseError) {
		p.unexpected("A batch with one request", a, "the reply to that request")
	}
}

func probeWithoutVersion(p *probe) {
	a := p.sendWithHeader(transcript.VersionHeader, "")
	if !a.result().Exists() {
		return
	}
	// server/discover need not list the revisions that have a handshake.
	evidence := p.entries
	agreed := p.initialize(revision.V20250326).result().Get("protocolVersion").Text()
	p.entries = evidence
	withoutHeader := func(name string) bool { return name != "" && name < revision.V20250618 }
	if withoutHeader(agreed) || slices.ContainsFunc(p.run.olderRevisions(), withoutHeader) {
		p.skip("The server also speaks a revision that does not have the header.")
		return
	}
	p.unexpected("A request without MCP-Protocol-Version", a, "HTTP 400 with error -32020")
}

func judgeUnknownID(s *ruleState, a *arrival) {
	if a.answers || jsonrpc.Key(a.ID) == "" {
		return
	}
	// A server that could not read a request, or refused it whole, may make up an id.
	unread := a.Error != nil && (a.Error.Code == jsonrpc.CodeParseError || a.Error.Code == jsonrpc.CodeInvalidRequest)
	if unread || a.entry.Response != nil && a.entry.Response.Status >= http.StatusBadRequest {
		return
	}
	_, known := a.tracker.owed.get(a.tracker.scoped(a.session, a.ID))
	if !known && a.sawAllRequests() {
		s.faultAt("/id", "The reply's id is %s, and the client has sent no request with it.", s.show(a.ID))
	}
}

// progressIsCertain reports whether the message is progress, and it is sure for which request.
func (a *arrival) progressIsCertain() bool {
	if a.progressOf == nil || a.mayRepeat() || a.tracker.gap {
		return false
	}
	return a.progressOf == a.own || a.session.opened && !a.session.mixed
}

// serverLacks reports whether the server's capabilities are known, and do not have one.
func (a *arrival) serverLacks(rev revision.Revision, name string) bool {
	declared := a.session.server
	if rev.Stateless {
		declared = a.session.statelessServer
	}
	return declared != nil && !declared[name]
}

func judgeLogRequest(s *ruleState, a *arrival) {
	switch own := a.own; {
	case own != nil && own.subscription != nil:
		s.fault("It came on subscriptions/listen.")
	case own != nil && own.logLevel == noLogs && (a.onOwnStream() || a.session.openWithLogs == 0):
		s.fault("The request's _meta has no %s.", revision.MetaLogLevel)
	case own == nil && !a.session.logged && a.sawAllRequests():
		s.fault("No request had %s in its _meta.", revision.MetaLogLevel)
	case own != nil && own.logLevel > 0 && (a.onOwnStream() || a.session.openWithLogs == 1):
		level := a.Params.Get("level")
		if slices.Contains(mcp.Levels()[:own.logLevel], level.Text()) {
			s.warn("Its level is %s, and the request asked for %s and above.", s.show(level), mcp.Levels()[own.logLevel])
		}
	}
}

func judgeQuestions(s *ruleState, a *arrival) {
	judge := func(declared capabilities, pointer, method string, params rawjson.Value) {
		if needed := capabilityFor(method, params, declared); needed != "" {
			s.subject = method
			s.faultAt(pointer, "%s needs the capability %s, which the client did not declare.", method, needed)
		}
	}
	switch {
	case a.IsRequest() && !s.rev.Stateless && a.session.client != nil:
		judge(a.session.client, "/method", a.Method, a.Params)
	case a.requiresInput:
		declared := readCapabilities(a.sent.Params.Get("_meta").Get(revision.MetaClientCapabilities))
		before := len(s.found)
		for _, question := range a.Result.Get("inputRequests").Members() {
			judge(declared, "/result/inputRequests", question.Get("method").Text(), question.Get("params"))
			if len(s.found) > before {
				return
			}
		}
	}
}

// capabilityFor returns the first capability that a question needs and that is not declared, or "".
func capabilityFor(method string, params rawjson.Value, declared capabilities) string {
	feature, _, _ := strings.Cut(method, "/")
	var needed []string
	switch {
	case method == mcp.MethodElicit && params.Get("mode").Text() == "url":
		needed = []string{feature, "elicitation.url"}
	case method == mcp.MethodElicit:
		needed = []string{feature, "elicitation.form"}
	case method == mcp.MethodSample && params.Get("tools").Len() > 0:
		needed = []string{feature, "sampling.tools"}
	case method == mcp.MethodSample || method == mcp.MethodRoots:
		needed = []string{feature}
	}
	for _, name := range needed {
		if !declared[name] {
			return name
		}
	}
	return ""
}

func judgeCancellation(s *ruleState, a *arrival) {
	if a.Method != transcript.MethodCancelled || a.own != nil && a.own.subscription != nil {
		return
	}
	named := a.Params.Get("requestId")
	owed, _ := a.tracker.owed.get(a.tracker.scoped(a.session, named))
	if !owed.listen && a.sawAllRequests() {
		s.faultAt("/params/requestId", "requestId is %s, which is not the id of a subscriptions/listen.", s.show(named))
	}
}
