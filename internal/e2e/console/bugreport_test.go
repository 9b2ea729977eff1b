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
	// Without its sandbox the frame can be looked into. It still has the page's policy.
	b.Until(`(frame => frame.hasAttribute("sandbox") ? (frame.removeAttribute("sandbox"), frame.srcdoc += " ", false) :
		getComputedStyle(frame.contentDocument.querySelector("main")).maxWidth === "960px")(document.querySelector("#report-frame"))`)

	file := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(file, []byte(b.Fetch("/transcript/report.html")), 0o600); err != nil {
		t.Fatal(err)
	}
	b.Open("file://" + file)
	b.See("details[open] summary", "tools/call tide_table")
	b.Look("report-file")
}
