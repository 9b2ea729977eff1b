package process

import (
	"os"

	"golang.org/x/sys/unix"
)

// SeesUnread says that HasUnread works on this system.
const SeesUnread = true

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

// HasNoReader reports whether every process has closed the other end of a pipe. It is false if that cannot be told.
func HasNoReader(pipe *os.File) bool {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return false
	}
	polled := []unix.PollFd{{Events: unix.POLLOUT}}
	_ = raw.Control(func(fd uintptr) {
		polled[0].Fd = int32(fd)
		_, _ = unix.Poll(polled, 0)
	})
	return polled[0].Revents&unix.POLLERR != 0
}
