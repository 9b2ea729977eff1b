//go:build e2e

// Command floor is the least that a Go program must do to call a tool over Streamable HTTP: the handshake, the call,
// and printing the result. It checks nothing else, and reads no stream.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strings"
)

func main() {
	address, tool := os.Args[1], os.Args[2]
	session, _ := post(address, "", `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"floor","version":"1"}}}`)
	post(address, session, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	_, body := post(address, session, fmt.Sprintf(`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":%q,"arguments":{}}}`, tool))
	var reply struct{ Result json.RawMessage }
	if err := json.Unmarshal(body, &reply); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n", reply.Result)
}

func post(address, session, message string) (newSession string, body []byte) {
	req, err := http.NewRequest(http.MethodPost, address, strings.NewReader(message))
	if err != nil {
		log.Fatal(err)
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/event-stream")
	if session != "" {
		req.Header.Set("Mcp-Session-Id", session)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		log.Fatal(err)
	}
	defer resp.Body.Close()
	body, err = io.ReadAll(resp.Body)
	if err != nil {
		log.Fatal(err)
	}
	return resp.Header.Get("Mcp-Session-Id"), body
}
