package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

func (l *lighthouse) addContentTools() {
	type echo struct{ Message string }
	add(l, &mcp.Tool{
		Name: "echo", Title: "Shout at the cliffs", Annotations: readOnly,
		Description: "Returns your message unchanged.",
		InputSchema: `{"type":"object","required":["message"],"additionalProperties":false,"properties":{
			"message":{"type":"string","description":"What to shout.","examples":["Ahoy!"]}}}`,
	}, func(_ context.Context, _ *mcp.CallToolRequest, a echo) (*mcp.CallToolResult, error) {
		return textResult(a.Message), nil
	})

	add(l, &mcp.Tool{
		Name: "postcard", Title: "Get a postcard", Annotations: readOnly, Icons: l.icons,
		Description: "Returns every kind of content at once: text, an image, audio, a resource link, and embedded text and binary resources.",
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

const voyageSchema = `{"type":"object","required":["vessel","destination"],"additionalProperties":false,"properties":{
	"vessel":{"type":"string","title":"Vessel","description":"The name on the bow.","minLength":2,"maxLength":40,"examples":["Petrel"]},
	"destination":{"type":"string","title":"Destination","enum":["aberlin","brinemouth","cormorant-bay","saltby"]},
	"pace":{"title":"Pace","default":"steady","type":"string","oneOf":[
		{"const":"easy","title":"Easy (4 knots)"},{"const":"steady","title":"Steady (7 knots)"},{"const":"racing","title":"Racing (12 knots)"}]},
	"departure":{"type":"string","title":"Departure","format":"date","examples":["2027-05-01"]},
	"crew":{"type":"integer","title":"Crew","description":"People on board.","minimum":1,"maximum":12,"default":2},
	"night_sailing":{"type":"boolean","title":"Sail by night","default":false},
	"max_wind":{"title":"Wind limit","description":"In knots; null means any weather.","default":25,
		"anyOf":[{"type":"number","exclusiveMinimum":0},{"type":"null"}]},
	"equipment":{"type":"array","title":"Equipment","uniqueItems":true,"items":{"type":"string","enum":["radio","radar","flares","life raft"]}},
	"skipper":{"type":"object","title":"Skipper","required":["name"],"properties":{
		"name":{"type":"string","title":"Name"},"email":{"type":"string","title":"Email","format":"email"}}},
	"stops":{"type":"array","title":"Stops","description":"Anchorages on the way, in order.","maxItems":8,"items":{
		"type":"object","required":["place"],"properties":{
			"place":{"type":"string","title":"Place"},"nights":{"type":"integer","title":"Nights","minimum":0}}}},
	"cargo":{"type":"object","title":"Cargo","description":"Kilograms, by kind of goods.","additionalProperties":{"type":"number","minimum":0}},
	"contact":{"title":"Contact","description":"How the lighthouse can reach you.","oneOf":[
		{"type":"object","title":"By radio","required":["via","channel"],"properties":{
			"via":{"type":"string","const":"radio"},"channel":{"type":"integer","title":"Channel","minimum":1,"maximum":88,"examples":[16]}}},
		{"type":"object","title":"By signal lamp","required":["via","colour"],"properties":{
			"via":{"type":"string","const":"lamp"},"colour":{"type":"string","title":"Colour","enum":["white","red","green"]}}}]},
	"notes":{"type":"string","title":"Notes","description":"Anything else that the keeper should know."}}}`

func (l *lighthouse) addVoyageTool() {
	type voyage struct{ Vessel, Destination, Pace string }
	add(l, &mcp.Tool{
		Name: "plan_voyage", Title: "Plan a voyage", Annotations: readOnly, InputSchema: voyageSchema,
		Description: "Works out the sailing time to a harbour, and repeats the arguments as they arrived. " +
			"Its form has every kind of field: choices, a nested object, rows, a map, alternatives, null and defaults.",
	}, func(_ context.Context, req *mcp.CallToolRequest, a voyage) (*mcp.CallToolResult, error) {
		to, _ := findHarbour(a.Destination)
		knots := map[string]float64{"easy": 4, "steady": 7, "racing": 12}[a.Pace]
		result := textResult(fmt.Sprintf("%s reaches %s, %g nautical miles away, in %.1f hours at %g knots. The plan as received:",
			a.Vessel, to.Name, to.Miles, to.Miles/knots, knots))
		result.Content = append(result.Content, &mcp.TextContent{Text: rawjson.Value(req.Params.Arguments).Indent().String()})
		return result, nil
	})
}

// addReportTools adds a tool with structured output, and one for each way in which a call can fail.
func (l *lighthouse) addReportTools() {
	type units struct{ Units string }
	add(l, &mcp.Tool{
		Name: "weather_report", Title: "Read the instruments", Annotations: readOnly,
		Description: "Returns the weather as structured content that conforms to its outputSchema.",
		InputSchema: `{"type":"object","additionalProperties":false,"properties":{
			"units":{"type":"string","description":"For the temperature.","enum":["celsius","fahrenheit"],"default":"celsius"}}}`,
		OutputSchema: `{"type":"object","required":["temperature","units","wind","visibility"],"properties":{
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

	add(l, &mcp.Tool{
		Name: "tide_table", Title: "Look up the tides (wrong on purpose)", Annotations: readOnly,
		Description: "Breaks its own outputSchema on purpose: the third tide's height is a string, and the fourth has no kind.",
		OutputSchema: `{"type":"object","required":["tides"],"properties":{"tides":{"type":"array","items":{
			"type":"object","required":["time","kind","metres"],"properties":{
				"time":{"type":"string"},"kind":{"type":"string","enum":["high","low"]},"metres":{"type":"number"}}}}}}`,
	}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, error) {
		return structured(rawjson.Value(`{"tides":[{"time":"03:12","kind":"high","metres":4.6},{"time":"09:27","kind":"low","metres":0.8},` +
			`{"time":"15:38","kind":"high","metres":"4.9"},{"time":"21:51","metres":0.6}]}`)), nil
	})

	add(l, &mcp.Tool{
		Name: "radio_mainland", Title: "Radio the mainland (fails)", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(true)},
		Description: "Always fails as a tool should: with an isError result, which a model can read and act on.",
	}, func(ctx context.Context, req *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, error) {
		log(ctx, req, "error", "Nothing but static on channel 16.")
		return failure("No answer from the mainland: a gull is nesting on the aerial. Try again after the breeding season."), nil
	})

	add(l, &mcp.Tool{
		Name: "start_generator", Title: "Start the generator (protocol error)", Annotations: nonDestructive,
		Description: "Always fails with a JSON-RPC error, as a server does when it breaks down itself.",
	}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, error) {
		return nil, &jsonrpc.Error{
			Code: jsonrpc.CodeInternalError, Message: "The generator has seized", Data: json.RawMessage(`{"part":"fuel pump","attempts":3}`),
		}
	})
}

func (l *lighthouse) addChoreTools() {
	add(l, &mcp.Tool{
		Name: "polish_lens", Title: "Polish the lens (slow)", Annotations: nonDestructive,
		Description: "Takes its time, reports progress and writes a log message for each pane. If you cancel it, the logbook says where it stopped.",
		InputSchema: `{"type":"object","additionalProperties":false,"properties":{
			"seconds":{"type":"number","description":"How long the whole job takes.","minimum":0,"maximum":600,"default":6},
			"panes":{"type":"integer","description":"How many steps it has.","minimum":1,"maximum":1000,"default":12}}}`,
	}, l.polishLens)

	add(l, &mcp.Tool{
		Name: "toggle_fog", Title: "Let the fog come or go", Annotations: nonDestructive,
		Description: "Changes the list of tools and notifies the client: sound_foghorn exists only in fog.",
	}, l.toggleFog)
}

type polishing struct{ Seconds, Panes float64 }

func (l *lighthouse) polishLens(ctx context.Context, req *mcp.CallToolRequest, a polishing) (*mcp.CallToolResult, error) {
	for pane := 1.0; pane <= a.Panes; pane++ {
		select {
		case <-ctx.Done():
			l.record(context.WithoutCancel(ctx), fmt.Sprintf("Polishing was cancelled at pane %g.", pane))
			return nil, ctx.Err()
		case <-time.After(time.Duration(a.Seconds / a.Panes * float64(time.Second))):
		}
		message := fmt.Sprintf("Pane %g of %g shines.", pane, a.Panes)
		if token := req.Params.GetProgressToken(); token != nil {
			// A client that has gone cancels the context.
			_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: pane, Total: a.Panes, Message: message})
		}
		log(ctx, req, "info", message)
		if pane == 7 {
			log(ctx, req, "warning", "Pane 7 has a hairline crack.")
		}
	}
	return textResult(fmt.Sprintf("The lens shines. Panes polished: %g.", a.Panes)), nil
}

func (l *lighthouse) toggleFog(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.foggy = !l.foggy
	if !l.foggy {
		l.server.RemoveTools("sound_foghorn")
		return textResult("The fog lifts. The tool sound_foghorn is gone."), nil
	}
	add(l, &mcp.Tool{
		Name: "sound_foghorn", Title: "Sound the foghorn", Annotations: nonDestructive, Description: "Warns the ships. It exists only while there is fog.",
	}, func(_ context.Context, req *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, error) {
		result := textResult("The horn booms across the water.")
		if req.ProtocolVersion() >= revision.V20250326 {
			result.Content = append(result.Content, &mcp.AudioContent{Data: foghorn(), MIMEType: "audio/wav"})
		}
		return result, nil
	})
	return textResult("Fog rolls in. There is a new tool: sound_foghorn."), nil
}
