package har

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"mcpscope/internal/transcript"
)

func TestStderrIsReadBackAndDamageCostsOnlyIt(t *testing.T) {
	lines := []transcript.StderrLine{{At: -1, Text: "\x1b[31m<é>\x1b[0m"}, {At: time.Hour, Text: "last", Skipped: 9}}
	file := write([]*transcript.Entry{{ID: "a", Transport: transcript.Stdio, Outcome: transcript.OK, Started: time.Now(), Stderr: lines,
		Request: transcript.Request{URL: "server", Body: []byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)}}})
	if entries, summary := read(file); !slices.Equal(entries[0].Stderr, lines) || len(summary.Warnings) > 0 {
		t.Errorf("the lines are %v, with the warnings %q", entries[0].Stderr, summary.Warnings)
	}
	entries, summary := read(bytes.Replace(file, []byte(`"last"`), []byte(`[]`), 1))
	if e := entries[0]; e.Stderr != nil || e.Transport != transcript.Stdio || !strings.Contains(strings.Join(summary.Warnings, ""), "its stderr is damaged") {
		t.Errorf("the entry is on %s with %v, and the warnings are %q", e.Transport, e.Stderr, summary.Warnings)
	}
}
