//go:build e2e

package check_test

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.yaml.in/yaml/v4"

	"mcpscope/internal/demo"
	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/finding"
	"mcpscope/internal/target"
)

func actionFolder() string { return filepath.Join(peer.Root(), ".github", "actions", "check") }

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil && !os.IsNotExist(err) {
		t.Fatal(err)
	}
	return string(text)
}

// job is what a runner gives the action, and what the action leaves there.
type job struct {
	dir, log, summary string
	status            int
	outputs           map[string]string
}

// runAction plays the runner: it runs the steps of action.yml that run scripts, and reads its outputs.
// Without build, the binary is one that is built already.
func runAction(t *testing.T, build bool, with map[string]string) job {
	t.Helper()
	var action struct {
		Inputs  map[string]struct{ Default string }
		Outputs map[string]struct{ Value string }
		Runs    struct {
			Steps []struct {
				ID, Run string
				Env     map[string]string
			}
		}
	}
	if err := yaml.Unmarshal([]byte(read(t, filepath.Join(actionFolder(), "action.yml"))), &action); err != nil {
		t.Fatal(err)
	}
	j, temp := job{dir: t.TempDir(), outputs: map[string]string{}}, t.TempDir()
	env := append(os.Environ(), "GITHUB_ACTION_PATH="+actionFolder(), "RUNNER_TEMP="+temp, "MCPSCOPE_DATA_DIR="+filepath.Join(temp, "data"),
		"GITHUB_OUTPUT="+filepath.Join(temp, "output"), "GITHUB_STEP_SUMMARY="+filepath.Join(temp, "summary"))
	if !build {
		env = append(env, "CHECK_ACTION_BINARY="+peer.Binary(t, "mcpscope"))
	}
	var pairs []string
	for name, input := range action.Inputs {
		if value, ok := with[name]; ok {
			input.Default = value
		}
		pairs = append(pairs, "${{ inputs."+name+" }}", input.Default)
	}
	for _, step := range action.Runs.Steps {
		if strings.Contains(step.Run, "${{") {
			t.Fatalf("an expression is pasted into shell text: %s", step.Run)
		}
		if step.Run == "" || !build && step.ID != "check" || j.status != 0 {
			continue
		}
		cmd := exec.Command(peer.Program(t, "bash"), "-eo", "pipefail", "-c", step.Run)
		cmd.Dir, cmd.Env = j.dir, env
		for name, value := range step.Env {
			cmd.Env = append(cmd.Env, name+"="+strings.NewReplacer(pairs...).Replace(value))
		}
		out, _ := cmd.CombinedOutput()
		j.log, j.status = j.log+string(out), cmd.ProcessState.ExitCode()
	}
	for line := range strings.Lines(read(t, filepath.Join(temp, "output"))) {
		name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		if action.Outputs[name].Value != "${{ steps.check.outputs."+name+" }}" {
			t.Errorf("the script wrote %q, which is no output of the action", line)
		}
		j.outputs[name] = value
	}
	j.summary = read(t, filepath.Join(temp, "summary"))
	return j
}

// commands returns the workflow commands in the log that a runner would obey.
func (j job) commands() (obeyed []string) {
	resume := ""
	for line := range strings.Lines(j.log) {
		line = strings.TrimSpace(line)
		switch {
		case resume != "" && line == resume:
			resume = ""
		case resume != "":
		case strings.HasPrefix(line, "::stop-commands::"):
			resume = "::" + strings.TrimPrefix(line, "::stop-commands::") + "::"
		case strings.HasPrefix(line, "::") || strings.Contains(line, "##["):
			obeyed = append(obeyed, line)
		}
	}
	return obeyed
}

func TestActionBuildsChecksAndReports(t *testing.T) {
	t.Parallel()
	j := runAction(t, true, map[string]string{"server-command": target.ShellQuote(peer.Binary(t, "mcpscope")) + " demo", "test-prompts": "false"})
	report, err := finding.ReadFile(j.outputs["report-path"])
	if err != nil || j.status != 0 {
		t.Fatalf("exit %d, %v\n%s", j.status, err, j.log)
	}
	if j.outputs["passed"] != fmt.Sprint(report.Summary.Passed) || j.outputs["failed"] != "0" || j.outputs["warnings"] != "0" || report.Summary.Passed == 0 {
		t.Errorf("the outputs are %v for %s", j.outputs, report.Summary)
	}
	if !strings.Contains(j.summary, "**Overall: PASS**") || !strings.Contains(j.summary, "prompts were left out") || strings.Contains(j.summary, "tools were left out") {
		t.Error(j.summary)
	}
}

const breakOut = "x\n::error::pwned\n##[error]pwned\nfailed=0\n\"warnings\": 99,\n# Heading\n</details>]]><img src=x>[click](https://example.invalid)```"

// hostile has two warnings that quote breakOut, needs two headers, and answers 503 at first.
func hostile(t *testing.T) string {
	server := mcp.NewServer(&mcp.Implementation{Name: breakOut, Version: "1"}, nil)
	server.AddTool(&mcp.Tool{Name: breakOut, InputSchema: map[string]any{"type": "object"}}, nil)
	handler := demo.HandlerFor(server)
	var requests atomic.Int32
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case requests.Add(1) <= 4:
			http.Error(w, breakOut, http.StatusServiceUnavailable)
		case r.Header.Get("X-Team") != "$(touch ran)" || r.Header.Get("Authorization") != "Bearer s3cret-token":
			http.Error(w, breakOut, http.StatusInternalServerError)
		default:
			handler.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(listener.Close)
	return listener.URL
}

func TestActionWaitsForAServerAndKeepsItsTextAsText(t *testing.T) {
	t.Parallel()
	const headers = "X-Team: $(touch ran)\nAuthorization: Bearer s3cret-token\n"
	for _, c := range []struct {
		with             map[string]string
		status           int
		failed, warnings string
	}{
		{map[string]string{"headers": headers}, 0, "0", "3"},
		{map[string]string{"headers": headers, "fail-on": "warnings", "transport": "http"}, 1, "0", "3"},
		{map[string]string{"headers": headers, "fail-on": "warnings", "ignore": "tool-name-format,\ntool-description-missing"}, 0, "0", "1"},
		{map[string]string{"headers": headers, "clients": "go-sdk,\ncursor"}, 1, "0", "3"},
		{map[string]string{}, 1, "1", "0"},
	} {
		c.with["server-url"], c.with["output-file"] = hostile(t), "out dir/`touch ran`.xml"
		j := runAction(t, false, c.with)
		if j.status != c.status || j.outputs["failed"] != c.failed || j.outputs["warnings"] != c.warnings || j.outputs["report-path"] != c.with["output-file"] {
			t.Fatalf("%v: exit %d with %v\n%s", c.with, j.status, j.outputs, j.log)
		}
		if obeyed := j.commands(); len(obeyed) != c.status || strings.Contains(strings.Join(obeyed, ""), "pwned") {
			t.Errorf("the runner would obey %q", obeyed)
		}
		for _, markup := range []string{"\n# Heading", "<img", "</details>", "[click](", "s3cret-token"} {
			if strings.Contains(strings.ReplaceAll(j.summary, `\[`, ""), markup) || !strings.Contains(j.summary, "pwned") {
				t.Errorf("the summary has %q, or does not quote the server:\n%s", markup, j.summary)
			}
		}
		junit := read(t, filepath.Join(j.dir, c.with["output-file"]))
		if err := xml.Unmarshal([]byte(junit), new(struct{})); err != nil || strings.Contains(junit, "<img") {
			t.Errorf("the XML is broken: %v", err)
		}
		if _, err := os.Stat(filepath.Join(j.dir, "ran")); err == nil {
			t.Error("an input was run as shell text")
		}
	}
}

func TestActionNamesAWrongInput(t *testing.T) {
	t.Parallel()
	for want, with := range map[string]map[string]string{
		"Set server-command":      {},
		"Set either":              {"server-command": "a", "server-url": "b"},
		"test-tools must be true": {"server-command": "a", "test-tools": "yes"},
		"must be one line":        {"server-command": "a", "output-file": "a\nfailed=0"},
		"not a threshold":         {"server-command": "a", "fail-on": "sometimes"},
	} {
		if j := runAction(t, false, with); j.status != 2 || !strings.Contains(j.log, want) || len(j.outputs) > 0 {
			t.Errorf("%v: exit %d\n%s", with, j.status, j.log)
		}
	}
}

func TestTheRepositorysWorkflowsPassActionlint(t *testing.T) {
	t.Parallel()
	folder := filepath.Join(peer.Root(), ".github", "workflows")
	cmd := exec.Command(peer.Program(t, "actionlint"), filepath.Join(folder, "ci.yml"), filepath.Join(folder, "release.yml"))
	cmd.Env = append(os.Environ(), "PATH="+filepath.Dir(cmd.Path)+string(os.PathListSeparator)+os.Getenv("PATH"))
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

// actionlint reads an action's metadata only through a workflow that uses it.
func TestActionPassesActionlint(t *testing.T) {
	t.Parallel()
	repository := t.TempDir()
	for _, err := range []error{
		os.CopyFS(filepath.Join(repository, ".github", "actions", "check"), os.DirFS(actionFolder())),
		os.CopyFS(filepath.Join(repository, ".github", "workflows"), os.DirFS("testdata/workflows")),
		os.Mkdir(filepath.Join(repository, ".git"), 0o700),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	lint := func() ([]byte, error) {
		cmd := exec.Command(peer.Program(t, "actionlint"))
		cmd.Dir, cmd.Env = repository, append(os.Environ(), "PATH="+filepath.Dir(cmd.Path)+string(os.PathListSeparator)+os.Getenv("PATH"))
		return cmd.CombinedOutput()
	}
	if out, err := lint(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	workflow := filepath.Join(repository, ".github", "workflows", "check.yml")
	if err := os.WriteFile(workflow, []byte(strings.Replace(read(t, workflow), "test-tools", "test-fools", 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	if out, _ := lint(); !bytes.Contains(out, []byte("test-fools")) {
		t.Errorf("actionlint did not read the action: %s", out)
	}
}

func TestActionRunsTestFilesAndAnnotatesTheLine(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "my tests")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	for name, expected := range map[string]string{"a.yaml": "::error::x", "b.yaml": "other"} {
		text := fmt.Sprintf("version: 1\ncommand: [%q, demo]\ntests:\n  - call: echo\n    arguments: {message: '::error::x'}\n    expect: '.content[0].text == %q'\n",
			peer.Binary(t, "mcpscope"), expected)
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	j := runAction(t, false, map[string]string{"test-files": dir + "/*.yaml\r\n\n"})
	obeyed := j.commands()
	if j.status != 1 || j.outputs["passed"] != "1" || j.outputs["failed"] != "1" || len(obeyed) != 2 || !strings.HasPrefix(obeyed[0], "::error file="+dir+"/b.yaml,line=6,") {
		t.Errorf("exit %d with %v and the commands %q\n%s", j.status, j.outputs, obeyed, j.log)
	}
	if j := runAction(t, false, map[string]string{"test-files": "none/*.yaml"}); j.status != 2 || !strings.Contains(j.log, "none/*.yaml") {
		t.Errorf("exit %d\n%s", j.status, j.log)
	}
}
