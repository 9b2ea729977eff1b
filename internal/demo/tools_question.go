package demo

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// These tools return their question as an input request. For a client with a session the SDK
// sends it as a request of the server's, and calls the tool again with the answer.

// question is the key of a tool's one input request.
const question = "question"

const guestSchema = `{"type":"object","required":["name"],"properties":{
	"name":{"type":"string","title":"Your name","default":"A passing sailor"},
	"arrived_by":{"type":"string","title":"How did you get here?","enum":["boat","helicopter","swimming"],"default":"boat"},
	"stars":{"type":"integer","title":"Stars for the view","minimum":1,"maximum":5,"default":5},
	"return":{"type":"boolean","title":"Will you come again?","default":true}}}`

func (l *lighthouse) addQuestionTools() {
	add(l, &mcp.Tool{
		Name: "sign_guestbook", Title: "Sign the guestbook (elicitation)", Annotations: nonDestructive,
		Description: "Asks you to fill in a short form, and notes your visit in the logbook.",
	}, l.signGuestbook)
	add(l, &mcp.Tool{
		Name: "compose_shanty", Title: "Compose a shanty (sampling)", Annotations: readOnly,
		Description: "Asks the client's model for a verse. In a debugger, the model is you.",
		InputSchema: `{"type":"object","additionalProperties":false,"properties":{
			"topic":{"type":"string","description":"What to sing about.","default":"the lighthouse cat"}}}`,
	}, composeShanty)
	add(l, &mcp.Tool{
		Name: "find_charts", Title: "Ask where the charts are (roots)", Annotations: readOnly,
		Description: "Asks the client for its roots and lists them. It opens none of them.",
	}, findCharts)
}

// ask returns the request as the tool's result, if the client has the capability for it.
func ask(req *mcp.CallToolRequest, capability string, request mcp.InputRequest) (*mcp.CallToolResult, error) {
	c := req.ClientCapabilities()
	if c != nil && map[string]bool{
		"elicitation": c.Elicitation != nil && (c.Elicitation.Form != nil || c.Elicitation.URL == nil),
		"sampling":    c.Sampling != nil,
		"roots":       c.RootsV2 != nil,
	}[capability] {
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{question: request}}, nil
	}
	message := "This tool needs the client capability " + capability + ", which the client did not declare."
	if req.ProtocolVersion() < firstStateless {
		return failure(message), nil
	}
	return nil, &jsonrpc.Error{
		Code: mcp.CodeMissingRequiredClientCapabilities, Message: message,
		Data: fmt.Appendf(nil, `{"requiredCapabilities":{%q:{}}}`, capability),
	}
}

func (l *lighthouse) signGuestbook(ctx context.Context, req *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, error) {
	answer, ok := req.Params.InputResponses[question].(*mcp.ElicitResult)
	if !ok {
		return ask(req, "elicitation", &mcp.ElicitParams{
			Mode: "form", Message: "Welcome to Gull Rock! Will you sign the guestbook?", RequestedSchema: json.RawMessage(guestSchema),
		})
	}
	if answer.Action != "accept" {
		return textResult("The guestbook stays unsigned. Your answer: " + answer.Action + "."), nil
	}
	name, _ := answer.Content["name"].(string)
	if name == "" {
		return failure("The form came back without a name."), nil
	}
	l.record(ctx, fmt.Sprintf("%.80s signed the guestbook.", name))
	written, err := json.Marshal(answer.Content)
	if err != nil {
		return nil, fmt.Errorf("encoding the answer: %w", err)
	}
	return textResult(fmt.Sprintf("Thank you, %s! You wrote: %s", name, written)), nil
}

type shanty struct{ Topic string }

func composeShanty(_ context.Context, req *mcp.CallToolRequest, a shanty) (*mcp.CallToolResult, error) {
	answer, ok := req.Params.InputResponses[question].(*mcp.CreateMessageWithToolsResult)
	if !ok {
		return ask(req, "sampling", &mcp.CreateMessageParams{
			SystemPrompt: "You are an old sailor with a fine voice.", MaxTokens: 200,
			Messages: []*mcp.SamplingMessage{{Role: "user", Content: &mcp.TextContent{Text: "Write two lines of a sea shanty about " + a.Topic + "."}}},
		})
	}
	for _, block := range answer.Content {
		if verse, ok := block.(*mcp.TextContent); ok {
			return textResult(fmt.Sprintf("A shanty about %s, by %s:\n\n%s", a.Topic, answer.Model, verse.Text)), nil
		}
	}
	return failure("The model's answer holds no text."), nil
}

func findCharts(_ context.Context, req *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, error) {
	answer, ok := req.Params.InputResponses[question].(*mcp.ListRootsResult)
	if !ok {
		return ask(req, "roots", &mcp.ListRootsParams{})
	}
	if len(answer.Roots) == 0 {
		return textResult("The client has no roots, so there is nowhere to look for charts."), nil
	}
	text := "The keeper would look for charts in:"
	for _, root := range answer.Roots {
		if root != nil {
			text += "\n- " + root.URI
		}
	}
	return textResult(text), nil
}
