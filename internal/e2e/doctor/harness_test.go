//go:build e2e

// Package doctor_test holds known set-ups with their root causes, and asks the command and the console for each.
package doctor_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"mcpscope/internal/e2e/drive"
	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/finding"
)

// row is a set-up with its root cause.
type row struct {
	target string // a URL or a command line
	header string // as "Name: value", if one is sent
	tool   string // called without arguments, if the fault needs a call
	code   string
	says   []string // texts that the diagnosis must have
}

// run runs mcpscope with a home folder of its own, unless env names one, and returns its stdout, its stderr and its exit code.
func run(t *testing.T, env []string, args ...string) (stdout, stderr string, exit int) {
	t.Helper()
	home := t.TempDir()
	cmd := exec.CommandContext(t.Context(), peer.Binary(t, "mcpscope"), args...)
	cmd.Env = append(append(os.Environ(), "HOME="+home, "XDG_CONFIG_HOME="+home, "MCPSCOPE_DATA_DIR="+home+"/data"), env...)
	var out, errOut bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr = home, &out, &errOut
	if _, exited := errors.AsType[*exec.ExitError](cmd.Run()); !exited && cmd.ProcessState == nil {
		t.Fatalf("mcpscope %v did not run", args)
	}
	return out.String(), errOut.String(), cmd.ProcessState.ExitCode()
}

// doctor returns the report of "mcpscope doctor", and checks that the exit code and the steps agree with it.
func doctor(t *testing.T, env []string, args ...string) *finding.Report {
	t.Helper()
	stdout, stderr, exit := run(t, env, append([]string{"doctor", "--json"}, args...)...)
	report, err := finding.Read(strings.NewReader(stdout))
	if err != nil {
		t.Fatalf("exit %d, %v\n%s%s", exit, err, stdout, stderr)
	}
	if broken := report.RootCause != ""; broken != (exit == 1) || exit > 1 {
		t.Errorf("exit %d with the root cause %q", exit, report.RootCause)
	}
	failed := false
	for _, step := range report.Steps {
		if failed && step.Status != finding.Skip {
			t.Errorf("the step %s is %s after a broken one", step.ID, step.Status)
		}
		failed = failed || step.Status == finding.Fail
	}
	return report
}

// expectCause checks a report's root cause. With the code "" there must be none.
func expectCause(t *testing.T, report *finding.Report, code string, says ...string) {
	t.Helper()
	var text bytes.Buffer
	report.CauseFirst = true // as the command prints it
	_ = report.Write(&text, finding.Text, finding.Options{})
	if report.RootCause != code {
		t.Fatalf("the root cause is %q, want %q:\n%s", report.RootCause, code, &text)
	}
	for _, want := range says {
		if !strings.Contains(text.String(), want) {
			t.Errorf("the report lacks %q:\n%s", want, &text)
		}
	}
}

func (r row) flags() []string {
	flags := []string{"--command", r.target}
	if strings.HasPrefix(r.target, "http") {
		flags[0] = "--url"
	}
	if r.header != "" {
		flags = append(flags, "-H", r.header)
	}
	if r.tool != "" {
		flags = append(flags, "--tool", r.tool)
	}
	return flags
}

// check asks the command and then the browser, where the cause must show on the page of the failure.
func (r row) check(t *testing.T, b *drive.Browser) {
	t.Helper()
	expectCause(t, doctor(t, nil, r.flags()...), r.code, r.says...)
	b = b.In(t)
	connection := b.Connect(r.target, "#headers", r.header)
	if r.tool != "" {
		b.Open(connection + "/tools?name=" + r.tool)
		b.Follow("#send", "")
	}
	b.See(causeBox(r.code), r.says...)
}

// causeBox is the selector of the console's box with a root cause.
func causeBox(code string) string { return "[data-cause=" + drive.Quote(code) + "]" }

// browser starts a console and Chromium. Use one for all the rows of a test, one row after the other.
func browser(t *testing.T) *drive.Browser {
	t.Helper()
	return drive.StartConsole(t).Browser(t)
}

// together runs subtests side by side. They mostly wait, so more run at once than there are processors.
func together[T any](t *testing.T, cases map[string]T, test func(*testing.T, T)) {
	var running sync.WaitGroup
	slots := make(chan struct{}, 6)
	for name, c := range cases {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			t.Run(name, func(t *testing.T) { test(t, c) })
		})
	}
	running.Wait()
}

// ask is check without the browser.
func ask(t *testing.T, r row) {
	t.Helper()
	expectCause(t, doctor(t, nil, r.flags()...), r.code, r.says...)
}

func testdata(name string) string {
	return filepath.Join(peer.Root(), "internal", "e2e", "doctor", "testdata", name)
}

// write makes a file, with its folders, that can be run.
func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o700)); err != nil {
		t.Fatal(err)
	}
	return path
}
