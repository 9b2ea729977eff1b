//go:build e2e && linux

package bench_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"mcpscope/internal/target"
)

// BenchmarkTestFile gives each test expressions of its own, so that none is compiled once for many.
func BenchmarkTestFile(b *testing.B) {
	t := newTable(b, "A file of 1,000 tests, medians of 7", "Figure", "Target")
	text := []byte("version: 1\ntests:\n")
	for i := range 1000 {
		text = fmt.Appendf(text, "  - name: test %d\n    call: echo\n    arguments: {message: m%[1]d}\n    expect:\n      - .content[0].text == \"m%[1]d\"\n"+
			"    capture:\n      text%[1]d: .content[0].text + \"%[1]d\"\n", i)
	}
	file := filepath.Join(b.TempDir(), "tests.yaml")
	if err := os.WriteFile(file, text, 0o600); err != nil {
		b.Fatal(err)
	}
	u := runEach(b, 1000*len("PASS"), []string{ours(b), "test", file, "--command", target.Join([]string{ours(b), "demo"})})
	t.under("Each calls the demo over stdio, with an expectation and a capture", "ms", u[0].milliseconds, 2000)
}
