package target

import (
	"strings"

	"mcpscope/internal/text/shellwords"
)

// Split is shellwords.Split.
func Split(line string) ([]string, error) { return shellwords.Split(line) }

// ExpandHome is shellwords.ExpandHome.
func ExpandHome(path string) string { return shellwords.ExpandHome(path) }

// ShellQuote makes s one word for a POSIX shell, with quotes only where they are needed.
func ShellQuote(s string) string {
	if s != "" && s[0] != '=' && !strings.ContainsFunc(s, func(r rune) bool { return !alphanumeric(r) && !strings.ContainsRune("_-./:@%+=,", r) }) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'"'"'`) + "'"
}

// Join makes a command line of words.
func Join(words []string) string {
	quoted := make([]string, len(words))
	for i, w := range words {
		quoted[i] = ShellQuote(w)
		// Unquoted, such a program would be read as a variable or a URL.
		if i == 0 && quoted[i] == w && (strings.Contains(w, "=") || looksLikeURL(w)) {
			quoted[i] = "''" + w
		}
	}
	return strings.Join(quoted, " ")
}
