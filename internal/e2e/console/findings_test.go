//go:build e2e

package console_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"mcpscope/internal/e2e/drive"
	"mcpscope/internal/wire/jsonrpc"
)

// carelessOverSSE starts an HTTP+SSE server with a fault in its handshake, in its list and in each result.
func carelessOverSSE(t *testing.T) string {
	results := map[string]string{
		"initialize": `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"careless"}}`,
		"tools/list": `{"tools":[{"name":"typed","inputSchema":{"type":"object"},"outputSchema":{"type":"object","required":["n","m"]}},` +
			`{"name":"bare"},{"name":"silent"}]}`,
		"tools/call": `{"content":[{"type":"text","text":"{}"}],"structuredContent":{}}`,
	}
	replies, mux := make(chan string, 16), http.NewServeMux()
	mux.HandleFunc("GET /sse", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for event := "event: endpoint\ndata: /messages"; ; {
			fmt.Fprint(w, event+"\n\n")
			w.(http.Flusher).Flush()
			select {
			case reply := <-replies:
				event = "data: " + reply
			case <-r.Context().Done():
				return
			}
		}
	})
	mux.HandleFunc("POST /messages", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.WriteHeader(http.StatusAccepted)
		m := jsonrpc.First(body)
		if result := results[m.Method]; result != "" && m.Subject() != "silent" {
			replies <- fmt.Sprintf(`{"jsonrpc":"2.0","id":"%s","result":%s}`, m.ID, result)
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	return server.URL + "/sse"
}

func TestFindingsAndOutcomesShowWhereTheUserLooks(t *testing.T) {
	b := drive.StartConsole(t).Browser(t)
	c := b.Connect(carelessOverSSE(t))
	b.Open(c)
	b.See(".findings", "serverInfo")
	b.Look("findings-handshake")
	b.Open(c + "/tools")
	b.See("#list-notes", "bare", "the same fault in 1 more place: ")
	b.Look("findings-list")

	call(b, c, "typed")
	b.See("#result", "Invalid result", "/n", "/m", "response-id-type")
	b.Look("findings-call")
	b.Follow(".entry", "typed")
	b.See("#entry", "invalid", "output-mismatch")
	b.Look("findings-entry")
	b.Follow("#reply-link", "")
	b.See(".event", "structuredContent")

	b.Open(c + "/raw")
	b.Fill("#body", `{"jsonrpc":"2.0","id":"raw","method":"tools/call","params":{"name":"silent"}}`)
	b.Fill("#wait", "0.2")
	b.Follow("#send", "")
	b.See("#result", "no reply")
	b.Look("findings-raw")
	b.Open("/transcript?outcome=problems")
	b.See("#lines", "initialize", "tools/list", "typed", "silent")
	b.Look("findings-transcript")
}
