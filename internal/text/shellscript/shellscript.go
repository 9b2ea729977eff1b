// Package shellscript writes the words and notes of a POSIX shell script. Any text in them stays text, also when the
// script is pasted into an interactive shell.
package shellscript

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"mcpscope/internal/text/terminal"
)

// Part is a part of a word: a text, or the name of a variable that must be set.
type Part struct{ Text, Variable string }

// Quote returns the word for a text.
func Quote(text string) string { return Word(Part{Text: text}) }

// Word returns one word that stands for its parts. It holds no control character but the line feed. A word cannot
// stand for a NUL, which is left out.
func Word(parts ...Part) string {
	some := func(test func(Part) bool) bool { return slices.ContainsFunc(parts, test) }
	needsQuotes := some(func(p Part) bool { return p.Variable != "" || strings.Contains(p.Text, "'") })
	if needsQuotes && !some(func(p Part) bool { return strings.ContainsAny(p.Text, "$`\\\"!") || terminal.Visible(p.Text) != p.Text }) {
		var word strings.Builder
		for _, p := range parts {
			word.WriteString(p.Text + expansion(p.Variable))
		}
		return `"` + word.String() + `"`
	}
	if len(parts) == 1 && parts[0].Variable == "" && isBare(parts[0].Text) {
		return parts[0].Text
	}
	var word, text strings.Builder
	for _, p := range parts {
		text.WriteString(p.Text)
		if p.Variable != "" {
			writeText(&word, text.String())
			text.Reset()
			word.WriteString(`"` + expansion(p.Variable) + `"`)
		}
	}
	writeText(&word, text.String())
	if word.Len() == 0 {
		return "''"
	}
	return word.String()
}

func expansion(variable string) string {
	if variable == "" {
		return ""
	}
	return "${" + variable + ":?}"
}

func isBare(text string) bool {
	return text != "" && text[0] != '=' && !strings.ContainsFunc(text, func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune("_-./:@%+=,", r) })
}

func isAlphanumeric(r rune) bool {
	return r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r))
}

// writeText has printf write what a terminal would obey or hide.
func writeText(word *strings.Builder, text string) {
	for text != "" {
		n := prefixLength(text, true)
		if n > 0 {
			word.WriteString("'" + strings.ReplaceAll(text[:n], "'", `'\''`) + "'")
		}
		text = text[n:]
		n = prefixLength(text, false)
		if hidden := strings.ReplaceAll(text[:n], "\x00", ""); hidden != "" {
			word.WriteString(`"$(printf '`)
			for _, b := range []byte(hidden) {
				fmt.Fprintf(word, `\%03o`, b)
			}
			word.WriteString(`')"`)
		}
		text = text[n:]
	}
}

// prefixLength returns the length of the characters at the start that can be seen, or of those that cannot. A line feed
// counts as one that can, since the shell would drop it from the end of printf's output.
func prefixLength(text string, visible bool) (n int) {
	for n < len(text) {
		r, size := utf8.DecodeRuneInString(text[n:])
		if (r == '\n' || unicode.IsPrint(r) && (r != utf8.RuneError || size > 1)) != visible {
			break
		}
		n += size
	}
	return n
}

// Notes returns a command that does nothing, and has a text as its comments. They are in a here-document, because an
// interactive zsh runs a line that starts with #.
func Notes(text string) string {
	var notes strings.Builder
	notes.WriteString(": <<'NOTES'\n")
	for line := range strings.Lines(terminal.Safe(text)) {
		notes.WriteString(strings.TrimRight("# "+strings.ReplaceAll(line, "\t", "    "), " \n") + "\n")
	}
	return notes.String() + "NOTES\n"
}
