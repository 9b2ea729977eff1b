package har

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"

	"mcpscope/internal/wire/limit"
)

// boundedReader fails once it has read more than most bytes.
type boundedReader struct {
	in         io.Reader
	read, most int64
}

func (r *boundedReader) Read(p []byte) (int, error) {
	n, err := r.in.Read(p)
	r.read += int64(n)
	if r.read > r.most {
		return 0, &limit.Error{What: "the file is larger", Limit: limit.Bytes(r.most), Setting: "import_bytes"}
	}
	return n, err
}

// decompress returns up to most bytes of a compressed file's content, and any other file as it is.
func decompress(file io.Reader, most int64) (io.Reader, error) {
	in := bufio.NewReaderSize(file, 64<<10)
	start, err := in.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	var content io.Reader
	switch string(start) {
	case "\x1f\x8b":
		content, err = gzip.NewReader(in)
	case "\x78\xda", "\x78\x9c": // mitmproxy's .zhar
		content, err = zlib.NewReader(in)
	case "PK":
		return nil, formatError("it is a zip archive; unpack it and open the .har file inside")
	default:
		return in, nil
	}
	if err != nil {
		return nil, formatError("it is compressed and cannot be unpacked: " + err.Error())
	}
	return &boundedReader{in: content, most: most}, nil
}

// lineCounter counts the line ends that have been read through it.
type lineCounter struct {
	in    io.Reader
	lines int
	err   error // the first, other than io.EOF
}

func (c *lineCounter) Read(p []byte) (int, error) {
	n, err := c.in.Read(p)
	c.lines += bytes.Count(p[:n], []byte{'\n'})
	if c.err == nil && !errors.Is(err, io.EOF) {
		c.err = err
	}
	return n, err
}
