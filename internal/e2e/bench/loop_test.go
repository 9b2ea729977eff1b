//go:build e2e && linux

package bench_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"mcpscope/internal/e2e/drive"
	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/target"
)

const editedServer = `from fastmcp import FastMCP
mcp = FastMCP("edited")
@mcp.tool(annotations={"readOnlyHint": True})
def work() -> str:
    return "version %d."
mcp.run(show_banner=False)
`

// BenchmarkEditLoop takes the server's own start from each round's transcript: the time of its first exchange.
func BenchmarkEditLoop(b *testing.B) {
	t := newTable(b, "From a saved FastMCP file to its result in Chromium", "Figure", "Target")
	file := filepath.Join(b.TempDir(), "server.py")
	save := func(version int) {
		if err := os.WriteFile(file, fmt.Appendf(nil, editedServer, version), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	save(0)
	browser := drive.StartConsole(b).Browser(b)
	python := filepath.Join(filepath.Dir(peer.Program(b, "fastmcp")), "python")
	c := browser.Connect(target.Join([]string{python, file}))
	browser.Open(c + "/tools?name=work")
	browser.Follow("#send", "")
	browser.Click("#watch", "")
	browser.See("#watching")
	var whole, added []float64
	for version := 1; version <= rounds; version++ {
		browser.Until(fmt.Sprintf(`window.seen = new Promise(done => document.addEventListener("swapped", () =>
			document.getElementById("content")?.textContent.includes("version %d.") && requestAnimationFrame(() => done(Date.now()))))`, version))
		time.Sleep(time.Second)
		saved := time.Now()
		save(version)
		took := drive.Eval[float64](browser, "seen") - float64(saved.UnixMilli())
		start := drive.Eval[float64](browser, `fetch("/transcript.har?method=server/discover").then(r => r.json()).then(har => har.log.entries.at(-1).time)`)
		whole, added = append(whole, took), append(added, took-start)
	}
	t.under(fmt.Sprintf("Beyond the server's own start (%.0f ms in all)", median(whole)), "ms", median(added), 300)
	t.under("  in the slowest round", "ms", slices.Max(added), 300)
}

func BenchmarkLargeJSONResult(b *testing.B) {
	t := newTable(b, "A 10 MB JSON result in Chromium (50 ms means at most 50)", "Figure", "Target")
	const item = `{\"id\":9007199254740993,\"name\":\"A customer's name\",\"paid\":true,\"lines\":[{\"sku\":\"A-1\",\"count\":2}]},`
	browser := drive.StartConsole(b).Browser(b)
	c := browser.Connect(prepared(b, load{resultText: `{\"orders\":[` + strings.Repeat(item, 10e6/len(item)) + `{\"name\":\"last\"}]}`}))
	browser.Open(c + "/tools?name=work")
	step := func(name string, do func()) {
		began := time.Now()
		do()
		fmt.Fprintf(t, "%s\t%.0f ms\t\n", name, milliseconds(time.Since(began)))
	}
	step("Call and open", func() { browser.Follow("#send", ""); browser.See(".tree") })
	step("Unfold an item", func() { browser.Click(`[data-at="0.5"] > .tree-row`, ""); browser.See(`[data-at="0.5.0"]`) })
	step("Show 100 more", func() { browser.Click(".tree-more > .tree-row", ""); browser.See(`[data-at="0.150"]`) })
	step("Unfold 800 rows", func() { browser.Click(".code-foot a", "Unfold"); browser.See(`[data-at="0.99.0"]`) })
	step("Search", func() { browser.Fill("#block-0-find", "last"); browser.See("#block-0-body", "1 match") })
	browser.Fill("#block-0-find", "")
	step("Table", func() { browser.Click("#block-0-views button", "Table"); browser.See(".json-table") })
	step("Sort it", func() { browser.Click(".json-table th a", "name"); browser.See("[aria-sort]") })
	step("jq filter", func() { browser.Fill("#block-0-jq", ".orders[-1].name"); browser.See(".tree", "last") })
	t.under("Longest task", "ms", drive.Eval[float64](browser, longestTask), 100)
}
