//go:build e2e && linux

package bench_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"mcpscope/internal/e2e/peer"
)

// buildJudging builds the product, with or without the rules that judge each message.
func buildJudging(b *testing.B, judging bool) string {
	const maker = "return &Inspector{order: newTracker()}"
	folder, source := b.TempDir(), filepath.Join(peer.Root(), "internal", "check", "conformance", "inspector.go")
	text, err := os.ReadFile(source)
	if err != nil || !strings.Contains(string(text), maker) {
		b.Fatalf("%s does not have %q: %v", source, maker, err)
	}
	if !judging {
		text = []byte(strings.Replace(string(text), maker, "return nil", 1))
	}
	changed, overlay, binary := filepath.Join(folder, "inspector.go"), filepath.Join(folder, "overlay.json"), filepath.Join(folder, "mcpscope")
	list, _ := json.Marshal(struct{ Replace map[string]string }{map[string]string{source: changed}})
	for path, content := range map[string][]byte{changed: text, overlay: list} {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			b.Fatal(err)
		}
	}
	build := exec.Command("go", "build", "-trimpath", "-overlay", overlay, "-o", binary, "./cmd/mcpscope")
	build.Dir, build.Env = peer.Root(), append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	return binary
}

func BenchmarkJudging(b *testing.B) {
	const rounds = 51 // the difference is smaller than that between two runs
	t := newTable(b, "Added by judging, medians of 51", "Figure", "Target")
	with, without := buildJudging(b, true), buildJudging(b, false)
	for _, w := range works()[1:] {
		args := w.load.ours(b, prepared(b, w.load))[1:]
		u := runRounds(b, rounds, w.load.leastOutput(), append([]string{with}, args...), append([]string{without}, args...))
		t.under(fmt.Sprintf("%s: %.0f ms, and %.0f without", w.name, u[0].milliseconds, u[1].milliseconds), "%", 100*(u[0].milliseconds/u[1].milliseconds-1), 10)
	}
}
