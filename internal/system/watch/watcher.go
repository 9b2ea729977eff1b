// Package watch reports when the source files in a folder have been saved. It leaves out what builds, editors and
// running servers write, and waits until the writes of one save have ended.
package watch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
)

// rootCheck is how often the path is looked at. No event tells that it is back, or that a folder above it was replaced.
const rootCheck = 100 * time.Millisecond

// Change is one save, or all the saves since the last Change was read.
type Change struct {
	// Files are relative to the watched folder, with slashes, and sorted. They are at most 100; "." stands for the
	// folder itself, if it was replaced or the system lost events.
	Files []string
	At    time.Time // of the last write
	// Err says that some folders are not watched, as when the system's limit is reached. The Watcher goes on, and
	// Files may be empty.
	Err error
}

// Watcher watches one folder with all below it, or one file.
type Watcher struct {
	changes chan Change
	stop    func()
}

// New starts watching. The paths in ignore are left out too, unless one is path itself or holds it.
// Symbolic links to folders are not followed below path.
func New(path string, ignore ...string) (*Watcher, error) {
	t, err := newTree(path, ignore)
	if err != nil {
		return nil, fmt.Errorf("cannot watch %s: %w", path, err)
	}
	w := &Watcher{changes: make(chan Change)}
	writes, closed := make(chan write), make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() { t.run(writes, closed) })
	running.Go(func() { settle(writes, w.changes) })
	w.stop = sync.OnceFunc(func() {
		close(closed)
		running.Wait()
	})
	return w, nil
}

// Changes is closed by Close.
func (w *Watcher) Changes() <-chan Change { return w.changes }

// Close stops watching. It may be called again.
func (w *Watcher) Close() { w.stop() }

// run sends each write that counts, until closed.
func (t *tree) run(writes chan<- write, closed <-chan struct{}) {
	defer close(writes)
	defer t.notify.Close()
	check := time.NewTicker(rootCheck)
	defer check.Stop()
	for {
		var found []write
		select {
		case <-closed:
			return
		case event := <-t.notify.Events:
			found = t.handle(event)
		case err := <-t.notify.Errors:
			if errors.Is(err, fsnotify.ErrEventOverflow) {
				found = t.restart()
			}
			// The others are about a folder that was removed while it was read, which has its own event.
		case <-check.C:
			found = t.checkRoot()
		}
		for _, w := range found {
			writes <- w
		}
	}
}

// realPath returns an absolute path without symbolic links. Its last element need not exist.
func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	real, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		real, err = filepath.EvalSymlinks(filepath.Dir(path))
		real = filepath.Join(real, filepath.Base(path))
	}
	return real, err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
