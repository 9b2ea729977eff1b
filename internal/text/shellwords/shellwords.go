// Package shellwords splits a command line into words, without running a shell.
package shellwords

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"mcpscope/internal/text/pasted"
)

const (
	operators = "|&;<>"
	spaces    = " \t\r\n"
)

// Word is one word of a command line, without its quotes.
type Word struct {
	Text    string
	Assigns bool // it starts with an unquoted NAME=
}

// Split splits a command line into words as a POSIX shell does, with these differences. Nothing
// is expanded but a leading ~. An unquoted operator is an error, since no shell will run. A
// backslash stays a backslash in a Windows path, and before a character that needs no escape.
func Split(line string) ([]string, error) {
	words, err := Words(line)
	var texts []string
	for _, w := range words {
		texts = append(texts, w.Text)
	}
	return texts, err
}

// Words is Split that also says which words assign a variable.
func Words(line string) ([]Word, error) {
	if strings.ContainsRune(line, 0) {
		return nil, errors.New("the command line contains a NUL character")
	}
	// Web pages and chat programs put no-break spaces in what is copied from them.
	if !strings.Contains(line, " ") && !strings.ContainsAny(line, `'"`) {
		line = strings.ReplaceAll(line, "\u00a0", " ")
	}
	var words []Word
	for {
		line = strings.TrimLeftFunc(line, separates)
		if n := continuation(line); n > 0 {
			line = line[n:]
			continue
		}
		if line == "" {
			return words, nil
		}
		text, rest, err := nextWord(line)
		if err != nil {
			return nil, err
		}
		if line[0] == '~' {
			text = ExpandHome(text)
		}
		name, _, found := strings.Cut(line, "=")
		words, line = append(words, Word{text, found && isName(name)}), rest
	}
}

func separates(r rune) bool { return strings.ContainsRune(spaces, r) || pasted.IsOddSpace(r) }

// continuation returns the length of the backslash and line end that s starts with, or 0.
func continuation(s string) int {
	for _, end := range []string{"\\\n", "\\\r\n"} {
		if strings.HasPrefix(s, end) {
			return len(end)
		}
	}
	return 0
}

func nextWord(line string) (text, rest string, err error) {
	var b strings.Builder
	var quote byte
	windows := false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case quote != 0 && c == quote:
			quote = 0
		case quote == '\'':
			b.WriteByte(c)
		case c == '\\':
			if n := continuation(line[i:]); n > 0 {
				i += n - 1
				continue
			}
			windows = windows || StartsWindowsPath(b.String(), line[i+1:])
			escapable := "\"\\$`"
			if quote == 0 {
				escapable += " \t'()[]{}*?!#~" + operators
			}
			if !windows && i+1 < len(line) && strings.IndexByte(escapable, line[i+1]) >= 0 {
				i++
			}
			b.WriteByte(line[i])
		case quote != 0:
			b.WriteByte(c)
		case c == '\'' || c == '"':
			quote = c
		case strings.IndexByte(spaces, c) >= 0:
			return b.String(), line[i:], nil
		case c >= utf8.RuneSelf:
			r, size := utf8.DecodeRuneInString(line[i:])
			if !pasted.IsOddSpace(r) {
				b.WriteString(line[i : i+size])
				i += size - 1
				continue
			}
			// Between two letters it may as well be part of a file's name.
			after := strings.TrimLeftFunc(line[i:], pasted.IsOddSpace)
			if after != "" && strings.IndexByte(spaces, after[0]) < 0 && continuation(after) == 0 {
				return "", "", fmt.Errorf("the command line has %s, as text copied from a web page does: "+
					"replace it with a plain space, or quote the word that it belongs to", pasted.Name(r))
			}
			return b.String(), after, nil
		case strings.IndexByte(operators, c) >= 0:
			return "", "", fmt.Errorf("the command line has an unquoted %q, but no shell runs it: quote the character, or write sh -c '...'", string(c))
		default:
			b.WriteByte(c)
		}
	}
	if quote != 0 {
		return "", "", fmt.Errorf("the command line opens a quote (%c) that is never closed", quote)
	}
	return b.String(), "", nil
}

// StartsWindowsPath reports whether a backslash between before and after is the first of C:\,
// .\, ..\ or \\host\, at the start of a word or of an option's value.
func StartsWindowsPath(before, after string) bool {
	before = before[strings.LastIndexByte(before, '=')+1:]
	if before == "" {
		return len(after) > 1 && after[0] == '\\' && (alphanumeric(rune(after[1])) || after[1] == '?' || after[1] == '.')
	}
	return before == "." || before == ".." || len(before) == 2 && before[1] == ':' && isName(before[:1])
}

func isName(s string) bool {
	return s != "" && (s[0] < '0' || s[0] > '9') && !strings.ContainsFunc(s, func(r rune) bool { return r != '_' && !alphanumeric(r) })
}

// ExpandHome replaces the ~ that a path starts with by the user's home folder.
func ExpandHome(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") || strings.HasPrefix(path, `~\`) {
		if home, err := os.UserHomeDir(); err == nil {
			return home + path[1:]
		}
	}
	return path
}

// ShortenHome is the reverse of ExpandHome.
func ShortenHome(path string) string {
	home, err := os.UserHomeDir()
	if rest, isInside := strings.CutPrefix(path, home+string(os.PathSeparator)); err == nil && isInside {
		return "~" + string(os.PathSeparator) + rest
	}
	return path
}

func alphanumeric(r rune) bool {
	return r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r))
}
