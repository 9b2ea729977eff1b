// Package terminal prepares text for a terminal: safe, in colour where that is wanted, and in
// tables that fit.
package terminal

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Safe escapes each character that could control a terminal or reorder its text: control
// characters (and so ANSI sequences), bidirectional overrides and bytes that are not UTF-8.
// Line feeds and tabs stay, and CRLF becomes a line feed.
func Safe(text string) string {
	return escape(strings.ReplaceAll(text, "\r\n", "\n"), func(r rune) bool { return r != '\n' && r != '\t' && isUnsafe(r) })
}

// Line is Safe for one line: each run of white space, line ends included, becomes one space.
func Line(text string) string {
	return Safe(strings.Join(strings.Fields(text), " "))
}

// Visible is Safe for a value in which each character matters. It also escapes line ends, tabs,
// unusual spaces and invisible characters.
func Visible(text string) string {
	return escape(text, func(r rune) bool { return !unicode.IsPrint(r) })
}

func isUnsafe(r rune) bool {
	return unicode.IsControl(r) || r >= 0x202A && r <= 0x202E || r >= 0x2066 && r <= 0x2069 ||
		r == 0x2028 || r == 0x2029 || r == 0xFFFE || r == 0xFFFF
}

func escape(text string, unwanted func(rune) bool) string {
	var b strings.Builder
	done := 0
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		if invalid := r == utf8.RuneError && size == 1; invalid || unwanted(r) {
			b.WriteString(text[done:i])
			switch short := strings.IndexRune("\t\n\r", r); {
			case short >= 0:
				b.WriteString(`\` + "tnr"[short:short+1])
			case size == 1:
				fmt.Fprintf(&b, `\x%02x`, text[i])
			case r <= 0xFFFF:
				fmt.Fprintf(&b, `\u%04x`, r)
			default:
				fmt.Fprintf(&b, `\U%08x`, r)
			}
			done = i + size
		}
		i += size
	}
	if done == 0 {
		return text
	}
	return b.String() + text[done:]
}
