package schema_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"mcpscope/internal/schema"
	"mcpscope/internal/wire/rawjson"
)

// summary writes a node as "types =values {properties} union incomplete", without the parts that it lacks.
func summary(n *schema.Node) string {
	var words []string
	for _, name := range n.Types() {
		words = append(words, cmp.Or(name, "any"))
	}
	for _, c := range n.Values {
		words = append(words, strings.TrimSuffix("="+c.Value.String()+":"+c.Title, ":"))
	}
	for _, name := range n.Names {
		if n.Required[name] {
			name += "*"
		}
		words = append(words, "{"+name+"}")
	}
	if n.IsUnion() {
		words = append(words, "union")
	}
	if n.Incomplete {
		words = append(words, "incomplete")
	}
	return strings.Join(words, " ")
}

func summaries(nodes []*schema.Node) string {
	var all []string
	for _, n := range nodes {
		all = append(all, summary(n))
	}
	return strings.Join(all, "; ")
}

// inDocument returns a reader for a document that holds s and some definitions, and s within it.
func inDocument(s string) (*schema.Reader, v) {
	root := v(`{"properties":{"x":` + s + `},"$defs":{"a b/c":{"type":"boolean"},"list":[{},{"type":"integer"}],
		"base":{"description":"inner","title":"Base","properties":{"b":{"type":"number"}},"required":["b"]}}}`)
	return schema.NewReader(root), root.Get("properties").Get("x")
}

func TestFoldGivesWhatAllPartsAllow(t *testing.T) {
	for _, c := range [][2]string{
		{`true`, `any`},
		{`false`, ``},
		{`{"not":{}}`, ``},
		{`{"type":"string","enum":[]}`, ``},
		{`{"type":["null","string","string"]}`, `null string`},
		{`{"type":"string","nullable":true}`, `string null`},
		{`{"items":{}}`, `array`},
		{`{"additionalProperties":{}}`, `object`},

		{`{"allOf":[{"type":"number"},{"type":"integer"}]}`, `integer`},
		{`{"allOf":[{"type":["string","null"]},{"type":"string"}]}`, `string`},
		{`{"allOf":[{"type":"string"},{"type":"integer"}]}`, ``},
		{`{"enum":["a","b",1],"allOf":[{"enum":["c","b",2]}]}`, `string ="b"`},
		{`{"type":["string","null"],"enum":["a",1]}`, `string ="a"`},
		{`{"type":"integer","enum":[1.0,1.5,9007199254740993]}`, `integer =1.0 =9007199254740993`},
		{`{"enum":["r","g"],"enumNames":["Red"]}`, `string ="r":Red ="g"`},

		{`{"$ref":"#/$defs/a%20b~1c"}`, `boolean`},
		{`{"$ref":"#/$defs/list/1"}`, `integer`},
		{`{"$ref":"#/$defs/base","properties":{"a":{}}}`, `object {b*} {a}`},
		{`{"properties":{"a":{}},"allOf":[{"$ref":"#/$defs/base"}]}`, `object {a} {b*}`},
		{`{"$ref":"#/$defs/gone"}`, `any incomplete`},
		{`{"$ref":"other.json","type":"string"}`, `string incomplete`},
		{`{"allOf":[{"$ref":"#/properties/x"}]}`, `any incomplete`},

		{`{"anyOf":[{"$ref":"#/$defs/base"},{"type":"null"}]}`, `object null {b*}`},
		{`{"anyOf":[{},{"type":"null"}]}`, `any null`},
		{`{"anyOf":[{"not":{}},{"type":"string"}]}`, `string`},
		{`{"type":"string","anyOf":[{"type":"string"},{"type":"null"}]}`, `string`},
		{`{"anyOf":[{"type":["string","null"]},{"type":"integer"}]}`, `string null integer union`},
		{`{"oneOf":[{"const":"s","title":"Small"},{"enum":["l"],"title":"Large"},{"type":"null"}]}`, `string null ="s":Small ="l":Large`},
		{`{"properties":{"a":{}},"oneOf":[{"required":["a"]},{"required":["b"]}]}`, `object {a}`},
	} {
		r, s := inDocument(c[0])
		got := summary(r.Fold(s))
		if got != c[1] || r.OverLimit() {
			t.Errorf("%s: %q, want %q; over limit: %t", c[0], got, c[1], r.OverLimit())
		}
	}
}

func TestOuterKeywordWinsAndKeepsItsText(t *testing.T) {
	r, s := inDocument(`{"default":{"z": 1e3, "a":2},"description":"outer","$ref":"#/$defs/base","properties":{"b":{"type":"integer"}}}`)
	n := r.Fold(s)
	got := fmt.Sprint(n.Keywords["default"], " ", n.Keywords["description"], " ", n.Keywords["title"], " ", n.Refs, n.Order, n.Properties["b"])
	want := `{"z": 1e3, "a":2} "outer" "Base" [/$defs/base] [default description properties title required] [{"type":"integer"} {"type":"number"}]`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestUnionsGiveBranchesAndAlternatives(t *testing.T) {
	for _, c := range []struct{ schema, branches, alternatives string }{
		{`{"type":"string"}`, ``, `string`},
		{`{"type":["string","number","null"]}`, `string; number`, `string number null`},
		{`{"anyOf":[{"type":"null"},{"type":"string"},{"const":1}]}`, `string; number =1`, `null; string; number =1`},
		{`{"properties":{"a":{}},"oneOf":[{"$ref":"#/$defs/base"},{"properties":{"c":{}}}]}`, `object {a} {b*}; object {a} {c}`, `object {a} {b*}; object {a} {c}`},
		{`{"properties":{"a":{}},"anyOf":[{"required":["a"]},{}]}`, ``, `object {a*}; object {a}`},
		{`{"oneOf":[{"properties":{"a":{}}},{"properties":{"b":{}}}],"anyOf":[{"properties":{"c":{}}},{"properties":{"d":{}}}]}`,
			`object {a} union; object {b} union`, `object {a} {c}; object {a} {d}; object {b} {c}; object {b} {d}`},
	} {
		r, s := inDocument(c.schema)
		branches, alternatives := summaries(r.Branches(r.Fold(s))), summaries(r.Alternatives(s))
		if branches != c.branches || alternatives != c.alternatives {
			t.Errorf("%s: the branches are %q and the alternatives %q", c.schema, branches, alternatives)
		}
	}
}

func TestBranchHasItsOwnDescription(t *testing.T) {
	r, s := inDocument(`{"description":"outer","minimum":1,"anyOf":[{"$ref":"#/$defs/base"},{"type":"number"}]}`)
	var got []string
	for _, branch := range r.Branches(r.Fold(s)) {
		got = append(got, fmt.Sprint(branch.Keywords["description"].Text(), branch.Refs, branch.Keywords["minimum"]))
	}
	if !slices.Equal(got, []string{"inner[/$defs/base] 1", "[] 1"}) {
		t.Errorf("%q", got)
	}
}

func TestReaderStopsAtItsBounds(t *testing.T) {
	for name, c := range map[string]struct {
		levels int
		level  string
	}{
		"a long chain":         {40, `{"$ref":"NEXT"}`},
		"unions that multiply": {15, `{"anyOf":[{"$ref":"NEXT"},{"$ref":"NEXT"},{"$ref":"NEXT"}]}`},
		"parts that multiply":  {15, `{"properties":{"a":{}},"allOf":[{"$ref":"NEXT"},{"$ref":"NEXT"},{"$ref":"NEXT"}]}`},
	} {
		text := `{"$ref":"#/$defs/0","$defs":{`
		for i := range c.levels {
			text += fmt.Sprintf(`"%d":%s,`, i, strings.ReplaceAll(c.level, "NEXT", fmt.Sprint("#/$defs/", i+1)))
		}
		root := v(text + fmt.Sprintf(`"%d":{"const":1}}}`, c.levels))
		r := schema.NewReader(root)
		folded, alternatives := r.Fold(root), r.Alternatives(root)
		if !r.OverLimit() || !folded.Incomplete || len(alternatives) != 1 || !alternatives[0].Incomplete {
			t.Errorf("%s: over limit: %t, folded: %.80s, %d alternatives", name, r.OverLimit(), summary(folded), len(alternatives))
		}
	}
}

var sampleValues = []string{`null`, `true`, `1`, `1.0`, `2.5`, `"a"`, `"b"`, `[]`, `{}`}

// anySchema uses only the keywords whose whole meaning is in a node's types and values.
func anySchema(depth int, refs bool) *rapid.Generator[v] {
	return rapid.Custom(func(t *rapid.T) v {
		var members []rawjson.Member
		add := func(keyword string, texts []string) {
			picked := rapid.SliceOfNDistinct(rapid.SampledFrom(texts), 1, 4, rapid.ID).Draw(t, keyword)
			members = append(members, rawjson.M(keyword, v("["+strings.Join(picked, ",")+"]")))
		}
		keywords := rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"type", "enum", "const", "$ref", "allOf", "anyOf"}), 0, 3, rapid.ID)
		for _, keyword := range keywords.Draw(t, "keywords") {
			switch {
			case keyword == "type":
				add(keyword, []string{`"null"`, `"boolean"`, `"integer"`, `"number"`, `"string"`, `"array"`, `"object"`})
			case keyword == "enum":
				add(keyword, slices.Delete(slices.Clone(sampleValues), 2, 3)) // 1 and 1.0 are one value
			case keyword == "const":
				members = append(members, rawjson.M(keyword, v(rapid.SampledFrom(sampleValues).Draw(t, keyword))))
			case keyword == "$ref" && refs:
				members = append(members, rawjson.M(keyword, v(`"#/$defs/d"`)))
			case keyword != "$ref" && depth > 0:
				members = append(members, rawjson.M(keyword, rawjson.Array(rapid.SliceOfN(anySchema(depth-1, refs), 1, 3).Draw(t, keyword)...)))
			}
		}
		return rawjson.Object(members...)
	})
}

func allows(n *schema.Node, value v) bool {
	listed := slices.ContainsFunc(n.Values, func(c schema.Constant) bool { return c.Value.Equal(value) })
	typed := slices.ContainsFunc(n.Types(), func(name string) bool { return schema.Covers(name, schema.TypeOf(value)) })
	return typed && (listed || len(n.Values) == 0 || value.IsNull() && n.Nullable())
}

func allowsInSomeBranch(r *schema.Reader, n *schema.Node, value v) bool {
	if !n.IsUnion() || value.IsNull() {
		return allows(n, value)
	}
	return slices.ContainsFunc(r.Branches(n), func(branch *schema.Node) bool { return allowsInSomeBranch(r, branch, value) })
}

func TestReaderAgreesWithTheValidator(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		definitions := rawjson.Object(rawjson.M("d", anySchema(1, false).Draw(t, "definition")))
		root := anySchema(2, true).Draw(t, "schema").With("$defs", definitions)
		r := schema.NewReader(root)
		for _, text := range sampleValues {
			value, result := v(text), schema.Validate(root, v(text), longLimits())
			folded := allowsInSomeBranch(r, r.Fold(root), value)
			expanded := slices.ContainsFunc(r.Alternatives(root), func(n *schema.Node) bool { return allows(n, value) })
			if folded != result.Valid() || expanded != result.Valid() {
				t.Fatalf("%s in %s: Fold says %t, Alternatives %t, the validator %q", value, root, folded, expanded, lines(result))
			}
		}
	})
}

func FuzzReader(f *testing.F) {
	f.Add(`{"anyOf":[{"$ref":"#"},{"type":["string","null"]}],"oneOf":[{"enum":[1]},{"properties":{"a":{"$ref":"#/anyOf/1"}}}]}`)
	f.Add(`{"type":[1,""],"allOf":{"$ref":7},"properties":[],"required":"a","enum":{},"items":[{"not":true}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		root, _ := rawjson.Parse([]byte(text), 0)
		r := schema.NewReader(root)
		for _, n := range slices.Concat(r.Branches(r.Fold(root)), r.Alternatives(root)) {
			if len(n.Types()) == 0 || len(n.Names) != len(n.Properties) {
				t.Errorf("an empty branch, or one that lost a name: %s", summary(n))
			}
		}
		schema.Walk(root, func(s *schema.Subschema) bool {
			if s.Depth != 0 && !strings.HasPrefix(s.Pointer(), s.Parent.Pointer()+"/") {
				t.Errorf("%s is not below its parent", s.Pointer())
			}
			return true
		})
	})
}

func TestWalkFindsSubschemasAndNothingElse(t *testing.T) {
	root := v(`{"properties":{"a/b":{"items":[{},true,{}]},"":{},"not":{"default":{"not":{}}}},"examples":[{"items":{}}],
		"dependencies":{"a":["b"],"c":{}},"prefixItems":[{}],"additionalItems":{},"contentSchema":{},"if":{"not":{}},"x-other":{"not":{}}}`)
	var got []string
	schema.Walk(root, func(s *schema.Subschema) bool {
		got = append(got, s.Pointer())
		return s.Keyword != "if"
	})
	want := []string{"", "/properties/a~1b", "/properties/a~1b/items/0", "/properties/a~1b/items/2", "/properties/", "/properties/not",
		"/dependencies/c", "/prefixItems/0", "/additionalItems", "/contentSchema", "/if"}
	if !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
}
