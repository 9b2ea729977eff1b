package process

import (
	"os"
	"testing"
)

func TestTheWriterSeesWhetherAPipeHasBeenRead(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	defer writer.Close()
	_, _ = writer.WriteString("a")
	before := HasUnread(writer)
	_, _ = reader.Read(make([]byte, 1))
	if !before || HasUnread(writer) {
		t.Errorf("unread before the read: %t, after it: %t", before, HasUnread(writer))
	}
}
