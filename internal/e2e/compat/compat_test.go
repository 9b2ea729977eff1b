// Package compat holds the public surface of each release, and fails when a part of it goes missing.
// Additions are allowed. A release adds a folder under testdata, and never changes an older one.
//
// The tests drive the built programs, and depend neither on the layout of the source nor on the
// wording of messages. Each data file explains its own format.
package compat

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/e2e/peer/script"
)

// eachRelease runs a test with the folder of each release.
func eachRelease(t *testing.T, test func(t *testing.T, release string)) {
	t.Parallel()
	for _, release := range glob(t, "testdata/*") {
		t.Run(filepath.Base(release), func(t *testing.T) { test(t, release) })
	}
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("no file matches %s (error: %v)", pattern, err)
	}
	return paths
}

// readLines returns the lines of a data file, without comments and empty lines.
func readLines(t *testing.T, path ...string) []string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	if len(lines) == 0 {
		t.Fatalf("%s holds no data", filepath.Join(path...))
	}
	return lines
}

// sandbox runs programs in an empty folder, away from the user's own settings.
type sandbox struct {
	dir, binary string
	env         []string
}

func newSandbox(t *testing.T) *sandbox {
	s := &sandbox{dir: t.TempDir(), binary: peer.Binary(t, "mcpscope")}
	for name, value := range script.Env(t, s.dir) {
		s.env = append(s.env, name+"="+value)
	}
	return s
}

type result struct {
	stdout, stderr string
	exit           int
}

func (s *sandbox) run(t *testing.T, stdin, program string, args ...string) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env = s.dir, s.env
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatal(err)
	}
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (s *sandbox) mcpscope(t *testing.T, args ...[]string) result {
	t.Helper()
	return s.run(t, "", s.binary, slices.Concat(args...)...)
}

// serve starts a command that takes --listen, and returns its origin.
func (s *sandbox) serve(t *testing.T, args ...string) string {
	t.Helper()
	address := peer.FreeAddress(t)
	peer.Serve(t, address, slices.Concat([]string{s.binary}, args, []string{"--listen", address}), s.env...)
	return "http://" + address
}

// variables starts the demo servers, and returns the variables that the data files may use.
func (s *sandbox) variables(t *testing.T, release string) map[string]string {
	files, err := filepath.Abs(filepath.Join(release, "files"))
	if err != nil {
		t.Fatal(err)
	}
	return map[string]string{
		"FILES":   files,
		"CATALOG": peer.Binary(t, "cli-catalog-mcp"),
		"DEMO":    s.serve(t, "demo") + "/mcp",
		"OAUTH":   s.serve(t, "demo", "--oauth") + "/mcp",
		"BROKEN":  s.serve(t, "demo", "--break", "prm-resource-mismatch") + "/mcp",
	}
}

// The scripts hold what shows only in a real run: exit codes, short forms, settings and variables.
func TestReleasedScriptsStillPass(t *testing.T) {
	eachRelease(t, func(t *testing.T, release string) {
		script.Run(t, filepath.Join(release, "scripts"), newSandbox(t).variables(t, release))
	})
}
