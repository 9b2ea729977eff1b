//go:build !linux

package tap

import "syscall"

func exitWithParent() *syscall.SysProcAttr { return nil }
