//go:build e2e

package apps_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"mcpscope/internal/e2e/apps"
	"mcpscope/internal/e2e/peer"
)

// serve starts a server with the tool "get.time". It is correct, but for the method whose result is broken.
func serve(t *testing.T, broken string) string {
	results := map[string]string{
		"initialize": `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"clock","version":"1"}}`,
		"tools/list": `{"tools":[{"name":"get.time","inputSchema":{"type":"object"}}]}`,
		"tools/call": `{"content":[{"type":"text","text":"noon"}]}`,
	}
	results[broken] = `{"tools":1,"content":1}`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			ID     json.RawMessage
			Method string
		}
		err := json.NewDecoder(r.Body).Decode(&request)
		switch {
		case err != nil:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case request.ID == nil:
			w.WriteHeader(http.StatusAccepted)
		default:
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, request.ID, results[request.Method])
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// "make clients" runs it.
func TestApplicationStopsWhereTheServerIsBroken(t *testing.T) {
	dir := os.Getenv("E2E_APPS")
	if dir == "" {
		t.Skip("E2E_APPS does not name a folder with the packages of testdata/apps")
	}
	for _, app := range []struct {
		name, offered string
		run           func(context.Context, apps.Program, string, string, json.RawMessage) (apps.Outcome, error)
	}{
		{"codex", "get_time", apps.RunCodex},
		{"gemini", "get.time", apps.RunGemini},
	} {
		program := apps.Program{
			Command: []string{peer.Program(t, "node"), filepath.Join(dir, "node_modules", ".bin", app.name)},
			Timeout: 20 * time.Second,
		}
		for broken, stage := range map[string]string{
			"nothing":    "",
			"initialize": apps.StageConnect,
			"tools/list": apps.StageList,
			"tools/call": apps.StageCall,
		} {
			t.Run(app.name+"/"+broken, func(t *testing.T) {
				t.Parallel()
				outcome, err := app.run(t.Context(), program, serve(t, broken), "get.time", nil)
				if err != nil {
					t.Fatal(err)
				}
				if outcome.Stage != stage || (outcome.Error == "") != (stage == "") {
					t.Fatalf("stopped at %q with error %q; expected stage %q", outcome.Stage, outcome.Error, stage)
				}
				if stage != "" {
					return
				}
				if !slices.Equal(outcome.Names(), []string{app.offered}) {
					t.Errorf("the model was offered %q; expected %q", outcome.Names(), app.offered)
				}
				if !strings.Contains(string(outcome.Result), "noon") {
					t.Errorf("the model got %s; expected the tool's text", outcome.Result)
				}
			})
		}
	}
}
