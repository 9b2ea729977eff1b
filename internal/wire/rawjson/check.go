package rawjson

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"

	"mcpscope/internal/text/pasted"
	"mcpscope/internal/wire/limit"
)

// SyntaxError locates a fault in JSON text. Line and Column count from 1, Column in characters.
type SyntaxError struct {
	Line, Column int
	Offset       int
	Cause        string
	// NotFinite says that the fault is NaN or Infinity, which some encoders write and some decoders read.
	NotFinite bool
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Cause)
}

// Parse checks that text is one JSON value and returns it without the white space around it.
// The result shares text's memory. The error is a *SyntaxError, or a *limit.Error past maxDepth;
// a maxDepth of 0 means the default limit.
func Parse(text []byte, maxDepth int) (Value, error) {
	v, _, err := ParseWithHalf(text, maxDepth)
	return v, err
}

// ParseWithHalf is Parse. It also returns the first escape that is half of a surrogate pair alone, or nil.
func ParseWithHalf(text []byte, maxDepth int) (v Value, half []byte, err error) {
	if maxDepth <= 0 {
		maxDepth = limit.Default().JSONDepth
	}
	c := checker{text: text, maxDepth: maxDepth}
	start := skipSpace(text, 0)
	end := c.value(start, 0)
	if c.err != nil {
		return nil, nil, c.err
	}
	if rest := skipSpace(text, end); rest < len(text) {
		c.fail(rest, "the end of the text")
		return nil, nil, c.err
	}
	return Value(text[start:end:end]), c.half, nil
}

// checker is ours because jsontext is slower: with it, a call that returns 10 MB ran 46% more
// instructions, and one that streams 20,000 notifications 19% more.
//
// Its methods take the offset of a token and return the offset after it.
type checker struct {
	text     []byte
	maxDepth int
	half     []byte
	err      error
}

func (c *checker) at(i int) byte {
	if i < len(c.text) {
		return c.text[i]
	}
	return 0
}

func (c *checker) fail(i int, expected string) int {
	i = min(i, len(c.text))
	r, _ := utf8.DecodeRune(c.text[i:])
	found := fmt.Sprintf("found %q", r)
	notFinite := bytes.HasPrefix(c.text[i:], []byte("NaN")) || bytes.HasPrefix(c.text[i:], []byte("Infinity"))
	switch {
	case notFinite:
		found = "found NaN or Infinity, which JSON does not have"
	case i == len(c.text):
		found = "the text ends"
	case pasted.IsOddSpace(r):
		found = pasted.SpaceCause(r)
	case bytes.HasPrefix(c.text[i:], []byte("```")) || bytes.HasPrefix(c.text[i:], []byte("~~~")):
		found = pasted.FenceCause
	case r == '“' || r == '”':
		found += `, a typographic quote: write "`
	}
	before := c.text[:i]
	c.err = &SyntaxError{
		Line:      bytes.Count(before, []byte{'\n'}) + 1,
		Column:    utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1,
		Offset:    i,
		NotFinite: notFinite,
		Cause:     "expected " + expected + ", but " + found,
	}
	return len(c.text)
}

func (c *checker) value(i, depth int) int {
	switch b := c.at(i); {
	case b == '"':
		return c.string(i)
	case b == '{' || b == '[':
		return c.container(i, depth+1)
	case b == '-' || isDigit(b):
		return c.number(i)
	}
	for _, word := range [...]string{"true", "false", "null"} {
		if end := i + len(word); end <= len(c.text) && string(c.text[i:end]) == word {
			return end
		}
	}
	return c.fail(i, "a value")
}

func (c *checker) container(i, depth int) int {
	if depth > c.maxDepth {
		c.err = limit.Depth(c.maxDepth)
		return len(c.text)
	}
	closer := byte(']')
	if c.text[i] == '{' {
		closer = '}'
	}
	i = skipSpace(c.text, i+1)
	if c.at(i) == closer {
		return i + 1
	}
	for {
		if closer == '}' {
			i = c.key(i)
			if c.err != nil {
				return i
			}
		}
		i = skipSpace(c.text, c.value(i, depth))
		if c.err != nil {
			return i
		}
		switch c.at(i) {
		case closer:
			return i + 1
		case ',':
			i = skipSpace(c.text, i+1)
		default:
			return c.fail(i, fmt.Sprintf("',' or '%c'", closer))
		}
	}
}

func (c *checker) key(i int) int {
	if c.at(i) != '"' {
		return c.fail(i, "a key in double quotes")
	}
	i = skipSpace(c.text, c.string(i))
	if c.err != nil {
		return i
	}
	if c.at(i) != ':' {
		return c.fail(i, "':'")
	}
	return skipSpace(c.text, i+1)
}

func (c *checker) string(i int) int {
	for i = skipOrdinary(c.text, i+1); i < len(c.text); i = skipOrdinary(c.text, i+1) {
		switch b := c.text[i]; {
		case b == '"':
			return i + 1
		case b < ' ':
			return c.fail(i, `a closing quote, or an escape such as \n`)
		default:
			i = c.escape(i + 1)
			if c.err != nil {
				return i
			}
		}
	}
	return c.fail(i, "a closing quote")
}

// skipOrdinary returns the offset of the next quote, backslash or control character. It looks at
// eight bytes at a time, since most of a large message is string.
func skipOrdinary(text []byte, i int) int {
	const each, high = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(text); i += 8 {
		word := binary.LittleEndian.Uint64(text[i:])
		// Subtracting sets the high bit of the first byte that is too small, and of no byte before it.
		found := ((word - each*' ') | ((word ^ each*'"') - each) | ((word ^ each*'\\') - each)) &^ word & high
		if found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(text) && text[i] >= ' ' && text[i] != '"' && text[i] != '\\' {
		i++
	}
	return i
}

// escape returns the offset of the escape's last byte.
func (c *checker) escape(i int) int {
	switch c.at(i) {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return i
	case 'u':
		for range 4 {
			i++
			if b := c.at(i); !isDigit(b) && (b|0x20 < 'a' || b|0x20 > 'f') {
				return c.fail(i, `four hex digits after \u`)
			}
		}
		return c.surrogate(i)
	}
	return c.fail(i, `an escape after the backslash (write \\ for a backslash)`)
}

// surrogate takes the offset of the last byte of a \u escape. If that starts a pair, it returns the pair's.
func (c *checker) surrogate(last int) int {
	const size = len(`\ud83d`)
	start := last + 1 - size
	if c.half != nil || c.text[start+2]|0x20 != 'd' {
		return last
	}
	switch first := codeUnit(c.text[start:]); {
	case !utf16.IsSurrogate(first):
	case utf16.DecodeRune(first, codeUnit(c.text[last+1:])) == utf8.RuneError:
		c.half = c.text[start : start+size]
	default:
		return last + size
	}
	return last
}

func (c *checker) number(i int) int {
	if c.at(i) == '-' {
		i++
	}
	if c.at(i) == '0' {
		i++
	} else {
		i = c.digits(i)
	}
	if c.at(i) == '.' {
		i = c.digits(i + 1)
	}
	if b := c.at(i); b == 'e' || b == 'E' {
		i++
		if c.at(i) == '+' || c.at(i) == '-' {
			i++
		}
		i = c.digits(i)
	}
	return i
}

func (c *checker) digits(i int) int {
	if !isDigit(c.at(i)) {
		return c.fail(i, "a digit")
	}
	for isDigit(c.at(i)) {
		i++
	}
	return i
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func isSpace(b byte) bool { return b == ' ' || b == '\n' || b == '\r' || b == '\t' }

func skipSpace(text []byte, i int) int {
	for i < len(text) && isSpace(text[i]) {
		i++
	}
	return i
}
