package script

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"mcpscope/internal/cli/relay"
	"mcpscope/internal/e2e/peer"
)

// Shell runs mcpscope in one home folder, for a test that a script cannot express. It closes its connections in the end.
type Shell struct {
	T             *testing.T
	Binary        string
	Home, DataDir string
	Env           []string
}

func NewShell(t *testing.T) *Shell {
	s := &Shell{T: t, Binary: peer.Binary(t, "mcpscope"), Home: t.TempDir()}
	variables := Env(t, s.Home)
	for name, value := range variables {
		s.Env = append(s.Env, name+"="+value)
	}
	s.DataDir = variables["MCPSCOPE_DATA_DIR"]
	t.Cleanup(func() { CloseConnections(t, s.DataDir) })
	return s
}

// Command is one run of mcpscope.
type Command struct {
	*exec.Cmd
	Out, Err peer.Output
}

// Command returns one that has not been started.
func (s *Shell) Command(args ...string) *Command {
	c := &Command{Cmd: exec.Command(s.Binary, args...)}
	c.Dir, c.Env, c.Stdout, c.Stderr = s.Home, s.Env, &c.Out, &c.Err
	return c
}

func (s *Shell) Start(args ...string) *Command {
	s.T.Helper()
	c := s.Command(args...)
	if err := c.Start(); err != nil {
		s.T.Fatal(err)
	}
	s.T.Cleanup(func() { _ = c.Process.Kill() })
	return c
}

// Code waits for the command, and returns its exit code.
func (c *Command) Code() int {
	_ = c.Wait()
	return c.ProcessState.ExitCode()
}

// Ends waits for a command, which must have an exit code, and each of the texts on stdout or stderr.
func (s *Shell) Ends(c *Command, code int, texts ...string) *Command {
	s.T.Helper()
	got := c.Code()
	all := c.Out.String() + c.Err.String()
	for _, text := range texts {
		if !strings.Contains(all, text) {
			s.T.Errorf("%q did not print %q:\n%.3000s", c.Args[1:], text, all)
		}
	}
	if got != code {
		s.T.Errorf("%q: the exit code is %d, want %d:\n%.3000s", c.Args[1:], got, code, all)
	}
	return c
}

// Run is Start and Ends.
func (s *Shell) Run(code int, args ...string) *Command {
	s.T.Helper()
	return s.Ends(s.Start(args...), code)
}

// Connections returns what "connection list" has.
func (s *Shell) Connections() (all []relay.Status) {
	s.T.Helper()
	if err := json.Unmarshal([]byte(s.Run(0, "connection", "list", "--json").Out.String()), &all); err != nil {
		s.T.Fatal(err)
	}
	return all
}

// Until polls for something of which another process gives no event.
func (s *Shell) Until(what string, holds func() bool) {
	s.T.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.T.Fatalf("this never became true: %s", what)
		}
	}
}

// Runs reports whether a process exists and is no zombie. It needs Linux.
func Runs(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}
