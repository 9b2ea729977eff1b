package compat

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// unknownFlag makes a command exit with 2, unless the flag before it takes it as its value.
const unknownFlag = "--no-such-flag"

var help = []string{"--help"}

// flag is a line such as "-H, --header VALUE".
type flag struct {
	short, long string
	value       string // "" for a switch, VALUE for any text, or else a value that the flag accepts
}

func parseFlag(line string) flag {
	var f flag
	if short, rest, ok := strings.Cut(line, ", "); ok {
		f.short, line = short, rest
	}
	f.long, f.value, _ = strings.Cut(line, " ")
	return f
}

// probe returns arguments that parse only if the flag exists and takes a value exactly when it did
// before. The probes of many flags fit on one command line, which saves hundreds of processes.
func (f flag) probe() []string {
	switch f.value {
	case "":
		// A switch that took a value would use up --config, and so expose the unknown flag.
		return []string{f.long, "--config", unknownFlag}
	case "VALUE":
		return []string{f.long, unknownFlag}
	}
	// A switch would refuse this value, since it is neither true nor false.
	return []string{f.long + "=" + f.value}
}

func TestReleasedCommandsAndFlagsExist(t *testing.T) {
	eachRelease(t, func(t *testing.T, release string) {
		flags := map[string][]flag{}
		var command string
		for _, line := range readLines(t, release, "commands.txt") {
			if line[0] == '-' {
				flags[command] = append(flags[command], parseFlag(line))
			} else {
				command, flags[line] = line, nil
			}
		}
		global := flags["every command"]
		delete(flags, "every command")
		s := newSandbox(t)
		if s.mcpscope(t, []string{"list", "--help", unknownFlag}).exit == 0 {
			t.Fatal("an unknown flag is accepted beside --help, so this test cannot see a missing flag")
		}
		for command, own := range flags {
			t.Run(command, func(t *testing.T) {
				words := strings.Fields(command)[1:]
				checkCommand(t, s, words)
				checkFlags(t, s, words, slices.Concat(global, own))
				checkShorthands(t, s, words, slices.Concat(global, own))
			})
		}
	})
}

func checkCommand(t *testing.T, s *sandbox, command []string) {
	got := s.mcpscope(t, command, help)
	// An unknown subcommand shows the help of its parent.
	if got.exit != 0 || len(command) > 1 && got.stdout == s.mcpscope(t, command[:len(command)-1], help).stdout {
		t.Fatalf("the command %q is missing\n%s", strings.Join(command, " "), got.stderr)
	}
}

func checkFlags(t *testing.T, s *sandbox, command []string, flags []flag) {
	var probes []string
	for _, f := range flags {
		probes = append(probes, f.probe()...)
	}
	all := s.mcpscope(t, command, help, probes)
	if all.exit == 0 {
		return
	}
	t.Errorf("the released flags are refused: %s", all.stderr)
	for _, f := range flags {
		if s.mcpscope(t, command, help, f.probe()).exit != 0 {
			t.Errorf("the flag %s is missing, or has changed whether it takes a value", f.long)
		}
	}
}

// checkShorthands reads the shell completion, which lists a shorthand right after its long name.
func checkShorthands(t *testing.T, s *sandbox, command []string, flags []flag) {
	offered := s.mcpscope(t, []string{"__completeNoDesc"}, command, []string{"-"}).stdout
	for _, f := range flags {
		if f.short != "" && !strings.Contains(offered, f.long+"\n"+f.short+"\n") {
			t.Errorf("the shorthand %s of %s is missing", f.short, f.long)
		}
	}
}

func TestReleasedREPLCommandsExist(t *testing.T) {
	eachRelease(t, func(t *testing.T, release string) {
		s := newSandbox(t)
		for _, name := range readLines(t, release, "repl.txt") {
			got := s.run(t, "help "+name+"\n", s.binary, "repl")
			if got.stderr != "" || !regexp.MustCompile(`\b`+name+`\b`).MatchString(got.stdout) {
				t.Errorf("the REPL command %q is missing\n%s", name, got.stderr)
			}
		}
	})
}
