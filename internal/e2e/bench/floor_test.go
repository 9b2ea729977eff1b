//go:build e2e && linux

package bench_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/target"
)

// buildLikeOurs builds a package of the module in dir with the flags of "make build".
func buildLikeOurs(b *testing.B, dir, pkg string) string {
	binary := filepath.Join(b.TempDir(), filepath.Base(pkg))
	build := exec.Command("go", "build", "-tags", "e2e", "-trimpath", "-ldflags", "-s -w", "-o", binary, pkg)
	build.Dir, build.Env = dir, append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	return binary
}

// overConnection opens a lasting connection, and returns the command that calls a tool over it.
func overConnection(b *testing.B, tool, arguments string, server ...string) []string {
	data := b.TempDir()
	run := func(args ...string) {
		cmd := exec.Command(ours(b), append(args, "--data-dir", data)...)
		cmd.Env, cmd.Dir = append(os.Environ(), isolated(b)...), data
		if out, err := cmd.CombinedOutput(); err != nil {
			b.Fatalf("%v: %s", err, out)
		}
	}
	run(append([]string{"connection", "open", "bench"}, server...)...)
	b.Cleanup(func() {
		if out, err := exec.Command(ours(b), "connection", "close", "bench", "--data-dir", data).CombinedOutput(); err != nil {
			b.Errorf("%v: %s", err, out)
		}
	})
	return []string{ours(b), "call", "--connection", "bench", "--data-dir", data, "--tool", tool, "--args", arguments, "--json"}
}

func BenchmarkBesideTheFloor(b *testing.B) {
	const rounds = 201 // each takes a few milliseconds, which the host's load moves by much
	address := prepared(b, load{})
	memory := target.Join(peer.NPM(b, "mcp-server-memory"))
	u := runRounds(b, rounds, 4,
		[]string{buildLikeOurs(b, ".", "./floor"), address, "work"},
		load{}.ours(b, address),
		overConnection(b, "work", "{}", "--url", address),
		overConnection(b, "read_graph", "{}", "--command", memory, "-e", "MEMORY_FILE_PATH="+filepath.Join(b.TempDir(), "graph")))
	t := newTable(b, fmt.Sprint("Beside the floor, medians of ", rounds), "Time", "Peak memory", "Ratio", "Target")
	fmt.Fprintf(t, "A minimal Go client\t%.1f ms\t%.1f MiB\t\t\n", u[0].milliseconds, u[0].mebibytes)
	for i, work := range []string{"One-shot call", "The same over --connection", "Over --connection, to server-memory on stdio"} {
		t.under(fmt.Sprintf("%s\t%.1f ms\t%.1f MiB", work, u[i+1].milliseconds, u[i+1].mebibytes), "×", u[i+1].milliseconds/u[0].milliseconds, 1.5)
	}
}

// firstRelease is the commit that the flood is compared with.
const firstRelease = "279c191"

func BenchmarkBesideTheFirstRelease(b *testing.B) {
	const rounds = 51
	source := b.TempDir()
	export := exec.Command("bash", "-o", "pipefail", "-c", `git archive "$0" | tar -x -C "$1"`, firstRelease, source)
	export.Dir = peer.Root()
	if out, err := export.CombinedOutput(); err != nil {
		b.Skipf("this checkout does not have the commit %s: %s", firstRelease, out)
	}
	flood := load{notifications: 20000}
	now := flood.ours(b, prepared(b, flood))
	u := runRounds(b, rounds, 4, now, append([]string{buildLikeOurs(b, source, "./cmd/mcpscope")}, now[1:]...))
	t := newTable(b, fmt.Sprint("Medians of ", rounds), "Now", "First release", "Ratio", "Target")
	t.beside("20,000 notifications", "ms", u[0].milliseconds, u[1].milliseconds, 1.5)
}
