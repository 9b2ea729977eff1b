package limit

import (
	"io"
	"runtime"
	"strings"
	"unsafe"

	"mcpscope/internal/system/memory"
)

const (
	largestPiece = 1 << 20
	// A text of largeText or more frees its pieces while it is joined, each time that releaseStep is copied.
	largeText   = 16 << 20
	releaseStep = 8 << 20
)

// Buffer collects a text whose length is not known. A slice that grows needs up to three times the
// memory of its text; a Buffer needs little more than once. The zero value is empty.
type Buffer struct {
	pieces [][]byte
	size   int64
}

func (b *Buffer) Len() int64 { return b.size }

// Add appends a copy of text.
func (b *Buffer) Add(text []byte) {
	for len(text) > 0 {
		n := copy(b.room(len(text)), text)
		b.extend(n)
		text = text[n:]
	}
}

// Fill reads until in ends, or the Buffer holds more than most bytes.
func (b *Buffer) Fill(in io.Reader, most int64) error {
	for b.size <= most {
		n, err := in.Read(b.room(512))
		b.extend(n)
		if err == io.EOF {
			break
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// room returns the unused end of the last piece. If there is none, it adds a piece.
func (b *Buffer) room(wanted int) []byte {
	n := len(b.pieces)
	if n == 0 || len(b.pieces[n-1]) == cap(b.pieces[n-1]) {
		b.pieces = append(b.pieces, make([]byte, 0, min(max(int64(wanted), b.size), largestPiece)))
	}
	last := b.pieces[len(b.pieces)-1]
	return last[len(last):cap(last)]
}

func (b *Buffer) extend(n int) {
	last := &b.pieces[len(b.pieces)-1]
	*last, b.size = (*last)[:len(*last)+n], b.size+int64(n)
}

// TakeStart returns up to the first n bytes, and empties the Buffer.
func (b *Buffer) TakeStart(n int64) []byte {
	for b.size > n {
		last := &b.pieces[len(b.pieces)-1]
		excess := min(b.size-n, int64(len(*last)))
		*last, b.size = (*last)[:int64(len(*last))-excess], b.size-excess
		if len(*last) == 0 {
			*last, b.pieces = nil, b.pieces[:len(b.pieces)-1]
		}
	}
	return b.Take()
}

// Take returns the text, and empties the Buffer.
func (b *Buffer) Take() []byte {
	pieces, size := b.pieces, b.size
	if size < largeText {
		*b = Buffer{}
		if len(pieces) == 1 {
			return pieces[0]
		}
		return join(pieces, size)
	}
	text := b.TakeString()
	// Nothing else refers to the string. make would clear all of a new slice first, and so use its memory at once.
	return unsafe.Slice(unsafe.StringData(text), len(text))
}

// TakeString is Take for a string.
func (b *Buffer) TakeString() string {
	pieces, large := b.pieces, b.size >= largeText
	if large {
		memory.Release()
	}
	var text strings.Builder
	text.Grow(int(b.size))
	*b = Buffer{}
	for i, released := 0, 0; i < len(pieces); i++ {
		text.Write(pieces[i])
		pieces[i] = nil
		if large && text.Len()-released >= releaseStep {
			memory.Release()
			released = text.Len()
		}
	}
	return text.String()
}

// join yields after each large piece. Its allocation may start the collector, which cannot interrupt a copy and spins meanwhile.
func join(pieces [][]byte, size int64) []byte {
	text := make([]byte, 0, size)
	for _, piece := range pieces {
		text = append(text, piece...)
		if len(piece) == largestPiece {
			runtime.Gosched()
		}
	}
	return text
}
