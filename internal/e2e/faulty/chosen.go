package faulty

import (
	"fmt"
	"net/http"
	"strings"

	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

const (
	list   = "tools/list"
	call   = "tools/call"
	input  = "/result/tools/0/inputSchema"
	output = "/result/tools/0/outputSchema"
)

// Chosen returns the servers that a change of one field's type does not give: other values, added fields, other
// revisions and transports, and faults of delivery.
func Chosen() []Server {
	servers := []Server{{Name: "correct"}, {Name: "stdio", Over: transcript.Stdio}, {Name: "HTTP+SSE", Over: transcript.SSE}}
	for _, name := range revision.Names() {
		old := Server{Name: name, Revision: name}
		servers = append(servers, old, old.With(list, "/result/tools/0/title", "7"), old.With(call, "/result/structuredContent/at", "7"))
	}
	for _, group := range [][]Server{values(), formats(), schemas(), validators(), deliveries(), streams()} {
		servers = append(servers, group...)
	}
	return servers
}

func values() []Server {
	plain := With(list, output, "")
	servers := []Server{
		With(call, "/result/unknown", `{"a":null}`), With(list, "/result/tools/0/unknown", "null"), With("initialize", "/result/unknown", "1"),
		With("initialize", "/result/protocolVersion", `"2031-01-01"`), With("initialize", "/result/protocolVersion", `"2024-10-07"`),
		With("initialize", "/result/protocolVersion", `"2026-07-28"`), With("initialize", "/result/capabilities", `{"tools":true}`),
		With(call, "/result/content/0", `{"type":"json","json":{"a":1}}`), With(call, "/result/content/0/text", `{"a":1}`),
		With(call, "/result/content/1/data", `"data:image/png;base64,aGVsbG8="`), With(call, "/result/content/1/data", `"aGVsbG8"`),
		With(call, "/result/content/1/data", `"aGVs\nbG8="`), With(call, "/result/content/1/data", `"aGVs bG8="`), With(call, "/result/content/1/data", `"a-_sbG8="`),
		With(call, "/result/content/0/annotations/lastModified", `"2025-01-12T15:00:58"`), With(call, "/result/content/0/annotations/lastModified", `"2025-01-12"`),
		With(call, "/result/content/0/annotations/lastModified", `"2025-01-12T15:00:58.123456+02:00"`),
		With("resources/list", "/result/resources/0/uri", `"file:///my notes.txt"`), With("resources/list", "/result/resources/0/uri", `"/home/notes.txt"`),
		With("resources/list", "/result/resources/0/size", "5.0"), With("resources/list", "/result/resources/0/size", `"5.0"`),
		With("resources/read", "/result/contents/0/blob", "null"), With("resources/read", "/result/contents/1/text", "null"),
		With("prompts/get", "/result/messages/0/role", `"system"`),
		With(list, "/result/tools/0/name", `"my tool!"`), With(list, "/result/tools/1/name", `"report"`),
		With(list, "/result/tools/0/execution/taskSupport", `"required"`),
		With(list, "/result/tools/0/annotations/readOnlyHint", `"Yes"`), With(list, "/result/tools/0/annotations/readOnlyHint", "0.0"),
		With(call, "/result/isError", "true").With(call, "/result/structuredContent", ""),
		With(call, "/result/isError", "true").With(call, "/result/structuredContent/at", "7"),
		plain.With(call, "/result/structuredContent", "null"), plain.With(call, "/result/structuredContent", "[1]"), plain.With(call, "/result/structuredContent", `"x"`),
		plain.With(call, "/result/content", ""), plain.With(call, "/result", "{}"),
	}
	for _, method := range []string{"initialize", list, call} {
		servers = append(servers, With(method, "/error", "null"), With(method, "/unknown", "1"), With(method, "/id", IDAsText.String()),
			With(method, "/jsonrpc", `"1.0"`), With(method, "/error", `{"code":1,"message":"No"}`), With(method, "/method", "null"),
			With(method, "/result", "").With(method, "/error", `{"code":-32603,"message":"No"}`))
	}
	return servers
}

func formats() (servers []Server) {
	long := strings.Repeat("AAAA", 1100)
	for name, data := range map[string]string{"in parts": long + "AAA=" + long + "AAA=", "with dots at its end": long + "....",
		"with escapes": `\/\u002BAA` + long + `AAA\u003d`, "with escapes and no padding": `\/` + long + "A"} {
		s := With(call, "/result/content/1/data", `"`+data+`"`)
		s.Name = "long Base64 " + name
		servers = append(servers, s)
	}
	for _, uri := range []string{"s3://bucket:key", "db://host:table/x", "db://my table/x", "http://", "db://host:5432/a:b", "db://u:p@host/x", "db://[::1]:80/x",
		"db://host:70000", "db:///x", "urn:a:b", "file://C:/notes.txt", `file://C:\\notes.txt`, "db://host:/x", "notes://{id}"} {
		servers = append(servers, With("resources/list", "/result/resources/0/uri", `"`+uri+`"`))
	}
	return append(servers, With(call, "/result/content/0/annotations/lastModified", `"2025-01-12T5:00:00Z"`), With(call, "/id", IDWithPoint.String()))
}

// validators are about outputSchemas that the validators of clients read otherwise than the standard does.
func validators() (servers []Server) {
	add := func(subschema, value string) {
		servers = append(servers, With(list, output+"/properties/at", subschema).With(call, "/result/structuredContent/at", value))
	}
	for _, pattern := range []string{`^a\-?`, `^[a\-]`, `^[\w-.]`, `^[\w.-]`, `^[+-\w]?`, `(?i)^A`, `^(?i:A)`, `^\p{L}`, `^(?<n>a)`, `^(?P<n>a)`, `(?<!b)a`, `\Aa\Z`, `a\_?`, `a\@?`,
		`a\/?\.?`, `a}?`, `a]?`, `^a{1,2}$`, `a|{b`, `^[[:alpha:]]|a`, `a|\u{1F600}`, `\u0061`, `^[^\]]+?$`, `a|é`} {
		add(`{"type":"string","pattern":`+rawjson.String(pattern).String()+`}`, `"a"`)
	}
	for _, pair := range [][2]string{
		{`{"nullable":true}`, `"a"`}, {`{"type":"string","id":"x"}`, `"a"`}, {`{"type":"string","nullable":true}`, "null"},
		{`{"type":"string","$defs":{"unused":{"nullable":true}}}`, `"a"`}, {`{"anyOf":[{"enum":[]},{"type":"string"}]}`, `"a"`},
		{`{"type":"number","multipleOf":0.01}`, "19.99"}, {`{"type":"number","multipleOf":0.01}`, "19.995"}, {`{"type":"number","multipleOf":0.25}`, "19.75"},
		{`{"prefixItems":[{"type":"string"}],"items":false}`, `["a"]`}, {`{"prefixItems":[{"type":"string"}]}`, "[1]"},
		{`{"properties":{"a":{}},"unevaluatedProperties":false}`, `{"b":1}`}, {`{"type":"array","prefixItems":[{"type":"string"}]}`, "7"},
		{`{"format":"int32"}`, "5000000000"}, {`{"format":"int32"}`, "5"}, {`{"format":"byte"}`, `"!!"`}, {`{"format":"byte"}`, `"YQ=="`},
		{`{"format":"url"}`, `"a"`}, {`{"format":"url"}`, `"https://example.com/a?b"`}, {`{"format":"email"}`, `"a@localhost"`},
		{`{"format":"date-time"}`, `"2026-01-01 10:00:00Z"`},
	} {
		add(pair[0], pair[1])
	}
	return servers
}

func schemas() []Server {
	at := output + "/properties/at"
	servers := []Server{
		With(list, output, `{"type":"array","items":{"type":"string"}}`), With(list, output, `{"type":"array"}`).With(call, "/result/structuredContent", "[]"),
		With(list, input+"/properties/city", `{"type":"array"}`), With(list, input+"/anyOf", `[{"required":["city"]}]`),
		With(list, output+"/additionalProperties", "false").With(call, "/result/structuredContent/more", "1"),
	}
	for _, root := range []string{input + "/properties/city", at} {
		for _, subschema := range []string{`{"$ref":"#/$defs/none"}`, `{"type":"text"}`, `{"type":"string","pattern":"("}`, `{"type":"string","minLength":"1"}`,
			`{"type":"string","required":true}`, `{"type":"string","description":null}`, `{"type":["string","null"]}`, `{"enum":[]}`,
			`{"type":"string","nullable":true}`, `{"type":"string","format":"unknown"}`, `{"type":"string","exclusiveMinimum":true,"minimum":0}`} {
			servers = append(servers, With(list, root, subschema))
		}
	}
	for _, dialect := range []string{`"http://json-schema.org/draft-07/schema#"`, `"http://json-schema.org/draft-04/schema#"`, `"https://json-schema.org/draft/2019-09/schema"`} {
		servers = append(servers, With(list, output+"/$schema", dialect), With(list, input+"/$schema", dialect))
	}
	for format, value := range map[string]string{"date-time": "2025-01-12T15:00:58", "date": "12 January", "uri": "no scheme", "email": "nobody", "uuid": "1234"} {
		servers = append(servers, With(list, at+"/format", `"`+format+`"`).With(call, "/result/structuredContent/at", `"`+value+`"`))
	}
	// Another tool's schema may break the list, and cannot break the call.
	return append(servers, With(list, "/result/tools/1/outputSchema", `{"type":"object","properties":{"a":{"$ref":"#/$defs/none"}}}`))
}

// bytesThatAreNoJSON are put in place of a string in a reply.
var bytesThatAreNoJSON = [][2]string{{"Latin-1", "\"caf\xe9\""}, {"NaN", "NaN"}, {"a raw tab", "\"a\tb\""}, {"half a surrogate pair", `"\ud83d"`}, {"single quotes", "'x'"}}

func deliveries() (servers []Server) {
	for _, method := range []string{"initialize", list, call} {
		add := func(name string, s Server) {
			s.Name, s.Method = method+": "+name, method
			servers = append(servers, s)
		}
		add("as text/plain", Server{ContentType: "text/plain"})
		add("as Application/JSON", Server{ContentType: "Application/JSON; charset=UTF-8"})
		add("as application/json-rpc", Server{ContentType: "application/json-rpc"})
		add("an event", Server{Event: "message"})
		add("an event with no blank line after it", Server{Event: "message", NotEnded: true})
		add("an event named result", Server{Event: "result"})
		add("an event named result, over HTTP+SSE", Server{Event: "result", Over: transcript.SSE})
		add("an event as application/json", Server{Event: "message", ContentType: "application/json"})
		add("JSON as text/event-stream", Server{ContentType: "text/event-stream"})
		add("after an event that is no JSON", Server{Before: []byte("ping")})
		add("in a batch", Server{Prefix: []byte("["), Suffix: []byte("]")})
		add("after a BOM", Server{Prefix: []byte("\xef\xbb\xbf")})
		add("with gzip", Server{Gzip: true})
		for _, status := range []int{http.StatusCreated, http.StatusAccepted, http.StatusBadRequest, http.StatusInternalServerError} {
			add(fmt.Sprint("with HTTP ", status), Server{Status: status})
		}
		for _, text := range bytesThatAreNoJSON {
			add("with "+text[0], Server{Old: []byte(`"x"`), New: []byte(text[1])})
			add("an event with "+text[0], Server{Event: "message", Old: []byte(`"x"`), New: []byte(text[1])})
		}
	}
	const initialized = "notifications/initialized"
	for _, status := range []int{http.StatusOK, http.StatusNoContent, http.StatusBadRequest, http.StatusNotFound, http.StatusInternalServerError} {
		servers = append(servers, Server{Name: fmt.Sprint("a notification gets ", status), Method: initialized, Status: status})
	}
	for _, body := range []string{"null", "{}", `{"jsonrpc":"2.0","id":null,"result":{}}`} {
		servers = append(servers, Server{Name: "a notification gets 200 with " + body, Method: initialized, Status: http.StatusOK, New: []byte(body)})
	}
	for _, status := range []int{http.StatusMovedPermanently, http.StatusTemporaryRedirect, http.StatusPermanentRedirect} {
		servers = append(servers, Server{Name: fmt.Sprint("a redirect with ", status), Redirect: status})
	}
	return append(servers, Server{Name: "GET gets 404", GET: http.StatusNotFound}, Server{Name: "GET gets 500", GET: http.StatusInternalServerError})
}

// streams are faults on stdio and HTTP+SSE, where all messages share one stream.
func streams() (servers []Server) {
	for _, over := range []transcript.Transport{transcript.Stdio, transcript.SSE} {
		base := Server{Name: string(over), Over: over}
		servers = append(servers, base.With(call, "/jsonrpc", ""), base.With(call, "/error", "null"), base.With(list, "/result/nextCursor", "null"),
			base.With(call, "/id", IDAsText.String()), base.With(Log, "/jsonrpc", ""), base.With(Log, "/params/level", `"warn"`), base.With(Log, "/params", "null"))
		for _, method := range []string{"initialize", call} {
			add := func(name string, s Server) {
				s.Name, s.Method, s.Over = fmt.Sprintf("%s, %s: %s", over, method, name), method, over
				servers = append(servers, s)
			}
			add("after a banner", Server{Before: []byte("Server started")})
			add("after a log line in JSON", Server{Before: []byte(`{"level":"info","msg":"started"}`)})
			if over == transcript.Stdio {
				add("after a blank line", Server{Before: []byte(" ")})
				add("after text on its line", Server{Prefix: []byte("Started")})
			}
			add("with CRLF", Server{Suffix: []byte("\r")})
			add("with Latin-1", Server{Old: []byte(`"x"`), New: []byte("\"caf\xe9\"")})
			add("with NaN", Server{Old: []byte(`"x"`), New: []byte("NaN")})
		}
	}
	return servers
}
