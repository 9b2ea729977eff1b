//go:build e2e

package doctor_test

import (
	"testing"

	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/target"
)

func TestAHealthyServerHasNoRootCause(t *testing.T) {
	for name, r := range map[string]row{
		"the demo":                 {target: target.Join([]string{peer.Binary(t, "mcpscope"), "demo"})},
		"the catalog":              {target: target.Join([]string{peer.Binary(t, "cli-catalog-mcp")})},
		"Go on stdio":              {target: target.Join([]string{peer.GoEverything(t)}), tool: "test_simple_text"},
		"Go with sessions":         {target: peer.GoEverythingHTTP(t, false)},
		"Go without sessions":      {target: peer.GoEverythingHTTP(t, true), tool: "test_simple_text"},
		"TypeScript on stdio":      {target: target.Join(peer.NPM(t, "mcp-server-everything")), tool: "get-tiny-image"},
		"TypeScript over HTTP":     {target: peer.NPMEverythingHTTP(t, "streamableHttp")},
		"TypeScript over HTTP+SSE": {target: peer.NPMEverythingHTTP(t, "sse")},
		"the file system":          {target: target.Join(peer.NPM(t, "mcp-server-filesystem", t.TempDir())), tool: "list_allowed_directories"},
		"the memory":               {target: target.Join(peer.NPM(t, "mcp-server-memory"))},
	} {
		t.Run(name, func(t *testing.T) { expectCause(t, doctor(t, nil, r.flags()...), "") })
	}
}
