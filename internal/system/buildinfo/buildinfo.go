// Package buildinfo names the version and commit of the running binary.
package buildinfo

import "runtime/debug"

const Version = "0.1.0"

// commit is set by the linker in builds made with make.
var commit string

// Commit returns the abbreviated commit that the binary was built from, or "unknown".
func Commit() string {
	if commit != "" {
		return commit
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			if s.Key == "vcs.revision" {
				return s.Value[:min(12, len(s.Value))]
			}
		}
	}
	return "unknown"
}

// String returns the version with its commit.
func String() string { return Version + " (" + Commit() + ")" }
