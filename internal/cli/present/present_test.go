package present

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"mcpscope/internal/mcp"
	"mcpscope/internal/text/terminal"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

func toolWith(inputSchema string) mcp.Item {
	return mcp.Item{Kind: mcp.Tools, Key: "t", Raw: rawjson.Value(`{"inputSchema":` + inputSchema + `}`)}
}

func TestTypesReadAsInTypeScript(t *testing.T) {
	for property, want := range map[string]string{
		`true`:                       "any",
		`{"type":["string","null"]}`: "string | null",
		`{"type":"array","items":{"enum":[1,"a"]}}`:               `(1 | "a")[]`,
		`{"anyOf":[{"$ref":"#/$defs/id"},{"type":"null"}]}`:       "integer | null",
		`{"allOf":[{"$ref":"#/$defs/id"}]}`:                       "integer",
		`{"type":"string","oneOf":[{"const":"a"},{"const":"b"}]}`: `"a" | "b"`,
		`{"allOf":[{"type":"number"},{"$ref":"#/$defs/id"}]}`:     "integer",
		`{"type":"string","nullable":true}`:                       "string | null",
		`{"items":{"type":"string"}}`:                             "string[]",
		`{"anyOf":[{"not":{}},{"type":"string"}]}`:                "string",
		`{"type":"string","enum":[]}`:                             "never",
		`{"$ref":"#/properties/p"}`:                               "any",
		`{"$ref":"https://example.com/s"}`:                        "any",
	} {
		if got := Parameters(toolWith(`{"$defs":{"id":{"type":"integer"}},"properties":{"p":` + property + `}}`))[0].Type; got != want {
			t.Errorf("%s reads as %s, want %s", property, got, want)
		}
	}
}

func TestOnlyWhatEveryBranchNeedsIsRequired(t *testing.T) {
	tool := toolWith(`{"allOf":[{"properties":{"a":{}},"required":["a"]}],
		"oneOf":[{"properties":{"b":{}},"required":["b"]},{"properties":{"c":{}},"required":["c"]}]}`)
	var labels []string
	for _, p := range Parameters(tool) {
		labels = append(labels, p.Label())
	}
	if got := strings.Join(labels, " "); got != "a* b c" {
		t.Errorf("the parameters are %s", got)
	}
}

func TestDescriptionShowsWhatIsBehindANullableUnionOrBesideAReference(t *testing.T) {
	var out strings.Builder
	err := Printer{To: &out}.Tool(toolWith(`{"$ref":"#/$defs/tree","properties":{"own":{"$ref":"#/$defs/size","maximum":9}},"$defs":{
		"size":{"type":"integer","minimum":1},
		"tree":{"properties":{
			"name":{"anyOf":[{"type":"string","description":"Of the tree","pattern":"^a","maxLength":5},{"type":"null"}]},
			"leaves":{"anyOf":[{"type":"array","items":{"$ref":"#/$defs/leaf"}},{"type":"null"}]}}},
		"leaf":{"properties":{"next":{"anyOf":[{"$ref":"#/$defs/leaf"},{"type":"null"}]}}}}}`), mcp.Info{})
	if err != nil {
		t.Fatal(err)
	}
	want := "t Cost: about 112 tokens of a model's context (447 B) Parameters (* is required) name string | null Of the tree (pattern ^a, maxLength 5) " +
		"leaves object[] | null leaves[].next object | null own integer (maximum 9, minimum 1)"
	got := strings.Join(strings.Fields(out.String()), " ")
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestSchemaThatMultipliesIsCutShort(t *testing.T) {
	var levels []string
	for level := range 8 {
		var properties []string
		for i := range 40 {
			properties = append(properties, fmt.Sprintf(`"p%d":{"$ref":"#/$defs/l%d"}`, i, level+1))
		}
		levels = append(levels, fmt.Sprintf(`"l%d":{"properties":{%s}}`, level, strings.Join(properties, ",")))
	}
	var out strings.Builder
	if err := (Printer{To: &out}).Tool(toolWith(`{"$ref":"#/$defs/l0","$defs":{`+strings.Join(levels, ",")+`}}`), mcp.Info{}); err != nil {
		t.Fatal(err)
	}
	if rows := strings.Count(out.String(), "\n"); rows > 5000 || !strings.Contains(out.String(), "\n  p39 ") {
		t.Errorf("%d rows, which should be few and have every top-level property", rows)
	}
}

func TestMisshapenResultIsShownAndNotLost(t *testing.T) {
	for result, want := range map[string]string{
		`{"content":"bare"}`:                                        "bare",
		`{"toolResult":"old"}`:                                      "old",
		`{"content":[{"type":"video","url":"v"}]}`:                  `"url": "v"`,
		`{"content":[{"type":"text","text":17}]}`:                   "17",
		`{"content":[{"type":"image","data":"%%"}]}`:                "not valid Base64",
		`{"content":[],"structuredContent":{"a":1e400}}`:            "1e400",
		`{"content":[{"type":"resource","resource":{"text":"r"}}]}`: "r",
	} {
		if got := printed(Printer{}, Join(ToolParts(rawjson.Value(result)))); !strings.Contains(got, want) {
			t.Errorf("%s is shown as %q", result, got)
		}
	}
}

func TestStructuredContentIsShownUnlessTheTextSaysTheSame(t *testing.T) {
	for _, c := range []struct {
		text, structured string
		shown            bool
	}{
		{`{"b": 2, "a": 1}`, `{"a":1,"b":2}`, false},
		{`{"a": 2, "b": 1}`, `{"a":1,"b":2}`, true},
		{`hello`, `{"result":"hello"}`, false},
		{`hello`, `{"a":1}`, true},
	} {
		result := rawjson.Value(`{"content":[{"type":"text","text":` + rawjson.String(c.text).String() + `}],"structuredContent":` + c.structured + `}`)
		if shown := Unshown(result, ToolParts(result)).Exists(); shown != c.shown {
			t.Errorf("%s: shown is %t", result, shown)
		}
	}
}

func TestListsFitTheWidth(t *testing.T) {
	tool := toolWith(`{"properties":{"場所":{},"second_parameter":{}},"required":["場所"]}`)
	tool.Key, tool.Description = "天気を調べる", strings.Repeat("今日の天気 \x1b[31m", 20)
	var out strings.Builder
	if err := (Printer{To: &out, Style: terminal.Style{Width: 50}}).List(mcp.Tools, []mcp.Item{tool}); err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(out.String()) {
		if terminal.Width(line) > 50 || strings.Contains(line, "\x1b") {
			t.Errorf("too wide, or not safe: %q", line)
		}
	}
	if !strings.Contains(out.String(), "場所*") {
		t.Errorf("the required key is not marked:\n%s", &out)
	}
}

func TestAToolIsDescribedAsATaskOnlyIfTheServerOffersTasks(t *testing.T) {
	tool := mcp.Item{Kind: mcp.Tools, Key: "slow", Raw: rawjson.Value(`{"name":"slow","execution":{"taskSupport":"optional"}}`)}
	rev, _ := revision.Lookup(revision.V20251125)
	for capabilities, want := range map[string]bool{`{"tasks":{"requests":{"tools":{"call":{}}}}}`: true, `{}`: false} {
		hints := hintWords(tool, mcp.Info{Revision: rev, Capabilities: rawjson.Value(capabilities)})
		if strings.Contains(hints, "can run as a task") != want {
			t.Errorf("with the capabilities %s, the hints are %q", capabilities, hints)
		}
	}
}

func printed(p Printer, text Pieces) string {
	var out strings.Builder
	p.To = &out
	_, _, _ = p.Stream(text)
	return out.String()
}

func TestTextIsNotChangedWhereItIsCutIntoChunks(t *testing.T) {
	for n := chunkBytes - 8; n <= chunkBytes+1; n++ {
		text := strings.Repeat("a", n) + "\r\n😀\u202e\r"
		if printed(Printer{}, Whole([]byte(text))) != text || printed(Printer{Terminal: true}, Whole([]byte(text))) != terminal.Safe(text)+"\n" {
			t.Errorf("it differs after %d bytes", n)
		}
	}
}

func TestLargeResultIsWrittenWithoutBeingBuilt(t *testing.T) {
	for name, result := range map[string]rawjson.Value{
		"deep JSON":   []byte(`{"structuredContent":` + strings.Repeat("[", 400) + strings.Repeat("1,", 50000) + "1" + strings.Repeat("]", 400) + "}"),
		"many blocks": []byte(`{"content":[` + strings.Repeat(`{"type":"text","text":"a"},`, 50000) + `{}]}`),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		written, _, err := Printer{To: io.Discard}.Stream(Join(ToolParts(result)))
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; !written || err != nil || used > 4<<20 {
			t.Errorf("%s: %d bytes were allocated: %v", name, used, err)
		}
	}
}
