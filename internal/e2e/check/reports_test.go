//go:build e2e

package check_test

import (
	"io"
	"log"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/connect"
	"mcpscope/internal/connect/connecttest"
	"mcpscope/internal/finding"
	"mcpscope/internal/target"
	"mcpscope/internal/wire/revision"
)

const (
	march, november, stateless = revision.V20250326, revision.V20251125, revision.V20260728

	// Every revision's page on transports has a MUST for validating Origin. These servers answer 200 to a foreign one.
	origin = "origin-accepted"
	// Session Management has a MUST for 404 once a session has ended. npm's everything server answers 400.
	deleted = "session-deleted"
	// The TypeScript SDK gives no JSON-RPC error for a message that it cannot read, and ignores cursors.
	typeScript = "parse-error invalid-request invalid-cursor"
	// Each request has a revision of its own, but serveStdio looks only at those that open the connection.
	notRefused = "revision-not-refused"
	// The Go SDK's test server has a tool with allOf at its root, and names that are too long for Cursor.
	goTools = "tool-schema-root-union tool-name-length"

	v1, v2 = "TypeScript SDK 1.x", "TypeScript SDK 2.x"
)

func TestRealServersGetTheirExpectedReports(t *testing.T) {
	for _, c := range []struct {
		name           string
		start          starter
		pin, revision  string
		failed, warned string
		sdk, notItsOwn string // the SDK that is named, and the faults that are not put down to it
	}{
		{"npm everything over stdio", npm("mcp-server-everything"), "", november, "", typeScript, v1, ""},
		{"npm everything over HTTP", npmEverythingOver("streamableHttp"), "", november, origin + " " + deleted, "invalid-request invalid-cursor session-unknown",
			v1, origin + " session-unknown " + deleted},
		{"npm everything over HTTP+SSE", npmEverythingOver("sse"), "", november, origin, typeScript, v1, origin},
		{"server-filesystem", npm("mcp-server-filesystem", "."), "", november, "", typeScript, v1, ""},
		{"server-memory", npm("mcp-server-memory"), "", november, "", typeScript, v1, ""},
		{"TypeScript SDK 1", node("typescript_v1.cjs"), "", november, "", typeScript, v1, ""},
		{"TypeScript SDK 1 with batches", node("typescript_v1.cjs"), march, march, "batch-refused", typeScript, v1, ""},
		{"TypeScript SDK 1 with the author's handlers", node("typescript_v1.cjs", "low-level"), "", november, "", typeScript, "TypeScript SDK", "invalid-cursor"},
		{"TypeScript SDK 2 over stdio", node("typescript_v2.cjs"), "", stateless, "", notRefused + " " + typeScript, v2, ""},
		{"TypeScript SDK 2 over HTTP", nodeOverHTTP("typescript_v2.cjs"), "", stateless, origin, "invalid-cursor", v2, origin},
		{"Go everything over stdio", goEverything, "", stateless, "", goTools + " server-killed", "Go SDK", goTools},
		{"Go everything over stdio with a handshake", goEverything, november, november, "", goTools + " server-killed", "Go SDK", goTools},
		{"Go everything over stateless HTTP", goEverythingOverHTTP(true), "", stateless, origin, goTools + " parse-error invalid-request", "Go SDK", goTools + " " + origin},
		{"Go everything over HTTP with sessions", goEverythingOverHTTP(false), "", november, origin,
			goTools + " unknown-method parse-error invalid-request session-missing", "Go SDK", goTools + " " + origin},
		{"Python SDK", python("python_sdk.py"), "", november, "", "unknown-method parse-error invalid-request invalid-cursor unknown-resource unknown-prompt", "Python SDK", ""},
		{"FastMCP over stdio", fastMCP, "", november, "", "unknown-method parse-error invalid-request invalid-cursor unknown-prompt", "FastMCP framework", ""},
		{"FastMCP over HTTP", fastMCPOverHTTP, "", november, origin, "unknown-method invalid-request invalid-cursor unknown-prompt", "FastMCP framework", origin},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			report := conformance.Check(t.Context(), connecttest.Inspected(t, connect.Profile{Target: c.start(t), Revision: c.pin}, conformance.NewInspector()), conformance.Options{})
			if report.Revision != c.revision || codes(report, finding.Fail) != c.failed || codes(report, finding.Warn) != c.warned || report.Summary.Passed < 30 {
				t.Errorf("revision: %q, failed: %q, warned: %q; %s", report.Revision, codes(report, finding.Fail), codes(report, finding.Warn), report.Summary)
				for _, f := range report.Findings {
					if f.Status == finding.Fail || f.Status == finding.Warn {
						t.Log(f.Status, f.Code, f.Subject, f.Pointer, f.Detail)
					}
				}
			}
			for _, v := range report.Clients[:4] {
				if v.Verdict == finding.Fails {
					t.Errorf("%s is said to fail: %s", v.Name, v.Reason)
				}
			}
			var own []string
			for _, f := range report.Findings {
				if f.Faulty() && f.SDK != c.sdk {
					own = append(own, f.Code+f.SDK)
				}
			}
			if got := strings.Join(slices.Compact(own), " "); got != c.notItsOwn {
				t.Errorf("not put down to the %s: %q", c.sdk, got)
			}
		})
	}
}

func TestRealServersBehindABalancerGetOneFinding(t *testing.T) {
	for name, start := range map[string]starter{
		"Go SDK, which answers 404": goEverythingOverHTTP(false), "npm everything, which answers 400": npmEverythingOver("streamableHttp"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			instances, next := []string{start(t).URL, start(t).URL}, atomic.Int32{}
			front := httptest.NewServer(&httputil.ReverseProxy{ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
				r.Out.URL, _ = url.Parse(instances[next.Add(1)%2])
			}})
			defer front.Close()
			report := conformance.Check(t.Context(), connecttest.To(t, connect.Profile{Target: target.Target{URL: front.URL}}), conformance.Options{})
			if codes(report, finding.Fail) != "session-lost" || strings.TrimPrefix(codes(report, finding.Warn), goTools) != "" {
				t.Errorf("failed: %q, warned: %q", codes(report, finding.Fail), codes(report, finding.Warn))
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
