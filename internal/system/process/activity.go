package process

import "net/netip"

// Activity is what the processes of a group are doing. It is zero on a system that does not tell.
type Activity struct {
	Known bool
	// CPU is the processor time that they have used, in clock ticks.
	CPU       uint64
	Listening []netip.AddrPort // their TCP sockets that accept connections
}
