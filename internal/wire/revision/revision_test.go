package revision_test

import (
	"slices"
	"strings"
	"testing"

	"mcpscope/internal/wire/revision"
)

func TestRevisionsAreListedOldestFirst(t *testing.T) {
	if names := revision.Names(); !slices.IsSorted(names) || names[len(names)-1] != revision.Latest().Name {
		t.Errorf("got %v, with the latest %s", names, revision.Latest().Name)
	}
	latest := revision.LatestWithHandshake()
	if latest.Name != revision.V20251125 || !latest.AtLeast(revision.V20251125) || latest.AtLeast(revision.V20260728) {
		t.Errorf("the latest with a handshake is %s", latest.Name)
	}
}

func TestPinTakesAutoOrAKnownRevision(t *testing.T) {
	for choice, want := range map[string]string{"": "", " AUTO ": "", "2025-06-18\n": "2025-06-18"} {
		if got, err := revision.Pin(choice); got != want || err != nil {
			t.Errorf("%q gave %q, %v", choice, got, err)
		}
	}
	_, err := revision.Pin("2025-06-19")
	if err == nil || !strings.Contains(err.Error(), "choose auto, 2024-11-05, ") {
		t.Errorf("an unknown revision gave %v", err)
	}
}

func TestNewestIgnoresOrderAndUnknownRevisions(t *testing.T) {
	got, ok := revision.Newest([]string{"2025-03-26", "2099-01-01", "2025-11-25", "2024-11-05"})
	if !ok || got.Name != "2025-11-25" {
		t.Errorf("got %s, %t", got.Name, ok)
	}
	if _, ok := revision.Newest([]string{"2099-01-01"}); ok {
		t.Error("an unknown revision was chosen")
	}
}

func TestHandshakeFallsBackToTheNearestEarlierRevision(t *testing.T) {
	for named, want := range map[string]string{
		"2025-06-18": "2025-06-18", "2025-07-01": "2025-06-18", "2026-07-28": "2025-11-25", "2020-01-01": "2024-11-05", "": "2024-11-05",
	} {
		if got := revision.ForHandshake(named).Name; got != want {
			t.Errorf("%q gave %s, want %s", named, got, want)
		}
	}
}
