package callexpr

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"mcpscope/internal/wire/limit"
)

var servers = []string{"s", "my", "my.server", "files"}

func TestExpressionsGiveTheirArguments(t *testing.T) {
	for text, want := range map[string]string{
		`s.now()`:             `s now {}`,
		` s.now `:             `s now {}`,
		`s.find({"q": "a"})`:  `s find {"q":"a"}`,
		`s.find(q: 'a')`:      `s find {"q":"a"}`,
		`s.find(q: "a",)`:     `s find {"q":"a"}`,
		"s.find (\n q='a'\n)": `s find {"q":"a"}`,
		`s.find(f: {tags: ['a', "b"], deep: null}, n: -1.5e3, ok: true)`: `s find {"f":{"tags":["a","b"],"deep":null},"n":-1.5e3,"ok":true}`,
		`s.say(t: 'it\'s (a), b: c')`:                                    `s say {"t":"it's (a), b: c"}`,
		"s.say('a b': '\"\\u00e9\n\\\\', größe: 9007199254740993)":       `s say {"a b":"\"\u00e9\n\\","größe":9007199254740993}`,
		`my.server.admin.list-all()`:                                     `my.server admin.list-all {}`,
		`my.servers.list()`:                                              `my servers.list {}`,
	} {
		call, err := Parse(text, servers, 0)
		if got := call.Server + " " + call.Tool + " " + call.Arguments.String(); err != nil || got != want {
			t.Errorf("%s: got %s, %v", text, got, err)
		}
	}
}

func TestABareStringGetsACaret(t *testing.T) {
	for text, want := range map[string]string{
		`s.find(q: a)`:  "quote string values\n  s.find(q: a)\n            ^",
		`s.天気(q: /tmp)`: "quote string values\n  s.天気(q: /tmp)\n            ^",
	} {
		if _, err := Parse(text, servers, 0); err == nil || err.Error() != want {
			t.Errorf("got\n%v", err)
		}
	}
}

func TestFaultsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		`z.find()`: `did you mean "s"?`, `filse.a.b()`: `did you mean "files"?`, `weather.now()`: "the servers are s, my", `find()`: "SERVER.TOOL", ``: "SERVER.TOOL",
		`s.()`: "name is missing", `s.f {"a": 1}`: "parentheses", `s.f("a")`: "needs its name", `s.f(a: 1`: `expected "," or ")"`, `s.f(a: 1 b: 2)`: `expected ","`,
		`s.f(a: 'x)`: "never closed", `s.f(a: 1, "a": 2)`: "twice", `s.f(a: True)`: "write true", `s.f(a: 007)`: "not a JSON number", `s.f(a: )`: "a value",
		`s.f(a: "C:\Users")`: "backslash", `s.f(a: “x”)`: "typographic", `s.f() x`: "nothing may follow", `s.f(,)`: "a key", `s.f(a: 12:30)`: "quote string values",
	} {
		if _, err := Parse(text, servers, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestNestingIsBounded(t *testing.T) {
	_, err := ParseTool("f(a: "+strings.Repeat("[", 1_000_000), 0)
	if _, ok := errors.AsType[*limit.Error](err); !ok || len(err.Error()) > 400 {
		t.Errorf("got %.500v", err)
	}
	if _, err := ParseTool("f(a: [[]])", 3); err != nil {
		t.Error(err)
	}
}

func TestAnyJSONObjectKeepsItsValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.MapOf(rapid.String(), rapid.SliceOfN(rapid.String(), 1, 3)).Draw(t, "object")
		text, _ := json.MarshalIndent(want, "", " ")
		arguments, err := ParseArguments(string(text), 0)
		var got map[string][]string
		if err != nil || json.Unmarshal(arguments, &got) != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %s, %v", arguments, err)
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{`s.f()`, `s.f({"a": [1, {}]})`, `my.server.f(a: 'b\'\u0041', c: -1e3,)`, `z.f(a: b`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		call, err := Parse(text, servers, 0)
		if err != nil {
			if !strings.HasSuffix(err.Error(), "^") {
				t.Errorf("no caret in %q", err)
			}
			return
		}
		again, err := ParseArguments(call.Arguments.String(), 0)
		if !json.Valid(call.Arguments) || err != nil || again.String() != call.Arguments.String() {
			t.Errorf("%s came back as %s, %v", call.Arguments, again, err)
		}
	})
}
