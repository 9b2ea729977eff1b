// Package process starts a program as the leader of a group, so that the processes that it starts can be
// ended with it. On Linux the group also ends when this process does, even by SIGKILL.
package process

import (
	"os/exec"
	"runtime"
	"sync"
	"sync/atomic"
)

// Group is a process with those that it has started. One that makes a group or a session of its own has left it.
type Group struct {
	cmd    *exec.Cmd
	shared bool // the process is in our own group, so only it can be signalled
	exited chan struct{}
	untie  func()
	ended  sync.Once
	killed atomic.Bool
}

// Start starts cmd, and waits for it in the background. It sets cmd.SysProcAttr. Call Kill in the end.
func Start(cmd *exec.Cmd) (*Group, error) { return start(cmd, false) }

// StartAttached is Start for a process that must run as if our parent had started it. It stays in our own
// group, where it can use the terminal. Only on Linux with no terminal does it lead a group, which then ends
// when this process is killed. Call Kill or Release in the end.
func StartAttached(cmd *exec.Cmd) (*Group, error) { return start(cmd, !canTieUnnoticed()) }

func start(cmd *exec.Cmd, shared bool) (*Group, error) {
	if err := prepare(cmd, shared); err != nil {
		return nil, err
	}
	g := &Group{cmd: cmd, shared: shared, exited: make(chan struct{}), untie: func() {}}
	started := make(chan error)
	go func() {
		// Linux sends the signal for a parent's death when the thread that started the process ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		if err := cmd.Start(); err != nil {
			started <- err
			return
		}
		if !shared {
			g.untie = tie(cmd.Process.Pid)
		}
		started <- nil
		_ = cmd.Wait() // ProcessState says how it ended
		close(g.exited)
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return g, nil
}

// Exited is closed when the leader has ended. Its command then has a ProcessState.
func (g *Group) Exited() <-chan struct{} { return g.exited }

// Kill ends all of the group at once, and returns when the leader is gone. It may be called again.
func (g *Group) Kill() {
	// Once only, since the group's id may be another's later.
	g.ended.Do(func() {
		g.kill()
		g.killed.Store(true)
		<-g.exited
		g.untie()
	})
}

// Release lets the processes that the leader has left behind outlive this one. Kill then does nothing.
func (g *Group) Release() { g.ended.Do(g.untie) }
