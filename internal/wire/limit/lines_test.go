package limit

import (
	"errors"
	"io"
	"strings"
	"testing"
)

func TestLongLineIsCutAndTheNextOneIsRead(t *testing.T) {
	lines := NewLineReader(strings.NewReader("12345\r\n"+strings.Repeat("x", 200<<10)+"\n\nlast"), 5)
	for _, want := range []string{"12345", "xxxxx", "", "last"} {
		line, cut, err := lines.Next()
		if string(line) != want || cut != (want == "xxxxx") || err != nil {
			t.Fatalf("got %q, %v, %v; want %q", line, cut, err, want)
		}
	}
	if _, _, err := lines.Next(); !errors.Is(err, io.EOF) {
		t.Errorf("at the end: %v", err)
	}
}

func TestTheEndOfACutLineCanBeRead(t *testing.T) {
	// The end may lie in the piece that crosses the limit, in a later one, or in two.
	for _, length := range []int{100, 64<<10 - 2, 200 << 10} {
		lines := NewLineReader(strings.NewReader(strings.Repeat("x", length)+"tail\nnext"), 5)
		if _, cut, _ := lines.Next(); !cut || string(lines.End()) != strings.Repeat("x", KeptEnd-5)+"tail\n" {
			t.Errorf("with %d bytes the end is %q", length, lines.End())
		}
		if line, _, err := lines.Next(); string(line) != "next" {
			t.Errorf("then came %q, %v", line, err)
		}
	}
}
