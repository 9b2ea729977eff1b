package suite

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v4"
	"pgregory.net/rapid"

	"mcpscope/internal/schema"
	"mcpscope/internal/text/yamltext"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

const head = "version: 1\ntests:\n"

func TestAFaultIsNamedWithItsLine(t *testing.T) {
	const call, captures = head + "  - call: a\n", head + "  - call: a\n    capture: {id: .id}\n  - call: b\n"
	for text, want := range map[string]string{
		"":                               "f.yaml: the file is empty",
		"# nothing\n":                    "f.yaml: the file is empty",
		"tests:\n  - call: a\n":          "f.yaml:1: the file has no version",
		"version: 2\nsuites: []\n":       "f.yaml:1: the file has version 2",
		"version: one\n":                 `f.yaml:1: the version must be 1, not "one"`,
		"version: 1\ntest: []\n":         `f.yaml:2: unknown key "test" in the file; did you mean "tests"?`,
		"version: 1\ntests: []\n":        "f.yaml:2: the file has no tests",
		"version: 1\ntests: {call: a}":   "f.yaml:2: tests must be a list",
		"version: 1\nurl: a\ncommand: b": "f.yaml:3: url and command cannot both be given",
		`{"version":1,"snapshots":{}}`:   "f.yaml: this file holds snapshots",
		"```yaml\n" + call + "```\n":     "f.yaml:1:",
		call + "---\n" + call:            "f.yaml:4: a second YAML document",
		head + "  - name: a\n":           "f.yaml:3: a test needs one of call, read and prompt",
		head + "  - just text\n":         "f.yaml:3: a test must be made of keys with values",

		call + "    read: b\n":                        "f.yaml:4: call and read cannot both be given",
		call + "    expects: [.a]\n":                  `f.yaml:4: unknown key "expects" in a test; did you mean "expect"?`,
		call + "    expect: .a\n    expect: .b\n":     `f.yaml:5: the key "expect" is also at line 4`,
		call + "    expect:\n":                        "f.yaml:4: expect is empty",
		call + "    expect:\n      - .a ==\n":         "f.yaml:5: wrong expression: column 6: the expression ends too early",
		call + "    expect: |\n      .a |\n      x\n": "f.yaml:6: wrong expression: line 2, column 1: there is no function x",
		call + "    expect:\n      - . == {a: 1}\n":   "f.yaml:5: an expression must be text",
		call + "    expect:\n      - [.a] == [1]\n":   "single quotes",
		call + "    expect: .a == \"x #1\"\n":         `YAML reads " #" as the start of a comment`,
		call + "    expect: $id == 1\n":               "f.yaml:4: wrong expression: column 1: there is no variable $id",
		call + "    expect: env.HOME\n":               "the environment is not available",
		call + "    outcome: error\n":                 `f.yaml:4: "error" is not an outcome`,
		call + "    timeout: soon\n":                  "f.yaml:4: timeout:",
		call + "    snapshot: please\n":               "f.yaml:4: snapshot must be true or false",
		call + "    ignore: [.a]\n":                   "f.yaml:4: ignore is about a snapshot",
		call + "    capture: {my-id: .a}\n":           `f.yaml:4: "my-id" cannot name a capture`,
		call + "    arguments: [1]\n":                 "f.yaml:4: arguments must be an object",
		call + "    arguments: {zip: 01234}\n":        "f.yaml:4: 01234 may be a number or text",
		call + "    arguments: {city:Bern}\n":         `f.yaml:4: the key "city:Bern" has no value`,
		call + "    arguments: {a: 1, a: 2}\n":        `f.yaml:4: the key "a" is also at line 4`,
		call + "    arguments: &a {b: *a}\n":          "f.yaml:4: the entry is too large or too deeply nested",
		call + "    answers: {elicitation: {}}\n":     `f.yaml:4: unknown key "elicitation" in answers`,
		call + "    answers: {roots/list: {}}\n":      "f.yaml:4: an answer to roots/list needs the key roots",

		call + "    snapshot: true\n    ignore: [/result/a]\n":                   "f.yaml:5: wrong expression",
		call + "    snapshot: true\n  - call: a\n    snapshot: true\n":           `f.yaml:5: the test at line 3 is also named "call a"`,
		call + "    arguments: {a: \"{{id}}\"}\n    capture: {id: .id}\n":        "f.yaml:4: unknown capture {{id}}",
		head + "  - read: a\n    arguments: {b: 1}\n":                            "f.yaml:4: read takes no arguments",
		head + "  - prompt: a\n    outcome: tool-error\n":                        "f.yaml:4: only a call can end in tool-error",
		captures + "    arguments:\n      a:\n        - \"x {{ di }}\"\n":        `f.yaml:8: unknown capture {{di}}: no earlier test makes it; did you mean "id"?`,
		captures + "    arguments: {a: {{id}}}\n":                                "f.yaml:6: a capture goes in quotes",
		captures + "    arguments: {\"{{id}}\": 1}\n":                            "f.yaml:6: a capture can be a value, but not a key",
		captures + "    expect: .a == {{other}}\n":                               "f.yaml:6: unknown capture {{other}}",
		call + "    cal: a\n    capture: {id: .a}\n  - {read: \"{{id}}\", x: 1}": "did you mean \"call\"?\nf.yaml:6: unknown key \"x\"",
	} {
		if _, err := Parse("f.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngave %v\nwant %s", text, err, want)
		}
	}
}

func TestValuesKeepTheirDigitsAndAnchorsAreFollowed(t *testing.T) {
	f, err := Parse("f.yaml", []byte("\ufeff---\r\n"+strings.ReplaceAll(head+`  - &first
    call: a
    arguments: &args {big: 9007199254740993, price: 1.50, on: True, no: no, day: 2026-01-02, none: ~}
  - <<: *first
    name: 404
    arguments: {<<: *args, big: "1"}
`, "\n", "\r\n")))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := f.Tests[0].args.String(), `{"big":9007199254740993,"price":1.50,"on":true,"no":"no","day":"2026-01-02","none":null}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if second := f.Tests[1]; second.Name != "404" || second.subject != "a" || second.args.Get("big").String() != `"1"` || second.args.Len() != 6 {
		t.Errorf("%+v", second)
	}
}

func TestAReferenceInAnExpressionBecomesAVariable(t *testing.T) {
	for expr, want := range map[string]string{
		`.a == {{id}}`:                   `.a == $id`,
		`.a == "{{ id }}"`:               `.a == $id`,
		`.a == "n {{id}}{{id}}"`:         `.a == "n \($id)\($id)"`,
		`"\"{{id}}" + "{{id}}\""`:        `"\"\($id)" + "\($id)\""`,
		`"\(({{id}}) + "{{id}}"){{id}}"`: `"\(($id) + $id)\($id)"`,
		`"a"+"{{"{{"}}id}}"`:             `"a"+"{{id}}"`,
	} {
		if got := withVariables(expr); got != want {
			t.Errorf("%s gave %s, want %s", expr, got, want)
		}
	}
}

func jsonValues(depth int) *rapid.Generator[rawjson.Value] {
	texts := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"{{id}}", "{{{x}}}", literalBraces, "<<", "null", "0755", "1e3", "- a", "a: b", " #", "\n a\n", "~", "True"}))
	return rapid.Custom(func(t *rapid.T) rawjson.Value {
		switch kind := rapid.IntRange(0, 1+2*min(depth, 1)).Draw(t, "kind"); kind {
		case 0:
			return rawjson.String(texts.Draw(t, "text"))
		case 1:
			return rawjson.Value(rapid.SampledFrom([]string{"null", "true", "0", "-0", "1.50", "1E3", "1e400", "123456789012345678901234567890"}).Draw(t, "scalar"))
		case 2:
			return rawjson.Array(rapid.SliceOfN(jsonValues(depth-1), 0, 3).Draw(t, "elements")...)
		}
		var all []rawjson.Member
		for _, key := range rapid.SliceOfNDistinct(texts, 0, 3, rapid.ID).Draw(t, "keys") {
			all = append(all, rawjson.M(key, jsonValues(depth-1).Draw(t, "value")))
		}
		return rawjson.Object(all...)
	})
}

func TestWhatIsWrittenIsReadBackTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := jsonValues(3).Draw(t, "value")
		d := Draft{Comment: rapid.String().Draw(t, "comment"), Name: "n" + rapid.String().Draw(t, "name"), Action: Call, Subject: "{{tool}}",
			Args: rawjson.Object(rawjson.M("v", value)), Expect: []string{".v == " + Literal(value)}}
		text, err := Append("f.yaml", Write(Server{URL: "http://localhost/mcp"}, d), Write(Server{}, d))
		if err != nil {
			t.Fatal(err)
		}
		f, err := Parse("f.yaml", text)
		if err != nil || len(f.Tests) != 2 {
			t.Fatalf("%v\n%s", err, text)
		}
		for _, read := range f.Tests {
			if sent := (captured{}).fill(read.args); read.Name != d.Name || sent.Compact().String() != d.Args.Compact().String() || read.expect[0].filter.String() != d.Expect[0] {
				t.Fatalf("%q with %s was read from\n%s", read.Name, sent, text)
			}
		}
	})
}

func TestAppendKeepsTheTextAroundTheNewTest(t *testing.T) {
	d := Draft{Name: "b", Action: Read, Subject: "x://b"}
	for text, want := range map[string]string{
		"# mine\ntests:\n- call: a # first\nversion: 1": "# mine\ntests:\n- call: a # first\n- name: b\n  read: x://b\nversion: 1\n",
		"version: 1\ntests:\n    - call: a\n\n":         "version: 1\ntests:\n    - call: a\n\n    - name: b\n      read: x://b\n",
		"version: 1":                                    "version: 1\ntests:\n  - name: b\n    read: x://b\n",
		"version: 1\ntests: [{call: a}]":                "f.yaml:2: a test can be added only to a list in which each test begins with \"- \" on a line of its own",
	} {
		added, err := Append("f.yaml", []byte(text), Write(Server{}, d))
		if err != nil {
			added = []byte(err.Error())
		}
		if string(added) != want {
			t.Errorf("%q gave %q, want %q", text, added, want)
		}
	}
}

func TestTheSchemaAgreesWithTheParser(t *testing.T) {
	var published struct {
		Properties  map[string]json.RawMessage
		Definitions struct {
			Test struct{ Properties map[string]json.RawMessage }
		}
	}
	if err := json.Unmarshal(Schema(), &published); err != nil {
		t.Fatal(err)
	}
	keys := fmt.Sprint(slices.Sorted(maps.Keys(published.Properties)), slices.Sorted(maps.Keys(published.Definitions.Test.Properties)))
	if want := fmt.Sprint(slices.Sorted(slices.Values(fileKeys)), slices.Sorted(slices.Values(testKeys))); keys != want {
		t.Errorf("the schema has the keys %s, and the parser %s", keys, want)
	}
	demo, err := os.ReadFile("../../demo/testdata/demo.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for text, valid := range map[string]bool{string(demo): true, head + "  - {call: a, outcome: [ok, rpc-error], timeout: 2}": true,
		head + "  - {call: a, read: b}": false, head + "  - {call: a, outcome: fine}": false, head + "  - {call: a, ignore: .a}": false} {
		var document yaml.Node
		if err := yaml.Unmarshal([]byte(text), &document); err != nil {
			t.Fatal(err)
		}
		value, _ := new(yamltext.Converter).JSON(document.Content[0])
		_, err := Parse("f.yaml", []byte(text))
		if verdict := schema.Validate(Schema(), value, limit.Limits{Validation: time.Minute}); verdict.Valid() != valid || (err == nil) != valid {
			t.Errorf("%.80s: the schema says %+v, and the parser %v", text, verdict, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(head + "  - &a\n    call: a\n    capture: {id: .id}\n  - <<: *a\n    arguments: {a: \"{{id}}\"}\n    expect: ['\"\\({{id}})\"']\n    snapshot: true\n    ignore: .a")
	f.Add(head + "  - &a {<<: *a, answers: {roots/list: [{roots: []}]}}")
	f.Add("version: 1\ncommand: [a, b]\ntests: &t [*t]")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Parse("f.yaml", []byte(text))
		if (err == nil) == (file == nil) || err != nil && len(Faults(err)) == 0 {
			t.Fatalf("%v, %v", file, err)
		}
		_, _ = Append("f.yaml", []byte(text), Write(Server{}, Draft{Name: "a", Action: Call, Subject: "a"}))
	})
}
