package jsonrpc_test

import (
	"testing"

	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

func TestAnErrorNamesOnlyACodeThatWasSent(t *testing.T) {
	for member, want := range map[string]string{
		`{"code":-32603,"message":"boom"}`: "JSON-RPC error -32603: boom",
		`{"code":0,"message":"boom"}`:      "JSON-RPC error 0: boom",
		`{"code":"E1","message":"boom"}`:   "JSON-RPC error with an invalid code: boom",
		`{"message":"boom"}`:               "JSON-RPC error without a code: boom",
		`"boom"`:                           `JSON-RPC error without a code: "boom"`,
	} {
		if got := jsonrpc.ReadError(rawjson.Value(member)).Error(); got != want {
			t.Errorf("%s: got %q, want %q", member, got, want)
		}
	}
}
