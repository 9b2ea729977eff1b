package rawjson_test

import (
	"testing"

	"mcpscope/internal/wire/rawjson"
)

func TestEqualGoesByMeaning(t *testing.T) {
	for _, c := range []struct {
		a, b  string
		equal bool
	}{
		{`{"a":1,"b":[1, 2]}`, `{ "b":[1,2], "a":1.0 }`, true},
		{`"\u00e9\/"`, `"é/"`, true},
		{`1500`, `1.5E+3`, true},
		{`0.05`, `5e-2`, true},
		{`-0.0`, `0`, true},
		{`9007199254740993`, `9007199254740992`, false},
		{`-1`, `1`, false},
		{`10`, `1`, false},
		{`[1,2]`, `[2,1]`, false},
		{`{"a":null}`, `{}`, false},
		{`"1"`, `1`, false},
	} {
		if got := rawjson.Value(c.a).Equal(rawjson.Value(c.b)); got != c.equal {
			t.Errorf("%s and %s: equal is %v", c.a, c.b, got)
		}
	}
}

func TestSortedKeepsDigitsAndTheOrderOfArrays(t *testing.T) {
	got := rawjson.Value(`{"b": [3, {"z": 1.50, "a": 9007199254740993}], "a": {}}`).Sorted().String()
	if want := `{"a":{},"b":[3,{"a":9007199254740993,"z":1.50}]}`; got != want {
		t.Errorf("got %s", got)
	}
}
