//go:build e2e

package check_test

import (
	"slices"
	"strings"
	"testing"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/connect"
	"mcpscope/internal/connect/connecttest"
	"mcpscope/internal/finding"
	"mcpscope/internal/wire/revision"
)

const (
	november, stateless = revision.V20251125, revision.V20260728

	// Every revision's page on transports has a MUST for validating Origin. These servers answer 200 to a foreign one.
	origin = "origin-accepted"
	// Session Management has a MUST for 404 once a session has ended. npm's everything server answers 400.
	deleted = "session-deleted"
	// The TypeScript SDK gives no JSON-RPC error for a message that it cannot read, and ignores cursors.
	typeScript = "parse-error invalid-request invalid-cursor"
)

func TestRealServersGetTheirExpectedReports(t *testing.T) {
	for _, c := range []struct {
		name           string
		start          starter
		pin, revision  string
		failed, warned string
	}{
		{"npm everything over stdio", npm("mcp-server-everything"), "", november, "", typeScript},
		{"npm everything over HTTP", npmEverythingOver("streamableHttp"), "", november, origin + " " + deleted, "invalid-request invalid-cursor session-unknown"},
		{"npm everything over HTTP+SSE", npmEverythingOver("sse"), "", november, origin, typeScript},
		{"server-filesystem", npm("mcp-server-filesystem", "."), "", november, "", typeScript},
		{"server-memory", npm("mcp-server-memory"), "", november, "", typeScript},
		{"Go everything over stdio", goEverything, "", stateless, "", "server-killed tool-schema-root-union"},
		{"Go everything over stdio with a handshake", goEverything, november, november, "", "server-killed tool-schema-root-union"},
		{"Go everything over stateless HTTP", goEverythingOverHTTP(true), "", stateless, origin, "tool-schema-root-union parse-error invalid-request"},
		{"Go everything over HTTP with sessions", goEverythingOverHTTP(false), "", november, origin,
			"tool-schema-root-union unknown-method parse-error invalid-request session-missing"},
		{"FastMCP over stdio", fastMCP, "", november, "", "unknown-method parse-error invalid-request invalid-cursor unknown-prompt"},
		{"FastMCP over HTTP", fastMCPOverHTTP, "", november, origin, "unknown-method invalid-request invalid-cursor unknown-prompt"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			report := conformance.Check(t.Context(), connecttest.To(t, connect.Profile{Target: c.start(t), Revision: c.pin}), conformance.Options{})
			if report.Revision != c.revision || codes(report, finding.Fail) != c.failed || codes(report, finding.Warn) != c.warned || report.Summary.Passed < 30 {
				t.Errorf("revision: %q, failed: %q, warned: %q; %s", report.Revision, codes(report, finding.Fail), codes(report, finding.Warn), report.Summary)
				for _, f := range report.Findings {
					if f.Status == finding.Fail || f.Status == finding.Warn {
						t.Log(f.Status, f.Code, f.Subject, f.Pointer, f.Detail)
					}
				}
			}
		})
	}
}

// codes returns the distinct codes that have a status, in the report's order.
func codes(report *finding.Report, status finding.Status) string {
	var all []string
	for _, f := range report.Findings {
		if f.Status == status {
			all = append(all, f.Code)
		}
	}
	return strings.Join(slices.Compact(all), " ")
}
