//go:build !linux

package process

import "os"

// SeesUnread says that HasUnread works on this system.
const SeesUnread = false

// HasUnread is always false here, since only Linux tells the writer of a pipe what is left in it.
func HasUnread(*os.File) bool { return false }

// HasNoReader is always false here.
func HasNoReader(*os.File) bool { return false }
