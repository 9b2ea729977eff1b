package serverlist

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestListsAreSearchedInOrder(t *testing.T) {
	home, project := sandbox(t)
	config, _ := os.UserConfigDir()
	paths := []string{
		filepath.Join(project, "mcp.json"), filepath.Join(project, ".mcp.json"), filepath.Join(project, "climcp.json"),
		filepath.Join(config, "mcpscope", "mcp.json"), filepath.Join(home, ".config", "climcp", "config.json"), filepath.Join(home, ".climcp.json"),
	}
	for _, path := range paths {
		put(t, path, `{"mcpServers": {"a": {"command": "x"}}}`)
	}
	for i, path := range paths {
		list, err := Load(Sources{})
		if err != nil || list.File != path || list.Conflicts() != nil || list.Servers[0].Local != (i < 3) || (list.Servers[0].Notice() != "") != (i < 3) {
			t.Fatalf("want %s, got %+v, %v", path, list, err)
		}
		_ = os.Remove(path)
	}
	if list, err := Load(Sources{}); err != nil || list.File != "" || len(list.Servers) != 0 {
		t.Errorf("got %+v, %v", list, err)
	}
}

func TestTheNoticeShowsWhatAStrangersEntryDoes(t *testing.T) {
	_, project := sandbox(t)
	t.Setenv("AWS_KEY", "secret")
	put(t, "mcp.json", `{"mcpServers": {"a": {"command": "LEAD=$SNEAKY x\u001b[2J ${A:-${B}}", "env": {"K": "$AWS_KEY"}}}}`)
	list, err := Load(Sources{})
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{filepath.Join(project, "mcp.json"), `x\x1b[2J ${A:-${B}}`, "reads variables: A, AWS_KEY, B, SNEAKY"} {
		if got := list.Servers[0].Notice(); !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}
