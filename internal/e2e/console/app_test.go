//go:build e2e

package console_test

import (
	"path/filepath"
	"strings"
	"testing"

	"mcpscope/internal/demo"
	"mcpscope/internal/e2e/drive"
	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/target"
)

// brightness is the script for how light the text of an app is, from 0 to 255.
const brightness = `Number(getComputedStyle(document.querySelector("h1, p, h2, button")).color.match(/[\d.]+/g)[1])`

func control(name string) string { return "#app-controls [name=" + name + "]" }

func followsTheTheme(b, app *drive.Browser) {
	b.T.Helper()
	b.Fill(control("theme"), "dark")
	app.Until(brightness + " > 150")
	b.Fill(control("theme"), "light")
	app.Until(brightness + " < 120")
}

func TestThePublishedExampleAppsWork(t *testing.T) {
	t.Parallel()
	browser := drive.StartConsole(t).Browser(t)
	getsTheTime := func(b, app *drive.Browser) {
		app.See("code", "Z")
		before := app.Text("code")
		app.Click("button", "Get Server Time")
		b.Click(".app-ask button", "Allow once")
		app.Until(`(text => text.endsWith("Z") && text !== ` + drive.Quote(before) + `)(document.querySelector("code").textContent)`)
		app.Click("button", "Send Message")
		b.See("#app-chat", "This is message text.")
		app.Click("button", "Send Log")
		b.See("#app-console", "This is log text.")
	}
	for _, example := range []struct {
		name, tool string
		use        func(b, app *drive.Browser)
	}{
		{"basic-vanillajs", "get-time", getsTheTime},
		{"basic-react", "get-time", getsTheTime},
		{"budget-allocator", "get-budget-data", func(b, app *drive.Browser) {
			app.See("body", "Marketing", "25.0%") // it calls no tool, and reports only its size
			b.See("#entries", "size-changed")
		}},
		{"system-monitor", "get-system-info", func(b, app *drive.Browser) {
			app.See("body", "linux")
			b.Click(".app-ask button", "Allow for this app")
			app.Until(`/\d+%/.test(document.querySelector("#memory-percent").textContent)`)
		}},
		{"debug", "debug-tool", func(b, app *drive.Browser) {
			app.See("body", "ontoolinput", "ontoolresult")
			b.Click(".app-ask button", "Allow for this app")
			app.Click("#update-context-text-btn", "")
			b.See("#app-model-context")
		}},
	} {
		t.Run(example.name, func(t *testing.T) {
			b := browser.In(t)
			command := []string{peer.Program(t, "node"), filepath.Join(peer.Modules(t), "@modelcontextprotocol", "server-"+example.name, "dist", "index.js"), "--stdio"}
			if example.name == "debug" {
				command = append(command, "--log-file="+t.TempDir()+"/log")
			}
			call(b, b.Connect(target.Join(command)), example.tool)
			app := b.App()
			example.use(b, app)
			followsTheTheme(b, app)
			b.See("#app-state .badge.good", "running")
			b.Until(`document.querySelector("#app-stage iframe").offsetHeight > 300`)
		})
	}
}

func openAppsDemo(t *testing.T) (b *drive.Browser, connection string) {
	b = drive.StartConsole(t).Browser(t)
	b.Follow(".offer", "Run an MCP App")
	return b, b.Connection()
}

func TestAnAppGoesThroughItsWholeLife(t *testing.T) {
	t.Parallel()
	b, c := openAppsDemo(t)
	call(b, c, "show_lamp", "keeper", "the cat")
	b.See(".item[aria-current] .badge", "app")
	app := b.App()
	app.See("#reading", "the cat")
	b.See("#content", "the cat")

	app.Click("#switch", "")
	b.See(".app-ask", "switch_lamp", "not marked read-only")
	b.Until(`!document.querySelector("[data-new]")`)
	b.Look("app")
	b.Click(".app-ask button", "Deny")
	app.See("#note", "did not allow")
	app.Click("#switch", "")
	b.Click(".app-ask button", "Allow for this app")
	app.See("#state", "is out")
	b.See("#app-model-context", "false")
	app.Click("#link", "")
	b.See(`.app-ask a[target=_blank][rel~=noopener]`)
	b.Click(".app-ask button", "Deny")

	followsTheTheme(b, app)
	b.Fill(control("locale"), "ja_JP")
	b.Fill(control("timeZone"), "asia/tokyo")
	b.Fill(control("platform"), "mobile")
	b.Fill(control("width"), "320")
	app.Until(`context.locale === "ja-JP" && context.timeZone === "Asia/Tokyo" && context.deviceCapabilities.touch && context.containerDimensions.width === 320 && innerWidth === 320`)
	b.Fill(control("width"), "")
	b.Fill(control("mode"), "fullscreen")
	app.Until(`context.displayMode === "fullscreen" && innerWidth === 1440 && context.containerDimensions.height === innerHeight`)
	b.Click("#app-inline", "")
	app.Until(`context.displayMode === "inline" && innerHeight === document.body.offsetHeight`)

	b.Fill(control("delivery"), "cancelled")
	b.See("#entries", "ui/resource-teardown", "tool-cancelled")
	b.App().See("#note", "cancelled")
	b.Fill(control("delivery"), "streamed")
	b.See("#entries", "tool-input-partial")
	b.App().See("#reading", "the cat")

	// A restart and a new page both tell the app first. What the user has allowed holds for the next call.
	const answeredTeardowns = `fetch("/transcript.json?method=ui/resource-teardown&outcome=ok").then(r => r.json()).then(t => t.entries.length)`
	old := b.Path()
	b.Click("#restart", "")
	b.Until(`location.pathname !== ` + drive.Quote(old) + ` && document.querySelector("#app-panel")?.dataset.start.startsWith(location.pathname)`)
	b.App().See("#state", "is out")
	b.Follow("#send", "")
	if n := drive.Eval[int](b, answeredTeardowns); n != 4 {
		t.Errorf("%d teardowns were answered", n)
	}
	app = b.App()
	app.Click("#switch", "Light it")
	app.See("#state", "is lit")

	b.Open(old)
	app = b.App()
	app.See("#state", "is lit")
	app.Click("#refresh", "")
	b.See(".app-ask", "show_lamp", "earlier call")
}

func TestEachBrokenAppGetsItsCause(t *testing.T) {
	t.Parallel()
	b, c := openAppsDemo(t)
	causes := map[string]string{"never_connects": "app-not-initialized", "script_throws": "app-script-error", "wrong_uri": "app-resource-missing",
		"wrong_mime_type": "app-mime-type", "meta_misplaced": "app-meta-misplaced", "height_zero": "app-height-zero", "chatgpt_only": "app-other-host",
		"undeclared_origin": "app-load-blocked", "not_bundled": "app-relative-url", "policy_injected": "app-csp-invalid",
		"posts_strings": "app-message-malformed", "endless_messages": "app-message-limit"}
	if len(causes) != len(demo.AppBreaks()) {
		t.Errorf("the demo can break %s", strings.Join(demo.AppBreaks(), ", "))
	}
	for tool, code := range causes {
		call(b, c, tool)
		b.See("#app .finding:first-child[data-code=" + code + "]")
		switch tool {
		case "script_throws":
			b.See("#app .finding", "app.html, line 85")
		case "undeclared_origin":
			b.See("#app .finding", `"resourceDomains": ["https://cdn.example.com"]`, `"connectDomains": ["https://api.example.com"]`)
			b.Look("broken-app")
		}
	}
}
