package web_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"mcpscope/internal/wire/jsonrpc"
)

func TestAdviceToReconnectHasItsButton(t *testing.T) {
	for _, status := range []int{http.StatusOK, http.StatusBadRequest} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			messages, err := jsonrpc.Parse(body, 0)
			if err != nil || !messages[0].ID.Exists() {
				w.WriteHeader(map[bool]int{true: http.StatusAccepted, false: http.StatusMethodNotAllowed}[err == nil])
				return
			}
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Mcp-Session-Id", "one")
			ending := `"result":{"protocolVersion":"2025-06-18","serverInfo":{"name":"s","version":"1"},"capabilities":{"tools":{}},"tools":[]}`
			if messages[0].Method == "tools/call" {
				w.WriteHeader(status)
				ending = `"error":{"code":-32000,"message":"Bad Request: No valid session ID provided"}`
			}
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, messages[0].ID, ending)
		}))
		t.Cleanup(server.Close)
		b := start(t, "").browser()
		p := b.call(b.connect("target", server.URL, "protocol", "2025-06-18", "repairs", "off"), "any", "")
		advised := regexp.MustCompile(`: reconnect\.|Connect again\.`).MatchString(p.text())
		if !advised || !strings.Contains(p.html, ">Reconnect</button>") {
			t.Errorf("HTTP %d: the advice or its button is missing:\n%s", status, p.text())
		}
	}
}
