// Package atomicfile writes files so that a reader, or a crash, sees the old content or the new
// and never a part.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/moby/sys/atomicwriter"
)

// Write replaces or creates the file, with exactly the mode perm. A symbolic link is followed, not
// replaced. The folder must exist. A folder, a device or a pipe at path is refused.
func Write(path string, data []byte, perm fs.FileMode) error {
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil {
		path = resolved
	}
	_, err = os.Readlink(path)
	if err == nil {
		_ = os.Remove(path) // a link to nothing is replaced
	}
	return finish(path, atomicwriter.WriteFile(path, data, perm))
}

// Save is Write for a path that a user names as output. That may be a stream, such as a named pipe
// or /dev/stdout, which is written to and not replaced.
func Save(path string, data []byte, perm fs.FileMode) error {
	info, err := os.Stat(path)
	// These stand for a regular file when the stream is redirected to one.
	ownStream := path == "/dev/stdout" || path == "/dev/stderr" || filepath.Dir(path) == "/dev/fd"
	if err != nil || info.Mode().IsRegular() && !ownStream {
		return Write(path, data, perm)
	}
	stream, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return finish(path, err)
	}
	_, err = stream.Write(data)
	return errors.Join(err, stream.Close())
}

// Create is Write for a file that must be new. Of several processes that try at once, one wins
// and the others get an error that is fs.ErrExist.
func Create(path string, data []byte, perm fs.FileMode) error {
	temporary := filepath.Join(filepath.Dir(path), ".mcpscope-"+rand.Text())
	if err := atomicwriter.WriteFile(temporary, data, perm); err != nil {
		return finish(path, err)
	}
	defer os.Remove(temporary)
	err := os.Link(temporary, path)
	if err == nil || errors.Is(err, fs.ErrExist) {
		return finish(path, err)
	}
	// Some file systems have no hard links.
	_, err = os.Lstat(path)
	if err == nil {
		return finish(path, fs.ErrExist)
	}
	return finish(path, os.Rename(temporary, path))
}

// finish makes the file's new name durable. After a failure it returns an error that names the file
// that was asked for, not the temporary one.
func finish(path string, err error) error {
	if err != nil {
		for errors.Unwrap(err) != nil {
			err = errors.Unwrap(err)
		}
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	// Not every system can sync a folder, and the file is whole either way.
	dir, err := os.Open(filepath.Dir(path))
	if err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
	return nil
}
