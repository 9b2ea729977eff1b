//go:build e2e && linux

package terminal

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/e2e/peer/script"
	"mcpscope/internal/target"
)

// The everything server keeps each file that it has compressed as a resource of the session.
func TestARealServerKeepsItsStateAcrossManyCommands(t *testing.T) {
	const commands, atOnce = 100, 20
	for name, server := range map[string][]string{
		"stdio": {"--command", target.Join(peer.NPM(t, "mcp-server-everything", "stdio"))},
		"http":  {"--url", peer.NPMEverythingHTTP(t, "streamableHttp")},
		"sse":   {"--url", peer.NPMEverythingHTTP(t, "sse")},
	} {
		t.Run(name, func(t *testing.T) {
			s := script.NewShell(t)
			s.Run(0, append([]string{"connection", "open", "c"}, server...)...)
			var callers sync.WaitGroup
			for first := range atOnce {
				callers.Go(func() {
					for i := first; i < commands; i += atOnce {
						file := fmt.Sprintf("file-%d.gz", i)
						s.Ends(s.Start("call", "--connection", "c", "--json", fmt.Sprintf(`gzip-file-as-resource(name: %q, data: "data:,%d")`, file, i)), 0, "/"+file)
					}
				})
			}
			callers.Wait()
			count := func(where ...string) string {
				return s.Run(0, append([]string{"describe", "--jq", `[.resources[].uri | select(endswith(".gz"))] | length`}, where...)...).Out.String()
			}
			if kept, fresh := count("--connection", "c"), count(server...); kept != strconv.Itoa(commands)+"\n" || fresh != "0\n" {
				t.Errorf("the connection has %q files, and a new one %q", kept, fresh)
			}

			// Over HTTP+SSE, the reply is in a stream that began long before the command.
			s.Run(0, "call", "--connection", "c", `echo(message: "kept")`, "--har", "one.har")
			s.Ends(s.Start("call", "--command", "mcpscope mock one.har", `echo(message: "kept")`), 0, "Echo: kept")

			status := s.Connections()[0]
			s.Run(0, "connection", "close", "c")
			if status.ServerPID != 0 && script.Runs(status.ServerPID) || len(s.Connections()) > 0 {
				t.Error("something is left")
			}
			s.Until("the background process has ended", func() bool { return !script.Runs(status.PID) })
		})
	}
}

func TestAnotherVersionIsNamedAndCanBeClosed(t *testing.T) {
	t.Parallel()
	s := script.NewShell(t)
	other := *s
	other.Binary = filepath.Join(t.TempDir(), "mcpscope")
	build := exec.Command("go", "build", "-ldflags", "-s -w -X mcpscope/internal/system/buildinfo.commit=another", "-o", other.Binary, "./cmd/mcpscope")
	build.Dir, build.Env = peer.Root(), append(os.Environ(), "CGO_ENABLED=0") // as peer.Binary, whose compiled packages it then shares
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	other.Run(0, "connection", "open", "c", "--command", "mcpscope demo")
	s.Ends(s.Start("describe", "--connection", "c"), 2, "(another)", "mcpscope connection close c")
	if list := s.Run(0, "connection", "list").Out.String(); !strings.Contains(list, "(another)") {
		t.Error(list)
	}
	s.Run(0, "connection", "close", "c")
}
