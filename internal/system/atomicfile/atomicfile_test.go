package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestWriteFollowsALinkAndLeavesNothingBehind(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs links and modes")
	}
	dir := t.TempDir()
	file, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	if err := errors.Join(Write(file, []byte("old"), 0o644), os.Symlink(file, link), Write(link, []byte("new"), 0o640)); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(file)
	info, _ := os.Stat(file)
	if entries, _ := os.ReadDir(dir); string(text) != "new" || info.Mode() != 0o640 || len(entries) != 2 {
		t.Errorf("got %q, mode %v, folder %v", text, info.Mode(), entries)
	}
}

func TestCreateKeepsAFileThatExists(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	first, second := Create(path, []byte("first"), 0o600), Create(path, []byte("second"), 0o600)
	text, _ := os.ReadFile(path)
	entries, _ := os.ReadDir(filepath.Dir(path))
	if first != nil || !errors.Is(second, fs.ErrExist) || string(text) != "first" || len(entries) != 1 {
		t.Errorf("got %v, %v, %q", first, second, text)
	}
}

func TestErrorsNameTheFileAskedFor(t *testing.T) {
	for _, path := range []string{t.TempDir(), filepath.Join(t.TempDir(), "missing", "file")} {
		err := Write(path, nil, 0o600)
		if err == nil || !strings.Contains(err.Error(), path) || strings.Contains(err.Error(), ".tmp") {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestWriteReplacesALinkToNothing(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs links")
	}
	link := filepath.Join(t.TempDir(), "link")
	if err := errors.Join(os.Symlink("missing", link), Write(link, nil, 0o666)); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Lstat(link); err != nil || info.Mode() != 0o666 || info.Size() != 0 {
		t.Errorf("got %v, %v", info, err)
	}
}

// pipe returns a pipe that has a name under /dev/fd. It is closed with the test.
func pipe(t *testing.T) (from, to *os.File) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("needs /dev/fd")
	}
	from, to, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { from.Close(); to.Close() })
	return from, to
}

func TestStreamIsWrittenToBySaveAndRefusedByWrite(t *testing.T) {
	from, to := pipe(t)
	if err := errors.Join(Save(fmt.Sprint("/dev/fd/", to.Fd()), []byte("text"), 0o600), to.Close()); err != nil {
		t.Fatal(err)
	}
	if got, _ := io.ReadAll(from); string(got) != "text" {
		t.Errorf("the pipe got %q", got)
	}
	socket := filepath.Join(t.TempDir(), "socket")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if Write(socket, nil, 0o600) == nil {
		t.Error("a socket was replaced")
	}
}

func TestParentFolderIsTheRealOneWhenTheCurrentFolderIsALink(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs links")
	}
	parent, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	if err := errors.Join(os.Mkdir(parent+"/project", 0o700), os.Symlink(parent+"/project", link)); err != nil {
		t.Fatal(err)
	}
	t.Chdir(link)
	if err := errors.Join(Create("../file", []byte("old"), 0o600), Write("../file", []byte("new"), 0o600)); err != nil {
		t.Error(err)
	}
	text, _ := os.ReadFile(parent + "/file")
	if beside, _ := os.ReadDir(filepath.Dir(link)); string(text) != "new" || len(beside) != 1 {
		t.Errorf("the file has %q, and beside the link are %v", text, beside)
	}
}

func TestLinkToAPipeIsRefusedAndKept(t *testing.T) {
	_, to := pipe(t)
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(fmt.Sprint("/dev/fd/", to.Fd()), link); err != nil {
		t.Fatal(err)
	}
	err := Write(link, nil, 0o600)
	if _, linkErr := os.Readlink(link); err == nil || linkErr != nil {
		t.Errorf("Write: %v; the link: %v", err, linkErr)
	}
}

func TestLongestFileNameCanBeWritten(t *testing.T) {
	if err := Write(filepath.Join(t.TempDir(), strings.Repeat("n", 255)), nil, 0o600); err != nil {
		t.Error(err)
	}
}
