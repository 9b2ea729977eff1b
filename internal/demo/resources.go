package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	handbookURI      = "lighthouse://station/handbook.md"
	harboursURI      = "lighthouse://station/harbours.json"
	stampURI         = "lighthouse://station/stamp.png"
	harbourTemplate  = "lighthouse://harbours/{harbour}"
	forecastTemplate = "lighthouse://forecast/{harbour}{?days}"
)

type harbour struct {
	ID     string   `json:"id"`
	Name   string   `json:"name"`
	Miles  float64  `json:"nauticalMiles"`
	Berths []string `json:"berths"`
}

var harbours = []harbour{
	{"aberlin", "Aberlin", 12, []string{"fish quay", "ferry slip"}},
	{"brinemouth", "Brinemouth", 31, []string{"north pier", "new marina", "coal wharf"}},
	{"cormorant-bay", "Cormorant Bay", 7.5, []string{"visitors' buoy"}},
	{"saltby", "Saltby", 54, []string{"inner basin", "outer basin"}},
}

func findHarbour(id string) (harbour, bool) {
	if i := slices.IndexFunc(harbours, func(h harbour) bool { return h.ID == id }); i >= 0 {
		return harbours[i], true
	}
	return harbour{}, false
}

func view() []byte { return picture(480, 240) }

func stamp() *mcp.ResourceContents {
	return &mcp.ResourceContents{URI: stampURI, MIMEType: "image/png", Blob: picture(96, 96)}
}

func handbook() *mcp.ResourceContents {
	return &mcp.ResourceContents{URI: handbookURI, MIMEType: "text/markdown", Text: `# The keeper's handbook

1. Light the lamp at dusk: two white flashes every ten seconds.
2. Polish the lens daily.
3. In fog, sound the horn.
4. Never trust the tide table.
`}
}

func asJSON(uri string, v any) *mcp.ResourceContents {
	text, _ := json.MarshalIndent(v, "", "  ") // harbours always encode
	return &mcp.ResourceContents{URI: uri, MIMEType: "application/json", Text: string(text)}
}

func read(contents *mcp.ResourceContents) (*mcp.ReadResourceResult, error) {
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{contents}}, nil
}

func (l *lighthouse) addResource(r *mcp.Resource, contents func() *mcp.ResourceContents) {
	l.server.AddResource(r, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return read(contents())
	})
}

func (l *lighthouse) addResources() {
	l.addResource(&mcp.Resource{
		URI: handbookURI, Name: "handbook", Title: "The keeper's handbook", MIMEType: "text/markdown", Description: "The rules of the house, as text.",
	}, handbook)
	l.addResource(&mcp.Resource{
		URI: harboursURI, Name: "harbours", Title: "Nearby harbours", MIMEType: "application/json", Description: "Distances and berths, as JSON.",
	}, func() *mcp.ResourceContents { return asJSON(harboursURI, harbours) })
	l.addResource(&mcp.Resource{
		URI: stampURI, Name: "stamp", Title: "The Gull Rock stamp", MIMEType: "image/png", Description: "A small picture, as a blob.", Icons: l.icons,
	}, stamp)

	l.server.AddResourceTemplate(&mcp.ResourceTemplate{
		URITemplate: harbourTemplate, Name: "harbour", Title: "One harbour", MIMEType: "application/json",
		Description: "A harbour by its id, such as saltby. The id completes as you type.",
	}, func(_ context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		h, ok := findHarbour(strings.TrimPrefix(req.Params.URI, "lighthouse://harbours/"))
		if !ok {
			return nil, mcp.ResourceNotFoundError(req.Params.URI)
		}
		return read(asJSON(req.Params.URI, h))
	})
	l.server.AddResourceTemplate(&mcp.ResourceTemplate{
		URITemplate: forecastTemplate, Name: "forecast", Title: "Shipping forecast", MIMEType: "text/plain",
		Description: "The outlook for a harbour, such as saltby, for 1 to 7 days (3 if left out).",
	}, forecast)
}

func forecast(_ context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	id, rawQuery, _ := strings.Cut(strings.TrimPrefix(req.Params.URI, "lighthouse://forecast/"), "?")
	h, ok := findHarbour(id)
	days := 3
	if query, _ := url.ParseQuery(rawQuery); query.Get("days") != "" {
		days, _ = strconv.Atoi(query.Get("days"))
	}
	if !ok || days < 1 || days > 7 {
		return nil, mcp.ResourceNotFoundError(req.Params.URI)
	}
	outlooks := []string{"south-west 4, fair", "west 5 to 6, showers", "north-west 7, rough", "variable 2, fog patches", "south 3, smooth"}
	text := "Forecast for " + h.Name
	for day := 1; day <= days; day++ {
		text += fmt.Sprintf("\nDay %d: %s", day, outlooks[(day+len(id))%len(outlooks)])
	}
	return read(&mcp.ResourceContents{URI: req.Params.URI, MIMEType: "text/plain", Text: text})
}

const (
	logbookURI = "lighthouse://station/logbook"
	maxEntries = 100
)

// addLogbook adds a resource that changes, and the tools that change it.
func (l *lighthouse) addLogbook() {
	l.addResource(&mcp.Resource{
		URI: logbookURI, Name: "logbook", Title: "The logbook", MIMEType: "text/plain",
		Description: "What has happened here lately. Subscribe to it, then call write_logbook.",
	}, l.logbook)

	type entry struct{ Entry string }
	add(l, &mcp.Tool{
		Name: "write_logbook", Title: "Write in the logbook", Annotations: nonDestructive,
		Description: "Adds a line to the resource " + logbookURI + " and notifies its subscribers.",
		InputSchema: `{"type":"object","required":["entry"],"additionalProperties":false,"properties":{
			"entry":{"type":"string","description":"What happened.","minLength":1,"maxLength":500,"examples":["Two seals on the north ledge."]}}}`,
	}, func(ctx context.Context, _ *mcp.CallToolRequest, a entry) (*mcp.CallToolResult, error) {
		l.record(ctx, a.Entry)
		return textResult("Written: " + a.Entry), nil
	})

	add(l, &mcp.Tool{
		Name: "burn_logbook", Title: "Burn the logbook",
		Annotations: &mcp.ToolAnnotations{DestructiveHint: new(true), IdempotentHint: true, OpenWorldHint: new(false)},
		Description: "Deletes every entry of the logbook. It is marked destructive, though the logbook exists only in memory.",
	}, func(ctx context.Context, req *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, error) {
		l.mu.Lock()
		lost := len(l.entries)
		l.entries = nil
		l.mu.Unlock()
		log(ctx, req, "warning", "The logbook is on fire.")
		l.notifySubscribers(ctx)
		return textResult(fmt.Sprintf("The logbook is ashes. Entries lost: %d.", lost)), nil
	})
}

func (l *lighthouse) logbook() *mcp.ResourceContents {
	l.mu.Lock()
	defer l.mu.Unlock()
	return &mcp.ResourceContents{URI: logbookURI, MIMEType: "text/plain", Text: "Logbook of Gull Rock\n\n" + strings.Join(l.entries, "\n")}
}

func (l *lighthouse) record(ctx context.Context, entry string) {
	l.mu.Lock()
	l.entries = append(l.entries[max(len(l.entries)+1-maxEntries, 0):], entry)
	l.mu.Unlock()
	l.notifySubscribers(ctx)
}

// notifySubscribers drops the error: the writer's call should not fail because a subscriber has gone.
func (l *lighthouse) notifySubscribers(ctx context.Context) {
	_ = l.server.ResourceUpdated(ctx, &mcp.ResourceUpdatedNotificationParams{URI: logbookURI})
}
