package local

import (
	"slices"
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/target"
)

// engines start a process somewhere else, and pass stdin on only with -i.
var engines = []string{"docker", "podman", "nerdctl", "kubectl", "oc"}

// switches are the engines' long options that take no value.
var switches = []string{"--rm", "--init", "--interactive", "--tty", "--detach", "--privileged", "--read-only", "--stdin", "--quiet", "--no-healthcheck", "--publish-all"}

// engineOptions returns the place of "run" or "exec" in an engine's command line, and the letters of the switches after it.
func engineOptions(command []string) (verb int, letters string, found bool) {
	verb = slices.IndexFunc(command, func(word string) bool { return word == "run" || word == "exec" })
	if !slices.Contains(engines, programName(command[0])) || verb < 0 ||
		slices.ContainsFunc(command[:verb], func(word string) bool { return word == "compose" || word == "mcp" }) {
		return 0, "", false
	}
	// kubectl takes options after the pod's name too.
	afterName := !strings.Contains("kubectl oc", programName(command[0]))
	for i := verb + 1; i < len(command) && command[i] != "--"; i++ {
		word, value, hasValue := strings.Cut(command[i], "=")
		switch {
		case !strings.HasPrefix(word, "-") && afterName:
			return verb, letters, true
		case !strings.HasPrefix(word, "-") || value == "false":
		case slices.Contains(switches, word):
			letters += map[string]string{"--interactive": "i", "--stdin": "i", "--tty": "t", "--detach": "d"}[word]
		case strings.Trim(word[1:], "itdqP") == "":
			letters += word[1:]
		case !hasValue && (strings.HasPrefix(word, "--") || len(word) == 2) && i+1 < len(command) && !strings.HasPrefix(command[i+1], "-"):
			i++
		}
	}
	return verb, letters, true
}

// explainWrapper finds the command lines that cannot carry stdio.
func (v *evidence) explainWrapper() (f finding.Finding, found bool) {
	name := programName(v.command[0])
	verb, letters, isEngine := engineOptions(v.command)
	switch {
	case !isEngine:
		return f, false
	case strings.Contains(letters, "d"):
		f = StdinClosed.Finding(v.entries, "With -d, %s leaves the container in the background and ends.", name)
		f.Fix = "Use -i in place of -d."
	case !strings.Contains(letters, "i"):
		f = StdinClosed.Finding(v.entries, "Without -i, %s %s gives the container no stdin.", name, v.command[verb])
		f.Fix = "Add -i after " + v.command[verb] + "."
		f.Remedy = finding.Remedy{Choice: finding.ChooseCommand, Value: target.Join(slices.Insert(slices.Clone(v.command), verb+1, "-i"))}
	case strings.Contains(letters, "t") && name == "docker":
		f = NeedsTerminal.Finding(v.entries, "With -t, docker refuses a stdin that is a pipe.")
		f.Fix = "Use -i without -t."
	default:
		return f, false
	}
	return f, true
}

// explainBareInterpreter finds an interpreter without a script, which takes the requests for source code.
func (v *evidence) explainBareInterpreter() (f finding.Finding, found bool) {
	if len(v.command) > 1 || !slices.Contains([]string{"node", "python", "deno", "ruby", "php", "bash", "sh", "zsh", "cmd", "npx"}, v.baseName()) {
		return f, false
	}
	f = neverServes.Finding(v.entries, "%s is started without arguments, so it takes the requests for a program's text.", v.command[0])
	f.Title, f.Fix, f.Remedy.Choice = "The command names no server.", `Add the server's script or package to "args".`, finding.ChooseCommand
	return f, true
}
