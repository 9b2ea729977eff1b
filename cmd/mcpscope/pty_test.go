//go:build unix

package main

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/e2e/peer/script"
)

// terminalUser runs mcpscope on a pseudo-terminal.
type terminalUser struct {
	t      *testing.T
	cmd    *exec.Cmd
	keys   *os.File
	screen *peer.Output
	drawn  chan struct{} // holds a value when the screen has changed
	read   int           // how much of the screen has been matched
}

func startTypist(t *testing.T, env []string, args ...string) *terminalUser {
	return startOnTerminal(t, env, exec.Command(peer.Binary(t, "mcpscope"), args...))
}

func startOnTerminal(t *testing.T, env []string, cmd *exec.Cmd) *terminalUser {
	t.Parallel()
	p := &terminalUser{t: t, cmd: cmd, screen: &peer.Output{}, drawn: make(chan struct{}, 1)}
	p.cmd.Dir, p.cmd.Env = t.TempDir(), append([]string{"TERM=xterm"}, env...)
	for name, value := range script.Env(t, p.cmd.Dir) {
		p.cmd.Env = append(p.cmd.Env, name+"="+value)
	}
	var err error
	p.keys, err = pty.StartWithSize(p.cmd, &pty.Winsize{Rows: 40, Cols: 100})
	if err != nil {
		t.Fatal(err)
	}
	go func() { _, _ = io.Copy(p, p.keys) }()
	t.Cleanup(func() {
		_ = p.cmd.Process.Kill()
		_ = p.cmd.Wait()
		p.keys.Close()
	})
	return p
}

// Write takes what the program draws.
func (p *terminalUser) Write(text []byte) (int, error) {
	n, err := p.screen.Write(text)
	if len(p.drawn) == 0 {
		p.drawn <- struct{}{}
	}
	return n, err
}

// press types keys, and waits for what follows to match a pattern. It returns the submatches.
func (p *terminalUser) press(keys, pattern string) []string {
	p.t.Helper()
	if _, err := p.keys.WriteString(keys); err != nil {
		p.t.Fatal(err)
	}
	expected := regexp.MustCompile("(?s)" + pattern)
	for deadline := time.After(time.Minute); !expected.MatchString(p.screen.String()[p.read:]); {
		select {
		case <-p.drawn:
		case <-deadline:
			p.t.Fatalf("after %q nothing matches %q in %q", keys, pattern, p.screen.String()[p.read:])
		}
	}
	text := p.screen.String()[p.read:]
	p.read += expected.FindStringIndex(text)[1]
	return expected.FindStringSubmatch(text)
}

func (p *terminalUser) exits(want int) {
	p.t.Helper()
	_ = p.cmd.Wait()
	if got := p.cmd.ProcessState.ExitCode(); got != want {
		p.t.Errorf("the exit code is %d, want %d:\n%s", got, want, p.screen)
	}
}

func plain() []string { return []string{"NO_COLOR=1"} }

func TestTabCompletesCommandsNamesAndKeys(t *testing.T) {
	p := startTypist(t, plain(), "--command", "mcpscope demo")
	p.press("", "mcpscope-demo> ")
	p.press("re\t", "read +resources")
	p.press("a\tlighthouse://station/h\t\t", `handbook.md +lighthouse://station/harbours.json`)
	p.press("\x15prompt har\t\t", `prompt harbour_briefing .*\{"`)
	p.press("\x15ca\tl\tec\t\t", `call echo \{"message": `)
	p.press("\"typed\"}\r", "\r\ntyped\r\n.*> ")
	p.press("\x1b[A", `> call echo \{"message": "typed"\}`)
	p.press("\x15call weather_report units: f\t\r", `"units":"fahrenheit".*\[\d\]> `)
	p.press("\x04", "")
	p.exits(0)
}

func TestLiveNotificationLeavesTheTypedLine(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "stderr")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	const notification = `{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"a ship!"}}` + "\n"
	p := startTypist(t, plain(), "--live", "--command", `sh -c 'cat "$0" & exec mcpscope demo' `+pipe)
	p.press("", "> ")
	p.press("call echo message: '日本", "'日本")
	if err := os.WriteFile(pipe, []byte(notification), 0o600); err != nil {
		t.Fatal(err)
	}
	p.press("", `\r\x1b\[J[^\r]*a ship!\r\n\r\x1b\[Jmcpscope-demo> call echo message: '日本`)
	p.press("語'\r", "\r\n日本語\r\n")
}

func TestCtrlCCancelsTheCallAndNotTheREPL(t *testing.T) {
	p := startTypist(t, plain(), "--command", "mcpscope demo")
	p.press("", "> ")
	p.press("half a line\x03", `\^C.*> `)
	p.press("call polish_lens seconds: 100, panes: 1000\r", `\] \d+ of 1000`)
	p.press("\x03", "cancelled.*> ")
	p.press("call echo message: 'alive'\r", "\r\nalive\r\n.*> ")
	p.press("quit\r", "")
	p.exits(0)
}

func TestHangupEndsACallAsCtrlCDoes(t *testing.T) {
	p := startTypist(t, plain(), "--command", "mcpscope demo", "--tool", "polish_lens", "--args", `{"seconds": 100, "panes": 1000}`)
	p.press("", `\] \d+ of 1000`)
	if err := p.cmd.Process.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
	p.exits(130)
}

func TestIdleREPLTellsOfADeadServer(t *testing.T) {
	p := startTypist(t, plain(), "--command", "mcpscope demo")
	p.press("", "> ")
	pid, _ := strconv.Atoi(p.press("status\r", `Process +(\d+)\r.*> `)[1])
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	p.press("", "process was ended.*mcpscope> ")
	p.press("connect\r", "Connected to")
}

func TestCtrlCEndsAOneShotCallAndItsServer(t *testing.T) {
	p := startTypist(t, plain(), "call", "--debug", "--command", `sh -c 'echo pid $$ >&2; exec mcpscope demo'`, "polish_lens(seconds: 100, panes: 1000)")
	pid, _ := strconv.Atoi(p.press("", `stderr pid (\d+)\r.*\] \d+ of 1000`)[1])
	p.press("\x03", "notifications/cancelled")
	p.exits(exitInterrupted)
	if syscall.Kill(pid, 0) == nil {
		t.Error("the server is still running")
	}
}

func TestTerminalGetsColourAndSafeText(t *testing.T) {
	p := startTypist(t, nil, "--url", startAwkward(t).URL)
	p.press("", `\x1b\[1m.*> `)
	p.press("tools\r", "Clears.*> ")
	p.press("call escapes\r", "title.*b\r\n")
	if screen := p.screen.String(); strings.Contains(screen, "\x1b]0") || strings.Contains(screen, "\x1b[2J") {
		t.Errorf("the server's escape sequence reached the terminal: %q", screen)
	}
}

func TestInputIsAskedForWithoutEcho(t *testing.T) {
	list := filepath.Join(t.TempDir(), "list.json")
	entry := `{"servers": {"locked": {"url": "` + startAwkward(t).URL + `/locked", "headers": {"Authorization": "Bearer ${input:word}"}}}}`
	if err := os.WriteFile(list, []byte(entry), 0o600); err != nil {
		t.Fatal(err)
	}
	p := startTypist(t, plain(), "--mcp-config", list, "--call", "locked.exact()")
	p.press("", "word: ")
	p.press("open-sesame\r", "no line end \r\n")
	p.exits(0)
	if strings.Contains(p.screen.String(), "sesame") {
		t.Errorf("the secret was echoed: %q", p.screen)
	}
}

func TestTappedServerReadsTheTerminalAndGetsCtrlC(t *testing.T) {
	// The tap's own stdin is not the terminal, as when a client starts it.
	p := startOnTerminal(t, plain(), exec.Command("sh", "-c", `exec "$@" </dev/null`, "sh", peer.Binary(t, "mcpscope"), "tap", "--",
		"sh", "-c", `trap "exit 7" INT; printf password: >/dev/tty; read p </dev/tty; echo "got $p" >&2; while :; do :; done`))
	p.press("", "password:")
	p.press("sesame\r", "got sesame")
	p.press("\x03", "")
	p.exits(7)
}

func TestCtrlCStopsACheckAndPrintsItsReport(t *testing.T) {
	p := startTypist(t, plain(), "check", "--debug", "--command", `sh -c 'echo started >&2; exec cat >/dev/null'`)
	p.press("", "stderr started")
	p.press("\x03", "Overall: STOPPED")
	p.exits(exitInterrupted)
}
