//go:build e2e

package console_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"mcpscope/internal/e2e/drive"
	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/target"
)

const forecastServer = `import sys
from fastmcp import FastMCP

mcp = FastMCP("weather")


@mcp.tool(annotations={"readOnlyHint": True})
def forecast(city: str, days: int = 3) -> dict:
    """The weather of the next days."""
    print("\x1b[32mlooking up\x1b[0m " + city, file=sys.stderr, flush=True)
    return {"city": city, "station": 9007199254740993, "unit": "C",
            "days": [{"day": n, "high": 20 + n, "sky": "clear"} for n in range(days)]}


mcp.run(show_banner=False)
`

func TestSavingAFastMCPServerShowsEachOutcomeWithoutAClick(t *testing.T) {
	t.Parallel()
	file, source := filepath.Join(t.TempDir(), "server.py"), forecastServer
	// An editor saves by renaming a new file.
	save := func(old, replacement string) {
		source = strings.Replace(source, old, replacement, 1)
		if err := os.WriteFile(file+".tmp", []byte(source), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Rename(file+".tmp", file); err != nil {
			t.Fatal(err)
		}
	}
	save("", "")
	b := drive.StartConsole(t).Browser(t)
	python := filepath.Join(filepath.Dir(peer.Program(t, "fastmcp")), "python")
	c := b.Connect(target.Join([]string{python, file}), "#env", "FASTMCP_CHECK_FOR_UPDATES=off")
	b.Open(c + "/tools?name=forecast")
	b.Fill(drive.Field("city"), "Zürich")
	b.Follow("#send", "")
	b.See("#block-0 .tree", "9007199254740993")
	b.See("#call-log .ansi-green", "looking up")
	first := b.Path()
	b.Click("#watch", "Watch")
	b.See("#watching", filepath.Dir(file))
	b.Fill("#block-0-jq", ".days")
	b.Click("#block-0-views button", "Table")
	b.See("#block-0 .json-table", "high")
	b.Fill(drive.Field("days"), "5")
	b.Until(`window.samePage = true`)
	// The transcript answers after the page, so it comes for a call that the page has left.
	b.Until(`window.fetch = ((direct) => async (address, options) => {
		const response = await direct(address, options);
		if (String(address).includes("/transcript/pane")) await new Promise((resolve) => setTimeout(resolve, 300));
		return response;
	})(fetch)`)

	save(`"sky": "clear"`, `"sky": "clear" if n else "rain"`)
	b.See("#result-changes", "/result/structuredContent/days/0/sky", `"clear"`, `"rain"`)
	b.See("#block-0 .json-table", "rain")
	b.See("#entries .divider", "Restarted: server.py")
	b.See("#entries .entry.marked:has(~ .divider)", "forecast")
	b.Look("loop-changed")

	save("-> dict:", "-> dict")
	b.See("#loop", "did not start after server.py was saved", "SyntaxError", "The next save tries again")
	b.Look("loop-failed")

	save("days: int = 3) -> dict", `days: int = 3, wind: bool = False) -> dict:`)
	b.See("#schema-changes", "wind")
	b.See("#loop", "The result is the same")
	b.See(drive.Field("wind") + `, .field[data-key="wind"]`)
	if city, days := b.Text(drive.Field("city")), b.Text(drive.Field("days")); city != "Zürich" || days != "5" {
		t.Errorf("the form has %q and %q", city, days)
	}
	if !drive.Eval[bool](b, "window.samePage") || b.Path() == first || !strings.Contains(b.Path(), "jq=.days") {
		t.Errorf("the page was loaded again, or its address %s is not that of the new call", b.Path())
	}
	b.Look("loop-recovered")

	// A tree keeps its folds and its focus.
	b.Click("#block-0-views button", "Tree")
	b.Click(`#block-0 [data-at="1"] > .tree-row`, "")
	b.See(`#block-0 [data-at="1"][aria-expanded="false"]`)
	save(`20 + n`, `70 + n`)
	b.See("#block-0 .tree", "70")
	b.Until(`document.activeElement.matches('#block-0 [data-at="1"][aria-expanded="false"]')`)

	// One key does the same, also from a field.
	third := b.Path()
	b.Fill(drive.Field("days"), "5")
	b.Keys(kb.Enter, chromedp.KeyModifiers(kb.ModifierCtrl, kb.ModifierShift))
	b.Until(fmt.Sprintf(`document.querySelectorAll("#entries .divider").length === 5 && !location.href.endsWith(%s)`, drive.Quote(third)))
	b.See("#loop", "The result is the same")
}
