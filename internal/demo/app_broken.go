package demo

import (
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// appBreak is one way to break the demo's app.
type appBreak struct {
	code, tool, about string // code is that of the finding which names the fault
	apply             func(*lampApp)
}

// replacing returns the change of one text in the app's HTML.
func replacing(old, replacement string) func(*lampApp) {
	return func(a *lampApp) { a.html = strings.Replace(a.html, old, replacement, 1) }
}

func appBreaks() []appBreak {
	const start, head = "\nconnect();", "</head>"
	return []appBreak{
		{"app-not-initialized", "never_connects", "It never calls its own connect().", replacing(start, "")},
		{"app-script-error", "script_throws", "Its script uses an element that does not exist.", replacing(`onClick("tell"`, `onClick("tel"`)},
		{"app-resource-missing", "wrong_uri", "Its tool names a resource that does not exist.", func(a *lampApp) {
			a.toolMeta = uiMeta("resourceUri", strings.TrimSuffix(a.uri, "l"))
		}},
		{"app-mime-type", "wrong_mime_type", "Its resource is plain text/html.", func(a *lampApp) { a.mimeType = "text/html" }},
		{"app-meta-misplaced", "meta_misplaced", "Its resourceUri is not inside _meta.ui.", func(a *lampApp) { a.toolMeta = mcp.Meta{"resourceUri": a.uri} }},
		{"app-height-zero", "height_zero", "All of its content has position: absolute.", replacing("main { ", "main { position: absolute; ")},
		{"app-other-host", "chatgpt_only", "It reads its result from window.openai.", func(a *lampApp) {
			page, _, _ := strings.Cut(a.html, "async function connect")
			a.html = page + "showResult({ structuredContent: window.openai.toolOutput });\n</script>\n</body>\n</html>\n"
		}},
		{"app-load-blocked", "undeclared_origin", "It loads a style sheet and data from origins that it has not declared.", func(a *lampApp) {
			replacing(head, `<link rel="stylesheet" href="https://cdn.example.com/lamp.css">`+head)(a)
			replacing(start, start+`fetch("https://api.example.com/weather").catch(() => {});`)(a)
		}},
		{"app-relative-url", "not_bundled", "Its script is a file beside the HTML.", func(a *lampApp) {
			page, _, _ := strings.Cut(a.html, "<script>")
			a.html = page + `<script type="module" src="/assets/index.js"></script></body></html>`
		}},
		{"app-csp-invalid", "policy_injected", "An entry of its policy holds a second directive.", func(a *lampApp) {
			a.resourceMeta = uiMeta("csp", map[string][]string{"resourceDomains": {"https://cdn.example.com; connect-src *"}})
		}},
		{"app-message-malformed", "posts_strings", "It posts its messages as strings of JSON.",
			replacing(`{ jsonrpc: "2.0", ...message }`, `JSON.stringify({ jsonrpc: "2.0", ...message })`)},
		{"app-message-limit", "endless_messages", "It sends log messages without end.",
			replacing(start, start+`setInterval(() => { for (let i = 0; i < 100; i++) post({ method: "notifications/message", params: { level: "debug", data: "Still here" } }); }, 10);`)},
	}
}

// AppBreaks returns the codes that NewBrokenServer takes.
func AppBreaks() (codes []string) {
	for _, b := range appBreaks() {
		codes = append(codes, b.code)
	}
	return codes
}

// NewBrokenServer returns a demo server whose app has the fault that a finding's code names.
func NewBrokenServer(code string) (*mcp.Server, error) {
	for _, b := range appBreaks() {
		if b.code == code {
			a := workingLampApp()
			b.apply(a)
			return newServer(a), nil
		}
	}
	return nil, fmt.Errorf("the demo's app cannot break %q; it can break %s", code, strings.Join(AppBreaks(), ", "))
}

// NewAppsServer returns a server that has only the demo's app, and a tool for each of its broken variants.
func NewAppsServer() *mcp.Server {
	l := newLighthouse("mcpscope-demo-apps", "Lamp apps", "Call show_lamp to see an MCP App that works. Each other tool has an app with one fault, and its result's page names the cause.")
	l.addApp(workingLampApp())
	l.addLampSwitch()
	for _, b := range appBreaks() {
		a := newLampApp(b.tool, "ui://lighthouse/"+strings.ReplaceAll(b.tool, "_", "-")+".html")
		a.description = "A broken app. " + b.about
		b.apply(a)
		l.addApp(a)
	}
	return l.server
}
