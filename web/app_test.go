package web_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"mcpscope/internal/console/apps"
	"mcpscope/internal/wire/jsonrpc"
)

// appRun is an app that a test speaks for.
type appRun struct {
	b                    *browser
	Problem, Link, Frame string
	has                  int
}

func (b *browser) postJSON(path, body string, into any) {
	b.t.Helper()
	req, _ := http.NewRequest(http.MethodPost, b.URL+path, strings.NewReader(body))
	if err := json.Unmarshal([]byte(b.do(req).status(http.StatusOK).html), into); err != nil {
		b.t.Fatal(err)
	}
}

func (b *browser) startApp(call, options string) *appRun {
	b.t.Helper()
	run := &appRun{b: b}
	b.postJSON(call+"/app", options, run)
	return run
}

// post sends messages as the app, and returns all that comes until nothing more will.
func (r *appRun) post(messages ...string) (got string) {
	var events []apps.Event
	for _, m := range messages {
		events = append(events, apps.Event{Kind: apps.Posted, Text: `{"jsonrpc":"2.0",` + m + `}`})
	}
	for u := (apps.Update{Busy: true}); u.Busy; events = nil {
		list, _ := json.Marshal(events)
		r.b.postJSON(r.Link, fmt.Sprintf(`{"has":%d,"events":%s}`, r.has, list), &u)
		for _, m := range u.Messages {
			got, r.has = got+m.String(), r.has+1
		}
	}
	return got
}

func (r *appRun) connect() string {
	return r.post(`"id":1,"method":"ui/initialize","params":{"protocolVersion":"2026-01-26","appInfo":{"name":"a","version":"1"},"appCapabilities":{}}`,
		`"method":"ui/notifications/initialized"`)
}

// at gets an address from the console's port, with the browser's cookie, as if that address led there.
func (b *browser) at(address string, header ...string) page {
	b.t.Helper()
	u, _ := url.Parse(address)
	req, _ := http.NewRequest(http.MethodGet, b.URL+u.RequestURI(), nil)
	req.Host = u.Host
	for _, cookie := range b.client.Jar.Cookies(req.URL) {
		req.AddCookie(cookie)
	}
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	return b.do(req)
}

// source returns the address of the app's own page.
func (r *appRun) source() string { return r.b.at(r.Frame).find(`data-source="([^"]*)"`) }

func originOf(address string) string { return strings.Join(strings.SplitN(address, "/", 4)[:3], "/") }

const lookAgain = `"id":2,"method":"tools/call","params":{"name":"show_lamp","arguments":{"keeper":"the app"}}`

func TestAnAppHasAnOriginOfItsOwnThatServesNoRouteOfTheConsole(t *testing.T) {
	c := start(t, "")
	b := c.browser()
	demo := b.connect("demo", "apps")
	run := b.startApp(b.call(demo, "show_lamp", "{}").path, "{}")
	source := run.source()
	if policy := b.at(source).has("The lamp").Header.Get("Content-Security-Policy"); !strings.Contains(policy, "connect-src 'none'") || !strings.Contains(policy, "; sandbox ") {
		t.Errorf("the policy is %s", policy)
	}
	for _, origin := range []string{originOf(source), originOf(run.Frame)} {
		for _, path := range []string{"/", "/?token=" + token, "/healthz", "/transcript.har", demo, run.Link, "/static/x/main.js", "/app/guessed"} {
			b.at(origin + path).status(http.StatusNotFound)
		}
	}
	b.at(source, "Sec-Fetch-Dest", "document").status(http.StatusNotFound)
	b.at(strings.Replace(source, originOf(source), c.URL, 1)).status(http.StatusNotFound)

	again, other := b.startApp(b.call(demo, "show_lamp", "{}").path, "{}").source(), b.startApp(b.call(demo, "height_zero", "{}").path, "{}").source()
	if originOf(again) != originOf(source) || originOf(other) == originOf(source) {
		t.Errorf("one app ran at %s and %s, and another at %s", source, again, other)
	}
	b.at(strings.Replace(other, originOf(other), originOf(source), 1)).status(http.StatusNotFound)
	c.browser().get(run.Link).status(http.StatusNotFound)
}

func TestAnotherPageOfTheSameSiteCannotUseTheCookie(t *testing.T) {
	b := start(t, "").browser()
	for _, destination := range []string{"image", "iframe", "empty", "script"} {
		b.at(b.URL+"/transcript", "Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", destination).status(http.StatusForbidden)
	}
	b.at(b.URL+"/transcript", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document").status(http.StatusOK)
}

func TestNoDeclaredDomainIncludesTheConsole(t *testing.T) {
	for settings, public := range map[string][]string{"": nil,
		"public_url: http://tools.example\napps_url: http://apps.example\nallow_hosts: [127.0.0.1]": {"tools.example", "http://*.example", "ws://TOOLS.example:80/x", "http://tools.example:9100"}} {
		c := start(t, settings)
		port := c.URL[strings.LastIndexByte(c.URL, ':'):]
		refused := append(public, c.URL, c.URL+"/transcript.har", "localhost"+port, "http://localhost."+port, "ws://127.0.0.2"+port, "http://*.localhost"+port,
			"http://127.0.0.1:*", "http://*:*", "http://*"+port, "http://localhost:0"+port[1:], "*", "http:", "ws:")
		kept := []string{"http://127.0.0.1:1", "https://cdn.example", "https://localhost" + port, "data:"}
		domains, _ := json.Marshal(append(kept[:len(kept):len(kept)], refused...))
		server := scripted(t, map[string]string{
			"tools/list": `{"tools":[{"name":"a","inputSchema":{"type":"object"},"_meta":{"ui":{"resourceUri":"ui://a"}}}]}`, "tools/call": `{"content":[]}`,
			"resources/read": `{"contents":[{"uri":"ui://a","mimeType":"text/html;profile=mcp-app","text":"<p>","_meta":{"ui":{"csp":{"connectDomains":` + string(domains) + `}}}}]}`}, nil)
		b := c.browser()
		run := b.startApp(b.call(b.connect("target", server), "a", "{}").path, "{}")
		if policy := b.at(run.source()).Header.Get("Content-Security-Policy"); !strings.Contains(policy, "connect-src "+strings.Join(kept, " ")+";") {
			t.Errorf("the policy is %s", policy)
		}
		b.get(run.Link).has("app-csp-reaches-console")
	}
}

func TestASharedConsoleRunsAppsOnlyOnItsSecondOrigin(t *testing.T) {
	b := start(t, "public_url: http://tools.example").browser()
	call := b.call(b.connect("demo", "plain"), "show_lamp", "{}").has("apps are off", "apps_url").lacks("app-panel")
	if run := b.startApp(call.path, `{"secondPort":true}`); !strings.Contains(run.Problem, "apps_url") || run.Frame != "" {
		t.Errorf("got %+v", run)
	}
	b.get("/transcript.json").lacks("io.modelcontextprotocol/ui")

	b = start(t, "public_url: http://tools.example\napps_url: http://Apps.example:80/").browser()
	source := b.startApp(b.call(b.connect("demo", "plain"), "show_lamp", "{}").path, `{"secondPort":true}`).source()
	if policy := b.at(source).Header.Get("Content-Security-Policy"); originOf(source) != "http://apps.example" || !strings.HasSuffix(policy, "sandbox allow-scripts allow-forms") {
		t.Errorf("it runs at %s, under %s", source, policy)
	}
	b.at("http://apps.example/transcript").status(http.StatusNotFound)
}

func TestTheCapabilityCanBeSwitchedOff(t *testing.T) {
	b := start(t, "").browser()
	for want, fields := range map[bool][]string{true: {"form", "full", "capability", "apps"}, false: {"form", "full"}} {
		advertised := make(chan bool, 100)
		server := scripted(t, nil, func(_ *http.Request, m *jsonrpc.Message) {
			advertised <- strings.Contains(m.Params.String(), `"io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]}`)
		})
		b.connect(append(fields, "target", server)...)
		if got := <-advertised; got != want {
			t.Errorf("with %v it was advertised: %v", fields, got)
		}
	}
	b.call(b.connect("form", "full", "demo", "plain"), "show_lamp", "{}").has("does not offer apps").lacks("app-panel")
}

func TestAnOldCallShowsItsStoredAppAndRunsNoTool(t *testing.T) {
	dir := t.TempDir()
	c := startIn(t, dir, "", token)
	b := c.browser()
	call := b.call(b.connect("demo", "plain"), "show_lamp", `{"keeper":"the user"}`).path
	first := b.startApp(call, "{}")
	first.connect()
	if got := first.post(lookAgain); !strings.Contains(got, "the app") {
		t.Errorf("a new call's app got %s", got)
	}
	opened := b.startApp(call, "{}")
	opened.connect()
	if got := opened.post(lookAgain); got != "" {
		t.Errorf("an old call's app got %s", got)
	}
	b.get(opened.Link).has("The app wants to call", "earlier call", "The HTML is from the transcript")

	c.stop()
	b.console = startIn(t, dir, "", token)
	b.get(call).has("app-panel")
	restored := b.startApp(call, "{}")
	b.at(restored.source()).has("The lamp")
	if got := restored.connect(); !strings.Contains(got, `"structuredContent":{"lit":true,"keeper":"the user"`) {
		t.Errorf("after a restart it got %.2000s", got)
	}
}

func TestAnAppsMessagesAreInTheTranscriptAndItsExports(t *testing.T) {
	b := start(t, "").browser()
	demo := b.connect("demo", "plain")
	call := b.call(demo, "show_lamp", "{}").path
	run := b.startApp(call, "{}")
	run.connect()
	const secret = "ghp_0123456789abcdefghijklmnopqrstuvwxyzAB"
	run.post(lookAgain, `"method":"notifications/message","params":{"level":"loud","data":"<b>`+secret+`"}`)
	b.get(run.Link).has("app-message-malformed", "<b>***").lacks("<b>")
	b.get("/transcript?source=live").lacks("ui/initialize")
	entry := b.get("/transcript?source=app&method=tools/call").find(`item-link mono" href="([^"]*)"`)
	b.get(entry).has("From the app", "The host's answer", "postMessage").lacks("curl", "Edit and send again")
	b.get("/transcript.json?source=app").has(`"source":"app"`, "ui/notifications/tool-result", "app-message-malformed")
	b.get("/transcript/report.md?source=app").has("ui/initialize", "From the app").lacks(secret)
	b.get(call+"/report.md").has("its app has 1 finding", "app-message-malformed", `"loud"`).lacks(secret)
	b.get("/transcript.har?secrets=mask").has("POSTMESSAGE").lacks(secret)

	// The app's own tools/call is no third call of the server's, here or in a file.
	file := b.upload(b.get("/transcript.har").html).lacks("damaged")
	for _, connection := range []string{demo, file.path} {
		id := strings.TrimPrefix(connection, "/c/")
		if calls := b.get("/transcript?view=tools&connection=" + id).find(`(?s)show_lamp</a>.*?Show these calls[^>]*>(\d+)<`); calls != "2" {
			t.Errorf("%s has %s calls", connection, calls)
		}
		b.get("/transcript?outcome=problems&connection=" + id).has("notifications/message")
	}
	recorded := b.get(b.get(file.path).find(`href="([^"]*/calls/[^"]*)"`)).has("comes from a file")
	if got := b.startApp(recorded.path, "{}").connect(); !strings.Contains(got, `"structuredContent":{"lit":true`) {
		t.Errorf("the file's app got %.2000s", got)
	}

	b.post("/transcript/clear")
	b.get("/transcript.json?source=app").lacks("ui/initialize")
	b.get(run.Link).status(http.StatusNotFound)
}
