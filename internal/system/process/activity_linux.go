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
)

// Places in /proc/PID/stat, counted from the field after the name.
const (
	statGroup    = 2
	statFirstCPU = 11 // user and system time, of the process and of its ended children
	statLastCPU  = 14
)

// Activity looks at every process of the system, so it is not for a hot path.
func (g *Group) Activity() Activity {
	var a Activity
	group, sockets := strconv.Itoa(g.cmd.Process.Pid), map[string]bool{}
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		stat, _ := os.ReadFile(folder + "/stat")
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) <= statLastCPU || fields[statGroup] != group {
			continue
		}
		a.Known = true
		for _, field := range fields[statFirstCPU : statLastCPU+1] {
			ticks, _ := strconv.ParseUint(field, 10, 64)
			a.CPU += ticks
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
