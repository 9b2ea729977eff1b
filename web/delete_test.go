package web_test

import (
	"html"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
)

var hiddenField = regexp.MustCompile(`<input type="hidden" name="([^"]*)" value="([^"]*)"`)

func (p page) hiddenFields() (fields []string) {
	for _, match := range hiddenField.FindAllStringSubmatch(p.html, -1) {
		fields = append(fields, match[1], html.UnescapeString(match[2]))
	}
	return fields
}

// confirm presses the button of a page that asks whether to delete.
func (b *browser) confirm(p page) page {
	b.t.Helper()
	return b.post(p.find(`(?s)id="confirmation".*?<form method="post" action="([^"]+)"`), p.hiddenFields()...)
}

// otherProcess opens the console's database, as a tap does.
func (c *console) otherProcess() *store.Store {
	s, err := store.Open(filepath.Join(c.dir, store.FileName), store.Options{})
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(func() { s.Close() })
	return s
}

// recordTap stores a tap that has ended, with one notification for each text, and returns its path.
func (c *console) recordTap(label string, texts ...string) string {
	s, id := c.otherProcess(), transcript.NewID()
	for _, text := range texts {
		s.Put(&transcript.Entry{ID: transcript.NewID(), Source: transcript.Tap, Connection: id, Transport: transcript.Stdio, Started: time.Now(),
			Method: "notifications/message", Outcome: transcript.OK, Request: transcript.Request{Body: []byte(text)}})
	}
	err := s.PutConnection(c.t.Context(), store.Connection{ID: id, Source: transcript.Tap, Label: label, Transport: transcript.Stdio, Started: time.Now(), Ended: time.Now()})
	if err != nil || s.Flush(c.t.Context()) != nil {
		c.t.Fatal(err)
	}
	return "/c/" + id
}

// reimport opens an export of the transcript as a recording, and returns its path.
func (b *browser) reimport(query string) string {
	req, _ := http.NewRequest(http.MethodPost, b.URL+"/recordings?name=copy.har", strings.NewReader(b.get("/transcript.har?"+query).html))
	return b.do(req).path
}

func TestClearDeletesWhatItCountedAndNothingThatCameLater(t *testing.T) {
	b := start(t, "").browser()
	connection := b.connect("demo", "plain")
	first := b.call(connection, "echo", `{"message":"needle 1"}`).path
	b.call(connection, "echo", `{"message":"needle 2"}`)
	other := b.call(connection, "echo", `{"message":"hay"}`).path
	question := b.get("/transcript/clear?q=needle").has("Delete 2 exchanges?", "text: needle")
	b.get(first).status(http.StatusOK)

	b.call(connection, "echo", `{"message":"needle 3"}`)
	overtaken := b.get("/transcript/clear?q=needle")
	b.confirm(question).has("Deleted: 2.")
	b.get("/transcript.json").has("needle 3", "hay").lacks("needle 1", "needle 2")
	b.get(first).status(http.StatusNotFound)
	b.get(other).has("needle 3").lacks("needle 1")

	b.confirm(question).has("Deleted: 2.", "only the first time").lacks("Nothing was deleted")
	b.confirm(overtaken).has("Nothing was deleted", "Delete 1 exchange?")
	b.get("/transcript.json").has("needle 3")
	b.get("/transcript/clear?q=nowhere").has("There is nothing to delete").lacks("button destructive")
}

func TestClearLeavesRecordingsUnlessTheyAreNamed(t *testing.T) {
	c := start(t, "")
	b, colleague := c.browser(), c.browser()
	b.call(b.connect("demo", "plain"), "echo", `{"message":"mine"}`)
	file, tap := b.reimport("q=mine"), c.recordTap("the editor", "tapped 1", "tapped 2")

	question := b.get("/transcript/clear").has("These recordings stay", "the editor", "copy.har")
	b.confirm(question)
	b.post("/transcript/clear")
	b.post("/transcript/clear?source=tap").has("Deleted: 0.", "only by name")
	b.get("/transcript.json?source=live").lacks("mine")
	b.get(file).has("1 exchange")
	colleague.get(tap).has("2 exchanges")

	byName := question.find(`href="(/transcript/clear\?[^"]*)" aria-label="Clear the editor"`)
	b.confirm(b.get(byName+"&q=tapped+1").has("Delete 1 exchange?", "Every browser"))
	colleague.get(tap).has("1 exchange")
	b.confirm(b.get(byName))
	b.confirm(b.get("/transcript/clear?source=import").has("Delete 1 exchange?", "copy.har"))
	colleague.get(tap).status(http.StatusNotFound)
	b.get(file).status(http.StatusNotFound)
	b.get("/recordings").lacks("the editor", "copy.har")
}

func TestEveryDeletionAsksWithItsCount(t *testing.T) {
	c := start(t, "")
	b, earlier := c.browser(), c.browser()
	address := scripted(t, nil, nil)
	connection := b.connect("target", address)
	b.post(b.call(connection, "some_tool", "").path+"/save", "name", "my call")
	b.post(connection + "/disconnect")
	earlier.post(earlier.connect("target", address) + "/disconnect")
	tap := c.recordTap("the editor", "a", "b", "c")

	for _, test := range []struct{ page, link, question, gone string }{
		{tap, "/forget", "Delete this recording and its 3 exchanges?", "the editor"},
		{"/saved", "/delete", "Delete 1 saved call?", "my call"},
		{"/sessions", "/delete", "Delete this session with its 2 exchanges and 1 connection?", "last seen"},
		{connection, "/forget", "Delete this connection and its 3 exchanges?", "has ended"},
	} {
		link := b.get(test.page).lacks(test.link + `" class="contents"`).find(`href="([^"]+` + test.link + `)"`)
		question := b.get(link).has(test.question)
		b.get(test.page).has(test.gone)
		b.confirm(question).has("deleted")
		b.confirm(question).status(http.StatusOK).has("deleted.", "only the first time")
		b.get(test.page).lacks(test.gone)
	}
}

func TestDeletionAsksAgainIfThereIsMoreThanItCounted(t *testing.T) {
	c := start(t, "")
	b, other := c.browser(), c.browser()
	connection := other.connect("target", scripted(t, nil, nil))
	other.post(connection + "/disconnect")
	forget, session := other.get(connection+"/forget"), b.get(b.get("/sessions").find(`href="([^"]+/delete)"`))
	other.post(connection + "/reconnect")
	call := other.call(connection, "some_tool", "").path
	other.post(connection + "/disconnect")
	other.confirm(forget).has("Nothing was deleted", "its 5 exchanges?")
	b.confirm(session).has("Nothing was deleted", "its 5 exchanges")
	other.get(call).status(http.StatusOK)
}

func TestScriptDeletesWithoutAQuestion(t *testing.T) {
	c := start(t, "")
	b, _ := c.browser(), c.browser()
	connection := b.connect("demo", "plain")
	b.post(b.call(connection, "echo", `{"message":"hi"}`).path + "/save")
	b.post(b.get("/saved").find(`href="([^"]+/delete)"`)).has("No saved calls yet")
	b.post(b.get("/sessions").find(`href="([^"]+/delete)"`)).has("There is no other session")
	b.post(connection + "/forget")
	b.get(connection).status(http.StatusNotFound)
}

func TestLogIsClearedAsFarAsItWasCountedAndStaysSo(t *testing.T) {
	c := start(t, "")
	b := c.browser()
	connection := b.connect("target", logging(t))
	b.call(connection, "early", "")
	question := b.get(connection + "/logs/clear?q=x").has("Delete 1 line from the log?")
	b.call(connection, "late", "")
	if cleared := b.confirm(question).has("Deleted: 1."); cleared.Request.URL.Query().Get("q") != "x" {
		t.Errorf("the filter is gone: %s", cleared.Request.URL)
	}
	b.get(connection+"/logs").has("log of late", "1 line.").lacks("log of early")
	b.restart()
	b.get(connection + "/logs").has("log of late").lacks("log of early")
	b.post(connection+"/logs/clear").has("Deleted: 1.", "Nothing has been logged yet")
}

func TestFormLeadsBackToItsPageWithItsFilters(t *testing.T) {
	b := start(t, "").browser()
	connection := b.connect("demo", "plain")
	call := b.call(connection, "echo", `{"message":"hi"}`).path
	level := b.get(connection + "/logs?q=old&level=error").find(`action="([^"]+/logs/level[^"]*)"`)
	for _, test := range []struct{ from, action, want string }{
		{"", level, "level=error&q=old"},
		{connection + "/logs?q=typed&kind=stderr&level=", level, "kind=stderr&q=typed"},
		{"/transcript?q=typed&source=live&before=7", "/transcript/trims", "q=typed&source=live"},
		{call + "?q=ech", call + "/cancel", "q=ech"},
		{connection + "/tools?name=echo&q=ech", connection + "/reconnect?tab=/tools", "name=echo&q=ech"},
		{"/transcript?q=elsewhere", connection + "/disconnect", ""},
	} {
		req := b.form(test.action, "level", "info")
		req.Header.Set("Referer", b.URL+test.from)
		if got := b.do(req).Request.URL.Query().Encode(); got != test.want {
			t.Errorf("%s from %s led to the query %q, want %q", test.action, test.from, got, test.want)
		}
	}
}

func TestWhatIsStillConnectedIsDisconnectedAndThenCounted(t *testing.T) {
	c := start(t, "")
	b, other := c.browser(), c.browser()
	address := scripted(t, nil, nil)
	connection := b.connect("target", address)
	first := b.get(connection + "/forget").has("Disconnect first?")
	call := b.call(connection, "some_tool", "").path
	question := b.confirm(first).has("Delete this connection and its 3 exchanges?")
	b.get(call).status(http.StatusOK)
	b.confirm(question).has("transcript are deleted")
	b.get(connection).status(http.StatusNotFound)

	connection = other.connect("target", address)
	first = b.get(b.get("/sessions").find(`href="([^"]+/delete)"`)).has("1 open connection first?")
	other.call(connection, "some_tool", "")
	question = b.confirm(first).has("Delete this session with its 3 exchanges")
	other.get(connection).has("has ended")
	b.confirm(question).has("The session is deleted.")
}

func TestRunningTapIsClearedButNotDeleted(t *testing.T) {
	c := start(t, "")
	b := c.browser()
	tap := c.recordTap("the editor", "a", "b")
	record := store.Connection{ID: strings.TrimPrefix(tap, "/c/"), Source: transcript.Tap, Label: "the editor", Transport: transcript.Stdio, Started: time.Now()}
	if err := c.otherProcess().PutConnection(t.Context(), record); err != nil {
		t.Fatal(err)
	}
	b.post(tap + "/forget").status(http.StatusConflict).has("this tap is still running")
	refusal := b.get(tap + "/forget").has("This tap is still running").lacks("button destructive")
	b.confirm(b.get(refusal.find(`href="([^"]+)">clear the exchanges`))).has("Deleted: 2.")
	b.get(tap).status(http.StatusOK)
	b.get("/recordings").has("the editor")
}

func TestClearTakesFiltersFromTheBody(t *testing.T) {
	b := start(t, "").browser()
	connection := b.connect("demo", "plain")
	b.call(connection, "echo", `{"message":"needle"}`)
	b.call(connection, "echo", `{"message":"hay"}`)
	b.post("/transcript/clear", "q", "nomatchatall").has("Deleted: 0.")
	b.post("/transcript/clear?q=hay", "q", "needle").status(http.StatusBadRequest)
	b.post("/transcript/clear", "source", "nowhere").status(http.StatusBadRequest)
	notAForm := b.form("/transcript/clear", "q", "needle")
	notAForm.Header.Set("Content-Type", "text/plain")
	b.do(notAForm).status(http.StatusUnsupportedMediaType)
	b.post("/transcript/clear?method=tools/call", "q", "needle").has("Deleted: 1.")
	b.get("/transcript.json").has("hay").lacks("needle")
}

func TestClearTakesTheDeletedNotificationsFromTheLog(t *testing.T) {
	script := filepath.Join(t.TempDir(), "server.sh")
	shellServer(t, script, "done")
	text, _ := os.ReadFile(script)
	const logs = `name=${line#*'"name":"'}
	case $line in *tools/call*) echo '{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"log of '"${name%%'"'*}"'"}}';; esac
	id=`
	if err := os.WriteFile(script, []byte("echo on-stderr >&2\n"+strings.Replace(string(text), "id=", logs, 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, target := range map[string]string{"http": logging(t), "stdio": "sh " + script} {
		t.Run(name, func(t *testing.T) {
			b := start(t, "").browser()
			connection := b.connect("target", target)
			for _, tool := range []string{"first", "second", "third"} {
				b.call(connection, tool, "")
			}
			b.post("/transcript/clear?q=log+of+second").has("Deleted: 1.")
			b.get(connection+"/logs").has("log of first", "log of third").lacks("log of second")
			if name == "stdio" {
				b.until(connection+"/logs", "on-stderr")
			}
			b.restart()
			b.get(connection + "/logs").has(map[string]string{"http": "2 lines.", "stdio": "3 lines."}[name])
			b.post("/transcript/clear")
			b.get(connection + "/logs").has("Nothing has been logged yet")
		})
	}
}
