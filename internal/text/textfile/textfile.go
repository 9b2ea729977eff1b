// Package textfile reads text as editors and shells save it: with a byte order mark, in UTF-16, or
// with CRLF line ends.
package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf16"
	"unicode/utf8"
)

// maxBytes bounds Read, whose path may name a device that never ends.
const maxBytes = 64 << 20

// Form is the way in which a text was saved. The zero value is UTF-8 with LF.
type Form struct {
	bom, crlf bool
	utf16     byteOrder
}

type byteOrder interface {
	binary.ByteOrder
	binary.AppendByteOrder
}

// Read returns a file's text as Decode does. Errors name the file.
func Read(path string) ([]byte, Form, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, Form{}, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil {
		return nil, Form{}, err
	}
	if len(data) > maxBytes {
		return nil, Form{}, fmt.Errorf("%s: the file is larger than %d MiB", path, maxBytes>>20)
	}
	text, form, err := Decode(data)
	if err != nil {
		return nil, Form{}, fmt.Errorf("%s: %w", path, err)
	}
	return text, form, nil
}

// Decode returns data as UTF-8 with LF line ends and no byte order mark. It does not guess at
// other encodings, where a wrong guess would change a path or a password.
func Decode(data []byte) ([]byte, Form, error) {
	var form Form
	switch {
	case len(data) < 2:
	case data[0] == 0xFF && data[1] == 0xFE, data[0] != 0 && data[1] == 0:
		form.utf16 = binary.LittleEndian
	case data[0] == 0xFE && data[1] == 0xFF, data[0] == 0 && data[1] != 0:
		form.utf16 = binary.BigEndian
	}
	if form.utf16 != nil {
		if len(data)%2 != 0 {
			return nil, form, errors.New("the text is UTF-16 and ends in half a character: save it as UTF-8")
		}
		units := make([]uint16, len(data)/2)
		for i := range units {
			units[i] = form.utf16.Uint16(data[2*i:])
		}
		data = []byte(string(utf16.Decode(units)))
	}
	data, form.bom = bytes.CutPrefix(data, []byte("\uFEFF"))
	if form.crlf = bytes.Contains(data, []byte("\r\n")); form.crlf {
		data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	} else if !bytes.Contains(data, []byte("\n")) {
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, form, fmt.Errorf("line %d is not UTF-8 text: save the file as UTF-8", number)
		}
	}
	return data, form, nil
}

// Encode turns text from Decode back into the form in which it was saved.
func (f Form) Encode(text []byte) []byte {
	if f.crlf {
		text = bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
	}
	if f.bom {
		text = append([]byte("\uFEFF"), text...)
	}
	if f.utf16 == nil {
		return text
	}
	var data []byte
	for _, unit := range utf16.Encode([]rune(string(text))) {
		data = f.utf16.AppendUint16(data, unit)
	}
	return data
}
