// Package folders knows the platform's usual places for mcpscope's files.
package folders

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
)

// Data returns the default data folder, or "" for a user with no home.
func Data() string {
	home, _ := os.UserHomeDir()
	var base string
	switch xdg := os.Getenv("XDG_DATA_HOME"); {
	case filepath.IsAbs(xdg):
		base = xdg
	case home == "":
		return ""
	case runtime.GOOS == "windows":
		base = cmp.Or(os.Getenv("LocalAppData"), filepath.Join(home, "AppData", "Local"))
	case runtime.GOOS == "darwin":
		base = filepath.Join(home, "Library", "Application Support")
	default:
		base = filepath.Join(home, ".local", "share")
	}
	return filepath.Join(base, "mcpscope")
}

// SettingsFile returns where the user's own settings are, or "" for a user with no home.
func SettingsFile() string {
	dir, err := os.UserConfigDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "mcpscope", "config.yaml")
}
