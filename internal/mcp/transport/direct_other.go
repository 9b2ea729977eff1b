//go:build !unix

package transport

import "net"

// Without a read that never waits, a closed connection cannot be told from an idle one. So net/http sends all requests.
const canCheckSockets = false

func quietCheck(net.Conn) func() bool { return func() bool { return false } }
