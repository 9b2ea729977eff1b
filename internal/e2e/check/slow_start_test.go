//go:build e2e

package check_test

import (
	"testing"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/connect"
	"mcpscope/internal/connect/connecttest"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
)

func TestASlowStartChangesNeitherTheRevisionNorTheFindings(t *testing.T) {
	for name, wrapper := range map[string][]string{
		"as behind npx": nil,
		// These read at once and pass it on, so the server gets both handshakes.
		"as behind docker or ssh": {"sh", "-c", `cat | "$@"`, "sh"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := node("typescript_v2.cjs")(t)
			server.Command, server.Env["DELAY_MS"] = append(wrapper, server.Command...), "1200"
			conn := connecttest.To(t, connect.Profile{Target: server})
			report := conformance.Check(t.Context(), conn, conformance.Options{})
			if report.Revision != stateless || codes(report, finding.Fail) != "" || codes(report, finding.Warn) != notRefused+" "+typeScript {
				t.Errorf("revision: %q, failed: %q, warned: %q", report.Revision, codes(report, finding.Fail), codes(report, finding.Warn))
			}
			client, err := conn.Open(t.Context(), connect.ClientOptions{})
			if err != nil {
				t.Fatal(err)
			}
			// Only the stateless era has resultType.
			result, err := client.Do(t.Context(), mcp.CallTool("tide", nil))
			if err != nil || result.Value.Get("resultType").Text() != "complete" {
				t.Errorf("the call gave %s, %v", result.Value, err)
			}
		})
	}
}
