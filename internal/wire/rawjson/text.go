package rawjson

import (
	"bytes"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"mcpscope/internal/wire/limit"
)

var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// unescape decodes the inside of a string in one allocation. Like encoding/json, it turns invalid
// UTF-8 and lone surrogates into U+FFFD. With jsontext.AppendUnquote in its place, a HAR with large
// bodies took up to a third more CPU time to read.
func unescape(s []byte) []byte {
	out := make([]byte, 0, len(s))
	valid := utf8.Valid(s)
	for i := 0; i < len(s); {
		switch b := s[i]; {
		case valid && b != '\\':
			run := bytes.IndexByte(s[i:], '\\')
			if run < 0 {
				return append(out, s[i:]...)
			}
			out, i = append(out, s[i:i+run]...), i+run
		case b >= utf8.RuneSelf:
			r, size := utf8.DecodeRune(s[i:])
			out, i = utf8.AppendRune(out, r), i+size
		case b != '\\' || i+1 == len(s):
			out, i = append(out, b), i+1
		case s[i+1] != 'u':
			out, i = append(out, escapes[s[i+1]]), i+2
		default:
			r := codeUnit(s[i:])
			i += 6
			if utf16.IsSurrogate(r) && i < len(s) {
				if pair := utf16.DecodeRune(r, codeUnit(s[i:])); pair != utf8.RuneError {
					r, i = pair, i+6
				}
			}
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}

func codeUnit(s []byte) rune {
	if len(s) < 6 || s[0] != '\\' || s[1] != 'u' {
		return utf8.RuneError
	}
	n, _ := strconv.ParseUint(string(s[2:6]), 16, 16)
	return rune(n)
}

// appendString is not jsontext.AppendQuote, which writes \b and \f: the bytes of a snapshot must not change.
func appendString(out []byte, s string) []byte {
	const hex = "0123456789abcdef"
	plain := 0
	for plain < len(s) && ' ' <= s[plain] && s[plain] < utf8.RuneSelf && s[plain] != '"' && s[plain] != '\\' {
		plain++
	}
	out = append(append(out, '"'), s[:plain]...)
	for _, r := range s[plain:] {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n':
			out = append(out, `\n`...)
		case r == '\r':
			out = append(out, `\r`...)
		case r == '\t':
			out = append(out, `\t`...)
		case r < ' ':
			out = append(out, '\\', 'u', '0', '0', hex[r>>4], hex[r&15])
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return append(out, '"')
}

// TextStart returns the content of a string's first n bytes or so, and whether more follows. Unlike
// TextBytes it costs the same for a string of any length.
func (v Value) TextStart(n int) (text []byte, cut bool) {
	if !v.IsString() || len(v)-2 <= n {
		return v.TextBytes(), false
	}
	// An escape that is cut in two decodes to a few wrong characters at the end, so the end is dropped.
	text = unescape(v[1:min(len(v)-1, 1+n+longestEscape)])
	return limit.Start(text, max(0, len(text)-longestEscape)), true
}

const longestEscape = len(`\ud83d\ude00`)

// FirstRune decodes the first character of the text between a string's quotes. Of a surrogate pair it takes one half.
func FirstRune(text []byte) (r rune, rest []byte) {
	switch {
	case text[0] != '\\':
		r, size := utf8.DecodeRune(text)
		return r, text[size:]
	case text[1] != 'u':
		return rune(escapes[text[1]]), text[2:]
	}
	return codeUnit(text), text[6:]
}
