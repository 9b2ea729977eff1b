package watch_test

import (
	"slices"
	"testing"

	"mcpscope/internal/system/watch"
)

func TestAFileThatChangesWithEachStartIsTheServersOwn(t *testing.T) {
	var echo watch.Echo
	var saved, own []string
	both := watch.Change{Files: []string{"server.py", "state.json"}}
	for range 5 {
		saved, own = echo.Split(both, true)
	}
	if !slices.Equal(saved, []string{"server.py"}) || !slices.Equal(own, []string{"state.json"}) {
		t.Errorf("saved %q, own %q", saved, own)
	}
	if saved, _ = echo.Split(both, false); len(saved) != 2 {
		t.Errorf("while the server is idle, only %q count", saved)
	}
}
