//go:build unix

package process

import (
	"os"
	"os/exec"
	"syscall"
)

func prepare(cmd *exec.Cmd, shared bool) error {
	cmd.SysProcAttr = attributes()
	cmd.SysProcAttr.Setpgid = !shared
	return nil
}

// Signal passes on a signal. One that asks to end goes to all of the group, as from a terminal, and any
// other to the leader.
func (g *Group) Signal(s os.Signal) {
	switch s {
	case syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT:
		g.signalAll(s.(syscall.Signal))
		g.signalAll(syscall.SIGCONT) // a stopped process would not act on it
	default:
		_ = g.cmd.Process.Signal(s)
	}
}

func (g *Group) signalAll(s syscall.Signal) {
	if g.shared {
		_ = g.cmd.Process.Signal(s)
		return
	}
	_ = syscall.Kill(-g.cmd.Process.Pid, s)
}

// Terminate asks all of the group to end.
func (g *Group) Terminate() { g.Signal(syscall.SIGTERM) }

// Alive reports whether the group still has a process. After Kill it has at most zombies, which in a container may stay.
func (g *Group) Alive() bool { return !g.killed.Load() && syscall.Kill(-g.cmd.Process.Pid, 0) == nil }

func (g *Group) kill() {
	g.signalAll(syscall.SIGKILL)
	_ = g.cmd.Process.Kill() // it may have left its group
}
