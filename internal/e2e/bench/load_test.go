//go:build e2e && linux

package bench_test

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	loadtest "mcpscope/internal/check/load"
	"mcpscope/internal/e2e/peer"
)

const loadWorkers = "32"

func loadCommand(b *testing.B, address string, flags ...string) []string {
	return append([]string{ours(b), "load", "--url", address, "--tool", "work", "--yes", "--json"}, flags...)
}

// outputOf runs a command with an empty home, and reads the JSON that it prints.
func outputOf(b *testing.B, into any, command ...string) {
	var stderr strings.Builder
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env, cmd.Dir, cmd.Stderr = append(os.Environ(), isolated(b)...), b.TempDir(), &stderr
	out, err := cmd.Output()
	if err == nil && into != nil {
		err = json.Unmarshal(out, into)
	}
	if err != nil {
		b.Fatalf("%v: %v\n%.2000s\n%.2000s", command, err, stderr.String(), out)
	}
}

// vegetaRate posts the request of a sample as quickly as vegeta can, and returns its successes a second.
func vegetaRate(b *testing.B, address, duration string, sample loadtest.Sample) float64 {
	vegeta, folder := filepath.Join(peer.Root(), "bin", "tools", "vegeta-v12.13.0", "vegeta"), b.TempDir()
	body, targets, results := filepath.Join(folder, "body"), filepath.Join(folder, "targets"), filepath.Join(folder, "results")
	target := "POST " + address + "\n"
	for _, f := range sample.RequestHeader {
		if f.Name != "Host" && f.Name != "Content-Length" {
			target += f.Name + ": " + f.Value + "\n"
		}
	}
	for path, text := range map[string]string{body: sample.Request, targets: target} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	outputOf(b, nil, vegeta, "attack", "-targets", targets, "-body", body, "-output", results,
		"-duration", duration, "-rate", "0", "-workers", loadWorkers, "-max-workers", loadWorkers)
	var report struct{ Throughput, Success float64 }
	outputOf(b, &report, vegeta, "report", "-type", "json", results)
	if report.Success < 1 {
		b.Fatalf("only %g of vegeta's requests succeeded", report.Success)
	}
	return report.Throughput
}

func BenchmarkLoadRate(b *testing.B) {
	const rounds, duration = 5, "1500ms"
	address := prepared(b, load{tools: 1})
	var our, their []float64
	for range rounds {
		var f loadtest.Figures
		outputOf(b, &f, loadCommand(b, address, "--duration", duration, "--concurrency", loadWorkers)...)
		our, their = append(our, f.Throughput), append(their, vegetaRate(b, address, duration, f.Samples[0]))
	}
	ratio := median(our) / median(their)
	t := newTable(b, "Load, medians of 5", "mcpscope", "vegeta", "Ratio", "Target")
	fmt.Fprintf(t, "Calls a second\t%.0f\t%.0f\t%.2f\t0.8 %s\n", median(our), median(their), ratio, verdict(ratio >= 0.8))
}

func BenchmarkLoadMemory(b *testing.B) {
	const calls = 1_000_000
	report := filepath.Join(b.TempDir(), "report.json")
	command := loadCommand(b, prepared(b, load{tools: 1}), "--requests", strconv.Itoa(calls), "--concurrency", loadWorkers, "--output", report)
	used := runRounds(b, 1, 1, command)[0]
	var f loadtest.Figures
	text, _ := os.ReadFile(report)
	if err := json.Unmarshal(text, &f); err != nil || f.OK != calls {
		b.Fatalf("%d calls succeeded: %v", f.OK, err)
	}
	newTable(b, "Load", "Figure", "Target").under(fmt.Sprintf("Peak memory of a million calls, in %.0f s", f.Seconds), "MiB", used.mebibytes, 64)
}

// stallingServer delays each call by a known time, and answers none during one stall. It notes when each call came
// and when it was answered.
type stallingServer struct {
	mu       sync.Mutex
	first    time.Time
	answered []time.Duration // by order of arrival, since the first call
}

const (
	stallFrom, stallUntil = 2 * time.Second, 2500 * time.Millisecond
	stallRate             = 100
)

func (s *stallingServer) delay() {
	s.mu.Lock()
	index, now := len(s.answered), time.Now()
	s.answered = append(s.answered, 0)
	if index == 0 {
		s.first = now
	}
	first := s.first
	s.mu.Unlock()
	time.Sleep(time.Duration(60+index%5*10) * time.Millisecond)
	if since := time.Since(first); since >= stallFrom {
		time.Sleep(stallUntil - since)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answered[index] = time.Since(first)
}

// percentile returns the true latency in milliseconds: from when a call should have come until it was answered.
func (s *stallingServer) percentile(percent float64) float64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	var latencies []float64
	for index, at := range s.answered {
		latencies = append(latencies, milliseconds(at-time.Duration(index)*time.Second/stallRate))
	}
	slices.Sort(latencies)
	return latencies[int(math.Ceil(percent/100*float64(len(latencies))))-1]
}

func BenchmarkLoadPercentiles(b *testing.B) {
	t := newTable(b, "Load with one stall", "Reported", "True", "Difference", "Target")
	behind, _ := url.Parse(prepared(b, load{tools: 1}))
	for _, concurrency := range []string{"4000", "16"} {
		server, proxy := &stallingServer{}, httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: behind.Host})
		proxy.ModifyResponse = func(resp *http.Response) error {
			body, err := io.ReadAll(resp.Body)
			resp.Body.Close()
			resp.Body = io.NopCloser(strings.NewReader(string(body)))
			if strings.Contains(string(body), `"content"`) {
				server.delay()
			}
			return err
		}
		front := httptest.NewServer(proxy)
		var f loadtest.Figures
		outputOf(b, &f, loadCommand(b, front.URL+behind.Path, "--rate", strconv.Itoa(stallRate), "--duration", "4s", "--concurrency", concurrency)...)
		front.Close()
		for i, reported := range []loadtest.Millis{f.Latency.P50, f.Latency.P90, f.Latency.P99, f.Latency.Max} {
			percent := []float64{50, 90, 99, 100}[i]
			truth := server.percentile(percent)
			off := 100 * math.Abs(float64(reported)/truth-1)
			fmt.Fprintf(t, "p%g, at most %s at a time\t%.1f ms\t%.1f ms\t%.1f%%\t5%% %s\n", percent, concurrency, float64(reported), truth, off, verdict(off <= 5))
		}
	}
}
