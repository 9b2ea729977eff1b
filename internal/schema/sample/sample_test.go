package sample_test

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"mcpscope/internal/schema"
	"mcpscope/internal/schema/sample"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// withV returns a schema whose one required property is v. It has the definition "tree".
func withV(property string) rawjson.Value {
	return rawjson.Value(`{"type":"object","required":["v"],"properties":{"v":` + property + `},
		"$defs":{"tree":{"type":"object","properties":{"n":{"type":"integer"},"kids":{"type":"array","items":{"$ref":"#/$defs/tree"}}}}}}`)
}

func generator(t *testing.T, root rawjson.Value) *sample.Generator {
	t.Helper()
	g, err := sample.New(t.Context(), root, true, limit.Default())
	if err != nil {
		t.Fatalf("%.300s: %v", root, err)
	}
	return g
}

func first(cases iter.Seq[sample.Case], n int) (all []sample.Case) {
	for c := range cases {
		all = append(all, c)
		if len(all) == n {
			break
		}
	}
	return all
}

func TestTheEdgesOfAField(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ schema, valid, invalid string }{
		{`{"type":"string"}`, `"" "é東京🙂" "x\nx" "` + strings.Repeat("x", 300) + `"`, `absent null 1 true [] {}`},
		{`{"type":"string","minLength":2,"maxLength":3}`, `"xx" "xxx" "🙂🙂🙂" "é東京"`, `"x" "xxxx"`},
		{`{"type":"integer"}`, `0 -1 2147483648 9007199254740993 9223372036854775808`, `1.5 "x"`},
		{`{"type":"integer","exclusiveMinimum":0,"maximum":9007199254740993}`, `1 9007199254740993`, `0 9007199254740994`},
		{`{"type":"number","minimum":0.25,"maximum":1,"multipleOf":0.1}`, `0.3 1`, `0.2 1.1`},
		{`{"type":"number","exclusiveMinimum":0,"exclusiveMaximum":0.0001}`, `0.00005`, `0`},
		{`{"type":"integer","examples":[4711]}`, `4711`, ``},
		{`{"type":"integer","multipleOf":5}`, `0 5 -5`, `6`},
		{`{"enum":["a","b",3,null]}`, `"a" "b" 3 null`, `"fuzz.invalid" 987654`},
		{`{"anyOf":[{"type":"boolean"},{"type":"null"}]}`, `true false null`, `1`},
		{`{"type":"string","format":"date"}`, `"2024-02-29" "9999-12-31"`, `"2026-02-30"`},
		{`{"type":"string","pattern":"^(?!-)[A-Z]{2}-\\d{1,3}$"}`, `"XX-1" "XX-111"`, `"x"`},
		{`{"type":"array","items":{"type":"boolean"},"maxItems":2}`, `[] [true] [false,false]`, `[false,false,false] [null]`},
		{`{"type":"array","items":{"enum":["a","b","c"]},"uniqueItems":true,"minItems":1}`, `["c"] ["a","b","c"]`, `[] ["a","a"]`},
		{`{"type":"array","prefixItems":[{"type":"string"},{"type":"integer"}],"items":false}`, `["",1] ["x",0]`, `["x",1,1] [1,1]`},
		{`{"type":"object","properties":{"a":{"type":"boolean"}},"additionalProperties":false}`, `{} {"a":true}`, `{"fuzz_extra":1}`},
		{`{"type":"object","additionalProperties":{"type":"integer"}}`, `{"fuzz_extra":0} {"":1}`, `{"fuzz_extra":"x"}`},
		{`{"type":"object","patternProperties":{"^n_":{"type":"integer"}},"additionalProperties":false}`, `{"n_":0}`, `{"n_":"x"}`},
		{`{"type":"object","properties":{"a":{"type":"integer"},"b":{"type":"integer"}},"dependentRequired":{"a":["b"]}}`, `{"a":0,"b":1}`, ``},
		{`{"type":"object","properties":{"a":{"type":"integer"}},"not":{"maxProperties":0}}`, `{"a":0}`, `{}`},
		{`{"oneOf":[{"type":"object","required":["k"],"properties":{"k":{"const":"a"}}},
			{"type":"object","required":["k","n"],"properties":{"k":{"const":"b"},"n":{"type":"integer"}}}]}`, `{"k":"a"} {"k":"b","n":0}`, `{"k":"b"}`},
		{`{"$ref":"#/$defs/tree"}`, `{} {"kids":[{"n":-1}]}`, `{"kids":[{"n":"x"}]}`},
		{`true`, `"" 0 null [] {} false`, `absent`},
	} {
		g, got := generator(t, withV(c.schema)), map[bool][]string{}
		for edge := range g.Edges(g.Plain()) {
			got[edge.Valid()] = append(got[edge.Valid()], strings.Replace(edge.Value.Get("v").String(), " ", "_", 1))
			if !edge.Value.Get("v").Exists() {
				got[edge.Valid()] = append(got[edge.Valid()], "absent")
			}
		}
		for valid, wanted := range map[bool]string{true: c.valid, false: c.invalid} {
			for _, want := range strings.Fields(wanted) {
				if !slices.Contains(got[valid], want) {
					t.Errorf("%s lacks %.40s with valid = %t: %.30q", c.schema, want, valid, got[valid])
				}
			}
		}
	}
}

func anySchema(t *rapid.T, depth int) string {
	number := func() int { return rapid.IntRange(0, 4).Draw(t, "bound") }
	kinds := 7
	if depth < 2 {
		kinds = 12
	}
	inner := func() string { return anySchema(t, depth+1) }
	switch rapid.IntRange(0, kinds).Draw(t, "kind") {
	case 0:
		return fmt.Sprintf(`{"type":"string","minLength":%d,"maxLength":%d}`, number(), number()+2)
	case 1:
		return fmt.Sprintf(`{"type":"integer","minimum":%d,"exclusiveMaximum":%d,"multipleOf":%d}`, -number(), 3*number(), number()+1)
	case 2:
		return `{"type":["number","null"],"exclusiveMinimum":0.5}`
	case 3:
		return `{"enum":["a",1,null,{"b":[]}]}`
	case 4:
		return fmt.Sprintf(`{"type":"string","maxLength":99,"format":%q}`, rapid.SampledFrom([]string{"date", "email", "uri", "uuid", "ipv6"}).Draw(t, "format"))
	case 5:
		return `{"type":"string","pattern":"^[a-f]+\\d?$","maxLength":9}`
	case 6:
		return `{"type":"boolean"}`
	case 7:
		return `{"$ref":"#/$defs/tree"}`
	case 8:
		return fmt.Sprintf(`{"type":"array","items":%s,"minItems":%d,"maxItems":4,"uniqueItems":%t}`, inner(), number()/2, number() > 2)
	case 9:
		return fmt.Sprintf(`{"type":"object","required":["a"],"properties":{"a":%s,"b/~":%s},"additionalProperties":%t}`, inner(), inner(), number() > 2)
	case 10:
		return fmt.Sprintf(`{"type":"object","additionalProperties":%s}`, inner())
	}
	return fmt.Sprintf(`{%q:[%s,%s]}`, rapid.SampledFrom([]string{"anyOf", "oneOf", "allOf"}).Draw(t, "union"), inner(), inner())
}

func TestEveryLabelIsTrue(t *testing.T) {
	t.Parallel()
	made := 0
	rapid.Check(t, func(t *rapid.T) {
		root := withV(anySchema(t, 1))
		g, err := sample.New(t.Context(), root, true, limit.Default())
		if err != nil {
			return // its rules may contradict each other
		}
		made++
		random := first(g.Random(rapid.Uint64().Draw(t, "seed"), "tool"), 2)
		cases := slices.Concat([]sample.Case{g.Plain()}, first(g.Edges(g.Plain()), 6), random)
		for _, c := range random {
			for _, smaller := range first(g.Smaller(c), 2) {
				if c.Valid() && !smaller.Valid() {
					t.Fatalf("%s is shrunk to the invalid %s", c.Value, smaller.Value)
				}
				cases = append(cases, smaller)
			}
		}
		for _, c := range cases {
			value, err := rawjson.Parse(c.Value, 0)
			result := schema.Validate(root, value, limit.Default())
			if err != nil || result.NotChecked != "" || c.Valid() && len(result.Faults) > 0 || !c.Valid() && !slices.Equal(result.Faults, []schema.Fault{*c.Fault}) {
				t.Fatalf("%s with %.200s has the label %v, but %v %v", root, c.Value, c.Fault, result, err)
			}
		}
		if !g.Plain().Valid() {
			t.Fatal("the plain case is invalid")
		}
	})
	if made < 50 {
		t.Errorf("only %d schemas had valid arguments", made)
	}
}

func TestValuesAimAtNothing(t *testing.T) {
	reserved := regexp.MustCompile(`(?i)^$|\.invalid\b|^(192\.0\.2|198\.51\.100|203\.0\.113)\.|2001:0?db8:`)
	g := generator(t, rawjson.Value(`{"type":"object","properties":{
		"a":{"type":"string","format":"uri","default":"https://example.org/x"}, "b":{"type":"string","format":"hostname","examples":["localhost"]},
		"c":{"type":"string","format":"email"}, "d":{"type":"string","format":"ipv4","pattern":"^(\\d{1,3}\\.){3}\\d{1,3}$"}, "e":{"type":"string","format":"ipv6"},
		"targetUrl":{"type":"string","pattern":"^https?://.+"}, "file_path":{"type":"string","default":"build"}, "dir":{"type":"string","pattern":"^/[a-z./]*$"},
		"text":{"type":"string","default":"/etc/hosts","examples":["two words","example.org","Paris"]},
		"match":{"type":"string","pattern":"^([a-z]+://[a-z]+|/.*|x)$"}, "hosts":{"type":"array","items":{"type":"string"}}, "command":{"type":"string","default":"reboot"}}}`))
	cases := slices.Concat(slices.Collect(g.Edges(g.Plain())), first(g.Random(1, ""), 30))
	for _, c := range cases[len(cases)-3:] {
		cases = slices.AppendSeq(cases, g.Smaller(c))
	}
	seen := map[string]bool{}
	for _, c := range cases {
		for name, v := range c.Value.Members() {
			text := v.Text()
			seen[name+"="+text] = c.Valid() || seen[name+"="+text]
			isAddress := !slices.Contains([]string{"text", "match", "command", "fuzz_extra", "é東京", "", "dir"}, name) || strings.Contains(text, "://") || strings.HasPrefix(text, "/")
			if isAddress && !reserved.MatchString(text) || strings.ContainsAny(text, ";|&$<>*`") || slices.Contains([]string{"reboot", "two words", "example.org"}, text) ||
				v.IsString() && text == "" && (name == "file_path" || name == "b") {
				t.Errorf("%s is %.80q", name, text)
			}
		}
	}
	for _, want := range []string{"text=Paris", "d=192.0.2.1", "targetUrl=https://fuzz.invalid/", "dir=/fuzz.invalid"} {
		if !seen[want] {
			t.Errorf("no valid case has %s", want)
		}
	}
}

func TestASchemaWithoutValidArgumentsSaysWhy(t *testing.T) {
	for root, want := range map[string]string{
		`{"type":"string"}`:                         "allows no object",
		`{"type":"objekt"}`:                         "the schema is invalid",
		`{"$ref":"https://schemas.invalid/a.json"}`: "schemas.invalid",
		`{"type":"object","required":["a"],"properties":{"a":{"$ref":"#"}}}`:     "no harmless value",
		withV(`{"type":"integer","minimum":2,"maximum":1}`).String():             "for /v",
		withV(`{"type":"string","minLength":1000000000}`).String():               "for /v",
		withV(`{"type":"array","minItems":1e9}`).String():                        "for /v",
		withV(`{"description":"` + strings.Repeat("x", 600_000) + `"}`).String(): "larger than the limit",
	} {
		if _, err := sample.New(t.Context(), rawjson.Value(root), true, limit.Default()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.100s: %v, want %q", root, err, want)
		}
	}
}

func TestASchemaThatMultipliesItselfGivesBoundedCases(t *testing.T) {
	definitions := `"d0":{"type":"boolean"}`
	for i := 1; i <= 30; i++ {
		definitions += fmt.Sprintf(`,"d%d":{"type":"object","properties":{"a":{"$ref":"#/$defs/d%d"},"b":{"$ref":"#/$defs/d%[2]d"}}}`, i, i-1)
	}
	g := generator(t, rawjson.Value(`{"$ref":"#/$defs/d30","$defs":{`+definitions+`}}`))
	if cases := slices.Concat(first(g.Edges(g.Plain()), 5), first(g.Random(1, ""), 5)); len(cases) != 10 || !g.Incomplete() {
		t.Error(len(cases), g.Incomplete())
	}
}

func TestARequiredTreeThatIsTooLargeIsGivenUp(t *testing.T) {
	definitions := `"d0":{"type":"string","minLength":9000}`
	for i := 1; i <= 11; i++ {
		definitions += fmt.Sprintf(`,"d%d":{"required":["a","b"],"properties":{"a":{"$ref":"#/$defs/d%d"},"b":{"$ref":"#/$defs/d%[2]d"}}}`, i, i-1)
	}
	if _, err := sample.New(t.Context(), rawjson.Value(`{"$ref":"#/$defs/d11","$defs":{`+definitions+`}}`), true, limit.Default()); err == nil {
		t.Error("it has arguments")
	}
}

func TestAWaitIsReadFromNamesAndKeptShort(t *testing.T) {
	g := generator(t, rawjson.Value(`{"type":"object","properties":{"count":{"type":"integer"},"delayMs":{"type":"integer"},"duration":{"type":"number","default":10}}}`))
	if plain := g.Plain().Value.String(); plain != `{"duration":0}` {
		t.Error(plain)
	}
	for arguments, want := range map[string]time.Duration{`{"duration":0,"count":99}`: 0, `{}`: 10 * time.Second, `{"duration":1,"delayMs":2500}`: 2500 * time.Millisecond} {
		if got, _ := g.Wait(rawjson.Value(arguments)); got != want {
			t.Errorf("%s waits %s, want %s", arguments, got, want)
		}
	}
}

func TestAToolThatChangesThingsGetsNoExampleNoEmptyPathAndNoProcessThatExists(t *testing.T) {
	g, err := sample.New(t.Context(), rawjson.Value(`{"type":"object","required":["pid"],"properties":{"pid":{"type":"integer"},
		"process_ids":{"type":"array","items":{"type":["string","number"]}},"action":{"type":"string","default":"reboot"},
		"workspace":{"type":"string"},"path_prefix":{"type":"string"},"server":{"type":"string"}}}`), false, limit.Default())
	if err != nil {
		t.Fatal(err)
	}
	cases := slices.Concat(first(g.Edges(g.Plain()), 2000), first(g.Random(1, ""), 200))
	for _, c := range cases[:30] {
		cases = append(cases, first(g.Smaller(c), 100)...)
	}
	for _, c := range cases {
		for _, id := range append(slices.Collect(c.Value.Get("process_ids").Elements()), c.Value.Get("pid")) {
			if !slices.Contains([]string{"", "4194305", "2147483647", `"4194305"`, `"fuzz.invalid"`}, id.String()) {
				t.Fatalf("a process is named in %.200s", c.Value)
			}
		}
		for _, unwanted := range []string{"reboot", `"workspace":""`, `"path_prefix":""`, `"server":""`} {
			if strings.Contains(c.Value.String(), unwanted) {
				t.Fatalf("%.200s", c.Value)
			}
		}
	}
}

func TestAnExclusiveBoundIsApproachedClosely(t *testing.T) {
	g := generator(t, withV(`{"type":"number","exclusiveMinimum":0,"exclusiveMaximum":1}`))
	for _, want := range []string{`{"v":0.000000001}`, `{"v":0.999999999}`} {
		if !slices.ContainsFunc(first(g.Edges(g.Plain()), 100), func(c sample.Case) bool { return c.Valid() && c.Value.String() == want }) {
			t.Errorf("no edge is %s", want)
		}
	}
}
