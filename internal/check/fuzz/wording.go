package fuzz

import (
	"slices"
	"strings"
	"unicode"

	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

var quotedOrHex = pattern(`'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|0x[0-9a-f]+`)

// wording is an error's message without its numbers and quotations, which differ when one bug is met with other arguments.
type wording struct {
	words  []string
	echoed []string // the words in the arguments, which the message may have from there
}

func wordingOf(message string, arguments rawjson.Value) (w wording) {
	// These are words for values, which one message has where another has a number.
	w.echoed = []string{"true", "false", "null", "none", "nil", "undefined", "nan", "infinity", "inf", "object"}
	for _, text := range stringsIn(arguments) {
		if strings.ContainsAny(text, `'"`) {
			message = strings.ReplaceAll(message, text, " ")
		}
		w.echoed = append(w.echoed, plainWords(limit.Start(text, 100))...)
	}
	w.words = plainWords(quotedOrHex().ReplaceAllString(message, " "))
	return w
}

// plainWords returns the words of a text that a generated string cannot be.
func plainWords(text string) []string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return slices.DeleteFunc(words, func(word string) bool {
		return len(word) < 3 || strings.Trim(word, "xqz") == "" || strings.ContainsFunc(word, func(r rune) bool { return r < 'a' || r > 'z' })
	})
}

// same compares the starts of two messages. A word in either call's arguments counts in neither, since it may be
// the server's own in one of them.
func (w wording) same(other wording) bool {
	const compared = 12
	start := func(words []string) []string {
		words = slices.DeleteFunc(slices.Clone(words), func(word string) bool {
			return slices.Contains(w.echoed, word) || slices.Contains(other.echoed, word)
		})
		return words[:min(len(words), compared)]
	}
	return slices.Equal(start(w.words), start(other.words))
}
