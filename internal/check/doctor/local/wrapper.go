package local

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"mcpscope/internal/finding"
	"mcpscope/internal/target"
)

// engines start a process somewhere else, and pass stdin on only with -i.
var engines = []string{"docker", "podman", "nerdctl", "kubectl", "oc"}

// switches are the engines' long options that take no value.
var switches = []string{"--rm", "--init", "--interactive", "--tty", "--detach", "--privileged", "--read-only", "--stdin", "--quiet", "--no-healthcheck", "--publish-all"}

// engineCall is the command line of an engine's "run" or "exec".
type engineCall struct {
	verb, image int    // their places in it
	letters     string // of the switches
}

func readEngineCall(command []string) (call engineCall, found bool) {
	call.verb = slices.IndexFunc(command, func(word string) bool { return word == "run" || word == "exec" })
	name := programName(command[0])
	if !slices.Contains(engines, name) || call.verb < 0 ||
		slices.ContainsFunc(command[:call.verb], func(word string) bool { return word == "compose" || word == "mcp" }) {
		return call, false
	}
	// kubectl takes options after the pod's name too.
	endsAtName := name != "kubectl" && name != "oc"
	for i := call.verb + 1; i < len(command) && command[i] != "--"; i++ {
		word, value, hasValue := strings.Cut(command[i], "=")
		switch {
		case !strings.HasPrefix(word, "-") && endsAtName:
			call.image = i
			return call, true
		case !strings.HasPrefix(word, "-") || value == "false":
		case slices.Contains(switches, word):
			call.letters += map[string]string{"--interactive": "i", "--stdin": "i", "--tty": "t", "--detach": "d"}[word]
		case strings.Trim(word[1:], "itdqP") == "":
			call.letters += word[1:]
		case !hasValue && (strings.HasPrefix(word, "--") || len(word) == 2) && i+1 < len(command) && !strings.HasPrefix(command[i+1], "-"):
			i++
		}
	}
	return call, true
}

var (
	variableArgument = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Z][A-Z0-9]*_[A-Z0-9_]+(?:=|$)`) })
	volumeArgument   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^.+:/`) })
)

// misplacedOption returns an option after the image that can only be meant for the engine, or "".
func (c engineCall) misplacedOption(command []string) string {
	mounts := slices.ContainsFunc(command[:c.image], func(word string) bool {
		return word == "-v" || strings.HasPrefix(word, "--volume") || strings.HasPrefix(word, "--mount")
	})
	for i := c.image + 1; c.image > 0 && command[c.verb] == "run" && i < len(command); i++ {
		word, next := command[i], strings.Join(command[i+1:min(len(command), i+2)], "")
		if word == "--rm" || word == "--mount" || word == "--env-file" && !mounts || word == "-e" && variableArgument().MatchString(next) || word == "-v" && volumeArgument().MatchString(next) {
			return word
		}
	}
	return ""
}

// explainWrapper finds the command lines that cannot carry stdio.
func (v *evidence) explainWrapper() (f finding.Finding, found bool) {
	name := programName(v.command[0])
	call, isEngine := readEngineCall(v.command)
	verb, letters := call.verb, call.letters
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
	case call.misplacedOption(v.command) != "":
		f = optionMisplaced.Finding(v.entries, "%s comes after %s.", call.misplacedOption(v.command), v.command[call.image])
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
