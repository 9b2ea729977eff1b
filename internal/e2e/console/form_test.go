//go:build e2e

package console_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"mcpscope/internal/e2e/drive"
	"mcpscope/internal/wire/jsonrpc"
)

const orderSchema = `{"type":"object","properties":{"note":{"type":"string"},"day":{"type":"string","format":"date"},
	"count":{"type":["integer","null"]},"tags":{"type":"array","items":{"type":"string"}},"pet":{"anyOf":[
	{"title":"Cat","properties":{"kind":{"const":"cat","default":"cat"},"lives":{"type":"integer"}}},
	{"title":"Dog","properties":{"kind":{"const":"dog","default":"dog"},"breed":{"type":"string"}}}]}}}`

// orders is a server with one tool and one prompt, which notes the arguments of each call.
type orders struct {
	mu    sync.Mutex
	calls []string
}

func (o *orders) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	messages, err := jsonrpc.Parse(body, 0)
	if err != nil {
		http.Error(w, "unreadable", http.StatusBadRequest)
		return
	}
	result := `{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{},"prompts":{}},"content":[],"messages":[],` +
		`"tools":[{"name":"order","inputSchema":` + orderSchema + `}],"prompts":[{"name":"greet","arguments":[{"name":"who"}]}]}`
	if messages[0].Method == "tools/call" {
		o.mu.Lock()
		o.calls = append(o.calls, messages[0].Params.Get("arguments").Compact().String())
		o.mu.Unlock()
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, messages[0].ID, result)
}

// expect checks the calls since it was last called.
func (o *orders) expect(t *testing.T, want ...string) {
	t.Helper()
	o.mu.Lock()
	defer o.mu.Unlock()
	if !slices.Equal(o.calls, want) {
		t.Errorf("the server got %q, want %q", o.calls, want)
	}
	o.calls = nil
}

func back(b *drive.Browser) {
	b.T.Helper()
	b.Load(func() { drive.Eval[bool](b, `setTimeout(() => history.back()), true`) })
}

// holds waits until a control has a value.
func holds(b *drive.Browser, selector, value string) {
	b.T.Helper()
	b.Until(`document.querySelector(` + drive.Quote(selector) + `)?.value === ` + drive.Quote(value))
}

// click presses the mouse on an element, as the given click of a series.
func click(b *drive.Browser, selector string, count int) {
	b.T.Helper()
	at := drive.Eval[[]float64](b, `(r => [r.x + r.width / 2, r.y + r.height / 2])(document.querySelector(`+drive.Quote(selector)+`).getBoundingClientRect())`)
	b.Do(chromedp.MouseClickXY(at[0], at[1], chromedp.ClickCount(count)))
}

func TestAFormKeepsWhatWasTypedAndSendsItOnce(t *testing.T) {
	server := &orders{}
	listening := httptest.NewServer(server)
	t.Cleanup(listening.Close)
	browser := drive.StartConsole(t).Browser(t)
	c := browser.Connect(listening.URL + "/mcp")
	note, tag := drive.Field("note"), `[name="f.tags.~r0"]`
	run := func(name string, test func(*testing.T, *drive.Browser)) {
		t.Run(name, func(t *testing.T) {
			b := browser.In(t)
			b.Open(c + "/tools?name=order&blank=true")
			test(t, b)
		})
	}

	run("Back after a link", func(t *testing.T, b *drive.Browser) {
		b.Fill(note, "half\ntyped")
		b.Follow(".tabs a", "Prompts")
		b.Follow(".item", "greet")
		b.Fill("#input-0", "you")
		b.Follow("#send", "")
		back(b)
		holds(b, "#input-0", "you")
		back(b)
		back(b)
		holds(b, note, "half\ntyped")
		server.expect(t)
	})

	run("Back after adding a row", func(t *testing.T, b *drive.Browser) {
		b.Fill(note, "first")
		b.Follow("[data-verb=add]", "")
		b.Fill(tag, "red")
		b.Follow("#send", "")
		back(b)
		holds(b, tag, "red")
		holds(b, note, "first")
		b.Do(chromedp.Reload())
		holds(b, tag, "red")
		b.Follow("#send", "")
		server.expect(t, `{"note":"first","tags":["red"]}`, `{"note":"first","tags":["red"]}`)
	})

	run("Back after switching to JSON", func(t *testing.T, b *drive.Browser) {
		b.Follow(".switch button", "JSON")
		b.Fill("#arguments", `{"note":  "raw"}`)
		b.Follow("#send", "")
		back(b)
		holds(b, "#arguments", `{"note":  "raw"}`)
		server.expect(t, `{"note":"raw"}`)
	})

	run("Back to an earlier call", func(t *testing.T, b *drive.Browser) {
		for _, text := range []string{"one", "two", "three"} {
			b.Fill(note, text)
			b.Follow("#send", "")
		}
		for _, text := range []string{"two", "one"} {
			back(b)
			if got := b.Text(note); got != text {
				t.Errorf("the page of the call with %q shows %q", text, got)
			}
		}
		server.expect(t, `{"note":"one"}`, `{"note":"two"}`, `{"note":"three"}`)
	})

	run("a double click", func(t *testing.T, b *drive.Browser) {
		// The second click lands on the same button of the page that the first one brought.
		b.Load(func() { click(b, "#send", 1) })
		drive.Eval[bool](b, `addEventListener("submit", e => (window.submits ??= []).push(e.defaultPrevented) && e.preventDefault()), true`)
		click(b, "#send", 2)
		// Or it comes, however late, while the first is still on its way.
		click(b, "#send", 1)
		click(b, "#send", 1)
		if stopped := drive.Eval[[]bool](b, `window.submits`); !slices.Equal(stopped, []bool{false, true}) {
			t.Errorf("of the submits, these were stopped: %v; want only the last of two", stopped)
		}
		server.expect(t, `{}`)
	})

	run("a variant and what is not sent", func(t *testing.T, b *drive.Browser) {
		pick := func(variant string) { b.Load(func() { b.Fill(drive.Field("pet"), variant) }) }
		pick("Cat")
		b.Fill(drive.Field("lives"), "9")
		pick("Dog")
		b.Fill(drive.Field("day"), "31.12.2026")
		b.Fill(drive.Field("count"), "5")
		b.Fill(`[name="f.count.~state"]`, "send null")
		b.Follow("[data-verb=add]", "")
		b.Follow("#send", "")
		b.See(".field", "such as 2026-12-31", "send null\" is chosen", "This row is blank", "for Cat is not sent")
		b.Look("held-back")
		b.Follow("button", "Send anyway")
		server.expect(t, `{"day":"31.12.2026","count":null,"tags":[],"pet":{"kind":"dog"}}`)
		back(b)
		holds(b, drive.Field("count"), "5")
		pick("Cat")
		holds(b, drive.Field("lives"), "9")
		b.Follow(".switch button", "JSON")
		b.See(".field-warning", "count: 5")
		b.Look("left-out")
	})

	run("Reconnect", func(t *testing.T, b *drive.Browser) {
		b.Fill(note, "kept")
		drive.Eval[bool](b, `fetch(`+drive.Quote(c+"/disconnect")+`, {method: "POST"}).then(r => window.samePage = r.ok)`)
		b.Click("form[data-stay] button", "Reconnect")
		b.Until(`window.samePage && !document.querySelector("form[data-stay]") && !document.querySelector("#send").disabled`)
		b.Follow("#send", "")
		server.expect(t, `{"note":"kept"}`)
	})

	run("a question leads back from JSON", questionLeadsBackFromJSON)
}

func questionLeadsBackFromJSON(t *testing.T, b *drive.Browser) {
	b.Open("/")
	b.Follow(".offer", "Try the demo server")
	call(b, b.Connection(), "sign_guestbook")
	b.Fill(".question "+drive.Field("name"), "Ada")
	b.Follow(".question button", "Edit as JSON")
	b.Look("question-json")
	b.Follow(".question button", "Edit in the form")
	if got := b.Text(".question " + drive.Field("name")); got != "Ada" {
		t.Errorf("the form holds %q", got)
	}
	b.Follow(".question button", "Accept")
	b.See("#content", "Ada")
}
