//go:build !windows

package terminal

func enableColor(uintptr) bool { return true }
