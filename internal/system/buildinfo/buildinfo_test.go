package buildinfo

import "testing"

func TestCommitIsTheOneThatTheLinkerSet(t *testing.T) {
	// Go records no commit in a test binary.
	if Commit() != "unknown" {
		t.Errorf("without one: %q", Commit())
	}
	commit = "0123456789ab"
	defer func() { commit = "" }()
	if Commit() != "0123456789ab" {
		t.Errorf("with one: %q", Commit())
	}
}
