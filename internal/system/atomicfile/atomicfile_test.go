package atomicfile

import (
	"errors"
	"io/fs"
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
	entries, _ := os.ReadDir(dir)
	if string(text) != "new" || info.Mode() != 0o640 || len(entries) != 2 {
		t.Errorf("got %q, mode %v, folder %v", text, info.Mode(), entries)
	}
}

func TestCreateKeepsAFileThatExists(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	first, second := Create(path, []byte("first"), 0o600), Create(path, []byte("second"), 0o600)
	if text, _ := os.ReadFile(path); first != nil || !errors.Is(second, fs.ErrExist) || string(text) != "first" {
		t.Errorf("got %v, %v, %q", first, second, text)
	}
}

func TestErrorsNameTheFileAskedFor(t *testing.T) {
	for _, path := range []string{t.TempDir(), filepath.Join(t.TempDir(), "missing", "file")} {
		if err := Write(path, nil, 0o600); err == nil || !strings.Contains(err.Error(), path) || strings.Contains(err.Error(), ".tmp") {
			t.Errorf("%s: %v", path, err)
		}
	}
}
