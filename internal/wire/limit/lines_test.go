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
