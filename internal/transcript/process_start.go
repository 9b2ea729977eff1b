package transcript

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpscope/internal/system/process"
)

// NewProcess describes a command that is started in dir, or with "" in the current folder. env is all of its
// variables, as NAME=value.
func NewProcess(command, dir string, env []string) Process {
	searched := process.NewEnvironment(env).Get("PATH")
	program := process.Resolve(command, dir, searched)
	p := Process{Program: program.Path, Shebang: program.Shebang, Interpreter: program.Interpreter, Path: filepath.SplitList(searched)}
	p.Dir, _ = filepath.Abs(dir)
	if program.Real != program.Path {
		p.RealProgram = program.Real
	}
	for _, pair := range env {
		if name, _, _ := strings.Cut(pair, "="); name != "" {
			p.Variables = append(p.Variables, name)
		}
	}
	slices.Sort(p.Variables)
	p.Variables = slices.Compact(p.Variables)
	return p
}

// ExitOf returns how a process ended, or nil for a nil state.
func ExitOf(state *os.ProcessState) *Exit {
	switch {
	case state == nil:
		return nil
	case state.Exited():
		return &Exit{Code: state.ExitCode()}
	}
	return &Exit{Code: -1, Signal: strings.TrimPrefix(state.String(), "signal: ")}
}
