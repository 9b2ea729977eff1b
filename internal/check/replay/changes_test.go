package replay_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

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
		{"an insertion and an edit", `[1,2,3,4,5,6,7,8,9,{"n":1}]`, `[0,1,2,3,4,5,6,7,8,9,{"n":2}]`, "", []string{text + "/0  0", text + "/10/n 1 2"}},
		{"an ignored field", `{"at":1,"n":1}`, `{"at":2,"n":2}`, "/content/*/text/at", []string{text + "/n 1 2"}},
		{"only an ignored field", `{"at":1}`, `{"at":2}`, text + "/at", nil},
		{"only the layout", `[1,2]`, `[1, 2]`, "", []string{text + ` "[1,2]" "[1, 2]"`}},
		{"no longer JSON", `[1]`, `[1`, "", []string{text + ` "[1]" "[1"`}},
	} {
		ignored, _ := replay.ParseIgnored([]string{c.ignore})
		var got []string
		changes := replay.Changes
		if ignored != nil {
			changes = ignored.Changes
		}
		for _, d := range changes(textResult(c.before), textResult(c.now)) {
			got = append(got, fmt.Sprintf("%s %s %s", d.Pointer, d.Recorded, d.Live))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestChangesStopAtTheirBound(t *testing.T) {
	many := func(item string) rawjson.Value { return textResult("[" + strings.Repeat(item+",", 5000) + "0]") }
	if got := len(replay.Changes(many("1"), many("2"))); got != replay.MaxChanges {
		t.Errorf("got %d changes", got)
	}
}

func TestTextsOfSeveralLinesDifferByLine(t *testing.T) {
	got := replay.Changes(textResult("a\nb\nc"), textResult("a\nB\nc"))[0].Lines()
	if want := []string{"@@ -1,3 +1,3 @@", " a", "-b", "+B", " c"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestIgnoringAnInsertedItemLeavesWhatAReplayWouldFind(t *testing.T) {
	ignored, _ := replay.ParseIgnored([]string{"/content/0/text/0"})
	if got := ignored.Changes(textResult(`["a","b"]`), textResult(`["n","a","b"]`)); len(got) != 2 {
		t.Errorf("got %v, want the items 1 and 2", got)
	}
}

func TestTheChangesOfAListLeadFromTheOneToTheOther(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		list := rapid.SliceOfN(rapid.IntRange(0, 40), 0, 40)
		before, now := list.Draw(t, "before"), list.Draw(t, "now")
		now = append(now[:len(now)/4], before[rapid.IntRange(0, len(before)).Draw(t, "kept"):]...)
		was, _ := rawjson.Marshal(append([]int{}, before...))
		is, _ := rawjson.Marshal(append([]int{}, now...))
		sum := 0
		for _, d := range replay.ChangesOf(was, is) {
			index, _ := strconv.Atoi(d.Pointer[1:])
			removed, _ := d.Recorded.Int()
			added, isLive := d.Live.Int()
			if isLive && now[index] != int(added) || !isLive && before[index] != int(removed) {
				t.Fatalf("%s is not the place of %s or %s", d.Pointer, d.Recorded, d.Live)
			}
			sum += int(added - removed)
		}
		for _, n := range before {
			sum += n
		}
		for _, n := range now {
			sum -= n
		}
		if sum != 0 {
			t.Fatalf("the changes leave %d unexplained", sum)
		}
	})
}

func TestAValueThatIsLargeAndDeepIsOneChangeFromSomeDepthOn(t *testing.T) {
	deep := func(last string) rawjson.Value {
		return rawjson.Value(strings.Repeat("[", 400) + `"` + strings.Repeat("x", 4<<20) + `",` + last + strings.Repeat("]", 400))
	}
	if got := replay.ChangesOf(deep("1"), deep("2")); len(got) != 1 || len(got[0].Pointer) > 200 {
		t.Errorf("got %d changes", len(got))
	}
}
