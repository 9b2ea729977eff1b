//go:build unix

package relay

import (
	"fmt"
	"os"
	"syscall"
)

var resizeSignals = []os.Signal{syscall.SIGWINCH}

// checkOwner refuses a folder in which another user could have put a socket.
func checkOwner(folder string) error {
	info, err := os.Stat(folder)
	if err != nil {
		return err
	}
	if owner := info.Sys().(*syscall.Stat_t).Uid; int(owner) != os.Geteuid() {
		return fmt.Errorf("%s belongs to another user: choose a data folder of your own with --data-dir", folder)
	}
	return nil
}
