package demo

import (
	"context"
	_ "embed"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpscope/internal/wire/rawjson"
)

//go:embed lamp.html
var lampHTML string

// lampApp is the demo's MCP App with its tool, in parts that a broken variant can change.
type lampApp struct {
	tool, description string
	toolMeta          mcp.Meta
	uri, mimeType     string
	html              string
	resourceMeta      mcp.Meta
}

func newLampApp(tool, uri string) *lampApp {
	return &lampApp{tool: tool, description: "Shows the lamp in an MCP App: a small user interface that calls tools itself.",
		toolMeta: uiMeta("resourceUri", uri), uri: uri, mimeType: "text/html;profile=mcp-app", html: lampHTML}
}

func workingLampApp() *lampApp { return newLampApp("show_lamp", "ui://lighthouse/lamp.html") }

func uiMeta(key string, value any) mcp.Meta { return mcp.Meta{"ui": map[string]any{key: value}} }

const keeperProperty = `"keeper":{"type":"string","description":"Who looks at the lamp.","default":"the night keeper","maxLength":100}`

type lampArguments struct{ Keeper, State string }

func (l *lighthouse) addApp(a *lampApp) {
	add(l, &mcp.Tool{Name: a.tool, Description: a.description, Annotations: readOnly, Meta: a.toolMeta,
		InputSchema: `{"type":"object","additionalProperties":false,"properties":{` + keeperProperty + `}}`,
	}, func(_ context.Context, _ *mcp.CallToolRequest, given lampArguments) (*mcp.CallToolResult, error) {
		return l.lampResult(given.Keeper), nil
	})
	l.server.AddResource(&mcp.Resource{URI: a.uri, Name: a.tool + "_app", MIMEType: a.mimeType, Description: "The user interface of " + a.tool + "."},
		func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: a.uri, MIMEType: a.mimeType, Text: a.html, Meta: a.resourceMeta}}}, nil
		})
}

func (l *lighthouse) addLampSwitch() {
	add(l, &mcp.Tool{Name: "switch_lamp", Annotations: nonDestructive, Meta: uiMeta("visibility", []string{"app"}),
		Description: "Lights the lamp or puts it out. It is for the app of show_lamp, so hosts hide it from the model.",
		InputSchema: `{"type":"object","required":["state"],"additionalProperties":false,"properties":{
			"state":{"type":"string","enum":["lit","out"],"description":"What the lamp is to be."},` + keeperProperty + `}}`,
	}, func(_ context.Context, _ *mcp.CallToolRequest, given lampArguments) (*mcp.CallToolResult, error) {
		l.lampOut.Store(given.State == "out")
		return l.lampResult(given.Keeper), nil
	})
}

func (l *lighthouse) lampResult(keeper string) *mcp.CallToolResult {
	return structured(rawjson.Object(rawjson.M("lit", rawjson.Bool(!l.lampOut.Load())), rawjson.M("keeper", rawjson.String(keeper)),
		rawjson.M("seenAt", rawjson.String(time.Now().UTC().Format(time.RFC3339)))))
}
