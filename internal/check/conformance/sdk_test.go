package conformance_test

import (
	"testing"

	"mcpscope/internal/check/conformance"
)

func TestAHandWrittenServerWithAnSDKsFaultsIsNotTakenForIt(t *testing.T) {
	// Each answer that the rules see is that of the TypeScript SDK's McpServer.
	report := check(t, &fake{Fault: "any cursor", Replies: map[string]string{
		"mcpscope/no-such-method": `"error":{"code":-32601,"message":"Method not found"}`,
		"tools/call":              `"error":{"code":-32602,"message":"Tool mcpscope-no-such-tool not found"}`,
		"invalid request":         `"error":{"code":-32700,"message":"Parse error: Invalid JSON-RPC message"}`,
	}}, conformance.Options{})
	if got := faults(report.Findings); got != "warn invalid-request, warn invalid-cursor" || len(report.SDKWarnings()) > 0 {
		t.Errorf("found %s, and put down to an SDK: %+v", got, report.SDKWarnings())
	}
}
