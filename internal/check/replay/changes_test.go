package replay_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"mcpscope/internal/check/replay"
	"mcpscope/internal/wire/rawjson"
)

func textResult(text string) rawjson.Value {
	return fmt.Appendf(nil, `{"result":{"content":[{"type":"text","text":%s}]}}`, rawjson.String(text))
}

func TestChangesLookInsideJSONText(t *testing.T) {
	const text = "/result/content/0/text"
	for _, c := range []struct {
		name, before, now, ignore string
		want                      []string
	}{
		{"a big integer", `{"id":9007199254740993}`, `{"id":9007199254740992}`, "", []string{text + "/id 9007199254740993 9007199254740992"}},
		{"an inserted item", `[1,2,3,4]`, `[1,9,2,3,4]`, "", []string{text + "/1  9"}},
		{"a removed item", `[1,2,3,4]`, `[2,3,4]`, "", []string{text + "/0 1 "}},
		{"an ignored field", `{"at":1,"n":1}`, `{"at":2,"n":2}`, "/content/*/text/at", []string{text + "/n 1 2"}},
		{"only an ignored field", `{"at":1}`, `{"at":2}`, text + "/at", nil},
		{"only the layout", `[1,2]`, `[1, 2]`, "", []string{text + ` "[1,2]" "[1, 2]"`}},
		{"no longer JSON", `[1]`, `[1`, "", []string{text + ` "[1]" "[1"`}},
	} {
		ignored, _ := replay.ParseIgnored([]string{c.ignore})
		var got []string
		for _, d := range replay.Changes(textResult(c.before), textResult(c.now), ignored) {
			got = append(got, fmt.Sprintf("%s %s %s", d.Pointer, d.Recorded, d.Live))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestChangesStopAtTheirBound(t *testing.T) {
	many := func(item string) rawjson.Value { return textResult("[" + strings.Repeat(item+",", 5000) + "0]") }
	if got := len(replay.Changes(many("1"), many("2"), nil)); got != replay.MaxChanges {
		t.Errorf("got %d changes", got)
	}
}

func TestTextsOfSeveralLinesDifferByLine(t *testing.T) {
	got := replay.Changes(textResult("a\nb\nc"), textResult("a\nB\nc"), nil)[0].Lines()
	if want := []string{"@@ -1,3 +1,3 @@", " a", "-b", "+B", " c"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
