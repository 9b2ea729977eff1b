package web_test

import (
	"crypto/rand"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/views"
)

// runScript runs a report's script with the built mcpscope, and returns all that it prints, and its exit code.
func runScript(t *testing.T, script page, env ...string) (string, int) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "report.sh"), []byte(script.status(http.StatusOK).html), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("sh", "report.sh")
	cmd.Dir, cmd.Env = dir, append(env, "HOME="+dir, "PATH="+filepath.Dir(peer.Binary(t, "mcpscope"))+string(filepath.ListSeparator)+os.Getenv("PATH"))
	out, _ := cmd.CombinedOutput()
	return string(out), cmd.ProcessState.ExitCode()
}

func expectRun(t *testing.T, script page, code int, want string, env ...string) {
	t.Helper()
	if out, got := runScript(t, script, env...); got != code || !strings.Contains(out, want) {
		t.Errorf("the script exits with %d and prints\n%s\nwant %d and %q. It is:\n%s", got, out, code, want, script.html)
	}
}

func TestTheReportOfACrashHasItsCauseAndReproducesIt(t *testing.T) {
	peer.Binary(t, "mcpscope")
	b := start(t, "").browser()
	call := b.callNoisy(b.connect("target", noisyServer(t), "env", "API_KEY="+noisyKey), "crash", "ZeroDivisionError")
	check := func(call string, more ...string) {
		t.Helper()
		for _, path := range []string{"", "?format=html", "?format=sh", ".md", ".html", ".sh"} {
			b.get(call+"/report"+path).status(http.StatusOK).has("tools/call crash: failed", runtime.GOOS+"/", "2026-07-28", "stdio",
				"stderr of crash with key ***", "log of crash", "ZeroDivisionError", "exited with code 1").has(more...).lacks(noisyKey, "[31m")
		}
	}
	check(call, "process-crashed", "MCP_API_KEY")
	expectRun(t, b.get(call+"/report.sh"), 3, "ZeroDivisionError", "MCP_API_KEY=my-own-key")
	if out, code := runScript(t, b.get(call+"/report.sh")); code == 0 || !strings.Contains(out, "MCP_API_KEY") || strings.Contains(out, "ZeroDivisionError") {
		t.Errorf("without its variable, the script exits with %d and prints %s", code, out)
	}
	b.restart()
	check(call, "MCP_API_KEY")
	imported := b.reimport("") + "/calls/" + b.get("/transcript.json?source=import&method=tools/call").find(`"call":"(\w+)"`)
	check(imported, "comes from an imported file")
	expectRun(t, b.get(imported+"/report.sh"), 3, "ZeroDivisionError")
}

// counting starts a server with sessions that needs a token. A call gets its number in the session, and its parameters.
func counting(t *testing.T) string {
	var mu sync.Mutex
	calls := map[string]int{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		m, session, result := jsonrpc.First(body), r.Header.Get("Mcp-Session-Id"), `{"tools":[]}`
		switch {
		case r.Header.Get("Authorization") != "Bearer "+noisyKey:
			w.WriteHeader(http.StatusUnauthorized)
			return
		case m == nil || m.Method == "server/discover":
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		case !m.IsRequest():
			w.WriteHeader(http.StatusAccepted)
			return
		case m.Method == "initialize":
			w.Header().Set("Mcp-Session-Id", rand.Text())
			result = `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"counter","version":"4.2"}}`
		case m.Method == "tools/call":
			calls[session]++
			said := fmt.Sprintf("call %d: %s %s %s", calls[session], m.Subject(), m.Params.Get("arguments"), m.Params.Get("_meta").Get("mine"))
			result = `{"content":[{"type":"text","text":` + rawjson.String(said).String() + `}]}`
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, m.ID, result)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestTheScriptOfASelectionSendsItsCallsInOneSession(t *testing.T) {
	peer.Binary(t, "mcpscope")
	const arguments = `{"password":"hunter2-hunter2","q":"it's $(id) ***","n":9007199254740993}`
	b := start(t, "").browser()
	connection := b.connect("target", counting(t), "headers", "Authorization: Bearer "+noisyKey)
	first := b.call(connection, "login", arguments).path
	b.call(connection, "skipped", "")
	b.finished(b.post(connection+"/tools/call", "name", "odd name", "arguments", "{}", "meta", `{"mine":1}`))
	entryOf := func(filter string) string {
		return b.get("/transcript.json?method=tools/call&" + filter).find(`"id":"(\w+)"`)
	}
	secrets := []string{"MCP_TOKEN=" + noisyKey, "MCP_PASSWORD=hunter2-hunter2"}

	expectRun(t, b.get(first+"/report.sh"), 0, "call 1: login "+arguments, secrets...)
	expectRun(t, b.get("/transcript/report.sh"), 0, "call 3: odd name {} 1", secrets...)
	ticked := "?entry=" + entryOf("q=odd+name") + "&entry=" + entryOf("q=login")
	expectRun(t, b.get("/transcript/report.sh"+ticked), 0, "call 2: odd name {} 1", secrets...)

	preview := b.get("/transcript/report"+ticked).has("2 exchanges", "counter 4.2", "2025-06-18", "Streamable HTTP").lacks("skipped&", noisyKey, "hunter2")
	download := b.get(html.UnescapeString(preview.find(`id="report-download"[^>]* href="([^"]+)"`))).has("# 2 exchanges").lacks("skipped", noisyKey, "hunter2")
	if got := download.Header.Get("Content-Disposition"); !strings.HasPrefix(got, "attachment") || !strings.HasSuffix(got, ".md") {
		t.Errorf("the download is %q", got)
	}

	// A file that was masked has neither secret, and its script still asks for both. It cannot tell a mask from three stars.
	recording := strings.TrimPrefix(b.reimport("secrets=mask"), "/c/")
	expectRun(t, b.get("/transcript/report.sh?connection="+recording), 0, "call 1: login "+arguments, append(secrets, "MCP_SECRET=***")...)
}

func TestEachKindOfCallIsReproduced(t *testing.T) {
	peer.Binary(t, "mcpscope")
	for _, revision := range []string{"2026-07-28", "2025-06-18"} {
		b := start(t, "").browser()
		connection := b.connect("demo", "plain", "protocol", revision)
		script := func(p page) page { return b.get(b.finished(p).path + "/report.sh") }
		expectRun(t, script(b.post(connection+"/resources/read", "uri", "lighthouse://station/handbook.md")), 0, "# ")
		expectRun(t, script(b.post(connection+"/prompts/get", "name", "harbour_briefing", views.InputPrefix+"harbour", "saltby")), 0, "altby")
		expectRun(t, script(b.call(connection, "tide_table", "")).has("structuredContent breaks the outputSchema"), 1, "breaks the outputSchema")
		expectRun(t, b.get("/transcript/report.sh?method=tools/list"), 0, "tide_table")

		// The server's question gets the answer that it got.
		asking := b.post(connection+"/tools/call", "name", "compose_shanty").path
		b.until(asking, "/questions/")
		b.finished(b.post(b.get(asking).find(`action="([^"]*/questions/[^"]*)"`), "action", "accept", "text", "Heave ho, it's late"))
		expectRun(t, b.get(asking+"/report.sh"), 0, "Heave ho, it's late")
		// The script goes on after the invalid result of tide_table, and ends with its code.
		expectRun(t, b.get("/transcript/report.sh?method=tools/call"), 1, "Heave ho, it's late")
	}
}

func TestAConfiguredServerIsReproducedWithoutItsListExceptForAVisitor(t *testing.T) {
	peer.Binary(t, "mcpscope")
	script := strings.TrimPrefix(noisyServer(t), "sh ")
	list := fmt.Sprintf("servers:\n  noisy: {command: sh, args: [%q], cwd: %q, env: {API_KEY: %s}}\n", filepath.Base(script), filepath.Dir(script), noisyKey)
	b := start(t, list).browser()
	call := b.callNoisy(b.connect("server", "noisy"), "crash", "ZeroDivisionError")
	expectRun(t, b.get(call+"/report.sh").lacks(noisyKey, "--server"), 3, "ZeroDivisionError", "MCP_API_KEY=my-own-key")

	b = start(t, "public_url: http://console.example\n"+list).browser()
	call = b.callNoisy(b.connect("server", "noisy"), "crash", "ZeroDivisionError")
	for _, path := range []string{call + "/report", "/transcript/report"} {
		for _, format := range []string{".md", ".html", ".sh"} {
			b.get(path+format).has("--server noisy").lacks(noisyKey, "API_KEY", "server.sh", filepath.Dir(script), "ZeroDivisionError", "stderr of")
		}
	}
}

func TestAReportOnNothingSaysWhy(t *testing.T) {
	c := start(t, "")
	b, other := c.browser(), c.browser()
	call := b.call(b.connect("demo", "plain"), "echo", `{"message":"private"}`).path
	entry := b.get("/transcript.json?method=tools/call").find(`"id":"(\w+)"`)
	for _, query := range []string{"q=absent", "entry=absent", "entry="} {
		b.get("/transcript/report?" + query).status(http.StatusNotFound).has("o exchange is selected")
	}
	b.get("/transcript/report.pdf").status(http.StatusNotFound).has(`md, html or sh, not "pdf"`)
	b.get("/transcript/report?source=odd").status(http.StatusBadRequest)
	for _, path := range []string{call + "/report.md", "/transcript/report.md?entry=" + entry} {
		other.get(path).status(http.StatusNotFound).lacks("private")
	}
}

func TestAReportHasNoValueThatASavedServerKeepsOutOfItsEntry(t *testing.T) {
	file := filepath.Join(t.TempDir(), ".env")
	if err := os.WriteFile(file, []byte("HOOK=from-the-file\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TENANT", "from-the-environment")
	b := start(t, "").browser()
	b.post("/servers", "0.name", "a", "0.target", noisyServer(t)+" ${LICENCE}", "0.env", "ORG=${TENANT}\nUNIT=celsius", "0.env_file", file).has("Saved a.")
	c := b.connect("server", "a", "input.LICENCE", "typed-in-a-field")
	b.call(c, "login", `{"password":"named-once"}`)
	call := b.call(c, "work", `{"note":"named-once"}`)
	b.get(call.path+"/report.md").has("MCP_HOOK", "MCP_ORG", "UNIT=celsius", "does not offer the server elicitation").
		lacks("from-the-file", "from-the-environment", "typed-in-a-field", "named-once", "An exchange was with")
	b.get("/transcript.har?secrets=mask").lacks("typed-in-a-field")

	b.submit(b.get("/servers/edit?name=a"), "/servers", "0.target", noisyServer(t))
	b.post(c + "/reconnect")
	b.get(call.path + "/report.md").has("An exchange was with")
}
