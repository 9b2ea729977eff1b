package shape

import (
	"bytes"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"mcpscope/internal/wire/rawjson"
)

// Format is a form that a string must have. Its value says it in words.
type Format string

const (
	Base64   Format = "Base64 with padding"
	URI      Format = "an absolute URI"
	DateTime Format = `a date and time with a zone, such as "2025-01-12T15:00:58Z"`
)

// fault returns why a string does not have the format, as a clause, or "".
func (f Format) fault(v rawjson.Value) string {
	switch f {
	case Base64:
		return base64Fault(v)
	case URI:
		return uriFault(v.Text())
	case DateTime:
		// Go also takes a comma before the fraction and an hour of one digit, and clients do not.
		text := v.Text()
		if _, err := time.Parse(time.RFC3339, text); err != nil || strings.Contains(text, ",") || text[len("2025-01-12T15")] != ':' {
			return "it is not in the form of RFC 3339"
		}
	}
	return ""
}

// The faults of Base64 text that some decoders accept.
const (
	NoPadding  = "its padding is missing"
	WhiteSpace = "it has spaces or tabs"
)

func isLetter(b byte) bool { return b|0x20 >= 'a' && b|0x20 <= 'z' }

// isDigit64 is 1 for the characters of Base64.
var isDigit64 = func() (table [256]byte) {
	for _, b := range []byte("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/") {
		table[b] = 1
	}
	return table
}()

// countDigits64 returns how many characters of Base64 a text begins with. It takes eight at a time, since data is long.
func countDigits64(text []byte) (n int) {
	for is := &isDigit64; n+8 <= len(text); n += 8 {
		w := (*[8]byte)(text[n:])
		if is[w[0]]&is[w[1]]&is[w[2]]&is[w[3]]&is[w[4]]&is[w[5]]&is[w[6]]&is[w[7]] == 0 {
			break
		}
	}
	for n < len(text) && isDigit64[text[n]] == 1 {
		n++
	}
	return n
}

// base64Fault reads the string without a copy, which could be as large as the message.
func base64Fault(v rawjson.Value) string {
	if bytes.HasPrefix(v, []byte(`"data:`)) {
		return "it is a data: URL, of which only the part after the comma is Base64"
	}
	digits, padding, spaced := 0, 0, false
	for rest := v[1 : len(v)-1]; len(rest) > 0; {
		n := countDigits64(rest)
		r := 'A'
		if n > 0 {
			digits, rest = digits+n-1, rest[n:]
		} else {
			r, rest = rawjson.FirstRune(rest)
		}
		switch isDigit := r < utf8.RuneSelf && isDigit64[r] == 1; {
		case isDigit && padding > 0:
			return "it has = before its end, as when parts are encoded one by one"
		case isDigit:
			digits++
		case r == '=':
			padding++
		case r == ' ' || r == '\t':
			spaced = true
		case r != '\n' && r != '\r':
			return fmt.Sprintf("it has the character %q", r)
		}
	}
	switch missing := (4 - digits%4) % 4; {
	case missing == 3 || padding > 0 && padding != missing:
		return "its length is wrong"
	case spaced:
		return WhiteSpace
	case padding != missing:
		return NoPadding
	}
	return ""
}

// The faults of a URI that most parsers refuse.
const (
	NoScheme = "it does not begin with a scheme, such as file: or https:"
	BadHost  = "the host after // is empty, or has a space or another character that a host cannot have"
	BadPort  = "the colon after the host is not followed by a port number"
)

// authorityFault judges the host and port of a URI. rest is what follows the scheme's colon.
func authorityFault(scheme, rest string) string {
	rest, has := strings.CutPrefix(rest, "//")
	if !has {
		return ""
	}
	if end := strings.IndexAny(rest, `/?#\`); end >= 0 {
		rest = rest[:end]
	}
	host := rest[strings.LastIndexByte(rest, '@')+1:]
	name, port, _ := strings.Cut(host[strings.LastIndexByte(host, ']')+1:], ":")
	if _, err := strconv.ParseUint(port, 10, 16); err != nil && port != "" {
		return BadPort
	}
	if host == "" && (scheme == "http" || scheme == "https") || strings.ContainsAny(name, " <>^|[") {
		return BadHost
	}
	return ""
}

// uriFault follows RFC 3986. url.Parse lets spaces through, and rejects hosts that the RFC allows.
func uriFault(uri string) string {
	scheme, rest, found := strings.Cut(uri, ":")
	if !found || !isScheme(scheme) {
		return NoScheme
	}
	if fault := authorityFault(scheme, rest); fault != "" {
		return fault
	}
	for _, r := range rest {
		if r <= ' ' || r == 0x7f || strings.ContainsRune("\"<>\\^`{|}", r) {
			return fmt.Sprintf("it has the character %q, which must be percent-encoded", r)
		}
	}
	if _, err := url.PathUnescape(rest); err != nil {
		return "it has a % that is not followed by two hexadecimal digits"
	}
	return ""
}

func isScheme(text string) bool {
	for i, b := range []byte(text) {
		if !isLetter(b) && (i == 0 || !strings.ContainsRune("0123456789+-.", rune(b))) {
			return false
		}
	}
	return text != ""
}
