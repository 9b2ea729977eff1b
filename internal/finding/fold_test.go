package finding_test

import (
	"slices"
	"testing"

	"mcpscope/internal/finding"
)

func TestFoldGivesEachCodeOneFindingThatNamesItsPlaces(t *testing.T) {
	null := func(tool, entry, client string) finding.Finding {
		return finding.Finding{Code: "null", Status: finding.Fail, Title: "A null.", Detail: "It is null.", Subject: tool, Pointer: "/title",
			Entries: []string{entry}, Breaks: []finding.Break{{Client: client, Stage: finding.List}}}
	}
	slow := finding.Finding{Code: "slow", Status: finding.Warn, Detail: "result/ttlMs is 0.", Pointer: "/result/ttlMs"}
	got := finding.Fold([]finding.Finding{slow, null("a", "1", "cursor"), null("b", "1", "cursor"), null("c", "2", "go-sdk")}, 2, "a")
	if len(got) != 2 || got[1].Detail != slow.Detail {
		t.Fatalf("got %+v", got)
	}
	if want := "/title: It is null.\nb /title: It is null.\nand 1 more"; got[0].Detail != want {
		t.Errorf("got %q, want %q", got[0].Detail, want)
	}
	if !slices.Equal(got[0].Entries, []string{"1", "2"}) || got[0].BrokenClients() != "cursor, go-sdk (at list)" {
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
