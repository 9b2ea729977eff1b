package demo

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpscope/internal/wire/rawjson"
)

// addReportTools adds a tool with structured output, and one for each way in which a call can fail.
func (l *lighthouse) addReportTools() {
	type units struct{ Units string }
	add(l, tool{
		name: "weather_report", title: "Read the instruments", hints: readOnly(),
		description: "Returns the weather as structured content that conforms to its outputSchema.",
		input: `{"type":"object","additionalProperties":false,"properties":{
			"units":{"type":"string","description":"For the temperature.","enum":["celsius","fahrenheit"],"default":"celsius"}}}`,
		output: `{"type":"object","required":["temperature","units","wind","visibility"],"properties":{
			"temperature":{"type":"number"},"units":{"type":"string","enum":["celsius","fahrenheit"]},
			"wind":{"type":"object","required":["from","knots"],"properties":{"from":{"type":"string"},"knots":{"type":"integer","minimum":0}}},
			"visibility":{"type":"string","enum":["good","fog"]}}}`,
	}, func(_ context.Context, _ *mcp.CallToolRequest, a units) (*mcp.CallToolResult, error) {
		temperature, visibility := 11.5, "good"
		if a.Units == "fahrenheit" {
			temperature = temperature*9/5 + 32
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.foggy {
			visibility = "fog"
		}
		return structured(fmt.Appendf(nil, `{"temperature":%.1f,"units":%q,"wind":{"from":"SW","knots":14},"visibility":%q}`,
			temperature, a.Units, visibility)), nil
	})

	add(l, tool{
		name: "tide_table", title: "Look up the tides (wrong on purpose)", hints: readOnly(),
		description: "Breaks its own outputSchema on purpose: the third tide's height is a string, and the fourth has no kind.",
		output: `{"type":"object","required":["tides"],"properties":{"tides":{"type":"array","items":{
			"type":"object","required":["time","kind","metres"],"properties":{
				"time":{"type":"string"},"kind":{"type":"string","enum":["high","low"]},"metres":{"type":"number"}}}}}}`,
	}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, error) {
		return structured(rawjson.Value(`{"tides":[{"time":"03:12","kind":"high","metres":4.6},{"time":"09:27","kind":"low","metres":0.8},` +
			`{"time":"15:38","kind":"high","metres":"4.9"},{"time":"21:51","metres":0.6}]}`)), nil
	})

	add(l, tool{
		name: "radio_mainland", title: "Radio the mainland (fails)", hints: mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(true)},
		description: "Always fails as a tool should: with an isError result, which a model can read and act on.",
	}, func(ctx context.Context, req *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, error) {
		log(ctx, req, "error", "Nothing but static on channel 16.")
		return failure("No answer from the mainland: a gull is nesting on the aerial. Try again after the breeding season."), nil
	})

	add(l, tool{
		name: "start_generator", title: "Start the generator (protocol error)", hints: nonDestructive(),
		description: "Always fails with a JSON-RPC error, as a server does when it breaks down itself.",
	}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, error) {
		return nil, &jsonrpc.Error{
			Code: jsonrpc.CodeInternalError, Message: "The generator has seized", Data: json.RawMessage(`{"part":"fuel pump","attempts":3}`),
		}
	})
}
