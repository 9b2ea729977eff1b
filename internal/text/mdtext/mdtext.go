// Package mdtext puts any text into Markdown so that it stays text.
package mdtext

import (
	"strings"
	"unicode"

	"mcpscope/internal/text/terminal"
)

// Fence writes text as a code block, whose fence is longer than any run of backticks in it. The block must begin a
// line, outside any list or quote.
func Fence(language, text string) string {
	longest, run := 2, 0
	for _, b := range []byte(text) {
		run++
		if b != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + language + "\n" + strings.TrimSuffix(terminal.Safe(text), "\n") + "\n" + fence + "\n"
}

// Paragraph is Inline for text of several lines, none of which may start a block.
func Paragraph(text string) string {
	var lines []string
	for line := range strings.Lines(text) {
		line = Inline(line)
		if line == "" {
			continue
		}
		if rest := strings.TrimLeft(line, "0123456789"); rest != "" && strings.IndexByte("-+=:.)", rest[0]) >= 0 {
			line = line[:len(line)-len(rest)] + `\` + rest
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "  \n")
}

// Code writes a value as a code span, or as plain text if it could end the span or a table's cell.
func Code(text string) string {
	text = terminal.Visible(text)
	if text == "" || strings.ContainsAny(text, "`|<[") {
		return Inline(text)
	}
	return "`" + text + "`"
}

var markdownEscaper = strings.NewReplacer("<", "&lt;", ">", "&gt;", "&", "&amp;",
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "#", `\#`, "~", `\~`, "$", `\$`)

// Inline writes text as one line that holds no markup. GitHub links URLs, addresses and @names
// however they are escaped, so each goes in a code span.
func Inline(text string) string {
	var b strings.Builder
	for text = terminal.Line(text); text != ""; {
		end := strings.IndexFunc(text, EndsWord)
		if end == 0 {
			end = strings.IndexFunc(text, func(r rune) bool { return !EndsWord(r) })
		}
		if end < 0 {
			end = len(text)
		}
		word := text[:end]
		text = text[end:]
		if strings.Contains(word, "://") || strings.Contains(word, "@") || strings.Contains(strings.ToLower(word), "www.") {
			link := strings.TrimRight(word, ".,;:")
			b.WriteString("`" + link + "`" + word[len(link):])
			continue
		}
		b.WriteString(markdownEscaper.Replace(word))
	}
	return b.String()
}

// EndsWord reports whether a character ends a word or a bare URL.
func EndsWord(r rune) bool { return !unicode.IsPrint(r) || strings.ContainsRune(" `<>|[]()\"'\\", r) }
