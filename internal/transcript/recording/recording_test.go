package recording_test

import (
	"errors"
	"os"
	"slices"
	"testing"

	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/har"
	"mcpscope/internal/transcript/recording"
	"mcpscope/internal/wire/limit"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestABrowsersFileIsReadOneServerAtATime(t *testing.T) {
	read := func(name, from string) (*recording.Recording, error) {
		file := must(os.Open("../har/testdata/" + name + ".har"))
		defer file.Close()
		return recording.Read(har.NewReader(file, limit.Limits{}).Entries(), from)
	}
	busiest := must(read("chrome", ""))
	if busiest.Server != "https://mcp.example/mcp" || !slices.Equal(busiest.Others, []string{"https://old.example"}) || busiest.Handshake.Revision != "2025-03-26" {
		t.Errorf("%+v", busiest)
	}
	if other := must(read("chrome", "old.")); len(other.Calls) != 1 || other.Calls[0].Method != "ping" {
		t.Errorf("%+v", other)
	}
	if _, err := read("firefox", ""); !errors.Is(err, recording.ErrNoTraffic) {
		t.Errorf("a file with only OAuth: %v", err)
	}
}

func TestHandshakesChecksAndRefusalsAreNotCalls(t *testing.T) {
	post := func(purpose transcript.Purpose, status int, request, result string) *transcript.Entry {
		return &transcript.Entry{Transport: transcript.HTTP, Purpose: purpose,
			Request:  transcript.Request{URL: "http://host/mcp", Body: []byte(`{"jsonrpc":"2.0","id":1,` + request + `}`)},
			Response: &transcript.Response{Status: status, Body: []byte(`{"jsonrpc":"2.0","id":1,"result":` + result + `}`)}}
	}
	r := must(recording.Read(transcript.All([]*transcript.Entry{
		post(transcript.Probe, 200, `"method":"server/discover"`, `{}`),
		post("", 200, `"method":"initialize","params":{"clientInfo":{"name":"c"}}`, `{"protocolVersion":"2025-06-18","serverInfo":{"name":"s"}}`),
		post(transcript.Check, 200, `"method":"prompts/list"`, `{}`),
		post("", 401, `"method":"tools/list"`, `1`),
		post("", 200, `"method":"tools/list"`, `2`),
	}), ""))
	if len(r.Calls) != 1 || r.Calls[0].Result.String() != "2" {
		t.Errorf("%+v", r.Calls)
	}
	h := r.Handshake
	if h.Stateless || h.Revision != "2025-06-18" || h.ClientInfo.Get("name").Text() != "c" || h.ServerInfo.Get("name").Text() != "s" {
		t.Errorf("%+v", h)
	}
}
