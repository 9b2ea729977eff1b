package watch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/fsnotify/fsnotify"
)

// maxFolders is far more than a project has without its dependencies. It is a variable for tests.
var maxFolders = 10_000

// tree keeps a watch on each folder, since fsnotify watches only one level.
type tree struct {
	named   string // the path as it was given, made absolute
	real    string // what it leads to
	root    string // the top folder that is watched. For a file it is the file's folder, since editors replace the file
	rootID  fs.FileInfo
	folders map[string]bool
	rules   rules
	notify  *fsnotify.Watcher
}

func newTree(path string, ignore []string) (*tree, error) {
	if path == "" {
		return nil, errors.New("the path is empty")
	}
	named, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	t := &tree{named: named, folders: map[string]bool{}}
	for _, path := range ignore {
		if real, err := realPath(path); err == nil && path != "" {
			t.rules.paths = append(t.rules.paths, real)
		}
	}
	t.notify, err = fsnotify.NewWatcher()
	if err != nil {
		return nil, explain(err, "fs.inotify.max_user_instances=1024")
	}
	if err := t.start(); err != nil {
		t.notify.Close()
		return nil, err
	}
	return t, nil
}

// start watches what the named path now leads to.
func (t *tree) start() error {
	t.forget(t.root)
	t.rootID = nil
	real, err := filepath.EvalSymlinks(t.named)
	if err != nil {
		return explain(err, "")
	}
	info, err := os.Stat(real)
	if err != nil {
		return explain(err, "")
	}
	t.real, t.root = real, real
	switch {
	case !info.IsDir():
		t.root = filepath.Dir(real)
	case filepath.Dir(real) == real:
		return errors.New("it is the whole file system; name the folder with the server's source")
	}
	t.rootID, err = os.Stat(t.root)
	if err != nil {
		return explain(err, "")
	}
	if t.isOneFile() {
		return t.watch(t.root)
	}
	t.rules.readGitignore(t.root)
	return t.add(t.root, func(string) {})
}

func (t *tree) isOneFile() bool { return t.real != t.root }

// restart is start for a tree that runs, where anything may have changed unseen.
func (t *tree) restart() []write {
	err := t.start()
	if t.rootID == nil {
		return nil
	}
	return withError([]write{{file: t.relative(t.real)}}, err)
}

// checkRoot starts again if the named path leads to another folder or file than before.
func (t *tree) checkRoot() []write {
	real, err := filepath.EvalSymlinks(t.named)
	if err != nil {
		return nil
	}
	if now, err := os.Stat(t.root); err == nil && real == t.real && t.rootID != nil && os.SameFile(now, t.rootID) {
		return nil
	}
	return t.restart()
}

func (t *tree) handle(event fsnotify.Event) []write {
	path := filepath.Clean(event.Name)
	gone := event.Has(fsnotify.Remove) || event.Has(fsnotify.Rename)
	switch {
	case event.Op == fsnotify.Chmod:
		return nil
	case path == t.root:
		if gone {
			t.rootID = nil // a new folder can get the number of the old one
		}
		return nil
	case t.isOneFile() && path == t.real:
		return []write{{file: t.relative(path)}}
	case t.isOneFile() || !t.folders[filepath.Dir(path)]:
		return nil
	case path == filepath.Join(t.root, gitignoreName):
		return withError(nil, t.reloadRules())
	case gone && t.folders[path]:
		t.forget(path)
		return []write{{file: t.relative(path)}}
	}
	info, err := os.Lstat(path)
	isFolder := err == nil && info.IsDir()
	switch {
	case t.ignores(path, isFolder):
		return nil
	case isFolder && event.Has(fsnotify.Create):
		// Its first files were written before it had a watch.
		found := []write{}
		err := t.add(path, func(file string) {
			if len(found) < maxPending {
				found = append(found, write{file: t.relative(file), created: file})
			}
		})
		return withError(found, err)
	case isFolder || err == nil && info.Mode()&(fs.ModeSocket|fs.ModeNamedPipe) != 0:
		return nil
	case err != nil && t.ignores(path, true):
		return nil // an ignored folder that was removed
	case event.Has(fsnotify.Create):
		return []write{{file: t.relative(path), created: path}}
	}
	return []write{{file: t.relative(path)}}
}

// reloadRules applies a changed .gitignore. The watches that stay are not interrupted.
func (t *tree) reloadRules() error {
	t.rules.readGitignore(t.root)
	for folder := range t.folders {
		if folder != t.root && t.ignores(folder, true) {
			t.forget(folder)
		}
	}
	return t.add(t.root, func(string) {})
}

func withError(writes []write, err error) []write {
	if err == nil {
		return writes
	}
	return append(writes, write{err: fmt.Errorf("some folders are not watched: %w", err)})
}

// add watches a folder and those below it, and calls found with each file that counts.
func (t *tree) add(folder string, found func(file string)) error {
	return filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case path != folder && t.ignores(path, entry.IsDir()):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.IsDir():
			err = t.watch(path)
		default:
			found(path)
		}
		// A folder below may be closed to us, or gone already.
		if path != t.root && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)) {
			return fs.SkipDir
		}
		return err
	})
}

func (t *tree) watch(folder string) error {
	if !t.folders[folder] && len(t.folders) >= maxFolders {
		return fmt.Errorf("it has more than %d folders; name the one with the server's source", maxFolders)
	}
	if err := t.notify.Add(folder); err != nil {
		return explain(err, "fs.inotify.max_user_watches=524288")
	}
	t.folders[folder] = true
	return nil
}

// forget drops the watches on a folder and below it. After a rename they would go on under the old names.
func (t *tree) forget(folder string) {
	for path := range t.folders {
		if path == folder || strings.HasPrefix(path, folder+string(filepath.Separator)) {
			delete(t.folders, path)
			_ = t.notify.Remove(path) // a removed folder has lost its watch already
		}
	}
}

func (t *tree) ignores(path string, isFolder bool) bool {
	return t.rules.ignores(path, t.relative(path), isFolder)
}

func (t *tree) relative(path string) string {
	relative, _ := filepath.Rel(t.root, path)
	return filepath.ToSlash(cmp.Or(relative, path))
}

// explain words an error of the system. setting is the Linux setting that would allow more.
func explain(err error, setting string) error {
	isLimit := errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EMFILE)
	pathError, hasPath := errors.AsType[*fs.PathError](err)
	switch {
	case isLimit && runtime.GOOS == "linux" && setting != "":
		// inotify's own words are "no space left on device".
		return fmt.Errorf("the system's limit on inotify watches is reached; watch a smaller folder, or raise it with: sudo sysctl %s", setting)
	case isLimit:
		return fmt.Errorf("%w; watch a smaller folder, or raise the limit with ulimit -n", err)
	case hasPath:
		return pathError.Err // the caller names the path
	}
	return err
}
