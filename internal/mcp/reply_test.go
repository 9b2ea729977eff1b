package mcp_test

import (
	"fmt"
	"net/http"
	"testing"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/schema"
	"mcpscope/internal/target"
)

func replyWithID(format string) func(exchange) {
	return func(x exchange) {
		x.send(http.StatusOK, "application/json", `{"jsonrpc":"2.0","id":`+fmt.Sprintf(format, x.ID)+`,"result":`+callResult+`}`)
	}
}

func TestIDThatWentThroughAFloatIsMatched(t *testing.T) {
	connect(t, script{"tools/call": replyWithID("%s.0")}).mustCall(t)
}

func TestReplyWithAnotherIDNamesBothAndSuggestsNoURL(t *testing.T) {
	_, err := dial(t, target.Target{URL: serve(t, &fake{script: script{"initialize": replyWithID("77%s")}}) + "/mcp"})
	equal(t, "suggestion", wantFailure(t, err, transport.Unreadable, "id is 772", "request's is 2").Suggest, "")
}

func TestBrokenReplyOnAnOpenStreamEndsTheCall(t *testing.T) {
	_, err := connect(t, script{"tools/call": func(x exchange) {
		x.stream("data: " + x.reply(`{"mean":NaN}`) + "\n\n")
		<-x.Context().Done()
	}}).call()
	wantFailure(t, err, transport.Unreadable, "NaN")
}

func TestMethodNotAllowedIsAboutTheURLWhateverItsBody(t *testing.T) {
	_, err := dial(t, target.Target{URL: serve(t, &fake{script: script{"initialize": func(x exchange) { x.fail(405, -32000, "null") }}})})
	wantFailure(t, err, transport.Status, "does not accept POST")
}

func TestResultIsSaidToBeUncheckedWhenTheListingFailed(t *testing.T) {
	s := connect(t, script{
		"tools/list": func(x exchange) { x.send(500, "text/plain", "boom") },
		"tools/call": func(x exchange) { x.result(`{"content":[],"structuredContent":{}}`) },
	})
	result, _ := s.call()
	wantFinding(t, result.Findings, schema.CodeNotChecked)
}

func TestResultThatIsNoObjectWarns(t *testing.T) {
	result, err := connect(t, script{"tools/call": func(x exchange) { x.result("null") }}).call()
	equal(t, "error", err, nil)
	wantFinding(t, result.Findings, "tool-result-malformed")
}
