package scan

import (
	"fmt"
	"os"
)

// mayExecute is always true: Windows has no run bit.
func mayExecute(string, os.FileInfo) bool { return true }

// FileKey changes when the file that a path leads to does.
func FileKey(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return path
	}
	return fmt.Sprintf("%s %d %d ", path, info.Size(), info.ModTime().UnixNano())
}
