package transcript_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/redact"
)

func TestProcessIsKeptOnTheFirstEntryMaskedAndBounded(t *testing.T) {
	var kept transcript.Memory
	secrets := &redact.Secrets{}
	secrets.Add("hunter2hunter2")
	lines := &transcript.StdioRecorder{Recorder: transcript.NewRecorder(&kept, transcript.RecorderOptions{Secrets: secrets}), Command: "server"}
	p := transcript.Process{Dir: "/srv"}
	if lines.SetProcess(p) {
		t.Error("it was recorded before any entry")
	}
	for _, text := range []string{`{"jsonrpc":"2.0","id":1,"method":"ping"}`, `{"jsonrpc":"2.0","method":"notifications/initialized"}`} {
		_, _ = lines.Record(t.Context(), transcript.Line{Text: []byte(text)})
	}
	if early, _ := kept.Entries()[0].Process(); early.Dir != "/srv" {
		t.Errorf("the first entry has %+v", early)
	}
	for i := range 1000 {
		p.AddStderr(fmt.Sprint("line ", i, " hunter2hunter2 ", strings.Repeat("x", 5000)))
	}
	p.Exit = &transcript.Exit{Code: 3}
	lines.SetProcess(p)

	entries := kept.Entries()
	got, id, _ := transcript.ProcessOf(entries)
	if id != entries[0].ID || got.Exit.Code != 3 || len(got.Stderr)+got.SkippedLines != 1000 || len(entries[0].Extra) > 256<<10 {
		t.Errorf("entry %s has %d bytes: exit %v, %d lines, %d skipped", id, len(entries[0].Extra), got.Exit, len(got.Stderr), got.SkippedLines)
	}
	if text := got.StderrText(); !strings.HasPrefix(text, "line 0 ") || !strings.Contains(text, "line 999 ") || !strings.Contains(text, "800 more lines") {
		t.Errorf("the start, the end or the note is missing")
	}
	if bytes.Contains(entries[0].Extra, []byte("hunter2")) {
		t.Error("a secret is not masked")
	}
}

func TestNewProcessFollowsThePathLinksAndTheShebang(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("there are no #! lines")
	}
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	for name, text := range map[string]string{"cli.js": "#!/usr/bin/env -S node --quiet\n", "node": "binary"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("cli.js", filepath.Join(dir, "npx")); err != nil {
		t.Fatal(err)
	}
	p := transcript.NewProcess("npx", dir, []string{"TOKEN=value", "PATH=" + dir})
	if p.Program != dir+"/npx" || p.RealProgram != dir+"/cli.js" || p.Interpreter != dir+"/node" || !slices.Equal(p.Variables, []string{"PATH", "TOKEN"}) {
		t.Errorf("got %+v", p)
	}
}
