package local

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"mcpscope/internal/finding"
	"mcpscope/internal/system/process"
	"mcpscope/internal/target"
	"mcpscope/internal/text/shellwords"
	"mcpscope/internal/transcript"
)

// Launch is how a process is to be started.
type Launch struct {
	Command []string
	Dir     string   // "" for our own folder
	Env     []string // all of its variables, as NAME=VALUE
}

// Foresee returns what will stop a process, as far as its command line and the files show it. It starts nothing.
func Foresee(l Launch) (root finding.Finding, found bool) {
	v := &evidence{Process: transcript.NewProcess(l.Command[0], l.Dir, l.Env), command: l.Command, live: true}
	for _, explain := range []func() (finding.Finding, bool){v.explainCommand, v.explainWrapper, v.explainBareInterpreter, v.explainArguments} {
		if root, found := explain(); found {
			return root, true
		}
	}
	return root, false
}

// explainNotStarted takes the system's refusal to start a process.
func (v *evidence) explainNotStarted(err error) (finding.Finding, bool) {
	if root, found := v.explainCommand(); found {
		return root, true
	}
	switch {
	case errors.Is(err, syscall.ENOEXEC):
		f := NotExecutable.Finding(v.entries, "%s is neither a program for this system and processor, nor a script with a #! line.", v.Program)
		f.Fix = "Use the build for this machine. A script needs a #! line as its very first bytes, or its interpreter before it."
		return f, true
	case errors.Is(err, fs.ErrNotExist) && v.Program != "":
		f := NotExecutable.Finding(v.entries, "%s exists, but the loader that it names does not.", v.Program)
		f.Fix = "Use the build for this system. One for glibc does not run on Alpine or NixOS."
		return f, true
	case errors.Is(err, fs.ErrPermission):
		return permission.Finding(v.entries, "%v", err), true
	}
	return finding.Finding{}, false
}

// explainCommand looks at the folder, the program and its interpreter.
func (v *evidence) explainCommand() (f finding.Finding, found bool) {
	if info, err := os.Stat(v.Dir); v.live && (err != nil || !info.IsDir()) {
		f = FolderMissing.Finding(v.entries, "There is no folder %s.", v.Dir)
		f.Remedy.Choice = finding.ChooseFolder
		return f, true
	}
	if v.Program == "" {
		return v.explainMissingCommand(), true
	}
	needs := process.InterpreterOf(v.Shebang)
	switch {
	case needs == "" || v.Interpreter != "":
		return f, false
	case strings.HasSuffix(needs, "\r"):
		f = NotExecutable.Finding(v.entries, "The #! line of %s ends in CRLF, so the system looks for a program named %q.", v.Program, needs)
		f.Title, f.Fix = "The script has Windows line ends.", "Save it with LF line ends."
		return f, true
	}
	return v.explainMissingRuntime(needs, fmt.Sprintf("%s is a script that needs %s.", v.Program, needs)), true
}

// beginsWithAssignment reports whether a shell would take the first word of a line as NAME=VALUE.
func beginsWithAssignment(line string) bool {
	words, _ := shellwords.Words(line)
	return len(words) > 0 && words[0].Assigns
}

func (v *evidence) explainMissingCommand() finding.Finding {
	name := v.command[0]
	words, _ := shellwords.Split(name)
	info, statErr := os.Stat(v.path(name))
	isPath := strings.ContainsAny(name, `/\`)
	var f finding.Finding
	switch {
	case v.live && isPath && statErr == nil && info.IsDir():
		f = NotExecutable.Finding(v.entries, "%s is a folder.", name)
		f.Fix = "Name the program, or the interpreter and then the script."
	case v.live && isPath && statErr == nil:
		f = NotExecutable.Finding(v.entries, "%s has the mode %s, so it may not be run.", name, info.Mode())
	case v.live && isPath && errors.Is(statErr, fs.ErrPermission):
		f = permission.Finding(v.entries, "%v", statErr)
	case len(words) > 1 && beginsWithAssignment(name):
		variable, _, _ := strings.Cut(words[0], "=")
		f = CommandUnsplit.Finding(v.entries, "The command begins by setting %s, which only a shell understands.", variable)
		f.Fix = fmt.Sprintf(`Move %s into "env". Give the program alone as "command", and each argument on its own in "args".`, variable)
	case len(words) > 1 && (!strings.ContainsAny(words[0], `/\`) || v.live && process.Find(words[0], v.Dir, "") != ""):
		f = CommandUnsplit.Finding(v.entries, "No program has the name %q.", name)
		f.Remedy = finding.Remedy{Choice: finding.ChooseCommand, Value: target.Join(append(words, v.command[1:]...))}
	case isPath || ShellOnly(name) != "":
		return v.explainMissingFile(name, fmt.Sprintf("The command %q was not found: there is no such file.", name))
	default:
		return v.explainBareCommand(name)
	}
	return f
}

func (v *evidence) explainBareCommand(name string) finding.Finding {
	said := fmt.Sprintf("The command %q was not found. The PATH that was searched: %s", name, v.searched())
	f := CommandMissing.Finding(v.entries, "%s", said)
	f.Fix, f.Remedy.Choice = cmp.Or(howToInstall(name), f.Fix), finding.ChooseCommand
	instead := ""
	if found := v.installed(name); found != "" {
		f, instead = CommandOffPath.Finding(v.entries, "%s", said), found
		f.Fix = "Give its full path: " + found
	} else if found := process.Find(otherNames[name], v.Dir, v.searched()); v.live && found != "" {
		f.Fix, instead = fmt.Sprintf("Use %s, which is installed as %s.", otherNames[name], found), otherNames[name]
	} else if _, err := os.Stat(v.path(name)); v.live && err == nil {
		f.Fix = "A file of that name is in the working folder, which is not searched. Give its full path, after its interpreter if it is a script: " + v.path(name)
	}
	if instead != "" {
		f.Remedy = finding.Remedy{Choice: finding.ChooseCommand, Value: target.Join(slices.Concat([]string{instead}, v.command[1:]))}
	}
	return f
}

// explainMissingRuntime takes a program that the command starts in turn.
func (v *evidence) explainMissingRuntime(name, said string) finding.Finding {
	f := RuntimeMissing.Finding(v.entries, "%s", said)
	if filepath.IsAbs(name) {
		f.Title = "The script's interpreter does not exist."
		f.Fix = "Correct its #! line. If it belongs to a virtual environment that was moved, or whose Python was removed, make that again."
		return f
	}
	f.Title = fmt.Sprintf("The command needs %s, which is not on its PATH.", name)
	f.Detail += " The PATH was " + v.searched()
	f.Fix = cmp.Or(howToInstall(name), f.Fix)
	if found := v.installed(name); found != "" {
		setting := "PATH=" + filepath.Dir(found) + string(filepath.ListSeparator) + v.searched()
		f.Fix = fmt.Sprintf(`It is installed as %s. Add that folder to the PATH in the "env" of the server's entry: %s`, found, setting)
		f.Remedy = finding.Remedy{Choice: finding.ChooseVariable, Value: setting}
	}
	return f
}

// installed returns a program of that name that is not on the process's PATH, or "".
func (v *evidence) installed(name string) string {
	if found := Installed(name); v.live && len(found) > 0 {
		return found[0]
	}
	return ""
}

// usualFolders are where installers put programs. Only a shell's start-up files add them to the PATH.
var usualFolders = []string{"~/.local/bin", "~/.cargo/bin", "~/.bun/bin", "~/.deno/bin", "~/go/bin", "~/.volta/bin", "~/.asdf/shims", "~/.pyenv/shims",
	"~/.local/share/mise/shims", "~/.nvm/versions/node/*/bin", "~/.local/share/fnm/node-versions/*/installation/bin", "~/.npm-global/bin", "~/.dotnet/tools",
	"~/.docker/bin", "~/miniconda3/bin", "~/anaconda3/bin", "~/.nix-profile/bin", "~/Library/Python/*/bin", "/opt/homebrew/bin", "/usr/local/bin",
	"/home/linuxbrew/.linuxbrew/bin", "/snap/bin", "/usr/bin"}

// Installed returns the programs of a name on our own PATH, and then in the usual folders.
func Installed(name string) (programs []string) {
	folders := filepath.SplitList(os.Getenv("PATH"))
	for _, pattern := range usualFolders {
		matches, _ := filepath.Glob(shellwords.ExpandHome(pattern))
		slices.Reverse(matches) // the newer versions first
		folders = append(folders, matches...)
	}
	for _, folder := range folders {
		if found := process.Find(name, "", folder); found != "" && !slices.Contains(programs, found) {
			programs = append(programs, found)
		}
	}
	return programs
}

// otherNames are what a system may call a program.
var otherNames = map[string]string{"python": "python3", "python3": "python", "pip": "pip3", "node": "nodejs", "docker": "podman"}

func howToInstall(name string) string {
	product := map[string]string{"uv": "uv", "uvx": "uv", "node": "Node.js", "npx": "Node.js", "npm": "Node.js", "bun": "Bun", "bunx": "Bun", "deno": "Deno",
		"docker": "Docker", "java": "a Java runtime", "dotnet": ".NET", "dnx": ".NET 10", "python": "Python", "python3": "Python", "pipx": "pipx"}[programName(name)]
	if product == "" {
		return ""
	}
	return fmt.Sprintf("Install %s, which has %s, and then start the client again.", product, name)
}
