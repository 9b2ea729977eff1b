package traffic_test

import (
	"path/filepath"
	"strings"
	"testing"

	"mcpscope/internal/console/traffic"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
)

func TestAStoredCallWithAFloodHasItsReplyAndCountsAllNotifications(t *testing.T) {
	s := must(store.Open(filepath.Join(t.TempDir(), store.FileName), store.Options{}))
	defer s.Close()
	e := &transcript.Entry{ID: "entry", Call: "call", Owner: "owner", Source: transcript.Live, Connection: "c", Transport: transcript.HTTP, Revision: "2025-11-25",
		Method: "resources/read", Outcome: transcript.OK, Response: &transcript.Response{Status: 200},
		Request: transcript.Request{Method: "POST", URL: "http://127.0.0.1/mcp", Body: []byte(`{"jsonrpc":"2.0","id":1,"method":"resources/read"}`)}}
	s.Put(e)
	for range 20 {
		s.Append(e, transcript.Event{Raw: []byte(`data: {"method":"notifications/message","params":{"data":"` + strings.Repeat("n", 300<<10) + "\"}}\n\n")})
	}
	s.Append(e, transcript.Event{Raw: []byte(`data: {"id":1,"result":{"contents":[]}}` + "\n\n")})
	if err := s.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
	result := must(traffic.NewReader(s, store.Scope{Owner: "owner"}, "c").Call(t.Context(), "call")).Result
	if result.Value.String() != `{"contents":[]}` || result.ExtraCount != 20 || len(result.Extra) != 3 {
		t.Errorf("the result is %s, with %d of %d notifications", result.Value, len(result.Extra), result.ExtraCount)
	}
}

func TestTheBeginningHoldsFewEntriesAndNoLargeBody(t *testing.T) {
	s := must(store.Open(filepath.Join(t.TempDir(), store.FileName), store.Options{}))
	defer s.Close()
	for range 30 {
		s.Put(&transcript.Entry{ID: transcript.NewID(), Owner: "owner", Source: transcript.Live, Connection: "c", Transport: transcript.Stdio, Method: "ping",
			Outcome: transcript.OK, Request: transcript.Request{URL: "server", Body: []byte(`{"jsonrpc":"2.0","id":1,"method":"ping"}`)},
			Response: &transcript.Response{Body: []byte(`{"jsonrpc":"2.0","id":1,"result":{"a":"` + strings.Repeat("n", 100<<10) + `"}}`)}})
	}
	if err := s.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
	entries := must(traffic.NewReader(s, store.Scope{Owner: "owner"}, "c").Beginning(t.Context()))
	if len(entries) != 20 || len(entries[0].Response.Body) > 16<<10 {
		t.Errorf("%d entries, the first with %d bytes", len(entries), len(entries[0].Response.Body))
	}
}
