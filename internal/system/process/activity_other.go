//go:build !linux

package process

// Activity is only known on Linux.
func (g *Group) Activity() Activity { return Activity{} }
