package web_test

import (
	"strings"
	"testing"
)

func TestAFailedCallOverSSEIsUnderItsFilterAndLinksToItsReply(t *testing.T) {
	b := start(t, "").browser()
	b.upload(strings.Replace(overSSE, `{\"id\":1,\"result\":{`, `{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{\"isError\":true,`, 1))
	b.get("/transcript?method=tools/call&outcome=ok").has("Nothing matches")
	b.get("/transcript?method=tools/call&outcome=problems").has("tide")
	line := b.get("/transcript?outcome=tool-error").has("tide")
	entry := b.get(line.find(`href="(/transcript/\d\w+)"`)).has("isError", "See the reply")
	b.get(entry.find(`id="reply-link" href="([^"]*)"`)).has("reply to id 1", "from the stream").lacks("reply to id 0")
}

func TestFindingsShowWithTheHandshakeTheListAndTheResult(t *testing.T) {
	b := start(t, "").browser()
	// Each of these results lacks its resultType.
	connection := b.connect("target", scripted(t, map[string]string{
		"tools/list": `{"tools":[{"name":"t","inputSchema":{"type":"object"}}]}`, "tools/call": `{"content":[]}`,
	}, nil))
	call := b.call(connection, "t", "").has("This list has")
	// The connection's page has all that break a client, and each other page only its own.
	b.get(connection).has("server/discover: result/resultType is missing", "tools/list: result/resultType is missing")
	for path, method := range map[string]string{connection + "/tools": "tools/list", call.path: "tools/call"} {
		if detail := b.get(path).find(`(?s)data-code="result-type-missing".*?class="lines">([^<]*)`); !strings.Contains(detail, method) || strings.Contains(detail, "\n") {
			t.Errorf("%s says %q", path, detail)
		}
	}
	for _, page := range []string{call.path, "/transcript?method=tools/call&outcome=problems"} {
		if tone := b.get(page).find(`(?s)id="(?:verdict|lines)".*?class="badge (\w+)`); tone == "good" {
			t.Errorf("%s is green", page)
		}
	}
}

func TestASavedCallWithTheSameInvalidResultIsNotGreen(t *testing.T) {
	b := start(t, "").browser()
	b.post(b.call(b.connect("demo", "plain"), "tide_table", "").path + "/save")
	b.finished(b.post("/saved/run")).has("invalid result").lacks("same reply")
}
