//go:build e2e

package clients_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"mcpscope/internal/e2e/apps"
	"mcpscope/internal/e2e/faulty"
	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
)

// forApplications returns the servers on which a run of an application shows where it stops. A run lists and calls
// one tool over Streamable HTTP. It cannot tell a refusal from a tool's own error, or a lost tool from a renamed one,
// and its model accepts every schema and always sends the same arguments. A prediction opens no GET stream.
func forApplications() []faulty.Server {
	plain := faulty.With("tools/list", "/result/tools/0/outputSchema", "").With("tools/call", "/result/structuredContent", "")
	all := slices.Concat(faulty.Chosen(), faulty.EachField(faulty.Server{}, faulty.Basic), []faulty.Server{plain,
		plain.With("tools/call", "/result/content/0/text", `"[1]"`),
		faulty.With("tools/list", "/result/tools/0/inputSchema/required", "null"),
		faulty.With("tools/call", "/result/structuredContent", "").With("tools/call", "/result/content/0/text", `"{\"at\":\"now\"}"`)})
	return slices.DeleteFunc(all, func(s faulty.Server) bool {
		return s.Over != "" || slices.ContainsFunc([]string{"resources/", "prompts/", "/isError true", "my tool!", "/tools/0 absent", "/anyOf", "GET gets 500", `city {"type":"array"}`},
			func(part string) bool { return strings.Contains(s.Name, part) })
	})
}

// "make clients" runs it.
func TestEachApplicationStopsWhereItsProfileSays(t *testing.T) {
	dir := os.Getenv("E2E_APPS")
	if dir == "" {
		t.Skip("E2E_APPS does not name a folder with the packages of testdata/apps")
	}
	for name, app := range map[string]struct {
		program string
		step    int // Gemini CLI takes seconds to start
		run     func(context.Context, apps.Program, string, string, json.RawMessage) (apps.Outcome, error)
	}{"codex": {"codex", 1, apps.RunCodex}, "gemini-cli": {"gemini", 5, apps.RunGemini}} {
		t.Run(name, func(t *testing.T) {
			all := forApplications()
			all = append(every(app.step, all[:len(all)-3]), all[len(all)-3:]...)
			targets := host(t, all)
			predicted := each(targets, 8, func(to target) prediction { return predict(t, to.Target, requests[:1], []mcp.Kind{mcp.Tools}) })
			compare(t, name, func(t *testing.T, j job) []stop {
				program := apps.Program{Command: []string{peer.Program(t, "node"), filepath.Join(dir, "node_modules", ".bin", app.program)},
					Timeout: time.Duration(j.Seconds) * time.Second}
				return each(j.Targets, 3, func(to target) stop {
					outcome, err := app.run(t.Context(), program, to.URL, j.Tool, json.RawMessage(`{"city":"Bern"}`))
					if err != nil {
						return stop{string(finding.Start), err.Error()}
					}
					return stop{outcome.Stage, outcome.Error}
				})
			}, all, targets, predicted)
		})
	}
}
