//go:build e2e

package check_test

import (
	"testing"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/connect"
	"mcpscope/internal/connect/connecttest"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

func TestEachRevisionCallsAToolOverEachTransport(t *testing.T) {
	// Neither server speaks 2026-07-28.
	revisions := []string{revision.V20241105, revision.V20250326, revision.V20250618, revision.V20251125}
	const sum = "The sum of 19 and 23 is 42."
	for _, c := range []struct {
		name       string
		start      starter
		over       transcript.Transport
		tool, want string
	}{
		{"npm everything", npm("mcp-server-everything"), transcript.Stdio, "get-sum", sum},
		{"npm everything", npmEverythingOver("streamableHttp"), transcript.HTTP, "get-sum", sum},
		{"npm everything", npmEverythingOver("sse"), transcript.SSE, "get-sum", sum},
		{"FastMCP", fastMCP, transcript.Stdio, "add", "42"},
		{"FastMCP", fastMCPOverHTTP, transcript.HTTP, "add", "42"},
	} {
		t.Run(c.name+" over "+string(c.over), func(t *testing.T) {
			t.Parallel()
			server := c.start(t)
			for _, name := range revisions {
				t.Run(name, func(t *testing.T) {
					memory := &transcript.Memory{}
					conn := connecttest.Prepare(t, connect.ForCommandLine(connecttest.Settings(t)), connect.Profile{Target: server, Revision: name},
						connect.Output{Sink: memory, Inspector: conformance.NewInspector()})
					client, err := conn.Open(t.Context(), connect.ClientOptions{})
					if err != nil {
						t.Fatal(err)
					}
					defer client.Close()
					if info := client.Info(); info.ProtocolVersion != name || info.Transport != c.over {
						t.Fatalf("connected in %s over %s", info.ProtocolVersion, info.Transport)
					}
					result, err := client.Do(t.Context(), mcp.CallTool(c.tool, rawjson.Value(`{"a":19,"b":23}`)))
					if err != nil {
						t.Fatal(err)
					}
					got := ""
					for block := range result.Value.Get("content").Elements() {
						got += block.Get("text").Text()
					}
					if got != c.want {
						t.Errorf("the result is %s", result.Value)
					}
					for _, e := range memory.Entries() {
						for _, f := range e.Findings {
							if f.Faulty() {
								t.Errorf("the passive rules found %s in %s: %s", f.Code, e.Method, f.Detail)
							}
						}
					}
				})
			}
		})
	}
}
