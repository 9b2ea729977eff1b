package finding

import (
	"strings"

	"mcpscope/internal/wire/rawjson"
)

// Span is a run of characters that two strings share, or that only one has.
type Span struct {
	Text    string
	Differs bool
}

const (
	// maxMarkCells bounds the table of one comparison; past it, everything between the common start and end is marked.
	maxMarkCells = 1 << 16
	// minShared is the shortest common run between two differences that is unlikely to be chance.
	minShared = 3
)

// Mark splits two strings into spans that are the same in both and spans that differ. Each
// side's spans add up to its string.
func Mark(expected, found string) (want, got []Span) {
	a, b := []rune(expected), []rune(found)
	inA, inB := make([]bool, len(a)), make([]bool, len(b))
	share := func(i, j, n int) {
		for k := range n {
			inA[i+k], inB[j+k] = true, true
		}
	}
	head, tail := 0, 0
	for head < min(len(a), len(b)) && a[head] == b[head] {
		head++
	}
	for head+tail < min(len(a), len(b)) && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	share(0, 0, head)
	share(len(a)-tail, len(b)-tail, tail)

	var match func(i, iEnd, j, jEnd int)
	match = func(i, iEnd, j, jEnd int) {
		if int64(iEnd-i)*int64(jEnd-j) > maxMarkCells {
			return
		}
		if x, y, n := longestRun(a[i:iEnd], b[j:jEnd]); n >= minShared {
			share(i+x, j+y, n)
			match(i, i+x, j, j+y)
			match(i+x+n, iEnd, j+y+n, jEnd)
		}
	}
	match(head, len(a)-tail, head, len(b)-tail)
	return spans(expected, inA), spans(found, inB)
}

// longestRun finds the longest run that a and b share, at a[x] and b[y].
func longestRun(a, b []rune) (x, y, n int) {
	ending := make([]int, len(b)+1)
	for i := range a {
		for j := len(b); j > 0; j-- {
			ending[j] = 0
			if a[i] == b[j-1] {
				ending[j] = ending[j-1] + 1
			}
			if ending[j] > n {
				n = ending[j]
				x, y = i+1-n, j-n
			}
		}
	}
	return x, y, n
}

func spans(text string, shared []bool) []Span {
	var out []Span
	start, n := 0, 0
	for offset := range text {
		if n > 0 && shared[n] != shared[n-1] {
			out = append(out, Span{text[start:offset], !shared[n-1]})
			start = offset
		}
		n++
	}
	if n > 0 {
		out = append(out, Span{text[start:], !shared[n-1]})
	}
	return out
}

// Contrast returns two values as a Finding's Expected and Found. Long ones are cut to about n bytes
// around the first place at which they differ.
func Contrast(expected, found rawjson.Value, n int) (want, got string) {
	const largest = 1 << 20 // that is copied to be sorted
	switch {
	case max(len(expected), len(found)) > largest:
	case expected.Exists() && found.Exists():
		expected, found = expected.Sorted(), found.Sorted()
	default: // there is nothing to line its keys up with
		expected, found = expected.Compact(), found.Compact()
	}
	same := 0
	for same < min(len(expected), len(found)) && expected[same] == found[same] {
		same++
	}
	from := 0
	if max(len(expected), len(found)) > n && same > n/2 {
		from = same - n/4
	}
	cut := func(text rawjson.Value) string {
		if !text.Exists() {
			return "(absent)"
		}
		part := strings.ToValidUTF8(string(text[from:min(len(text), from+n)]), "")
		if from > 0 {
			part = "…" + part
		}
		if len(text) > from+n {
			part += "…"
		}
		return part
	}
	return cut(expected), cut(found)
}
