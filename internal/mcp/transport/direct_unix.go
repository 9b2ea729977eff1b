//go:build unix

package transport

import (
	"errors"
	"net"
	"syscall"
)

const canCheckSockets = true

// quietCheck returns a function that reports, without waiting, whether a socket is open and has nothing to read. A
// request on a connection that the server has closed would fail, through no fault of the server's.
func quietCheck(socket net.Conn) func() bool {
	system, ok := socket.(syscall.Conn)
	if !ok {
		return func() bool { return false }
	}
	raw, err := system.SyscallConn()
	if err != nil {
		return func() bool { return false }
	}
	var readErr error
	var one [1]byte
	read := func(fd uintptr) bool {
		_, readErr = syscall.Read(int(fd), one[:])
		return true
	}
	return func() bool { return raw.Read(read) == nil && errors.Is(readErr, syscall.EAGAIN) }
}
