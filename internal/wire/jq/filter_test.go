package jq

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

func mustCompile(t *testing.T, expr string, variables ...string) *Filter {
	t.Helper()
	f, err := Compile(expr, variables...)
	if err != nil {
		t.Fatalf("%s: %v", expr, err)
	}
	f.bounds = func(inputBytes int64) bounds {
		b := boundsFor(inputBytes)
		b.Time = time.Minute // for a busy machine
		return b
	}
	return f
}

// results returns all that a filter gives, joined by spaces.
func results(ctx context.Context, f *Filter, input string, values ...rawjson.Value) (string, error) {
	var all []string
	for v, err := range f.Run(ctx, rawjson.Value(input), values...) {
		if err != nil {
			return strings.Join(all, " "), err
		}
		all = append(all, v.String())
	}
	return strings.Join(all, " "), nil
}

func TestNumbersAndKeyOrderSurvive(t *testing.T) {
	const input = `{"z": 9007199254740993, "list": [{"y": 1.50, "x": 1E3}, -0.0, 123456789012345678901234567890],
		"text": "{\"b\": {\"d\": 1, \"c\": 2}, \"a\": 1.0}", "one": {"k": {"n": 1, "m": "\u00fc"}}}`
	for expr, want := range map[string]string{
		".z":                         "9007199254740993",
		".z + 1":                     "9007199254740994",
		".list[]":                    `{"y":1.50,"x":1E3} -0.0 123456789012345678901234567890`,
		".list[:1]":                  `[{"y":1.50,"x":1E3}]`,
		".one":                       `{"k":{"n":1,"m":"\u00fc"}}`,
		".text | fromjson":           `{"b":{"d":1,"c":2},"a":1.0}`,
		".list[0] | tojson":          `"{\"y\":1.50,\"x\":1E3}"`,
		".list[0] | tostring":        `"{\"y\":1.50,\"x\":1E3}"`,
		".list[0] | .x = 2, .":       `{"y":1.50,"x":2} {"y":1.50,"x":1E3}`,
		".list[0] | .a = 2":          `{"y":1.50,"x":1E3,"a":2}`,
		"del(.text, .one, .list[0])": `{"z":9007199254740993,"list":[-0.0,123456789012345678901234567890]}`,
		`.list[0] | {x, "b": 1, y}`:  `{"x":1E3,"b":1,"y":1.50}`,
		`"a\n<b>", nan, [], {}`:      `"a\n<b>" null [] {}`,
		"empty":                      "",
		"1, halt, 2":                 "1",
	} {
		got, err := results(t.Context(), mustCompile(t, expr), input)
		if got != want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", expr, got, err, want)
		}
	}
}

func TestABlankExpressionIsTheIdentityAndAnAbsentInputIsNull(t *testing.T) {
	for input, want := range map[string]string{"[1, 2]": "[1,2]", "": "null"} {
		if got, err := results(t.Context(), mustCompile(t, " # nothing"), input); got != want || err != nil {
			t.Errorf("%q: got %s, %v", input, got, err)
		}
	}
}

func TestVariablesKeepTheirText(t *testing.T) {
	f := mustCompile(t, "[$b, $a, .]", "$a", "$b")
	got, err := results(t.Context(), f, "1", rawjson.Value("{\"y\": 1,\n\"x\": 2.0}"), nil)
	if want := `[null,{"y":1,"x":2.0},1]`; got != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := results(t.Context(), f, "1"); err == nil {
		t.Error("missing values gave no error")
	}
}

func TestAFailureComesAfterTheResultsBeforeIt(t *testing.T) {
	for expr, want := range map[string]string{
		"1, .a":                       "expected an object but got: array",
		`1, error("two\nlines")`:      "two\nlines",
		`1, ("{" | fromjson)`:         `the string "{" is not JSON`,
		`1, error("x" * 100000)`:      "x…",
		`1, ("stop" | halt_error), 2`: "stop",
	} {
		got, err := results(t.Context(), mustCompile(t, expr), "[]")
		if _, ok := errors.AsType[*RunError](err); got != "1" || !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %s, %v", expr, got, err)
		}
	}
}

func TestAWrongExpressionGetsItsPositionAndReason(t *testing.T) {
	for expr, want := range map[string]string{
		".a | ":                           "column 6: the expression ends too early",
		".a | ]":                          `column 6: unexpected token "]"`,
		`"ü" | ) | 1`:                     `column 7: unexpected token ")"`,
		".a\n| .b c":                      `line 2, column 6: unexpected token "c"`,
		".a == 'x'":                       `column 7: unexpected token "'"; a string goes in double quotes`,
		".größe":                          `column 4: unexpected token "ö"; outside a string only ASCII is allowed, so write such a key as ."key"`,
		`.lengt | "lengt" | lengt`:        `column 20: there is no function lengt; did you mean "length"?`,
		"content[0] | content":            "column 1: there is no function content; for the key, write .content",
		"(def foo: 1; foo), foo":          "column 20: there is no function foo; for the key, write .foo",
		"map(.a) | map":                   "column 11: map takes 1 argument, not 0",
		"(1 as $x | $x) | $x":             "column 18: there is no variable $x",
		"break $out":                      "column 7: there is no label $out",
		"{env: 1} | env.HOME":             "column 12: the environment is not available",
		"1, $ENV.HOME":                    "column 4: the environment is not available",
		"., input":                        "column 4: input and inputs are not available: the only input is .",
		"[inputs]":                        "column 2: input and inputs are not available: the only input is .",
		` import "a" as a; .`:             "column 2: modules are not available",
		`import "a" as $a; $a`:            "column 1: modules are not available",
		strings.Repeat(".a", 10_000):      "column 16385: the expression is longer than the limit of 16 KiB",
		strings.Repeat("[", maxExprBytes): "column 16385: the expression ends too early",
	} {
		_, err := Compile(expr)
		if _, ok := errors.AsType[*SyntaxError](err); !ok || err.Error() != want {
			t.Errorf("%.40s: got %v; want %s", expr, err, want)
		}
	}
}

func TestAnEndlessExpressionIsStoppedByTheBoundThatItNames(t *testing.T) {
	// Each row has only its own bound within reach, so that a slow machine gives the same result.
	wide := bounds{Time: time.Minute, Memory: 1 << 30, Results: 1 << 40, OutputBytes: 1 << 40}
	shortTime, littleMemory, fewResults, littleOutput := wide, wide, wide, wide
	shortTime.Time, littleMemory.Memory, fewResults.Results, littleOutput.OutputBytes = 100*time.Millisecond, 4<<20, 1000, 1<<20
	const doubled = "reduce range(60) as $i (1; [., .])"
	for _, c := range []struct {
		bounds bounds
		want   string
		exprs  []string
	}{
		{shortTime, "ran longer than the limit of 0.1 s", []string{"def f: f; f", "last(repeat(1))", doubled + " | . == ."}},
		{fewResults, "gives more results than the limit of 1,000", []string{"repeat(1)"}},
		{littleOutput, "output is larger than the limit of 1 MiB", []string{`repeat("x" * 1000)`, doubled}},
		{wide, "nested deeper than the limit of 512 levels", []string{"reduce range(600) as $i (1; [.])"}},
		{littleMemory, "needs more memory than the limit of 4 MiB", []string{
			"[repeat(1)]", "[range(1e10)]", `"x" | until(false; . + .)`, `"x" * 1e9`, "def f: 1 + f; f", "try [repeat(1)] catch 1",
			"null | .[500000000] = 1", doubled + " | tojson", doubled + " | flatten",
		}},
	} {
		for _, expr := range c.exprs {
			f := mustCompile(t, expr)
			f.bounds = func(int64) bounds { return c.bounds }
			_, err := results(t.Context(), f, "null")
			if _, ok := errors.AsType[*limit.Error](err); !ok || !strings.HasSuffix(err.Error(), c.want) {
				t.Errorf("%s: got %v; want %s", expr, err, c.want)
			}
		}
	}
}

func TestARunEndsWithItsContext(t *testing.T) {
	gone := errors.New("the page was closed")
	ctx, cancel := context.WithTimeoutCause(t.Context(), 50*time.Millisecond, gone)
	defer cancel()
	if _, err := results(ctx, mustCompile(t, "def f: f; f"), "null"); !errors.Is(err, gone) {
		t.Errorf("got %v", err)
	}
}

// rows returns a list of small objects, of about size bytes.
func rows(size int) (text string, count int) {
	var b strings.Builder
	for ; b.Len() < size; count++ {
		fmt.Fprintf(&b, `,{"id":%d,"name":"row %d","tags":["a","b"],"at":{"y":1.5,"x":2}}`, count, count)
	}
	return "[" + b.String()[1:] + "]", count
}

func TestALargeValueInATextBlockIsFiltered(t *testing.T) {
	text, count := rows(1 << 20)
	got, err := results(t.Context(), mustCompile(t, "fromjson | length, (map(select(.id == 7))[0].at)"), rawjson.String(text).String())
	if want := fmt.Sprintf(`%d {"y":1.5,"x":2}`, count); got != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func BenchmarkFilter(b *testing.B) {
	for _, size := range []int{1, 10 << 20, 60 << 20} {
		text, _ := rows(size)
		for _, expr := range []string{".", "map({name, id}) | sort_by(.name) | .[-1]"} {
			b.Run(fmt.Sprintf("%s/%s", limit.Bytes(int64(size)), expr), func(b *testing.B) {
				f, _ := Compile(expr)
				for b.Loop() {
					if _, err := results(b.Context(), f, text); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func FuzzCompileLocatesEveryFault(f *testing.F) {
	for _, seed := range []string{".a | b", `"\(`, "$x", "{a: 1, a: 2}", "\xff", `"\q"`, "def f: 1;", "a::b", "{$x}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, expr string) {
		_, err := Compile(expr)
		if e, ok := errors.AsType[*SyntaxError](err); err != nil && (!ok || e.Offset > len(expr) || e.Line < 1 || e.Column < 1 || e.Reason == "") {
			t.Errorf("got %#v", err)
		}
	})
}

func FuzzDecodedValuesAreEncodedEqual(f *testing.F) {
	for _, seed := range []string{`{"b": [1.0, {"a": null}], "a": "\n"}`, `[ {} , [ ] ]`, `-1e400`, `{"a": 1, "a": 2}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		v, err := rawjson.Parse(text, 0)
		if err != nil {
			t.Skip()
		}
		e := encoder{codec: newCodec(), bounds: boundsFor(int64(len(v)))}
		if err := e.encode(e.decode(v), 0); err != nil || !v.Equal(e.out) {
			t.Errorf("got %s, %v", e.out, err)
		}
	})
}
