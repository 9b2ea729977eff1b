package store

import (
	"slices"
	"strings"
	"testing"
	"time"

	"mcpscope/internal/transcript"
)

func onStdio(e *transcript.Entry) { e.Transport = transcript.Stdio }

func TestStderrOutlastsAPutAndCountsInTheSize(t *testing.T) {
	s := openAt(t, tempPath(t), Options{})
	size := func() (n int) {
		check(t, s.Flush(t.Context()))
		check(t, s.get(t.Context(), "SELECT sum(size) FROM entries", nil, &n))
		return n
	}
	record(t, s, call("a", onStdio))
	bare := size()
	lines := []transcript.StderrLine{{At: -time.Second, Text: "Needle"}, {}, {At: time.Hour, Text: strings.Repeat("x ", 1000), Skipped: 7}}
	s.SetStderr("a", lines[:1])
	size()
	s.SetStderr("a", lines)
	with := size()
	record(t, s, call("a", onStdio))
	if got := must(s.Entry(t.Context(), Scope{Owner: "ann"}, "a")).Stderr; !slices.Equal(got, lines) || size() != with || with-bare < 2000 || with-bare > 2100 {
		t.Errorf("the size went from %d to %d and %d, and the lines are %.100v", bare, with, size(), got)
	}
	wantIDs(t, s, Filter{Owner: "ann", Query: "needle"}, "a")
	wantIDs(t, s, Filter{Owner: "ann", Query: "needle", HideProcesses: true}, "")
}

func TestLaterStderrDoesNotBringBackAClearedEntry(t *testing.T) {
	s := openAt(t, tempPath(t), Options{})
	lines := &transcript.StdioRecorder{Recorder: transcript.NewRecorder(s, transcript.RecorderOptions{Owner: "ann"}), Command: "server"}
	say := func(text string) {
		lines.AddStderr(time.Now(), text, 0)
		lines.SetProcess(transcript.Process{Stderr: []string{text}})
		check(t, s.Flush(t.Context()))
	}
	id := lines.Single(t.Context(), transcript.Line{Text: []byte("{}")}, transcript.End{})
	say("before")
	wantIDs(t, s, Filter{Owner: "ann", Query: "before"}, id)
	must(s.Clear(t.Context(), Filter{Owner: "ann"}))
	say("after")
	wantIDs(t, s, Filter{Owner: "ann"}, "")
}
