//go:build unix

package scan

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// mayExecute asks the kernel, which also knows access lists and noexec mounts.
func mayExecute(path string, info os.FileInfo) bool {
	return info.Mode()&0o111 != 0 && unix.Access(path, unix.X_OK) == nil
}

// FileKey changes when the file that a path leads to does. It includes the inode and its change
// time, since installers such as npm and Nix give all files the same modification time.
func FileKey(path string) string {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return path
	}
	return fmt.Sprintf("%s %d %d %d %d", path, stat.Size, stat.Mtim.Nano(), stat.Ino, stat.Ctim.Nano())
}
