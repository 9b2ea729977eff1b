//go:build e2e

package console_test

import (
	"testing"

	"github.com/chromedp/chromedp"

	"mcpscope/internal/e2e/drive"
	"mcpscope/internal/e2e/peer"
)

func TestAServerFromAReadmeIsSavedAndItsConnectionsFitAPhone(t *testing.T) {
	b := drive.StartConsole(t).Browser(t)
	b.Open("/servers")
	b.Fill("#snippet", "Add this:\n\n```json\n"+`"notes": {"command": "`+peer.Binary(t, "mcpscope")+`", "args": ["demo"], "env": {"API_KEY": "<YOUR_API_KEY>"}, "autoApprove": ["echo"]},
		"hosted": {"url": "http://127.0.0.1:1/mcp", "headers": {"Authorization": "Bearer 0123456789abc"}}`+"\n```")
	b.Follow("button", "Read the text")
	b.See(".notes", "${API_KEY}", "autoApprove")
	b.Look("servers-pasted")
	b.Follow("button", "Save the chosen servers")
	b.See(".notes", "${HOSTED_TOKEN}")
	b.Look("servers")
	b.Fill(`[name="input.API_KEY"]`, "typed-0123456789")
	b.Follow(".server-values button", "Connect")
	b.See("#overview", "open", "Edit the server")

	for range 3 {
		b.Open("/")
		b.Follow(".servers button", "Connect")
	}
	b.Do(chromedp.EmulateViewport(400, 860))
	b.Open(b.Connection() + "/conformance")
	const inView = `[...document.querySelectorAll("#chips [aria-current], .chip.add, .tabs [aria-current]")].every(e => {
		const box = e.getBoundingClientRect(), pane = e.parentElement.getBoundingClientRect()
		return box.left >= Math.max(pane.left, 0) && box.right <= Math.min(pane.right, innerWidth) })`
	b.Until(inView)
	// A live update replaces the chips and the tabs.
	b.Until(`window.opened ??= fetch("/connect", {method: "POST", body: new URLSearchParams({server: "notes"})}), true`)
	b.Until(`new Set([...document.querySelectorAll("#chips .chip")].map(chip => chip.textContent)).size === 5 && ` + inView)

	b.Open(b.Connection() + "/logs")
	if widths := drive.Eval[[]float64](b, `[...document.querySelectorAll("#log-filter > :is(input, select)")].map(e => e.offsetWidth)`); min(widths[0], widths[1], widths[2]) < 140 {
		t.Errorf("the log's filters are %v px wide", widths)
	}
	b.Look("many-connections")
}
