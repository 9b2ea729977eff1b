//go:build unix

package web_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcpscope/internal/e2e/peer"
)

// source is the script of a stdio server with one tool. Each call adds a line to the file "calls", in another folder.
type source struct {
	t           *testing.T
	file, calls string
}

func newSource(t *testing.T) source {
	return source{t, filepath.Join(t.TempDir(), "server.sh"), filepath.Join(t.TempDir(), "calls")}
}

// save writes the server. onCall is a shell command.
func (s source) save(tool, annotations, answer, onCall string) {
	s.write(fmt.Sprintf(`while read -r line; do
  id=${line#*\"id\":}; id=${id%%%%[,\}]*}
  case $line in
  *server/discover*) result='{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}' ;;
  *tools/list*) result='{"tools":[{"name":"%s","annotations":{%s},"inputSchema":{"type":"object","properties":{"city":{"type":"string"}}}}]}' ;;
  *tools/call*) echo >>'%s'; %s; result='{"content":[{"type":"text","text":"%s"}]}' ;;
  *) continue ;;
  esac
  echo "{\"jsonrpc\":\"2.0\",\"id\":$id,\"result\":$result}"
done
`, tool, annotations, s.calls, onCall, answer))
}

func (s source) write(text string) {
	if err := os.WriteFile(s.file, []byte(text), 0o600); err != nil {
		s.t.Fatal(err)
	}
}

func (s source) wantCalls(n int) {
	s.t.Helper()
	if text, _ := os.ReadFile(s.calls); len(text) != n {
		s.t.Errorf("the tool was called %d times, want %d", len(text), n)
	}
}

const readOnly = `"readOnlyHint":true`

func idOf(call page) string { return call.path[strings.LastIndex(call.path, "/")+1:] }

func TestRestartRepeatsTheShownCallAndSaysWhatChanged(t *testing.T) {
	b, s := start(t, "").browser(), newSource(t)
	s.save("work", "", "sunny", ":")
	c := b.connect("target", "sh "+s.file)
	first := b.call(c, "work", `{"city":"Oslo"}`)
	s.save("work", "", "rainy", `echo 'a note' >&2`)
	second := b.post(c+"/restart", "call", idOf(first)).has("rainy", "The result has 1 change", "/result/content/0/text", `Repeated with {"city":"Oslo"}`)
	second.has(`class="divider"`).lacks("repeat-question")
	b.get("/transcript").has(`class="divider" title="Restarted"`)
	b.get("/transcript?sort=time").lacks(`class="divider"`)
	b.until(second.path, "a note")
	b.get(first.path).has("sunny", "See the repeated call").lacks("a note")

	s.write("echo 'no such module' >&2; exit 3")
	b.post(c+"/restart", "call", idOf(second)).has("The server did not start", "no such module", "rainy")
	s.save("renamed", "", "rainy", ":")
	b.post(c+"/restart", "call", idOf(second)).has(`no longer lists the tool "work"`, "renamed")
	s.wantCalls(2)
}

func TestWatchingAsksOnceBeforeItRepeatsAToolThatIsNotReadOnly(t *testing.T) {
	b, s := start(t, "").browser(), newSource(t)
	s.save("work", "", "one", ":")
	c := b.connect("target", "sh "+s.file)
	tool := c + "/tools?name=work"
	b.call(c, "work", `{}`).has(`value="` + filepath.Dir(s.file) + `"`)
	b.post(c+"/watch", "path", filepath.Join(s.file, "nothing")).has("Cannot watch").lacks(`id="watching"`)
	b.post(c+"/watch", "path", filepath.Dir(s.file)).has("Stop watching")

	s.save("work", "", "two", ":")
	b.until(tool, "repeat-question")
	b.post(c+"/restart/answer", "restart", "1", "answer", "no").has("not repeated, as you chose")
	s.wantCalls(1)
	s.save("work", "", "three", ":")
	b.until(tool, "repeat-question")
	b.post(c+"/restart/answer", "restart", "2", "answer", "yes")
	b.until(tool, "See the repeated call")
	s.save("work", "", "four", ":")
	b.until("/transcript?q=four", "tools/call")
	s.wantCalls(3)

	b.post(c + "/disconnect")
	b.get(tool).lacks(`id="watching"`)
}

func TestADestructiveToolIsNotRepeatedByOneKey(t *testing.T) {
	b, s := start(t, "").browser(), newSource(t)
	s.save("work", `"destructiveHint":true`, "gone", ":")
	c := b.connect("target", "sh "+s.file)
	b.post(c+"/restart", "call", idOf(b.call(c, "work", `{}`))).has("repeat-question")
	s.wantCalls(1)
}

func TestASaveEndsACallThatHangs(t *testing.T) {
	b, s := start(t, "").browser(), newSource(t)
	s.save("work", readOnly, "one", ":")
	c := b.connect("target", "sh "+s.file)
	b.call(c, "work", `{}`)
	b.post(c+"/watch", "path", s.file)
	s.save("work", readOnly, "two", "echo hanging >&2; cat >/dev/null")
	b.until(c+"/logs", "hanging")
	s.save("work", readOnly, "three", ":")
	b.until(c+"/tools?name=work", "See the repeated call")
	b.get(b.get(c+"/tools?name=work").find(`href="([^"]*)">See the repeated`)).has("three", `"one"`)
}

func TestAFileThatTheServerWritesDoesNotRestartItWithoutEnd(t *testing.T) {
	b, s := start(t, "").browser(), newSource(t)
	s.save("work", readOnly, "done", "echo >>'"+filepath.Dir(s.file)+"/state.json'")
	c := b.connect("target", "sh "+s.file)
	b.post(c+"/watch", "path", filepath.Dir(s.file))
	b.call(c, "work", `{}`)
	b.until(c+"/tools", "The server seems to write <code>state.json")
}

func TestAnHTTPServerIsConnectedToWhenItComesBack(t *testing.T) {
	address := peer.FreeAddress(t)
	serve := func(answer string) *httptest.Server {
		behind, _ := url.Parse(scripted(t, map[string]string{"tools/call": `{"content":[{"type":"text","text":"` + answer + `"}]}`,
			"tools/list": `{"tools":[{"name":"work","annotations":{` + readOnly + `},"inputSchema":{"type":"object"}}]}`}, nil))
		server := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(behind))
		server.Listener.Close()
		listener, err := net.Listen("tcp", address)
		if err != nil {
			t.Fatal(err)
		}
		server.Listener = listener
		server.Start()
		t.Cleanup(server.Close)
		return server
	}
	b, server := start(t, "").browser(), serve("one")
	c := b.connect("target", server.URL)
	first := b.call(c, "work", `{}`)

	server.Close()
	b.call(c, "work", `{}`).has("connects again when it is back")
	server = serve("two")
	b.until(c+"/tools", "Reconnected: the server came back")
	b.get("/transcript?q=two").lacks("tools/call")

	server.Close()
	b.post(c+"/restart", "call", idOf(first)).has("Waiting for the server to come back")
	serve("three")
	b.until(first.path, "See the repeated call")
	b.get(b.get(first.path).find(`href="([^"]*)">See the repeated`)).has("three", `"one"`)
}

func TestASharedConsoleWatchesNoFiles(t *testing.T) {
	b := start(t, "public_url: http://console.test\n").browser()
	c := b.connect("demo", "plain")
	b.post(c+"/watch", "path", t.TempDir()).status(http.StatusForbidden).has("console is shared")
	b.get(c + "/tools").lacks("watch-path")
}

func TestAToolRemembersItsLastArguments(t *testing.T) {
	dir, s := t.TempDir(), newSource(t)
	s.save("work", "", "done", ":")
	first := startIn(t, dir, "", token)
	b := first.browser()
	c := b.connect("target", "sh "+s.file)
	b.call(c, "work", `{"city":"Oslo"}`)
	b.call(c, "work", `{"city":"Bergen"}`)
	filled := func(p page) string { return strings.TrimSpace(p.find(`(?s)<textarea[^>]*class="line"[^>]*>(.*?)<`)) }
	if got := filled(b.get(c + "/tools?name=work").has("arguments of the last call")); got != "Bergen" {
		t.Errorf("the form has %q", got)
	}
	if got := filled(b.get(c + "/tools?name=work&blank=true")); got != "" {
		t.Errorf("the blank form has %q", got)
	}

	first.stop()
	b = &browser{startIn(t, dir, "", token), b.client}
	if got := filled(b.get(b.connect("target", "sh "+s.file) + "/tools?name=work")); got != "Bergen" {
		t.Errorf("after a restart of the console, a new connection's form has %q", got)
	}
}

func TestAFileThatTheServerWritesAtItsStartDoesNotRestartItDuringTheQuestion(t *testing.T) {
	b, s := start(t, "").browser(), newSource(t)
	s.save("work", "", "done", ":")
	c := b.connect("target", "sh "+s.file)
	b.call(c, "work", `{}`)
	b.post(c+"/watch", "path", filepath.Dir(s.file))
	text, _ := os.ReadFile(s.file)
	s.write("echo >>'" + filepath.Dir(s.file) + "/state.json'\n" + string(text))
	b.until(c+"/tools", "The server seems to write <code>state.json")
	b.until(c+"/tools", "repeat-question")
	s.wantCalls(1)
}

func TestAYesAndTheLastCallDoNotFollowToAnotherServer(t *testing.T) {
	b, one, other := start(t, "").browser(), newSource(t), newSource(t)
	one.save("work", "", "done", ":")
	other.save("work", "", "done", ":")
	c := b.connect("target", "sh "+one.file)
	b.call(c, "work", `{}`)
	b.post(c+"/restart", "repeat", "true").has("repeat-question")
	b.post(c+"/restart/answer", "restart", "1", "answer", "yes")
	b.post(c+"/restart", "repeat", "true").lacks("repeat-question")
	one.wantCalls(3)

	b.post(c+"/reconnect", "form", "full", "target", "sh "+other.file)
	b.post(c+"/restart", "repeat", "true").lacks("repeat-question")
	other.wantCalls(0)
	b.call(c, "work", `{}`)
	b.post(c+"/restart", "repeat", "true").has("repeat-question")
	other.wantCalls(1)
}

func TestAPrintDuringACallIsShownWithEachCall(t *testing.T) {
	b, s := start(t, "").browser(), newSource(t)
	s.save("work", readOnly, "done", "echo 'debug here'")
	c := b.connect("target", "sh "+s.file)
	for range 2 {
		b.call(c, "work", `{}`).has("something other than JSON-RPC", "debug here")
	}
	b.get(c + "/tools?name=work").has("Restart and repeat")
}

func TestANewCallEndsTheQuestionAboutAnother(t *testing.T) {
	b, s := start(t, "").browser(), newSource(t)
	s.save("work", `"destructiveHint":true`, "done", ":")
	c := b.connect("target", "sh "+s.file)
	b.call(c, "work", `{}`)
	b.post(c+"/restart", "repeat", "true").has("repeat-question", "marks it as destructive")
	b.call(c, "work", `{"city":"Oslo"}`)
	b.post(c+"/restart/answer", "restart", "1", "answer", "yes").lacks("repeat-question")
	s.wantCalls(2)
}

func TestAReportBeginsWithTheToolsErrorAndNamesTheFolder(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	s := source{t, filepath.Join(dir, "server.sh"), filepath.Join(dir, "calls")}
	s.save("work", "", `division by zero"}],"isError":true,"x":[{"y":"`, ":")
	b := start(t, "").browser()
	report := b.get(b.call(b.connect("target", "sh server.sh"), "work", `{}`).path + "/report.md").has("(cd " + dir + " &&")
	if before, _, _ := strings.Cut(report.html, "\n## "); !strings.Contains(before, "division by zero") {
		t.Errorf("the report begins with %s", before)
	}
}
