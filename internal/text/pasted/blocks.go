package pasted

import (
	"cmp"
	"strings"
)

// maxBlocks bounds the work for a text that is nothing but fences.
const maxBlocks = 200

// Blocks returns the content of each Markdown code block, after as many empty lines as keep its line numbers.
// A text without code blocks is its own only block.
func Blocks(text string) []string {
	var blocks []string
	var block *strings.Builder
	if startsInsideJSON(text) {
		block = new(strings.Builder)
	}
	number := 0
	for line := range strings.Lines(text) {
		number++
		switch {
		case len(blocks) == maxBlocks:
		case !StartsFence(line) && block != nil:
			block.WriteString(line)
		case !StartsFence(line):
		case block == nil:
			block = new(strings.Builder)
			block.WriteString(strings.Repeat("\n", number))
		default:
			blocks, block = append(blocks, block.String()), nil
		}
	}
	// A selection often misses the first fence or the last.
	if block != nil && Trim(block.String()) != "" {
		return append(blocks, block.String())
	}
	if block != nil && blocks == nil {
		trimmed := strings.TrimRightFunc(text, IsSpace)
		text = trimmed[:strings.LastIndexByte(trimmed, '\n')+1]
	}
	if blocks == nil {
		return []string{text}
	}
	return blocks
}

// startsInsideJSON reports whether the first fence closes a block of JSON, whose own first fence a selection has missed.
func startsInsideJSON(text string) bool {
	before := ""
	for line := range strings.Lines(text) {
		if StartsFence(line) {
			return strings.Trim(Trim(line), "`~") == "" && strings.HasSuffix(strings.TrimSuffix(before, ","), "}")
		}
		before = cmp.Or(Trim(line), before)
	}
	return false
}

// Dedent removes from each line the indentation of the first one that is not blank, and puts a plain space in
// the place of each odd one in the rest of the indentation.
func Dedent(text string) string {
	var out strings.Builder
	first := -1
	for line := range strings.Lines(text) {
		rest := strings.TrimLeftFunc(line, func(r rune) bool { return r != '\n' && IsSpace(r) })
		width := len([]rune(line[:len(line)-len(rest)]))
		if first < 0 && Trim(rest) != "" {
			first = width
		}
		out.WriteString(strings.Repeat(" ", max(0, width-max(first, 0))) + rest)
	}
	return out.String()
}
