//go:build e2e && linux

package bench_test

import (
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"testing"
	"time"

	"mcpscope/internal/e2e/drive"
	"mcpscope/internal/e2e/peer"
)

// work is one job that both programs can do from the command line.
type work struct {
	name            string
	load            load
	faster, smaller float64 // the targets; 0 is none
}

func works() []work {
	return []work{
		{"One-shot call", load{}, 20, 5},
		{"A 10 MB result", load{resultBytes: 10e6}, 4, 3},
		{"20,000 notifications", load{notifications: 20000}, 10, 0},
		{"Listing 5,000 tools", load{tools: 5000}, 5, 0},
	}
}

func (l load) leastOutput() int { return max(4, l.resultBytes, 200*l.tools) }

func (l load) ours(b *testing.B, address string) []string {
	if l.tools > 0 {
		return []string{ours(b), "describe", "--url", address, "--json"}
	}
	return []string{ours(b), "call", "--url", address, "--tool", "work", "--json"}
}

func (l load) theirs(b *testing.B, address string) []string {
	if l.tools > 0 {
		return peer.NPM(b, "mcp-inspector", "--cli", address, "--method", "tools/list")
	}
	return peer.NPM(b, "mcp-inspector", "--cli", address, "--method", "tools/call", "--tool-name", "work")
}

func BenchmarkBesideTheInspector(b *testing.B) {
	t := newTable(b, "Medians of 7", "mcpscope", "Inspector", "Ratio", "Target")
	var starts, idles [2][]float64
	for range rounds {
		address := peer.FreeAddress(b)
		took, idle := firstPage(b, "http://"+address+"/?token="+drive.Token, nil, ours(b), "serve", "--no-open", "--listen", address, "--token", drive.Token)
		starts[0], idles[0] = append(starts[0], took), append(idles[0], idle)
		address = peer.FreeAddress(b)
		took, idle = firstPage(b, "http://"+address+"/", []string{"CLIENT_PORT=" + port(address), "MCP_AUTO_OPEN_ENABLED=false",
			"MCP_SANDBOX_PORT=" + port(peer.FreeAddress(b)), "MCP_APP_ORIGIN_PORT=" + port(peer.FreeAddress(b))}, peer.NPM(b, "mcp-inspector")...)
		starts[1], idles[1] = append(starts[1], took), append(idles[1], idle)
	}
	t.beside("Start to first page", "ms", median(starts[0]), median(starts[1]), 10)
	t.beside("Idle memory", "MiB", median(idles[0]), median(idles[1]), 4)

	for _, w := range works() {
		address := prepared(b, w.load)
		u := runEach(b, w.load.leastOutput(), w.load.ours(b, address), w.load.theirs(b, address))
		t.beside(w.name, "ms", u[0].milliseconds, u[1].milliseconds, w.faster)
		if w.smaller > 0 {
			t.beside("  its peak memory", "MiB", u[0].mebibytes, u[1].mebibytes, w.smaller)
		}
	}
}

func port(address string) string {
	_, number, _ := net.SplitHostPort(address)
	return number
}

// firstPage starts a console with an empty home, and returns the time until its first page's HTML
// has arrived, and its resident memory a second later.
func firstPage(b *testing.B, address string, env []string, command ...string) (took, idle float64) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env, cmd.Dir = append(append(os.Environ(), isolated(b)...), env...), b.TempDir()
	jar, _ := cookiejar.New(nil)
	client := &http.Client{Jar: jar}
	began := time.Now()
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	defer func() { _ = cmd.Process.Signal(os.Interrupt); _ = cmd.Wait() }()
	for time.Since(began) < time.Minute {
		resp, err := client.Get(address)
		if err != nil {
			time.Sleep(time.Millisecond)
			continue
		}
		_, _ = io.Copy(io.Discard, resp.Body)
		resp.Body.Close()
		took = milliseconds(time.Since(began))
		if resp.StatusCode != http.StatusOK {
			b.Fatalf("%s: %s", address, resp.Status)
		}
		time.Sleep(time.Second)
		return took, memory(cmd.Process.Pid, "VmRSS")
	}
	b.Fatalf("%v served no page", command)
	return 0, 0
}

func BenchmarkTenTimesTheWork(b *testing.B) {
	t := newTable(b, "At ten times the size", "Grows by", "Target")
	for _, w := range works()[1:] {
		large := load{tools: 10 * w.load.tools, resultBytes: 10 * w.load.resultBytes, notifications: 10 * w.load.notifications}
		u := runEach(b, w.load.leastOutput(), w.load.ours(b, prepared(b, w.load)), large.ours(b, prepared(b, large)))
		t.under(w.name+": time", "×", u[1].milliseconds/u[0].milliseconds, 10)
		t.under("  peak memory", "×", u[1].mebibytes/u[0].mebibytes, 10)
	}
}
