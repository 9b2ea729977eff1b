package mock_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"mcpscope/internal/mock"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/recording"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func mockOf(r *recording.Recording) *mock.Mock {
	return mock.New(r, mock.Options{Limits: limit.Default()})
}

// script makes a recording on stdio of requests and replies in turn, each without its frame.
func script(lines ...string) *recording.Recording {
	var entries []*transcript.Entry
	for i := 0; i < len(lines); i += 2 {
		frame := func(members string) []byte { return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,%s}`, i, members) }
		entries = append(entries, &transcript.Entry{Transport: transcript.Stdio, Request: transcript.Request{URL: "server", Body: frame(lines[i])},
			Response: &transcript.Response{Body: frame(lines[i+1])}})
	}
	return must(recording.Read(transcript.All(entries), ""))
}

func TestTheMockOnStdio(t *testing.T) {
	server := mockOf(script(
		`"method":"tools/call","params":{"name":"count","arguments":{},"_meta":{"progressToken":1}}`, "\"result\":{\n\"n\": 9007199254740993}",
		`"method":"tools/call","params":{"name":"count"}`, `"result":{"n":2}`,
		`"method":"tools/call","params":{"name":"tide","arguments":{"port":"Brinemouth"}}`, `"result":{}`,
		`"method":"tools/call","params":{"name":"tide","arguments":{"port":"Saltby"}}`, `"result":{}`))
	const count = `{"jsonrpc":"2.0","id":"x","method":"tools/call","params":{"name":"count","_meta":{"other":true}}}`
	steps := [][2]string{
		{`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2024-11-05"}}`, `"protocolVersion":"2024-11-05"`},
		{count, `{"jsonrpc":"2.0","id":"x","result":{"n":9007199254740993}}`}, {count, `"n":2`}, {count, `"n":2`},
		{`not JSON`, `-32700`},
		{`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"tide","arguments":{"port":"Saltbi"}}}`, `Saltby\"}}, which differs at /params/arguments/port`},
		{`{"jsonrpc":"2.0","id":2,"method":"prompts/list"}`, `-32601`},
	}
	var in, out strings.Builder
	for _, step := range steps {
		in.WriteString(step[0] + "\r\n")
	}
	server.ServeStdio(context.Background(), strings.NewReader(in.String()), &out)
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	for i, step := range steps {
		if len(lines) != len(steps) || !strings.Contains(lines[i], step[1]) {
			t.Fatalf("no %s in line %d of:\n%s", step[1], i+1, &out)
		}
	}
}

func TestEachHTTPSessionGetsTheRepliesFromTheStart(t *testing.T) {
	const count = `"method":"tools/call","params":{"name":"count"}`
	handler := mockOf(script(count, `"result":{"n":1}`, count, `"result":{"n":2}`)).Handler()
	send := func(method, session, members string) *httptest.ResponseRecorder {
		request, response := httptest.NewRequest(method, "/mcp", strings.NewReader(`{"jsonrpc":"2.0","id":1,`+members+`}`)), httptest.NewRecorder()
		request.Header.Set(transcript.SessionHeader, session)
		handler.ServeHTTP(response, request)
		return response
	}
	for range 2 {
		session := send(http.MethodPost, "", `"method":"initialize"`).Header().Get(transcript.SessionHeader)
		for _, want := range []string{`{"n":1}`, `{"n":2}`} {
			if got := send(http.MethodPost, session, count).Body.String(); !strings.Contains(got, want) {
				t.Errorf("got %s, want %s", got, want)
			}
		}
		send(http.MethodDelete, session, count)
		if status := send(http.MethodPost, session, count).Code; status != http.StatusNotFound {
			t.Errorf("a deleted session got %d", status)
		}
	}
}

func FuzzAnyTrafficIsReadAndMocked(f *testing.F) {
	f.Add(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"task":{}}}`, `{"id":1,"result":{"task":{"taskId":"t"}}}`)
	f.Add(`[{"id":1,"method":"initialize"},{"id":2,"method":"server/discover","params":7}]`, `[{"id":2,"result":{"supportedVersions":[1]}},{"id":1,"error":3}]`)
	f.Fuzz(func(t *testing.T, request, reply string) {
		recorded, err := recording.Read(transcript.All([]*transcript.Entry{{Transport: transcript.Stdio,
			Request: transcript.Request{Body: []byte(request)}, Response: &transcript.Response{Body: []byte(reply)}}}), "")
		if err != nil {
			return
		}
		var out strings.Builder
		mockOf(recorded).ServeStdio(context.Background(), strings.NewReader(request+"\n"+`{"id":1,"method":"x"}`), &out)
		for line := range strings.Lines(out.String()) {
			if _, err := rawjson.Parse([]byte(line), 0); err != nil {
				t.Errorf("the mock wrote %q: %v", line, err)
			}
		}
	})
}
