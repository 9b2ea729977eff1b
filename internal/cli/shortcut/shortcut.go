// Package shortcut hands a command with --connection to its background process while the program is still being
// initialized. The libraries' own initialization takes longer than such a command, which needs none of them here.
//
// Go initializes a package as soon as its imports are ready, in the order of the paths, so this one comes early as long as
// it imports little. In any doubt it does nothing, and main takes the same way a few milliseconds later.
package shortcut

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"mcpscope/internal/cli/relay"
	"mcpscope/internal/system/folders"
	"mcpscope/internal/text/shellwords"
)

// Err is set if the command was handed over and broke off. It must be reported, and not be run again.
var Err error

func init() {
	args := os.Args[1:]
	name := flagValue(args, "--connection")
	if name == "" || strings.HasPrefix(args[0], "__complete") {
		return
	}
	dataDir := dataDir(args)
	if dataDir == "" {
		return
	}
	signal.Ignore(syscall.SIGPIPE) // main catches it again, so no server inherits this
	code, err := relay.FolderIn(dataDir).Run(name, args)
	if err == nil {
		os.Exit(code)
	}
	if _, begun := errors.AsType[*relay.BrokenError](err); begun {
		Err = err
	}
}

// flagValue returns a flag's last value. It may mistake another flag's value for the flag, but the background process reads
// the line properly, and declines it then.
func flagValue(args []string, flag string) (value string) {
	for i, arg := range args {
		if attached, is := strings.CutPrefix(arg, flag+"="); is {
			value = attached
		} else if arg == flag && i+1 < len(args) {
			value = args[i+1]
		} else if arg == "--" {
			break
		}
	}
	return value
}

// dataDir returns the data folder, or "" if only reading the settings can tell.
func dataDir(args []string) string {
	if named := cmp.Or(flagValue(args, "--data-dir"), os.Getenv("MCPSCOPE_DATA_DIR")); named != "" {
		path, _ := filepath.Abs(shellwords.ExpandHome(named))
		return path
	}
	own, _ := os.ReadFile(folders.SettingsFile())
	// A zero byte is a sign of UTF-16.
	if flagValue(args, "--config") != "" || os.Getenv("MCPSCOPE_CONFIG") != "" || bytes.Contains(own, []byte("data_dir")) || bytes.IndexByte(own, 0) >= 0 {
		return ""
	}
	return folders.Data()
}
