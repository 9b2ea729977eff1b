//go:build e2e

// Package terminal runs the shell commands and the REPL against npm's servers.
package terminal

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/e2e/peer/script"
	"mcpscope/internal/target"
)

func TestScriptsAgainstNPMServers(t *testing.T) {
	script.Run(t, "testdata", map[string]string{
		"FILESYSTEM":     target.Join(peer.NPM(t, "mcp-server-filesystem", "files")),
		"EVERYTHING":     target.Join(peer.NPM(t, "mcp-server-everything", "stdio")),
		"EVERYTHING_SSE": peer.NPMEverythingHTTP(t, "sse"),
	})
}

// Each sh block of the manual runs in a stand-in for a clone, and prints what its comments say.
func TestExamplesOfTheManualRun(t *testing.T) {
	clone := t.TempDir()
	for _, name := range []string{".mcp.json", "go.mod"} {
		text, err := os.ReadFile(filepath.Join(peer.Root(), name))
		if err == nil {
			err = os.WriteFile(filepath.Join(clone, name), text, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	// npx finds the pinned server there, and so asks no registry.
	if err := os.Symlink(peer.Modules(t), filepath.Join(clone, "node_modules")); err != nil {
		t.Fatal(err)
	}
	if err := os.Mkdir(filepath.Join(clone, "docs"), 0o700); err != nil {
		t.Fatal(err)
	}
	variables := script.Env(t, t.TempDir())
	variables["PATH"] = strings.Join([]string{filepath.Dir(peer.Binary(t, "mcpscope")), filepath.Dir(peer.Program(t, "node")),
		filepath.Dir(peer.Program(t, "jq")), os.Getenv("PATH")}, string(os.PathListSeparator))
	env := []string{"npm_config_offline=true", "npm_config_update_notifier=false"}
	for name, value := range variables {
		env = append(env, name+"="+value)
	}

	t.Cleanup(func() { script.CloseConnections(t, variables["MCPSCOPE_DATA_DIR"]) })
	var blocks [][]string
	for _, page := range []string{"terminal.md", "agents.md"} {
		manual, err := os.ReadFile(filepath.Join(peer.Root(), "docs", page))
		found := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(manual), -1)
		if len(found) == 0 {
			t.Fatalf("found no examples in %s: %v", page, err)
		}
		blocks = append(blocks, found...)
	}
	for _, block := range blocks {
		var stderr strings.Builder
		shell := exec.Command(peer.Program(t, "bash"), "-e", "-o", "pipefail", "-c", block[1])
		shell.Dir, shell.Env, shell.Stderr = clone, env, &stderr
		out, err := shell.Output()
		if err != nil || strings.Contains(stderr.String(), "warning:") {
			t.Errorf("%s: %v\n%s", block[1], err, &stderr)
		}
		for line := range strings.Lines(block[1]) {
			if want, ok := strings.CutPrefix(strings.TrimSpace(line), "# "); ok && !strings.Contains(string(out), want) {
				t.Errorf("%sprinted:\n%s%s", block[1], out, &stderr)
			}
		}
	}
}
