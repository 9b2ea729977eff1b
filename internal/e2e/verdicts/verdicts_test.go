// Package verdicts_test holds the known refusals of the SDKs, as the built binary must report them from live,
// tapped and imported traffic. Package clients compares the same profiles with the real SDKs.
package verdicts_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/e2e/faulty"
	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/e2e/peer/script"
	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/har"
	"mcpscope/internal/transcript/store"
	"mcpscope/internal/wire/limit"
)

func TestMain(m *testing.M) {
	faulty.Main()
	os.Exit(m.Run())
}

var sdks = []string{"typescript-sdk", "python-sdk", "go-sdk"}

// row has the servers on which each of sdks stops at the same stage, or with "-" does not.
type row struct {
	stages  string
	servers []faulty.Server
}

func rows() []row {
	const start, list, call, tool = "initialize", "tools/list", "tools/call", "/result/tools/0"
	with, plain := faulty.With, faulty.With(list, tool+"/outputSchema", "")
	deliver := func(name string, s faulty.Server) faulty.Server {
		s.Name, s.Method = name, call
		return s
	}
	return []row{
		{"- - -", []faulty.Server{with(call, "/result/unknown", "1"), {Name: "204", Method: "notifications/initialized", Status: 204}, {Name: "oldest", Revision: "2024-11-05"}}},
		{"connect - -", []faulty.Server{with(start, "/result/instructions", "null")}},
		{"connect connect -", []faulty.Server{with(start, "/result/serverInfo/version", "")}},
		{"connect connect connect", []faulty.Server{with(start, "/result/capabilities", `{"tools":true}`), with(start, "/result/protocolVersion", `"2031-01-01"`)}},
		{"list - -", []faulty.Server{with(list, tool+"/description", "null"), with(list, tool+"/annotations", "null"), with(list, "/result/nextCursor", "null"),
			with(list, tool+"/inputSchema/type", ""), with(list, tool+"/inputSchema/required", "null"), with(list, tool+"/inputSchema/properties/city", "true")}},
		{"list - list", []faulty.Server{with(list, tool+"/annotations/readOnlyHint", `"true"`)}},
		{"list call -", []faulty.Server{with(list, tool+"/outputSchema", `{"type":"array"}`)}},
		{"- call -", []faulty.Server{with(call, "/result/content", "")}},
		{"call call -", []faulty.Server{with(call, "/result/content", "null"), with(call, "/result/isError", "null"),
			deliver("no blank line", faulty.Server{Event: "message", NotEnded: true}),
			with(call, "/result/structuredContent/at", "7"), with(call, "/result/structuredContent", "")}},
		{"call - -", []faulty.Server{plain.With(call, "/result/structuredContent", "null"),
			with(list, tool+"/outputSchema/properties/at/format", `"date-time"`).With(call, "/result/structuredContent/at", `"2025-01-12T15:00:58"`),
			with(call, "/error", "null"), with(call, "/unknown", "1")}},
		{"call call call", []faulty.Server{with(call, "/result/content/0", `{"type":"json"}`), with(call, "/result/content/0/text", "{}"), with(call, "/jsonrpc", ""),
			deliver("text/plain", faulty.Server{ContentType: "text/plain"}), deliver("an event named result", faulty.Server{Event: "result"})}},
		{"- call -", []faulty.Server{deliver("Latin-1", faulty.Server{Old: []byte("Sunny"), New: []byte("Z\xfcrich")})}},
		{"call - call", []faulty.Server{deliver("NaN", faulty.Server{Old: []byte(`"x"`), New: []byte("NaN")})}},
	}
}

type shell struct {
	*testing.T
	home string
}

func (s shell) env() (env []string) {
	for name, value := range script.Env(s, s.home) {
		env = append(env, name+"="+value)
	}
	return env
}

func (s shell) run(args ...string) (code int, stdout, stderr string) {
	var out, log bytes.Buffer
	cmd := exec.Command(peer.Binary(s, "mcpscope"), args...)
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = s.env(), s.home, &out, &log
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		s.Fatal(err)
	}
	return cmd.ProcessState.ExitCode(), out.String(), log.String()
}

func (s shell) call(url string, args ...string) (code int, stdout, stderr string) {
	return s.run(append([]string{"call", "--url", url, "--tool", faulty.Tool, "--args", `{"city":"Bern"}`}, args...)...)
}

// stagesOf returns the first stage at which the entries' findings stop each of sdks.
func stagesOf(entries []*transcript.Entry) string {
	var all finding.Finding
	for _, e := range entries {
		for _, f := range e.Findings {
			all.AddBreaks(f.Breaks)
		}
	}
	stages := []string{"-", "-", "-"}
	for i, name := range sdks {
		if b, ok := all.BreakFor(name); ok {
			stages[i] = string(b.Stage)
		}
	}
	return strings.Join(stages, " ")
}

// imported judges a HAR file as if another program had written it.
func (s shell) imported(path string) (entries []*transcript.Entry) {
	file, err := os.ReadFile(path)
	if err != nil {
		s.Fatal(err)
	}
	review, byID := transcript.NewReview(transcript.RecorderOptions{Inspector: conformance.NewInspector()}), map[string]*transcript.Entry{}
	var verdicts []transcript.Verdict
	for e, err := range har.NewReader(strings.NewReader(strings.NewReplacer(`"_mcpscope"`, `"_other"`, `"_error"`, `"_another"`).Replace(string(file))), limit.Default()).Entries() {
		if err != nil {
			s.Fatal(err)
		}
		entries, byID[e.ID], verdicts = append(entries, e), e, append(verdicts, review.Add(e)...)
	}
	for _, v := range append(verdicts, review.End()...) {
		v.Apply(byID[v.Entry])
	}
	return entries
}

// tapped calls the server through a tap, and returns what that has stored.
func (s shell) tapped(url string) (entries []*transcript.Entry) {
	address := peer.FreeAddress(s)
	tap := peer.Serve(s, address, []string{peer.Binary(s, "mcpscope"), "tap", "--url", url, "--listen", address}, s.env()...)
	_, path, _ := strings.Cut(strings.TrimPrefix(url, "http://"), "/")
	s.call("http://" + address + "/" + path)
	_ = tap.Cmd.Process.Signal(os.Interrupt)
	<-tap.Exited
	kept, err := store.Open(filepath.Join(s.home, "data", store.FileName), store.Options{})
	if err != nil {
		s.Fatal(err)
	}
	defer kept.Close()
	for e, err := range kept.Entries(s.Context(), store.Filter{Taps: true}) {
		if err != nil {
			s.Fatal(err)
		}
		entries = append(entries, e)
	}
	return entries
}

func TestEachSDKIsSaidToStopWhereItDoes(t *testing.T) {
	host := faulty.NewHost(t)
	for _, r := range rows() {
		for _, server := range r.servers {
			t.Run(server.Name, func(t *testing.T) {
				t.Parallel()
				s, url := shell{t, t.TempDir()}, host.Add(server).URL
				file := filepath.Join(s.home, "call.har")
				without, _, stderr := s.call(url, "--har", file)
				if r.stages != "- - -" && !strings.Contains(stderr, "Breaks: ") {
					t.Errorf("without --client, stderr names no client:\n%s", stderr)
				}
				for i, stage := range strings.Fields(r.stages) {
					code, _, stderr := s.call(url, "--client", sdks[i])
					want, line := max(without, 1), "fails at "+stage
					if stage == "-" {
						want, line = without, "(works|unknown .*no result)"
					}
					if code != want || !regexp.MustCompile(`(?m)^`+sdks[i]+` +`+line).MatchString(stderr) {
						t.Errorf("--client %s: exit %d, want %d and %q:\n%s", sdks[i], code, want, line, stderr)
					}
				}
				for source, entries := range map[string][]*transcript.Entry{"imported": s.imported(file), "tapped": s.tapped(url)} {
					if got := stagesOf(entries); got != r.stages {
						t.Errorf("%s: got %q, want %q", source, got, r.stages)
					}
				}
			})
		}
	}
}

func TestOnlyAResultThatNoSDKCanUseChangesTheExitCodeWithoutTheFlag(t *testing.T) {
	s, host := shell{t, t.TempDir()}, faulty.NewHost(t)
	for _, c := range []struct {
		pointer, value string
		want           int
	}{{"/result/isError", "null", 0}, {"/jsonrpc", "", 0}, {"/result/content/0/text", "{}", 1}, {"/result/structuredContent/at", "7", 1}} {
		code, stdout, stderr := s.call(host.Add(faulty.With("tools/call", c.pointer, c.value)).URL, "--json")
		if code != c.want || !json.Valid([]byte(stdout)) {
			t.Errorf("%s: exit %d\n%s%s", c.pointer, code, stdout, stderr)
		}
	}
}

func TestACallWarnsOfAnOutputSchemaThatClientsCannotRead(t *testing.T) {
	url := faulty.NewHost(t).Add(faulty.With("tools/list", "/result/tools/0/outputSchema/properties/at/pattern", `"^\\d{4}\\-"`)).URL
	code, _, stderr := shell{t, t.TempDir()}.call(url)
	if code != 0 || !strings.Contains(stderr, `cannot read \- in the pattern`) || !strings.Contains(stderr, "Breaks: typescript-sdk,") {
		t.Errorf("exit %d\n%s", code, stderr)
	}
}

func TestReadAndPromptFailForAClientThatRefusesTheirResultOrTheirList(t *testing.T) {
	s, host := shell{t, t.TempDir()}, faulty.NewHost(t)
	for _, c := range []struct {
		server  faulty.Server
		command []string
		want    int
	}{
		{faulty.With("resources/read", "/result/contents/0/mimeType", "null"), []string{"read", faulty.Resource}, 1},
		{faulty.With("resources/list", "/result/resources/0/size", "null"), []string{"read", faulty.Resource}, 1},
		{faulty.With("prompts/get", "/result/description", "null"), []string{"prompt", faulty.Prompt}, 1},
		{faulty.With("resources/list", "/result/resources/0/size", "null"), []string{"prompt", faulty.Prompt}, 0},
	} {
		url := host.Add(c.server).URL
		for client, want := range map[string]int{"typescript-sdk": c.want, "python-sdk": 0} {
			if code, _, stderr := s.run(append(c.command, "--url", url, "--client", client)...); code != want {
				t.Errorf("%s, %s: exit %d\n%s", c.server.Name, client, code, stderr)
			}
		}
	}
}

func TestCheckFailsForOneClientsHabitOnlyIfThatClientIsNamed(t *testing.T) {
	s := shell{t, t.TempDir()}
	url := faulty.NewHost(t).Add(faulty.With("tools/list", "/result/tools/0/name", `"`+strings.Repeat("n", 58)+`"`)).URL
	// The server's other findings are accepted, so that the habit alone decides.
	s.run("check", "--url", url, "--output", "all.json", "--fail-on", "none")
	report, err := finding.ReadFile(filepath.Join(s.home, "all.json"))
	if err != nil {
		t.Fatal(err)
	}
	args := []string{"check", "--url", url, "--fail-on", "warnings"}
	for _, f := range report.Findings {
		if f.Faulty() && f.Code != "tool-name-length" {
			args = append(args, "--ignore", f.Code)
		}
	}
	for flags, want := range map[string]int{
		"": 0, "--client vscode": 0, "--client cursor": 1, "--client go-sdk,Cursor": 1, "--client all": 1, "--client cursor --fail-on none": 1,
		"--client browser": 1, "--client all --ignore tool-name-length": 0, "--client cursor --baseline all.json": 0, "--client curser": 2,
	} {
		if code, stdout, stderr := s.run(append(args, strings.Fields(flags)...)...); code != want {
			t.Errorf("%q: exit %d, want %d\n%.1500s%s", flags, code, want, stdout, stderr)
		}
	}
}

func TestAClientThatBeginsWithInitializeIsTriedThatWay(t *testing.T) {
	s, host := shell{t, t.TempDir()}, faulty.NewHost(t)
	stateless := faulty.Server{Revision: "2026-07-28"}
	both := faulty.Server{Stateless: &stateless}.With("tools/call", "/result/isError", `"no"`)
	for _, c := range []struct {
		server       faulty.Server
		client, line string
	}{
		{stateless, "python-sdk", "fails at connect"}, {stateless, "go-sdk", "works"},
		{both, "typescript-sdk", "fails at call"}, {both, "go-sdk", "works"},
	} {
		code, stdout, stderr := s.call(host.Add(c.server).URL, "--client", c.client)
		if (code == 0) != (c.line == "works") || !strings.Contains(stderr, c.line) || !strings.Contains(stdout, "Sunny") {
			t.Errorf("%s: exit %d\n%s", c.client, code, stderr)
		}
	}
}

func TestClientsListsEachProfileWithItsBasis(t *testing.T) {
	s := shell{t, t.TempDir()}
	_, stdout, _ := s.run("clients", "--json")
	var profiles []struct{ Name, Version, Basis, Source string }
	if err := json.Unmarshal([]byte(stdout), &profiles); err != nil {
		t.Fatal(err)
	}
	_, table, _ := s.run("clients")
	var names []string
	for _, p := range profiles {
		names = append(names, p.Name)
		if p.Source == "" || !regexp.MustCompile(`(?m)^`+p.Name+` +`+p.Version+` .*`+p.Basis+`$`).MatchString(table) {
			t.Errorf("%+v is not in\n%s", p, table)
		}
	}
	if got := strings.Join(names, " "); got != "typescript-sdk typescript-sdk-v2 python-sdk go-sdk claude-desktop claude-code vscode cursor codex gemini-cli chatgpt browser" {
		t.Error(got)
	}
	if _, rules, _ := s.run("clients", "cursor"); !strings.Contains(rules, "over 60 characters") || !strings.Contains(rules, "awslabs/mcp/issues/1283") {
		t.Error(rules)
	}
	if code, _, stderr := s.run("clients", "curser"); code != 2 || !strings.Contains(stderr, `did you mean "cursor"?`) {
		t.Errorf("exit %d: %s", code, stderr)
	}
}
