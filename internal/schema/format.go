package schema

import (
	"slices"
	"strings"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

// formatExamples has a second example where Zod's pattern for a format refuses the first.
var formatExamples = map[string][]string{
	"date":      {"2026-12-31"},
	"date-time": {"2026-12-31T23:59:00Z", "2026-12-31T23:59:00.000Z"},
	"time":      {"23:59:00Z", "23:59:00"},
	"duration":  {"P1DT2H30M"},
	"email":     {"name@example.com"},
	"uuid":      {"123e4567-e89b-42d3-a456-426614174000"},
	"ipv4":      {"192.0.2.1"},
	"ipv6":      {"2001:db8::1"},
	"uri":       {"https://example.com/path"},
}

// localTimeExamples are for times that need no zone. No format allows those, so Zod gives only a pattern.
var localTimeExamples = []string{"2026-12-31T23:59:00", "2026-12-31T23:59", "2026-12-31T23:59:00.000", "2026-12-31T23:59:00.000000",
	"2026-12-31T23:59Z", "23:59:00", "23:59", "23:59:00.000", "23:59:00.000000"}

// examplesFor returns the candidates for an example of a string with a format, a pattern or both.
func examplesFor(format, pattern string) []string {
	spellsOutTime := strings.HasPrefix(pattern, "^") && strings.Contains(pattern, "2[0-3]") && strings.Contains(pattern, ":[0-5]")
	if format == "" && spellsOutTime {
		return localTimeExamples
	}
	return formatExamples[format]
}

func exampleFor(format, pattern string, fits func(string) bool) string {
	examples := examplesFor(format, pattern)
	i := slices.IndexFunc(examples, fits)
	if i < 0 {
		return ""
	}
	return examples[i]
}

// These bound the time that a server's patterns can take from one Reader.
const (
	exampleTime = 50 * time.Millisecond
	maxExamples = 32
)

// Example returns a string that has n's format and matches its pattern, or "" if we know of none.
// People can copy an example, and cannot read the pattern that generators write beside a format.
func (r *Reader) Example(n *Node) string {
	key := [2]string{n.Keywords["format"].Text(), n.Keywords["pattern"].Text()}
	format, pattern := key[0], key[1]
	example, known := r.examples[key]
	if known || examplesFor(format, pattern) == nil || len(pattern) > maxPatternBytes || len(r.examples) == maxExamples {
		return example
	}
	if re, err := compilePattern(pattern); err == nil {
		re.MatchTimeout = exampleTime
		example = exampleFor(format, pattern, func(text string) bool {
			matches, _ := re.MatchString(text)
			return matches
		})
	}
	r.examples[key] = example
	return example
}

func (r *run) hasFormat(s, format string) bool {
	if r.likeClients {
		if valid := clientFormats()[format]; valid != nil {
			return valid(s)
		}
	}
	return hasFormat(s, format)
}

func hasFormat(s, format string) bool {
	if format == "regex" {
		return len(s) > maxPatternBytes || checkPattern(s) == nil
	}
	valid := jsonschema.Formats[format]
	return valid == nil || valid(s)
}
