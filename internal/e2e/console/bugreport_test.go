//go:build e2e

package console_test

import (
	"os"
	"path/filepath"
	"testing"

	"mcpscope/internal/e2e/drive"
	"mcpscope/internal/e2e/peer"
)

func TestABugReportIsPreviewedAndItsFileOpensOffline(t *testing.T) {
	b := drive.StartConsole(t).Browser(t)
	b.Open(b.Connect(peer.Binary(t, "mcpscope")+" demo") + "/tools?name=tide_table")
	b.Follow("#send", "")
	b.Until(`location.pathname.includes("/calls/")`)
	b.Open(b.Path() + "/report")
	b.See("#report-text", "# tools/call tide\\_table: invalid result", "/tides/2/metres")
	b.Look("report-markdown")
	b.Follow(".switch a", "Command")
	b.See("#report-text", "--tool tide_table")

	b.Follow(".switch a", "HTML file")
	// A copy without the sandbox can be looked into. It has the page's policy too, which must allow its style.
	b.See(`#report-frame[sandbox=""]`)
	width := drive.Eval[string](b, `new Promise(loaded => {
		const copy = Object.assign(document.createElement("iframe"), {srcdoc: document.querySelector("#report-frame").srcdoc});
		copy.onload = () => loaded(getComputedStyle(copy.contentDocument.querySelector("main")).maxWidth);
		document.body.append(copy);
	})`)
	if width != "960px" {
		t.Errorf("the preview lacks its style: its width is %s", width)
	}

	file := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(file, []byte(b.Fetch("/transcript/report.html")), 0o600); err != nil {
		t.Fatal(err)
	}
	b.Open("file://" + file)
	b.See("details[open] summary", "tools/call tide_table")
	b.Look("report-file")
}
