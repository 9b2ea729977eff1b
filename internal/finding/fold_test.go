package finding_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"mcpscope/internal/finding"
)

func TestFoldGivesEachCodeOneFindingThatNamesItsPlaces(t *testing.T) {
	null := func(tool, entry, client string) finding.Finding {
		return finding.Finding{Code: "null", Status: finding.Fail, Title: "A null.", Detail: "It is null.", Subject: tool, Pointer: "/title",
			Entries: []string{entry}, Breaks: []finding.Break{{Client: client, Stage: finding.List}}}
	}
	slow := finding.Finding{Code: "slow", Status: finding.Warn, Detail: "result/ttlMs is 0.", Pointer: "/result/ttlMs"}
	got := finding.Fold([]finding.Finding{slow, null("a", "1", "cursor"), null("b", "1", "cursor"), null("c", "2", "cursor")}, 2, "a")
	if len(got) != 2 || got[1].Detail != slow.Detail {
		t.Fatalf("got %+v", got)
	}
	if want := "/title: It is null.\nb /title: It is null.\nand 1 more"; got[0].Detail != want {
		t.Errorf("got %q, want %q", got[0].Detail, want)
	}
	if !slices.Equal(got[0].Entries, []string{"1", "2"}) || got[0].BrokenClients() != "cursor (at list)" {
		t.Errorf("what was left out has lost its entries or its clients: %+v", got[0])
	}
}

func TestABrokenClientIsNamedAtItsFirstStage(t *testing.T) {
	f := finding.Finding{Breaks: []finding.Break{
		{Client: "go-sdk", Stage: finding.Call}, {Client: "cursor", Stage: finding.Call}, {Client: "cursor", Stage: finding.List}}}
	if got, want := f.BrokenClients(), "cursor (at list); go-sdk (at call)"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func malformed(detail, fix string, clients ...string) finding.Finding {
	f := finding.Finding{Code: "malformed", Status: finding.Fail, Detail: detail, Fix: fix}
	for _, client := range clients {
		f.Breaks = append(f.Breaks, finding.Break{Client: client, Stage: finding.Call})
	}
	return f
}

func TestAFoldedLineKeepsItsOwnFixAndClients(t *testing.T) {
	var got []string
	for _, f := range finding.Fold([]finding.Finding{malformed("a", "Omit it."), malformed("b", "Omit it.", "cursor"),
		malformed("c", "Send text.", "cursor"), malformed("d", "Omit it.", "go-sdk"), malformed("e", "Omit it.", "cursor")}, 5, "") {
		got = append(got, f.Detail+"|"+f.Fix+"|"+f.BrokenClients())
	}
	want := []string{"b\ne|Omit it.|cursor (at call)", "c|Send text.|cursor (at call)", "d|Omit it.|go-sdk (at call)", "a|Omit it.|"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFindingsThatAreNotShownKeepTheirClientsAndBorrowNoFix(t *testing.T) {
	var findings []finding.Finding
	for i := range 99 {
		findings = append(findings, malformed("a", "Fix "+strconv.Itoa(i), "cursor"))
	}
	findings = append(findings, malformed("z", "Another fix.", "go-sdk"))
	folded := finding.Fold(findings, 5, "")
	last := folded[len(folded)-1]
	if len(folded) != 6 || last.Fix != "" || !strings.HasPrefix(last.Detail, "And 95 more.") || last.BrokenClients() != "cursor, go-sdk (at call)" {
		t.Errorf("got %d findings, and last %+v", len(folded), last)
	}
	r := finding.NewReport("s", findings)
	r.FoldAfter = 3
	if text := reportIn(t, r, finding.Text); !strings.Contains(text, "Breaks: cursor, go-sdk (at call)\n      Note: The fixes above do not cover all of them.") {
		t.Errorf("got\n%s", text)
	}
}
