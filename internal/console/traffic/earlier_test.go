package traffic_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"mcpscope/internal/console/traffic"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
)

func TestEarlierCallsFindTheirRepliesOnALongStreamWithoutHoldingIt(t *testing.T) {
	s := must(store.Open(filepath.Join(t.TempDir(), store.FileName), store.Options{}))
	t.Cleanup(func() { s.Close() })
	began := time.Unix(1_700_000_000, 0)
	stream := &transcript.Entry{ID: "stream", Source: transcript.Live, Owner: "owner", Connection: "c", Transport: transcript.SSE, Started: began, Outcome: transcript.OK,
		Request: transcript.Request{Method: http.MethodGet, URL: "http://server.test/sse"}, Response: &transcript.Response{Status: http.StatusOK}}
	s.Put(stream)
	s.Append(stream, transcript.Event{Raw: []byte("event: endpoint\ndata: /messages\n\n")})
	notification := []byte(`data: {"jsonrpc":"2.0","method":"notifications/message","params":{"data":"` + strings.Repeat("x", 64<<10) + `"}}` + "\n\n")
	for i, reply := range []string{`"result":{"content":[]}`, `"error":{"code":-32602,"message":"no"}`} {
		at := time.Duration(i+1) * time.Second
		s.Put(&transcript.Entry{ID: fmt.Sprint("post", i), Call: fmt.Sprint("call", i), Source: transcript.Live, Owner: "owner", Connection: "c", Transport: transcript.SSE,
			Started: began.Add(at), Method: "tools/call", Name: "echo", Outcome: transcript.OK, Response: &transcript.Response{Status: http.StatusAccepted},
			Request: transcript.Request{Method: http.MethodPost, URL: "http://server.test/messages",
				Body: fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"echo"}}`, i)}})
		for range 100 {
			s.Append(stream, transcript.Event{At: at + 1, Raw: notification})
		}
		s.Append(stream, transcript.Event{At: at + 2, Raw: fmt.Appendf(nil, `data: {"jsonrpc":"2.0","id":%d,%s}`+"\n\n", i, reply)})
	}
	if err := s.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
	reader := traffic.NewReader(s, store.Scope{Owner: "owner"}, "c")
	found := must(reader.EarlierCalls(t.Context(), traffic.Earlier{Method: "tools/call", Key: "echo", Limit: 8}))
	if len(found) != 2 || mcp.EndingOf(found[0].Result, found[0].Err).Outcome() != transcript.RPCError || !found[1].Result.Value.Exists() {
		t.Fatalf("got %+v", found)
	}
	held := 0
	for _, e := range must(reader.SharedStreams(t.Context())) {
		held += len(e.ResponseBytes())
	}
	if held == 0 || held > 1<<20 {
		t.Errorf("of a stream of 13 MB, %d bytes are held", held)
	}
}
