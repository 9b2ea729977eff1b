package web_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"mcpscope/internal/check/suite"
	"mcpscope/internal/connect"
	"mcpscope/internal/connect/connecttest"
	"mcpscope/internal/demo"
	"mcpscope/internal/target"
)

func demoURL(t *testing.T) string {
	server := httptest.NewServer(demo.Handler())
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	return server.URL + "/mcp"
}

const testText = `(?s)<textarea[^>]*id="test-text"[^>]*>\n(.*?)</textarea>`

func TestACallBecomesATestThatRunsAndSurvivesARestart(t *testing.T) {
	b := start(t, "").browser()
	url := demoURL(t)
	connection := b.connect("target", url)
	call := b.call(connection, "weather_report", `{"units": "celsius"}`).has("Save as test…").path
	b.get(call + "/test").has(`value=".structuredContent.wind.knots == 14"`).lacks("fromjson")
	b.get(call + "/test?part=block-0&at=2.1").has(">\n.content[0].text | fromjson | .wind.knots == 14</textarea>")
	b.get(call + "/test?part=structured&jq=.wind&at=0").has(">\n.structuredContent | (.wind | .from) == \"SW\"</textarea>")
	b.post(call+"/test", "name", "mine", "expect", ".a\r\n.b", "toggle", ".c").has(">\n.a\n.b\n.c</textarea>", `value="mine"`)
	b.post(call+"/test", "expect", ".a ==").has("the expression ends too early", ".a ==</textarea>")
	b.post(call+"/test", "name", "the wind", "expect", ".structuredContent.wind.knots == 14", "snapshot", "true").has("The test is added")
	b.post(call+"/test", "name", "the wind", "snapshot", "true").has("is also named")
	b.post(b.call(connection, "tide_table", "").path + "/test")
	page := b.post(b.call(connection, "echo", `{"message": "{{x}}"}`).path+"/test", "expect", ".content | length == 2")
	text := page.find(testText)
	if !strings.Contains(text, "url: "+url) || !strings.Contains(text, "outcome: invalid-result") {
		t.Error(text)
	}
	b.finished(b.post(connection+"/tests", "text", text)).has("2 passed, 0 warnings, 1 failed", ".content | length is 1.", `data-line="17"`)
	b.get(connection + "/tests/report.xml").has(`<testcase name="the wind"`)

	b.restart()
	b.get(connection+"/tests").has("2 passed", "name: the wind")
	b.get(b.connect("target", url) + "/tests").has("3 tests to run")
	file := b.get("/saved").has("3 tests and 1 snapshot").find(`href="(/test-files/\w+)"`)
	b.get(file + "?snapshots=true").has(`"knots": 14`)
	b.get(file + "/delete").has("Delete 3 tests and 1 snapshot?")
	b.post(file+"/delete", "shown", "another text").has("Nothing was deleted")
	b.post(file + "/delete").has("The test file is deleted.")
	b.get(file).status(http.StatusNotFound)
}

func TestAnEditOfTheTestsIsNeverLost(t *testing.T) {
	b := start(t, "").browser()
	connection := b.connect("target", demoURL(t), "headers", "Authorization: Bearer hunter2-hunter2")
	const head = "version: 1\ncommand: no-such-program\ntests:\n"
	empty := b.get(connection + "/tests").find(`name="revision" value="(\w+)"`)
	b.post(connection+"/tests", "revision", empty, "text", head+"  - cal: echo").has("saved, but cannot run", `data-line="4"`, "- cal: echo</textarea>")
	b.post(connection+"/tests", "revision", empty, "text", "from another tab").has("the tests have changed", "from another tab</textarea>")

	text := head + "  - {call: echo, arguments: {message: hunter2-hunter2}, snapshot: true}\n  - call: weather_report\n    capture:\n      api_key: .content[0].type"
	b.post(connection+"/tests", "do", "save", "text", text).has("A secret in it was masked", "api_key: .content[0].type").lacks("hunter2")
	b.finished(b.post(connection + "/tests")).has(`keep it with "Update snapshots"`)
	b.finished(b.post(connection+"/tests", "do", "update")).has("2 passed")
	b.finished(b.post(connection + "/tests")).has("2 passed")
	b.get(connection + "/tests").lacks("has changed since this run")
	b.post(connection+"/tests", "do", "save", "text", head+"  - {call: echo, name: echo}").has("has changed since this run")
	b.get(b.call(connection, "echo", `{"message": "a"}`).path + "/test").has(`value="echo (2)"`)
	b.post(connection+"/tests", "only", "(").has("no regular expression")
}

func TestSavedCallsAreExportedAsTestsThatPass(t *testing.T) {
	b := start(t, "").browser()
	connection := b.connect("target", demoURL(t), "answers", `elicitation/create={"action":"accept","content":{"name":"Ada"}}`)
	for _, tool := range []string{"weather_report", "radio_mainland", "start_generator", "sign_guestbook"} {
		b.post(b.call(connection, tool, "").path+"/save", "name", "the same name")
	}
	first := b.get("/saved").find(`href="(/saved/\w+)"`)
	b.post(first+"/ignore", "pointer", "/result/content/*/text/wind", "pointer", "/structuredContent/wind/knots")
	text := b.get("/saved.yaml").has("name: the same name (4)", "outcome: rpc-error", "content: {name: Ada,", "- .content[]?.text | fromjson | .wind", "- .structuredContent.wind.knots").html
	snapshots, err := suite.ParseSnapshots("s", []byte(b.get("/saved.yaml?snapshots=true").html))
	if err != nil {
		t.Fatal(err)
	}
	file, err := suite.Parse("f", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	conn := connecttest.To(t, connect.Profile{Target: target.Target{URL: file.Server.URL}})
	if report := suite.Run(t.Context(), file, conn, suite.Options{Snapshots: snapshots}); report.Summary.Passed != 4 {
		t.Errorf("%+v\n%s", report.Findings, text)
	}
}

func TestAVisitorHasOwnTestsAndABoundOnTheirNumber(t *testing.T) {
	url := demoURL(t)
	c := start(t, "listen: 0.0.0.0:9100\npublic_url: http://127.0.0.1\nservers:\n  shop: {url: "+url+"}\n")
	b, other := c.browser(), c.browser()
	connection := b.connect("server", "shop")
	const head, test = "version: 1\ncommand: no-such-program\ntests:\n", "  - call: find_charts\n    answers: {roots/list: {roots: [{uri: 'file:///'}]}}\n"
	b.post(connection+"/tests", "text", head+strings.Repeat(test, 201)).has("at most 200 tests")
	b.finished(b.post(connection+"/tests", "text", head+test)).has("1 failed", "capability")
	other.get(b.get("/saved").find(`href="(/test-files/\w+)"`)).status(http.StatusNotFound)
}
