//go:build e2e

package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"mcpscope/internal/e2e/drive"
	"mcpscope/internal/wire/rawjson"
)

func ordersJSON(n int) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(`{"id":%d,"customer":"Customer %d","total":%d.50,"paid":%t,"lines":[{"sku":"A-%d","count":2}]}`, 9007199254740993+int64(i), i, i*7%500, i%3 == 0, i)
	}
	return `{"page":1,"note":"Two lines\nof text","orders":[` + strings.Join(items, ",") + `]}`
}

func TestAResultIsReadByKeyboardAndItsMarkdownLoadsNothing(t *testing.T) {
	b := drive.StartConsole(t).Browser(t)
	b.Follow("button.offer", "Try the demo server")
	c := b.Connection()
	echo := func(text string) {
		b.Open(c + "/tools?name=echo")
		b.Load(func() {
			drive.Eval[bool](b, `fetch(`+drive.Quote(c+"/tools/call")+`, {method: "POST", body: new URLSearchParams({name: "echo", arguments: `+
				drive.Quote(rawjson.Object(rawjson.M("message", rawjson.String(text))).String())+`})}).then(r => (setTimeout(() => location.assign(r.url)), true))`)
		})
		b.Until(`navigator.clipboard.writeText = async text => { window.copied = text }`)
	}
	echo(ordersJSON(250))
	b.See("#result-facts", "tokens")
	b.Look("reading-tree")

	b.Until(`document.querySelector('#block-0 [role=treeitem][tabindex="0"]').focus() ?? true`)
	b.Keys(kb.ArrowDown + kb.ArrowRight)
	b.See(".tree-text", "Two lines\nof text")
	b.Keys(kb.ArrowLeft + kb.ArrowDown + kb.ArrowRight + kb.ArrowLeft + kb.ArrowDown + kb.ArrowRight)
	b.See(`[data-at="2.1.0"]`, "9007199254740994")
	b.Keys(kb.ArrowDown + "c")
	b.Until(`window.copied === "9007199254740994"`)
	b.Keys("p")
	b.Until(`window.copied === ".orders[1].id"`)
	b.Keys(kb.End + kb.Enter)
	b.Until(`document.activeElement.dataset.at === "2.100"`)

	b.Fill("#block-0-find", "customer 24")
	b.See("#block-0-body", ".orders[249].customer", "11 matches")
	b.Look("reading-search")
	b.Fill("#block-0-find", "")
	b.Fill("#block-0-jq", ".orders[] | selct(.paid)")
	b.See(".viewer-error", "At column 13", "selct")
	b.Look("reading-wrong-filter")
	b.Fill("#block-0-jq", ".orders[] | select(.paid)")
	b.See("#block-0-body", "84 values")
	b.Click("#block-0-views button", "Table")
	b.Click(".json-table th a", "total")
	b.See(".json-table [aria-sort=ascending]", "total")
	b.Keys(kb.Escape + "f")
	b.Until(`!document.querySelector(".list").checkVisibility()`)
	b.Load(func() { b.Do(chromedp.Reload()) })
	b.See(".panes.wide .json-table [aria-sort=ascending]", "total")
	b.Look("reading-table-wide")
	b.Keys("f")

	width := drive.Eval[float64](b, `document.querySelector(".list").offsetWidth`)
	b.Until(`document.querySelector(".splitter[data-pane=list]").focus() ?? true`)
	b.Keys(kb.ArrowLeft + kb.ArrowLeft)
	b.Load(func() { b.Do(chromedp.Reload()) })
	b.Until(fmt.Sprintf(`Math.abs(document.querySelector(".list").offsetWidth - %v) <= 1`, width-48))

	var loads atomic.Int32
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { loads.Add(1) }))
	defer elsewhere.Close()
	echo("# Report\n\nAll **is** `well`, see [the list](" + elsewhere.URL + ").\n\n![A chart](" + elsewhere.URL + "/a.png)\n\n<img src=" + elsewhere.URL +
		"/b.png>\n\n| Name | Count |\n|---|--:|\n| a | 1 |\n\n- one\n- two\n")
	b.Click("#block-0-views button", "Markdown")
	b.See(".markdown table", "Count")
	b.Look("reading-markdown")
	if loads.Load() > 0 || b.Has(".markdown img", "") {
		t.Error("the Markdown has an image")
	}

	b.Follow(".result-links a", "Compare")
	b.Look("compare-choose")
	b.Follow("#offered a", "echo")
	b.See("#reply-changes", "/result/content/0/text")
	b.Look("compare")
}
