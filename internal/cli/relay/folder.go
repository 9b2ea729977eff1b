package relay

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

// Folder has one socket for each lasting connection of a data folder.
type Folder string

func FolderIn(dataDir string) Folder { return Folder(filepath.Join(dataDir, "connections")) }

const (
	socketSuffix = ".sock"
	maxName      = 48
	// maxSocketPath is what every system takes.
	maxSocketPath = 103
)

// CheckName refuses all that could be read as a path or a flag.
func CheckName(name string) error {
	isOther := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("._-", r)
	}
	if name == "" || len(name) > maxName || strings.ContainsFunc(name, isOther) || name[0] == '.' || name[0] == '-' {
		return fmt.Errorf("a connection's name has 1 to %d of the characters A-Z, a-z, 0-9, _, - and ., and does not begin with - or .", maxName) //nolint:staticcheck // the dot is a character
	}
	return nil
}

func (f Folder) socket(name string) string { return filepath.Join(string(f), name+socketSuffix) }

// withAddress calls use with a path of the socket that is short enough for the system.
func (f Folder) withAddress(name string, use func(path string) error) error {
	if err := CheckName(name); err != nil {
		return err
	}
	if err := checkOwner(string(f)); err != nil {
		return err
	}
	if len(f.socket(name)) <= maxSocketPath {
		return use(f.socket(name))
	}
	base := os.TempDir()
	if len(base)+len("/mcp0123456789/d/")+len(name+socketSuffix) > maxSocketPath {
		base = "/tmp"
	}
	temporary, err := os.MkdirTemp(base, "mcp")
	if err == nil {
		defer os.RemoveAll(temporary)
		err = os.Symlink(string(f), filepath.Join(temporary, "d"))
	}
	if err != nil {
		return fmt.Errorf("the path of the data folder is too long for a socket, and no short link to it can be made: %v", err) //nolint:errorlint // it must not count as a missing socket
	}
	return use(Folder(filepath.Join(temporary, "d")).socket(name))
}

// The errors for a name that no process listens on.
var (
	ErrUnknown = errors.New("there is no such connection")
	ErrStale   = errors.New("its background process has ended")
)

// wsaRefused is Windows' number for ECONNREFUSED.
const wsaRefused = syscall.Errno(10061)

// Dial reaches the background process of a connection.
func (f Folder) Dial(name string) (conn *net.UnixConn, err error) {
	err = f.withAddress(name, func(path string) error {
		for deadline := time.Now().Add(answerTimeout); ; time.Sleep(5 * time.Millisecond) {
			conn, err = net.DialUnix("unix", nil, &net.UnixAddr{Name: path})
			if !errors.Is(err, syscall.EAGAIN) || time.Now().After(deadline) { // that is a full queue
				return err
			}
		}
	})
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, ErrUnknown
	case errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, wsaRefused) || errors.Is(err, syscall.ENOTSOCK):
		return nil, ErrStale
	}
	return conn, err
}

// locked keeps one process from removing a socket that another has just made.
func (f Folder) locked(do func() error) error {
	lock := flock.New(filepath.Join(string(f), ".lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	return do()
}

// removeIfStale reports whether a process listens on the socket.
func (f Folder) removeIfStale(name string) (alive bool, err error) {
	conn, err := f.Dial(name)
	switch {
	case err == nil:
		return true, conn.Close()
	case errors.Is(err, ErrStale):
		err = os.Remove(f.socket(name))
	}
	if errors.Is(err, ErrUnknown) || errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return false, err
}

// ErrInUse is the error for a name that another process has.
var ErrInUse = errors.New("the name is in use")

// Listen takes a name. Closing the listener gives it up.
func (f Folder) Listen(name string) (*Listener, error) {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return nil, err
	}
	if err := errors.Join(checkOwner(string(f)), os.Chmod(string(f), 0o700)); err != nil {
		return nil, err
	}
	l := &Listener{path: f.socket(name)}
	err := f.locked(func() error {
		alive, err := f.removeIfStale(name)
		if alive {
			return ErrInUse
		}
		if err != nil {
			return err
		}
		return f.withAddress(name, func(path string) (err error) {
			l.UnixListener, err = net.ListenUnix("unix", &net.UnixAddr{Name: path})
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	l.SetUnlinkOnClose(false)
	_ = os.Chmod(l.path, 0o600) // the folder already keeps others out
	l.file, _ = os.Lstat(l.path)
	return l, nil
}

// Listener is the socket of a background process.
type Listener struct {
	*net.UnixListener
	path string
	file fs.FileInfo
}

// Reachable reports false once the socket has been deleted or replaced, as with its data folder.
func (l *Listener) Reachable() bool {
	now, err := os.Lstat(l.path)
	return err == nil && os.SameFile(now, l.file) || err != nil && !errors.Is(err, fs.ErrNotExist)
}

func (l *Listener) Close() error {
	if l.Reachable() {
		_ = os.Remove(l.path) // one that stays is removed as stale
	}
	return l.UnixListener.Close()
}

// Names returns those of the open connections, sorted. It removes the sockets that killed processes have left.
func (f Folder) Names() (names []string, err error) {
	entries, err := os.ReadDir(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	err = f.locked(func() error {
		for _, entry := range entries {
			name, isSocket := strings.CutSuffix(entry.Name(), socketSuffix)
			if !isSocket || CheckName(name) != nil {
				continue
			}
			alive, err := f.removeIfStale(name)
			if err != nil {
				return err
			}
			if alive {
				names = append(names, name)
			}
		}
		return nil
	})
	return names, err
}
