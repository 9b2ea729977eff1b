package watch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func save(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		must(t, os.WriteFile(name, []byte("x"), 0o644))
	}
}

// project makes a folder with these files the current one.
func project(t *testing.T, files ...string) {
	t.Chdir(t.TempDir())
	save(t, files...)
}

func start(t *testing.T, path string, ignore ...string) *Watcher {
	t.Helper()
	w, err := New(path, ignore...)
	must(t, err)
	t.Cleanup(w.Close)
	return w
}

// until returns all files that are reported until last is among them.
func until(t *testing.T, w *Watcher, last string) []string {
	t.Helper()
	var files []string
	for !slices.Contains(files, last) {
		select {
		case c := <-w.Changes():
			must(t, c.Err)
			files = append(files, c.Files...)
		case <-time.After(time.Minute):
			t.Fatalf("got %q, and no %s", files, last)
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// expect checks that exactly these files are reported. The last is the one that was written last.
func expect(t *testing.T, w *Watcher, want ...string) {
	t.Helper()
	if got := until(t, w, want[len(want)-1]); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlySourceFilesCount(t *testing.T) {
	ignored := []string{".git/index", "node_modules/a/b.js", "src/__pycache__/a.cpython-312.pyc", "dist/a.js", "bin/server", "a.egg-info/PKG-INFO",
		"src/.a.py.swp", "src/a.py~", "src/.#a.py", "server.log", "data.db-wal", "myenv/pyvenv.cfg", "myenv/lib/a.py", "data/state.json", "generated/a.py",
		"node/dist/a.js", "src/.#b.py"}
	project(t, append(ignored, "src/a.py", "src/mode.py", "node/package.json", "node/bin/cli.js")...)
	must(t, os.WriteFile(".gitignore", []byte("generated/\n.env\n"), 0o644))
	w := start(t, ".", "data")
	save(t, ignored...)
	save(t, "src/new/node_modules/a.js", "target/debug/a")
	must(t, os.RemoveAll("dist"))
	must(t, os.Chmod("src/mode.py", 0o755))
	counted := []string{".env", "node/bin/cli.js", "src/audit.log.ts", "src/bin/server.rs", "src/logs/tool.py", "src/a.py"}
	save(t, counted...)
	expect(t, w, counted...)
}

func TestThePathThatWasNamedIsNeverIgnored(t *testing.T) {
	project(t, "data/dist/a.js", "server.log", "other.py")
	must(t, os.WriteFile("data/dist/.gitignore", []byte("*\n"), 0o644))
	folder, file := start(t, "data/dist", "data", "data/dist"), start(t, "server.log")
	save(t, "data/dist/a.js", "other.py", "server.log")
	expect(t, folder, "a.js")
	expect(t, file, "server.log")
}

func TestASaveByRenameIsSeenEachTime(t *testing.T) {
	project(t, "a.py")
	must(t, os.Symlink("a.py", "link"))
	for _, path := range []string{".", "a.py", "link"} {
		w := start(t, path)
		for range 2 {
			save(t, "a.py.tmp")
			must(t, os.Rename("a.py.tmp", "a.py"))
			expect(t, w, "a.py")
		}
	}
}

func TestFoldersAreFollowedAsTheyComeMoveAndGo(t *testing.T) {
	project(t)
	w := start(t, ".")
	save(t, "a/b/one.py")
	expect(t, w, "a/b/one.py")
	must(t, os.Rename("a", "c"))
	until(t, w, "c/b/one.py")
	save(t, "c/b/two.py")
	if got := until(t, w, "c/b/two.py"); slices.Contains(got, "a/b/two.py") {
		t.Errorf("the old name is still reported: %q", got)
	}
	must(t, os.RemoveAll("c"))
	until(t, w, "c")
	save(t, "c/b/three.py")
	until(t, w, "c/b/three.py")
}

func TestAReplacedRootIsWatchedAgain(t *testing.T) {
	for name, remove := range map[string]func() error{
		"removed":           func() error { return os.RemoveAll("app/dist") },
		"renamed":           func() error { return os.Rename("app/dist", "app/old") },
		"its folder, moved": func() error { return os.Rename("app", "old") },
	} {
		t.Run(name, func(t *testing.T) {
			project(t, "app/dist/a.js")
			folder, file := start(t, "app/dist"), start(t, "app/dist/a.js")
			must(t, remove())
			save(t, "app/dist/a.js")
			until(t, folder, ".")
			until(t, file, "a.js")
			save(t, "app/dist/b.js")
			until(t, folder, "b.js")
		})
	}
}

func TestAChangedGitignoreApplies(t *testing.T) {
	project(t, "old/a.py", "new/a.py")
	must(t, os.WriteFile(".gitignore", []byte("old\n"), 0o644))
	w := start(t, ".")
	must(t, os.WriteFile(".gitignore", []byte("new\n"), 0o644))
	save(t, "first.py")
	expect(t, w, "first.py")
	save(t, "new/a.py", "old/a.py")
	expect(t, w, "old/a.py")
}

func TestWhatCannotBeWatchedIsRefusedWithTheReason(t *testing.T) {
	project(t, "a/1", "b/1", "c/1")
	defer func(before int) { maxFolders = before }(maxFolders)
	maxFolders = 3
	for path, want := range map[string]string{
		"missing": "cannot watch missing: no such file or directory",
		"":        "the path is empty",
		"/":       "it is the whole file system",
		".":       "it has more than 3 folders",
	} {
		if _, err := New(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", path, err)
		}
	}
	if _, err := New("missing"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
	if err := explain(syscall.ENOSPC, "the.setting=1"); runtime.GOOS == "linux" && !strings.Contains(err.Error(), "sysctl the.setting=1") {
		t.Errorf("got %v", err)
	}

	w := start(t, "a")
	must(t, os.MkdirAll("a/x/y/z", 0o755))
	if c := <-w.Changes(); c.Err == nil || !strings.Contains(c.Err.Error(), "some folders are not watched: it has more than 3") {
		t.Errorf("got %+v", c)
	}
	w.Close()
	if _, open := <-w.Changes(); open {
		t.Error("Close left Changes open")
	}
}

func settling(t *testing.T) (chan<- write, <-chan Change) {
	writes, changes := make(chan write), make(chan Change)
	go settle(writes, changes)
	t.Cleanup(func() { close(writes) })
	return writes, changes
}

func TestWritesSettleIntoOneChangeWithoutTemporaryFiles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		writes, changes := settling(t)
		writes <- write{file: "b"}
		writes <- write{file: "sedAb12", created: filepath.Join(t.TempDir(), "sedAb12")}
		time.Sleep(quiet - time.Millisecond)
		writes <- write{file: "sedAb12"}
		writes <- write{file: "a"}
		last := time.Now()
		if c := <-changes; !slices.Equal(c.Files, []string{"a", "b"}) || !c.At.Equal(last) || time.Since(last) != quiet {
			t.Errorf("got %+v after %v", c, time.Since(last))
		}
	})
}

func TestChangesMergeWhileNobodyReadsAndStayBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		writes, changes := settling(t)
		for i := range 2 * maxFiles {
			writes <- write{file: fmt.Sprintf("%03d", 2*maxFiles-i)}
			time.Sleep(time.Second)
		}
		if c := <-changes; len(c.Files) != maxFiles || c.Files[0] != "001" || !slices.IsSorted(c.Files) {
			t.Errorf("got %q", c.Files)
		}
	})
}

func TestWritesThatNeverStopAreStillReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		writes, changes := settling(t)
		for began := time.Now(); time.Since(began) <= longestWait; {
			writes <- write{file: "a"}
			select {
			case <-changes:
				return
			case <-time.After(quiet / 2):
			}
		}
		t.Error("no change came")
	})
}

func TestGitignorePatterns(t *testing.T) {
	r := rules{gitignore: parseGitignore("# a\r\n*.gen.ts \r\n!keep.gen.ts\n/top\ndata/\ndocs/**/*.html\nall/**\nv[!0-9].txt\n[\n/*\n")}
	for path, want := range map[string]bool{
		"a/b.gen.ts": true, "a/keep.gen.ts": false, "top": true, "a/top": false, "a/data/": true, "a/data": false, "# a": false,
		"docs/a.html": true, "docs/a/b/c.html": true, "a/docs/a.html": false, "all/": false, "all/a": true, "va.txt": true, "v1.txt": false, "main.go": false,
	} {
		relative, isFolder := strings.CutSuffix(path, "/")
		if got := r.ignores(filepath.Join("/missing", relative), relative, isFolder); got != want {
			t.Errorf("%s: got %v", path, got)
		}
	}
}

func FuzzAFolderPatternNeverMatchesAFile(f *testing.F) {
	f.Add("!a/**/b/\n**/**/c/\n!\n/\n", "a/x/b")
	f.Fuzz(func(t *testing.T, text, relative string) {
		for _, p := range parseGitignore(text) {
			if asFile := p.matches(relative, false); asFile != (p.matches(relative, true) && !p.onlyFolder) {
				t.Errorf("%+v on %q: got %v for a file", p, relative, asFile)
			}
		}
	})
}
