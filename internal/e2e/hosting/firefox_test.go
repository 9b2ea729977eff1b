//go:build e2e

package hosting_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"mcpscope/internal/e2e/drive"
	"mcpscope/internal/e2e/peer"
)

func TestFirefoxConnectsCallsAndExports(t *testing.T) {
	binary, firefox := peer.Binary(t, "mcpscope"), drive.NewFirefox(t)

	t.Run("http", func(t *testing.T) {
		f := firefox.In(t)
		f.Open(drive.StartConsole(t).URL + "/?token=" + drive.Token)
		f.Type("#target", binary+" demo")
		f.Click(".target button", "Connect")
		callAndExport(t, f)
	})

	t.Run("https", func(t *testing.T) {
		f, front := firefox.In(t), peer.FreeAddress(t)
		public := "https://" + front + "/mcpscope"
		settings := write(t, t.TempDir()+"/settings.yaml", fmt.Sprintf("public_url: %s\nservers:\n  lighthouse: {command: %q, args: [demo]}\n", public, binary))
		startNginx(t, front, strings.TrimPrefix(drive.StartConsole(t, "--config", settings).URL, "http://"))
		f.Open(public + "/?token=" + drive.Token)
		f.Click(`button[aria-label="Connect to lighthouse"]`, "")
		callAndExport(t, f)
	})
}

// callAndExport begins on a page of the demo server's connection.
func callAndExport(t *testing.T, f *drive.Firefox) {
	name := filepath.Base(t.Name())
	expect := func(what, text string, wanted ...string) {
		t.Helper()
		for _, want := range wanted {
			if !strings.Contains(text, want) {
				t.Errorf("%s lacks %q:\n%.1000s", what, want, text)
			}
		}
	}
	f.Click("nav a", "Tools")
	f.Click(".item", "polish_lens")
	f.Type(drive.Field("seconds"), "600")
	f.Type(drive.Field("panes"), "1000")
	f.Click("#send", "")
	// Progress comes over the event stream, with no new page.
	f.See("#progress", "")
	f.Eval(`new Promise(changed => {
		const first = document.querySelector("#progress").textContent;
		setInterval(() => document.querySelector("#progress").textContent !== first && changed(), 20);
	})`)
	f.Click("#cancel", "")
	f.See(".badge", "Cancelled")

	const text = "Grüße <b>from</b> Firefox"
	const message = `{"a":{"b":{"c":{"d":{"e":{"id":9007199254740993}}}}},"text":"` + text + `"}`
	f.Click(".item", "echo")
	f.Type(drive.Field("message"), message)
	f.Click("#send", "")
	f.See("#result .tree-row", text)
	f.Click("#result [data-fold]", "")
	for f.Eval(`[...document.querySelectorAll("#result .tree-row")].some(row => row.checkVisibility() && row.querySelector(".tree-key")?.textContent.includes("id"))`) != "true" {
		at := f.Eval(`document.querySelector('#result [aria-expanded="false"]').dataset.at`)
		node := "#result [data-at=" + drive.Quote(at) + "]"
		f.Click(node+" > .tree-row", "")
		f.See(node+`[aria-expanded="true"] [role="treeitem"]`, "")
	}
	f.See("#result .tree-row .n", "9007199254740993")
	f.Screenshot(name + "-call")

	f.Click("#result a", "Report…")
	f.Click("button", "Copy the Markdown")
	f.See("#toast", "Copied")
	_, markdown := f.Download("#report-download", "")
	expect("the Markdown", markdown, "# tools/call echo: ok", text)
	if copied := f.Eval(`navigator.clipboard.readText()`); copied != markdown {
		t.Errorf("the clipboard differs from the file:\n%s", copied)
	}
	f.Click(".switch a", "HTML file")
	f.See("#report-frame", "")
	f.Screenshot(name + "-report")
	file, _ := f.Download("#report-download", "")

	f.Click("nav a", "Transcript")
	_, har := f.Download(`main a[href*="/transcript.har"]`, "")
	expect("the HAR", har, `{"log":{"version":"1.2"`, text)

	f.Open("file://" + file)
	f.See("pre", text)
	expect("the file's style", f.Eval(`getComputedStyle(document.querySelector("main")).maxWidth`), "960px")
}
