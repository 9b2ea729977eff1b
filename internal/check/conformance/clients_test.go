package conformance_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/check/conformance"
	"mcpscope/internal/connect"
	"mcpscope/internal/connect/connecttest"
	"mcpscope/internal/demo"
	"mcpscope/internal/e2e/faulty"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/target"
	"mcpscope/internal/wire/jsonrpc"
)

// clientCase is a server, the finding that it must get, and the verdicts of the clients that this breaks.
type clientCase struct {
	code   string
	server faulty.Server
	call   bool // the fault shows only in a call
	want   string
}

const (
	toolList = "tools/list"
	toolCall = "tools/call"
	theTool  = "/result/tools/0"
	theText  = "/result/content/0/text"
)

func toolArray(n int) string {
	var tools []string
	for i := range n {
		tools = append(tools, fmt.Sprintf(`{"name":"t%d","description":"T.","inputSchema":{"type":"object"}}`, i))
	}
	return "[" + strings.Join(tools, ",") + "]"
}

func withCORS(header ...string) faulty.Server {
	s := faulty.Server{Header: map[string]string{"Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "*", "Mcp-Session-Id": "a-session-that-is-long-enough"}}
	for i := 0; i < len(header); i += 2 {
		s.Header[header[i]] = header[i+1]
	}
	return s
}

func clientCases() []clientCase {
	named := func(length int) faulty.Server {
		return faulty.With(toolList, theTool+"/name", `"`+strings.Repeat("n", length)+`"`)
	}
	text := func(length int) faulty.Server {
		return faulty.With(toolCall, theText, `"`+strings.Repeat("é", length)+`"`)
	}
	plain := faulty.With(toolList, theTool+"/outputSchema", "").With(toolCall, "/result/structuredContent", "")
	return []clientCase{
		{code: "tool-schema-array-items", server: faulty.With(toolList, theTool+"/inputSchema/properties/city", `{"type":"array"}`), want: "vscode fails at list"},
		{code: "tool-schema-array-items", server: faulty.With(toolList, theTool+"/inputSchema/$defs", `{"a":{"type":"array"}}`)},
		{code: "tool-property-name", server: faulty.With(toolList, theTool+"/inputSchema/properties/filter[name]", "{}"),
			want: "claude-desktop fails at list; claude-code loses report"},
		// The server's name has six characters.
		{server: named(54)},
		{code: "tool-name-length", server: named(55), want: "cursor loses " + strings.Repeat("n", 55)},
		{code: "tool-name-format", server: named(129).With(toolList, "/result/tools/1", ""), want: "claude-desktop fails at list; claude-code fails at list; cursor fails at list"},
		{code: "tool-name-characters", server: faulty.With(toolList, theTool+"/name", `"a.b"`), want: "claude-desktop fails at list"},
		{code: "tool-task-required", server: faulty.With(toolList, theTool+"/execution/taskSupport", `"required"`),
			want: "typescript-sdk loses report; claude-desktop loses report; cursor loses report; gemini-cli loses report"},
		{code: "tool-schema-not-portable", server: faulty.With(toolList, theTool+"/outputSchema/properties/at/pattern", `"^\\p{L}"`), want: "python-sdk loses report"},
		{code: "tool-schema-not-portable", server: faulty.With(toolList, theTool+"/outputSchema/properties/at/pattern", `"a\\-b"`),
			want: "typescript-sdk fails at list; typescript-sdk-v2 loses report; claude-desktop fails at list; claude-code loses report; cursor fails at list"},
		{server: faulty.With(toolList, theTool+"/inputSchema/properties/city/pattern", `"a\\-b"`)},
		{server: faulty.With("initialize", "/result/serverInfo/name", `"Acme `+strings.Repeat("Sales ", 12)+`Server"`)},
		{code: "tool-not-listed", server: faulty.With(toolList, theTool, ""), call: true,
			want: strings.Join([]string{"claude-desktop", "claude-code", "vscode", "cursor", "codex", "gemini-cli", "chatgpt"}, " fails at list; ") + " fails at list"},
		{server: faulty.With(toolList, "/result/tools", toolArray(512))},
		{code: "tool-count", server: faulty.With(toolList, "/result/tools", toolArray(513)), want: "gemini-cli fails at list"},
		{code: "tool-list-paged", server: faulty.Server{LaterTools: toolArray(2)}, want: "gemini-cli loses the tools after the first page"},
		{code: "resource-malformed", server: faulty.With("resources/list", "/result/resources/0/annotations/lastModified", `"yesterday"`),
			want: strings.ReplaceAll("typescript-sdk X; typescript-sdk-v2 X; claude-desktop X; claude-code X; cursor X; gemini-cli X", "X", "loses "+clients.LostResources)},
		{code: "client-out-of-reach", server: faulty.Server{Over: stdio}, want: "chatgpt fails at start; browser fails at start"},
		{code: "client-out-of-reach", server: faulty.Server{Over: sse}, want: "codex fails at connect"},
		{code: "handshake-refused", server: faulty.Server{Revision: stateless},
			want: "typescript-sdk fails at connect; python-sdk fails at connect; codex fails at connect; gemini-cli fails at connect"},
		{code: "content-type-capitals", server: faulty.Server{Method: toolList, ContentType: "Application/JSON"}, want: "codex fails at list"},
		{code: "event-name", server: faulty.Server{Method: toolList, Event: "result"}, want: strings.Join(slices.DeleteFunc(clients.Names(), func(name string) bool {
			return name == "chatgpt" || name == "browser"
		}), " fails at list; ") + " fails at list"},

		{code: "cors-off", want: "browser fails at connect"},
		{code: "cors-session-hidden", server: withCORS(), want: "browser fails at connect"},
		{code: "cors-preflight", server: withCORS("Access-Control-Expose-Headers", "mcp-session-id", "Access-Control-Allow-Headers", "Content-Type"), want: "browser fails at connect"},
		{server: withCORS("Access-Control-Expose-Headers", "X-Other, Mcp-Session-Id")},

		{server: text(40_000), call: true},
		{code: "result-large", server: text(40_001), call: true, want: "gemini-cli fails at call"},
		{code: "result-large", server: text(700_000), call: true, want: "claude-desktop fails at call; claude-code fails at call; gemini-cli fails at call"},
		{code: "result-text-is-json", server: plain.With(toolCall, theText, `"42"`), call: true, want: "gemini-cli fails at call"},
		{code: "result-text-is-json", server: plain.With(toolCall, theText, `"[`+strings.Repeat("true,", 2000)+`1]"`), call: true, want: "gemini-cli fails at call"},
		{server: plain.With(toolCall, theText, `"[1/2] `+strings.Repeat("done ", 2000)+`[ok]"`), call: true},
		{server: faulty.With(toolCall, theText, `"42"`), call: true},
		{code: "output-missing", server: faulty.With(toolCall, "/result/structuredContent", "").With(toolCall, theText, `"{\"at\":\"now\"}"`), call: true,
			want: "typescript-sdk fails at call; typescript-sdk-v2 fails at call; python-sdk fails at call; claude-desktop fails at call; claude-code fails at call; cursor fails at call"},
		// What a client loses elsewhere does not stop this call.
		{server: faulty.With(toolList, "/result/tools/1/name", `"`+strings.Repeat("n", 60)+`"`), call: true},
		{server: faulty.Server{LaterTools: toolArray(2)}, call: true},
	}
}

// broken describes the verdicts that fail or are degraded. No server here has CORS unless that is its case.
func broken(verdicts []finding.Verdict, withBrowser bool) string {
	var lines []string
	for _, v := range verdicts {
		switch {
		case !v.Broken() || v.Name == clients.Browser && !withBrowser:
		case v.Verdict == finding.Degraded:
			lines = append(lines, v.Name+" loses "+strings.Join(v.Lost, ", "))
		default:
			lines = append(lines, v.Name+" "+v.Label())
		}
	}
	return strings.Join(lines, "; ")
}

func inspected(t *testing.T, server target.Target) *connect.Connection {
	return connecttest.Inspected(t, connect.Profile{Target: server}, conformance.NewInspector())
}

func TestEachClientGetsTheVerdictOfItsOwnLimits(t *testing.T) {
	t.Parallel()
	host := faulty.NewHost(t)
	for i, c := range clientCases() {
		t.Run(fmt.Sprint(i, " ", c.code), func(t *testing.T) {
			conn := inspected(t, host.Add(c.server).Target())
			var got conformance.Assessment
			if c.call {
				client, err := conn.Open(t.Context(), connect.ClientOptions{})
				if err != nil {
					t.Fatal(err)
				}
				a := conformance.Attempt{Request: mcp.CallTool(faulty.Tool, nil)}
				a.Result, a.Err = client.Do(t.Context(), a.Request)
				got = conformance.AssessAttempt(t.Context(), conn, client, a, false)
			} else {
				report := conformance.Check(t.Context(), conn, conformance.Options{})
				got = conformance.Assessment{Clients: report.Clients, Findings: report.Findings}
			}
			withBrowser := strings.Contains(c.want, clients.Browser) || c.server.Header != nil
			found := slices.ContainsFunc(got.Findings, func(f finding.Finding) bool { return f.Code == c.code && f.Notable() })
			if verdicts := broken(got.Clients, withBrowser); verdicts != c.want || found != (c.code != "") {
				t.Errorf("got %q, want %q. The finding is there: %t", verdicts, c.want, found)
			}
		})
	}
}

func verdictOf(report *finding.Report, client string) finding.Verdict {
	return report.Clients[slices.Index(clients.Names(), client)]
}

func TestWhatIsNotKnownIsNeverSaidToWork(t *testing.T) {
	t.Parallel()
	host := faulty.NewHost(t)
	locked := (&fake{Revision: november, Fault: "needs a token"}).start(t, "http")
	for name, c := range map[string]struct {
		server target.Target
		opts   conformance.Options
		client string
	}{
		"a fault that stops other clients": {host.Add(faulty.With(toolList, theTool+"/description", "null")).Target(), conformance.Options{}, "vscode"},
		"a schema that some models refuse": {host.Add(faulty.With(toolList, theTool+"/inputSchema/anyOf", "[{}]")).Target(), conformance.Options{}, "cursor"},
		"a closed client":                  {host.Add(faulty.Server{}).Target(), conformance.Options{}, "chatgpt"},
		"CORS for other origins":           {host.Add(withCORS("Access-Control-Allow-Origin", "https://app.example", "Access-Control-Expose-Headers", "*")).Target(), conformance.Options{}, "browser"},
		"a revision that is an option":     {host.Add(faulty.Server{Revision: stateless}).Target(), conformance.Options{}, "typescript-sdk-v2"},
		"tools that were left out":         {host.Add(faulty.Server{}).Target(), conformance.Options{Without: []string{conformance.Tools}}, "go-sdk"},
		"no list after initialize":         {host.Add(faulty.Server{Stateless: &faulty.Server{Revision: stateless}, Method: toolList, Status: 401, Prefix: []byte("No")}).Target(), conformance.Options{}, "cursor"},
		"no token":                         {locked, conformance.Options{}, "go-sdk"},
	} {
		if v := verdictOf(conformance.Check(t.Context(), inspected(t, c.server), c.opts), c.client); v.Verdict != finding.Unknown || v.Reason == "" {
			t.Errorf("%s: %+v", name, v)
		}
	}
}

func TestAClientThatIsKnownOnlyForToolsGetsNoVerdictOnAResource(t *testing.T) {
	t.Parallel()
	conn := inspected(t, faulty.NewHost(t).Add(faulty.With("resources/read", "/result/contents", `"nonsense"`)).Target())
	client, err := conn.Open(t.Context(), connect.ClientOptions{})
	if err != nil {
		t.Fatal(err)
	}
	a := conformance.Attempt{Request: mcp.ReadResource(faulty.Resource)}
	a.Result, a.Err = client.Do(t.Context(), a.Request)
	got := &finding.Report{Clients: conformance.AssessAttempt(t.Context(), conn, client, a, false).Clients}
	if codex, python := verdictOf(got, "codex"), verdictOf(got, "python-sdk"); codex.Verdict != finding.Unknown || python.Verdict != finding.Fails {
		t.Errorf("%+v\n%+v", codex, python)
	}
}

func TestTheWorkOnAMessageWithEndlessFaultsIsBounded(t *testing.T) {
	t.Parallel()
	var distinct strings.Builder
	for i := range 300_000 {
		fmt.Fprintf(&distinct, `"%d",`, i)
	}
	// The name is last, so each search for it reads the whole tool.
	e := exchange{method: toolList, change: in(november), reply: result(`"tools":[{"inputSchema":{"type":"object"},"icons":[` + distinct.String() + `1],"name":"t"}]`)}.entry()
	found := conformance.NewInspector().Message(e, e.Sent(), jsonrpc.First(e.Response.Body))
	if last := found[len(found)-1]; len(found) > 30 || found[0].Subject != "t" || !strings.Contains(last.Detail, "not judged after 250,000 faults") {
		t.Errorf("%d findings, from %+v to %+v", len(found), found[0], last)
	}
}

func TestAServerOfBothErasIsJudgedInTheOneThatEachClientWouldChoose(t *testing.T) {
	t.Parallel()
	host := faulty.NewHost(t)
	const hint = theTool + "/annotations/readOnlyHint"
	for want, s := range map[string]faulty.Server{
		"go-sdk works, typescript-sdk fails at list": faulty.Server{Stateless: &faulty.Server{Revision: stateless}}.With(toolList, hint, `"no"`),
		"go-sdk fails at list, typescript-sdk works": {Stateless: new(faulty.Server{Revision: stateless}.With(toolList, hint, `"no"`))},
	} {
		report := conformance.Check(t.Context(), inspected(t, host.Add(s).Target()), conformance.Options{})
		if got := fmt.Sprintf("go-sdk %s, typescript-sdk %s", verdictOf(report, "go-sdk").Label(), verdictOf(report, "typescript-sdk").Label()); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAFaultInTheAnswerToAProbeAloneBreaksNoClient(t *testing.T) {
	t.Parallel()
	for _, server := range []*fake{replies("ping", `"result":{},"error":null`), replies("tools/call", `"error":{"code":-32602,"message":null}`)} {
		server.Revision = november
		report := conformance.Check(t.Context(), inspected(t, server.start(t, "http")), conformance.Options{})
		if faults(report.Findings) != "fail message-malformed" || broken(report.Clients, false) != "" {
			t.Error(text(report, finding.Text))
		}
	}
}

func TestClientsAreStoppedByTheWayToRegister(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ way, want string }{
		{`"registration_endpoint":"ORIGIN/register"`, ""},
		{`"client_id_metadata_document_supported":true`, "cursor fails at authorize; gemini-cli fails at authorize"},
		{`"scopes_supported":[]`, "claude-desktop fails at authorize; claude-code fails at authorize; cursor fails at authorize; " +
			"gemini-cli fails at authorize; chatgpt fails at authorize"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body := `{"resource":"ORIGIN/mcp","authorization_servers":["ORIGIN"]}`
			w.Header().Set("Content-Type", "application/json")
			switch {
			case r.URL.Path == "/mcp":
				w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="http://`+r.Host+`/resource"`)
				w.WriteHeader(http.StatusUnauthorized)
			case strings.HasSuffix(r.URL.Path, "oauth-authorization-server"):
				body = `{"issuer":"ORIGIN","authorization_endpoint":"ORIGIN/a","token_endpoint":"ORIGIN/t","response_types_supported":["code"],` +
					`"code_challenge_methods_supported":["S256"],` + c.way + `}`
			}
			fmt.Fprint(w, strings.ReplaceAll(body, "ORIGIN", "http://"+r.Host))
		}))
		defer server.Close()
		if got := broken(conformance.Check(t.Context(), inspected(t, target.Target{URL: server.URL + "/mcp"}), conformance.Options{}).Clients, true); got != c.want {
			t.Errorf("%s: got %q", c.way, got)
		}
	}
}

func TestTheReportOpensWithTheClientsAndWithWhatBreaksThem(t *testing.T) {
	t.Parallel()
	server := faulty.With("prompts/list", "/result/nextCursor", "null").With(toolList, theTool+"/name", `""`)
	report := conformance.Check(t.Context(), inspected(t, faulty.NewHost(t).Add(server).Target()), conformance.Options{})
	var out struct {
		Clients  []map[string]any
		Findings []struct {
			Code   string
			Breaks []map[string]string
		}
	}
	if err := json.Unmarshal([]byte(text(report, finding.JSON)), &out); err != nil {
		t.Fatal(err)
	}
	first := out.Findings[0]
	want := map[string]string{"client": "typescript-sdk", "stage": "list", "basis": "measured", "source": "@modelcontextprotocol/sdk 1.32.3", "lost": clients.LostPrompts}
	if first.Code != "list-malformed" || fmt.Sprint(first.Breaks[0]) != fmt.Sprint(want) {
		t.Errorf("the first finding is %+v", first)
	}
	if got := fmt.Sprint(out.Clients[3]); got != "map[findings:[] name:go-sdk stage:<nil> verdict:works version:1.9.1]" {
		t.Error(got)
	}
	for _, format := range []finding.Format{finding.Text, finding.Markdown} {
		written := text(report, format)
		clientsAt, breakingAt, otherAt := strings.Index(written, "degraded"), strings.Index(written, "list-malformed"), strings.Index(written, "tool-name-missing")
		if clientsAt < 0 || clientsAt > breakingAt || breakingAt > otherAt {
			t.Error(written)
		}
	}
}

func TestEveryClientThatCanReachTheDemoWorks(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(demo.Handler())
	defer server.Close()
	for _, v := range conformance.Check(t.Context(), inspected(t, target.Target{URL: server.URL}), conformance.Options{}).Clients {
		if v.Verdict != finding.Works && v.Name != "chatgpt" && v.Name != clients.Browser {
			t.Errorf("%+v", v)
		}
	}
}

func TestTheProfilesNameOnlyCodesThatExist(t *testing.T) {
	page := conformance.Reference() + readFile(t, "../../../docs/oauth-findings.md")
	for _, p := range clients.All() {
		codes := slices.Clone(p.Unsure)
		for _, rule := range p.Rules {
			codes = append(codes, rule.Codes...)
		}
		for _, code := range codes {
			if !strings.Contains(page, "[`"+code+"`]") {
				t.Errorf("%s names %s", p.Name, code)
			}
		}
	}
}

func readFile(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestASecretThatAQuoteCutsIsMaskedFirst(t *testing.T) {
	const secret = "hunter2-hunter2-hunter2"
	server := faulty.NewHost(t).Add(faulty.With(toolCall, "/result/content", `"`+strings.Repeat(".", 185)+secret+`"`)).Target()
	server.Header = http.Header{"X-Api-Key": {secret}}
	conn := inspected(t, server)
	client, err := conn.Open(t.Context(), connect.ClientOptions{})
	if err == nil {
		_, err = client.Do(t.Context(), mcp.CallTool(faulty.Tool, nil))
	}
	if found := fmt.Sprint(conn.Findings()); err != nil || strings.Contains(found, "hunter2") || !strings.Contains(found, "...***") {
		t.Error(err, found)
	}
}
