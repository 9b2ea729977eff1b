//go:build e2e && linux

package bench_test

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"mcpscope/internal/e2e/drive"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
)

func BenchmarkConsoleCall(b *testing.B) {
	t := newTable(b, "The console", "Figure", "Target")
	address, console := prepared(b, load{}), drive.StartConsole(b)
	client := console.Client()
	resp, err := client.PostForm(console.URL+"/connect", url.Values{"target": {address}})
	if err != nil {
		b.Fatal(err)
	}
	resp.Body.Close()
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	const calls = 500
	direct := timed(calls, func() {
		fetch(b, http.StatusOK, func() (*http.Response, error) {
			return client.Post(address, "application/json", strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"work"}}`))
		})
	})
	through := timed(calls, func() {
		fetch(b, http.StatusSeeOther, func() (*http.Response, error) {
			return client.PostForm(resp.Request.URL.String()+"/tools/call", url.Values{"name": {"work"}, "arguments": {"{}"}})
		})
	})
	t.under("Added to a call, validated and stored", "ms", through-direct, 2)
}

// longestTask is the script for a page's longest task. Chromium reports only those over 50 ms.
const longestTask = `new Promise(done => {
	const observer = new PerformanceObserver(() => {});
	observer.observe({type: "longtask", buffered: true});
	done(Math.max(50, ...observer.takeRecords().map(task => task.duration)));
})`

func BenchmarkInChromium(b *testing.B) {
	t := newTable(b, "In Chromium (50 ms means at most 50)", "Worst page", "Target")
	browser := drive.StartConsole(b).Browser(b)
	for _, w := range works()[1:] {
		var task, elements float64
		look := func() {
			drive.Eval[bool](browser, `new Promise(done => setTimeout(done, 500, true))`)
			task = max(task, drive.Eval[float64](browser, longestTask))
			elements = max(elements, drive.Eval[float64](browser, `document.querySelectorAll("*").length`))
		}
		c := browser.Connect(prepared(b, w.load))
		browser.Open(c + "/tools")
		browser.Fill("input[type=search]", "o")
		look()
		browser.Open(c + "/tools?name=work")
		browser.Follow("#send", "")
		browser.See("#verdict", "Result")
		look()
		browser.Follow(".entry.marked", "")
		look()
		// The log is watched live while a call floods it.
		browser.Open(c + "/logs")
		drive.Eval[bool](browser, `fetch(`+drive.Quote(c+"/tools/call")+`, {method: "POST", body: new URLSearchParams({name: "work"})}).then(r => r.ok)`)
		look()
		t.under(w.name+": longest task", "ms", task, 100)
		t.under("  elements", "", elements, 5000)
	}
}

// fill stores calls as a tap would.
func fill(b *testing.B, dataDir string, entries int) {
	kept, err := store.Open(filepath.Join(dataDir, store.FileName), store.Options{})
	if err != nil {
		b.Fatal(err)
	}
	defer kept.Close()
	recorder := transcript.NewRecorder(kept, transcript.RecorderOptions{Source: transcript.Tap, Connection: transcript.NewID()})
	for i := range entries {
		request := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"search","arguments":{"query":"order %d"}}}`, i, i)
		reply := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"result":{"content":[{"type":"text","text":"%s"}]}}`, i, strings.Repeat("A line about the order. ", 20))
		recorder.Begin(context.Background(), transcript.Entry{Transport: transcript.Stdio, Request: transcript.Request{URL: "server", Body: request}}).
			Finish(transcript.End{Body: reply})
	}
}

func BenchmarkLargeTranscript(b *testing.B) {
	t := newTable(b, "With 100,000 entries stored", "Figure", "Target")
	var peaks []float64
	for _, entries := range []int{10000, 100000} {
		console := drive.StartConsole(b)
		fill(b, console.DataDir, entries)
		client := console.Client()
		get := func(path string) int64 {
			return fetch(b, http.StatusOK, func() (*http.Response, error) { return client.Get(console.URL + path) })
		}
		if size := get("/transcript.har"); size < int64(entries)*500 {
			b.Fatalf("the export has %d bytes", size)
		}
		peaks = append(peaks, memory(console.Cmd.Process.Pid, "VmHWM"))
		if entries == 100000 {
			t.under("The transcript's page", "ms", timed(rounds, func() { get("/transcript") }), 50)
			t.under("A search that finds nothing", "ms", timed(rounds, func() { get("/transcript?q=unicorn") }), 300)
			t.under("All of them sorted by time taken", "ms", timed(rounds, func() { get("/transcript?sort=time") }), 500)
			t.under("Their summary by tool", "ms", timed(rounds, func() { get("/transcript?view=tools") }), 500)
			t.under(fmt.Sprintf("An export's peak, %.0f MiB, against that of 10,000", peaks[1]), "×", peaks[1]/peaks[0], 1.25)
		}
	}
}
