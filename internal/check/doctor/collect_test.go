package doctor_test

import (
	"fmt"
	"strings"
	"testing"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/check/doctor"
	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
)

const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"t","arguments":{"a":"%s"}}}`

// collectedCause returns the root cause of the entries, or nil, and the size of what was kept of them.
func collectedCause(t *testing.T, entries ...*transcript.Entry) (root *finding.Finding, size int) {
	t.Helper()
	kept, err := doctor.Collect(transcript.All(entries))
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range kept {
		size += len(e.Request.Body) + len(e.ResponseBytes())
	}
	return doctor.Read(kept, clients.Selection{}).Cause(), size
}

func summarized(e *transcript.Entry) *transcript.Entry {
	e.ID = transcript.NewID()
	e.Summarize()
	return e
}

func streamed(body string, messages ...string) *transcript.Entry {
	e := exchange(body, 200, "", "Content-Type: text/event-stream")
	for _, m := range messages {
		e.Events = append(e.Events, transcript.Event{Raw: []byte("data: " + m + "\n\n")})
	}
	return summarized(e)
}

func TestALargeReplyIsReadAsAReplyAndKeptSmall(t *testing.T) {
	long := strings.Repeat("é ", 1<<18)
	request := fmt.Sprintf(call, long)
	for reply, code := range map[string]string{
		`{"result":{"content":[{"type":"text","text":"disk full ` + long + `"},{"type":"text","text":"b"}],"isError":true},"id":1,"jsonrpc":"2.0"}`: "tool-failed",
		`{"jsonrpc":"2.0","id":1,"error":{"data":"` + long + `","code":-32603,"message":"disk full"}}`:                                              "request-error",
	} {
		for _, e := range []*transcript.Entry{summarized(exchange(request, 200, reply)), streamed(request, reply)} {
			root, size := collectedCause(t, summarized(exchange(initialize, 200, `{"jsonrpc":"2.0","id":0,"result":{}}`)), e)
			if root == nil || size > 32<<10 {
				t.Fatalf("%d bytes were kept, with the root cause %v", size, root)
			}
			expect(t, root, code, "disk full")
		}
	}
}

func TestAReplyOnASharedStreamIsFound(t *testing.T) {
	stream := streamed("", `{"jsonrpc":"2.0","id":1,"error":{"code":-32603,"message":"disk full"}}`)
	stream.Request.Method = "GET"
	accepted := func(body, at string, outcome transcript.Outcome) *transcript.Entry {
		e := summarized(exchange(body, 202, "Accepted"))
		e.Outcome, e.Failure, e.ReplyAt = outcome, nil, &transcript.Place{Entry: at}
		return e
	}
	for _, c := range []struct {
		request    *transcript.Entry
		code, says string
	}{
		{accepted(call, stream.ID, transcript.RPCError), "request-error", "disk full"},
		{accepted(call, "not kept", transcript.RPCError), "request-error", "answered with an error"},
		{accepted(call, "not kept", transcript.ToolError), "tool-failed", "isError"},
	} {
		root, _ := collectedCause(t, stream, c.request)
		if root == nil {
			t.Fatalf("no root cause, want %s", c.code)
		}
		expect(t, root, c.code, c.says)
	}
	absentList := accepted(`{"jsonrpc":"2.0","id":2,"method":"prompts/list"}`, "not kept", transcript.RPCError)
	if root, _ := collectedCause(t, stream, absentList); root != nil {
		t.Errorf("a list that the server does not have gives %s", root.Code)
	}
}

func TestALargeHandshakeIsRepeatedWhole(t *testing.T) {
	info := `{"name":"c","icons":[{"src":"data:` + strings.Repeat("A", 100<<10) + `"}]}`
	probe := summarized(exchange(`{"jsonrpc":"2.0","id":0,"method":"server/discover"}`, 400, ""))
	handshake := summarized(exchange(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"clientInfo":`+info+`}}`, 200, ""))
	kept, err := doctor.Collect(transcript.All([]*transcript.Entry{probe, handshake}))
	profile, found := doctor.AsClientOf(kept, "https://mcp.example.com/mcp")
	if err != nil || !found || profile.As.Info.String() != info {
		t.Errorf("the client's info is not whole: found %v, error %v", found, err)
	}
}
