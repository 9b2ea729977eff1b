package main

import (
	"net/http/httptest"
	"os/exec"
	"testing"

	"mcpscope/internal/demo/demoauth"
	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/e2e/peer/script"
)

func TestOAuthScripts(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("curl stands in for the browser, and is not installed")
	}
	variables := map[string]string{"NOBODY": "http://" + peer.FreeAddress(t) + "/mcp"}
	for name, code := range map[string]string{"HEALTHY": "", "SLASH": "as-issuer-trailing-slash", "NO_PKCE": "pkce-not-advertised", "NO_HEADER": "challenge-missing"} {
		handler, err := demoauth.Handler(demoauth.Options{Break: code})
		if err != nil {
			t.Fatal(err)
		}
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		variables[name] = server.URL + "/mcp"
	}
	script.Run(t, "testdata/oauth", variables)
}
