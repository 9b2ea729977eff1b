package tap

import "syscall"

// exitWithParent passes on the one signal that cannot be caught.
func exitWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
