package replay

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"path"
	"slices"
	"strconv"
	"strings"

	"mcpscope/internal/wire/rawjson"
)

// This file has the comparison for a person, who reads each difference.

// Past maxRead, which is about a second of work, two values that are not small count as one change.
const (
	maxRead     = 256 << 20
	smallValues = 4 << 10
)

// MaxChanges is the number of differences at which Changes stops.
const MaxChanges = 1000

// Changes returns the places at which two endings of a call differ, each as transcript.Ending.JSON gives it. It follows
// the rules of a replay, but also looks inside strings that hold JSON, and counts an inserted item as one change.
func Changes(before, now rawjson.Value) []Difference {
	c := comparison{detailed: true, aligned: true}
	c.compareEndings(membersOf(before), membersOf(now), false)
	return c.found
}

// ChangesInData is Changes without those that are LayoutOnly.
func ChangesInData(before, now rawjson.Value) []Difference {
	c := comparison{detailed: true, aligned: true, anyLayout: true}
	c.compareEndings(membersOf(before), membersOf(now), false)
	return c.found
}

// Changes returns the places that must be ignored too for a replay to find no difference. It looks inside JSON text.
func (ig Ignored) Changes(before, now rawjson.Value) []Difference {
	c := comparison{ignored: ig, detailed: true}
	c.compareEndings(membersOf(before), membersOf(now), false)
	return c.found
}

// ChangesOf is Changes for any two values, such as the arguments of two calls.
func ChangesOf(before, now rawjson.Value) []Difference {
	c := comparison{detailed: true, aligned: true}
	c.compare(nil, before, now)
	return c.found
}

// compareAligned keeps an item that was inserted or removed from making all after it differ. Between the equal items,
// the others are compared in their order. The index is the live one, and for a removed item the recorded one.
func (c *comparison) compareAligned(path []string, recorded, live []rawjson.Value) {
	var was, is int        // the positions in the two arrays
	var removed, added int // how many items from there on have no equal
	flush := func() {
		for i := range max(removed, added) {
			switch {
			case i >= added:
				c.compare(append(path, strconv.Itoa(was+i)), recorded[was+i], nil)
			case i >= removed:
				c.compare(append(path, strconv.Itoa(is+i)), nil, live[is+i])
			default:
				c.compare(append(path, strconv.Itoa(is+i)), recorded[was+i], live[is+i])
			}
		}
		was, is, removed, added = was+removed, is+added, 0, 0
	}
	if max(len(recorded), len(live)) > maxAligned || len(recorded) == len(live) && differInFewPlaces(recorded, live) {
		removed, added = len(recorded), len(live)
		flush()
		return
	}
	seed := maphash.MakeSeed()
	for _, line := range unifiedDiff(hashLines(seed, recorded), hashLines(seed, live)) {
		switch line[0] {
		case '-':
			removed++
		case '+':
			added++
		case ' ':
			flush()
			was, is = was+1, is+1
		case '@':
			flush()
			// The lines between two hunks are equal, so both positions move alike.
			var start int
			_, _ = fmt.Sscanf(line, "@@ -%d,", &start) // the diff always writes it
			skipped := max(start-1, 0) - was
			was, is = was+skipped, is+skipped
		}
	}
	flush()
}

// maxAligned is the length of the longest array whose items are lined up.
const maxAligned = 200_000

// differInFewPlaces reports whether two arrays of one length are better explained by edits than by an insertion.
func differInFewPlaces(a, b []rawjson.Value) bool {
	places := 0
	for i := range a {
		if !bytes.Equal(a[i], b[i]) {
			places++
		}
	}
	return places <= 2
}

func hashLines(seed maphash.Seed, items []rawjson.Value) (lines []byte) {
	for _, item := range items {
		lines = append(strconv.AppendUint(lines, maphash.Bytes(seed, item), 36), '\n')
	}
	return lines
}

// WithoutCopies leaves out each change in the content that structuredContent has too, as it does with most SDKs.
func WithoutCopies(changes []Difference) []Difference {
	if len(changes) >= MaxChanges {
		return changes // the number says that there are more
	}
	return slices.DeleteFunc(slices.Clone(changes), func(d Difference) bool {
		return strings.HasPrefix(d.Pointer, "/result/content/") && slices.ContainsFunc(changes, func(other Difference) bool {
			return strings.HasPrefix(other.Pointer, "/result/structuredContent") && (!d.InText || path.Base(d.Pointer) == path.Base(other.Pointer)) &&
				says(d.Recorded, other.Recorded) && says(d.Live, other.Live)
		})
	})
}

// says reports whether a value of the content is another value, as it is or as its text.
func says(content, value rawjson.Value) bool {
	const short = 1 << 10
	return bytes.Equal(content, value) || max(len(content), len(value)) < short && (content.Equal(value) || content.IsString() && content.Text() == value.String())
}
