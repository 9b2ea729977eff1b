package rawjson_test

import (
	"bytes"
	"strings"
	"testing"

	"mcpscope/internal/wire/rawjson"
)

func TestHalfOfACharacterIsFound(t *testing.T) {
	for text, want := range map[string]string{
		`"\ud83d\ude00 \uD83D\uDE00 \ud7ff \u00e9"`: "",
		`"\\ud83d"`:                    "",
		`"\\\ud83d"`:                   `\ud83d`,
		`{"\uDE00":"\ud83d"}`:          `\uDE00`,
		`["\ud83d","\ude00"]`:          `\ud83d`,
		`"\ud83d\ud83d\ude00"`:         `\ud83d`,
		`"\ud83d\ude00\ude01"`:         `\ude01`,
		`"cut after the half \ud83d…"`: `\ud83d`,
	} {
		if _, half, err := rawjson.ParseWithHalf([]byte(text), 0); err != nil || string(half) != want {
			t.Errorf("%s: got %s, %v; want %s", text, half, err, want)
		}
	}
	for _, text := range []string{`"\ud83d\udeXX"`, `"\ud83d\u+e00"`, `"\ud83d\ude0`} {
		if _, _, err := rawjson.ParseWithHalf([]byte(text), 0); err == nil {
			t.Errorf("%s was read", text)
		}
	}
}

func FuzzSeekingAgreesWithReadingAll(f *testing.F) {
	f.Add(`{ "a" : "x\"y" , "b":{"a":1} }`, "a", 2)
	f.Add(`{"b":[],"\u0061":"`+strings.Repeat(`\ud83d\ude00`, 9)+`","a":3}`, "a", 30)
	f.Add(`{"a":"`+strings.Repeat(`\\`, 40)+`"}`, "a", 65)
	f.Add(`{}`, "a", 0)
	f.Fuzz(func(t *testing.T, text, key string, n int) {
		v, err := rawjson.Parse([]byte(text), 0)
		if err != nil || n < 0 || n > 1000 {
			return
		}
		var want rawjson.Value
		for name, member := range v.Members() {
			if name == key {
				want = member
				break
			}
		}
		if got := v.First(key); !bytes.Equal(got, want) {
			t.Fatalf("First is %s, want %s", got, want)
		}
		start, cut := v.Seek(key).LeadingText(n)
		if _, wantCut := want.TextStart(n); cut != wantCut || !cut && string(start) != want.Text() || !strings.HasPrefix(want.Text(), string(start)) {
			t.Errorf("LeadingText is %q, %t of %s", start, cut, want)
		}
	})
}
