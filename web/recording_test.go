package web_test

import (
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
)

func (b *browser) upload(text string) page {
	b.t.Helper()
	req, _ := http.NewRequest(http.MethodPost, b.URL+"/recordings?name=file.har", strings.NewReader(text))
	return b.do(req)
}

// overSSE is a browser's recording of HTTP+SSE, whose replies are all on the stream.
const overSSE = `{"log":{"version":"1.2","creator":{"name":"Firefox","version":"140"},"entries":[
{"startedDateTime":"2026-01-01T00:00:00Z","request":{"method":"GET","url":"https://old.example/sse"},"response":{"status":200,"headers":[{"name":"Content-Type","value":"text/event-stream"}],
 "content":{"mimeType":"text/event-stream","text":"event: endpoint\ndata: /post?sessionId=1\n\ndata: {\"jsonrpc\":\"2.0\",\"id\":0,\"result\":{\"protocolVersion\":\"2024-11-05\",\"capabilities\":{},\"serverInfo\":{\"name\":\"<i>old</i>\",\"version\":\"1\"}}}\n\ndata: {\"id\":1,\"result\":{\"content\":[{\"type\":\"text\",\"text\":\"from the stream\"}]}}\n\n"}}},
{"startedDateTime":"2026-01-01T00:00:01Z","request":{"method":"POST","url":"https://old.example/post?sessionId=1","postData":{"text":"{\"jsonrpc\":\"2.0\",\"id\":0,\"method\":\"initialize\"}"}},"response":{"status":202}},
{"startedDateTime":"2026-01-01T00:00:02Z","request":{"method":"POST","url":"https://old.example/post?sessionId=1","postData":{"text":"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/call\",\"params\":{\"name\":\"tide\"}}"}},"response":{"status":202}},
{"startedDateTime":"2026-01-01T00:00:03Z","request":{"method":"POST","url":"https://new.example/mcp","postData":{"text":"{\"jsonrpc\":\"2.0\",\"id\":2,\"method\":\"ping\"}"}},
 "response":{"status":200,"headers":[{"name":"Content-Type","value":"application/json"}],"content":{"text":"{\"id\":2,\"result\":{}}"}}}]}}`

func TestAnOpenedFileShowsItsHandshakeFindingsAndCalls(t *testing.T) {
	c := start(t, "")
	b := c.browser()
	overview := b.upload(overSSE).has("2024-11-05", "<i>old</i>", "Firefox 140", "Findings")
	if strings.Contains(overview.html, "<i>old") {
		t.Error("the server's name became markup")
	}
	b.get(overview.find(`href="([^"]*/calls/[^"]*)"`)).has("from the stream")
	b.get(overview.find(`(?s)finding-links.*?href="([^"]*)"`)).status(http.StatusOK)
	for _, tab := range []string{"/tools", "/resources", "/prompts", "/auth", "/replay"} {
		b.get(overview.path + tab).status(http.StatusOK)
	}
	c.browser().get(overview.path).status(http.StatusNotFound)
}

func TestAFileThatIsRefusedLeavesNothingBehind(t *testing.T) {
	b := start(t, "limits: {import_bytes: 4KiB}").browser()
	entries := overSSE[strings.Index(overSSE, "\n") : len(overSSE)-3]
	for text, cause := range map[string]string{
		"": "empty", `{"hello":1}`: "HAR", `{"log":{"entries":[]}}`: "no entries",
		`{"log":{"entries":[` + strings.Repeat(entries+",", 9) + entries + `]}}`: "import_bytes",
	} {
		b.upload(text).has(`"file.har" was not opened`, cause).lacks("Opened files")
	}
	b.get("/transcript").lacks("tide")
	b.upload(overSSE[:len(overSSE)-60]).has("3 exchanges", "cut short")
}

func TestASavedCallAsksAgainForItsSecret(t *testing.T) {
	var sent []string
	server := scripted(t, map[string]string{"tools/list": `{"tools":[{"name":"t","inputSchema":{"type":"object"}}]}`, "tools/call": `{"content":[{"type":"text","text":"done"}]}`},
		func(r *http.Request, m *jsonrpc.Message) {
			if m.Method == "tools/call" {
				sent = append(sent, r.Header.Get("Authorization"))
			}
		})
	const header = "Authorization: Bearer hunter2hunter2"
	c := start(t, "")
	b := c.browser()
	b.post(b.call(b.connect("target", server, "headers", header), "t", `{"n":9007199254740993}`).path+"/save", "name", "Mine").has("is saved")
	b.get("/saved.har").has("9007199254740993", "server/discover").lacks("hunter2")
	c.stop()
	if stored, _ := os.ReadFile(c.dir + "/mcpscope.db"); strings.Contains(string(stored), "hunter2") {
		t.Error("the secret is in the database")
	}

	b = startIn(t, c.dir, "", token).browser()
	run := b.get("/saved").has("Mine").find(`action="(/saved/[^/"]+/run)"`)
	b.post(b.post(run).has("type again").path+"/reconnect", "form", "true", "target", server, "headers", header)
	b.finished(b.post(run)).has("done", "9007199254740993")
	if len(sent) != 2 || sent[1] != "Bearer hunter2hunter2" {
		t.Errorf("the server saw %q", sent)
	}
	b.post(strings.TrimSuffix(run, "run") + "delete").has("No saved calls")
}

func TestASharedConsoleKeepsSavedCallsApartAndReplaysToNoCommand(t *testing.T) {
	c := start(t, "public_url: http://console.example")
	b := c.browser()
	b.post(b.call(b.connect("demo", "plain"), "echo", `{"message":"a"}`).path+"/save", "name", "Mine")
	run := b.get("/saved").has("Mine").find(`action="(/saved/[^/"]+/run)"`)
	other := c.browser()
	other.get("/saved").lacks("Mine")
	other.post(run).has("No such record")
	b.get("/recordings").lacks(c.dir)
	b.post(b.upload(overSSE).path+"/replay", "target", "echo hello").has("console is shared")
}

func TestAnOpenedFileShowsTheResultThatBrokeItsSchema(t *testing.T) {
	c := start(t, "")
	author, colleague := c.browser(), c.browser()
	author.call(author.connect("demo", "plain"), "tide_table", "")
	overview := colleague.upload(author.get("/transcript.har").html)
	overview.has("structuredContent breaks the outputSchema", "tide_table: /tides/2/metres", "/tides/3/kind").lacks("none with a problem")
	colleague.get(overview.path + "/replay").has("recorded from http://127.0.0.1:")
}

func TestASharedTapShowsNothingOfItsProcess(t *testing.T) {
	for settings, shown := range map[string]bool{"": true, "public_url: http://console.example\nshare_taps: true\n": false} {
		c := start(t, settings)
		tap, s := c.recordTap("the editor"), c.otherProcess()
		e := &transcript.Entry{ID: transcript.NewID(), Source: transcript.Tap, Connection: strings.TrimPrefix(tap, "/c/"), Transport: transcript.Stdio, Started: time.Now(),
			Request: transcript.Request{URL: "server", Body: []byte(`{"jsonrpc":"2.0","id":0,"method":"initialize"}`)}, Failure: &transcript.Failure{Kind: "exited", Message: "the server ended"}}
		e.SetProcess(transcript.Process{Program: "/operators/server", Stderr: []string{"Error: operators-words"}, Exit: &transcript.Exit{Code: 1}})
		e.Summarize()
		s.Put(e)
		if err := s.Flush(t.Context()); err != nil {
			t.Fatal(err)
		}
		b := c.browser()
		for _, path := range []string{tap, tap + "/doctor", tap + "/doctor/report.json", "/transcript.har?source=tap"} {
			if strings.Contains(b.get(path).status(http.StatusOK).html, "operators") != shown {
				t.Errorf("%s with the settings %q: want shown = %t", path, settings, shown)
			}
		}
	}
}
