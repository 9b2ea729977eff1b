package conformance_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/connect"
	"mcpscope/internal/connect/connecttest"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/app"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/revision"
)

const (
	oldest    = revision.V20241105
	june      = revision.V20250618
	november  = revision.V20251125
	stateless = revision.V20260728

	stdio, sse = transcript.Stdio, transcript.SSE
)

// ruleCase is a server with one flaw, and the only finding that it must get: "" for none.
type ruleCase struct {
	want   string
	server *fake
	rev    string               // 2025-11-25 if empty
	over   transcript.Transport // Streamable HTTP if empty
}

func does(fault string) *fake { return &fake{Fault: fault} }
func replies(method, member string) *fake {
	return &fake{Replies: map[string]string{method: member}}
}
func returns(method, members string) *fake {
	return &fake{Results: map[string]string{method: members}}
}
func sends(method, message string) *fake { return &fake{Sends: map[string]string{method: message}} }
func tools(list string) *fake            { return returns("tools/list", `{"tools":[`+list+`]}`) }
func tool(members string) *fake {
	return tools(strings.TrimSuffix(goodTool, "}") + "," + members + "}")
}
func input(members string) *fake  { return tool(`"inputSchema":{"type":"object",` + members + `}`) }
func resources(list string) *fake { return returns("resources/list", `{"resources":[`+list+`]}`) }
func prompts(list string) *fake   { return returns("prompts/list", `{"prompts":[`+list+`]}`) }
func declares(capability string) *fake {
	members := `{"capabilities":{"resources":{},"prompts":{},"tools":{},` + capability + `}}`
	return &fake{Results: map[string]string{"initialize": members, "server/discover": members}}
}

func ruleCases() []ruleCase {
	const (
		tuple     = `"properties":{"a":{"type":"array","items":[{"type":"string"}]}}`
		badHeader = `"properties":{"a":{"type":"number","x-mcp-header":"A"}}`
	)
	return append(appCases(), []ruleCase{
		{want: "fail connection-failed", server: replies("initialize", failure(-32603))},
		{want: "warn server-killed", server: does("exits on malformed JSON"), over: stdio},
		{want: "fail server-killed", server: does("exits on tools/call"), over: stdio},
		{want: "fail server-killed", server: does("exits on resources/templates/list"), over: stdio},
		{want: "warn server-hung", server: does("hangs on malformed JSON"), over: stdio},
		{want: "fail server-hung", server: does("hangs on prompts/get"), over: stdio},
		{want: "fail session-lost", server: does("forgets sessions")},
		{want: "fail server-killed", server: does("ends the session on prompts/get")},
		{want: "warn check-incomplete", server: does("limits the rate")},

		{want: "fail protocol-version-missing", server: returns("initialize", `{"protocolVersion":null}`)},
		{want: "warn revision-unknown", server: returns("initialize", `{"protocolVersion":"2025-12-01"}`)},
		{want: "fail discover-broken", server: returns("server/discover", `{"supportedVersions":["2026-07-28",7]}`), rev: stateless},
		{want: "fail capabilities-malformed", server: returns("initialize", `{"capabilities":null}`)},
		{want: "fail capabilities-malformed", server: declares(`"tools":true`)},
		{want: "fail server-info-missing", server: returns("initialize", `{"serverInfo":{"name":"x"}}`)},
		{want: "warn server-info-missing", server: returns("server/discover", `{"_meta":null}`), rev: stateless},
		{want: "fail revision-not-negotiated", server: does("any revision"), over: stdio},
		{want: "fail revision-not-negotiated", server: does("any revision"), over: sse},
		{want: "warn revision-not-negotiated", server: does("refuses revisions")},
		{server: does("initializes once")},
		{want: "fail revision-not-refused", server: does("any revision"), rev: stateless},

		{want: "fail tool-name-missing", server: tool(`"name":7`)},
		{want: "warn tool-name-format", server: tool(`"name":"get weather"`)},
		{want: "warn tool-name-format", server: tool(`"name":"` + strings.Repeat("a", 129) + `"`)},
		{want: "warn tool-name-characters", server: tool(`"name":"get weather"`), rev: june},
		{want: "warn tool-name-characters", server: tool(`"name":"weather.get"`)},
		{want: "warn tool-name-length", server: tool(`"name":"` + strings.Repeat("a", 64) + `"`)},
		{want: "fail handshake-malformed", server: returns("initialize", `{"instructions":7}`)},
		{want: "warn tool-malformed", server: tool(`"icons":7`), rev: june},
		{want: "warn tool-schema-dialect", server: tool(`"outputSchema":{"type":"object","$schema":"http://json-schema.org/draft-04/schema#"}`)},
		{want: "warn tool-schema-empty-enum", server: input(`"properties":{"a":{"enum":[]}}`)},
		{want: "warn tool-name-duplicate", server: tools(goodTool + "," + goodTool)},
		{want: "warn tool-description-missing", server: tool(`"description":" "`)},
		{want: "fail tool-malformed", server: tool(`"annotations":{"readOnlyHint":"yes"}`)},
		{want: "warn tool-hints-conflict", server: tool(`"annotations":{"readOnlyHint":true,"destructiveHint":true}`)},
		{want: "fail tool-header-invalid", server: input(badHeader), rev: stateless},
		{server: input(badHeader)},
		{want: "warn tool-invisible-text", server: tool(`"description":"Adds.\udb40\udc68\udb40\udc69"`)},
		{want: "warn tool-invisible-text", server: input(`"properties":{"a":{"description":"a\u200bb"}}`)},
		{server: tool(`"description":"\ud83d\udc69\u200d\ud83d\udcbb \u26a0\ufe0f 1\ufe0f\u20e3 \u0645\u06cc\u200c\u0631\u0648\u0645 \u2764\ufe0f\u200d\ud83d\udd25\n\tok"`)},
		{want: "fail tool-input-schema", server: tools(`{"name":"a","description":"A."}`)},
		{want: "fail tool-input-schema", server: tool(`"inputSchema":{"type":"string"}`)},
		{server: input(`"additionalProperties":false`)},
		{want: "fail tool-output-schema", server: tool(`"outputSchema":{"type":"array"}`)},
		{server: tool(`"outputSchema":{"type":"array"}`), rev: stateless},
		{want: "fail tool-schema-invalid", server: input(`"properties":{"a":{"type":"text"}}`)},
		{want: "fail tool-schema-invalid", server: tool(`"outputSchema":{"type":"object","required":"a"}`)},
		{want: "fail tool-schema-invalid", server: input(tuple)},
		{want: "warn tool-schema-invalid", server: input(tuple), rev: june},
		{server: input(`"$schema":"http://json-schema.org/draft-07/schema#",` + tuple)},
		{want: "warn tool-schema-invalid", server: input(`"properties":{"a":{"pattern":"("}}`)},
		{server: input(`"properties":{"a":{"pattern":"^(?!-)[a-z-]+$"}}`)},
		{want: "fail tool-schema-ref", server: input(`"properties":{"a":{"$ref":"#/$defs/gone"}}`)},
		{want: "warn tool-schema-ref", server: input(`"properties":{"a":{"$ref":"https://example.invalid/a.json"}}`)},
		{want: "warn tool-required-unknown", server: input(`"properties":{"a":{}},"required":["b"]`)},
		{server: input(`"properties":{"required":{"type":"object","properties":{"b":{},"c":{}},"anyOf":[{"required":["b"]},{"properties":{"b":{}},"required":["c"]}]}}`)},
		{want: "warn tool-schema-root-union", server: input(`"properties":{"a":{}},"oneOf":[{"required":["a"]}]`)},
		{want: "warn tool-schema-array-items", server: input(`"unevaluatedProperties":{"type":"array"}`)},
		{server: input(`"properties":{"a":{"type":"array","items":{},"contains":{"type":"array"}}}`)},
		{want: "warn tool-invisible-text", server: input(`"propertyNames":{"description":"a\u202eb"}`)},
		{want: "warn tool-header-type", server: input(`"properties":{"a":{"type":["string","null"],"x-mcp-header":"A"}}`), rev: stateless},
		{want: "warn tool-header-type", server: input(`"properties":{"a":{"anyOf":[{"type":"string"},{"type":"null"}],"x-mcp-header":"A"}}`), rev: stateless},
		{want: "fail tool-header-invalid", server: input(`"contentSchema":{"type":"string","x-mcp-header":"A"}`), rev: stateless},
		{want: "warn tool-schema-array-items", server: input(`"properties":{"a":{"anyOf":[{"type":"array"},{"type":"null"}]}}`)},
		{want: "warn tool-property-name", server: input(`"properties":{"filter[0]":{}}`)},

		{want: "fail resource-uri-invalid", server: resources(`{"uri":"notes.txt","name":"a"}`)},
		{want: "fail resource-uri-invalid", server: resources(`{"uri":"file:///my notes","name":"a"}`)},
		{want: "warn resource-uri-invalid", server: resources(`{"uri":"file:///größe","name":"a"}`)},
		{server: resources(`{"uri":"urn:isbn:1","name":"a"},{"uri":"db://[::1]:5/t?a=b#c","name":"b"}`)},
		{want: "fail resource-template-invalid", server: returns("resources/templates/list", `{"resourceTemplates":[{"uriTemplate":"a://{id","name":"a"}]}`)},
		{want: "fail resource-name-missing", server: resources(`{"uri":"a://b"}`)},
		{want: "warn resource-duplicate", server: resources(`{"uri":"a://b","name":"a"},{"uri":"a://b","name":"b"}`)},
		{want: "warn resource-mime-type", server: resources(`{"uri":"a://b","name":"a","mimeType":"json"}`)},
		{want: "fail resource-malformed", server: resources(`{"uri":"a://b","name":"a","size":"3"}`)},
		{want: "fail prompt-name-missing", server: prompts(`{}`)},
		{want: "warn prompt-name-duplicate", server: prompts(`{"name":"a"},{"name":"a"}`)},
		{want: "fail prompt-argument-name-missing", server: prompts(`{"name":"a","arguments":[{}]}`)},
		{want: "warn prompt-argument-duplicate", server: prompts(`{"name":"a","arguments":[{"name":"x"},{"name":"x"}]}`)},
		{want: "fail prompt-malformed", server: prompts(`{"name":"a","arguments":{}}`)},

		{want: "fail ping-unanswered", server: replies("ping", failure(-32601))},
		{want: "fail ping-unanswered", server: does("ignores ping"), over: stdio},
		{want: "fail capability-unbacked", server: replies("prompts/list", failure(-32601))},
		{want: "warn capability-unbacked", server: replies("resources/templates/list", failure(-32603))},
		{server: replies("resources/templates/list", failure(-32601))},
		{want: "warn capability-unbacked", server: declares(`"logging":{}`)},
		{want: "warn capability-unbacked", server: declares(`"completions":{}`)},
		{want: "warn capability-unbacked", server: declares(`"resources":{"subscribe":true}`)},
		{want: "warn capability-unbacked", server: declares(`"tools":{"listChanged":true}`), rev: stateless},
		{want: "fail capability-undeclared", server: returns("initialize", `{"capabilities":{"tools":{},"resources":{}}}`), over: stdio},
		{want: "warn cursor-repeated", server: returns("tools/list", `{"nextCursor":"next"}`)},
		{want: "warn paging-endless", server: does("endless")},
		{want: "warn unknown-method", server: replies("mcpscope/no-such-method", failure(-32603))},
		{want: "warn unknown-method", server: does("ignores mcpscope/no-such-method")},
		{want: "warn unknown-method", server: replies("mcpscope/no-such-method", failure(-32603)), rev: stateless, over: stdio},
		{want: "fail unknown-method", server: does("200 for errors"), rev: stateless},
		{want: "warn parse-error", server: does("ignores malformed JSON"), over: stdio},
		{want: "warn parse-error", server: does("ignores malformed JSON"), over: sse},
		{want: "warn invalid-request", server: replies("invalid request", failure(-32700))},
		{want: "warn invalid-cursor", server: does("any cursor")},
		{want: "warn unknown-tool", server: replies("tools/call", `"result":{"content":[]}`)},
		{server: replies("tools/call", `"result":{"content":[],"isError":true}`)},
		{want: "warn unknown-resource", server: replies("resources/read", failure(-32603))},
		{server: replies("resources/read", failure(-32002))},
		{want: "fail unknown-resource", server: replies("resources/read", failure(-32603)), rev: stateless},
		{want: "warn unknown-prompt", server: replies("prompts/get", failure(-32603))},
		{want: "fail meta-not-required", server: does("needs no meta"), rev: stateless},
		{want: "fail response-id-type", server: does("numeric ids")},
		{want: "fail response-id-type", server: does("ignores id 0"), over: stdio},

		{want: "fail batch-refused", server: does("reads no batches"), rev: revision.V20250326},
		{want: "fail batch-refused", server: does("reads no batches"), rev: revision.V20250326, over: stdio},
		{want: "fail version-header-not-required", server: does("needs no version header"), rev: stateless},
		{want: "fail ping-not-empty", server: returns("ping", `{"pong":true}`)},
		{want: "fail log-undeclared", server: sends("tools/list", notice("message", `"level":"info","data":1`)), over: stdio},
		{server: sends("malformed JSON", notice("message", `"level":"error","data":1`)), over: stdio},
		{want: "fail progress-token-unknown", server: sends("tools/call", notice("progress", `"progressToken":"mine","progress":1`)), over: stdio},
		{want: "fail subscription-not-requested", server: sends("tools/list", notice("tools/list_changed", "")), rev: stateless, over: stdio},

		{want: "fail stdout-not-json-rpc", server: does("banner"), over: stdio},
		{want: "warn stdin-end-ignored", server: does("outlives stdin"), rev: stateless, over: stdio},
		{want: "fail notification-answered", server: does("answers notifications"), over: stdio},
		{want: "fail notification-status", server: does("204")},
		{want: "fail notification-status", server: does("202 with a body")},
		{want: "fail content-type", server: does("plain text")},
		{want: "warn event-not-json-rpc", server: does("stray events")},
		{want: "fail origin-accepted", server: does("any origin")},
		{want: "fail origin-accepted", server: does("any origin"), rev: oldest, over: sse},
		{want: "fail origin-accepted", server: does("400 for an origin")},
		{server: does("400 for an origin"), rev: june},
		{want: "fail get-endpoint", server: does("page on GET")},
		{want: "warn get-endpoint", server: does("page on GET"), rev: stateless},
		{want: "fail session-id-characters", server: does("spaced sessions")},
		{want: "warn session-missing", server: does("needs no session")},
		{want: "warn session-unknown", server: does("400 for unknown sessions")},
		{want: "fail session-deleted", server: does("keeps sessions")},
		{server: does("no DELETE")},
		{server: does("no sessions")},
		{want: "warn version-header-missing", server: does("500 without version")},
		{want: "fail version-header-unsupported", server: does("any version header")},
		{server: does("any version header"), rev: revision.V20250326},
		{want: "fail header-missing", server: does("needs no headers"), rev: stateless},
		{want: "fail header-mismatch", server: does("any headers"), rev: stateless},

		{want: "fail jsonrpc-version", server: does("no jsonrpc")},
		{want: "fail message-malformed", server: replies("tools/call", `"error":{"code":"bad","message":"no"}`)},
		{want: "fail message-malformed", server: replies("ping", `"result":{},"error":null`)},
		{want: "fail message-not-utf8", server: tool("\"description\":\"Gr\xf6\xdfe\"")},
		{want: "fail batch-not-allowed", server: does("batches")},
		{want: "fail batch-not-allowed", server: does("batches"), over: stdio},
		{want: "warn batch-not-allowed", server: does("batches"), rev: revision.V20250326},
		{want: "fail list-malformed", server: returns("prompts/list", `{"prompts":null}`)},
		{want: "fail result-type-missing", server: returns("tools/list", `{"resultType":null}`), rev: stateless},
		{want: "fail result-type-unknown", server: returns("tools/list", `{"resultType":"done"}`), rev: stateless},
		{want: "fail cache-hints", server: returns("server/discover", `{"ttlMs":-1}`), rev: stateless},
		{want: "fail cache-hints", server: returns("prompts/list", `{"cacheScope":null}`), rev: stateless},
		{want: "fail error-code-reserved", server: replies("tools/call", failure(-32050)), rev: stateless},
		{want: "fail server-request", server: does("asks"), rev: stateless, over: stdio},
		{want: "warn endpoint-redirects", server: does("redirects")},
		{want: "warn initialized-refused", server: does("refuses notifications")},
	}...)
}

// faults returns the distinct warnings and failures, each as "status code".
func faults(findings []finding.Finding) string {
	var all []string
	for _, f := range findings {
		if f.Status == finding.Warn || f.Status == finding.Fail {
			all = append(all, fmt.Sprint(f.Status, " ", f.Code))
		}
	}
	return strings.Join(slices.Compact(all), ", ")
}

func text(report *finding.Report, format finding.Format) string {
	var b strings.Builder
	_ = report.Write(&b, format, finding.Options{})
	return b.String()
}

func (b ruleCase) run(t *testing.T) {
	b.server.Revision = cmp.Or(b.rev, november)
	memory, settings := &transcript.Memory{}, connecttest.Settings(t)
	settings.Limits.ListPages, settings.Limits.AppBytes = 5, appBytes
	opts := conformance.Options{ProbeTimeout: time.Minute}
	if needsTimeout(b.server.Fault) {
		opts.ProbeTimeout = time.Second
	}
	profile := connect.Profile{Target: b.server.start(t, cmp.Or(b.over, transcript.HTTP))}
	report := conformance.Check(t.Context(), connecttest.Prepare(t, connect.ForCommandLine(settings), profile, connect.Output{Sink: memory, Inspector: conformance.NewInspector()}), opts)
	if got := faults(report.Findings); got != b.want {
		t.Fatalf("got %q, want %q\n%s", got, b.want, strings.Split(text(report, finding.Text), "PASS")[0])
	}
	for _, f := range report.Findings {
		if f.Status != finding.Warn && f.Status != finding.Fail {
			continue
		}
		recorded := len(f.Entries) > 0 && slices.ContainsFunc(memory.Entries(), func(e *transcript.Entry) bool { return e.ID == f.Entries[0] })
		spec := "https://modelcontextprotocol.io/specification/20"
		if f.Group == conformance.Apps {
			spec = app.Spec("")
		}
		if !recorded || f.Detail == "" || f.Fix == "" || !strings.HasPrefix(f.Spec, spec) {
			t.Errorf("the finding lacks evidence, detail, fix or link: %+v", f)
		}
	}
}

func needsTimeout(fault string) bool {
	return strings.HasPrefix(fault, "hangs") || strings.HasPrefix(fault, "ignores") || fault == "outlives stdin"
}

func TestAServerWithOneFlawGetsThatFindingAlone(t *testing.T) {
	t.Parallel()
	// Those that wait for a time-out wait together, whatever -parallel is.
	var waiting sync.WaitGroup
	defer waiting.Wait()
	for _, b := range ruleCases() {
		run := func() { t.Run(strings.TrimSpace(cmp.Or(b.want, "none")+" "+b.server.Fault), b.run) }
		if needsTimeout(b.server.Fault) {
			waiting.Go(run)
		} else {
			run()
		}
	}
}

func TestEveryRuleHasAServerThatBreaksIt(t *testing.T) {
	for _, rule := range conformance.Rules() {
		broken := func(want string) bool { return strings.HasSuffix(want, " "+rule.Code) }
		tested := slices.ContainsFunc(ruleCases(), func(b ruleCase) bool { return broken(b.want) }) ||
			slices.ContainsFunc(traffic(), func(e exchange) bool { return broken(e.want) }) ||
			slices.ContainsFunc(conversations(), func(c conversation) bool { return broken(c.want) })
		tested = tested || slices.ContainsFunc(clientCases(), func(c clientCase) bool { return c.code == rule.Code })
		// TestACheckWithoutAuthorizationNeverPasses covers locked-out, TestClientsAreStoppedByTheWayToRegister the other, the client's own tests its warnings,
		// and those of the host the rules for running apps.
		if !tested && rule.Code != "locked-out" && rule.Code != "registration-documents-only" && rule.Group != conformance.Connection && rule.Group != conformance.RunningApps {
			t.Errorf("%s has no test", rule.Code)
		}
	}
}

func TestACorrectServerGetsNoWarningAndEveryRuleIsNamed(t *testing.T) {
	t.Parallel()
	for _, rev := range revision.Names() {
		for _, over := range []transcript.Transport{stdio, transcript.HTTP, sse} {
			if rev == stateless && over == sse {
				continue
			}
			server := &fake{Revision: rev}
			report := conformance.Check(t.Context(), connecttest.Inspected(t, connect.Profile{Target: server.start(t, over)}, conformance.NewInspector()), conformance.Options{})
			if report.Overall != finding.Pass || report.Revision != rev || report.Transport != string(over) || *report.Counts != (finding.Counts{Tools: 1, Resources: 1, Prompts: 1}) {
				t.Errorf("%s over %s:\n%s", rev, over, text(report, finding.Text))
			}
			for _, rule := range conformance.Rules() {
				i := slices.IndexFunc(report.Findings, func(f finding.Finding) bool { return f.Code == rule.Code })
				if rule.Group == conformance.Limits {
					continue
				}
				if due := rule.Holds != "" && rule.Group != conformance.Apps; due != (i >= 0) || due && report.Findings[i].Status == finding.Skip && report.Findings[i].Detail == "" {
					t.Errorf("%s over %s: %s is not reported, or skipped without a reason", rev, over, rule.Code)
				}
			}
		}
	}
}
