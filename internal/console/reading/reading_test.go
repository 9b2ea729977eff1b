package reading_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"mcpscope/internal/console/reading"
	"mcpscope/internal/wire/rawjson"
)

func values(depth int) *rapid.Generator[rawjson.Value] {
	texts := rapid.SampledFrom([]string{"", "a", "if", "a b", "1x", `\(.)`, `"`, "Zürich", "\n"})
	return rapid.Custom(func(t *rapid.T) rawjson.Value {
		kind := rapid.IntRange(0, min(4, 1+3*depth)).Draw(t, "kind")
		switch kind {
		case 0:
			return rawjson.Value(rapid.SampledFrom([]string{"9007199254740993", "null", "true", "-2"}).Draw(t, "scalar"))
		case 1:
			return rawjson.String(texts.Draw(t, "text"))
		case 2:
			return rawjson.Array(rapid.SliceOfN(values(depth-1), 0, 3).Draw(t, "items")...)
		}
		var members []rawjson.Member
		for _, key := range rapid.SliceOfNDistinct(texts, 0, 3, rapid.ID).Draw(t, "keys") {
			members = append(members, rawjson.M(key, values(depth-1).Draw(t, "member")))
		}
		if kind == 3 {
			return rawjson.Object(members...).Indent()
		}
		return rawjson.String(rawjson.Object(members...).String())
	})
}

func TestThePathOfEveryNodeSelectsItInJQ(t *testing.T) {
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		whole := rawjson.Array(values(3).Draw(t, "first"), values(1).Draw(t, "second"))
		d, err := reading.Filter(ctx, whole, rapid.SampledFrom([]string{"", ".[0]", ".[]"}).Draw(t, "filter"))
		if err != nil {
			t.Fatal(err)
		}
		root := d.Root()
		root.Unfold(0, 1000, true)
		for queue := []reading.Node{root}; len(queue) > 0; queue = append(queue[1:], queue[0].Children...) {
			_, path, _ := d.Find(queue[0].At)
			selected, err := reading.Filter(ctx, whole, path)
			if err != nil || !selected.Value.Equal(queue[0].Value) {
				t.Fatalf("%s gives %s (%v), want %s", path, selected.Value, err, queue[0].Value)
			}
		}
	})
}

func list(n int) rawjson.Value {
	var items []rawjson.Value
	for i := range n {
		items = append(items, fmt.Appendf(nil, `{"id":%d,"name":"n%d","tags":["a","b"]}`, i, i))
	}
	return rawjson.Object(rawjson.M("total", rawjson.Int(int64(n))), rawjson.M("items", rawjson.Array(items...)))
}

func rowsOf(n reading.Node) (rows int) {
	for _, child := range n.Children {
		rows += 1 + rowsOf(child)
	}
	return rows
}

func TestATreeUnfoldsWithinItsRows(t *testing.T) {
	for items, want := range map[int]int{3: 2 + 3*6, 5000: 2 + 100 + 5} {
		root := reading.Whole(list(items)).Root()
		root.Unfold(0, 200, false)
		if got := rowsOf(root); got != want {
			t.Errorf("%d items: %d rows, want %d", items, got, want)
		}
	}
	items, _, _ := reading.Whole(list(250)).Find("1")
	items.Unfold(100, 0, false)
	if from, count := items.Rest(); items.Children[0].At != "1.100" || from != 200 || count != 50 {
		t.Errorf("the second page starts at %s, and leaves %d from %d", items.Children[0].At, count, from)
	}
}

func TestAnAddressThatLeadsNowhereIsNotFound(t *testing.T) {
	for _, at := range []string{"2", "-1", "x", "0.0", "1.3"} {
		if _, _, found := reading.Whole(list(3)).Find(at); found {
			t.Errorf("%q was found", at)
		}
	}
}

func TestSearchFindsKeysEscapedTextAndJSONInText(t *testing.T) {
	d := reading.Whole([]byte(`{"Zürich":[1],"a":["Z\u00dcRICH",2],"b":"{\"c d\":\"in zürich\"}","zürich":"zürich"}`))
	matches, total := d.Search("zürich", 0)
	var paths []string
	for _, m := range matches {
		if found, path, _ := d.Find(m.At); path != m.Path || !found.Value.Equal(m.Value) {
			t.Errorf("%s is at %s, which is %s", m.Path, m.At, path)
		}
		paths = append(paths, m.Path)
	}
	if want := []string{`.["Zürich"]`, ".a[0]", `.b | fromjson | .["c d"]`, `.["zürich"]`}; !slices.Equal(paths, want) || total != 4 {
		t.Errorf("got %q of %d", paths, total)
	}
	if matches, total := reading.Whole(list(250)).Search("NAME", 200); len(matches) != 50 || total != 250 {
		t.Errorf("the last page has %d of %d", len(matches), total)
	}
}

func TestOnlyLikeObjectsMakeATable(t *testing.T) {
	for text, want := range map[string]bool{`[{"a":1},{"a":2,"b":3}]`: true, `{"x":{"y":[{"a":1}]}}`: true,
		`[{"a":1},{"b":1},{"c":1}]`: false, `[1,2]`: false, `[{},{}]`: false, `[]`: false, `"a"`: false} {
		if _, found := reading.Whole([]byte(text)).List(); found != want {
			t.Errorf("%s: %t", text, found)
		}
	}
}

func TestATableSortsBigIntegersExactlyAndBlanksLast(t *testing.T) {
	l, _ := reading.Whole([]byte(`[{"n":9007199254740993},{"m":1},{"n":10},{"n":9007199254740992},{"n":9,"m":"x"}]`)).List()
	for q, want := range map[reading.TableQuery]string{{Sort: "n"}: "42301", {Sort: "n", Descending: true}: "03241", {Find: "X"}: "4", {Find: "n"}: "", {From: 3}: "34"} {
		var got strings.Builder
		for _, row := range reading.TableOf(l, q).Rows {
			got.WriteString(row.At)
		}
		if got.String() != want {
			t.Errorf("%+v: rows %s, want %s", q, got.String(), want)
		}
	}
}
