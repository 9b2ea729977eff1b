package web_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"mcpscope/internal/wire/jsonrpc"
)

// restart stops the console, and starts it again with the same data folder and no settings.
func (b *browser) restart() {
	b.stop()
	b.console = startIn(b.t, b.dir, "", token)
}

// logging starts a stateless server that logs a line, with an escape in it, during each call of a tool.
func logging(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		m := jsonrpc.First(body)
		if m == nil {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		if m.Method == "tools/call" {
			fmt.Fprintf(w, `data: {"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":["log of %s","Z\u00fcrich"]}}`+"\n\n", m.Subject())
		}
		fmt.Fprintf(w, `data: {"jsonrpc":"2.0","id":%s,"result":{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}},"tools":[],"content":[]}}`+"\n\n", m.ID)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestSearchFindsTextThatTheServerEscaped(t *testing.T) {
	b := start(t, "").browser()
	connection := b.connect("target", logging(t))
	b.call(connection, "weather", "")
	b.get("/transcript?q=Z%C3%BCrich").has("weather").lacks("Nothing matches")
	b.get(connection + "/logs?q=Z%C3%BCrich").has("log of weather")
}

func TestPagesShowTheSameAfterARestart(t *testing.T) {
	b := start(t, "").browser()
	connection := b.connect("demo", "plain")
	b.post(b.call(connection, "echo", `{"message":"first"}`).path+"/save", "name", "greeting")
	b.call(connection, "echo", `{"message":"`+strings.Repeat("large ", 100_000)+`"}`)
	b.call(connection, "radio_mainland", "")
	b.post(connection+"/conformance", "choose", "true", "list", "tools")
	b.until(connection+"/conformance", `id="verdict"`)
	b.finished(b.post("/saved/run"))
	recording := b.reimport("method=tools/call&q=first")
	b.post(recording+"/replay", "against", strings.TrimPrefix(connection, "/c/"))
	b.until(recording+"/replay", "data-overall")
	b.get(connection + "/auth")

	pages := map[string]string{
		connection + "/tools?name=echo":           `(?s)(<summary>Earlier calls.*?<a .*?</li>)`,
		connection + "/tools?name=radio_mainland": `(?s)(<summary>Earlier calls.*?</ul>)`,
		connection + "/tools":                     `(?s)(>plan_voyage<)`,
		connection + "/conformance":               `(?s)(<section id="verdict".*?)Started .*?(Passed and skipped.*)</main>`,
		connection + "/conformance/report.json":   `(?s)(.+)`,
		connection + "/conformance/report.md":     `(?s)(.+)`,
		connection + "/auth":                      `(?s)(<pre id="auth-markdown".*?</pre>)`,
		connection:                                `(?s)(Client offers.*?</dd>)`,
		recording + "/replay":                     `(data-overall="\w+")`,
		"/saved":                                  `(?s)(same reply.*?Result)`,
	}
	before := map[string]string{}
	for path, part := range pages {
		before[path] = b.get(path).find(part)
	}
	b.restart()
	for path, part := range pages {
		if after := b.get(path).find(part); after != before[path] {
			t.Errorf("%s showed\n%.600s\nand now shows\n%.600s", path, before[path], after)
		}
	}
	if n := strings.Count(b.get(connection+"/tools?name=echo").find(`(?s)(<summary>Earlier calls.*?</ul>)`), ">Result<"); n < 3 {
		t.Errorf("%d earlier calls are listed, want the two of the user's and the saved one", n)
	}
	b.get(connection + "/conformance").has(`value="tools" checked`).lacks(`value="prompts" checked`)

	b.post(connection + "/reconnect")
	b.call(connection, "echo", `{"message":"newest"}`)
	b.get(connection+"/tools?name=echo").has(`{"message":"newest"}`, `{"message":"first"}`)
	b.get(connection + "/conformance").has(`id="verdict"`)
}

func TestCauseOfAFailureIsThereAfterARestart(t *testing.T) {
	b := start(t, "").browser()
	closed := httptest.NewServer(nil)
	closed.Close()
	connection := b.post("/connect", "target", closed.URL).has("refused").path
	b.restart()
	b.get(connection).has("refused", "None that succeeded")
}

func TestEarlierReadsOfATemplateAreThereAfterARestart(t *testing.T) {
	b := start(t, "").browser()
	connection := b.connect("target", scripted(t, nil, nil))
	for _, uri := range []string{"log://ships/anna/days/3.txt", "log://ships/anna/crew"} {
		b.finished(b.post(connection+"/resources/read", "name", uri))
	}
	b.restart()
	list := b.get(connection + "/resources?name=log://ships/{ship}/days/{day}.txt").find(`(?s)(<summary>Earlier calls.*?</ul>)`)
	if !strings.Contains(list, "days/3.txt") || strings.Contains(list, "crew") {
		t.Errorf("got %s", list)
	}
}

func TestReportsGoWithTheLastEntryOfTheirConnection(t *testing.T) {
	b := start(t, "").browser()
	connection := b.connect("target", scripted(t, nil, nil))
	b.post(b.call(connection, "some_tool", "").path + "/save")
	b.finished(b.post("/saved/run")).has("same reply")
	b.post(connection + "/conformance")
	b.until(connection+"/conformance", `id="verdict"`)
	b.post("/transcript/clear?method=tools/list")
	b.get(connection + "/conformance").has(`id="verdict"`)
	b.post("/transcript/clear")
	for range 2 {
		b.get(connection + "/conformance").lacks(`id="verdict"`)
		b.get("/saved").has("some_tool").lacks("same reply")
		b.restart()
	}
}

// shellServer writes a stateless server on stdio whose every result holds a text. It never answers the tool "hangs".
func shellServer(t *testing.T, path, text string) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("this needs sh")
	}
	script := `while read -r line; do
	case $line in *hangs*|*notifications/*) continue;; esac
	id=${line#*'"id":'}
	echo '{"jsonrpc":"2.0","id":'"${id%%,*}"',"result":{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}},"tools":[],"content":[{"type":"text","text":"` + text + `"}]}}'
done`
	if err := os.WriteFile(path, []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestSavedCallRunsTheServersNewCode(t *testing.T) {
	b := start(t, "").browser()
	script := filepath.Join(t.TempDir(), "server.sh")
	shellServer(t, script, "old code")
	connection := b.connect("target", "sh "+script)
	b.post(b.call(connection, "version", "").has("old code").path + "/save")
	b.finished(b.post("/saved/run")).has("same reply")

	shellServer(t, script, "new code")
	b.finished(b.post("/saved/run")).has("differs").lacks("same reply", "old process")
	run := b.get("/saved").find(`action="(/saved/\w+/run)"`)
	shellServer(t, script, "newest code")
	own := b.finished(b.post(run)).has("newest code").find(`href="(/c/\w+)/calls/\w+">See its whole result`)
	b.call(connection, "version", "").has("old code") // the user's session was left alone

	shellServer(t, script, "unseen code")
	b.post(own+"/tools/call", "name", "hangs")
	b.finished(b.post("/saved/run")).has("The old process answered")
	b.post(run).has("The old process answered", "newest code")
}

func TestStoredResultsHoldNoSecret(t *testing.T) {
	const secret = "s3cret-of-the-restart-test"
	b := start(t, "").browser()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("WWW-Authenticate", `Bearer error_description="bad `+r.Header.Get("X-Api-Key")+`"`)
		http.Error(w, "refused "+r.Header.Get("X-Api-Key")+" "+r.URL.String(), http.StatusUnauthorized)
	}))
	t.Cleanup(server.Close)
	connection := strings.TrimSuffix(b.post("/connect", "target", server.URL+"/mcp?api_key="+secret, "headers", "X-Api-Key: "+secret).path, "/auth")
	b.post(connection + "/auth/diagnose")
	b.post(connection + "/conformance")
	b.until(connection+"/conformance", `id="verdict"`)
	b.restart()
	b.get(connection + "/auth").has("auth-markdown").lacks(secret)
	b.get(connection + "/conformance").has(`id="verdict"`).lacks(secret)
	b.stop()
	if database, err := os.ReadFile(filepath.Join(b.dir, "mcpscope.db")); err != nil || strings.Contains(string(database), secret) {
		t.Errorf("the database holds the secret, or cannot be read: %v", err)
	}
}
