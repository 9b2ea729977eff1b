//go:build e2e

package doctor_test

import (
	"fmt"
	"net"
	"os/exec"
	"slices"
	"testing"
	"time"

	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/target"
)

// BenchmarkDoctor prints the median time of whole runs. A healthy server may take 2 s, and a fault 15 s.
func BenchmarkDoctor(b *testing.B) {
	binary, python := peer.Binary(b, "mcpscope"), peer.Program(b, "python3")
	_, port, _ := net.SplitHostPort(peer.FreeAddress(b))
	fault := func(name string) []string { return []string{python, testdata("stdio_faults.py"), name} }
	for _, c := range []struct {
		name    string
		command []string
		exit    int
	}{
		{"healthy: the demo", []string{binary, "demo"}, 0},
		{"healthy: the TypeScript SDK's everything server", peer.NPM(b, "mcp-server-everything"), 0},
		{"healthy: a server of the Python SDK", []string{python, testdata("sdk_server.py"), "stdio"}, 0},
		{"a missing variable", fault("needs-variable"), 1},
		{"buffered stdout", fault("no-flush"), 1},
		{"Content-Length framing", fault("content-length"), 1},
		{"a question", fault("asks"), 1},
		{"an HTTP server as stdio", []string{python, testdata("sdk_server.py"), "streamable-http", port}, 1},
		{"stuck after a probe", fault("stuck-after-probe"), 1},
	} {
		var times []time.Duration
		for range 3 {
			cmd, began := exec.Command(binary, "doctor", "--data-dir", b.TempDir(), "--command", target.Join(c.command)), time.Now()
			if out, _ := cmd.Output(); cmd.ProcessState.ExitCode() != c.exit {
				b.Fatalf("%s:\n%s", c.name, out)
			}
			times = append(times, time.Since(began))
		}
		slices.Sort(times)
		fmt.Printf("doctor, %-48s %5.2f s\n", c.name, times[1].Seconds())
	}
}
