package stored

import (
	"slices"
	"strings"
	"testing"
)

type finding struct{ Code, Status, Subject, Pointer, Accepted string }

// findings returns those findings of a JSON report that have one of the statuses.
func (f *folder) findings(report string, statuses ...string) []finding {
	f.Helper()
	var r struct{ Findings []finding }
	f.decode(report, &r)
	return slices.DeleteFunc(r.Findings, func(x finding) bool { return !slices.Contains(statuses, x.Status) })
}

// The other side of each diff comes from the old files too, so the demo server is free to change.
func TestDiffReadsAllOfTheOldSnapshot(t *testing.T) {
	f := newFolder(t)
	mock := "mcpscope mock transcript.har --from 127.0.0.1"
	report := f.run(0, "diff", "snapshot.json", "--command", mock, "--protocol", "2026-07-28", "--fail-on", "warnings", "--format", "json")
	same := f.findings(report, "pass")
	if len(same) != 1 || same[0].Code != "contract-unchanged" {
		t.Errorf("the snapshot differs from the server that it was taken of: %v", same)
	}

	f.write("empty.json", `{"version": 1, "tools": [], "resources": [], "resourceTemplates": [], "prompts": []}`)
	var removed []string
	for _, x := range f.findings(f.run(1, "diff", "snapshot.json", "empty.json", "--format", "json"), "fail") {
		removed = append(removed, x.Subject)
	}
	f.contains("the list of removed items", strings.Join(removed, "\n"),
		"burn_logbook", "write_logbook", "lighthouse://station/stamp.png", "lighthouse://harbours/{harbour}", "watch_handover")
}

func TestCheckAcceptsTheFaultsOfTheOldBaseline(t *testing.T) {
	f := newFolder(t)
	origin := f.serve(f.proxyToDemo(breakTools))
	check := []string{"check", "--url", origin + "/mcp", "--protocol", "2026-07-28", "--format", "json"}
	f.run(1, check...)
	today := f.findings(f.run(0, append(check, "--baseline", "baseline.json")...), "warn", "fail")
	known := f.findings(f.read("baseline.json"), "warn", "fail")
	if len(known) != 2 {
		t.Fatalf("the baseline has %d faults, want 2", len(known))
	}
	for _, fault := range known {
		fault.Accepted = "baseline"
		if !slices.Contains(today, fault) {
			t.Errorf("the report lacks %v; it has %v", fault, today)
		}
	}
}

func TestOldHARImportsWithEveryMessage(t *testing.T) {
	c := newFolder(t).openConsole()
	connection := strings.TrimPrefix(c.post("/recordings", c.read("transcript.har")), "/c/")
	var old, today struct{ Entries []map[string]any }
	c.decode(corrected(c.read("transcript.json")), &old)
	c.decode(c.get("/transcript.json?connection="+connection), &today)
	if len(today.Entries) != len(old.Entries) {
		t.Fatalf("%d entries were imported, want %d", len(today.Entries), len(old.Entries))
	}
	for i, e := range old.Entries {
		// An import gives an entry new ids, and notes the old ones under "extra".
		for _, key := range []string{"id", "source", "connection", "call", "extra"} {
			delete(e, key)
		}
		c.keeps(e["started"].(string), e, today.Entries[i])
	}
}

func TestOldHARsReplayAgainstTheirMocks(t *testing.T) {
	for _, test := range []struct {
		file, from string
		tools      []string
	}{
		{"transcript.har", "mcpscope demo", []string{"echo", "radio_mainland", "start_generator", "find_charts", "polish_lens"}},
		{"transcript.har", "127.0.0.1", []string{"echo", "sign_guestbook", "tide_table", "postcard", "echo"}},
		{"saved.har", "mcpscope demo", []string{"echo", "find_charts"}},
	} {
		t.Run(test.file+" "+test.from, func(t *testing.T) {
			f := newFolder(t)
			mock := "mcpscope mock " + test.file + " --from '" + test.from + "'"
			report := f.run(0, "replay", test.file, "--from", test.from, "--command", mock, "--yes", "--format", "json")
			var tools []string
			for _, x := range f.findings(report, "pass") {
				if x.Subject != "" {
					tools = append(tools, x.Subject)
				}
			}
			if !slices.Equal(tools, test.tools) {
				t.Errorf("the tools with the same reply are %v, want %v", tools, test.tools)
			}
		})
	}
}

func TestMockOfTheOldHARGivesTheRecordedResult(t *testing.T) {
	f := newFolder(t)
	result := f.run(0, "call", "--command", "mcpscope mock transcript.har --from 127.0.0.1", "--protocol", "2026-07-28",
		"--tool", "sign_guestbook", "--answer", `elicitation/create={"action":"accept","content":{"name":"Guest 41"}}`)
	f.contains("the result", result, "Guest 41!")
}
