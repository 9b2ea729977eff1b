//go:build e2e && unix

package record_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpscope/internal/demo"
	"mcpscope/internal/e2e/drive"
	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/target"
)

func drop(b *drive.Browser, name, text string) {
	b.Load(func() {
		drive.Eval[bool](b, fmt.Sprintf(`(() => {
			const dataTransfer = new DataTransfer();
			dataTransfer.items.add(new File([%s], %s));
			return document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
		})()`, drive.Quote(text), drive.Quote(name)))
	})
}

func TestTappedTrafficArrivesInTheConsole(t *testing.T) {
	t.Parallel()
	console := drive.StartConsole(t)
	b, ctx, dir := console.Browser(t), context.Background(), console.DataDir
	b.Follow(".offer", "Watch a real client")
	b.Fill("#tap-target", "node /srv/weather.js")
	b.See("#tap-entry", `"weather"`, `"tap"`, dir, "/srv/weather.js")

	server := httptest.NewServer(demo.Handler())
	t.Cleanup(server.Close)
	origin, _ := httpTap(t, dir, server.URL, "--name", "over HTTP")
	overHTTP := connect(t, &sdk.StreamableClientTransport{Endpoint: origin}, nil)
	noisy := []string{"sh", "-c", "echo Listening on stdio; exec " + target.Join(ours(t, dir, "demo"))}
	// The Go SDK's client hangs up at a banner.
	run(t, 0, ours(t, dir, "call", "--command", target.Join(tapped(t, dir, noisy)), "--tool", "weather_report"))
	overPipes := connect(t, overStdio(t, append(ours(t, dir, "tap", "--name", "over stdio", "--"), ours(t, dir, "demo")...)), nil)
	b.See("#recordings", "over HTTP", "over stdio", "Gull Rock Lighthouse", "recording")
	b.Look("recordings")
	b.Follow("#recordings a", "Gull Rock Lighthouse")
	b.See(`[data-code="stdout-not-json-rpc"]`, "Listening on stdio")
	b.Look("tap-overview")

	for name, session := range map[string]*sdk.ClientSession{"over HTTP": overHTTP, "over stdio": overPipes} {
		b.Open("/recordings")
		b.Follow("#recordings a", name)
		b.See("#recording", "sdk-client", "2026-07-28", "Use the client")
		_, err := session.ListTools(ctx, nil)
		check(t, err)
		_, err = session.CallTool(ctx, callTool("write_logbook", `{"entry":"seen `+name+`"}`))
		check(t, err)
		b.See("#entries", "write_logbook")
		b.Follow("#calls a", "write_logbook")
		b.See("#result", "seen "+name)
	}

	b.Follow(".tabs a", "Replay")
	b.Follow("#send", "")
	b.See("#confirm", "write_logbook")
	b.Follow("#confirm button", "Send them too")
	b.See("#verdict", "Every reply is the recorded one")
}

func TestADroppedHARIsShownAsIfLive(t *testing.T) {
	t.Parallel()
	b := drive.StartConsole(t).Browser(t)
	drop(b, "notes.json", `{"hello": "world"}`)
	b.See(".notice.bad", `"notes.json" was not opened`)

	dir, address := t.TempDir(), peer.FreeAddress(t)
	refused := filepath.Join(dir, "refused.har")
	server := peer.Serve(t, address, ours(t, dir, "demo", "--break", "as-issuer-trailing-slash", "--listen", address))
	run(t, 1, ours(t, dir, "diagnose", "http://"+address+"/mcp", "--har", refused))
	server.Kill()
	text, err := os.ReadFile(refused)
	check(t, err)
	b.Open("/settings")
	drop(b, "refused.har", string(text))
	b.See(`#recorded-auth[data-cause="as-issuer-trailing-slash"]`)

	b.Open("/recordings")
	b.Load(func() {
		b.Do(chromedp.SetUploadFiles(chromedp.CSS("#import input"), []string{filepath.Join(peer.Root(), "internal/transcript/har/testdata/chrome.har")}))
	})
	b.See("#recording", "chrome.har", "WebInspector")
}

func TestSavedCallsAndWhatChangedInTheServer(t *testing.T) {
	t.Parallel()
	changed := demo.NewServer()
	changed.RemoveTools("postcard")
	sdk.AddTool(changed, &sdk.Tool{Name: "echo", Description: "Shouts."}, func(_ context.Context, _ *sdk.CallToolRequest, in struct {
		Message string `json:"message"`
	}) (*sdk.CallToolResult, any, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: strings.ToUpper(in.Message)}}}, nil, nil
	})
	versions, version := []http.Handler{demo.Handler(), demo.HandlerFor(changed)}, atomic.Int32{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { versions[version.Load()].ServeHTTP(w, r) }))
	t.Cleanup(server.Close)

	console := drive.StartConsole(t)
	b := console.Browser(t)
	c := b.Connect(server.URL)
	for _, tool := range []string{"echo", "radio_mainland"} {
		b.Open(c + "/tools?name=" + tool)
		if tool == "echo" {
			b.Fill(drive.Field("message"), "ahoy")
		}
		b.Follow("#send", "")
		b.Click("#save-call summary", "")
		b.Fill("#save-call input", "My "+tool)
		b.Follow("#save-call button", "")
	}
	console.Kill()
	console.Start()
	b.Open("/saved")
	b.Follow(".saved button", "Run")
	b.See("#content", "ahoy")
	c = b.Connection()

	version.Store(1)
	b.Open(c)
	b.Follow("#overview button", "Reconnect")
	b.See("#drift", `"postcard" was removed`, `The description of "echo" changed`)
	b.Look("drift")
	b.Open("/saved")
	b.Follow("button", "Run all")
	b.See("#saved", "differs", "/result/content/0/text", "same reply")
	b.Look("saved")

	drop(b, "saved-calls.har", b.Fetch("/saved.har"))
	b.Follow(".tabs a", "Replay")
	b.Follow("#replay .rows button", "Replay")
	b.Follow("#confirm button", "Send them too")
	b.See(`[data-code="replay-differs"]`, "/result/content/0/text", "AHOY")
	b.Look("replay")
}
