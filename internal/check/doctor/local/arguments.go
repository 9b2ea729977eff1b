package local

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/text/shellwords"
)

// interpreters take a script as their first argument that is no option.
var interpreters = []string{"node", "bun", "deno", "tsx", "ts-node", "python", "py", "ruby", "php", "bash", "sh", "dotnet"}

// launchers take options and a package, none of which has a space.
var launchers = []string{"npx", "bunx", "pnpm", "uvx", "uv", "pipx", "docker", "podman"}

func (v *evidence) baseName() string { return unversionedName(v.command[0]) }

func unversionedName(file string) string { return strings.TrimRight(programName(file), "0123456789.") }

// fileArgument returns the argument that must be a file or a folder for the command to start, or "".
func (v *evidence) fileArgument() string {
	name, args := v.baseName(), v.command[1:]
	for i, arg := range args {
		next := strings.Join(args[i+1:min(len(args), i+2)], "")
		switch {
		case name == "java" && arg == "-jar", name == "uv" && (arg == "--directory" || arg == "--project"):
			return next
		case !slices.Contains(interpreters, name):
		case slices.Contains([]string{"-c", "-lc", "-ic", "-e", "-m", "-r", "--eval", "--import", "--require", "--loader"}, arg):
			return ""
		case strings.HasPrefix(arg, "-") || arg == "run":
		case strings.Contains(arg, ":") && !filepath.IsAbs(arg), filepath.Ext(arg) == "" && v.splitPath(arg) == "":
			return "" // a URL, a package, a subcommand, or a name to which the runtime adds the extension
		default:
			return arg
		}
	}
	return ""
}

// explainArguments finds the arguments that were written for a shell, and a script that is not there.
func (v *evidence) explainArguments() (f finding.Finding, found bool) {
	if len(v.command) > 1 && (slices.Contains(launchers, v.baseName()) || slices.Contains(interpreters, v.baseName())) {
		first := v.command[1]
		words, _ := shellwords.Split(first)
		if len(words) > 1 && (strings.HasPrefix(first, "-") && !strings.Contains(words[0], "=") || words[0] == "run" || v.exists(v.path(words[0]))) && !v.exists(v.path(first)) {
			f = CommandUnsplit.Finding(v.entries, "%s gets %q as one argument.", v.command[0], first)
			f.Title, f.Fix = "Several arguments are one string.", "Give each argument on its own."
			f.Remedy = commandRemedy(slices.Concat(v.command[:1], words, v.command[2:]))
			return f, true
		}
	}
	file := v.fileArgument()
	if file == "" || !v.live || v.exists(v.path(file)) {
		return f, false
	}
	return v.explainMissingFile(file, fmt.Sprintf("%s will not find %s.", v.command[0], file)), true
}
