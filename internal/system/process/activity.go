package process

import (
	"net/netip"
	"time"
)

// Activity is what the processes of a group are doing. It is zero on a system that does not tell.
type Activity struct {
	Known bool
	// CPU is the processor time that they have used, in clock ticks.
	CPU       uint64
	Listening []netip.AddrPort // their TCP sockets that accept connections
	Readers   []Reader         // those that wait in a read of the group's stdin
}

// Reader is a process that waits for input.
type Reader struct {
	Name    string
	Started time.Time // at most a clock tick before it did
}
