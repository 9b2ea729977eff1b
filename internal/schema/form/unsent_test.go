package form_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"mcpscope/internal/schema"
	"mcpscope/internal/schema/form"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// fill does each of the steps, which | separates, in a new form.
func fill(t *testing.T, s, steps string) *form.Form {
	t.Helper()
	f := form.New(v(s), nil, form.Options{})
	for step := range strings.SplitSeq(steps, "|") {
		f = act(t, s, f, step)
	}
	return f
}

// review does what a page does before it sends a form.
func review(s string, f *form.Form) (held bool) {
	arguments, _ := f.Arguments()
	return f.Review(schema.Validate(v(s), arguments, limit.Limits{Validation: 1 << 40}).Faults)
}

// pets puts a union of Pydantic's models into a schema.
func pets(union string) string {
	return `{"type":"object","properties":{"pet":` + union + `,"n":{"type":"integer"}},"$defs":{
		"Cat":{"title":"Cat","type":"object","properties":{"kind":{"const":"cat","default":"cat","type":"string"},"name":{"type":"string"},"lives":{"type":"integer"}}},
		"Dog":{"title":"Dog","type":"object","properties":{"kind":{"enum":["dog"],"default":"dog","type":"string"},"name":{"type":"string"},"tricks":{"type":"array","items":{"type":"string"}}}}}}`
}

const catOrDog = `[{"$ref":"#/$defs/Cat"},{"$ref":"#/$defs/Dog"}]`

func TestABranchsConstantIsAlwaysSent(t *testing.T) {
	const discriminator = `"discriminator":{"propertyName":"kind","mapping":{"cat":"#/$defs/Cat","dog":"#/$defs/Dog"}}`
	for _, c := range [][3]string{
		{`{"anyOf":` + catOrDog + `}`, "pet pick Dog", `{"pet":{"kind":"dog"}}`},
		{`{"oneOf":` + catOrDog + `,` + discriminator + `}`, "pet pick Dog", `{"pet":{"kind":"dog"}}`},
		{`{"oneOf":` + catOrDog + `}`, "pet pick Cat|pet/>/name type Rex|pet pick Dog", `{"pet":{"name":"Rex","kind":"dog"}}`},
		{`{"anyOf":[{"oneOf":` + catOrDog + `,` + discriminator + `},{"type":"null"}]}`, "pet pick Dog", `{"pet":{"kind":"dog"}}`},
		{`{"type":"array","items":{"anyOf":` + catOrDog + `}}`, "pet press add|pet press add|pet/#2 pick Dog", `{"pet":[{"kind":"cat"},{"kind":"dog"}]}`},
		{`{"anyOf":[{"$ref":"#/$defs/Dog"},{"type":"null"}]}`, "pet/name type Rex", `{"pet":{"kind":"dog","name":"Rex"}}`},
		{`{"anyOf":[{"$ref":"#/$defs/Dog"},{"type":"null"}]}`, "n type 1", `{"n":1}`},
		{`{"anyOf":` + catOrDog + `}`, "n type 1", `{"n":1}`},
		{`{"$ref":"#/$defs/Dog"}`, "pet/name type Rex", `{"pet":{"name":"Rex"}}`},
	} {
		s := pets(c[0])
		if f := form.Parse(v(s), submit(t, fill(t, s, c[1])), form.Options{}); sent(f) != c[2] || f.Acted || review(s, f) {
			t.Errorf("%s, %s: sent %s, want %s", c[0], c[1], sent(f), c[2])
		}
	}
}

func TestADefaultThatTellsBranchesApartIsSent(t *testing.T) {
	model := func(name, kind string) string {
		return fmt.Sprintf(`{"title":%q,"type":"object","properties":{"kind":{"enum":[%[2]q,"%[2]s%[2]s"],"default":%[2]q},
			"size":{"enum":["s","m"],"default":"s"},"x":{"type":"integer"}}}`, name, kind)
	}
	branches := `[` + model("A", "a") + `,` + model("B", "b") + `]`
	for _, union := range []string{`{"anyOf":` + branches + `}`, `{"oneOf":` + branches + `,"discriminator":{"propertyName":"kind"}}`} {
		for steps, want := range map[string]string{
			"x pick B|x/>/x type 3":           `{"x":{"kind":"b","x":3}}`,
			"x pick A|x pick B":               `{"x":{"kind":"b"}}`,
			"x pick B|x/>/kind pick bb":       `{"x":{"kind":"bb"}}`,
			"x pick B|x/>/kind pick (choose)": `{"x":{"kind":"b"}}`,
			"from type 1":                     `{"from":1}`,
		} {
			f := form.Parse(v(with(union)), submit(t, fill(t, with(union), steps)), form.Options{})
			if sent(f) != want || review(with(union), f) || len(f.LeftOut()) > 0 {
				t.Errorf("%s: sent %s, want %s; left out %q", steps, sent(f), want, f.LeftOut())
			}
		}
	}
}

func TestVariantsOfOneTypeAreNamedByTheirFormat(t *testing.T) {
	s := with(`{"anyOf":[{"type":"string","format":"date"},{"type":"string","format":"date-time"}]}`)
	if x := find(t, fill(t, s, "x pick string (date-time)"), "x"); x.Value != "1" || x.Options[1].Label != "string (date)" {
		t.Errorf("%+v", x.Options)
	}
}

func TestANoBreakSpaceInAValueThatIsRefusedIsNamed(t *testing.T) {
	for _, rule := range []string{`"format":"date"`, `"pattern":"^[0-9-]+$"`} {
		s := with(`{"type":"string",` + rule + `}`)
		f := fill(t, s, "x type 2026-12-31\u00a0")
		if held, x := review(s, f), find(t, f, "x"); !held || !strings.Contains(fmt.Sprint(x.Errors, x.Warnings), "a no-break space (U+00A0)") {
			t.Errorf("%s: %q, %q", rule, x.Errors, x.Warnings)
		}
	}
}

func TestWhatWouldNotBeSentIsShownFirst(t *testing.T) {
	const texts = `{"type":"array","items":{"type":"string"}}`
	for _, c := range []struct{ property, steps, field, warning, leftOut string }{
		{nullable, "x type 5|x state send null", "x", `since "send null" is chosen`, "x: 5"},
		{nullable, "x type 1,5|x state send null", "x", `since "send null" is chosen`, "x: 1,5"},
		{nested, "x/s type a|x state leave out", "x", `since "leave out" is chosen`, "x.s: a"},
		{rows, "x press add|x/#1/n type 1|x state send null", "x", `since "send null" is chosen`, "x.#1.n: 1"},
		{`{"type":["array","null"],"items":{"enum":["a"]}}`, "x tick a|x state send null", "x", `since "send null" is chosen`, `x: "a"`},
		{`{"type":"array","items":{"type":"number"}}`, "x press add|x press add|x/#2 type 2", "x/#1", "this row is blank", ""},
		{texts, "x press add|from type 1", "x/#1", "this row is blank", ""},
		{numbers, "x press add|x/#1 key a", "x/#1", "this row is blank", "x.a: "},
		{numbers, "x press add|from type 1", "x/#1", "this row has no key", ""},
	} {
		f := fill(t, with(c.property), c.steps)
		if !review(with(c.property), f) || !strings.Contains(fmt.Sprint(find(t, f, c.field).Warnings), c.warning) || strings.Join(f.LeftOut(), "|") != c.leftOut {
			t.Errorf("%s: warnings %q, left out %q", c.steps, find(t, f, c.field).Warnings, f.LeftOut())
		}
	}
	if f := fill(t, with(texts), `x press add|x/#1 state send ""`); review(with(texts), f) || sent(f) != `{"x":[""]}` {
		t.Errorf("an empty string that was chosen: sent %s", sent(f))
	}
}

func TestSwitchingBranchAndBackLosesNothing(t *testing.T) {
	s := pets(`{"type":"array","items":{"anyOf":[{"$ref":"#/$defs/Cat"},{"$ref":"#/$defs/Dog"},{"type":"string"},{"type":"null"}]}}`)
	const start = "pet press add|pet/#1/>/lives type 9|pet/#1 pick Dog|pet/#1/>/tricks press add|pet/#1/>/tricks/#1 type a\r\nb & c|"
	for steps, want := range map[string]string{
		"n type ":                                `[{"kind":"dog","tricks":["a\nb & c"]}]`,
		"pet/#1 pick Cat":                        `[{"kind":"cat","lives":9}]`,
		"pet/#1 pick Cat|pet/#1 pick Dog":        `[{"kind":"dog","tricks":["a\nb & c"]}]`,
		"pet/#1/>/name type Rex|pet/#1 pick Cat": `[{"kind":"cat","name":"Rex","lives":9}]`,
		"pet/#1 pick null|pet/#1 pick Dog":       `[{"kind":"dog","tricks":["a\nb & c"]}]`,
		"pet/#1 pick string|pet/#1/> type hi|pet/#1 pick Cat|pet/#1 pick string": `["hi"]`,
		"pet press add|pet/#1 press down|pet/#2 pick Cat":                        `[{"kind":"cat"},{"kind":"cat","lives":9}]`,
	} {
		if got := sent(fill(t, s, start+steps)); got != `{"pet":`+want+`}` {
			t.Errorf("%s: sent %s, want %s", steps, got, want)
		}
	}

	f := fill(t, s, "pet press add|pet/#1/>/lives type 1,5|pet/#1 pick null")
	if note := find(t, f, "pet/#1").Note; !f.Acted || !strings.Contains(note, "for Cat is not sent") || !slices.Contains(f.LeftOut(), "pet.#1 (Cat) lives: 1,5") {
		t.Errorf("the note is %q, and left out is %q", note, f.LeftOut())
	}
	if lives := find(t, act(t, s, f, "pet/#1 pick Cat"), "pet/#1/>/lives"); lives.Value != "1,5" || lives.Errors == nil {
		t.Errorf("a half-typed number came back as %+v", lives)
	}
}

func TestADateFieldShowsAnExampleAndNoPattern(t *testing.T) {
	// Written after the patterns that Zod puts beside its formats.
	const day = `(?:(?:\\d\\d[2468][048]|\\d\\d[13579][26])-02-29|\\d{4}-(?:(?:0[13578]|1[02])-(?:0[1-9]|[12]\\d|3[01])|(?:0[469]|11)-(?:0[1-9]|[12]\\d|30)))`
	const clock = `(?:[01]\\d|2[0-3]):[0-5]\\d(?::[0-5]\\d(?:\\.\\d+)?)?`
	for property, example := range map[string]string{
		`"format":"date"`: "2026-12-31",
		`"format":"date","pattern":"^` + day + `$"`:                                     "2026-12-31",
		`"format":"date-time","pattern":"^` + day + `T\\d\\d:\\d\\d:\\d\\d\\.\\d{3}Z$"`: "2026-12-31T23:59:00.000Z",
		`"format":"time"`:                         "23:59:00Z",
		`"pattern":"^` + clock + `$"`:             "23:59:00",
		`"pattern":"^` + day + `T` + clock + `$"`: "2026-12-31T23:59:00",
	} {
		for _, wrap := range []string{`{"type":"string",%s}`, `{"anyOf":[{"type":"string",%s},{"type":"null"}]}`} {
			s := with(fmt.Sprintf(wrap, property))
			f := fill(t, s, "x type 31.12.2026")
			held, x := review(s, f), find(t, f, "x")
			said := fmt.Sprint(x.Errors, x.Warnings)
			if !held || !strings.Contains(said, "such as "+example) || !strings.Contains(x.Hint, example) || strings.Contains(said+x.Hint, `\d`) {
				t.Errorf("%s: the hint is %q, and the field says %s", property, x.Hint, said)
			}
			if review(s, fill(t, s, "x type "+example)) {
				t.Errorf("%s: its example is refused", property)
			}
		}
	}
}

func TestAPatternThatSaysMoreThanItsFormatIsShown(t *testing.T) {
	s := with(`{"type":"string","format":"date","pattern":"^19"}`)
	f := fill(t, s, "x type 2000-01-01")
	if x := find(t, f, "x"); !review(s, f) || !strings.Contains(x.Hint, "/^19/") || !strings.Contains(fmt.Sprint(x.Errors), "^19") {
		t.Errorf("%+v", x)
	}
}

func TestAJSONBoxReadsPastedTextAndKeepsItsStrings(t *testing.T) {
	if got := sent(fill(t, with(`{}`), "x type ```json\r\n[\r\n\u00a0\u00a0\"a\u00a0b\"]\r\n```")); got != "{\"x\":[\"a\u00a0b\"]}" {
		t.Error(got)
	}
}

func TestEachBoundOfAFormIsNamed(t *testing.T) {
	repeat := func(n int, format string) string {
		parts := make([]string, n)
		for i := range parts {
			parts[i] = fmt.Sprintf(format, i)
		}
		return strings.Join(parts, ",")
	}
	ticks := `{"type":"array","items":{"enum":[` + repeat(100, "%d") + `]}}`
	for _, c := range [][3]string{
		{`{"properties":{` + repeat(3001, `"p%d":{}`) + `}}`, ``, "at most 3,000 fields"},
		{`{"enum":[` + repeat(20_001, "%d") + `]}`, ``, "at most 20,000 options"},
		{`{"anyOf":[` + repeat(65, `{"properties":{"p%d":{}}}`) + `]}`, ``, "at most 64 variants"},
		{`{"items":{"type":"integer"}}`, `{"x":[` + repeat(1001, "%d") + `]}`, "at most 1,000 items"},
		{strings.Repeat(`{"properties":{"a":`, 30) + `{}` + strings.Repeat(`}}`, 30), ``, "at most 24 levels"},
		{`{"properties":{` + repeat(300, `"p%d":`+ticks) + `,"last":{"enum":[1,2]}}}`, ``, "at most 20,000 options"},
		{`{"enum":[]}`, ``, "allows no value"},
	} {
		var notes string
		options := 0
		walk(form.New(v(with(c[0])), v(c[1]), form.Options{}).Root, func(f *form.Field) { notes, options = notes+f.Note, options+len(f.Options) })
		if !strings.Contains(notes, c[2]) || options > 20_010 {
			t.Errorf("%.50s: %d options, and the notes are %.200q", c[0], options, notes)
		}
	}
}

func TestAQuestionsJSONLeadsBackToItsForm(t *testing.T) {
	s, options := v(`{"type":"object","properties":{"n":{"type":"integer","default":1},"s":{"type":"string"}}}`), form.Options{SendDefaults: true, OfferJSON: true}
	press := func(f *form.Form, typed string) *form.Form {
		values := submit(t, f)
		if typed != "" {
			values.Set(f.Root.Name, typed)
		}
		values.Set(form.ActionName, f.Root.Actions[len(f.Root.Actions)-1].Value)
		return form.Parse(s, values, options)
	}
	asJSON := press(form.New(s, nil, options), "")
	back := press(asJSON, `{"s": "a", "extra": true}`)
	if again := form.Parse(s, submit(t, back), options); back.Root.Kind != form.Object || !back.Acted || sent(again) != `{"s":"a","extra":true}` {
		t.Errorf("the form is %+v, and sends %s", back.Root, sent(again))
	}
	if broken := press(asJSON, `{"s":`); broken.Root.Kind != form.JSON || broken.Root.Value != `{"s":` || broken.Root.Errors == nil {
		t.Errorf("after broken JSON the form is %+v", broken.Root)
	}
	if other := press(asJSON, `[1]`); !rawjson.Value(other.Root.Value).IsArray() || !strings.Contains(other.Root.Note, "stays JSON") {
		t.Errorf("after an array the form is %+v", other.Root)
	}
}

func TestOnlyAnOptionalFieldSaysOmitIfBlank(t *testing.T) {
	for _, kind := range []string{`{"type":"string"}`, `{"type":["integer","null"]}`, `{"type":"array","items":{"type":"string"}}`} {
		f := form.New(v(`{"type":"object","required":["a"],"properties":{"a":`+kind+`,"b":`+kind+`}}`), nil, form.Options{})
		if a, b := f.Root.Children[0].State.Options[0].Label, f.Root.Children[1].State.Options[0].Label; a != "as filled in" || b != "omit if blank" {
			t.Errorf("%s: the required field says %q, and the optional one %q", kind, a, b)
		}
	}
}
