package web_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestASavedCallThatDiffersIgnoresAFieldAndAcceptsTheReply(t *testing.T) {
	results := func(text string) map[string]string {
		return map[string]string{"tools/call": `{"content":[{"type":"text","text":"` + strings.ReplaceAll(text, `"`, `\"`) + `"}]}`}
	}
	replies := results(`{"rows":[{"at":1},{"at":2}],"total":9007199254740993}`)
	c := start(t, "")
	b := c.browser()
	b.post(b.call(b.connect("target", scripted(t, replies, nil)), "report", "").path + "/save")
	call := strings.TrimSuffix(b.get("/saved").find(savedRun), "/run")
	b.post(call + "/accept").has("no new reply to accept")

	replies["tools/call"] = results(`{"rows":[{"at":3},{"at":4}],"total":9007199254740992}`)["tools/call"]
	const each = "/result/content/0/text/rows/*/at"
	b.finished(b.post(call+"/run", "stay", "true")).has("3 changes from the saved reply", "9007199254740993", "9007199254740992", `value="`+each+`"`)
	b.post(call+"/ignore", "pointer", "rows").has("is not a JSON pointer")
	b.post(call+"/ignore", "pointer", each).has("1 change from the saved reply", "--ignore '"+each+"'")

	c.stop()
	b.console = startIn(t, c.dir, "", token)
	b.get("/saved").has("differs", "/result/content/0/text/total", "See the difference").lacks("2 more")
	b.post(call+"/ignore", "pointer", "/content/0/text/total").has("apart from the ignored fields")
	b.get("/saved").has("same reply")
	b.post(call+"/unignore", "pointer", "/content/0/text/total").has("1 change from the saved reply")

	question := b.get(call+"/accept").has("cannot be undone", "9007199254740992")
	b.finished(b.post(call+"/run", "stay", "true"))
	b.submit(question, call+"/accept").has("Nothing was replaced", "1 change")
	b.submit(b.get(call+"/accept"), call+"/accept").has("is now the saved one", "same reply")
	b.post(call+"/unignore", "pointer", each).has("The reply is the same as the saved one.")
	b.get("/saved.har").has("9007199254740992").lacks("9007199254740993")
}

func TestSeeWhyLeadsToTheReasonAlsoAfterARestart(t *testing.T) {
	c := start(t, "")
	b := c.browser()
	script := filepath.Join(t.TempDir(), "server.sh")
	shellServer(t, script, "fine")
	withSecret := b.connect("target", "sh "+script, "env", "API_KEY=typed-0123456789")
	b.post(b.call(withSecret, "who", "").path + "/save")
	if err := os.WriteFile(script, []byte("echo 'the database is gone' >&2; exit 3"), 0o600); err != nil {
		t.Fatal(err)
	}
	seeWhy := func(path string) page {
		t.Helper()
		return b.get(b.finished(b.get(path)).find(`<a href="([^"]*)">See why`))
	}
	crashed, absent := b.post("/connect", "target", "sh "+script).path, b.post("/connect", "target", "no-such-program-here").path
	b.post("/saved/run")
	for range 2 {
		seeWhy(crashed + "/tools").has("the database is gone")
		seeWhy(absent + "/tools").has("Root cause")
		seeWhy("/saved").has("the database is gone")
		b.stop()
		b.console = startIn(t, c.dir, "", token)
	}
	b.post("/saved/run")
	seeWhy("/saved").has("type again what is shown as *** in the variable API_KEY", "Open its connection")

	shellServer(t, script, "fine")
	b.post(crashed + "/reconnect")
	b.stop()
	b.console = startIn(t, c.dir, "", token)
	b.get(crashed + "/tools").has("The connection has ended.").lacks("See why")
}
