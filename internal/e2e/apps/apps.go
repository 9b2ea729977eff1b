//go:build e2e

// Package apps runs real applications against a Streamable HTTP server, and reports where they stop.
//
// Each run has an empty home folder and its own fake model on loopback, so runs may overlap and need no
// account. The fake model accepts every schema: a run measures the application, and not its model's API.
package apps

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// The stages at which an application stops.
const (
	StageAuthorize = "authorize"
	StageConnect   = "connect"
	StageList      = "list"
	StageCall      = "call"
)

// serverName is the server's name in the application's settings. It counts towards the length of tool names.
const serverName = "s"

// Program says how to start an application.
type Program struct {
	// Command is the start of the command line, such as Node and the package's script.
	Command []string
	// Timeout limits each wait for the server. Zero keeps the application's defaults, which are minutes.
	Timeout time.Duration
}

// Outcome is what an application made of a server.
type Outcome struct {
	// Stage is where it stopped, or "" if the result reached the model as a success. It is StageList also
	// when only the wanted tool is lost, and StageCall also for a result with isError.
	Stage string
	// Error is the application's own text, where it gave one.
	Error string
	// Tools are the server's tools as the model saw them.
	Tools []Tool
	// Result is what the model got from the call, as JSON in the form of the model's API.
	Result json.RawMessage
}

// Tool is a tool as it was offered to the model.
type Tool struct {
	// Name is the name after the application's changes, without the prefix for the server.
	Name   string
	Schema json.RawMessage
}

// Names returns the names of the tools that were offered to the model.
func (o Outcome) Names() []string {
	var names []string
	for _, tool := range o.Tools {
		names = append(names, tool.Name)
	}
	return names
}

// invocation is one start of an application.
type invocation struct {
	settingsPath string // relative to the home folder
	settings     []byte
	env, args    []string
}

// run starts the application in a new home folder and waits for it. An exit code is no error: both
// applications use it for failures of the server too.
func (p Program) run(ctx context.Context, in invocation) (stdout, stderr string, err error) {
	if len(p.Command) == 0 {
		return "", "", errors.New("the program has no command")
	}
	home, err := os.MkdirTemp("", "mcpscope-app-")
	if err != nil {
		return "", "", err
	}
	defer os.RemoveAll(home)

	work, settings := filepath.Join(home, "work"), filepath.Join(home, in.settingsPath)
	for _, dir := range []string{work, filepath.Dir(settings)} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return "", "", err
		}
	}
	if err := os.WriteFile(settings, in.settings, 0o600); err != nil {
		return "", "", err
	}

	var out, log bytes.Buffer
	cmd := exec.CommandContext(ctx, p.Command[0], p.Command[1:]...)
	cmd.Args = append(cmd.Args, in.args...)
	// Nothing else is inherited, so that the application finds no account and no proxy.
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + work, "NO_COLOR=1"}, in.env...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = work, &out, &log, time.Second
	err = cmd.Run()
	if ctx.Err() != nil {
		return "", "", fmt.Errorf("the application did not end: %w\n%s", ctx.Err(), log.Bytes())
	}
	var exit *exec.ExitError
	if err != nil && !errors.As(err, &exit) {
		return "", "", fmt.Errorf("running the application: %w", err)
	}
	return out.String(), log.String(), nil
}
