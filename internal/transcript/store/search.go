package store

import (
	"bytes"
	"database/sql/driver"
	"encoding/binary"
	"slices"
	"sync"
	"unicode"
	"unicode/utf8"

	"modernc.org/sqlite"

	"mcpscope/internal/wire/rawjson"
)

// registerSearch adds the SQL function mcpscope_has(needle, text...), which says whether any text,
// folded, holds the folded needle. SQLite's own LIKE and instr are many times slower, and know only
// ASCII.
var registerSearch = sync.OnceValue(func() error {
	searchers := sync.Pool{New: func() any { return new(searcher) }}
	return sqlite.RegisterFunction("mcpscope_has", &sqlite.FunctionImpl{
		NArgs: -1, Deterministic: true, VolatileArgs: true,
		Scalar: func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
			s := searchers.Get().(*searcher)
			defer searchers.Put(s)
			needle, _ := args[0].([]byte)
			for _, arg := range args[1:] {
				if text, _ := arg.([]byte); s.has(text, needle) {
					return int64(1), nil
				}
			}
			return int64(0), nil
		},
	})
})

// registerNames adds the SQL function mcpscope_names(name, line), which says whether a packed line has that Name.
var registerNames = sync.OnceValue(func() error {
	return sqlite.RegisterFunction("mcpscope_names", &sqlite.FunctionImpl{
		NArgs: 2, Deterministic: true, VolatileArgs: true,
		Scalar: func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
			name, _ := args[0].([]byte)
			line, _ := args[1].([]byte)
			return bytes.Equal(name, nameInLine(line)), nil
		},
	})
})

// escapeLevels is how often a text may have been escaped. A tool's result is often JSON inside a JSON
// string, and that JSON may quote more.
const escapeLevels = 3

// searcher holds the buffers of a search.
type searcher struct {
	folded    []byte
	unescaped [2][]byte
}

// has looks for a folded needle in the text as it was sent, and in the text with its escapes decoded.
func (s *searcher) has(text, needle []byte) bool {
	// Most needles can be hidden only by an escape with a number, and few texts have one.
	escape := []byte(`\u`)
	if bytes.ContainsAny(needle, "\"\\/\b\f\n\r\t") {
		escape = escape[:1]
	}
	for level := 0; ; level++ {
		s.folded = fold(s.folded[:0], text)
		if bytes.Contains(s.folded, needle) {
			return true
		}
		if level == escapeLevels || !bytes.Contains(text, escape) {
			return false
		}
		buffer := &s.unescaped[level%2]
		*buffer = rawjson.AppendUnescaped((*buffer)[:0], text)
		text = *buffer
	}
}

// fold appends text to out in one letter case. It takes ASCII eight bytes at a time.
func fold(out, text []byte) []byte {
	const ones, high = 0x0101010101010101, 0x8080808080808080
	for len(text) > 0 {
		out = slices.Grow(out, len(text))
		room, i := out[len(out):len(out)+len(text)], 0
		for ; i+8 <= len(text); i += 8 {
			word := binary.LittleEndian.Uint64(text[i : i+8])
			if word&high != 0 {
				break
			}
			capitals := (word + (0x80-'A')*ones) &^ (word + (0x7f-'Z')*ones) & high
			binary.LittleEndian.PutUint64(room[i:i+8], word|capitals>>2)
		}
		out, text = out[:len(out)+i], text[i:]
		for n := 0; n < 8 && len(text) > 0; n++ {
			r, size := utf8.DecodeRune(text)
			if r == utf8.RuneError {
				out = append(out, text[:size]...)
			} else {
				// Upper case first, so that both forms of the small sigma become the same.
				out = utf8.AppendRune(out, unicode.ToLower(unicode.ToUpper(r)))
			}
			text = text[size:]
		}
	}
	return out
}
