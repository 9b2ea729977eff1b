package demo

import (
	"context"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpscope/internal/wire/rawjson"
)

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
	add(l, tool{
		name: "plan_voyage", title: "Plan a voyage", hints: readOnly(), input: voyageSchema,
		description: "Works out the sailing time to a harbour, and repeats the arguments as they arrived. " +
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
