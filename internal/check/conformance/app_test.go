package conformance_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/app"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

const (
	appMeta  = `"_meta":{"ui":{"resourceUri":"ui://a/app.html"}}`
	appType  = `"mimeType":"text/html;profile=mcp-app",`
	connects = `<script>parent.postMessage({method: 'ui/initialize'})</script>`
)

// withApp returns a server whose tool has members, and whose app is one content with members.
func withApp(toolMembers, contentMembers string) *fake {
	f := tool(toolMembers)
	f.App = `"result":{"contents":[{"uri":"ui://a/app.html",` + contentMembers + `}]}`
	return f
}

func appPage(html string) *fake { return withApp(appMeta, appType+`"text":"`+html+`"`) }

func appPolicy(meta, html string) *fake {
	return withApp(appMeta, appType+`"text":"`+html+connects+`","_meta":`+meta)
}

func appCases() []ruleCase {
	const good, cdn = appType + `"text":"` + connects + `"`, `<script src='https://cdn.example/a.js'></script>`
	answering := func(member string) *fake {
		f := tool(appMeta)
		f.App = member
		return f
	}
	return []ruleCase{
		{server: withApp(appMeta, good)},
		{server: withApp(appMeta, appType+`"blob":"`+base64.StdEncoding.EncodeToString([]byte(connects))+`"`)},
		{server: withApp(`"_meta":{"ui":{"resourceUri":"ui://a/app.html"},"ui/resourceUri":"ui://a/app.html","openai/outputTemplate":"ui://b"}`, good)},
		{server: tool(`"description":"ui://a is a URI.","_meta":{"ui":{"visibility":["app"]}}`)},
		{want: "fail app-meta-misplaced", server: tool(`"_meta":{"resourceUri":"ui://a"}`)},
		{want: "fail app-meta-misplaced", server: tool(`"meta":{"ui":{"resourceUri":"ui:\/\/a"}}`)},
		{want: "fail app-meta-misplaced", server: tool(`"_meta":{"ui":{"resource_uri":"ui://a"}}`)},
		{want: "fail app-meta-misplaced", server: tool(`"annotations":{"ui":{"resourceUri":"ui://a"}}`)},
		{want: "warn app-meta-misplaced", server: withApp(`"_meta":{"ui":{"resourceUri":"ui://a/app.html","csp":{}}}`, good)},
		{want: "warn app-meta-misplaced", server: appPolicy(`{"csp":{"connectDomains":["https://a.example"]}}`, "")},
		{want: "warn app-meta-misplaced", server: appPolicy(`{"ui":{"csp":{"connect_domains":["https://a.example"]}}}`, "")},
		{want: "fail app-meta-invalid", server: tool(`"_meta":{"ui":{"resourceUri":"https://a.example/app.html"}}`)},
		{want: "fail app-meta-invalid", server: tool(`"_meta":{"ui":{"visibility":["apps"]}}`)},
		{want: "warn app-meta-deprecated", server: withApp(`"_meta":{"ui/resourceUri":"ui://a/app.html"}`, good)},
		{want: "warn app-other-host", server: tool(`"_meta":{"openai/outputTemplate":"ui://a"}`)},
		{want: "fail app-other-host", server: withApp(appMeta, `"mimeType":"text/html+skybridge","text":"<p>"`)},
		{want: "fail app-other-host", server: appPage(`<script>draw(window.openai.toolOutput) // important</script>`)},
		{want: "fail app-other-host", server: appPage(`<script>parent.postMessage({type: 'ui-lifecycle-iframe-ready'})</script>`)},
		{server: appPage(`<script>if (window.openai) draw()</script>` + connects)},
		{want: "fail app-resource-missing", server: answering(failure(-32002))},
		{want: "fail app-resource-missing", server: answering(`"result":{"contents":[]}`)},
		{want: "fail app-mime-type", server: withApp(appMeta, `"mimeType":"text/html","text":"<p>"`)},
		{want: "fail app-mime-type", server: withApp(appMeta, `"text":"<p>"`)},
		{want: "warn app-mime-type", server: withApp(appMeta, `"mimeType":"text/html; profile=mcp-app","text":"`+connects+`"`)},
		{want: "fail app-resource-invalid", server: appPage(`dist/app.html`)},
		{want: "fail app-resource-invalid", server: withApp(appMeta, appType+`"blob":"<p>"`)},
		{want: "warn app-too-large", server: appPage(connects + strings.Repeat(" ", appBytes))},
		{want: "fail app-csp-invalid", server: appPolicy(`{"ui":{"csp":{"connectDomains":["https://a.example; script-src *"]}}}`, "")},
		{want: "fail app-load-blocked", server: appPage(cdn)},
		{want: "fail app-load-blocked", server: appPolicy(`{"ui":{"csp":{"connectDomains":["https://cdn.example"]}}}`, cdn)},
		{server: appPolicy(`{"ui":{"csp":{"resourceDomains":["https://*.example"]}}}`, cdn+`<img src='data:,'>`)},
		{want: "fail app-load-blocked", server: appPage(`<script type=module>import { App } from 'https://esm.example/apps'</script>`)},
		{want: "fail app-relative-url", server: appPage(`<script type=module>import { App } from '@modelcontextprotocol/ext-apps'</script>`)},
		{want: "warn app-load-blocked", server: appPage(`<img src='//img.example/a.png'>` + connects)},
		{want: "fail app-relative-url", server: appPage(`<script type=module src='/assets/index.js'></script>`)},
		{server: appPolicy(`{"ui":{"csp":{"resourceDomains":["https://cdn.example"],"baseUriDomains":["https://cdn.example"]}}}`,
			`<base href='https://cdn.example/'><script src='a.js'></script>`)},
		{want: "fail app-not-initialized", server: appPage(`<p>Hello</p>`)},
		{want: "warn app-not-initialized", server: appPage(`<script>draw()</script>`)},
		{server: appPolicy(`{"ui":{"csp":{"resourceDomains":["https://esm.example"]}}}`, `<script type=module>import { App } from 'https://esm.example/apps'</script>`)},
	}
}

// appBytes is the limit on an app in these tests.
const appBytes = 4000

func TestThePolicyInTheListHoldsIfTheContentHasNone(t *testing.T) {
	listed := mcp.Item{Key: "ui://a", Raw: rawjson.Value(`{"_meta":{"ui":{"csp":{"connectDomains":["https://listed.example"]}}}}`)}
	for meta, want := range map[string]string{`{}`: "https://listed.example", `{"ui":{"csp":{"connectDomains":["https://read.example"]}}}`: "https://read.example"} {
		result := mcp.Result{Value: rawjson.Value(`{"contents":[{` + appType + `"text":"` + connects + `","_meta":` + meta + `}]}`)}
		document, found := conformance.JudgeAppResource(conformance.AppRead{URI: "ui://a", Result: result, Resources: &mcp.List{Items: []mcp.Item{listed}}, Limits: limit.Default()})
		if len(found) > 0 || strings.Join(document.Policy.Texts(app.ConnectDomains), " ") != want {
			t.Errorf("%s: %v, %v", meta, document.Policy, found)
		}
	}
}

func TestAnAppInAResultIsNamed(t *testing.T) {
	for result, want := range map[string]string{
		`{"content":[],"_meta":{"ui":{"resourceUri":"ui://a"}}}`:                     "fail app-meta-misplaced",
		`{"content":[{"type":"resource","resource":{"uri":"ui://a","text":"<p>"}}]}`: "warn app-other-host",
		`{"content":[{"type":"text","text":"ui://a"}]}`:                              "",
	} {
		if got := faults(conformance.JudgeAppTool(mcp.Item{Key: "a", Raw: rawjson.Value(goodTool)}, rawjson.Value(result))); got != want {
			t.Errorf("%s: got %q, want %q", result, got, want)
		}
	}
}

func TestABlockedLoadGetsTheLineThatAllowsIt(t *testing.T) {
	policy, _ := app.ReadPolicy(rawjson.Value(`{"resourceDomains":["https://cdn.example"]}`))
	for _, c := range []struct {
		directive, address, line string
		status                   finding.Status
	}{
		{"script-src-elem", "https://js.example/a.js?v=1", `"resourceDomains": ["https://cdn.example","https://js.example"]`, finding.Fail},
		{"connect-src", "wss://live.example:8443/x", `"connectDomains": ["wss://live.example:8443"]`, finding.Fail},
		{"frame-src", "https://video.example", `"frameDomains": ["https://video.example"]`, finding.Fail},
		{"font-src", "data", `"resourceDomains": ["https://cdn.example","data:"]`, finding.Warn},
		{"script-src", "eval", "", finding.Warn},
		{"object-src", "https://files.example/", "", finding.Fail},
	} {
		if f := conformance.AppBlockedLoad(policy, c.directive, c.address); f.Excerpt != c.line || f.Status != c.status {
			t.Errorf("%s %s: got %s %q", c.directive, c.address, f.Status, f.Excerpt)
		}
	}
}
