// Package suggest finds the name that someone most likely meant to type.
package suggest

import (
	"cmp"
	"fmt"
	"strings"
)

// maxLength bounds the cost of one comparison, since names may come from a server.
const maxLength = 200

// Nearest returns the name that is closest to typed, or "" if none is close. Letter case and
// separators are ignored, and two swapped letters are one edit. If no name is that close, it takes the
// shortest name that contains what was typed, or is contained in it.
func Nearest(typed string, names []string) string {
	want := fold(typed)
	if len(want) == 0 || len(want) > maxLength {
		return ""
	}
	best, bestDistance, partial := "", max(1, len(want)/3)+1, ""
	for _, name := range names {
		have := fold(name)
		if len(have) == 0 || len(have) > maxLength {
			continue
		}
		if max(len(have)-len(want), len(want)-len(have)) < bestDistance {
			if d := Distance(want, have); d < bestDistance {
				best, bestDistance = name, d
			}
		}
		contains := strings.Contains(string(have), string(want)) || strings.Contains(string(want), string(have))
		if contains && min(len(want), len(have)) >= 3 && (partial == "" || len(name) < len(partial)) {
			partial = name
		}
	}
	return cmp.Or(best, partial)
}

// Hint returns `; did you mean "name"?` for the end of an error message, or "" if no name is close.
func Hint(typed string, names []string) string {
	if name := Nearest(typed, names); name != "" {
		return fmt.Sprintf("; did you mean %q?", name)
	}
	return ""
}

func fold(s string) []rune {
	return []rune(strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(s)))
}

// Distance counts the insertions, deletions, replacements and swaps that turn a into b.
func Distance(a, b []rune) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range old {
		old[j] = j
	}
	for i := range a {
		row[0] = i + 1
		for j := range b {
			cost := 1
			if a[i] == b[j] {
				cost = 0
			}
			row[j+1] = min(old[j+1]+1, row[j]+1, old[j]+cost)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
		older, old, row = old, row, older
	}
	return old[len(b)]
}
