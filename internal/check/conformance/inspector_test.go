package conformance_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/connect"
	"mcpscope/internal/connect/connecttest"
	"mcpscope/internal/demo"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

// exchange is a request's method with what came back, and the only finding that it must get.
type exchange struct {
	want, method, reply string
	change              func(*transcript.Entry)
}

func result(members string) string { return `{"jsonrpc":"2.0","id":1,"result":{` + members + `}}` }
func notice(method, params string) string {
	return `{"jsonrpc":"2.0","method":"notifications/` + method + `","params":{` + params + `}}`
}

func in(rev string) func(*transcript.Entry) { return func(e *transcript.Entry) { e.Revision = rev } }
func sending(body string) func(*transcript.Entry) {
	return func(e *transcript.Entry) { e.Request.Body = []byte(body) }
}

func traffic() []exchange {
	const statelessParams = `"params":{"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}`
	const task = `"task":{"taskId":"t","status":"working","createdAt":"","lastUpdatedAt":"","ttl":null}`
	audio := result(`"content":[{"type":"audio","mimeType":"audio/wav","data":"AA\/+AA=="}]`)
	return []exchange{
		{"fail tool-result-malformed", "tools/call", result(`"content":"hi"`), nil},
		{"fail tool-result-malformed", "tools/call", result(`"content":[{"type":"text","text":7}]`), nil},
		{"fail tool-result-malformed", "tools/call", result(`"content":[{"type":"image","mimeType":"image/png","data":"data:image/png;base64,AA=="}]`), nil},
		{"fail tool-result-malformed", "tools/call", audio, in(oldest)},
		{"", "tools/call", audio, nil},
		{"fail tool-result-malformed", "tools/call", result(task), in(november)},
		{"", "", result(task), func(e *transcript.Entry) {
			e.Revision, e.Request.Body = november, []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"task":{}}}`)
		}},
		{"fail result-malformed", "completion/complete", result(`"completion":{"values":[1]}`), nil},
		{"fail result-malformed", "tasks/get", result(`"taskId":"t"`), in(november)},
		{"fail server-request-malformed", "tools/call", result(`"resultType":"input_required","inputRequests":{"a":{"method":"elicitation/create"}}`), in(stateless)},
		{"fail server-request-malformed", "tools/call", `{"jsonrpc":"2.0","id":9,"method":"elicitation/create","params":{"message":"?",` +
			`"requestedSchema":{"type":"object","properties":{"a":{"type":"object"}}}}}`, in(november)},
		{"warn message-lone-surrogate", "tools/call", result(`"content":[{"type":"text","text":"cut \ud83d"}]`), nil},
		{"", "tools/call", result(`"content":[{"type":"text","text":"\ud83d\ude00 \\ud83d"}]`), nil},
		{"warn integer-notation", "resources/list", result(`"resources":[{"uri":"a://b","name":"b","size":5.0}]`), nil},
		{"fail reply-not-json", "tools/call", result(`"content":[],"mean":NaN`), nil},
		{"fail reply-status", "tools/call", result(`"content":[]`), func(e *transcript.Entry) { e.Response.Status = http.StatusInternalServerError }},
		{"", "tools/call", result(`"resultType":"input_required","inputRequests":{}`), in(stateless)},
		{"fail resource-contents-malformed", "resources/read", result(`"contents":[{"uri":"a://b"}]`), nil},
		{"fail prompt-messages-malformed", "prompts/get", result(`"messages":[{"role":"system","content":{"type":"text","text":""}}]`), nil},
		{"fail log-malformed", "tools/call", notice("message", `"level":"warn","data":1`), nil},
		{"fail progress-malformed", "tools/call", notice("progress", `"progressToken":1,"progress":"5"`), nil},
		{"fail response-id-type", "ping", `{"jsonrpc":"2.0","id":"1","result":{}}`, nil},
		{"fail tool-input-schema", "tools/list", result(`"tools":[{"name":"a"}]`), nil},
		{"fail server-info-missing", "initialize", result(`"protocolVersion":"2025-06-18","capabilities":{}`), in(stateless)},
		{"warn result-type-unknown", "tools/call", result(`"resultType":"later"`), in(stateless)},
		{"fail notification-status", "", "null", func(e *transcript.Entry) {
			e.Revision, e.Request.Body = november, []byte(notice("initialized", ""))
		}},

		// The revision is read from the request, and what depends on it is left alone if that names none.
		{"", "tools/call", result(`"content":[]`), nil},
		{"fail result-type-missing", "", result(`"content":[]`), sending(`{"jsonrpc":"2.0","id":1,"method":"tools/call",` + statelessParams + `}`)},
		{"fail batch-not-allowed", "ping", "[" + result("") + "]", func(e *transcript.Entry) {
			e.Request.Header = transcript.Header{{Name: "mcp-protocol-version", Value: june}}
		}},

		{"fail batch-refused", "", `{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"no"}}`, func(e *transcript.Entry) {
			e.Revision, e.Request.Body = revision.V20250326, []byte(`[{"jsonrpc":"2.0","id":1,"method":"ping"}]`)
		}},

		// No alarm for an older server's answer to discovery, for faults on purpose, or for what is not MCP.
		{"", "", result(""), sending(`{"jsonrpc":"2.0","id":1,"method":"server/discover",` + statelessParams + `}`)},
		{"", "tools/call", result(""), func(e *transcript.Entry) { e.Purpose = transcript.Raw }},
		{"", "tools/call", result(""), func(e *transcript.Entry) { e.Purpose = transcript.Check }},
		{"", "tools/call", result(""), func(e *transcript.Entry) { e.Extra = rawjson.Value(`{"partial":true}`) }},
		{"", "eth_blockNumber", `{"jsonrpc":"2.0","id":1,"result":"0x1"}`, nil},
		{"", "", `{"result":[1]}`, func(e *transcript.Entry) { e.Request.Method, e.Request.Body = http.MethodGet, nil }},
	}
}

func (x exchange) entry() *transcript.Entry {
	e := &transcript.Entry{ID: "e", Source: transcript.Import, Transport: transcript.HTTP,
		Request: transcript.Request{Method: http.MethodPost, Body: jsonrpc.NewRequest(rawjson.Int(1), x.method, nil).Raw},
		Response: &transcript.Response{Status: http.StatusOK, Body: []byte(x.reply),
			Header: transcript.Header{{Name: "Content-Type", Value: "Application/JSON; charset=UTF-8"}}}}
	if x.change != nil {
		x.change(e)
	}
	e.Summarize()
	return e
}

// inspect judges an entry as an import does.
func inspect(e *transcript.Entry) {
	review := transcript.NewReview(transcript.RecorderOptions{Inspector: conformance.NewInspector()})
	for _, v := range append(review.Add(e), review.End()...) {
		v.Apply(e)
	}
}

func TestInspectFindsWhatAnEntryShowsOnce(t *testing.T) {
	for _, x := range traffic() {
		e := x.entry()
		inspect(e)
		once := len(e.Findings)
		inspect(e)
		if got := faults(e.Findings); got != x.want || len(e.Findings) != once {
			t.Errorf("%s → %s: got %q, want %q: %+v", e.Request.Body, x.reply, got, x.want, e.Findings)
		}
	}
}

func TestAFaultInThousandsOfPlacesIsOneFindingThatCountsThem(t *testing.T) {
	e := exchange{method: "prompts/list", reply: result(`"prompts":[` + strings.Repeat(`{"name":"p","title":null},`, 4999) + `{"name":"q","title":null}]`)}.entry()
	inspect(e)
	if faults(e.Findings) != "fail prompt-malformed" || !strings.Contains(e.Findings[0].Notes[0], "4,999 more places") {
		t.Errorf("got %+v", e.Findings)
	}
}

func TestAMessageWithMoreFaultsThanAreListedSaysSoAndKeepsThoseThatBreakAnotherClient(t *testing.T) {
	var blocks []string
	for i := range 30 {
		// Each text is a kind of its own. Python converts them, and the other SDKs do not.
		blocks = append(blocks, `{"type":"resource_link","uri":"a://b","name":"b","size":"`+strconv.Itoa(i)+`"}`)
	}
	e := exchange{method: "tools/call", reply: result(`"content":[` + strings.Join(blocks, ",") + `],"isError":null`)}.entry()
	inspect(e)
	breaksPython := slices.ContainsFunc(e.Findings, func(f finding.Finding) bool { _, ok := f.BreakFor("python-sdk"); return ok })
	if faults(e.Findings) != "fail tool-result-malformed, warn list-not-judged" || !breaksPython || len(e.Findings) > 25 {
		t.Errorf("got %+v", e.Findings)
	}
}

// session connects with the Inspector, and returns the findings on the transcript's lines.
func session(t *testing.T, server target.Target, pin string, do func(*mcp.Client)) string {
	memory := &transcript.Memory{}
	conn := connecttest.Prepare(t, connect.ForCommandLine(connecttest.Settings(t)), connect.Profile{Target: server, Revision: pin, LogLevel: "debug"},
		connect.Output{Sink: memory, Inspector: conformance.NewInspector()})
	client, err := conn.Open(t.Context(), connect.ClientOptions{Decline: true})
	if err != nil {
		t.Fatal(err)
	}
	do(client)
	client.Close()
	var lines []string
	for _, e := range memory.Entries() {
		if slices.ContainsFunc(e.Findings, finding.Finding.Faulty) {
			lines = append(lines, e.Method+" "+e.Name+": "+faults(e.Findings))
		}
	}
	return strings.Join(lines, "\n")
}

func TestALiveFaultShowsOnItsLine(t *testing.T) {
	server := replies("tools/call", `"result":{"content":[{"type":"txt"}]}`)
	server.Revision = november
	for _, over := range []transcript.Transport{transcript.HTTP, stdio, sse} {
		got := session(t, server.start(t, over), "", func(c *mcp.Client) { _, _ = c.Do(t.Context(), mcp.CallTool("echo", nil)) })
		if got != "tools/call echo: fail tool-result-malformed" {
			t.Errorf("over %s: %q", over, got)
		}
	}
}

func TestASessionWithTheDemoRaisesNothing(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(demo.Handler())
	defer server.Close()
	for _, rev := range []string{"", revision.V20250618, november} {
		got := session(t, target.Target{URL: server.URL}, rev, func(c *mcp.Client) {
			for _, kind := range mcp.Kinds() {
				list, err := c.List(t.Context(), kind)
				if err != nil {
					t.Fatal(err)
				}
				// An error is as good as a result here.
				for _, item := range list.Items {
					switch kind {
					case mcp.Resources:
						_, _ = c.Do(t.Context(), mcp.ReadResource(item.Key))
					case mcp.Prompts:
						_, _ = c.Do(t.Context(), mcp.GetPrompt(item.Key, nil))
					}
				}
			}
			_, _ = c.Do(t.Context(), mcp.CallTool("postcard", nil))
		})
		if got != "" {
			t.Errorf("%s: %s", rev, got)
		}
	}
}

func FuzzInspectSurvivesAnyReply(f *testing.F) {
	for _, x := range traffic() {
		f.Add(x.method, x.reply)
	}
	f.Fuzz(func(t *testing.T, method, reply string) {
		for _, rev := range []string{"", oldest, stateless} {
			e := exchange{method: method, reply: reply, change: in(rev)}.entry()
			inspect(e)
			for _, found := range e.Findings {
				if found.Title == "" || len(found.Detail) > 4000 {
					t.Errorf("%+v", found)
				}
			}
		}
	})
}

func BenchmarkInspector(b *testing.B) {
	for name, reply := range map[string]string{
		"notification": notice("message", `"level":"info","data":"The lamp is lit."`),
		"10 MB result": result(`"content":[{"type":"text","text":"` + strings.Repeat(`A line of text.\n`, 600_000) + `"}]`),
	} {
		b.Run(name, func(b *testing.B) {
			e := exchange{method: "tools/call", reply: reply, change: in(november)}.entry()
			messages, _ := jsonrpc.Parse(e.Response.Body, 0)
			sent := e.Sent()
			inspector := conformance.NewInspector()
			for b.Loop() {
				for _, f := range inspector.Message(e, sent, messages[0]) {
					if !f.ClientOnly {
						b.Fatal(f)
					}
				}
			}
		})
	}
}

func TestABannerBeforeTheFirstRequestBreaksTheHandshake(t *testing.T) {
	recorder := transcript.NewRecorder(nil, transcript.RecorderOptions{Inspector: conformance.NewInspector()})
	lines := transcript.StdioRecorder{Recorder: recorder}
	if _, err := lines.Record(t.Context(), transcript.Line{Text: []byte("Starting"), FromServer: true}); err != nil {
		t.Fatal(err)
	}
	found := recorder.Findings()
	if len(found) != 1 || !slices.ContainsFunc(found[0].Breaks, func(b finding.Break) bool { return b.Client == "go-sdk" && b.Stage == "connect" }) {
		t.Errorf("the findings are %+v", found)
	}
}
