package apps

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"mcpscope/internal/wire/rawjson"
)

// isStartOf reports whether part has nothing that whole lacks.
func isStartOf(part, whole rawjson.Value) bool {
	if part.Kind() != whole.Kind() || part.Len() > whole.Len() {
		return false
	}
	switch part.Kind() {
	case rawjson.StringKind:
		return strings.HasPrefix(whole.Text(), part.Text())
	case rawjson.ArrayKind, rawjson.ObjectKind:
		values := func(v rawjson.Value) []rawjson.Value {
			all := slices.Collect(v.Elements())
			for _, member := range v.Members() {
				all = append(all, member)
			}
			return all
		}
		return slices.EqualFunc(values(part), values(whole)[:len(values(part))], isStartOf)
	}
	return part.Equal(whole)
}

func FuzzPartialInputIsAStartOfTheWhole(f *testing.F) {
	for _, seed := range []string{`{}`, `{"a":"Zürich 😀 \u00e9","b":[1,[true,{"c":null}],12345678],"d":{"e":"x"}}`, `{"n":123456789012345}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		whole, err := rawjson.Parse([]byte(text), 20)
		if err != nil || !whole.IsObject() || !utf8.ValidString(text) {
			return
		}
		for _, part := range partialInputs(whole) {
			if _, err := rawjson.Parse(part, 0); err != nil || !isStartOf(part, whole) {
				t.Errorf("%s is no start of %s", part, whole)
			}
		}
	})
}
