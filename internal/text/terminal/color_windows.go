package terminal

import "golang.org/x/sys/windows"

// enableColor turns on ANSI sequences, which a Windows console would otherwise print.
func enableColor(fd uintptr) bool {
	var mode uint32
	console := windows.Handle(fd)
	return windows.GetConsoleMode(console, &mode) == nil &&
		windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
