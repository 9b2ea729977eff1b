package conformance

// sdk is a library, or a layer of one, as its answers to the probes show it. Each answer was measured on a
// minimal server; internal/e2e/check repeats that. In a pattern, "…" stands for any text.
type sdk struct {
	name string
	// signs holds, by probe, the fingerprints by which it is known. Each probe must have got one of them.
	signs map[string][]string
	// causes holds, by finding, the fingerprints of the faults that the author of a server cannot avoid.
	causes map[string][]string
}

// numericCursor stands in signs for the request that askForSDKError sends.
const numericCursor = "numeric cursor"

// sdks returns the rows, each layer after the one that it is built on. A list's handler belongs to the SDK
// only in the upper layers, so only those cause invalid-cursor.
func sdks() []sdk {
	const (
		zodError      = `error -32603 [ {…"code": "invalid_type",…"path": [ "params", "cursor" ], "message": …`
		notFound      = "error -32601 Method not found"
		pydanticError = `error -32602 Invalid request parameters ""`
		notHandled    = `JSON RPC not handled: "` + noSuchMethod + `" unsupported`
		toolNotFound  = "Tool " + noSuchTool + " not found"
	)
	return []sdk{{
		name:  "TypeScript SDK",
		signs: map[string][]string{numericCursor: {zodError}, "unknown-method": {notFound}},
		causes: map[string][]string{
			"parse-error":          {noAnswer, "HTTP 400 Invalid message: {…"},
			"invalid-request":      {noAnswer, "HTTP 400 Invalid message: {…", "error -32700 Parse error: Invalid JSON-RPC message"},
			"revision-not-refused": {"result"},
			"batch-refused":        {noAnswer, "HTTP 400 Invalid message: [{…"},
		},
	}, {
		name: "TypeScript SDK 1.x",
		signs: map[string][]string{numericCursor: {zodError}, "unknown-method": {notFound},
			"unknown-tool": {"result MCP error -32602: " + toolNotFound, "error -32602 MCP error -32602: " + toolNotFound}},
		causes: map[string][]string{"invalid-cursor": {"result"}},
	}, {
		name:   "TypeScript SDK 2.x",
		signs:  map[string][]string{numericCursor: {zodError}, "unknown-method": {notFound}, "unknown-tool": {"error -32602 " + toolNotFound}},
		causes: map[string][]string{"invalid-cursor": {"result"}},
	}, {
		name:  "Python SDK",
		signs: map[string][]string{numericCursor: {pydanticError}, "unknown-method": {pydanticError}},
		causes: map[string][]string{
			"unknown-method":  {pydanticError},
			"parse-error":     {noAnswer, "HTTP 400 Could not parse message"},
			"invalid-request": {noAnswer, "HTTP 400 Could not parse message", "error -32602 Validation error: … for JSONRPCMessage …"},
			"batch-refused":   {noAnswer, "error -32602 Validation error: … for JSONRPCMessage …"},
		},
	}, {
		// Handlers that are written by hand often have one of these texts, but hardly all three.
		name: "Python SDK",
		signs: map[string][]string{numericCursor: {pydanticError}, "unknown-method": {pydanticError},
			"unknown-tool":     {"result Unknown tool: " + noSuchTool},
			"unknown-resource": {"error 0 Unknown resource: " + noSuchResource},
			"unknown-prompt":   {"error 0 Unknown prompt: " + noSuchPrompt}},
		causes: map[string][]string{"invalid-cursor": {"result"}, "unknown-resource": {"error 0 …"}, "unknown-prompt": {"error 0 …"}},
	}, {
		name: "FastMCP framework",
		signs: map[string][]string{numericCursor: {pydanticError}, "unknown-method": {pydanticError},
			"unknown-tool":   {"result Unknown tool: '" + noSuchTool + "'"},
			"unknown-prompt": {"error 0 Unknown prompt: '" + noSuchPrompt + "'"}},
		causes: map[string][]string{"invalid-cursor": {"result"}, "unknown-prompt": {"error 0 …"}},
	}, {
		name: "Go SDK",
		signs: map[string][]string{numericCursor: {"error -32602 handling '…': invalid params: unmarshaling …"},
			"unknown-method": {`error -32601 method not found: "` + noSuchMethod + `"`, "error -32601 " + notHandled, "HTTP 400 " + notHandled}},
		causes: map[string][]string{
			"unknown-method":                {"HTTP 400 " + notHandled},
			"parse-error":                   {"HTTP 400 malformed payload: unmarshaling jsonrpc message: …"},
			"invalid-request":               {"HTTP 400 malformed payload: unmarshaling jsonrpc message: …"},
			"session-missing":               {`error -32600 method "…" is invalid during session initialization`},
			codeKilled + " parse-error":     {noAnswer},
			codeKilled + " invalid-request": {noAnswer},
		},
	}}
}
