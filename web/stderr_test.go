package web_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mcpscope/internal/console/workspace"
	"mcpscope/internal/text/terminal"
)

// noisyServer returns the command of a stateless server that writes to stderr and logs during each call. Its tool
// "crash" ends it. "flood" writes 30,000 lines, and answers when a file has the script's name with ".read" added.
func noisyServer(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "server.sh")
	shellServer(t, path, "done")
	text, _ := os.ReadFile(path)
	const noise = `name=${line#*'"name":"'}; name=${name%%'"'*}
	case $line in *tools/call*)
		printf '\033[31mstderr of %s\033[0m with key %s\n' "$name" "$API_KEY" >&2
		echo '{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":1,"progress":1}}'
		echo '{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"log of '"$name"'"}}'
		case $name in
		crash) printf 'Traceback (most recent call last):\n  File "server.py", line 7, in crash\nZeroDivisionError: division by zero\n' >&2; exit 1;;
		flood) seq 30000 >&2; until [ -e "$0.read" ]; do sleep 0.05; done;;
		esac;;
	esac
	id=`
	script := strings.NewReplacer("	id=", "	"+noise, `"result":{`, `"result":{"resultType":"complete","ttlMs":0,"cacheScope":"private",`,
		`"capabilities":{`, `"capabilities":{"logging":{},`).Replace(string(text))
	if err := os.WriteFile(path, []byte("echo starting >&2\n"+script), 0o600); err != nil {
		t.Fatal(err)
	}
	return "sh " + path
}

const noisyKey = "Zx81-not-to-be-seen"

// callNoisy returns the path of a call, once its stderr has been read.
func (b *browser) callNoisy(connection, tool, last string) string {
	b.t.Helper()
	path := b.call(connection, tool, "").path
	b.until(connection+"/logs?kind=stderr", last)
	return path
}

// linesDuring returns the texts of a call's newest lines in sorted order, since they come on two pipes, and their total.
func (b *browser) linesDuring(call string) string {
	b.t.Helper()
	parts := strings.Split(call, "/")
	c, err := b.workspace().Connection(b.t.Context(), parts[2])
	if err != nil {
		b.t.Fatal(err)
	}
	s, err := c.Call(b.t.Context(), parts[4])
	if err != nil {
		b.t.Fatal(err)
	}
	lines, total := c.LinesDuring(b.t.Context(), s, 2)
	var texts []string
	for _, line := range lines {
		texts = append(texts, terminal.StripANSI(line.Text))
	}
	slices.Sort(texts)
	return fmt.Sprint(total, ": ", strings.Join(texts, ", "))
}

func TestStderrSurvivesARestartAndAnExport(t *testing.T) {
	t.Setenv("API_KEY", noisyKey)
	b := start(t, "").browser()
	connection := b.connect("target", noisyServer(t))
	first, second := b.callNoisy(connection, "first", "stderr of first"), b.callNoisy(connection, "second", "stderr of second")
	check := func(when, connection, first string) {
		t.Helper()
		if got, want := b.linesDuring(first), "2: log of first, stderr of first with key ***"; got != want {
			t.Errorf("%s, the first call has %q, want %q", when, got, want)
		}
		b.get(connection+"/logs").has("starting", "stderr of first", "stderr of second").lacks(noisyKey)
	}
	check("in memory", connection, first)
	b.restart()
	check("after a restart", connection, first)
	b.get("/transcript.har").has(`"stderr":[{"atNs":`).lacks(noisyKey)
	b.get("/transcript.json").has("stderr of second").lacks(noisyKey)
	entry := b.get("/transcript.json?q=stderr+of+second").find(`"id":"(\w+)"`)
	b.get("/transcript/"+entry).has("stderr of second with key ***").lacks("stderr of first", "[31m")

	recording := b.reimport("")
	check("in an import", recording, recording+"/calls/"+b.get("/transcript.json?source=import&q=stderr+of+first").find(`"call":"(\w+)"`))

	b.post("/transcript/clear?q=stderr+of+first").has("Deleted: 1.")
	b.get(connection + "/logs").has("stderr of second").lacks("stderr of first")
	b.get(second).status(http.StatusOK)
}

func TestClearedStderrStaysDeleted(t *testing.T) {
	b := start(t, "").browser()
	connection := b.connect("target", noisyServer(t))
	b.callNoisy(connection, "first", "stderr of first")
	b.post("/transcript/clear")
	b.get(connection + "/logs").has("Nothing has been logged yet")
	b.post(connection + "/disconnect")
	b.restart()
	b.get("/transcript.json").lacks("stderr of first", "starting")
	files, _ := filepath.Glob(filepath.Join(b.dir, "*.db*"))
	for _, file := range files {
		if data, _ := os.ReadFile(file); strings.Contains(string(data), "stderr of first") {
			t.Errorf("%s still holds the line", file)
		}
	}
	if len(files) == 0 {
		t.Error("no database was searched")
	}
}

func TestAFloodOfStderrIsCountedAfterARestart(t *testing.T) {
	b := start(t, "").browser()
	server := noisyServer(t)
	connection := b.connect("target", server)
	call := b.post(connection+"/tools/call", "name", "flood", "arguments", "{}").path
	b.until(connection+"/logs?kind=stderr", "30000")
	if err := os.WriteFile(strings.TrimPrefix(server, "sh ")+".read", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	b.until(call, "See the exchange")
	b.restart()
	if got := b.linesDuring(call); !strings.HasPrefix(got, "30002: ") || !strings.Contains(got, "30000") {
		t.Errorf("the call has %q", got)
	}
	b.get(connection + "/logs?q=not+kept").has("lines were not kept")
}

func TestTheDoctorNamesACrashFromOurOwnFile(t *testing.T) {
	b := start(t, "").browser()
	b.callNoisy(b.connect("target", noisyServer(t)), "crash", "ZeroDivisionError")
	b.get(b.reimport("")+"/doctor/report.json").has(`"rootCause": "process-crashed"`, "ZeroDivisionError: division by zero")
}

func TestAVisitorsTranscriptHasNoStderr(t *testing.T) {
	script := strings.TrimPrefix(noisyServer(t), "sh ")
	b := start(t, fmt.Sprintf("public_url: http://console.example\nservers:\n  noisy: {command: sh, args: [%q]}\n", script)).browser()
	connection := b.connect("server", "noisy")
	call := b.callNoisy(connection, "crash", "ZeroDivisionError")
	if got, want := b.linesDuring(call), "1: log of crash"; got != want {
		t.Errorf("the call has %q, want %q", got, want)
	}
	entry := b.get("/transcript.json?method=tools/call").find(`"id":"(\w+)"`)
	for _, path := range []string{"/transcript.har", "/transcript.json", "/transcript/" + entry} {
		b.get(path).has("crash").lacks("ZeroDivisionError", "stderr of crash", `"dir"`)
	}
	b.get("/transcript.json?q=ZeroDivisionError").lacks("tools/call")
}

// workspace returns that of the console's only session.
func (b *browser) workspace() *workspace.Workspace {
	b.t.Helper()
	sessions, err := b.otherProcess().Sessions(b.t.Context())
	if err != nil || len(sessions) != 1 {
		b.t.Fatalf("%d sessions: %v", len(sessions), err)
	}
	return b.manager.Workspace(sessions[0].ID)
}
