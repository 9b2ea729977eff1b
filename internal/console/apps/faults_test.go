package apps_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/console/apps"
	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
)

// faultCase is an app that does something, with the findings that it must get, and a text in the last of them.
type faultCase struct {
	want, says string
	html, meta string // of its resource, unless they are ""
	events     []apps.Event
}

func faultCases() []faultCase {
	events := func(all ...apps.Event) []apps.Event { return all }
	started := func(all ...apps.Event) []apps.Event { return append(events(initialize, initialized, loaded), all...) }
	size := func(height string) apps.Event {
		return notice("ui/notifications/size-changed", `{"height":`+height+`}`)
	}
	layout := func(drawn bool, content int) apps.Event {
		return reported(fmt.Sprintf(`{"type":"layout","drawn":%v,"content":%d,"window":260}`, drawn, content))
	}
	const (
		never, malformed = "fail app-not-initialized", "fail app-message-malformed"
		cdn              = `{"ui":{"csp":{"resourceDomains":["https://cdn.example"]}}}`
		script           = `"directive":"script-src-elem","address":"https://cdn.example/a.js"}`
	)
	noToolOutput := reported(`{"type":"error","text":"Cannot read properties of undefined (reading 'toolOutput')"}`)
	waiting := reported(`{"type":"layout","drawn":true,"text":"Loading…"}`)
	var images strings.Builder
	for i := range 45 {
		fmt.Fprintf(&images, "<img src=%d.png>", i)
	}
	return []faultCase{
		{events: started(size("0"), layout(false, 0), size("300"), layout(true, 300))},
		{events: started(layout(true, 260))},
		{want: never, says: "window.parent with the target origin", events: events(loaded)},
		{want: never, says: "has not sent ui/initialize", html: "<script>draw()</script>", events: events(loaded)},
		{want: never, says: "not finished loading", events: events(apps.Event{Kind: apps.Loading})},
		{want: never, says: "did not send ui/notifications/initialized", events: events(loaded, initialize)},
		{want: never, says: "no ui/initialize before", events: events(loaded, initialized)},
		{want: never, says: "An app begins with ui/initialize", events: events(loaded, requestOf(1, "initialize", "{}"))},
		{want: "fail app-script-error, " + never, says: "the error that its script threw", events: events(reported(`{"type":"error","text":"x"}`), loaded)},
		{want: "fail app-load-blocked, " + never, says: "blocked by its policy", html: `<script src="https://cdn.example/a.js"></script><script>window.openai</script>`,
			events: events(reported(`{"type":"blocked",`+script), reported(`{"type":"failed",`+script), loaded)},
		{want: "warn app-load-failed, " + never, says: "did not load", events: events(reported(`{"type":"failed","directive":"script-src","address":""}`), loaded)},
		{want: "fail app-relative-url, " + never, says: "not bundled", html: `<script type=module>import "./sdk.js"</script>`, events: events(loaded)},
		{want: "fail app-relative-url, " + strings.Repeat("warn app-relative-url, ", 10) + never, html: images.String() + `<script src=main.js></script>`, events: events(loaded)},
		{want: "warn app-load-failed", says: "CORS", meta: `{"ui":{"csp":{"connectDomains":["https://api.example"]}}}`,
			events: started(reported(`{"type":"failed","directive":"connect-src","address":"https://api.example/a"},{"type":"rejection","ofFetch":true}`))},
		{want: "warn app-meta-misplaced, fail app-load-blocked", meta: `{"csp":{"resourceDomains":[]}}`, events: started(reported(`{"type":"blocked",` + script))},
		{want: "fail app-load-blocked", says: "Remove that element", events: started(reported(`{"type":"blocked","ownPolicy":true,` + script))},
		{want: "warn app-feature-blocked", says: "preventDefault", events: started(reported(`{"type":"blocked","directive":"form-action","own":true,"address":"app.html?a="}`))},
		{want: "warn app-load-failed, " + never, says: "did not load", meta: cdn, events: events(reported(`{"type":"failed",`+script), loaded)},
		{want: "fail app-load-blocked", says: "probably redirects", meta: cdn, events: started(reported(`{"type":"failed",`+script), reported(`{"type":"blocked",`+script), reported(`{"type":"failed",`+script))},
		{want: "fail app-load-blocked", says: "address of the console", events: started(reported(`{"type":"blocked","directive":"connect-src","address":"http://localhost:9100/"}`))},
		{want: "fail app-relative-url", says: "Call a tool", events: started(reported(`{"type":"blocked","directive":"connect-src","address":"/api","own":true}`))},
		{want: "fail app-other-host, fail app-script-error", meta: cdn, html: `<script src="https://cdn.example/a.js"></script>`, events: events(noToolOutput, loaded)},
		{want: "fail app-script-error, " + never, events: events(noToolOutput, loaded)},
		{want: "fail app-unresponsive", events: started(apps.Event{Kind: apps.Silent})},
		{events: started(apps.Event{Kind: apps.Silent}, apps.Event{Kind: apps.Awake}, apps.Event{Kind: apps.TookFocus})},
		{want: "fail app-feature-blocked", says: "keyboard", events: started(slices.Repeat(events(apps.Event{Kind: apps.TookFocus}), 5)...)},
		{want: "warn app-nothing-drawn", says: "no structuredContent", events: started(size("40"), waiting)},
		{events: started(size("40"), waiting, requestOf(1, "tools/call", `{"name":"write"}`))},
		{want: "warn app-handler-late, warn app-nothing-drawn", says: "Loading", events: started(size("40"), waiting,
			reported(`{"type":"console","text":"[ext-apps] \"toolresult\" handler registered after connect() completed"}`))},
		{want: "warn app-height-loop", says: "100 pixels more", events: started(size("200"), size("300"), size("400"), size("500"), size("600"), size("700"), size("800"), size("900"), size("1000"))},
		{events: started(size("300"), size("1000"))},
		{want: "warn app-tool-unlisted", says: `did you mean "look"`, events: started(requestOf(1, "tools/call", `{"name":"lok"}`))},
		{want: "fail app-message-limit, warn app-call-loop", events: started(slices.Repeat(events(requestOf(1, "tools/call", `{"name":"write"}`), notice("notifications/cancelled", `{"requestId":1}`)), 600)...)},
		{want: "fail app-other-host, " + malformed, events: events(posted(`{"type":"tool","payload":{"toolName":"a"}}`), loaded)},
		{html: `<script>window.openai; "ui/" + "initialize"</script>`, events: started()},
		{want: "warn app-script-error", events: started(reported(`{"type":"rejection","text":"denied"}`))},
		{want: "warn app-feature-blocked", events: started(reported(`{"type":"feature","text":"window.open()"}`))},
		{want: "fail app-feature-blocked", events: started(apps.Event{Kind: apps.Navigated, Text: "https://a.example"})},
		{want: "warn app-csp-reaches-console", meta: `{"ui":{"csp":{"connectDomains":["http://localhost:9100"]}}}`, events: started()},
		{want: "fail app-height-zero", events: started(size("0"))},
		{want: "fail app-height-zero", says: "does have content", events: started(size("8"), layout(true, 300))},
		{want: "fail app-nothing-drawn", events: started(size("0"), layout(false, 0))},
		{want: "warn app-nothing-drawn", events: started(size("40"), layout(false, 40))},
		{want: "warn app-size-not-reported", says: "700", events: started(layout(true, 700))},
		{want: malformed, says: "string of JSON", events: started(posted(`"{\"jsonrpc\":\"2.0\",\"method\":\"ping\"}"`))},
		{want: malformed, events: started(posted(`[{"jsonrpc":"2.0","method":"ping"}]`), posted("7"), posted("{"))},
		{want: malformed, says: "jsonrpc", events: started(posted(`{"id":1,"method":"ping"}`))},
		{want: malformed, says: "id is null", events: started(posted(`{"jsonrpc":"2.0","id":null,"method":"ping"}`))},
		{want: malformed, says: "json_depth", events: started(posted(strings.Repeat("[", 1000)))},
		{want: malformed, says: "circular", events: started(apps.Event{Kind: apps.NotJSON, Text: "circular structure"})},
		{want: malformed, says: "needs an id", events: started(notice("tools/call", `{"name":"look"}`))},
		{want: malformed, says: "has not sent", events: started(posted(`{"jsonrpc":"2.0","id":1,"result":{}}`))},
		{want: malformed, says: `"300px"`, events: started(size(`"300px"`))},
		{want: malformed, says: "appInfo is missing", events: events(requestOf(1, "ui/initialize", `{"protocolVersion":"x","clientInfo":{},"appCapabilities":{}}`), initialized)},
		{want: "warn app-message-malformed", events: started(requestOf(1, "ui/message", `{"role":"user","content":{"type":"text","text":"a"}}`))},
		{want: "warn app-message-early", events: events(requestOf(1, "tools/call", `{"name":"look"}`), initialize, initialized)},
		{want: "warn app-method-unknown", says: "size-changed", events: started(notice("ui/notifications/size-change", "{}"))},
		{want: "fail app-tool-not-visible", events: started(requestOf(1, "tools/call", `{"name":"hidden"}`))},
		{want: "warn app-display-mode-undeclared", events: started(requestOf(1, "ui/request-display-mode", `{"mode":"pip"}`))},
		{want: "warn app-teardown-unanswered", events: started(notice("ui/notifications/request-teardown", "{}"))},
		{want: "fail app-message-limit", says: "app_message_bytes", events: started(posted(strings.Repeat(" ", 5<<20)))},
		{want: "fail app-message-limit", says: "app_rate", events: started(slices.Repeat(events(size("100")), 1001)...)},
		{want: "fail app-message-limit", says: "4 MiB a second", events: started(slices.Repeat(events(reported(strings.Repeat(" ", 3<<20))), 7)...)},
		{want: "fail app-message-limit", says: "limit of 32", events: started(slices.Repeat(events(requestOf(1, "tools/call", `{"name":"write"}`)), 33)...)},
	}
}

func TestEachFaultGetsItsCause(t *testing.T) {
	t.Parallel()
	for _, c := range faultCases() {
		t.Run(c.want+" "+c.says, func(t *testing.T) { synctest.Test(t, c.run) })
	}
}

func (c faultCase) run(t *testing.T) {
	p := start(t, func(o *apps.Options) { o.Read.Result = resource(cmp.Or(c.html, connects), cmp.Or(c.meta, "{}")) })
	p.tell(c.events...)
	if got := p.faults(); got != c.want {
		t.Fatalf("got %q: %+v", got, p.Status().Findings)
	}
	said := ""
	for _, f := range p.Status().Findings {
		said = f.Detail + " " + f.Fix
		recorded := slices.ContainsFunc(p.memory.Entries(), func(e *transcript.Entry) bool {
			return e.ID == f.Entries[0] && slices.ContainsFunc(e.Findings, func(own finding.Finding) bool { return own.Code == f.Code })
		})
		if !recorded || f.Fix == "" || f.Spec == "" {
			t.Errorf("the finding lacks its entry, fix or link: %+v", f)
		}
	}
	if !strings.Contains(said, c.says) {
		t.Errorf("it says %q", said)
	}
}

func TestEveryRuleForRunningAppsHasACase(t *testing.T) {
	cases := faultCases()
	for _, rule := range conformance.Rules() {
		if rule.Group == conformance.RunningApps && !slices.ContainsFunc(cases, func(c faultCase) bool { return strings.Contains(c.want, rule.Code) }) {
			t.Errorf("%s has no test", rule.Code)
		}
	}
}

func TestALateStartIsNoLongerAFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(t)
		p.tell(loaded)
		before := p.faults()
		p.tell(initialize, initialized)
		if after := p.faults(); before == "" || after != "" {
			t.Errorf("before %q, after %q", before, after)
		}
	})
}

func TestASteadyAppStaysWithinItsBounds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := running(t)
		for i := range 1500 {
			time.Sleep(time.Second / 144)
			p.tell(reported(fmt.Sprintf(`{"type":"error","text":"error %d"}`, i)))
		}
		s := p.Status()
		if s.State != apps.Running || len(s.Findings) != 10 || s.MoreFindings != 1490 || len(s.Console) != 300 || len(p.memory.Entries()) > 50 {
			t.Errorf("it is %s, with %d findings, %d lines and %d entries", s.State, len(s.Findings), len(s.Console), len(p.memory.Entries()))
		}
	})
}

func TestAnErrorShowsItsPlaceInTheHTML(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := running(t, func(o *apps.Options) { o.Read.Result = resource(connects+"\r\n<script>\tü = a.b</script>\n", "{}") })
		p.tell(reported(`{"type":"error","text":"a is not defined","file":"app.html","line":2,"column":14}`))
		if got, want := p.Status().Findings[0].Excerpt, "<script> ü = ▶a.b</script>"; got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	})
}
