//go:build e2e

package hosting_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"mcpscope/internal/e2e/drive"
	"mcpscope/internal/e2e/peer"
)

const greeting = "Grüße <b>from</b> Firefox"

func TestFirefoxConnectsCallsAndExports(t *testing.T) {
	binary, firefox := peer.Binary(t, "mcpscope"), drive.NewFirefox(t)

	t.Run("http", func(t *testing.T) {
		f := firefox.In(t)
		f.Open(drive.StartConsole(t).URL + "/?token=" + drive.Token)
		f.Type("#target", "mcpscope demo")
		f.Click(".target button", "Connect")
		callEcho(f, `{"a":{"b":{"id":9007199254740993}},"text":"`+greeting+`"}`)
		f.Click("#result [data-fold]", "")
		for _, key := range []string{"a", "b"} {
			f.Click(`#result [aria-expanded="false"] > .tree-row .tree-key`, key)
		}
		f.See("#result .tree-row .n", "9007199254740993")
		f.Screenshot("call")
		export(t, f)

		f.Click(".switch a", "HTML file")
		f.See("#report-frame", "")
		f.Screenshot("report")
		file, _ := f.Download("#report-download", "")
		f.Open("file://" + file)
		f.See("pre", greeting)
		if width := f.Eval(`getComputedStyle(document.querySelector("main")).maxWidth`); width != "960px" {
			t.Errorf("the file lacks its style: its width is %s", width)
		}
	})

	t.Run("https", func(t *testing.T) {
		f, front := firefox.In(t), peer.FreeAddress(t)
		public := "https://" + front + "/mcpscope"
		settings := write(t, t.TempDir()+"/settings.yaml", fmt.Sprintf("public_url: %s\nservers:\n  lighthouse: {command: %q, args: [demo]}\n", public, binary))
		startNginx(t, front, strings.TrimPrefix(drive.StartConsole(t, "--config", settings).URL, "http://"))
		f.Open(public + "/?token=" + drive.Token)
		f.Click(`button[aria-label="Connect to lighthouse"]`, "")
		callEcho(f, greeting)
		// A call from elsewhere reaches the open page over the event stream, which the proxy must not hold back.
		f.Eval(`fetch(location.pathname.replace(/calls.*/, "tools/call"), {method: "POST", body: new URLSearchParams({name: "weather_report", arguments: "{}"})})`)
		f.See("aside a", "weather_report")
		export(t, f)
	})
}

// callEcho begins on a page of the demo server's connection.
func callEcho(f *drive.Firefox, message string) {
	f.Click("nav a", "Tools")
	f.Click(".item", "echo")
	f.Type(drive.Field("message"), message)
	f.Click("#send", "")
	f.See("#result", greeting)
}

// export begins on the page of that call, and ends on its report.
func export(t *testing.T, f *drive.Firefox) {
	if _, har := f.Download(`a[href*="/transcript.har"]`, ""); !json.Valid([]byte(har)) || !strings.Contains(har, greeting) {
		t.Errorf("the HAR is not whole, or lacks the call:\n%.1000s", har)
	}
	f.Click("#result a", "Report…")
	f.Click("button", "Copy the Markdown")
	_, markdown := f.Download("#report-download", "")
	if copied := f.Eval(`navigator.clipboard.readText()`); copied != markdown || !strings.Contains(markdown, greeting) {
		t.Errorf("the clipboard has\n%s\nand the file\n%s", copied, markdown)
	}
}
