package load_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"mcpscope/internal/check/load"
	"mcpscope/internal/connect"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript/redact"
)

func planOf(typed string, most connect.RunCap) (load.Plan, error) {
	choices := load.Choices{}
	for pair := range strings.FieldsSeq(typed) {
		name, value, _ := strings.Cut(pair, "=")
		choices[load.Choice(name)] = value
	}
	return choices.Plan(most, func(c load.Choice) string { return "--" + string(c) })
}

func TestARateAloneHoldsNoCallBack(t *testing.T) {
	p, err := planOf("rate=50", connect.RunCap{})
	if err != nil || p.Concurrency != load.MaxConcurrency || p.Calls() != 500 {
		t.Errorf("got %+v, %v", p, err)
	}
	if p, _ := planOf("rate=100 duration=300ms", connect.RunCap{}); p.Calls() != 30 {
		t.Errorf("%d calls in 0.3 s at 100 a second", p.Calls())
	}
}

func TestWrongChoicesAreRefusedWithTheirName(t *testing.T) {
	for typed, want := range map[string]string{
		"requests=0": "--requests:", "requests=1.5": "--requests:", "requests=": "--requests:", "duration=-1": "--duration:",
		"rate=NaN": "--rate:", "rate=Inf": "--rate:", "rate=0": "--rate:", "concurrency=4001": "1 to 4000", "max-p99=200": "with its unit",
		"max-errors=0.5": "or a percentage", "max-errors=101%": "at most 100%", "requests=1 duration=1": "not both",
		"connections=3 concurrency=2": "each connection needs", "rate=1e-300 requests=2": "more than a year", "rate=1e6 duration=30d": "more than",
	} {
		if _, err := planOf(typed, connect.RunCap{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", typed, err, want)
		}
	}
}

func TestTheCapHoldsForEveryKindOfRun(t *testing.T) {
	most := connect.RunCap{Calls: 50, Concurrency: 16, Connections: 4}
	for _, typed := range []string{"requests=51", "rate=6", "rate=51 duration=1", "concurrency=17", "connections=5"} {
		if _, err := planOf(typed, most); err == nil || !strings.Contains(err.Error(), "this console is shared") {
			t.Errorf("%s: got %v", typed, err)
		}
	}
	for _, typed := range []string{"", "duration=1h", "rate=5"} {
		if p, err := planOf(typed, most); err != nil || p.Calls() != 50 || p.Concurrency > 16 {
			t.Errorf("%s: got %+v, %v", typed, p, err)
		}
	}
	if p, _ := planOf("duration=1h", most); p.Duration != time.Hour {
		t.Errorf("the duration became %s", p.Duration)
	}
}

func TestArgumentsAreReadAsPeopleSaveThem(t *testing.T) {
	const lines = "{\"n\": 9007199254740993}\n\n  {\"city\": \"Zürich\"}"
	windows := strings.ReplaceAll(lines, "\n", "\r\n") + "\r\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for _, text := range []string{lines, "\ufeff" + windows, utf16} {
		all, err := load.ParseArguments([]byte(text))
		if got := fmt.Sprint(all); err != nil || got != `[{{"n":9007199254740993} 1} {{"city":"Zürich"} 3}]` {
			t.Errorf("%q: got %s, %v", text, got, err)
		}
	}
	if all, err := load.ParseArguments([]byte("{\n  \"a\": 1\n}\n")); err != nil || fmt.Sprint(all) != `[{{"a":1} 0}]` {
		t.Errorf("an object on several lines: got %v, %v", all, err)
	}
}

func TestWrongArgumentsAreRefusedWithTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"{}\n\n{\"a\":}\n": "line 3, column 6", "{}\n[1]": "line 2: expected a JSON object", "{\n\"a\": 1,\n\"b\" 2\n}": "line 3",
		"[{}, {}]": "found an array", " \n": "found nothing", "{},\n{}": "line 1", "7": "line 1: expected a JSON object",
	} {
		if _, err := load.ParseArguments([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParseArguments(f *testing.F) {
	for _, seed := range []string{"{}", "{}\r\n{\"a\":1}", "{\n", "\xff\xfe{\x00}\x00", "```\n{}\n```", "\u00a0\n{"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		all, err := load.ParseArguments(data)
		if (err == nil) == (len(all) == 0) {
			t.Fatalf("got %v, %v", all, err)
		}
		for _, arguments := range all {
			if !arguments.Value.IsObject() {
				t.Fatalf("%q is no object", arguments.Value)
			}
		}
	})
}

func TestTheShellCommandHasTheLinesAndNoSecret(t *testing.T) {
	all, _ := load.ParseArguments([]byte("{\"q\":\"it's\"}\n{\"password\":\"hunter2-hunter2\"}"))
	got := load.Command(connect.Profile{Target: target.Target{URL: "http://localhost/mcp"}}, &redact.Secrets{}, "find", all, load.Choices{load.Rate: "5"}, true)
	want := "mcpscope load --url http://localhost/mcp --tool find --rate 5 --yes --args - <<'END'\n{\"q\":\"it's\"}\n{\"password\":\"***\"}\nEND"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
