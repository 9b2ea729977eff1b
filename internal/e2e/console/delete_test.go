//go:build e2e

package console_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"mcpscope/internal/e2e/drive"
	"mcpscope/internal/e2e/peer"
)

// typeAndPress types into a field and presses a button in the same moment, before the page can follow the typing.
func typeAndPress(b *drive.Browser, field, text, button string) {
	b.T.Helper()
	b.Load(func() {
		drive.Eval[bool](b, `(field => {
			field.value = `+drive.Quote(text)+`;
			field.dispatchEvent(new Event("input", {bubbles: true}));
			const button = [...document.querySelectorAll("button")].find(b => b.textContent.includes(`+drive.Quote(button)+`));
			setTimeout(() => button.click());
			return true;
		})(document.querySelector(`+drive.Quote(field)+`))`)
	})
}

// postFromPage sends a form with the browser's session, and leaves the page as it is.
func postFromPage(b *drive.Browser, path, form string) {
	b.T.Helper()
	drive.Eval[bool](b, `fetch(`+drive.Quote(b.Base+path)+`, {method: "POST", body: new URLSearchParams(`+drive.Quote(form)+`)}).then(r => r.ok)`)
}

// secondTab opens another tab of the same browser.
func secondTab(b *drive.Browser) *drive.Browser {
	ctx, stop := chromedp.NewContext(b.Ctx)
	b.T.Cleanup(stop)
	if err := chromedp.Do(ctx, chromedp.EmulateViewport(1440, 900)); err != nil {
		b.T.Fatal(err)
	}
	return &drive.Browser{T: b.T, Ctx: ctx, Base: b.Base}
}

func allowScript(b *drive.Browser, allow bool) {
	if _, err := chromedp.Call(b.Ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: !allow}); err != nil {
		b.T.Fatal(err)
	}
}

func TestNothingIsLost(t *testing.T) {
	t.Parallel()
	console := drive.StartConsole(t)
	b := console.Browser(t)
	b.Follow(".offer", "Try the demo server")
	c := b.Connection()
	for _, message := range []string{"apple one", "apple two", "pear"} {
		call(b, c, "echo", "message", message)
	}
	postFromPage(b, b.Path()+"/save", "name=The pear")
	recording := drive.Eval[string](b, `fetch("/transcript.har").then(r => r.text()).then(body => fetch("/recordings?name=monday.har", {method: "POST", body})).then(r => new URL(r.url).pathname)`)

	t.Run("Clear takes the filter as it is typed", func(t *testing.T) {
		b := b.In(t)
		b.Open("/transcript?q=pear")
		b.Fill("[name=q]", "apple t")
		b.Load(func() { b.Keys(kb.Enter) })
		b.See("h1", "Transcript")
		typeAndPress(b, "[name=q]", "apple", "Clear")
		b.See("#confirmation", "Delete 2 exchanges?", "text: apple", "These recordings stay", "monday.har")
		b.Look("clear")
		postFromPage(b, c+"/tools/call", `name=echo&arguments={"message":"apple three"}`)
		b.Follow("#confirmation button", "Delete 2 exchanges")
		b.See("[role=status]", "Deleted: 2.")
		left := b.Fetch("/transcript.json?source=live")
		if strings.Contains(left, "apple one") || strings.Contains(left, "apple two") || !strings.Contains(left, "apple three") || !strings.Contains(left, "pear") {
			t.Errorf("the wrong entries are left: %.3000s", left)
		}
	})

	t.Run("the log keeps its filter", func(t *testing.T) {
		b := b.In(t)
		call(b, c, "radio_mainland")
		b.Open(c + "/logs")
		b.Fill("[name=q]", "lamp")
		b.Until(`location.search.includes("q=lamp")`)
		b.Load(func() { b.Fill("#log-level", "warning") })
		if q, level := b.Text("[name=q]"), b.Text("#log-level"); q != "lamp" || level != "warning" {
			t.Errorf("the filter is %q, and the level %q", q, level)
		}
		typeAndPress(b, "[name=q]", "fog", "Clear")
		b.See("#confirmation", "from the log?")
		b.Look("clear-logs")
		b.Follow("#confirmation a", "")
		if q := b.Text("[name=q]"); q != "fog" {
			t.Errorf("the filter is %q", q)
		}
	})

	t.Run("two tabs save their own settings", func(t *testing.T) {
		b := b.In(t)
		b.Open("/settings")
		other := secondTab(b)
		other.Open("/settings")
		other.Fill("[name=headers]", "X-Tenant: a\nX-Region: b")
		other.Follow("button", "Save")
		other.See(".unused", "headers has no effect")
		other.Look("settings")
		other.Open("about:blank")
		b.Click("summary", "Limits")
		b.Fill(`[name="limits.redirects"]`, "3")
		b.Follow("button", "Save")
		b.See("[role=status]", "Saved.")
		if headers, redirects := b.Text("[name=headers]"), b.Text(`[name="limits.redirects"]`); !strings.Contains(headers, "X-Tenant: a") || redirects != "3" {
			t.Errorf("headers is %q, and redirects %q", headers, redirects)
		}
	})

	t.Run("a limit that deletes is confirmed", func(t *testing.T) {
		b := b.In(t)
		const age = `[name="limits.store_age"]`
		b.Open("/settings")
		b.Click("summary", "Limits")
		b.Fill(age, "60")
		b.Follow("button", "Save")
		b.See("[role=alert]", "60 needs a unit")
		b.Fill(age, "1ms")
		b.Follow("button", "Save")
		b.See("#confirmation", " exchanges?", "limits.store_age: 1ms")
		b.Look("retention")
		postFromPage(b, c+"/tools/call", `name=echo&arguments={"message":"plum"}`)
		b.Follow("#confirmation button", "Save and delete")
		b.See("main", "more would go", "even if it is more by then")
		b.Look("retention-again")
		b.Follow("#confirmation a", "Cancel")
		if typed := b.Text(age); typed != "1ms" || !strings.Contains(b.Fetch("/transcript.json"), "pear") {
			t.Errorf("after Cancel the field has %q, or the transcript is gone", typed)
		}
	})

	t.Run("a restart keeps what the pages showed", func(t *testing.T) {
		b := b.In(t)
		b.Open(c + "/conformance")
		b.Follow("#send", "")
		b.See("#verdict")
		b.Open("about:blank")
		console.Kill()
		console.Start()
		b.Open(c + "/conformance")
		b.See("#verdict", "PASS")
		b.Open(c + "/tools?name=echo")
		b.See("#history", "apple three", "pear")
		b.Open(c)
		b.See("#revision")
		b.Look("ended")
		b.Open(c + "/tools?name=echo")
		b.Click("#connection-state button", "Reconnect")
		b.See(drive.Field("message"))
		b.Open(c + "/forget")
		b.Look("disconnect-first")
		b.Follow("#confirmation button", "Disconnect")
		b.See("#question", "Delete this connection and its ")
	})

	t.Run("deleting asks first, without script", func(t *testing.T) {
		b := b.In(t)
		console.Client()
		for _, test := range []struct{ page, question, gone string }{
			{recording, "Delete this recording and its ", "The recording is deleted"},
			{"/saved", "Delete 1 saved call?", "No saved calls yet"},
			{"/sessions", "Delete this session with its 0 exchanges", "There is no other session"},
			{c, "Delete this connection and its ", "transcript are deleted"},
		} {
			b.Open(test.page)
			b.Follow("a.danger", "Delete")
			b.See("#question", test.question)
			if name := map[string]string{recording: "delete-recording", "/saved": "delete-saved"}[test.page]; name != "" {
				b.Look(name)
			}
			allowScript(b, false)
			b.Open(b.Path())
			b.Load(func() { b.Do(chromedp.Click("#confirmation button")) })
			b.See("main", test.gone)
			allowScript(b, true)
		}
	})

	t.Run("a visitor signs out and recovers", func(t *testing.T) {
		b := b.In(t)
		settings := filepath.Join(t.TempDir(), "config.yaml")
		if err := os.WriteFile(settings, []byte("public_url: http://"+peer.FreeAddress(t)), 0o600); err != nil {
			t.Fatal(err)
		}
		b.Base = drive.StartConsole(t, "--config", settings).URL
		b.Open("/?token=" + drive.Token)
		b.Follow(".offer", "Try the demo server")
		call(b, b.Connection(), "echo", "message", "mine")
		postFromPage(b, b.Path()+"/save", "name=My call")
		b.Follow(".sections a", "Sign out")
		b.Look("sign-out")
		b.Follow("#confirmation button", "Sign out")
		code := b.Text("#recovery-code")
		b.Look("signed-out")
		b.Open("/?token=" + drive.Token)
		b.Open("/saved")
		b.Follow(".empty a", "recover them")
		b.Fill("[name=code]", code)
		b.Look("recover")
		b.Follow("button", "Recover")
		b.See(".saved", "My call")
	})
}
