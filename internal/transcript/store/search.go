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
)

// registerSearch adds the SQL function mcpscope_has(needle, text...), which says whether any text,
// folded, holds the folded needle. SQLite's own LIKE and instr are many times slower, and know only
// ASCII.
var registerSearch = sync.OnceValue(func() error {
	scratch := sync.Pool{New: func() any { return new([]byte) }}
	return sqlite.RegisterFunction("mcpscope_has", &sqlite.FunctionImpl{
		NArgs: -1, Deterministic: true, VolatileArgs: true,
		Scalar: func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
			folded := scratch.Get().(*[]byte)
			defer scratch.Put(folded)
			needle, _ := args[0].([]byte)
			for _, arg := range args[1:] {
				text, _ := arg.([]byte)
				*folded = fold((*folded)[:0], text)
				if bytes.Contains(*folded, needle) {
					return int64(1), nil
				}
			}
			return int64(0), nil
		},
	})
})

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
