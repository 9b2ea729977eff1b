// Package atomicfile writes files so that a reader, or a crash, sees the old content or the new
// and never a part.
package atomicfile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/moby/sys/atomicwriter"
)

// Write replaces or creates the file, with exactly the mode perm. A symbolic link is followed, not
// replaced. The folder must exist. A folder, a device or a pipe at path is refused.
func Write(path string, data []byte, perm fs.FileMode) error {
	return replace(path, perm, writing(data))
}

func writing(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

func replace(path string, perm fs.FileMode, write func(io.Writer) error) error {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	// Renaming over /dev/null or a pipe would destroy it.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("cannot write %s: it is not a regular file", path)
	}
	return place(path, perm, write, rename)
}

// Save is Write for a path that a user names as output. That may be a stream, such as a named pipe
// or /dev/stdout, which is written to and not replaced.
func Save(path string, data []byte, perm fs.FileMode) error {
	return SaveFrom(path, perm, writing(data))
}

// SaveFrom is Save for content that is too large to hold. If write fails, a file stays as it was.
func SaveFrom(path string, perm fs.FileMode, write func(io.Writer) error) error {
	info, err := os.Stat(path)
	// These stand for a regular file when the stream is redirected to one.
	ofProcess, _ := filepath.Match("/proc/*/fd/*", path)
	ownStream := path == "/dev/stdout" || path == "/dev/stderr" || filepath.Dir(path) == "/dev/fd" || ofProcess
	if err != nil || info.Mode().IsRegular() && !ownStream {
		return replace(path, perm, write)
	}
	stream, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return failure(path, err)
	}
	return errors.Join(write(stream), stream.Close())
}

// Create is Write for a file that must be new. Of several processes that try at once, one wins
// and the others get an error that is fs.ErrExist.
func Create(path string, data []byte, perm fs.FileMode) error {
	return place(path, perm, writing(data), func(temporary, path string) error {
		if err := os.Link(temporary, path); err == nil || errors.Is(err, fs.ErrExist) {
			return err
		}
		// Some file systems have no hard links.
		if _, err := os.Lstat(path); err == nil {
			return fs.ErrExist
		}
		return os.Rename(temporary, path)
	})
}

// place writes a whole file beside path, and lets publish give it its name.
func place(path string, perm fs.FileMode, write func(io.Writer) error, publish func(temporary, path string) error) error {
	// atomicwriter would resolve a leading ".." against $PWD, which may lead through a link.
	folder := filepath.Dir(path)
	if current, err := syscall.Getwd(); err == nil && strings.HasPrefix(folder, "..") {
		folder = filepath.Join(current, folder)
	}
	temporary := filepath.Join(folder, ".mcpscope-"+rand.Text())
	defer os.Remove(temporary)
	file, err := atomicwriter.New(temporary, perm)
	if err == nil {
		err = write(file)
		err = cmp.Or(err, file.Close())
	}
	if err != nil {
		return failure(path, err)
	}
	if err := publish(temporary, path); err != nil {
		return failure(path, err)
	}
	// Syncing the folder makes the new name durable. Not every system can, and the file is whole either way.
	if dir, err := os.Open(folder); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
	return nil
}

// failure names the file that was asked for, not the temporary one.
func failure(path string, err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
