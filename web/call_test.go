package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"mcpscope/internal/demo"
	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/target"
	"mcpscope/internal/wire/jsonrpc"
)

func TestThreeKindsOfFailureAreLabelled(t *testing.T) {
	b := start(t, "limits: {request_timeout: 2}").browser()
	connection := b.connect("demo", "plain")
	b.call(connection, "radio_mainland", "").has("Tool error (isError)")
	b.call(connection, "start_generator", "").has("JSON-RPC error")
	b.call(connection, "tide_table", "").has("Invalid result", "/tides/2/metres", "/tides/3/kind", "structuredContent")
	b.call(connection, "polish_lens", `{"seconds":600,"panes":1}`).has("No reply", "limits.request_timeout", "Send again")
}

func TestBadArgumentsAreKeptAndSentOnlyOnRequest(t *testing.T) {
	var calls atomic.Int32
	b := start(t, "").browser()
	connection := b.connect("target", scripted(t, map[string]string{
		"tools/list": `{"tools":[{"name":"t","inputSchema":{"properties":{"n":{"type":"integer"}}}},{"name":"bad","inputSchema":{"type":"objekt"}}]}`,
		"tools/call": `{"content":[], "big" :9007199254740993}`,
	}, func(_ *http.Request, m *jsonrpc.Message) {
		if m.Method == "tools/call" {
			calls.Add(1)
		}
	}))
	b.call(connection, "t", "{\r\n  \"n\": 1,}").status(http.StatusUnprocessableEntity).has("line 2, column 10", `"n": 1,}`)
	b.call(connection, "t", `{"n":"x"}`).has("/n", "Send anyway")
	b.post(connection+"/tools/call", "name", "t", "meta", "[]").has("_meta must be a JSON object")
	if calls.Load() != 0 {
		t.Fatal("a call was made")
	}
	sent := b.finished(b.post(connection+"/tools/call", "name", "t", "arguments", `{"n":"x"}`, "anyway", "true", "meta", `{"mine":1}`))
	sent.has("9007199254740993", `"mine": 1`, "mcpscope call --url")
	b.get(sent.find(`(?s)id="verdict".*?href="(/transcript/\w+)"`) + "?exact=true").has(`{"content":[], "big" :9007199254740993}`)
	b.call(connection, "bad", "").has("schema is not valid JSON Schema", "tool-schema-invalid", "/inputSchema/", "The result is empty")
	if calls.Load() != 2 {
		t.Errorf("%d calls", calls.Load())
	}
}

func TestFailedConnectionKeepsWhatWasTyped(t *testing.T) {
	b := start(t, "limits: {connections: 1}").browser()
	address := peer.FreeAddress(t) + "/mcp"
	b.post("/connect", "target", address, "headers", "X-Mine: 1", "protocol", "2025-06-18").has("nothing is listening", address, "X-Mine: 1", `value="2025-06-18" selected`)
	b.post("/connect", "target", address, "headers", "no colon").has("Headers:", address, "no colon")
	b.post("/connect", "target", "server | tee log").has("server | tee log", `role="alert"`)
	b.post("/connect", "target", "no-such-server --flag").has(`"no-such-server" was not found`, "no-such-server --flag")
	b.connect("demo", "plain")
	b.post("/connect", "demo", "plain").has("limits.connections")
}

func TestLargeThingsAreShownInPart(t *testing.T) {
	var tools []string
	for i := range 5000 {
		tools = append(tools, fmt.Sprintf(`{"name":"tool_%d","description":"Number %d","inputSchema":{}}`, i, i))
	}
	b := start(t, "").browser()
	connection := b.connect("target", scripted(t, map[string]string{
		"tools/list": `{"tools":[` + strings.Join(tools, ",") + `]}`,
		"tools/call": `{"content":[{"type":"text","text":"` + strings.Repeat("é", 1<<20) + `END"}]}`,
	}, nil))
	b.get(connection+"/tools").has("5,000 tools", "Page 1 of 50").lacks(">tool_100<")
	b.get(connection + "/tools?q=NUMBER+4999").has("tool_4999").lacks("Page 1 of")
	call := b.call(connection, "tool_4321", "").has("Page 44 of 50", "Show more").lacks("END", "\uFFFD")
	if more := b.get(call.find(`href="([^"]+)">Show more`)); len(call.html) > 150<<10 || len(more.html) < 2*len(call.html) {
		t.Errorf("the pages have %d and %d bytes", len(call.html), len(more.html))
	}
	if whole := b.get(call.path + "/content/0").html; len(whole) != 2<<20+3 {
		t.Errorf("the download has %d bytes", len(whole))
	}
}

func TestRawPageSendsBytesAsTyped(t *testing.T) {
	b := start(t, "").browser()
	connection := b.connect("target", scripted(t, nil, nil))
	reply := b.post(connection+"/raw", "body", `{oops\xff`, "escapes", "true", "headers", "X-Mine: 1\r\nAccept:").has("400", "unreadable", `{oops\xff`)
	entry := reply.find(`href="(/transcript/\w+)">See the whole`)
	b.get(entry).has("X-Mine: 1").lacks("text/event-stream")
	if sent := b.get(entry + "/request").html; sent != "{oops\xff" {
		t.Errorf("sent %q", sent)
	}
}

func TestExportsHonourTheFilters(t *testing.T) {
	b := start(t, "").browser()
	connection := b.connect("demo", "plain")
	b.call(connection, "echo", `{"message":"needle"}`)
	b.call(connection, "radio_mainland", "")
	b.get("/transcript.har?q=NEEDLE").has("needle").lacks("radio_mainland")
	b.get("/transcript.json?outcome=tool-error").has("radio_mainland").lacks("needle")
	b.get("/transcript.har?source=tap").lacks("needle")
	b.get("/transcript.har?source=other").status(http.StatusBadRequest)
	b.post("/transcript/clear?q=needle").has("Deleted: 1.", "radio_mainland")
}

func TestEventsNameWhatChanged(t *testing.T) {
	b := start(t, "").browser()
	connection := b.connect("demo", "plain")
	b.call(connection, "toggle_fog", "")
	b.until(connection+"/tools", "The server changed this list")
}

func TestIdleConnectionIsEnded(t *testing.T) {
	handler, ended := demo.Handler(), make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodDelete {
			close(ended)
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	b := start(t, "limits: {idle_life: 1}").browser()
	connection := b.connect("target", server.URL, "protocol", "2025-11-25")
	<-ended
	b.get(connection).has("has ended", "Reconnect", "initialize")
}

func TestListThatHangsHoldsUpNoPage(t *testing.T) {
	release := make(chan struct{})
	var listings atomic.Int32
	b := start(t, "").browser()
	connection := b.post("/connect", "target", scripted(t, map[string]string{"tools/list": `{"tools":[{"name":"late"}]}`}, func(_ *http.Request, m *jsonrpc.Message) {
		if m.Method == "tools/list" {
			listings.Add(1)
			<-release
		}
	})).path
	b.get(connection + "/tools?name=late").has("Waiting for the server's list of tools").lacks("not listed")
	close(release)
	b.until(connection+"/tools", "1 tool")
	if b.get(connection+"/tools").has("1 tool", "late"); listings.Load() != 1 {
		t.Errorf("viewing pages sent %d requests", listings.Load())
	}
}

func TestSlowStartShowsItsStderrMeanwhile(t *testing.T) {
	gate := filepath.Join(t.TempDir(), "go")
	script := fmt.Sprintf(`echo downloading >&2; until [ -e %s ]; do sleep 0.05; done; exec %s demo`, gate, peer.Binary(t, "mcpscope"))
	b := start(t, "").browser()
	connection := b.post("/connect", "target", target.Join([]string{"sh", "-c", script})).has("Starting the process", "Its stderr so far", "downloading\n").path
	if err := os.WriteFile(gate, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	b.call(connection, "echo", `{"message":"at last"}`).has(`<code>at last`)
}

func TestFormOfAToolThatIsGoneSendsNothing(t *testing.T) {
	b := start(t, "").browser()
	connection := b.connect("demo", "plain")
	b.post(connection+"/tools/call", "name", "gone", "mode", "form", "f.path", "/").status(http.StatusConflict).has("Nothing was sent")
	b.get("/transcript.json?method=tools/call").lacks("gone")
}

func TestATaskWithoutAResultIsNoResultAfterARestart(t *testing.T) {
	for state, want := range map[string]string{
		`"status":"working"`: "Cancelled",
		`"status":"failed","error":{"code":-32000,"message":"burnt"}`: "JSON-RPC error",
	} {
		c := start(t, "")
		b := c.browser()
		connection := b.connect("target", scripted(t, map[string]string{
			"tools/call": `{"resultType":"task","taskId":"T1","status":"working","pollIntervalMs":1}`,
			"tasks/get":  `{"taskId":"T1","pollIntervalMs":60000,` + state + `}`,
		}, nil))
		call := b.post(connection+"/tools/call", "name", "t").path
		b.post(call + "/cancel").has(want)
		c.stop()
		b.console = startIn(t, c.dir, "", token)
		b.get(call).has(want, "Task T1")
	}
}

func TestLargeArgumentsAreNotPutInTheFormAgain(t *testing.T) {
	b := start(t, "").browser()
	connection := b.connect("target", scripted(t, map[string]string{
		"tools/list": `{"tools":[{"name":"work","inputSchema":{"type":"object"}}]}`,
		"tools/call": `{"content":[]}`,
	}, nil))
	call := b.call(connection, "work", `{"a":"`+strings.Repeat("a", 4<<20)+`"}`).has("larger than its limit of 4 MiB")
	if whole := b.get(call.path + "/request").html; len(call.html) > 150<<10 || len(whole) < 4<<20 {
		t.Errorf("the page has %d bytes, and the request %d", len(call.html), len(whole))
	}
}
