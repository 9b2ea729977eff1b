//go:build e2e && unix

package record_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpscope/internal/e2e/drive"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
)

func TestOneOfFourTapsIsKilledAndTheOthersLoseNothing(t *testing.T) {
	t.Parallel()
	const calls = 400
	console := drive.StartConsole(t)
	var clients sync.WaitGroup
	for tap := range 4 {
		cmd := command(t, tapped(t, console.DataDir, ours(t, console.DataDir, "demo")))
		session := connect(t, &sdk.CommandTransport{Command: cmd}, nil)
		clients.Go(func() {
			defer session.Close()
			for i := range calls {
				if tap == 0 && i == calls/2 {
					_ = cmd.Process.Kill()
					return
				}
				if _, err := session.CallTool(context.Background(), callTool("echo", fmt.Sprintf(`{"message":"tap %d call %d"}`, tap, i))); err != nil {
					t.Errorf("tap %d, call %d: %v", tap, i, err)
					return
				}
			}
		})
	}
	clients.Wait()

	resp, err := console.Client().Get(console.URL + "/transcript.json?source=tap")
	check(t, err)
	exported, err := io.ReadAll(resp.Body)
	check(t, err)
	for tap := 1; tap < 4; tap++ {
		// Once in the request and once in the reply.
		if n := strings.Count(string(exported), fmt.Sprintf("tap %d call ", tap)); n != 2*calls {
			t.Errorf("the console has %d of tap %d's %d messages", n, tap, 2*calls)
		}
	}
	for _, e := range recorded(t, console.DataDir) {
		if e.Outcome == transcript.Pending || e.Purpose == transcript.Gap {
			t.Errorf("an entry is %s, with the purpose %q", e.Outcome, e.Purpose)
		}
	}
}

func TestExitCodesAndSignalsPassThrough(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	run(t, 7, tapped(t, dir, []string{"sh", "-c", "exit 7"}))
	run(t, 127, tapped(t, dir, []string{"no-such-server"}))
	for _, c := range []struct {
		trap   string
		signal syscall.Signal
		want   string
	}{
		{"trap 'exit 42' TERM;", syscall.SIGTERM, "exit status 42"},
		{"trap 'exit 43' USR1;", syscall.SIGUSR1, "exit status 43"},
		{"", syscall.SIGTERM, "signal: terminated"},
	} {
		cmd := command(t, tapped(t, dir, []string{"sh", "-c", c.trap + "echo ready; while :; do sleep 0.02; done"}))
		out, err := cmd.StdoutPipe()
		check(t, err)
		check(t, cmd.Start())
		_, err = bufio.NewReader(out).ReadString('\n')
		check(t, err)
		check(t, cmd.Process.Signal(c.signal))
		_ = cmd.Wait()
		if cmd.ProcessState.String() != c.want {
			t.Errorf("after %v: %v, want %s", c.signal, cmd.ProcessState, c.want)
		}
	}
}

func TestTrafficPassesWhenNothingCanBeRecorded(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	file := func(name, text string) string {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		return filepath.Join(dir, name)
	}
	file(store.FileName, strings.Repeat("no database ", 500))
	for name, line := range map[string][]string{
		"settings":    ours(t, t.TempDir(), "tap", "--config", file("settings.yaml", "limits: ["), "--", "cat"),
		"data folder": ours(t, filepath.Join(file("plain", ""), "data"), "tap", "--", "cat"),
		"database":    ours(t, dir, "tap", "--", "cat"),
	} {
		const traffic = "{\"jsonrpc\":\"2.0\",\"method\":\"x\"}\r\n\xff no line end"
		var stderr strings.Builder
		cmd := command(t, line)
		cmd.Stdin, cmd.Stderr = strings.NewReader(traffic), &stderr
		if out, err := cmd.Output(); err != nil || string(out) != traffic || !strings.Contains(stderr.String(), "nothing is being recorded") {
			t.Errorf("with a broken %s: %q, %v, and on stderr %q", name, out, err, &stderr)
		}
	}
}
