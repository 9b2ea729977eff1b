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

// The names that probes ask for, so that nothing real runs.
const (
	noSuchMethod   = "mcpscope/no-such-method"
	noSuchTool     = "mcpscope-no-such-tool"
	noSuchPrompt   = "mcpscope-no-such-prompt"
	noSuchResource = "mcpscope://no-such-resource"
)

func errorRules() []Rule {
	const responses = "basic/index#responses"
	return []Rule{{
		Code: "unknown-method", Level: finding.Warn, Page: responses, StatelessPage: "basic/index#error-codes",
		Remark: "A failure in 2026-07-28 over HTTP, where the status must be 404 too.",
		Holds:  "An unknown method gets -32601.", Broken: "An unknown method does not get -32601.",
		Fix: "Answer with error -32601; in 2026-07-28 over HTTP, with status 404.", probe: probeUnknownMethod,
	}, {
		Code: "parse-error", Level: finding.Warn, Page: responses, StatelessPage: "basic/index#error-codes", malformed: true,
		Holds: "Malformed JSON gets -32700.", Broken: "Malformed JSON does not get -32700.",
		Fix: "Answer with error -32700, as JSON-RPC asks.",
		probe: func(p *probe) {
			a := p.sendMalformed(`{"jsonrpc":"2.0","method":mcpscope}`)
			p.expectError("A message that is not valid JSON", a, jsonrpc.CodeParseError)
		},
	}, {
		Code: "invalid-request", Level: finding.Warn, Page: responses, StatelessPage: "basic/index#error-codes", malformed: true,
		Holds: "An invalid request gets -32600.", Broken: "An invalid request does not get -32600.",
		Fix: "Answer with error -32600, as JSON-RPC asks.",
		probe: func(p *probe) {
			// No Mcp-Method can match such a body.
			a := p.sendMalformed(`{"jsonrpc":"2.0","id":"mcpscope-invalid","method":42}`)
			p.expectError("A request whose method is a number", a, jsonrpc.CodeInvalidRequest, jsonrpc.CodeHeaderMismatch)
		},
	}, {
		Code: "invalid-cursor", Level: finding.Warn, Page: "server/utilities/pagination#error-handling",
		Holds: "An invalid cursor gets -32602.", Broken: "An invalid cursor does not get -32602.",
		Fix: "Answer a cursor that the server did not issue with error -32602.", probe: probeInvalidCursor,
	}, {
		Code: "unknown-tool", Level: finding.Warn, Page: "server/tools#error-handling", Remark: "An error and a result with isError both pass.",
		Holds: "An unknown tool is refused.", Broken: "A call of an unknown tool is not refused.",
		Fix: "Answer with error -32602.", needs: mcp.Tools,
		probe: func(p *probe) {
			request := mcp.CallTool(p.unlisted(mcp.Tools, noSuchTool), nil)
			if a := p.call(request.Method, request.Params); a.Reply == nil || a.Reply.Error == nil && !a.result().Get("isError").IsTrue() {
				p.unexpected("tools/call for an unknown tool", a, "an error, or a result with isError")
			}
		},
	}, {
		Code: "unknown-resource", Level: finding.Fail, MustFrom: revision.V20260728, Page: "server/resources#error-handling",
		Remark: "Before 2026-07-28, -32002 passes too.",
		Holds:  "An unknown resource gets the right error code.", Broken: "An unknown resource does not get the right error code.",
		Fix: "Answer with error -32602.", needs: mcp.Resources, probe: probeUnknownResource,
	}, {
		Code: "unknown-prompt", Level: finding.Warn, Page: "server/prompts#error-handling",
		Holds: "An unknown prompt gets -32602.", Broken: "An unknown prompt does not get -32602.", Fix: "Answer with error -32602.",
		needs: mcp.Prompts,
		probe: func(p *probe) {
			a := p.call("prompts/get", one("name", p.unlisted(mcp.Prompts, noSuchPrompt)))
			p.expectError("prompts/get for an unknown prompt", a, jsonrpc.CodeInvalidParams)
		},
	}, {
		Code: "meta-not-required", Level: finding.Fail, Since: revision.V20260728, Page: "basic/index#meta", malformed: true,
		Holds: "A request without clientCapabilities gets -32602.", Broken: "A request without clientCapabilities does not get -32602.",
		Fix: "Answer with error -32602, over HTTP with status 400.",
		probe: func(p *probe) {
			// With no _meta at all, a server that also has the handshake could take it for an old request.
			a := p.send(transport.RawRequest{Body: withMeta(p.run.harmlessRequest(), revision.MetaClientCapabilities, nil)})
			if !a.is(jsonrpc.CodeInvalidParams) || !a.has(http.StatusBadRequest) {
				p.unexpected("A request without clientCapabilities in _meta", a, "error -32602, over HTTP with status 400")
			}
		},
	}, {
		Code: "response-id-type", Level: finding.Fail, Page: responses,
		Holds: "Replies have the id of their request, with the same type.", Broken: "A reply does not have the id of its request.",
		Fix: "Echo the id exactly as it came, whether it is a string or a number, and also if it is 0.", probe: probeIDs,
		sees: replies,
		message: func(s *ruleState, m *message) {
			if m.sent != nil && m.ID.Exists() && !m.ID.IsNull() && m.sent.ID.Kind() != m.ID.Kind() {
				s.subject = ""
				s.fault("The reply's id is %s; expected %s, as in the request.", s.show(m.ID), s.show(m.sent.ID))
			}
		},
	}}
}

// unlisted returns a name that no item of the list has.
func (p *probe) unlisted(kind mcp.Kind, name string) string {
	if l := p.run.lists[kind]; l != nil {
		for keys := l.Keys(); slices.Contains(keys, name); {
			name += "-x"
		}
	}
	return name
}

func (p *probe) sendMalformed(text string) answer {
	r := transport.RawRequest{Body: []byte(text)}
	if p.rev.Stateless {
		r.Header = http.Header{methodHeader: {transcript.MethodDiscover}}
	}
	return p.sendOptional(r, longGrace)
}

func probeUnknownMethod(p *probe) {
	a := p.call(noSuchMethod, nil)
	if !p.rev.Stateless || p.over != transcript.HTTP {
		p.expectError(noSuchMethod, a, jsonrpc.CodeMethodNotFound)
	} else if !a.is(jsonrpc.CodeMethodNotFound) || a.Status != http.StatusNotFound {
		f := p.unexpected(noSuchMethod, a, "HTTP 404 with error -32601")
		f.Status, f.Title = finding.Fail, "An unknown method does not get HTTP 404 with -32601."
		f.Spec = p.rev.Spec(streamablePage + "#protocol-version-header")
	}
}

func probeInvalidCursor(p *probe) {
	var wrong []string
	for _, kind := range []mcp.Kind{mcp.Tools, mcp.Resources, mcp.Prompts} {
		if l := p.run.lists[kind]; l == nil || l.err != nil || p.unanswered != nil {
			continue
		}
		if a := p.call(kind.Method, one("cursor", "mcpscope: not a cursor")); !a.is(jsonrpc.CodeInvalidParams) {
			wrong = append(wrong, kind.Method+" got "+p.describe(a))
		}
	}
	if len(wrong) > 0 {
		p.fault("With an invalid cursor, %s; expected error -32602.", strings.Join(wrong, ", and "))
	} else if len(p.entries) == 0 {
		p.skip("The server has no list to page through.")
	}
}

func probeUnknownResource(p *probe) {
	uri := p.unlisted(mcp.Resources, noSuchResource)
	if l := p.run.lists[mcp.Templates]; l != nil {
		for _, text := range l.Keys() {
			// Only a template that leaves its scheme open can match.
			if strings.HasPrefix(text, "{") || strings.HasPrefix(text, "mcpscope:") {
				p.skip("The template %s may match any URI.", p.show(rawjson.String(text)))
				return
			}
		}
	}
	a := p.call("resources/read", one("uri", uri))
	if !a.is(jsonrpc.CodeInvalidParams) && (p.rev.Stateless || !a.is(jsonrpc.CodeResourceNotFound)) {
		p.unexpected("Reading "+uri, a, "error -32602")
	}
}

func probeIDs(p *probe) {
	method := p.run.livenessMethod
	if method == "" {
		p.skip("No harmless request is known to work.")
		return
	}
	// Servers convert digits to a number, and take 0 for no id.
	for _, id := range []rawjson.Value{rawjson.String("9000001"), rawjson.String("mcpscope-id"), rawjson.Int(0)} {
		m, _ := p.run.client.Prepare(method, nil)
		switch a := p.callWith(jsonrpc.NewRequest(id, method, m.Params)); {
		case a.Reply == nil:
			p.unexpected("A request with the id "+id.String(), a, "a reply with that id")
			return
		case a.Reply.ID.Kind() != id.Kind() || jsonrpc.Key(a.Reply.ID) != jsonrpc.Key(id):
			p.fault("The reply's id is %s; expected %s, as in the request.", p.show(a.Reply.ID), id)
			return
		}
	}
}
