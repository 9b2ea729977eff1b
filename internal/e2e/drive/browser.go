//go:build e2e

package drive

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"mcpscope/internal/e2e/peer"
)

// waitLimit bounds each wait. It is long because CI machines are slow; no test relies on it for speed.
const waitLimit = 45 * time.Second

// Browser is a Chromium with a profile of its own. Its methods fail the test when they fail.
type Browser struct {
	T    testing.TB
	Ctx  context.Context
	Base string // what Open puts before a path
}

// NewBrowser starts Chromium. options are further flags.
func NewBrowser(t testing.TB, options ...chromedp.ExecAllocatorOption) *Browser {
	t.Helper()
	options = append(options, chromedp.ExecPath(peer.Program(t, "chromium", "chromium-browser", "google-chrome")), chromedp.WindowSize(1440, 900))
	for _, flag := range []string{"headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking",
		"disable-component-update", "disable-sync", "disable-dev-shm-usage", "mute-audio"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	// The browser's own pages, and a new frame for each navigation, would take much of the tests' time.
	options = append(options, chromedp.Flag("disable-extensions", true), chromedp.Flag("disable-features",
		"WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI,InitialWebUI,WebUIReloadButton,SpareRendererForSitePerProcess,RenderDocument,Translate,OptimizationHints,MediaRouter"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, stop := chromedp.NewContext(allocator, chromedp.WithErrorf(func(string, ...any) {}))
	t.Cleanup(func() { stop(); stopAllocator() })
	if err := chromedp.Do(ctx, chromedp.EmulateViewport(1440, 900)); err != nil {
		t.Fatalf("starting Chromium: %v", err)
	}
	return &Browser{T: t, Ctx: ctx}
}

// Browser starts Chromium, and opens the console's link in it.
func (c *Console) Browser(t testing.TB) *Browser {
	t.Helper()
	b := NewBrowser(t)
	b.Base = c.URL
	b.Open("/?token=" + Token)
	return b
}

// In returns the browser for use in a subtest.
func (b *Browser) In(t testing.TB) *Browser { return &Browser{T: t, Ctx: b.Ctx, Base: b.Base} }

// Do runs chromedp's own actions.
func (b *Browser) Do(actions ...chromedp.Action[chromedp.Void]) {
	b.T.Helper()
	ctx, cancel := context.WithTimeout(b.Ctx, waitLimit)
	defer cancel()
	if err := chromedp.Do(ctx, actions...); err != nil {
		b.fail("%v", err)
	}
}

func (b *Browser) fail(format string, args ...any) {
	b.T.Helper()
	page, _ := evaluate[string](b, `location.href + "\n" + document.body.innerText.slice(0, 3000)`)
	b.T.Fatalf("%s\nThe page is %s", fmt.Sprintf(format, args...), page)
}

func evaluate[T any](b *Browser, script string) (T, error) {
	ctx, cancel := context.WithTimeout(b.Ctx, waitLimit)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
}

// Eval returns the value of a script, or of the promise that it gives.
func Eval[T any](b *Browser, script string) T {
	b.T.Helper()
	value, err := evaluate[T](b, script)
	if err != nil {
		b.fail("%s: %v", script, err)
	}
	return value
}

// Quote returns a text as a JavaScript string.
func Quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

// Until waits until a script is true in a page that has loaded. Pages may come and go meanwhile.
func (b *Browser) Until(script string) {
	b.T.Helper()
	for deadline := time.Now().Add(waitLimit); ; time.Sleep(20 * time.Millisecond) {
		holds, err := evaluate[bool](b, `document.readyState === "complete" && !!(`+script+`)`)
		if holds {
			return
		}
		if time.Now().After(deadline) {
			b.fail("this never became true: %s (%v)", script, err)
		}
	}
}

// Open goes to a path of the console, or to a URL.
func (b *Browser) Open(path string) {
	b.T.Helper()
	if strings.HasPrefix(path, "/") {
		path = b.Base + path
	}
	b.Do(chromedp.Navigate(path))
}

// Path returns the page's path and query, less Base.
func (b *Browser) Path() string { return strings.TrimPrefix(Eval[string](b, "location.href"), b.Base) }

// find is the script for the first element that a selector matches and that holds a text.
func find(selector, text string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%s)].find(e => e.textContent.includes(%s))`, Quote(selector), Quote(text))
}

// See waits for an element that holds each of the texts.
func (b *Browser) See(selector string, texts ...string) {
	b.T.Helper()
	b.Until(find(selector, ""))
	for _, text := range texts {
		b.Until(find(selector, text))
	}
}

// Has reports whether such an element is there now.
func (b *Browser) Has(selector, text string) bool { return Eval[bool](b, "!!"+find(selector, text)) }

// Text waits for an element, and returns its text or, of a form's control, its value.
func (b *Browser) Text(selector string) string {
	b.T.Helper()
	b.See(selector)
	return Eval[string](b, `(e => e.matches("input, textarea, select") ? e.value : e.textContent)(`+find(selector, "")+`)`)
}

// Click waits for a visible element that holds the text, and clicks it.
func (b *Browser) Click(selector, text string) {
	b.T.Helper()
	b.Until(`(e => e?.checkVisibility() && !e.disabled && (setTimeout(() => e.click()), true))(` + find(selector, text) + `)`)
}

// Follow is Click for a link or button that loads a page, and waits for that page.
func (b *Browser) Follow(selector, text string) {
	b.T.Helper()
	b.Load(func() { b.Click(selector, text) })
}

// Load runs an action that loads a page, and waits for that page.
func (b *Browser) Load(action func()) {
	b.T.Helper()
	b.Until(`window.leaving = true`)
	action()
	b.Until(`!window.leaving`)
}

// Fill sets a visible control's value, or a select's, as typing would.
func (b *Browser) Fill(selector, value string) {
	b.T.Helper()
	b.Until(`(e => {
		if (!e?.checkVisibility()) return false;
		const value = ` + Quote(value) + `;
		e.focus();
		e.value = e.matches("select") ? [...e.options].find(o => o.value === value || o.text === value).value : value;
		e.dispatchEvent(new Event("input", {bubbles: true}));
		e.dispatchEvent(new Event("change", {bubbles: true}));
		return true;
	})(` + find(selector, "") + `)`)
}

// Keys presses keys, as package kb names them.
func (b *Browser) Keys(keys string, options ...chromedp.KeyOption) {
	b.T.Helper()
	b.Do(chromedp.KeyEvent(keys, options...))
}

// Fetch returns the body of a path of the console, as this browser gets it.
func (b *Browser) Fetch(path string) string {
	b.T.Helper()
	return Eval[string](b, `fetch(`+Quote(b.Base+path)+`).then(r => r.text())`)
}

// Connect fills in the connect page's form, sends it, and returns the connection's path. fields
// are selectors and values in turn.
func (b *Browser) Connect(target string, fields ...string) string {
	b.T.Helper()
	b.Open("/")
	b.Until(`document.querySelectorAll("details").forEach(d => d.open = true) ?? true`)
	b.Fill("#target", target)
	for i := 0; i+1 < len(fields); i += 2 {
		b.Fill(fields[i], fields[i+1])
	}
	b.Follow(".target button", "Connect")
	return b.Connection()
}

// Connection returns the path of the connection whose page is open, as /c/ID.
func (b *Browser) Connection() string {
	b.T.Helper()
	return Eval[string](b, `location.pathname.match(/\/c\/[^/]+/)?.[0] ?? ""`)
}

// Field returns the selector of the control for a property in a generated form.
func Field(key string) string {
	return `.field[data-key=` + Quote(key) + `] > .control > :is(input, textarea, select)`
}
