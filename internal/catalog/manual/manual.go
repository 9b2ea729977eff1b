// Package manual reads what a command can do from its man page or its help text.
package manual

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"mcpscope/internal/wire/limit"
)

const (
	maxItems = 300
	maxLine  = 200
)

// Manual is what a page or a help text says. Its fields are empty where it says nothing.
type Manual struct {
	Description string
	Version     string
	Subcommands []string
	Flags       []string
}

func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var (
	flagPattern    = pattern(`(?:^|[\s,|\[/])(--?[A-Za-z0-9?][\w-]*)`)
	wordPattern    = pattern(`^[a-z][a-z0-9_:-]*$`)
	versionPattern = pattern(`(?:^|[^\w.]|\b[vV]|\bgo)(\d+(?:\.\d+)+(?:[a-z]\d*\b|-(?:alpha|beta|rc|pre|dev)[.\d]*\b)?)`)
	colourPattern  = pattern(`\x1b\[[0-9;?]*[A-Za-z]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|.\x08`)
)

// addFlags takes the flags of a line such as "-a, --all".
func (m *Manual) addFlags(tag string) {
	for _, match := range flagPattern().FindAllStringSubmatch(tag, maxItems) {
		m.Flags = add(m.Flags, match[1])
	}
}

func (m *Manual) addSubcommand(word string) {
	word = strings.TrimRight(word, ",:*")
	if wordPattern().MatchString(word) {
		m.Subcommands = add(m.Subcommands, word)
	}
}

func add(items []string, item string) []string {
	if len(items) == maxItems || len(item) > maxLine || slices.Contains(items, item) {
		return items
	}
	return append(items, item)
}

func listsCommands(heading string) bool {
	heading = strings.ToLower(heading)
	return strings.Contains(heading, "commands") || heading == "groups"
}

// Version returns the first version number in the first lines of a text, or "".
func Version(text string) string {
	lines := strings.SplitN(strings.TrimSpace(colourPattern().ReplaceAllString(text, "")), "\n", 6)
	for _, line := range lines[:min(len(lines), 5)] {
		if match := versionPattern().FindStringSubmatch(Line(line)); match != nil {
			return match[1]
		}
	}
	return ""
}

// Line makes untrusted text one short line, free of control and invisible characters.
func Line(text string) string {
	text = strings.Join(strings.Fields(strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text)), " ")
	return limit.Text(text, maxLine)
}

// ParseHelp reads the output of --help, in the layouts of the common argument parsers.
func ParseHelp(name, text string) Manual {
	var m Manual
	inCommands, pastIntroduction, commandIndent := false, false, 0
	for line := range strings.Lines(colourPattern().ReplaceAllString(text, "")) {
		trimmed := strings.TrimSpace(line)
		if trimmed == "" {
			continue
		}
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		tag, _, hasColumns := strings.Cut(strings.ReplaceAll(trimmed, "\t", "  "), "  ")
		switch lower := strings.ToLower(trimmed); {
		case trimmed[0] == '-':
			m.addFlags(tag)
			pastIntroduction = true
		case strings.HasPrefix(lower, "usage"):
			m.addFlags(trimmed)
		case !hasColumns && (strings.HasSuffix(trimmed, ":") || indent == 0 && trimmed == strings.ToUpper(trimmed)):
			inCommands, commandIndent = listsCommands(trimmed), 0
			pastIntroduction = pastIntroduction || inCommands
		case indent > 0 && trimmed[0] == '{' && strings.HasSuffix(tag, "}"): // Python's argparse
			for word := range strings.SplitSeq(strings.Trim(tag, "{}"), ",") {
				m.addSubcommand(word)
			}
		case indent > 0 && inCommands && (commandIndent == 0 || indent <= commandIndent): // deeper lines continue a description
			commandIndent = indent
			m.addSubcommand(strings.Fields(strings.TrimPrefix(tag, name+" ") + " .")[0])
		case indent == 0 && !pastIntroduction && m.Description == "" && isDescription(lower):
			m.Description = Line(strings.TrimPrefix(trimmed, name+" - "))
		}
	}
	return m
}

func isDescription(line string) bool {
	isOtherText := slices.ContainsFunc([]string{"unknown ", "unrecognized ", "invalid ", "illegal ", "error:", "--help", "copyright"},
		func(word string) bool { return strings.Contains(line, word) })
	words := len(strings.Fields(line))
	return !isOtherText && words >= 2 && (words > 4 || Version(line) == "")
}
