package transcript_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/redact"
)

// countingSink counts how often it is given stderr.
type countingSink struct {
	transcript.Memory
	writes int
}

func (s *countingSink) SetStderr(entry string, lines []transcript.StderrLine) {
	s.writes++
	s.Memory.SetStderr(entry, lines)
}

func stdioRecorder(t *testing.T) (*transcript.StdioRecorder, *countingSink, func(text string, fromServer bool)) {
	kept := &countingSink{}
	lines := &transcript.StdioRecorder{Recorder: transcript.NewRecorder(kept, transcript.RecorderOptions{}), Command: "server"}
	return lines, kept, func(text string, fromServer bool) {
		if _, err := lines.Record(t.Context(), transcript.Line{Text: []byte(`{"jsonrpc":"2.0",` + text + `}`), At: time.Now(), FromServer: fromServer}); err != nil {
			t.Fatal(err)
		}
	}
}

func TestStderrGoesWithTheClientsLatestRequestAndAddsNoEntry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lines, kept, record := stdioRecorder(t)
		say := func(text string) {
			lines.AddStderr(time.Now(), text, 0)
			time.Sleep(time.Millisecond)
		}
		say("starting")
		record(`"id":1,"method":"initialize"`, false)
		record(`"id":1,"result":{}`, true)
		record(`"method":"notifications/initialized"`, false)
		say("ready")
		record(`"id":2,"method":"tools/call"`, false)
		record(`"id":1,"method":"ping"`, true)
		say("working")
		record(`"id":2,"result":{}`, true)
		say("done")

		var got []string
		for _, e := range kept.Entries() {
			got = append(got, fmt.Sprint(e.Method, e.Stderr))
		}
		want := "initialize[{-1ms starting 0} {0s ready 0}] notifications/initialized[] tools/call[{0s working 0} {1ms done 0}] ping[]"
		if strings.Join(got, " ") != want {
			t.Errorf("got  %s\nwant %s", strings.Join(got, " "), want)
		}
	})
}

func TestAFloodOfStderrKeepsItsEndsAndIsCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lines, kept, record := stdioRecorder(t)
		const each = 50_000
		flood := func(when string) {
			for i := range each {
				lines.AddStderr(time.Now(), fmt.Sprint(when, " ", i), 0)
			}
			time.Sleep(time.Second)
			synctest.Wait()
		}
		record(`"id":1,"method":"tools/call"`, false)
		flood("during")
		record(`"id":1,"result":{}`, true)
		time.Sleep(time.Second)
		flood("after")

		stderr, total, texts := kept.Entries()[0].Stderr, 0, map[string]bool{}
		for _, l := range stderr {
			total, texts[l.Text] = total+1+l.Skipped, true
		}
		if size := transcript.StderrBytes(stderr); total != 2*each || size > 256<<10 || kept.writes > 300 {
			t.Errorf("%d lines are accounted for, in %d bytes, after %d writes", total, size, kept.writes)
		}
		for _, text := range []string{"during 0", "during 49999", "after 0", "after 49999"} {
			if !texts[text] {
				t.Errorf("%q was not kept", text)
			}
		}
	})
}

func TestTheStderrOfAFileIsBoundedAndMasked(t *testing.T) {
	e := &transcript.Entry{Transport: transcript.Stdio}
	for range 1000 {
		e.Stderr = append(e.Stderr, transcript.StderrLine{Text: "api_key=Zx81hunter2hunter2 \xff" + strings.Repeat("long ", 2000), Skipped: -5})
	}
	e.Mask(&redact.Secrets{})
	first := e.Stderr[0]
	if size := transcript.StderrBytes(e.Stderr); size > 256<<10 || first.Skipped != 0 || !strings.HasPrefix(first.Text, "api_key=*** \uFFFDlong") {
		t.Errorf("%d bytes are kept, and the first line is %.40q after %d", size, first.Text, first.Skipped)
	}
}

func TestColoursDoNotHideASecretFromMasking(t *testing.T) {
	known := &redact.Secrets{}
	known.Add("open-sesame-42")
	for line, want := range map[string]string{
		"\x1b[31mfailed\x1b[0m with open-sesame-42":            "\x1b[31mfailed\x1b[0m with ***",
		"open-sesame-\x1b[36m42\x1b[0m":                        "***",
		"\x1b[33mapi_key\x1b[0m=\x1b[35mZx81hunter2abc\x1b[0m": "api_key=***",
	} {
		if got := transcript.MaskOutput(line, known); got != want {
			t.Errorf("%q became %q, want %q", line, got, want)
		}
	}
}

func TestLineBeforeAnyEntryNamesTheEntryThatWillHoldIt(t *testing.T) {
	lines, kept, record := stdioRecorder(t)
	named := lines.AddStderr(time.Now(), "starting", 0)
	record(`"id":1,"method":"initialize"`, false)
	record(`"id":2,"method":"ping"`, false)
	entries := kept.Entries()
	if entries[0].ID != named || len(entries[0].Stderr) != 1 || entries[1].ID == named {
		t.Errorf("the line named %s; the entries are %+v", named, entries)
	}
}
