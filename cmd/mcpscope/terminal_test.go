package main

import (
	"testing"

	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/e2e/peer/script"
)

func TestTerminalScripts(t *testing.T) {
	script.Run(t, "testdata/terminal", map[string]string{
		"EVERYTHING":          peer.GoEverything(t),
		"EVERYTHING_URL":      peer.GoEverythingHTTP(t, true),
		"EVERYTHING_SESSIONS": peer.GoEverythingHTTP(t, false),
		"AWKWARD":             startAwkward(t).URL,
		"NOBODY":              "http://" + peer.FreeAddress(t) + "/mcp",
	})
}
