//go:build e2e

package console_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"mcpscope/internal/e2e/drive"
)

// streamCounter stands between the browser and the console, and counts the event streams that are open.
type streamCounter struct {
	*httptest.Server
	open atomic.Int32
}

func countStreams(t *testing.T, console *drive.Console) *streamCounter {
	address, _ := url.Parse(console.URL)
	proxy, c := httputil.NewSingleHostReverseProxy(address), &streamCounter{}
	c.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/events" {
			c.open.Add(1)
			defer c.open.Add(-1)
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(func() { c.CloseClientConnections(); c.Close() })
	return c
}

func (c *streamCounter) await(t *testing.T, want int32) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 45*time.Second)
	defer cancel()
	for c.open.Load() != want {
		select {
		case <-ctx.Done():
			t.Fatalf("%d streams are open, want %d", c.open.Load(), want)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// setHidden does what a browser does when a window is minimized or shown again. Headless Chromium hides none.
func setHidden(window *drive.Browser, hidden bool) {
	drive.Eval[bool](window, fmt.Sprintf(`Object.defineProperty(document, "hidden", {value: %t, configurable: true}),
		document.dispatchEvent(new Event("visibilitychange"))`, hidden))
}

func TestManyVisibleWindowsShareOneStream(t *testing.T) {
	t.Parallel()
	streams := countStreams(t, drive.StartConsole(t))
	first := drive.NewBrowser(t)
	// For a browser this form of the loopback address is plain http, which has no Web Locks. It needs IPv6.
	first.Base = strings.Replace(streams.URL, "127.0.0.1", "[::ffff:7f00:1]", 1)
	listener, noIPv6 := net.Listen("tcp6", "[::1]:0")
	if noIPv6 == nil {
		listener.Close()
	} else {
		first.Base = streams.URL
	}
	first.Open("/?token=" + drive.Token)
	t.Log("a secure context:", drive.Eval[bool](first, "isSecureContext"))
	first.Follow(".offer", "Try the demo server")
	connection := first.Connection()
	windows := []*drive.Browser{first}
	for range 7 {
		windows = append(windows, first.NewWindow(connection))
	}
	// A call is made from the last window, and must show in the others with no reload.
	calls := 0
	callAndSee := func(in []*drive.Browser) {
		t.Helper()
		calls++
		drive.Eval[bool](windows[7], `fetch(`+drive.Quote(connection+"/tools/call")+
			`, {method: "POST", body: new URLSearchParams({name: "echo", arguments: '{"message":"hi"}'})}).then(r => r.ok)`)
		for _, window := range in {
			window.Until(fmt.Sprintf(`!document.hidden && [...document.querySelectorAll(".pane .entry")].filter(e => e.textContent.includes("echo")).length === %d`, calls))
		}
		streams.await(t, 1)
	}
	callAndSee(windows)

	t.Log("the window with the stream is hidden")
	setHidden(windows[0], true)
	callAndSee(windows[1:])

	t.Log("the next one leaves the console")
	windows[1].Open("about:blank")
	callAndSee(windows[2:])

	t.Log("the next one stops without a word")
	drive.Eval[bool](windows[2], `BroadcastChannel.prototype.postMessage = () => {}, true`)
	setHidden(windows[2], true)
	callAndSee(windows[3:])

	t.Log("all are hidden, and then the first is shown and catches up")
	for _, window := range windows[3:] {
		setHidden(window, true)
	}
	streams.await(t, 0)
	setHidden(windows[0], false)
	callAndSee(windows[:1])
}
