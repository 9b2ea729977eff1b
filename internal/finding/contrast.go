package finding

import (
	"strings"

	"mcpscope/internal/wire/rawjson"
)

// Contrast returns two values as a Finding's Expected and Found. Long ones are cut to about n bytes
// around the first place at which they differ.
func Contrast(expected, found rawjson.Value, n int) (want, got string) {
	want, got = expected.Sorted().String(), found.Sorted().String()
	same := 0
	for same < min(len(want), len(got)) && want[same] == got[same] {
		same++
	}
	from := 0
	if max(len(want), len(got)) > n && same > n/2 {
		from = same - n/4
	}
	cut := func(text string) string {
		if text == "" {
			return "(absent)"
		}
		part := strings.ToValidUTF8(text[from:min(len(text), from+n)], "")
		if from > 0 {
			part = "…" + part
		}
		if len(text) > from+n {
			part += "…"
		}
		return part
	}
	return cut(want), cut(got)
}
