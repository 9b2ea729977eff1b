//go:build e2e && linux

// Package bench_test is "make bench": it measures the built binary beside the official Inspector,
// and prints each figure with its target.
package bench_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"mcpscope/internal/e2e/peer"
)

const rounds = 7

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func mebibytes(n int64) float64 { return float64(n) / (1 << 20) }

// timed returns the median time of n runs, in milliseconds.
func timed(n int, run func()) float64 {
	var times []float64
	for range n {
		began := time.Now()
		run()
		times = append(times, milliseconds(time.Since(began)))
	}
	return median(times)
}

// table prints aligned rows when the benchmark ends.
type table struct{ *tabwriter.Writer }

func newTable(b *testing.B, columns ...string) table {
	t := table{tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)}
	fmt.Fprintln(t, "\n"+strings.Join(columns, "\t")+"\t")
	b.Cleanup(func() { t.Flush(); fmt.Println() })
	return t
}

func verdict(met bool) string { return map[bool]string{true: "met", false: "MISSED"}[met] }

// beside prints two figures, where ours is to be smaller by a factor.
func (t table) beside(work, unit string, ours, theirs, factor float64) {
	fmt.Fprintf(t, "%s\t%.1f %s\t%.1f %s\t%.1f×\t%g× %s\n", work, ours, unit, theirs, unit, theirs/ours, factor, verdict(theirs/ours >= factor))
}

// under prints a figure that is to stay under a bound.
func (t table) under(work, unit string, value, bound float64) {
	fmt.Fprintf(t, "%s\t%.1f %s\t%g %s %s\n", work, value, unit, bound, unit, verdict(value <= bound))
}

func ours(b *testing.B) string { return peer.Binary(b, "mcpscope") }

// isolated returns variables that give a program an empty home.
func isolated(b *testing.B) []string {
	home := b.TempDir()
	return []string{"HOME=" + home, "XDG_CONFIG_HOME=" + home, "XDG_DATA_HOME=" + home, "XDG_STATE_HOME=" + home,
		"MCP_INSPECTOR_SECRET_STORE=memory"} // or the Inspector would use the keychain of the machine
}

// usage is the medians of a command's runs.
type usage struct{ milliseconds, mebibytes float64 }

// buildMeasure returns the path of the command that measures another.
func buildMeasure(b *testing.B) string {
	measure := filepath.Join(peer.Root(), "bin", "test", "measure")
	if out, err := exec.Command("go", "build", "-tags", "e2e", "-o", measure, "./measure").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	return measure
}

// runEach runs the commands in turn, round after round, so that a busy moment hits all alike. Each
// must write at least the given number of bytes, which shows that it did the work.
func runEach(b *testing.B, leastOutput int, commands ...[]string) []usage {
	return runRounds(b, rounds, leastOutput, commands...)
}

func runRounds(b *testing.B, rounds, leastOutput int, commands ...[]string) []usage {
	measure := buildMeasure(b)
	times, peaks := make([][]float64, len(commands)), make([][]float64, len(commands))
	env := append(append(os.Environ(), isolated(b)...), "MCPSCOPE_LIMITS_MESSAGE_BYTES=256MiB")
	for range rounds {
		for i, command := range commands {
			var stderr strings.Builder
			cmd := exec.Command(measure, command...)
			cmd.Env, cmd.Dir, cmd.Stderr = env, b.TempDir(), &stderr
			out, err := cmd.Output()
			var nanoseconds, peak, written int64
			_, _ = fmt.Sscan(string(out), &nanoseconds, &peak, &written)
			if err != nil || written < int64(leastOutput) {
				b.Fatalf("%v wrote %d bytes: %v\n%.2000s", command, written, err, stderr.String())
			}
			times[i], peaks[i] = append(times[i], milliseconds(time.Duration(nanoseconds))), append(peaks[i], mebibytes(peak))
		}
	}
	usages := make([]usage, len(commands))
	for i := range usages {
		usages[i] = usage{median(times[i]), median(peaks[i])}
	}
	return usages
}

// ownMemory returns a figure of /proc/PID/status, such as VmRSS, in MiB.
func ownMemory(pid int, field string) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), field+":")
	var kibibytes int64
	_, _ = fmt.Sscan(rest, &kibibytes)
	return mebibytes(kibibytes << 10)
}

// memory is ownMemory summed over a process and its children.
func memory(pid int, field string) float64 {
	total := ownMemory(pid, field)
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/children", pid, pid))
	for _, child := range strings.Fields(string(children)) {
		_, _ = fmt.Sscan(child, &pid)
		total += memory(pid, field)
	}
	return total
}

// fetch makes a request, and returns the size of its body.
func fetch(b *testing.B, status int, do func() (*http.Response, error)) int64 {
	resp, err := do()
	if err != nil {
		b.Fatal(err)
	}
	defer resp.Body.Close()
	size, err := io.Copy(io.Discard, resp.Body)
	if err != nil || resp.StatusCode != status {
		b.Fatalf("%s: %s, %v", resp.Request.URL, resp.Status, err)
	}
	return size
}
