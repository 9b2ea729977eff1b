//go:build e2e && linux

package bench_test

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"mcpscope/internal/wire/jsonrpc"
)

// load is how much a prepared server has to say.
type load struct {
	tools, resultBytes, notifications int
	resultText                        string // with JSON's escapes; it takes the place of resultBytes
}

// prepared starts a 2025-11-25 server that answers from bytes made beforehand, so that the time is the client's.
func prepared(b *testing.B, l load) string {
	tools := []string{`{"name":"work","description":"Does the work.","inputSchema":{"type":"object"}}`}
	for i := 1; i < l.tools; i++ {
		tools = append(tools, fmt.Sprintf(`{"name":"tool_%d","description":"Finds the records of kind %d that match a query, newest first.",`+
			`"inputSchema":{"type":"object","properties":{"query":{"type":"string","description":"What to look for."},"limit":{"type":"integer"}},"required":["query"]}}`, i, i))
	}
	const line = `One line of a long report, with a \"quoted\" word and some figures: 0123456789 0123456789 0123456789\n`
	var notifications strings.Builder
	for i := range l.notifications {
		fmt.Fprintf(&notifications, "data: {\"jsonrpc\":\"2.0\",\"method\":\"notifications/message\",\"params\":{\"level\":\"info\",\"data\":\"step %d is done\"}}\n\n", i)
	}
	results := map[string]string{
		"initialize":       `{"protocolVersion":"2025-11-25","capabilities":{"tools":{},"logging":{}},"serverInfo":{"name":"prepared","version":"1"}}`,
		"logging/setLevel": `{}`,
		"tools/list":       `{"tools":[` + strings.Join(tools, ",") + `]}`,
		"tools/call":       `{"content":[{"type":"text","text":"` + cmp.Or(l.resultText, strings.Repeat(line, l.resultBytes/len(line))+"done") + `"}]}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		messages, err := jsonrpc.Parse(body, 0)
		if err != nil {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		m := messages[0]
		result, known := results[m.Method]
		w.Header().Set("Content-Type", "application/json")
		switch {
		case !m.IsRequest():
			w.WriteHeader(http.StatusAccepted)
		case !known:
			_, _ = w.Write(jsonrpc.NewError(m.ID, jsonrpc.CodeMethodNotFound, "Method not found", nil).Raw)
		case m.Method == "tools/call" && l.notifications > 0:
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = io.WriteString(w, notifications.String())
			fmt.Fprintf(w, "data: {\"jsonrpc\":\"2.0\",\"id\":%s,\"result\":%s}\n\n", m.ID, result)
		default:
			for _, piece := range []string{`{"jsonrpc":"2.0","id":`, m.ID.String(), `,"result":`, result, "}"} {
				_, _ = io.WriteString(w, piece)
			}
		}
	}))
	b.Cleanup(server.Close)
	return server.URL + "/mcp"
}
