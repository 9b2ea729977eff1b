package faulty

import (
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

// What the correct server offers.
const (
	Tool     = "report"
	Resource = "file:///notes.txt"
	Prompt   = "greet"
)

// The methods that stand for messages which the server sends before its reply to tools/call.
const (
	Log      = "notifications/message"
	Progress = "notifications/progress"
)

const (
	meta        = `"_meta":{"example.com/note":"x"}`
	icons       = `"icons":[{"src":"https://example.com/a.png","mimeType":"image/png","sizes":["48x48"],"theme":"dark"}]`
	annotations = `"annotations":{"audience":["user"],"priority":0.5,"lastModified":"2025-01-12T15:00:58Z"}`
	labels      = `"title":"A title","description":"A description",` + icons + `,` + meta
	serverInfo  = `{"name":"faulty","version":"1.0.0","title":"Faulty","description":"A server","websiteUrl":"https://example.com/",` + icons + `}`
	features    = `"tools":{"listChanged":false},"resources":{"listChanged":false,"subscribe":false},"prompts":{"listChanged":false},` +
		`"logging":{},"completions":{},"experimental":{"example":{}},"extensions":{"example.com/extension":{}}`
	dialect = `"$schema":"https://json-schema.org/draft/2020-12/schema"`
)

// results are correct, and have every field that the specification names. They are not made from package shape,
// so that a field which that has missed shows.
var results = map[string]string{
	"initialize": `{"protocolVersion":"2025-11-25","serverInfo":` + serverInfo + `,"instructions":"Use it.",` + meta + `,
		"capabilities":{` + features + `,"tasks":{"list":{},"cancel":{},"requests":{"tools":{"call":{}}}}}}`,
	"server/discover": `{"supportedVersions":["2026-07-28"],"capabilities":{` + features + `},"instructions":"Use it.",
		"_meta":{"` + revision.MetaServerInfo + `":` + serverInfo + `}}`,
	"tools/list": `{"tools":[{"name":"report",` + labels + `,"execution":{"taskSupport":"forbidden"},
		"annotations":{"title":"Report","readOnlyHint":true,"destructiveHint":false,"idempotentHint":true,"openWorldHint":false},
		"inputSchema":{` + dialect + `,"type":"object","properties":{"city":{"type":"string"}},"required":["city"]},
		"outputSchema":{` + dialect + `,"type":"object","properties":{"at":{"type":"string"}},"required":["at"]}},
		{"name":"other","description":"Another tool","inputSchema":{"type":"object","properties":{}}}],"nextCursor":"last",` + meta + `}`,
	"resources/list": `{"resources":[{"uri":"file:///notes.txt","name":"notes","mimeType":"text/plain","size":5,` + labels + `,` + annotations + `}],
		"nextCursor":"last",` + meta + `}`,
	"resources/templates/list": `{"resourceTemplates":[{"uriTemplate":"file:///{name}","name":"files","mimeType":"text/plain",` + labels + `,` + annotations + `}],
		"nextCursor":"last",` + meta + `}`,
	"prompts/list": `{"prompts":[{"name":"greet",` + labels + `,"arguments":[{"name":"who","title":"Who","description":"A name","required":false}]}],
		"nextCursor":"last",` + meta + `}`,
	"tools/call": `{"content":[{"type":"text","text":"Sunny",` + annotations + `,` + meta + `},
		{"type":"image","data":"aGVsbG8=","mimeType":"image/png",` + annotations + `,` + meta + `},
		{"type":"audio","data":"aGVsbG8=","mimeType":"audio/wav",` + annotations + `,` + meta + `},
		{"type":"resource_link","uri":"file:///notes.txt","name":"notes","mimeType":"text/plain","size":5,` + labels + `,` + annotations + `},
		{"type":"resource","resource":{"uri":"file:///notes.txt","text":"hello"},` + annotations + `,` + meta + `}],
		"structuredContent":{"at":"2025-01-12T15:00:58Z"},"isError":false,
		"_meta":{"example.com/note":"x","progressToken":"p","` + revision.MetaRelatedTask + `":{"taskId":"t"}}}`,
	"resources/read": `{"contents":[{"uri":"file:///notes.txt","mimeType":"text/plain","text":"hello",` + meta + `},
		{"uri":"file:///notes.bin","mimeType":"application/octet-stream","blob":"aGVsbG8=",` + meta + `}],` + meta + `}`,
	"prompts/get": `{"description":"A greeting","messages":[{"role":"user","content":{"type":"text","text":"Hello"}}],` + meta + `}`,
}

var lastPages = map[string]string{"tools/list": `{"tools":[]}`, "resources/list": `{"resources":[]}`,
	"resources/templates/list": `{"resourceTemplates":[]}`, "prompts/list": `{"prompts":[]}`}

var notifications = map[string]string{
	Log:      `{"level":"info","logger":"app","data":"Working",` + meta + `}`,
	Progress: `{"progressToken":"replaced","progress":1,"total":2,"message":"Half",` + meta + `}`,
}

// JSON returns a text that is known to be JSON as a compact Value.
func JSON(text string) rawjson.Value {
	v, err := rawjson.Parse([]byte(text), 0)
	if err != nil {
		panic(err)
	}
	return v.Compact()
}

// inRevision returns a result as the server's revision wants it.
func (s Server) inRevision(method string, result rawjson.Value) rawjson.Value {
	switch {
	case !s.stateless() && method == "initialize":
		return result.With("protocolVersion", rawjson.String(s.revision()))
	case !s.stateless():
		return result
	case method == "tools/list" && result.Get("tools").Len() > 0:
		result = set(result, []string{"tools", "0", "execution"}, nil)
	}
	if lastPages[method] != "" || method == "server/discover" || method == "resources/read" {
		result = result.With("ttlMs", rawjson.Int(0)).With("cacheScope", rawjson.String("private"))
	}
	return result.With("resultType", rawjson.String("complete"))
}
