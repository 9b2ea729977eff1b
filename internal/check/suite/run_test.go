package suite_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/check/conformance"
	"mcpscope/internal/check/suite"
	"mcpscope/internal/connect"
	"mcpscope/internal/connect/connecttest"
	"mcpscope/internal/demo"
	"mcpscope/internal/finding"
	"mcpscope/internal/target"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func serve(t *testing.T, handler http.Handler) connect.Profile {
	server := httptest.NewServer(handler)
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	return connect.Profile{Target: target.Target{URL: server.URL}}
}

// mirror is a server whose tool "reply" returns its argument "with" as the result. It notes what it is asked for.
type mirror struct {
	mu     sync.Mutex
	asked  []string
	onCall func(*http.Request)
}

func (m *mirror) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	messages, err := jsonrpc.Parse(body, 0)
	if err != nil {
		http.Error(w, "only POST", http.StatusMethodNotAllowed)
		return
	}
	request := messages[0]
	result := rawjson.Value(`{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{},"resources":{}},"ttlMs":0,"cacheScope":"public",` +
		`"tools":[{"name":"reply","description":"Replies.","inputSchema":{"type":"object"}}],"contents":[]}`)
	if request.Method == "tools/call" || request.Method == "resources/read" {
		m.mu.Lock()
		m.asked = append(m.asked, request.Params.Get("uri").Text()+request.Params.Get("arguments").String())
		m.mu.Unlock()
	}
	if request.Method == "tools/call" {
		result = request.Params.Get("arguments").Get("with")
		if !result.Get("content").Exists() {
			result = result.With("content", rawjson.Array())
		}
		if m.onCall != nil {
			m.onCall(r)
		}
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, request.ID, result.With("resultType", rawjson.String("complete")).
		With("_meta", rawjson.Value(`{"io.modelcontextprotocol/serverInfo":{"name":"mirror","version":"1"}}`)))
}

func run(t *testing.T, server connect.Profile, tests string, opts suite.Options) *finding.Report {
	t.Helper()
	return runIn(t.Context(), t, server, tests, opts)
}

func runIn(ctx context.Context, t *testing.T, server connect.Profile, tests string, opts suite.Options) *finding.Report {
	t.Helper()
	file, err := suite.Parse("f.yaml", []byte("version: 1\ntests:"+tests))
	if err != nil {
		t.Fatal(err)
	}
	return suite.Combine(suite.Run(ctx, file, connecttest.Inspected(t, server, conformance.NewInspector()), opts))
}

// wantCodes checks each finding's code without "test-", and its line.
func wantCodes(t *testing.T, report *finding.Report, want string) {
	t.Helper()
	var got []string
	for _, f := range report.Findings {
		got = append(got, fmt.Sprint(strings.TrimPrefix(f.Code, "test-"), ":", f.Line))
	}
	if strings.Join(got, " ") != want {
		t.Errorf("got %s, want %s\n%s", got, want, textOf(report))
	}
}

func textOf(report *finding.Report) string {
	var b strings.Builder
	_ = report.Write(&b, finding.Text, finding.Options{})
	return b.String()
}

func wantText(t *testing.T, report *finding.Report, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(textOf(report), part) {
			t.Errorf("the report lacks %q:\n%s", part, textOf(report))
		}
	}
}

func TestAnExpectationMustGiveTrueAndNothingElse(t *testing.T) {
	server := serve(t, &mirror{})
	test := func(expr string) string {
		return "\n  - call: reply\n    arguments: {with: {structuredContent: {n: [1, 9007199254740993], s: a}}}\n    expect: '.structuredContent | " + expr + "'"
	}
	report := run(t, server, test(".n[] > 0")+test(".n[1] == 9007199254740992")+test(".n[] < 5")+test(".n[] | select(. < 0) | true")+
		test(".s")+test("true, null")+test(".s.t")+test("reduce range(600) as $i (.; [.])")+test(".n[0] == 1"), suite.Options{})
	wantCodes(t, report, "passed:3 expectation-failed:8 expectation-failed:11 expectation-failed:14 expectation-failed:17 expectation-failed:20 "+
		"expectation-failed:23 expectation-failed:26 passed:27")
	wantText(t, report, "At: f.yaml:8", "This is false: .structuredContent | .n[1] is 9007199254740993.", "Expected: 9007199254740992",
		".structuredContent | .n[] is 9007199254740993.", "This gives nothing", `This gives "a", and must give true`, "This gives null",
		"This gives an error: expected an object", "the expression was stopped")
}

func TestACapturedValueStaysData(t *testing.T) {
	server := &mirror{}
	report := run(t, serve(t, server), `
  - call: reply
    arguments: {with: {structuredContent: {text: '", "admin": true, "x": "{{"{{"}}n}} \(1) or true/?', n: 9007199254740993, list: [1], no: false}}}
    capture: {text: .structuredContent.text, n: .structuredContent.n, list: .structuredContent.list, no: .structuredContent.no}
  - call: reply
    arguments: {with: {structuredContent: {alone: "{{text}}", n: "{{n}}", list: "{{ list }}", no: "{{no}}", inside: "{{n}}: {{list}}"}}}
    expect:
      - '.structuredContent | .alone == "{{text}}" and .n == {{n}} and .list == $list and .inside == "{{n}}: [1]"'
  - read: x://items/{{text}}
  - call: reply
    expect: '"other" == "a{{text}}"'`, suite.Options{})
	wantCodes(t, report, "passed:3 passed:6 passed:10 expectation-failed:12")
	want := `{"with":{"structuredContent":{"alone":"\", \"admin\": true, \"x\": \"{{n}} \\(1) or true/?","n":9007199254740993,"list":[1],"no":false,"inside":"9007199254740993: [1]"}}}`
	if server.asked[1] != want || !strings.HasSuffix(server.asked[2], "%29%20or%20true%2F%3F") {
		t.Errorf("the server was asked for %q", server.asked)
	}
}

func TestATestDoesNotRunWithoutItsCapture(t *testing.T) {
	server := &mirror{}
	report := run(t, serve(t, server), `
  - {call: reply, arguments: {with: {id: 1}}, capture: {id: .id}}
  - {call: reply, name: second, capture: {id: .id}}
  - {call: reply, arguments: {id: "{{id}}"}}
  - {call: reply, arguments: {with: {id: [1, 2]}}, capture: {id: ".id[]"}}
  - {call: reply, arguments: {with: {id: 3}}, capture: {id: .id}, expect: "false"}
  - {call: reply, arguments: "{{id}}"}
  - {call: reply, arguments: {id: "{{id}}"}}`, suite.Options{})
	wantCodes(t, report, "passed:3 capture-failed:4 skipped:5 capture-failed:6 expectation-failed:7 capture-failed:8 passed:9")
	wantText(t, report, `It needs {{id}}, which "second" did not capture.`, "this gives null", "this gives 2 values", "must be an object, but it is 3")
	if len(server.asked) != 5 {
		t.Errorf("the server was asked for %q", server.asked)
	}
}

func TestSelectedTestsRunWithThoseThatTheyNeed(t *testing.T) {
	const tests = `
  - {name: make, call: reply, arguments: {with: {id: 1}}, capture: {id: .id}, snapshot: true}
  - {name: other, call: reply, snapshot: true}
  - {name: use, call: reply, arguments: {with: {id: "{{id}}"}}, snapshot: true}`
	server, snapshots := &mirror{}, &suite.Snapshots{}
	profile := serve(t, server)
	wantCodes(t, run(t, profile, tests, suite.Options{Only: regexp.MustCompile("^use"), Snapshots: snapshots, Update: true}), "passed:3 passed:5")
	if got := rawjson.Value(snapshots.Bytes()).Compact().String(); got != `{"version":1,"snapshots":{"use":{"result":{"id":1,"content":[]}}}}` {
		t.Error(got)
	}
	none := run(t, profile, tests, suite.Options{Only: regexp.MustCompile("nothing"), Snapshots: snapshots})
	wantCodes(t, none, "none-ran:0")
	if none.Overall != finding.Fail || len(server.asked) != 2 {
		t.Errorf("%s after %q", none.Overall, server.asked)
	}
}

func snapshotTest(result, rest string) string {
	return "\n  - name: a\n    call: reply\n    snapshot: true\n    arguments: {with: " + result + "}\n" + rest
}

func TestASnapshotIsComparedInsideJSONText(t *testing.T) {
	server, snapshots := serve(t, &mirror{}), &suite.Snapshots{}
	text := func(json string) string { return snapshotTest(`{content: [{type: text, text: '`+json+`'}]}`, "") }
	first := text(`{"id": 9007199254740993, "tags": ["a", "b", "c"], "gone": 1}`)
	wantCodes(t, run(t, server, first, suite.Options{Snapshots: snapshots}), "snapshot-missing:5")
	wantCodes(t, run(t, server, first+"    expect: 'false'", suite.Options{Snapshots: snapshots, Update: true}), "expectation-failed:7")
	if snapshots.Len() != 0 {
		t.Fatalf("%s", snapshots.Bytes())
	}
	wantCodes(t, run(t, server, first, suite.Options{Snapshots: snapshots, Update: true}), "passed:3")
	wantCodes(t, run(t, server, text(`{"gone":1,"tags":["a","b","c"],"id":9007199254740993}`), suite.Options{Snapshots: snapshots}), "passed:3")
	report := run(t, server, text(`{"id": 9007199254740992, "tags": ["a", "new", "b", "c"]}`), suite.Options{Snapshots: snapshots})
	want := `.content[0].text | fromjson | .id
  - 9007199254740993
  + 9007199254740992
.content[0].text | fromjson | .tags[1]
  + "new"
.content[0].text | fromjson | .gone
  - 1`
	if f := report.Findings[0]; f.Code != suite.CodeSnapshotDiffers || f.Excerpt != want {
		t.Error(textOf(report))
	}
}

func TestIgnoreLeavesOutAValueAndItsCopyInTheText(t *testing.T) {
	server := serve(t, &mirror{})
	for _, c := range []struct{ result, ignore string }{
		{`{structuredContent: {at: AT, n: N}, content: [{type: text, text: '{"at": AT, "n": N}'}]}`, ".structuredContent.at"},
		{`{structuredContent: {result: [{at: AT, n: N}]}, content: [{type: text, text: '[{"at": AT, "n": N}]'}]}`, ".structuredContent.result[].at"},
		{`{structuredContent: {result: [AT, N]}, content: [{type: text, text: "AT"}, {type: text, text: "N"}]}`, ".structuredContent.result[-2]"},
		{`{content: [{type: text, text: '{"l": [{"at": AT}], "n": N}'}]}`, ".content[0].text | fromjson | .l[].at"},
		{`{content: [{type: text, text: '{"l": [{"at": AT}], "n": N}'}], at: AT}`, ".. | .at? // empty"},
		{`{list: [N, AT, AT]}`, ".list[1:]"},
		{`{content: [{type: text, text: "at AT"}, {type: text, text: "[N]"}]}`, `.content[] | select(.text | startswith("at")) | .text`},
	} {
		test := func(at, n, ignore string) string {
			return snapshotTest(strings.NewReplacer("AT", at, "N", n).Replace(c.result), ignore)
		}
		snapshots, ignore := &suite.Snapshots{}, "    ignore: '"+c.ignore+"'"
		// The snapshot is from before the ignore was added.
		run(t, server, test("1", "5", ""), suite.Options{Snapshots: snapshots, Update: true})
		wantCodes(t, run(t, server, test("2", "5", ignore), suite.Options{Snapshots: snapshots, Update: true}), "passed:3")
		if snapshots.Updated() != 1 {
			t.Errorf("%s: a difference that is ignored has rewritten the snapshot", c.ignore)
		}
		wantCodes(t, run(t, server, test("2", "6", ignore), suite.Options{Snapshots: snapshots}), "snapshot-differs:5")
	}
	for _, ignore := range []string{".", ".[]", "1", ".text[:5]"} {
		wantCodes(t, run(t, server, snapshotTest("{text: some text}", "    ignore: '"+ignore+"'"), suite.Options{Snapshots: &suite.Snapshots{}, Update: true}), "ignore-failed:7")
	}
}

func TestSavingSnapshotsKeepsTheOthersAndTheLineEnds(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f.yaml.snap.json")
	write := func(text string) { must(0, os.WriteFile(path, []byte(text), 0o600)) }
	write(`{"version": 1, "snapshots": {"a": {}}}`)
	snapshots := must(suite.ReadSnapshots(path))
	snapshots.Set("a", rawjson.Value(`{"result":{"n":1,"resultType":"complete"}}`))
	write("{\"version\": 1,\r\n\"snapshots\": {\"other\": {\"n\": 1.50}, \"a\": {}}}\r\n")
	must(0, snapshots.Save(path))
	text := string(must(os.ReadFile(path)))
	if rawjson.Value(text).Compact().String() != `{"version":1,"snapshots":{"other":{"n":1.50},"a":{"result":{"n":1}}}}` || strings.Count(text, "\n") != strings.Count(text, "\r\n") {
		t.Errorf("%q", text)
	}
	for content, want := range map[string]string{`{"version": 2}`: "have version 2", "{\n<<<<<<< HEAD": ":2: not valid JSON", "[]": "no snapshot file"} {
		write(content)
		if err := snapshots.Save(path); err == nil || !strings.Contains(err.Error(), want) || string(must(os.ReadFile(path))) != content {
			t.Errorf("%s: %v", content, err)
		}
	}
}

func TestASecretReachesNeitherASnapshotNorAReport(t *testing.T) {
	const secret = "hunter2-hunter2-hunter2"
	server, snapshots := serve(t, &mirror{}), &suite.Snapshots{}
	server.Target.Header = http.Header{"Authorization": {"Bearer " + secret}}
	test := snapshotTest(`{note: "`+strings.Repeat("x", 190)+secret+`"}`, "")
	run(t, server, test, suite.Options{Snapshots: snapshots, Update: true})
	report := run(t, server, test+"    expect: [.note == 1, .note]", suite.Options{Snapshots: snapshots})
	wantCodes(t, report, "expectation-failed:7")
	wantText(t, report, "so the snapshot does not compare it")
	if all := textOf(report) + string(snapshots.Bytes()); strings.Contains(all, secret[:7]) || snapshots.Len() != 1 {
		t.Error(all)
	}
}

func TestQuestionsTakeTheAnswersOfTheirTest(t *testing.T) {
	for _, revision := range []string{"2025-11-25", "2026-07-28"} {
		server := serve(t, demo.Handler())
		server.Revision = revision
		report := run(t, server, `
  - {call: echo, arguments: {message: Ada}, capture: {who: ".content[0].text"}}
  - call: sign_guestbook
    answers: {elicitation/create: [{action: accept, content: {name: "{{who}}"}}]}
    expect: .content[0].text | contains("Ada")
  - call: sign_guestbook
  - {call: weather_report, answers: {elicitation/create: {action: decline}}}`, suite.Options{})
		wantCodes(t, report, "passed:3 passed:4 question-unanswered:7 answer-unused:8")
	}
}

func TestAWrongOutcomeShowsTheReplyAndItsLikelyReason(t *testing.T) {
	report := run(t, serve(t, demo.Handler()), `
  - call: ecko
  - {call: echo, arguments: {message: 1}}
  - call: tide_table
  - call: weather_report
    outcome: [tool-error, rpc-error]
  - {call: polish_lens, timeout: 1ms}
  - {call: start_generator, outcome: rpc-error, expect: .data.attempts == 3}`, suite.Options{})
	wantCodes(t, report, "wrong-outcome:3 wrong-outcome:4 wrong-outcome:5 wrong-outcome:7 no-reply:8 passed:9")
	wantText(t, report, `did you mean "echo"?`, "The arguments do not match the tool's inputSchema: /message", "/tides/2/metres: expected a number",
		"The outcome is ok, and the test expects tool-error or rpc-error.", "timeout of 1ms")
}

func TestAClientFailsOnlyTheTestsWhoseReplyItRefuses(t *testing.T) {
	const tests = `
  - {call: tide_table, outcome: invalid-result}
  - {call: weather_report}
  - {call: no_such_tool, outcome: rpc-error}`
	server := serve(t, demo.Handler())
	wantCodes(t, run(t, server, tests, suite.Options{}), "passed:3 passed:4 passed:5")
	report := run(t, server, tests, suite.Options{Clients: must(clients.Select([]string{"cursor", "go-sdk"}))})
	wantCodes(t, report, "client-fails:3 passed:4 passed:5")
	if report.Findings[0].BrokenClients() != "cursor (at call)" || !report.Rejected(finding.FailOnNone) || len(report.Clients) != 2 {
		t.Error(textOf(report))
	}
}

func TestAFaultInTheTrafficIsAWarningAndFailsForAClientThatMindsIt(t *testing.T) {
	const tests = `
  - {call: reply, arguments: {with: {content: [{type: text, text: a, annotations: {priority: 5}}]}}}
  - {call: reply}`
	server := serve(t, &mirror{})
	server.Revision = "2026-07-28"
	if report := run(t, server, tests, suite.Options{}); report.Overall != finding.Warn || report.Summary.Passed != 2 {
		t.Error(textOf(report))
	}
	report := run(t, server, tests, suite.Options{Clients: must(clients.Select([]string{"typescript-sdk-v2"}))})
	if report.Findings[0].Code != suite.CodeClient || report.Findings[1].Code != suite.CodePassed {
		t.Error(textOf(report))
	}
}

func TestARunThatIsStoppedDoesNotPass(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	server := &mirror{onCall: func(r *http.Request) { stop(); <-r.Context().Done() }}
	report := runIn(ctx, t, serve(t, server), "\n  - read: x://a\n  - call: reply\n  - call: reply", suite.Options{})
	wantCodes(t, report, "passed:3 skipped:4 skipped:5")
	if !report.Stopped || report.Overall == finding.Pass {
		t.Error(textOf(report))
	}
}

func TestManyTextsInAnotherLayoutDoNotHideADifference(t *testing.T) {
	server, snapshots := serve(t, &mirror{}), &suite.Snapshots{}
	test := func(text, last string) string {
		return snapshotTest("{texts: ["+strings.Repeat(text+",", 1100)+"], z: "+last+"}", "")
	}
	run(t, server, test(`'[1]'`, "1"), suite.Options{Snapshots: snapshots, Update: true})
	wantCodes(t, run(t, server, test(`'[ 1 ]'`, "2"), suite.Options{Snapshots: snapshots}), "snapshot-differs:5")
}

func TestATokenOfAReplyIsMaskedWithoutItsKeyToo(t *testing.T) {
	const token = "zzzdef123456789abcdefghijklmnopqrstuvwxyz"
	snapshots := &suite.Snapshots{}
	report := run(t, serve(t, &mirror{}), `
  - call: reply
    arguments: {with: {access_token: `+token+`}}
    expect: [.access_token == 1, .access_token | tonumber]
    capture: {token: .access_token}
  - {call: reply, arguments: {with: {echoed: "{{token}}"}}, snapshot: true}`, suite.Options{Snapshots: snapshots, Update: true})
	wantCodes(t, report, "expectation-failed:5 passed:7")
	if all := textOf(report) + string(snapshots.Bytes()); strings.Contains(all, token[:7]) {
		t.Error(all)
	}
}

func TestAnErrorThatMayOnlyBeAboutAMisspeltNameIsAWarning(t *testing.T) {
	report := run(t, serve(t, demo.Handler()), `
  - {call: ecoh, outcome: rpc-error}
  - {call: renamed_since, arguments: {a: 1}, outcome: rpc-error}
  - {call: ecoh, outcome: rpc-error, expect: '.message | contains("unknown")'}
  - {call: ecoh, outcome: rpc-error, capture: {a: .nothing}}`, suite.Options{})
	wantCodes(t, report, "name-not-listed:3 name-not-listed:4 passed:5 capture-failed:6")
}

func TestAServerIsNotBlamedOnceTheTimeHasRunOut(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	wantCodes(t, runIn(ctx, t, serve(t, &mirror{}), "\n  - call: reply", suite.Options{}), "skipped:3 out-of-time:0")
}
