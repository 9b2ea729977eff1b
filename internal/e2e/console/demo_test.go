//go:build e2e

// Package console_test uses the console in Chromium.
package console_test

import (
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"mcpscope/internal/e2e/drive"
	"mcpscope/internal/e2e/peer"
)

func openDemo(t *testing.T) (b *drive.Browser, connection string) {
	b = drive.StartConsole(t).Browser(t)
	b.Follow(".offer", "Try the demo server")
	return b, b.Connection()
}

func call(b *drive.Browser, connection, tool string, fields ...string) {
	b.T.Helper()
	b.Open(connection + "/tools?name=" + tool)
	for i := 0; i+1 < len(fields); i += 2 {
		b.Fill(drive.Field(fields[i]), fields[i+1])
	}
	b.Follow("#send", "")
}

func TestEveryPageLooksRight(t *testing.T) {
	t.Parallel()
	b := drive.StartConsole(t).Browser(t)
	if path := b.Path(); path != "/" {
		t.Errorf("the token stayed in the address: %s", path)
	}
	b.Look("home")
	b.Connect(peer.FreeAddress(t) + "/mcp")
	b.Look("failed")
	b.Open("/")
	b.Follow(".offer", "Try the demo server")
	c := b.Connection()
	b.Look("overview")
	b.Follow(".tabs a", "Tools")
	b.Look("tools")
	b.Follow(".item", "plan_voyage")
	b.Look("form")
	for _, tool := range []string{"postcard", "tide_table", "radio_mainland", "start_generator", "sign_guestbook", "compose_shanty"} {
		b.Open(c + "/tools?name=" + tool)
		b.Follow("#send", "")
		if b.Has("button", "Send anyway") {
			b.Follow("button", "Send anyway")
		}
		b.Look(tool)
		if b.Has("#cancel", "") {
			b.Follow("#cancel", "")
		}
	}
	b.Follow(".entry", "postcard")
	b.Look("entry")
	b.Open(c + "/resources")
	b.Follow(".item", "{")
	b.Look("resources")
	b.Open(c + "/prompts")
	b.Follow(".item", "")
	b.Fill(".editor textarea", "salt")
	b.Click(".suggestions button", "saltby")
	b.Until(`document.querySelector(".editor textarea").value === "saltby"`)
	b.Follow("#send", "")
	b.Look("prompts")
	b.Open(c + "/raw")
	b.Follow("#send", "")
	b.Look("raw")
	for _, path := range []string{c + "/logs", "/transcript", "/settings", "/sessions"} {
		b.Open(path)
		b.Look(path[strings.LastIndex(path, "/")+1:])
	}
	b.Keys("k", chromedp.KeyModifiers(kb.ModifierCtrl))
	b.Keys("tide")
	b.See("#palette [role=option]", "tide_table")
	b.Look("palette")
}

func TestFormSendsWhatWasTypedAndKeepsIt(t *testing.T) {
	b, c := openDemo(t)
	b.Open(c + "/tools?name=plan_voyage")
	b.Fill(drive.Field("vessel"), "000123")
	b.Fill(drive.Field("destination"), "saltby")
	b.Fill(drive.Field("pace"), "Easy (4 knots)")
	b.Fill(`[data-key=max_wind] select.state`, "null")
	b.Click("[data-key=equipment] label", "radar")
	b.Follow("[data-key=cargo] [data-verb=add]", "")
	b.Fill("[data-key=cargo] input[aria-label=Key]", "a.b")
	b.Fill("[data-key=cargo] input[inputmode]", "9007199254740993")
	b.Load(func() { b.Fill(drive.Field("contact"), "By radio") })
	b.Fill(drive.Field("channel"), "99")
	b.Follow("#send", "")
	b.See("[data-key=channel] .field-error", "88")
	b.See("button", "Send anyway")

	// The field with the fault has the focus, and one keystroke sends the form.
	b.Keys(kb.End + kb.Backspace)
	b.Load(func() { b.Keys(kb.Enter, chromedp.KeyModifiers(kb.ModifierCtrl)) })
	const want = `"arguments":{"vessel":"000123","destination":"saltby","pace":"easy","max_wind":null,"equipment":["radar"],` +
		`"cargo":{"a.b":9007199254740993},"contact":{"via":"radio","channel":9}}`
	if sent := b.Fetch(b.Path() + "/request"); !strings.Contains(sent, want) {
		t.Errorf("sent %s\nwant %s", sent, want)
	}
	if kept := b.Text(drive.Field("vessel")); kept != "000123" {
		t.Errorf("the form holds %q", kept)
	}

	b.Do(chromedp.Reload())
	b.See("#verdict", "Result")
	if calls := strings.Count(b.Fetch("/transcript.json?method=tools/call"), `"outcome"`); calls != 1 {
		t.Errorf("%d calls after a reload", calls)
	}
}

func TestKeyboardReachesEverything(t *testing.T) {
	b, _ := openDemo(t)
	b.Load(func() { b.Keys("gt") })
	b.Load(func() { b.Keys("j") })
	b.See("h1", "burn_logbook")
	b.Keys("?")
	b.See("#shortcuts[open]", "Ctrl Enter")
	b.Keys(kb.Escape)
	b.Keys("k", chromedp.KeyModifiers(kb.ModifierCtrl))
	b.Load(func() { b.Keys("weather" + kb.Enter) })
	b.See("h1", "weather_report")
}

func TestPagesWorkWithoutScript(t *testing.T) {
	console := drive.StartConsole(t)
	b := console.Browser(t)
	if _, err := chromedp.Call(b.Ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true}); err != nil {
		t.Fatal(err)
	}
	b.Open("/")
	b.Do(chromedp.Click(chromedp.CSS(".offer")))
	b.See("#revision", "2026-07-28")
	b.Open(b.Connection() + "/tools?name=polish_lens")
	b.Fill(drive.Field("seconds"), "1.5")
	b.Do(chromedp.Click(chromedp.CSS("#send")))
	b.See("#progress")
	b.See("#verdict", "Result")
}

func TestBrowsersAreApartAndAServersMarkupIsText(t *testing.T) {
	console := drive.StartConsole(t)
	first, second := console.Browser(t), console.Browser(t)
	first.Follow(".offer", "Try the demo server")
	c := first.Connection()
	const markup = `<img src=x onerror="window.ran=1"><script>window.ran=1</script></pre></textarea>`
	call(first, c, "echo", "message", markup)
	first.See("#content pre", markup)
	if drive.Eval[bool](first, `!!window.ran || !!document.querySelector("img[src=x]")`) || first.Text(drive.Field("message")) != markup {
		t.Error("the markup did not stay text")
	}
	callPage := first.Path()
	first.Follow(".entry.marked", "")

	for _, path := range []string{c, callPage, first.Path()} {
		second.Open(path)
		second.See("h2", "Not found")
	}
	if seen := second.Fetch("/transcript.har") + second.Fetch("/") + second.Fetch("/transcript"); strings.Contains(seen, "Gull Rock") || strings.Contains(seen, "onerror") {
		t.Error("the second browser sees the first one's traffic")
	}
}
