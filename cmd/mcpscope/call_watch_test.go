//go:build unix

package main

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpscope/internal/e2e/peer"
)

func saveFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// shellServer has one tool, which runs a command and then gives a total.
func shellServer(required, command, total string) string {
	return `while read -r line; do
id=${line#*'"id":'}; id=${id%%[,\}]*}
reply() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
case $line in
*'"initialize"'*) reply '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"shop","version":"1"}}';;
*tools/list*) reply '{"tools":[{"name":"price","inputSchema":{"type":"object","properties":{"item":{"type":"string"}},"required":[` + required + `]}}]}';;
*tools/call*) ` + command + `; reply '{"content":[{"type":"text","text":"{\"total\":` + total + `}"}],"structuredContent":{"total":` + total + `}}';;
esac
done`
}

func TestWatchShowsTheOutcomeOfEachSave(t *testing.T) {
	folder := t.TempDir()
	source, har := filepath.Join(folder, "server.sh"), filepath.Join(folder, "run.json")
	saveFile(t, source, shellServer("", ":", "20"))
	p := startTypist(t, plain(), "call", "--command", "sh "+source, "--protocol", "2025-06-18", `price(item: "tea")`, "--watch", folder, "--har", har)
	p.press("", `#1 · first call.*\{"total":20\}.*not marked read-only.*\[y/N\] `)
	p.press("y\r", "Waiting for a save")

	saveFile(t, source, shellServer(`"item"`, ":", "24"))
	p.press("", `#2 · \S+server.sh changed.*\{"total":24\}\r\nChanged in the result:\r\n  /structuredContent/total  20 → 24\r\n`+
		`Changed in the tool:\r\n[^\n]*item[^\n]*breaks callers`)
	saveFile(t, source, "echo 'no module named shop' >&2; exit 1")
	p.press("", "#3 .*mcpscope: .*no module named shop")

	hanging := shellServer(`"item"`, `trap '' TERM; echo "pid $$" >&2; sleep 1000`, "0")
	saveFile(t, source, hanging)
	first, _ := strconv.Atoi(p.press("", `#4 .*stderr pid (\d+)\r`)[1])
	saveFile(t, source, shellServer(`"item"`, ":", "24"))
	p.press("", `#5 .*\{"total":24\}\r\nThe result is the same as before`)
	p.press("\r", `#6 · Enter.*The result is the same as before`)
	saveFile(t, source, hanging)
	second, _ := strconv.Atoi(p.press("", `#7 .*stderr pid (\d+)\r`)[1])
	p.press("\x03", "")
	p.exits(exitInterrupted)
	if syscall.Kill(first, 0) == nil || syscall.Kill(second, 0) == nil {
		t.Error("a server is still running")
	}
	recorded, _ := os.ReadFile(har)
	if !json.Valid(recorded) || !strings.Contains(string(recorded), `total\":20`) || !strings.Contains(string(recorded), `total\":24`) {
		t.Errorf("--har lacks a call:\n%s", recorded)
	}
}

// serveVersion serves a read-only tool at an address, until the function that it returns is called.
func serveVersion(t *testing.T, address, version string) (stop func()) {
	server := sdk.NewServer(&sdk.Implementation{Name: "shop", Version: "1"}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: "version", Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true}},
		func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, any, error) {
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: version + "\x1b[2J"}}}, nil, nil
		})
	listener, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	web := &http.Server{Handler: sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil)}
	go func() { _ = web.Serve(listener) }()
	stop = func() { web.Close() }
	t.Cleanup(stop)
	return stop
}

func TestWatchCallsAnHTTPServerWhenItIsBack(t *testing.T) {
	folder, address := t.TempDir(), peer.FreeAddress(t)
	p := startTypist(t, plain(), "call", "--url", "http://"+address, "version()", "--watch", folder, "--jq", ".content[0].text")
	p.press("", "Waiting for the server to answer again")
	stop := serveVersion(t, address, "old")
	p.press("", "the server is back.*\r\nold")
	saveFile(t, filepath.Join(folder, "main.go"), "package main")
	p.press("", "main.go changed.*The result is the same as before")
	stop()
	serveVersion(t, address, "new")
	p.press("", `the server is back.*\r\nnew.*"old.*→ "new`)
	if strings.Contains(p.screen.String(), "\x1b[2J") {
		t.Errorf("the server's escape sequence reached the terminal: %q", p.screen)
	}
}
