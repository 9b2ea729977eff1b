package views_test

import (
	"context"
	"errors"
	"html"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/a-h/templ"

	"mcpscope/internal/connect"
	"mcpscope/internal/console/auth"
	"mcpscope/internal/console/calls"
	"mcpscope/internal/console/history"
	"mcpscope/internal/console/job"
	"mcpscope/internal/console/runs"
	"mcpscope/internal/console/workspace"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/oauth"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
	"mcpscope/views"
)

func render(t *testing.T, c templ.Component) string {
	t.Helper()
	var out strings.Builder
	if err := c.Render(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

var tags = regexp.MustCompile(`<[^>]*>`)

func text(markup string) string { return html.UnescapeString(tags.ReplaceAllString(markup, "")) }

// matches returns the first group of each match, joined by " | ".
func matches(markup, pattern string) string {
	var found []string
	for _, m := range regexp.MustCompile(`(?s)`+pattern).FindAllStringSubmatch(markup, -1) {
		found = append(found, text(m[1]))
	}
	return strings.Join(found, " | ")
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func openPage() views.Page {
	return views.Page{Policy: connect.ForCommandLine(nil), Connection: &workspace.Status{Connection: store.Connection{ID: "c", Source: transcript.Live}, State: workspace.Open}}
}

func TestLinksGetTheSubPathAndLeaveOutEmptyValues(t *testing.T) {
	ctx := views.WithBase(context.Background(), "/team")
	expect(t, openPage().In(ctx, "/tools", "name", "a&b c", "q", "", "page", "2"), "/team/c/c/tools?name=a%26b+c&page=2")
	for address, want := range map[string]bool{"https://a.test": true, "http://a.test/x": true, "javascript:alert(1)": false, "//a.test": false, "https:a": false} {
		if strings.Contains(render(t, views.WebLink(address)), "href") != want {
			t.Errorf("%s: a live link is %t", address, !want)
		}
	}
}

func TestCodeChangesOnlyWhiteSpaceAndShowsWhatABrowserWouldHide(t *testing.T) {
	for _, c := range []struct {
		code views.Code
		want string
	}{
		{views.PrettyJSON("", []byte(`{"b" :9007199254740993,"a":[ ],"s":"x,\"<i>{"}`)), "{\n  \"b\": 9007199254740993,\n  \"a\": [],\n  \"s\": \"x,\\\"<i>{\"\n}"},
		{views.PrettyJSON("", []byte(`]]{"cut`)), "\n]\n]{\n\"cut"},
		{views.Code{Text: []byte("a\r\nb\x1b[0m\u202e</pre>")}, "a\nb␛[0m⟨U+202E⟩</pre>"},
		{views.Code{Text: []byte("a\r\nb"), Exact: true}, "a␍\nb"},
		{views.Code{Text: []byte("aéé"), Shown: 4}, "aé"},
	} {
		expect(t, matches(render(t, views.CodeBlock(c.code)), `<code>(.*)</code>`), c.want)
	}
}

func TestALongTextIsCutAndColouredOnlyAtItsStart(t *testing.T) {
	long := views.PrettyJSON("id", []byte("["+strings.Repeat("1,", views.DefaultShown)+"1]"))
	long.Download = "/all"
	markup := render(t, views.CodeBlock(long))
	if strings.Count(markup, `<span class="n">`) != 400 || !strings.Contains(markup, "The first 16 KiB of 32 KiB.") || strings.Contains(markup, "data-copy") {
		t.Errorf("%.300s … %s", markup, markup[len(markup)-300:])
	}
	expect(t, views.MoreShown(views.DefaultShown)+" "+views.MoreShown(views.MaxShown-1)+" "+views.MoreShown(views.MaxShown), "131072 1048576 ")
}

func TestEachKindOfExchangeHasItsOwnBadge(t *testing.T) {
	for want, l := range map[string]store.Line{
		"good 200":      {Outcome: transcript.OK, Status: 200},
		"good ok":       {Outcome: transcript.OK},
		"plain browser": {Outcome: transcript.OK, Purpose: transcript.OAuth},
		"busy open":     {Outcome: transcript.Pending, Status: 200},
		"busy waiting":  {Outcome: transcript.Pending},
		"plain probe":   {Outcome: transcript.HTTPError, Status: 400, Purpose: transcript.Probe},
		"broken failed": {Outcome: transcript.Failed, Purpose: transcript.Probe},
		"plain 405":     {Outcome: transcript.HTTPError, Status: 405},
		"plain 404":     {Outcome: transcript.HTTPError, Status: 404, Purpose: transcript.OAuth},
		"bad 404":       {Outcome: transcript.HTTPError, Status: 404},
		"warn isError":  {Outcome: transcript.ToolError, Status: 200},
		"broken gap":    {Outcome: transcript.Failed, Purpose: transcript.Gap},
	} {
		markup := render(t, views.PaneLines(views.Pane{Lines: []store.Line{l}}))
		expect(t, strings.Replace(matches(markup, `class="badge (.*?)</span>`), `">`, " ", 1), want)
	}
}

func TestTheWaterfallLeavesOutPausesAndListeningStreams(t *testing.T) {
	began, wait := time.Now(), transcript.Timings{Wait: 10 * time.Millisecond}
	lines := []store.Line{
		{Started: began.Add(time.Hour), Timings: wait},
		{Started: began, HTTPMethod: "GET", Status: 200, Timings: transcript.Timings{Wait: time.Second, Receive: time.Hour}},
		{Started: began, Timings: wait},
	}
	markup := render(t, views.TranscriptPage(views.Page{}, views.Transcript{Page: history.Page{Lines: lines}}))
	markup, legend, _ := strings.Cut(markup, "</table>")
	expect(t, matches(legend, `<rect class="(.*?)"`), "wait")
	expect(t, matches(markup, `<th class="bar.*?Waterfall</span> <span>(.*?)<`), "25 ms")
	expect(t, matches(markup, `<rect class="wait" x="(.*?)"`), "60.00% | 0.00% | 0.00%")
	expect(t, matches(markup, `<rect [^>]* width="(.*?)"`), "40.00% | 20.00% | 40.00%")
}

func callPage(t *testing.T, s calls.Status) string {
	s.Request = mcp.CallTool("tool", nil)
	return render(t, views.WorkbenchPage(openPage(), views.Workbench{Kind: mcp.Tools, Item: &views.Row{Item: mcp.Item{Kind: mcp.Tools, Key: "tool"}},
		Call: &views.Call{Status: s, Shown: views.DefaultShown}}))
}

func TestACallsVerdictTellsWhoFailed(t *testing.T) {
	ended := func(outcome transcript.Outcome) calls.Status {
		return calls.Status{Result: mcp.Result{Outcome: outcome, Findings: []finding.Finding{{Status: finding.Fail}}}}
	}
	for want, s := range map[string]calls.Status{
		"Running":              {Status: job.Status{Running: true}},
		"Result":               ended(transcript.OK),
		"Invalid result":       ended(transcript.InvalidResult),
		"Tool error (isError)": ended(transcript.ToolError),
		"JSON-RPC error":       ended(transcript.RPCError),
		"Not authorized":       ended(transcript.NotAuthorized),
		"No reply":             ended(transcript.NoReply),
		"Cancelled":            ended(transcript.Cancelled),
		"Transport failure":    ended(transcript.Failed),
		"Not completed":        {Err: errors.New("no answer")},
	} {
		expect(t, matches(callPage(t, s), `<h2 id="verdict">(.*?)</h2>`), want)
	}
}

func TestABlobIsDrawnOnlyIfItsBytesAreAnImage(t *testing.T) {
	for block, want := range map[string]string{
		`"mimeType":"text/html","data":"R0lGODlhAQABAAAAACw="`:  "<img ",
		`"mimeType":"image/png","data":"PGgxPg=="`:              "not in any image format",
		`"mimeType":"image/svg+xml","data":"PHN2Zy8+"`:          "SVG can hold script",
		`"mimeType":"image/png","data":"data:image/png;base64"`: "It is a data: URL",
	} {
		_, result, _ := strings.Cut(callPage(t, calls.Status{Result: mcp.Result{Value: []byte(`{"content":[{"type":"image",` + block + `}]}`)}}), `id="content"`)
		if !strings.Contains(result, want) || strings.Contains(result, "<img ") != (want == "<img ") {
			t.Errorf("%s: %s", block, text(result))
		}
	}
}

func TestAVisitorSeesNoOutputOfTheOperatorsServer(t *testing.T) {
	failure := &transport.Error{Kind: transport.Exited, Message: "It exited.", Excerpt: "operators-stderr"}
	visitor := openPage()
	visitor.Policy, visitor.Connection.Restricted = connect.Policy{}, true
	for shown, p := range map[bool]views.Page{true: openPage(), false: visitor} {
		for _, c := range []templ.Component{views.Failure(p, failure), views.ReplayPage(p, views.Replay{ReplayStatus: runs.ReplayStatus{Err: failure}})} {
			if got := render(t, c); !strings.Contains(got, "It exited.") || strings.Contains(got, "operators-stderr") != shown {
				t.Errorf("shown %t: %s", shown, text(got))
			}
		}
	}
}

func TestAConnectionHasOnlyTheTabsThatWork(t *testing.T) {
	for want, s := range map[string]workspace.Status{
		"/logs /raw /auth /doctor /conformance /tests /load /fuzz": {Connection: store.Connection{Source: transcript.Live, Transport: transcript.HTTP}},
		"/logs /doctor /conformance /tests /load /fuzz":            {Connection: store.Connection{Source: transcript.Live, Transport: transcript.Stdio}, Restricted: true},
		"/logs /auth /doctor /replay":                              {Connection: store.Connection{Source: transcript.Import, Transport: transcript.HTTP}},
	} {
		var paths []string
		for _, tab := range views.Tabs(s) {
			paths = append(paths, tab.Path)
		}
		expect(t, strings.Join(paths, " "), " /tools /resources /prompts "+want)
	}
}

func TestAFaultOfManyToolsIsShownOnceWithItsPlaces(t *testing.T) {
	found := []finding.Finding{{Code: "other", Status: finding.Warn, Title: "Another fault."}}
	for i := range 1205 {
		found = append(found, finding.Finding{Code: "same", Status: finding.Fail, Title: "The fault.", Group: "tools", Subject: strconv.Itoa(i)})
	}
	markup := render(t, views.ConformancePage(openPage(), runs.CheckStatus{Report: finding.NewReport("", found)}))
	expect(t, matches(markup, `class="finding-title">(.*?)</p>`), "The fault. | Another fault.")
	expect(t, matches(markup, `<div class="grade-text"><h2>(.*?)</h2>`)+"; "+matches(markup, `<summary>(.*?)</summary>`), "1,205 failures and 1 warning; 1,200 more")
	if links := strings.Count(markup, "/c/c/tools?name="); links != 200 {
		t.Errorf("%d places have a link", links)
	}
}

func TestTheSignInFormComesFirstOnlyIfItCanHelp(t *testing.T) {
	for _, c := range []struct {
		found finding.Finding
		label string
		first bool
	}{
		{finding.Finding{Code: "pkce-ok", Status: finding.Pass}, "Ready to sign in", true},
		{finding.Finding{Code: "auth-not-required", Status: finding.Pass}, "Open", false},
		{finding.Finding{Code: "pkce-no-s256", Status: finding.Fail, Group: oauth.StepPKCE}, "Root cause", false},
		{finding.Finding{Code: "token-refused", Status: finding.Fail, Group: oauth.StepToken}, "Root cause", true},
	} {
		report := finding.NewReport("", []finding.Finding{c.found})
		if c.found.Faulty() {
			report.RootCause = c.found.Code
		}
		markup := render(t, views.AuthPage(openPage(), views.Auth{Diagnosis: &auth.Diagnosis{Diagnosis: &oauth.Diagnosis{Report: report}}}))
		expect(t, matches(markup, `class="diagnosis-label">(.*?)</p>`), c.label)
		if first := strings.Index(markup, `id="sign-in"`) < strings.Index(markup, `class="chain"`); first != c.first {
			t.Errorf("%s: the form is first: %t", c.found.Code, first)
		}
	}
}

func TestAnErrorBecomesASentenceUnlessItStartsWithAName(t *testing.T) {
	for problem, want := range map[string]string{"über limit": "Über limit.", "is it?": "Is it?", "limits.json_depth: too deep": "limits.json_depth: too deep"} {
		expect(t, matches(render(t, views.Problem(views.Page{}, problem)), `<p class="lines">(.*?)</p>`), want)
	}
}

func TestAFindingShowsItsPointerAndTheClientsThatItBreaks(t *testing.T) {
	markup := render(t, views.Finding(finding.Finding{Status: finding.Fail, Detail: "It is null.", Pointer: "/result/isError",
		Breaks: []finding.Break{{Client: "typescript-sdk", Stage: finding.Call}, {Client: "cursor", Stage: finding.Call}}}))
	expect(t, matches(markup, `finding-pointer">At <code>(.*?)<`), "/result/isError")
	expect(t, matches(markup, `Breaks:</strong> (.*?)<`), "typescript-sdk, cursor (at call)")
}
