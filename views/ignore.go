package views

import (
	"regexp"
	"slices"
	"strings"

	"mcpscope/internal/check/replay"
	"mcpscope/internal/text/shellscript"
)

// This file chooses the pointers that the buttons beside a saved call's differences ignore.

var (
	structuredRoot = regexp.MustCompile(`^/result/(?:structuredContent|content/\d+/text)/`)
	lastIndex      = regexp.MustCompile(`^(.*)/\d+(/.*)$`)
)

// withCopies returns a pointer, and those of the changes that are at the same field in another copy of the result.
// Most servers send structuredContent again as JSON text.
func withCopies(pointer string, changes []replay.Difference) []string {
	pointers := []string{pointer}
	root := structuredRoot.FindString(pointer)
	for _, d := range changes {
		other := structuredRoot.FindString(d.Pointer)
		isCopy := strings.HasSuffix(root, "/text/") != strings.HasSuffix(other, "/text/")
		if root != "" && other != "" && isCopy && d.Pointer[len(other):] == pointer[len(root):] {
			pointers = append(pointers, d.Pointer)
		}
	}
	return pointers
}

// inEachItem returns pointers with * for their last index, or nil if that covers no more of the changes.
func inEachItem(pointers []string, changes []replay.Difference) (wide []string) {
	general := func(pointer string) string { return lastIndex.ReplaceAllString(pointer, "$1/*$2") }
	for _, pointer := range pointers {
		wide = append(wide, general(pointer))
	}
	if !slices.ContainsFunc(changes, func(d replay.Difference) bool { return d.Pointer != pointers[0] && general(d.Pointer) == wide[0] }) {
		return nil
	}
	return wide
}

func ignoreFlags(pointers []string) string {
	var words []string
	for _, pointer := range pointers {
		words = append(words, "--ignore", shellscript.Quote(pointer))
	}
	return strings.Join(words, " ")
}
