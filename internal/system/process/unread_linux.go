package process

import (
	"os"

	"golang.org/x/sys/unix"
)

// HasUnread reports whether a pipe holds bytes that nobody has read yet. It is false if that cannot be told.
func HasUnread(pipe *os.File) bool {
	// Fd would make the pipe blocking.
	raw, err := pipe.SyscallConn()
	if err != nil {
		return false
	}
	unread := 0
	_ = raw.Control(func(fd uintptr) { unread, _ = unix.IoctlGetInt(int(fd), unix.TIOCINQ) })
	return unread > 0
}
