package limit_test

import (
	"testing"

	"mcpscope/internal/wire/limit"
)

func TestTextIsCutBetweenCharacters(t *testing.T) {
	for n, want := range []string{"…", "a…", "a…", "a…", "a…", "a😀…", "a😀b"} {
		if got := limit.Text("a😀b", n); got != want {
			t.Errorf("%d bytes: got %q, want %q", n, got, want)
		}
	}
}
