//go:build unix

package probe_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"mcpscope/internal/catalog/probe"
)

func shell(script string) probe.Command {
	return probe.Command{Path: "/bin/sh", Args: []string{"-c", script}, MaxOutput: 1000}
}

func TestOutputHasTheTextAndHowTheProgramEnded(t *testing.T) {
	t.Setenv("PAGER", "less")
	t.Setenv("DISPLAY", ":0")
	for script, want := range map[string]probe.Output{
		"echo out; echo err >&2":                     {Text: "out\n"},
		"echo usage; exit 2":                         {Text: "usage\n", Failed: true},
		`read line || echo "$PAGER ${DISPLAY-none}"`: {Text: "cat none\n"},
		"yes": {Text: strings.Repeat("y\n", 500), Cut: true},
	} {
		if got, err := probe.Run(t.Context(), shell(script)); got != want || err != nil {
			t.Errorf("%s: got %+v, %v", script, got, err)
		}
	}
}

func TestProgramRunsInAnEmptyFolderThatIsThenRemoved(t *testing.T) {
	command := shell("ls -A; touch left; pwd >&2")
	command.Stderr = true
	out, err := probe.Run(t.Context(), command)
	folder := strings.TrimSpace(out.Text)
	if err != nil || !filepath.IsAbs(folder) || strings.Contains(folder, "\n") {
		t.Fatalf("got %+v, %v", out, err)
	}
	_, err = os.Stat(folder)
	if !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%s is still there: %v", folder, err)
	}
}

func TestCancellingKillsTheProgramAndItsChildren(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error, 1)
	go func() {
		_, err := probe.Run(ctx, shell("exec 3>'"+pipe+"'; (echo >&3; sleep 60; echo alive >&3) & wait"))
		ended <- err
	}()
	held, err := os.Open(pipe)
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	if _, err := held.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	cancel()
	// The pipe ends only when every process that holds it is gone.
	rest, _ := io.ReadAll(held)
	err = <-ended
	if len(rest) > 0 || !errors.Is(err, context.Canceled) {
		t.Errorf("read %q; the run ended with %v", rest, err)
	}
}
