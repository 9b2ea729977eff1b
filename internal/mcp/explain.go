package mcp

import (
	"errors"
	"strings"

	"mcpscope/internal/wire/jsonrpc"
)

// IsMethodNotFound reports whether a server said that it does not implement a method.
func IsMethodNotFound(err error) bool {
	e, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && e.Code == jsonrpc.CodeMethodNotFound
}

// Explain says what a JSON-RPC error's code means and what to do about it, or "" for a code of the server's own.
func Explain(e *jsonrpc.Error) string {
	switch e.Code {
	case jsonrpc.CodeParseError:
		return "Parse error: the server could not read the request as JSON."
	case jsonrpc.CodeInvalidRequest:
		return "Invalid request: the server does not accept this as a JSON-RPC request, or does not expect it at this point of the session."
	case jsonrpc.CodeMethodNotFound:
		return "Method not found: the server does not implement this method. Check which capabilities it declares."
	case jsonrpc.CodeInvalidParams:
		return "Invalid params: the server does not know the name or URI, or rejects the arguments."
	case jsonrpc.CodeInternalError:
		return "Internal error: the server's own code failed. Look at its log."
	case jsonrpc.CodeResourceNotFound:
		return "Resource not found. From 2026-07-28 on, the code for this is -32602."
	case jsonrpc.CodeHeaderMismatch:
		return "Header mismatch: MCP-Protocol-Version, Mcp-Method, Mcp-Name or an Mcp-Param header is missing or differs from the body. " +
			"A proxy may be dropping headers, or the tool's x-mcp-header annotations have changed since it was listed."
	case jsonrpc.CodeMissingCapability:
		return "Missing client capability: the server needs " + e.Data.Get("requiredCapabilities").Compact().String() +
			". Give a fixed answer with --answer (cap-set in the REPL), or in the console switch it on for the connection."
	case jsonrpc.CodeUnsupportedVersion:
		return "Unsupported protocol version: the server speaks only [" + strings.Join(e.Data.Get("supported").Texts(), ", ") + "]."
	case jsonrpc.CodeURLElicitationRequired:
		return "URL elicitation required: visit the address in the error's data, then send the request again."
	}
	if strings.Contains(strings.ToLower(e.Message), "session") {
		return "The server may have been restarted and lost the session: reconnect. It should answer an unknown session with 404, which lets clients recover."
	}
	return ""
}
