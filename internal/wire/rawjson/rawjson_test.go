package rawjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"mcpscope/internal/wire/limit"
)

// decode reads v through its methods, into what encoding/json would give.
func decode(v Value) any {
	switch v.Kind() {
	case ObjectKind:
		members := map[string]any{}
		for key := range v.Members() {
			if _, seen := members[key]; !seen {
				members[key] = decode(v.Get(key))
			}
		}
		return members
	case ArrayKind:
		elements := []any{}
		for element := range v.Elements() {
			elements = append(elements, decode(element))
		}
		return elements
	case StringKind:
		return v.Text()
	case NumberKind:
		return json.Number(v)
	case BoolKind:
		return v.IsTrue()
	}
	return nil
}

func FuzzParseAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		` { "a" : [ 1 , -0.5e+3 , true , null , { } , [ ] ] , "a\"\\" : "\\" , "A" : false } `, `{"a":1,"\u0061":2}`,
		`"\ud83d\ude00 \ud83d \ude00 \ud83d\u0041 \/\b\f"`, "\"\xff\"", `9007199254740993`,
		``, `01`, `1.`, `-`, `[1,]`, `{"a":1,}`, `{"a"}`, `"\x"`, `"\u12"`, "\"\n\"", `nul`, `1 2`, `[`, "[\x00]",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		v, err := Parse(text, 10000)
		if (err == nil) != json.Valid(text) {
			t.Fatalf("Parse says %v", err)
		}
		if err != nil {
			return
		}
		var want any
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		err = decoder.Decode(&want)
		if err != nil || !reflect.DeepEqual(decode(v), want) {
			t.Fatalf("got %#v, want %#v (%v)", decode(v), want, err)
		}
	})
}

func FuzzBuiltStringsReadBack(f *testing.F) {
	f.Add("a\"\\\n\r\t\x00\x1f<é\xff")
	f.Fuzz(func(t *testing.T, s string) {
		v, want := Object(M(s, Array(String(s)))), string([]rune(s))
		if got := v.Get(want).Texts(); !json.Valid(v) || len(got) != 1 || got[0] != want {
			t.Fatalf("built %s", v)
		}
	})
}

func TestFaultsAreLocated(t *testing.T) {
	_, err := Parse([]byte("{\n \"é\": tru}"), 0)
	if err == nil || err.Error() != "line 2, column 7: expected a value, but found 't'" {
		t.Errorf("got %v", err)
	}
}

func TestDepthIsBounded(t *testing.T) {
	nested := func(n int) []byte { return []byte(strings.Repeat("[", n) + strings.Repeat("]", n)) }
	if _, err := Parse(nested(512), 0); err != nil {
		t.Error(err)
	}
	if _, err := Parse(nested(513), 0); !errors.As(err, new(*limit.Error)) {
		t.Errorf("got %v", err)
	}
}

func TestWithKeepsOrderAndDigits(t *testing.T) {
	v := Value(`{"b":1.0,"a":9007199254740993,"c":null}`).With("b", Int(2)).With("c", nil).With("d", Bool(true))
	if want := `{"b":2,"a":9007199254740993,"d":true}`; v.String() != want {
		t.Errorf("got %s", v)
	}
}

func TestTextStartNeverEndsInsideAnEscape(t *testing.T) {
	v := Value(`"` + strings.Repeat(`a\né\u00e9\ud83d\ude00`, 5) + `"`)
	for n := range len(v) {
		start, cut := v.TextStart(n)
		if !strings.HasPrefix(v.Text(), string(start)) || !utf8.Valid(start) || cut == (string(start) == v.Text()) {
			t.Errorf("%d bytes gave %q, cut: %t", n, start, cut)
		}
	}
}
