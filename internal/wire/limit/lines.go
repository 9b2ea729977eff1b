package limit

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// How much is kept of a line that is past its limit.
const (
	KeptStart = 64 << 10
	KeptEnd   = 48
)

// LineReader splits a stream into lines of bounded length.
type LineReader struct {
	in       *bufio.Reader
	max      int64
	skipping bool
	end      []byte // the last bytes that were read
}

// NewLineReader reads lines of up to max bytes from in.
func NewLineReader(in io.Reader, max int64) *LineReader {
	return &LineReader{in: bufio.NewReaderSize(in, 64<<10), max: max}
}

// Next returns a line without its LF or CRLF, in memory of its own. Of a line that is too long it
// returns the start, with cut set, as soon as the limit is crossed; the rest is skipped.
func (r *LineReader) Next() (line []byte, cut bool, err error) {
	var text Buffer
	for {
		piece, more, err := r.readPiece()
		if r.skipping {
			r.skipping = more
			if err != nil && !more {
				return nil, false, err
			}
			continue
		}
		text.Add(piece)
		switch {
		case text.Len() > r.max+int64(len("\r\n")):
			r.skipping = more
			return text.TakeStart(min(r.max, KeptStart)), true, nil
		case more:
			continue
		case text.Len() == 0:
			return nil, false, err
		}
		line = text.Take()
		return bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r")), false, nil
	}
}

// End skips the rest of the line that Next has just cut, and returns its last bytes. They are valid until the next call.
func (r *LineReader) End() []byte {
	for r.skipping {
		_, r.skipping, _ = r.readPiece() // Next gets the error again
	}
	return r.end
}

func (r *LineReader) readPiece() (piece []byte, more bool, err error) {
	piece, err = r.in.ReadSlice('\n')
	r.end = append(r.end, piece[max(len(piece)-KeptEnd, 0):]...)
	r.end = r.end[:copy(r.end, r.end[max(len(r.end)-KeptEnd, 0):])]
	return piece, errors.Is(err, bufio.ErrBufferFull), err
}
