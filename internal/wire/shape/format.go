package shape

import (
	"bytes"
	"fmt"
	"net/url"
	"strings"
	"time"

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
		// Go takes a comma before the fraction too, and clients do not.
		if _, err := time.Parse(time.RFC3339, v.Text()); err != nil || bytes.Contains(v, []byte(",")) {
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

// base64Sample is how many characters of a long value are looked at, beside its length. The usual faults show at
// its start: a data: URL, the URL-safe alphabet and plain text.
const base64Sample = 4096

func base64Fault(v rawjson.Value) string {
	text, cut := v.TextStart(base64Sample)
	digits, padding, spaced := 0, 0, false
	for i, b := range text {
		switch {
		case padding == 0 && (isLetter(b) || b >= '/' && b <= '9' || b == '+'):
			digits++
		case b == '=':
			padding++
		case b == ' ' || b == '\t':
			spaced = true
		case b != '\n' && b != '\r':
			return fmt.Sprintf("it has the character %q", bytes.Runes(text[i:min(len(text), i+4)])[0])
		}
	}
	if cut {
		// The length says nothing if there are escapes, such as those of line ends.
		if bytes.IndexByte(v, '\\') >= 0 {
			return ""
		}
		inner := v[1 : len(v)-1]
		digits = len(bytes.TrimRight(inner, "="))
		padding = len(inner) - digits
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

// NoScheme is the fault of a URI that is a path or plain text.
const NoScheme = "it does not begin with a scheme, such as file: or https:"

// uriFault follows RFC 3986. url.Parse lets spaces through, and rejects hosts that the RFC allows.
func uriFault(uri string) string {
	scheme, rest, found := strings.Cut(uri, ":")
	if !found || !isScheme(scheme) {
		return NoScheme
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
