package relay

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func FuzzFramesAreReadAsTheyWereWritten(f *testing.F) {
	f.Add(appendFrame(appendFrame(nil, stdoutFrame, []byte("a")), endFrame, nil))
	f.Add([]byte("GET / HTTP/1.1\r\n\r\n"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		var again []byte
		for from := bytes.NewReader(stream); ; {
			k, content, err := readFrame(from)
			if err != nil {
				break
			}
			again = appendFrame(again, k, content)
		}
		if !bytes.HasPrefix(stream, again) {
			t.Errorf("%q became %q", stream, again)
		}
	})
}

func FuzzANameIsNeverAPath(f *testing.F) {
	for _, name := range []string{"db", "a.b-c_1", "..", "a/b", `a\b`, "-x", "", "c:", "a\x00"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if CheckName(name) == nil && (filepath.Dir(Folder("f").socket(name)) != "f" || strings.ContainsAny(name, "/\\:\x00 ") || name[0] == '-') {
			t.Errorf("%q is allowed", name)
		}
	})
}

func TestAListenerLeavesTheSocketOfItsSuccessor(t *testing.T) {
	folder := FolderIn(t.TempDir())
	old, err := folder.Listen("a")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := folder.Listen("a"); !errors.Is(err, ErrInUse) {
		t.Fatal(err)
	}
	if err := os.RemoveAll(string(folder)); err != nil {
		t.Fatal(err)
	}
	next, err := folder.Listen("a")
	if err != nil {
		t.Fatal(err)
	}
	defer next.Close()
	reachable := old.Reachable()
	old.Close()
	if names, err := folder.Names(); reachable || len(names) != 1 {
		t.Errorf("the old one is reachable: %t; the names are %v: %v", reachable, names, err)
	}
}

func TestStderrThatNobodyReadsIsDroppedWithAWarning(t *testing.T) {
	ours, theirs := net.Pipe()
	out, chunk := newOutbox(ours), make([]byte, chunkBytes)
	for range stderrRoom/chunkBytes + 3 {
		out.addOrDrop(chunk)
	}
	out.add(appendFrame(nil, endFrame, nil))
	go func() { out.close(); ours.Close() }()
	if all, _ := io.ReadAll(theirs); !bytes.Contains(all[stderrRoom:], []byte("786432 bytes of stderr were left out")) {
		t.Errorf("it ends with %q", all[len(all)-100:])
	}
}
