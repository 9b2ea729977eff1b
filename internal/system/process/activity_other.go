//go:build !linux

package process

import "os"

// Activity is only known on Linux.
func (g *Group) Activity(*os.File) Activity { return Activity{} }
