package sample

import (
	"math/rand/v2"
	"regexp/syntax"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxMatchBytes bounds a text that is made from a pattern.
const maxMatchBytes = 4096

// matching returns texts that probably match a pattern. Look-arounds are left out, so the caller checks each.
func matching(pattern string, least, most int) (texts []string) {
	tree, err := syntax.Parse(asRE2(pattern), syntax.Perl)
	if err != nil {
		return nil
	}
	write := func(repeats int, random *rand.Rand) {
		w := matchWriter{repeats: repeats, random: random}
		w.write(tree)
		// Without anchors, a pattern allows more text around its match.
		texts = append(texts, w.String(), w.String()+repeat(plainText, least-utf8.RuneCountInString(w.String())))
	}
	for _, repeats := range []int{1, 0, least, least / 2, most, 40} {
		write(max(repeats, 0), nil)
	}
	random := rand.New(rand.NewPCG(0, 0))
	for i := range 40 {
		write(1+i%4+least*(i%3)/2, random)
	}
	return texts
}

// asRE2 rewrites what ECMAScript has and Go's parser lacks.
func asRE2(pattern string) string {
	var out strings.Builder
	depth, inClass := 0, false // depth counts the open groups of a look-around
	for i := 0; i < len(pattern); i++ {
		rest, piece := pattern[i:], pattern[i:i+1]
		switch {
		case strings.HasPrefix(rest, `\u{`):
			piece, i = `\x`, i+1
		case strings.HasPrefix(rest, `\u`) && len(rest) >= 6:
			piece, i = `\x{`+rest[2:6]+`}`, i+5
		case rest[0] == '\\' && len(rest) > 1:
			piece, i = rest[:2], i+1
		case inClass || rest[0] == '[':
			inClass = rest[0] != ']'
		case rest[0] == '(' && (depth > 0 || startsLookAround(rest)):
			depth++
		case rest[0] == ')' && depth > 0:
			depth, piece = depth-1, ""
		}
		if depth == 0 {
			out.WriteString(piece)
		}
	}
	return out.String()
}

func startsLookAround(text string) bool {
	return strings.HasPrefix(text, "(?=") || strings.HasPrefix(text, "(?!") || strings.HasPrefix(text, "(?<=") || strings.HasPrefix(text, "(?<!")
}

// matchWriter writes one match. Without random it takes the first of each choice.
type matchWriter struct {
	strings.Builder
	repeats int
	random  *rand.Rand
	steps   int
}

func (w *matchWriter) write(re *syntax.Regexp) {
	w.steps++
	if w.Len() > maxMatchBytes || w.steps > 4*maxMatchBytes {
		return
	}
	switch re.Op {
	case syntax.OpLiteral:
		w.WriteString(string(re.Rune))
	case syntax.OpCharClass:
		w.writeOneOf(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		w.writeOneOf([]rune{0, unicode.MaxRune})
	case syntax.OpCapture, syntax.OpConcat:
		for _, sub := range re.Sub {
			w.write(sub)
		}
	case syntax.OpAlternate:
		w.write(re.Sub[w.pick(len(re.Sub))])
	case syntax.OpStar:
		w.writeRepeated(re.Sub[0], 0, -1)
	case syntax.OpPlus:
		w.writeRepeated(re.Sub[0], 1, -1)
	case syntax.OpQuest:
		w.writeRepeated(re.Sub[0], 0, w.pick(2))
	case syntax.OpRepeat:
		w.writeRepeated(re.Sub[0], re.Min, re.Max)
	}
}

func (w *matchWriter) writeRepeated(re *syntax.Regexp, least, most int) {
	count := max(least, min(w.repeats, maxMatchBytes))
	if most >= 0 {
		count = min(count, most)
	}
	for range count {
		w.write(re)
	}
}

// writeOneOf prefers characters that spell no word, since a word could be a command. ranges holds pairs of first and last.
func (w *matchWriter) writeOneOf(ranges []rune) {
	var allowed []rune
	for _, r := range "xX1qzQZ09_-é!" {
		for i := 0; i < len(ranges); i += 2 {
			if ranges[i] <= r && r <= ranges[i+1] {
				allowed = append(allowed, r)
			}
		}
	}
	for i := 0; i < len(ranges) && len(allowed) == 0; i += 2 {
		if ranges[i+1] >= ' ' {
			allowed = []rune{max(ranges[i], ' '), ranges[i+1]}
		}
	}
	if len(allowed) > 0 {
		w.WriteRune(allowed[w.pick(len(allowed))])
	}
}

func (w *matchWriter) pick(n int) int {
	if w.random == nil {
		return 0
	}
	return w.random.IntN(n)
}

// oneMatch returns a random text that probably matches a pattern.
func oneMatch(pattern string, random *rand.Rand) string {
	tree, err := syntax.Parse(asRE2(pattern), syntax.Perl)
	if err != nil {
		return ""
	}
	w := matchWriter{repeats: 1 + random.IntN(8), random: random}
	w.write(tree)
	return w.String()
}
