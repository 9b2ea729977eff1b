// Package probe decides whether a program may be run, and runs it within bounds.
package probe

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// readAfterKill is how long output is still read after the kill, in case a process left the group with the pipe.
const readAfterKill = 200 * time.Millisecond

// Command is one bounded run. The context bounds its time.
type Command struct {
	Path      string
	Args      []string
	MaxOutput int
	Stderr    bool // take it with stdout, rather than drop it
}

// Output is what a program wrote.
type Output struct {
	Text   string
	Failed bool // it exited with a status other than 0
	Cut    bool // it was ended for writing more than MaxOutput
}

// Run starts the program with no shell, no input and no terminal, in an empty folder. When it exits,
// writes too much, or ctx ends, all the processes of its group are killed.
func Run(ctx context.Context, c Command) (Output, error) {
	if err := ctx.Err(); err != nil {
		return Output{}, err
	}
	dir, err := os.MkdirTemp("", "cli-catalog-")
	if err != nil {
		return Output{}, fmt.Errorf("making a folder to run in: %w", err)
	}
	defer os.RemoveAll(dir)
	r, w, err := os.Pipe()
	if err != nil {
		return Output{}, fmt.Errorf("making a pipe: %w", err)
	}
	defer r.Close()
	cmd := exec.Command(c.Path, c.Args...)
	cmd.Dir, cmd.Env, cmd.Stdout = dir, environment(), w
	if c.Stderr {
		cmd.Stderr = w
	}
	kill, err := startGroup(cmd)
	w.Close()
	if err != nil {
		return Output{}, err
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	read, exited := make(chan []byte, 1), make(chan struct{})
	go func() {
		text, _ := io.ReadAll(io.LimitReader(r, int64(c.MaxOutput)+1))
		if len(text) > c.MaxOutput {
			stop()
		}
		read <- text
	}()
	go func() {
		_ = cmd.Wait() // the status is read from ProcessState
		close(exited)
	}()
	var failed bool
	select {
	case <-exited:
		failed = !cmd.ProcessState.Success()
	case <-ctx.Done():
		err = ctx.Err()
	}
	kill()
	defer time.AfterFunc(readAfterKill, func() { r.Close() }).Stop()
	text := <-read
	if len(text) > c.MaxOutput {
		return Output{Text: string(text[:c.MaxOutput]), Cut: true}, nil
	}
	return Output{Text: string(text), Failed: failed}, err
}

// environment turns off pagers, windows, prompts and self-updates. Of two values the later counts.
func environment() []string {
	kept := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "DISPLAY=") || strings.HasPrefix(pair, "WAYLAND_DISPLAY=")
	})
	return append(kept, "PAGER=cat", "MANPAGER=cat", "GIT_PAGER=cat", "SYSTEMD_PAGER=cat", "AWS_PAGER=",
		"TERM=dumb", "NO_COLOR=1", "LANGUAGE=en", "GIT_TERMINAL_PROMPT=0",
		"GOTOOLCHAIN=local", "COREPACK_ENABLE_NETWORK=0", "RUSTUP_AUTO_INSTALL=0", "npm_config_update_notifier=false")
}
