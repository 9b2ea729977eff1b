//go:build e2e

package console_test

import (
	"context"
	"net/http/httptest"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpscope/internal/demo"
	"mcpscope/internal/e2e/drive"
)

// addApp gives a server a tool with an app. The tool "slow" runs until it is cancelled.
func addApp(server *mcp.Server, name, html string, meta mcp.Meta) {
	uri := "ui://" + name
	server.AddTool(&mcp.Tool{Name: name, InputSchema: map[string]string{"type": "object"}, Meta: mcp.Meta{"ui": map[string]string{"resourceUri": uri}}},
		func(ctx context.Context, _ *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			if name == "slow" {
				<-ctx.Done()
			}
			return &mcp.CallToolResult{}, nil
		})
	server.AddResource(&mcp.Resource{URI: uri, Name: name}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: uri, MIMEType: "text/html;profile=mcp-app", Meta: meta, Text: html}}}, nil
	})
}

// plainApp initializes, and lists the methods that it gets.
const plainApp = `<!DOCTYPE html><input><pre></pre><script>
const post = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
addEventListener("message", ({ data }) => {
  if (data.result) post({ method: "ui/notifications/initialized" });
  else if (data.id) post({ id: data.id, result: {} });
  document.querySelector("pre").append(data.method + "\n");
});
post({ id: 1, method: "ui/initialize", params: { protocolVersion: "2026-01-26", appInfo: { name: "a", version: "1" }, appCapabilities: {} } });
</script>`

func TestTheConsoleStaysInControlOfAnApp(t *testing.T) {
	t.Parallel()
	server := mcp.NewServer(&mcp.Implementation{Name: "apps", Version: "1"}, nil)
	addApp(server, "plain", plainApp, nil)
	addApp(server, "slow", plainApp, nil)
	endpoint := httptest.NewServer(demo.HandlerFor(server))
	t.Cleanup(func() { endpoint.CloseClientConnections(); endpoint.Close() })
	b := drive.StartConsole(t).Browser(t)
	c := b.Connect(endpoint.URL + "/mcp")
	open := func(tool string) *drive.Browser {
		call(b, c, tool)
		app := b.App()
		app.See("pre", "tool-input")
		return app
	}
	run := func(app *drive.Browser, script string) { drive.Eval[bool](app, "!!setTimeout(() => {"+script+"}, 50)") }

	// The app that got the input gets the cancellation too.
	app := open("slow")
	b.Click("#cancel", "")
	app.See("pre", "tool-cancelled")

	// This value is small, and its JSON has 2^40 numbers.
	run(app, `let a = [1]; for (let i = 0; i < 40; i++) a = [a, a]; post({ id: 2, method: "ping", params: { a } })`)
	b.See("#app .finding", "limits.app_message_bytes")
	run(app, `const a = {}; a.a = a; post(a)`)
	b.See("#app .finding", "no form in JSON")

	b.Do(chromedp.Click(control("locale")))
	run(app, `setInterval(() => { focus(); document.querySelector("input").focus(); }, 30)`)
	b.See("#app-notes", "kept taking the keyboard")
	b.Until(`document.activeElement.name === "locale"`)

	run(open("plain"), `for (;;);`)
	b.See("#app .finding[data-code=app-unresponsive]")
	b.Click("#app-stop", "")
	b.See("#app-state", "stopped")
}
