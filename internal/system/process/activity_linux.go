package process

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Places in /proc/PID/stat, counted from the field after the name.
const (
	statGroup    = 2
	statFirstCPU = 11 // user and system time, of the process and of its ended children
	statLastCPU  = 14
	statStarted  = 19 // since the system's start
)

// clockTick is the unit of those times on every Linux.
const clockTick = 10 * time.Millisecond

// Activity looks at every process of the system, so it is not for a hot path. stdin is our end of that pipe.
func (g *Group) Activity(stdin *os.File) Activity {
	var a Activity
	group, sockets := strconv.Itoa(g.cmd.Process.Pid), map[string]bool{}
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		stat, _ := os.ReadFile(folder + "/stat")
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) <= statStarted || fields[statGroup] != group {
			continue
		}
		a.Known = true
		for _, field := range fields[statFirstCPU : statLastCPU+1] {
			ticks, _ := strconv.ParseUint(field, 10, 64)
			a.CPU += ticks
		}
		if waitsFor(folder, stdin) {
			name := stat[bytes.IndexByte(stat, '(')+1 : bytes.LastIndexByte(stat, ')')]
			a.Readers = append(a.Readers, Reader{Name: string(name), Started: sinceBoot(fields[statStarted])})
		}
		files, _ := filepath.Glob(folder + "/fd/*")
		for _, file := range files {
			link, _ := os.Readlink(file)
			if inode, ok := strings.CutPrefix(link, "socket:["); ok {
				sockets[strings.TrimSuffix(inode, "]")] = true
			}
		}
	}
	if len(sockets) == 0 {
		return a
	}
	for _, name := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		table, _ := os.ReadFile(name)
		a.Listening = append(a.Listening, listening(string(table), sockets)...)
	}
	return a
}

// waitsFor reports whether a process is in a read of its stdin, and that is a pipe's other end.
func waitsFor(folder string, pipe *os.File) bool {
	call, _ := os.ReadFile(folder + "/syscall")
	if !bytes.HasPrefix(call, []byte(strconv.Itoa(unix.SYS_READ)+" 0x0 ")) {
		return false
	}
	theirs, theirErr := os.Stat(folder + "/fd/0")
	ours, ourErr := pipe.Stat()
	return theirErr == nil && ourErr == nil && os.SameFile(theirs, ours)
}

// sinceBoot returns the moment at a number of clock ticks after the system's start.
func sinceBoot(ticks string) time.Time {
	var up unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &up) // every Linux has this clock
	n, _ := strconv.ParseInt(ticks, 10, 64)
	return time.Now().Add(time.Duration(n)*clockTick - time.Duration(up.Nano()))
}

// listening returns the addresses in a table like /proc/net/tcp on which one of the sockets listens.
func listening(table string, inodes map[string]bool) (addresses []netip.AddrPort) {
	const local, state, inode, listens = 1, 3, 9, "0A"
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) <= inode || fields[state] != listens || !inodes[fields[inode]] {
			continue
		}
		host, portText, _ := strings.Cut(fields[local], ":")
		raw, _ := hex.DecodeString(host)
		// The address is printed as 32-bit numbers in the machine's byte order.
		for word := raw; len(word) >= 4; word = word[4:] {
			binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
		}
		address, ok := netip.AddrFromSlice(raw)
		port, err := strconv.ParseUint(portText, 16, 16)
		if ok && err == nil {
			addresses = append(addresses, netip.AddrPortFrom(address.Unmap(), uint16(port)))
		}
	}
	return addresses
}
