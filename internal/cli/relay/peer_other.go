//go:build !linux

package relay

import "net"

func peerPID(*net.UnixConn) int { return 0 }
