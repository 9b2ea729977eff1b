//go:build unix

package process

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// StartDetached starts a process that outlives this one and its terminal.
func StartDetached(cmd *exec.Cmd) error {
	// It would hold a pipe or a lock that a shell has passed on, and whoever waits for that would never go on.
	open, _ := os.ReadDir("/dev/fd")
	for _, file := range open {
		if number, _ := strconv.Atoi(file.Name()); number > 2 {
			syscall.CloseOnExec(number)
		}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd.Start()
}
