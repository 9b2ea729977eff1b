package compat

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"mcpscope/internal/e2e/peer"
)

func TestReleasedActionInputsAndOutputsExist(t *testing.T) {
	eachRelease(t, func(t *testing.T, release string) {
		text, err := os.ReadFile(filepath.Join(peer.Root(), ".github", "actions", "check", "action.yml"))
		if err != nil {
			t.Fatal(err)
		}
		var action struct{ Inputs, Outputs map[string]yaml.Node }
		if err := yaml.Unmarshal(text, &action); err != nil {
			t.Fatal(err)
		}
		declared := map[string]map[string]yaml.Node{"input": action.Inputs, "output": action.Outputs}
		for _, line := range readLines(t, release, "action.txt") {
			kind, name, _ := strings.Cut(line, " ")
			if _, ok := declared[kind][name]; !ok {
				t.Errorf("the Action's %s %q is missing", kind, name)
			}
		}
	})
}
