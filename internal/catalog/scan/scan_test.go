package scan

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func files(t *testing.T, names ...string) (root string) {
	root = t.TempDir()
	for _, name := range names {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestPathextDecidesWhatRunsFirst(t *testing.T) {
	root := files(t, "a/tool.cmd", "a/tool.exe", "a/tool", "a/notes.txt", "b/tool.com")
	in := func(name string) string { return filepath.Join(root, name) }
	path := Path{Folders: []string{in("a"), in("b")}, Extensions: []string{".com", ".exe", ".cmd"}}
	want, snapshot := []string{in("a/tool.exe"), in("a/tool.cmd"), in("b/tool.com")}, (&Inventory{Path: path}).Current()
	if !slices.Equal(path.Finder()("tool"), want) || !slices.Equal(snapshot.Chains["tool"], want) || len(snapshot.Names) != 1 {
		t.Error(path.Finder()("tool"), snapshot)
	}
	if got := path.Finder()("tool.cmd"); !slices.Equal(got, want[1:2]) || path.Finder()("notes.txt") != nil {
		t.Error(got, path.Finder()("notes.txt"))
	}
}

func TestAnExcludedFolderIsLeftOutUnderAnyName(t *testing.T) {
	root := files(t, "a/x.exe", "a/below/x.exe", "ab/x.exe")
	in := func(name string) string { return filepath.Join(root, name) }
	if err := os.Symlink(in("a"), in("alias")); err != nil {
		t.Skip(err)
	}
	path := Path{Folders: []string{in("alias"), in("a"), in("a/below"), in("ab")}, Excluded: []string{in("a")}, Extensions: []string{".exe"}}
	if got := path.Finder()("x"); !slices.Equal(got, []string{in("ab/x.exe")}) {
		t.Error(got)
	}
}

func TestASnapshotIsReplacedOnlyWhenCommandsChange(t *testing.T) {
	root := files(t, "x.exe", "y.exe", "notes.txt")
	inventory := &Inventory{Path: Path{Folders: []string{root}, Extensions: []string{".exe"}}}
	first := inventory.Current()
	os.Remove(filepath.Join(root, "notes.txt"))
	if inventory.Current() != first {
		t.Error("a file that is no command replaced it")
	}
	os.Remove(filepath.Join(root, "x.exe"))
	if !slices.Equal(inventory.Current().Names, []string{"y"}) {
		t.Error(inventory.Current())
	}
}
