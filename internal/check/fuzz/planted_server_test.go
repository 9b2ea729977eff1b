package fuzz_test

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode"

	"mcpscope/internal/connect"
	"mcpscope/internal/schema"
	"mcpscope/internal/target"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// The test binary is also the stdio server. The variable says whether its bugs are there.
const serverVariable = "FUZZ_TEST_SERVER"

func TestMain(m *testing.M) {
	// Under the race detector, each process that a test starts would sleep for a second at its end.
	os.Setenv("GORACE", "atexit_sleep_ms=0")
	if mode := os.Getenv(serverVariable); mode != "" {
		serveStdio(mode == "fixed")
		return
	}
	os.Exit(m.Run())
}

func process(mode string) connect.Profile {
	return connect.Profile{Revision: "2026-07-28",
		Target: target.Target{Command: []string{os.Args[0]}, Env: map[string]string{serverVariable: mode}}}
}

// tool is one of a test's server. Unless it is lax, it refuses arguments that break its schema.
type tool struct {
	name, properties, required, output string
	lax, writes                        bool
	// bug returns the members of the reply after its id, "" for the ordinary reply, or noReply.
	bug func(a rawjson.Value) string
}

const noReply = "none"

func (t tool) schema() rawjson.Value {
	return fmt.Appendf(nil, `{"type":"object","properties":{%s},"required":%s}`, t.properties, rawjson.Strings(strings.Fields(t.required)))
}

func toolError(text string) string {
	return fmt.Sprintf(`"result":{"isError":true,"content":[{"type":"text","text":%s}]}`, rawjson.String(text))
}

func internalError(text string) string {
	return fmt.Sprintf(`"error":{"code":-32603,"message":%s}`, rawjson.String(text))
}

func when(condition bool, reply string) string {
	if condition {
		return reply
	}
	return ""
}

func number(v rawjson.Value) float64 { n, _ := v.Float(); return n }

// answer returns the reply to a request, or "" for none.
func answer(tools []tool, m *jsonrpc.Message, fixed bool) string {
	members := `"result":{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`
	switch m.Method {
	case "notifications/cancelled":
		return ""
	case "tools/list":
		var listed []rawjson.Value
		for _, t := range tools {
			item := fmt.Appendf(nil, `{"name":%q,"inputSchema":%s,"annotations":{"readOnlyHint":%t}}`, t.name, t.schema(), !t.writes)
			listed = append(listed, rawjson.Value(item).With("outputSchema", rawjson.Container([]byte(t.output))))
		}
		members = `"result":{"tools":` + rawjson.Array(listed...).Compact().String() + `}`
	case "tools/call":
		t, arguments := tools[slices.IndexFunc(tools, func(t tool) bool { return t.name == m.Subject() })], m.Params.Get("arguments")
		members = ""
		if (!t.lax || fixed) && schema.Validate(t.schema(), arguments, limit.Default()).Failed() {
			members = toolError("These arguments are not allowed.")
		} else if t.bug != nil && !fixed {
			members = t.bug(arguments)
		}
	}
	switch members {
	case noReply:
		return ""
	case "":
		members = `"result":{"content":[],"structuredContent":{"mean":1}}`
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,%s}`, m.ID, members)
}

// exitAfterReply is set by a bug.
var exitAfterReply bool

func serveStdio(fixed bool) {
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 1<<20)
	for tools := planted(); lines.Scan(); {
		if reply := answer(tools, jsonrpc.First(lines.Bytes()), fixed); reply != "" {
			fmt.Println(reply)
		}
		if exitAfterReply {
			os.Exit(7)
		}
	}
}

func planted() []tool {
	opened := false
	return []tool{
		{name: "initial", properties: `"name":{"type":"string"},"upper":{"type":"boolean"}`, required: "name", bug: func(a rawjson.Value) string {
			return when(a.Get("name").Text()[0] == 0xff, noReply) // it panics on ""
		}},
		{name: "sort", properties: `"order":{"enum":["up","down","none"]}`, required: "order", bug: func(a rawjson.Value) string {
			return when(a.Get("order").Text() == "none", noReply)
		}},
		{name: "page", properties: `"query":{"type":"string"},"size":{"type":"integer","minimum":1}`, required: "query", bug: func(a rawjson.Value) string {
			return when(number(a.Get("size")) > 100, internalError("buffer of 100 is too small for "+a.Get("size").String()))
		}},
		{name: "slug", properties: `"title":{"type":"string"}`, required: "title", bug: func(a rawjson.Value) string {
			return when(strings.ContainsFunc(a.Get("title").Text(), func(r rune) bool { return r > unicode.MaxASCII }),
				toolError("Traceback (most recent call last):\n  File \"server.py\", line 9, in slug\nUnicodeEncodeError: "+a.Get("title").Text()))
		}},
		{name: "mean", properties: `"values":{"type":"array","items":{"type":"number"}}`, required: "values",
			output: `{"type":"object","properties":{"mean":{"type":"number"}}}`, bug: func(a rawjson.Value) string {
				return when(a.Get("values").Len() == 0, `"result":{"content":[],"structuredContent":{"mean":null}}`)
			}},
		{name: "greet", properties: `"nickname":{"anyOf":[{"type":"string"},{"type":"null"}]}`, bug: func(a rawjson.Value) string {
			return when(a.Get("nickname").IsNull(), toolError("Error executing tool greet: 'NoneType' object has no attribute 'upper'"))
		}},
		{name: "offset", properties: `"by":{"type":"integer"}`, required: "by", bug: func(a rawjson.Value) string {
			if number(a.Get("by")) < 0 {
				fmt.Println("going backwards")
			}
			return ""
		}},
		{name: "ratio", properties: `"of":{"type":"number"},"to":{"type":"number"}`, required: "of to", bug: func(a rawjson.Value) string {
			return when(number(a.Get("to")) == 0, `"result":{"content":[],"structuredContent":{"ratio":NaN}}`)
		}},
		{name: "rate", properties: `"stars":{"type":"integer","maximum":5}`, required: "stars", lax: true, bug: func(a rawjson.Value) string {
			return when(schema.TypeOf(a.Get("stars")) != "integer", toolError("stars must be a whole number"))
		}},
		{name: "store", properties: `"key":{"type":"string"}`, required: "key", bug: func(a rawjson.Value) string {
			return when(len(a.Get("key").Text()) > 255, toolError("Error: too long\n    at put (/srv/store.js:4:11)"))
		}},
		{name: "draw", required: "shapes", properties: `"shapes":{"type":"array","items":{"oneOf":[
			{"type":"object","required":["kind"],"properties":{"kind":{"const":"dot"}}},
			{"type":"object","required":["kind","radius"],"properties":{"kind":{"const":"circle"},"radius":{"type":"number","minimum":0}}}]}}`,
			bug: func(a rawjson.Value) string {
				return when(slices.ContainsFunc(slices.Collect(a.Get("shapes").Elements()), func(shape rawjson.Value) bool {
					return shape.Get("kind").Text() == "circle" && number(shape.Get("radius")) == 0
				}), toolError("Error calling tool 'draw': float division by zero"))
			}},
		{name: "export", properties: `"as":{"enum":["csv","pdf"]},"zip":{"type":"boolean"},"note":{"type":"string"}`, required: "as zip", bug: func(a rawjson.Value) string {
			return when(a.Get("as").Text() == "pdf" && a.Get("zip").IsTrue(), internalError("Internal error"))
		}},
		{name: "flush", properties: `"all":{"type":"boolean"}`, required: "all", bug: func(a rawjson.Value) string {
			exitAfterReply = a.Get("all").IsTrue()
			return ""
		}},
		{name: "door", properties: `"do":{"enum":["look","open","knock","lock"]}`, required: "do", bug: func(a rawjson.Value) string {
			opened = opened || a.Get("do").Text() == "open"
			if opened && a.Get("do").Text() == "lock" {
				fmt.Fprintln(os.Stderr, "the operator's own words")
				os.Exit(3)
			}
			return ""
		}},
	}
}
