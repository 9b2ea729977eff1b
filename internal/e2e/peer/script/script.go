// Package script runs testscript files against the real mcpscope binary. Only tests import it.
package script

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"mcpscope/internal/e2e/peer"
)

// Env returns the variables under which mcpscope is on the PATH, and keeps and finds all its files in home.
func Env(t testing.TB, home string) map[string]string {
	return map[string]string{
		"PATH": filepath.Dir(peer.Binary(t, "mcpscope")) + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME": home, "XDG_CONFIG_HOME": filepath.Join(home, ".config"), "MCPSCOPE_DATA_DIR": filepath.Join(home, "data"),
	}
}

// CloseConnections ends the background processes of a data folder.
func CloseConnections(t testing.TB, dataDir string) {
	if _, err := os.Stat(filepath.Join(dataDir, "connections")); err != nil {
		return
	}
	if out, err := exec.Command(peer.Binary(t, "mcpscope"), "connection", "close", "--all", "--data-dir", dataDir).CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
}

// Run runs the scripts in a folder. Beside testscript's commands they have "exits CODE PROGRAM ARGS",
// and "stdout-is TEXT" for the whole of stdout, in which \n is a line feed.
func Run(t *testing.T, dir string, variables map[string]string) {
	peer.Binary(t, "mcpscope")
	testscript.Run(t, testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			all := Env(t, filepath.Join(env.WorkDir, ".home"))
			maps.Copy(all, variables)
			for name, value := range all {
				env.Setenv(name, value)
			}
			env.Defer(func() { CloseConnections(t, all["MCPSCOPE_DATA_DIR"]) })
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "stdout-is": stdoutIs},
	})
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("the exit code is %d, want %s", code, args[0])
	}
}

func stdoutIs(ts *testscript.TestScript, _ bool, args []string) {
	if got, want := ts.ReadFile("stdout"), strings.ReplaceAll(args[0], `\n`, "\n"); got != want {
		ts.Fatalf("stdout is %q, want %q", got, want)
	}
}
