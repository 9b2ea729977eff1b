package har

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"

	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// errCutShort is the error for a file that ends inside its JSON.
var errCutShort = errors.New("the file is cut short")

// meter counts bytes, and fails past a limit.
type meter struct {
	in         io.Reader
	read, most int64
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.in.Read(p)
	if m.read += int64(n); m.read > m.most {
		return 0, &limit.Error{What: "the file is larger", Limit: limit.Bytes(m.most), Setting: "import_bytes"}
	}
	return n, err
}

// asUTF8 undoes the ways in which a file may have been saved: compressed, with a byte order mark,
// or in UTF-16.
func asUTF8(file io.Reader, most int64) (*bufio.Reader, error) {
	const size = 64 << 10
	in := bufio.NewReaderSize(file, size)
	start, err := in.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	var unpacked io.Reader
	switch string(start) {
	case "\x1f\x8b":
		unpacked, err = gzip.NewReader(in)
	case "\x78\xda", "\x78\x9c": // mitmproxy's .zhar
		unpacked, err = zlib.NewReader(in)
	case "PK":
		return nil, &FormatError{"it is a zip archive; unpack it and open the .har file inside"}
	}
	if unpacked != nil {
		if err != nil {
			return nil, &FormatError{"it is compressed and cannot be unpacked: " + err.Error()}
		}
		in = bufio.NewReaderSize(&meter{in: unpacked, most: most}, size)
		if start, err = in.Peek(2); err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
	}
	if len(start) == 2 {
		order := unicode.LittleEndian
		if string(start) == "\xfe\xff" || start[0] == 0 {
			order = unicode.BigEndian
		}
		if order == unicode.BigEndian || string(start) == "\xff\xfe" || start[1] == 0 {
			in = bufio.NewReaderSize(unicode.UTF16(order, unicode.UseBOM).NewDecoder().Reader(in), size)
		}
	}
	return in, nil
}

// scanner walks the outer levels of a JSON text, and lifts out one inner value at a time.
type scanner struct {
	in     *bufio.Reader
	depth  int
	line   int
	buffer []byte
}

// available returns the bytes that have arrived, at least one.
func (s *scanner) available() ([]byte, error) {
	if _, err := s.in.Peek(1); errors.Is(err, io.EOF) {
		return nil, errCutShort
	} else if err != nil {
		return nil, err
	}
	return s.in.Peek(s.in.Buffered())
}

// peek skips white space and returns the next byte.
func (s *scanner) peek() (byte, error) {
	for {
		chunk, err := s.available()
		if err != nil {
			return 0, err
		}
		rest := bytes.TrimLeft(chunk, " \t\r\n")
		s.skip(chunk[:len(chunk)-len(rest)])
		if len(rest) > 0 {
			return rest[0], nil
		}
	}
}

func (s *scanner) skip(seen []byte) {
	s.line += bytes.Count(seen, []byte{'\n'})
	_, _ = s.in.Discard(len(seen))
}

// accept takes the next byte if it is b.
func (s *scanner) accept(b byte) (bool, error) {
	next, err := s.peek()
	if err != nil || next != b {
		return false, err
	}
	_, err = s.in.Discard(1)
	return true, err
}

func (s *scanner) expect(b byte, what string) error {
	ok, err := s.accept(b)
	if ok || err != nil {
		return err
	}
	found, _, _ := s.in.ReadRune()
	return &FormatError{fmt.Sprintf("line %d: expected %s, but found %q", s.line, what, found)}
}

// each calls item at the start of each item of the array or object that comes next.
func (s *scanner) each(opener, closer byte, item func() error) error {
	if err := s.expect(opener, fmt.Sprintf("'%c'", opener)); err != nil {
		return err
	}
	separator := fmt.Sprintf("',' or '%c'", closer)
	for first := true; ; first = false {
		if done, err := s.accept(closer); done || err != nil {
			return err
		}
		if !first {
			if err := s.expect(',', separator); err != nil {
				return err
			}
		}
		if err := item(); err != nil {
			return err
		}
	}
}

// members calls member at the start of each value of the object that comes next.
func (s *scanner) members(member func(key string) error) error {
	return s.each('{', '}', func() error {
		if next, err := s.peek(); err != nil || next != '"' {
			return s.expect('"', "a key in double quotes")
		}
		key, err := s.value()
		if err == nil {
			err = s.expect(':', "':'")
		}
		if err != nil {
			return err
		}
		return member(key.Text())
	})
}

// value returns the next value, checked. It is good until the next call.
func (s *scanner) value() (rawjson.Value, error) {
	if _, err := s.peek(); err != nil {
		return nil, err
	}
	line := s.line
	s.buffer = s.buffer[:0]
	var extent extent
	for done := false; !done; {
		chunk, err := s.available()
		if errors.Is(err, errCutShort) {
			// A lost quote or bracket also runs on to the end, and must not pass for a cut.
			_, fault := rawjson.Parse(s.buffer, s.depth)
			if syntax, ok := errors.AsType[*rawjson.SyntaxError](fault); ok && syntax.Offset < len(bytes.TrimRight(s.buffer, "\r\n"))-len("false") {
				return nil, located(syntax, line)
			}
		}
		if err != nil {
			return nil, err
		}
		var n int
		n, done = extent.scan(chunk)
		if n > cap(s.buffer)-len(s.buffer) {
			s.buffer = slices.Grow(s.buffer, max(n, len(s.buffer)/2))
		}
		s.buffer = append(s.buffer, chunk[:n]...)
		s.skip(chunk[:n])
	}
	if len(s.buffer) == 0 {
		return nil, s.expect('{', "a value")
	}
	v, err := rawjson.Parse(s.buffer, s.depth)
	if syntax, ok := errors.AsType[*rawjson.SyntaxError](err); ok {
		return nil, located(syntax, line)
	}
	return v, err
}

func located(syntax *rawjson.SyntaxError, firstLine int) error {
	return &FormatError{fmt.Sprintf("line %d: %s", firstLine+syntax.Line-1, syntax.Cause)}
}

// extent finds where a value ends, over any number of chunks.
type extent struct {
	depth             int
	inString, escaped bool
}

func (x *extent) scan(chunk []byte) (n int, done bool) {
	i := 0
	if x.escaped {
		i, x.escaped = 1, false
	}
	for ; i < len(chunk); i++ {
		if x.inString {
			for ; i < len(chunk) && chunk[i] != '"'; i++ {
				if chunk[i] == '\\' {
					i++
				}
			}
			if i >= len(chunk) {
				x.escaped = i > len(chunk)
				break
			}
			if x.inString = false; x.depth == 0 {
				return i + 1, true
			}
			continue
		}
		switch chunk[i] {
		case '"':
			x.inString = true
		case '{', '[':
			x.depth++
		case '}', ']':
			if x.depth == 0 {
				return i, true
			}
			if x.depth--; x.depth == 0 {
				return i + 1, true
			}
		case ',':
			if x.depth == 0 {
				return i, true
			}
		}
	}
	return len(chunk), false
}
