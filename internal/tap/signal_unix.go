//go:build unix

package tap

import (
	"os"
	"os/signal"
	"syscall"
	"time"
)

func passedSignals() []os.Signal {
	return []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2}
}

// ExitLike ends this process by the signal that ended the server, where Go can. Otherwise it returns
// the code to exit with: the server's, or for a signal the one that a shell reports.
func ExitLike(server *os.ProcessState) int {
	status, _ := server.Sys().(syscall.WaitStatus)
	if !status.Signaled() {
		return server.ExitCode()
	}
	switch s := status.Signal(); s {
	case syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL:
		signal.Reset(s)
		_ = syscall.Kill(os.Getpid(), s)
		time.Sleep(exitGrace) // it is delivered to another thread
	}
	return 128 + int(status.Signal())
}
