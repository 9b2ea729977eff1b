// Package demo is the built-in MCP server: a lighthouse with one example of everything that a
// server can do. Its only fault is deliberate: tide_table breaks its own outputSchema.
package demo

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpscope/internal/schema"
	"mcpscope/internal/system/buildinfo"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

const instructions = `You keep the Gull Rock lighthouse. It is all make-believe: no tool touches a file or the network.

Start with postcard, which returns every kind of content, and plan_voyage, which has every kind of field. ` +
	`polish_lens is slow and reports progress. tide_table, radio_mainland and start_generator each fail in a different way. ` +
	`sign_guestbook, compose_shanty and find_charts ask the client something back. show_lamp has an MCP App.`

// lighthouse is a server with its state, which all its clients share.
type lighthouse struct {
	server *mcp.Server
	icons  []mcp.Icon

	mu      sync.Mutex
	entries []string
	foggy   bool

	lampOut atomic.Bool
}

// NewServer returns a demo server with a state of its own.
func NewServer() *mcp.Server { return newServer(workingLampApp()) }

func newLighthouse(name, title, instructions string) *lighthouse {
	l := &lighthouse{
		icons: []mcp.Icon{{
			Source: "data:image/png;base64," + base64.StdEncoding.EncodeToString(picture(48, 48)), MIMEType: "image/png", Sizes: []string{"48x48"},
		}},
		entries: []string{"Lamp lit at dusk. Wind south-west, force 4.", "The supply boat brought oil, tea and a cat."},
	}
	l.server = mcp.NewServer(&mcp.Implementation{
		Name: name, Title: title, Version: buildinfo.Version, Icons: l.icons,
		Description: "The demo server of mcpscope, with one example of everything.",
	}, &mcp.ServerOptions{
		Instructions:       instructions,
		CompletionHandler:  complete,
		SubscribeHandler:   func(context.Context, *mcp.SubscribeRequest) error { return nil },
		UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
	})
	return l
}

func newServer(app *lampApp) *mcp.Server {
	l := newLighthouse("mcpscope-demo", "Gull Rock Lighthouse", instructions)
	l.addApp(app)
	l.addLampSwitch()
	l.addContentTools()
	l.addVoyageTool()
	l.addReportTools()
	l.addChoreTools()
	l.addQuestionTools()
	l.addLogbook()
	l.addResources()
	l.addPrompts()
	return l.server
}

const noArguments = `{"type":"object","properties":{},"additionalProperties":false}`

var (
	readOnly       = &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}
	nonDestructive = &mcp.ToolAnnotations{DestructiveHint: new(false), OpenWorldHint: new(false)}
)

// add registers a tool. Its schemas are given as strings, which keeps the order of their properties.
// run gets valid arguments, with the defaults of top-level properties filled in.
func add[A any](l *lighthouse, t *mcp.Tool, run func(context.Context, *mcp.CallToolRequest, A) (*mcp.CallToolResult, error)) {
	text, _ := t.InputSchema.(string)
	input := rawjson.Value(cmp.Or(text, noArguments)).Compact()
	t.InputSchema = json.RawMessage(input)
	if output, ok := t.OutputSchema.(string); ok {
		t.OutputSchema = json.RawMessage(output)
	}
	l.server.AddTool(t, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		given := rawjson.Value(req.Params.Arguments)
		if !given.Exists() || given.IsNull() {
			given = rawjson.Object()
		}
		if verdict := schema.Validate(input, given, limit.Default()); !verdict.Valid() {
			message := "Invalid arguments: " + verdict.NotChecked
			for _, fault := range verdict.Faults {
				message += "\n" + fault.String()
			}
			return failure(message), nil
		}
		for key, property := range input.Get("properties").Members() {
			if !given.Get(key).Exists() {
				given = given.With(key, property.Get("default"))
			}
		}
		var arguments A
		if err := json.Unmarshal(given, &arguments); err != nil {
			return failure(fmt.Sprintf("Invalid arguments: %v", err)), nil
		}
		log(ctx, req, "debug", "Running "+t.Name)
		return run(ctx, req, arguments)
	})
}

func textResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

func failure(text string) *mcp.CallToolResult {
	result := textResult(text)
	result.IsError = true
	return result
}

// structured also gives the value as text, for clients that predate structuredContent.
func structured(v rawjson.Value) *mcp.CallToolResult {
	result := textResult(v.Compact().String())
	result.StructuredContent = v
	return result
}

// log drops the error: a client that has gone needs no message.
func log(ctx context.Context, req *mcp.CallToolRequest, level mcp.LoggingLevel, text string) {
	_ = req.Session.Log(ctx, &mcp.LoggingMessageParams{Level: level, Logger: "keeper", Data: text})
}
