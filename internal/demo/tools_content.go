package demo

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpscope/internal/wire/revision"
)

func (l *lighthouse) addContentTools() {
	type echo struct{ Message string }
	add(l, tool{
		name: "echo", title: "Shout at the cliffs", hints: readOnly(),
		description: "Returns your message unchanged.",
		input: `{"type":"object","required":["message"],"additionalProperties":false,"properties":{
			"message":{"type":"string","description":"What to shout.","examples":["Ahoy!"]}}}`,
	}, func(_ context.Context, _ *mcp.CallToolRequest, a echo) (*mcp.CallToolResult, error) {
		return textResult(a.Message), nil
	})

	add(l, tool{
		name: "postcard", title: "Get a postcard", hints: readOnly(), icons: l.icons,
		description: "Returns every kind of content at once: text, an image, audio, a resource link, and embedded text and binary resources.",
	}, postcard)
}

func postcard(_ context.Context, req *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, error) {
	content := []mcp.Content{
		&mcp.TextContent{Text: "Greetings from Gull Rock! Here are the view, the foghorn and something to read."},
		&mcp.ImageContent{Data: view(), MIMEType: "image/png"},
	}
	// Each revision gets the kinds that it knows.
	if req.ProtocolVersion() >= revision.V20250326 {
		content = append(content, &mcp.AudioContent{Data: foghorn(), MIMEType: "audio/wav"})
	}
	if req.ProtocolVersion() >= revision.V20250618 {
		content = append(content, &mcp.ResourceLink{
			URI: logbookURI, Name: "logbook", Title: "The logbook", Description: "What has happened here lately.", MIMEType: "text/plain",
		})
	}
	return &mcp.CallToolResult{Content: append(content,
		&mcp.EmbeddedResource{Resource: handbook()}, &mcp.EmbeddedResource{Resource: stamp()},
	)}, nil
}
