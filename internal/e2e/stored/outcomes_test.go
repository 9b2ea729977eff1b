package stored

import (
	"cmp"
	"slices"
	"strings"
	"testing"
)

// outcomesOfVersion2 is what became of the calls in testdata/99af18d. That release stored all but the three
// marked ones as "ok".
const outcomesOfVersion2 = `stdio tide_table: invalid-result
stdio postcard: ok
sse works: ok
sse fails: tool-error
sse rejects: rpc-error
sse typed: invalid-result
http works: ok
http resumed: ok (was failed)
http forbidden: not-authorized (was http-error)
http silent: no-reply
sse fails: tool-error
sse typed: invalid-result
http notifications/initialized: ok (was cancelled)
`

// outcomes describes the calls of today's export, and the entry that the browser's file had.
func (f *folder) outcomes(today string) string {
	f.Helper()
	old, entries := f.entriesOf(f.read("transcript.json")), f.entriesOf(today)
	if len(entries) != len(old) {
		f.Fatalf("the export has %d entries, want %d", len(entries), len(old))
	}
	var text strings.Builder
	for i, e := range entries {
		if e.Method != "tools/call" && old[i].Source != "import" {
			if e.Outcome != old[i].Outcome {
				f.Errorf("%+v was %s", e, old[i].Outcome)
			}
			continue
		}
		text.WriteString(e.Transport + " " + cmp.Or(e.Name, e.Method) + ": " + e.Outcome)
		if old[i].Outcome != "ok" {
			text.WriteString(" (was " + old[i].Outcome + ")")
		}
		text.WriteString("\n")
	}
	return text.String()
}

func TestADatabaseOfVersion2GetsItsRightOutcomes(t *testing.T) {
	c := newFolderOf(t, "99af18d").openOldSession()
	export := c.get("/transcript.json")
	if got := c.outcomes(export); got != outcomesOfVersion2 {
		t.Errorf("got\n%swant\n%s", got, outcomesOfVersion2)
	}
	for filter, want := range map[string]int{"invalid-result": 3, "tool-error": 2, "not-authorized": 1, "no-reply": 1, "failed": 0, "cancelled": 0} {
		if got := c.entriesOf(c.get("/transcript.json?outcome=" + filter)); len(got) != want {
			t.Errorf("the filter %s selects %+v, want %d entries", filter, got, want)
		}
	}
	verdicts := map[string]string{"ok": "Result", "tool-error": "Tool error (isError)", "rpc-error": "JSON-RPC error",
		"invalid-result": "Invalid result", "not-authorized": "Not authorized", "no-reply": "No reply"}
	for _, e := range c.entriesOf(export) {
		if e.Method == "tools/call" {
			c.shows("/c/"+e.Connection+"/calls/"+cmp.Or(e.Call, e.ID), ">"+verdicts[e.Outcome]+"</span>")
		}
	}
}

func TestADatabaseOfVersion2KeepsAllButItsWrongOutcomes(t *testing.T) {
	c := newFolderOf(t, "99af18d").openOldSession()
	var old, today struct{ Entries []map[string]any }
	c.decode(c.read("transcript.json"), &old)
	c.decode(c.get("/transcript.json"), &today)
	for i, e := range old.Entries {
		delete(e, "outcome")
		if e["source"] == "import" {
			delete(e, "failure")
		}
		c.keeps(e["id"].(string), e, today.Entries[i])
	}
	c.keepsEntries("saved.har", c.read("saved.har"), c.get("/saved.har"))
}

func TestAHAROfVersion2GetsItsRightOutcomes(t *testing.T) {
	c := newFolderOf(t, "99af18d").openConsole()
	connection := strings.TrimPrefix(c.post("/recordings", c.read("transcript.har")), "/c/")
	got := slices.Collect(strings.Lines(c.outcomes(c.get("/transcript.json?connection=" + connection))))
	if want := slices.Collect(strings.Lines(outcomesOfVersion2)); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
