package local

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mcpscope/internal/finding"
	"mcpscope/internal/system/process"
)

// explainExit takes a process that has ended while a reply was due.
func (v *evidence) explainExit(ctx context.Context) finding.Finding {
	if f, found := v.explainFraming(); found {
		return f
	}
	clean := v.exit.Code == 0
	if f, found := v.explainWrapper(); found && clean {
		return f
	}
	if f, found := v.explainArguments(); found && f.Code == CommandUnsplit.Code && v.replies == 0 {
		f.Excerpt = v.lastWords()
		return f
	}
	if !v.nativeCrash() {
		// What a process prints before a clean end is a cause only if it calls it an error, or if it has not served at all.
		for _, lines := range [][]string{v.stderr, v.stray} {
			if f, found := v.explainOutput(ctx, lines); found && (!clean || v.replies == 0 || f.Code == crashed.Code) {
				return f
			}
		}
	}
	if f, found := v.explainBareInterpreter(); found {
		return f
	}
	f := exited.Finding(v.entries, "It %s.", v.exit)
	switch {
	case v.exit.Signal == "killed" || v.exit.Code == 137:
		f.Fix = "It was killed from outside. A guess: it ran out of memory, or on macOS its code signature is invalid."
	case v.nativeCrash():
		f.Fix = "Native code has crashed. Install the native modules again for this runtime. For Python, PYTHONFAULTHANDLER=1 shows where it happens."
	case clean && v.exit.LeftChildren:
		f = StdinClosed.Finding(v.entries, "The command %s, and left a process running in the background.", v.exit)
	case clean && v.replies == 0 && v.inputUnread:
		f = v.explainUnreadExit()
	case clean && v.replies > 0:
		f.Title, f.Fix = "The process ends by itself after it has answered.", "Keep reading stdin until it ends. One process serves all of a client's requests."
	}
	f.Excerpt = cmp.Or(f.Excerpt, v.lastWords())
	switch {
	case f.Excerpt != "":
		return f
	case v.replies > 0:
		f.Detail += " It wrote nothing to stderr after its last reply."
	default:
		f.Detail += " It wrote nothing to stderr."
	}
	if f.Fix == exited.Fix {
		f.Fix = "Run the command in a terminal, and look at the server's own log. If a script redirects the server's stdout, remove that."
	}
	return f
}

// nativeCrash reports whether the process ended by a fault of the processor, which no earlier message explains.
// A shell gives that as 128 and the signal's number.
func (v *evidence) nativeCrash() bool {
	return slices.Contains([]string{"segmentation fault", "bus error", "illegal instruction"}, v.exit.Signal) || v.exit.Code == 139 || v.exit.Code == 132
}

// explainUnreadExit tells a server that is given no stdin from a program that starts no server.
func (v *evidence) explainUnreadExit() finding.Finding {
	const said = "It exited with code 0, and never read the request that was waiting on its stdin."
	line := strings.Join(v.command, " ")
	redirects := strings.Contains(line, "/dev/null") && strings.Contains(line, "<") || strings.Contains(line, "<&-") || strings.Contains(line, " | ")
	if redirects || programName(v.command[0]) == "ssh" && slices.Contains(v.command, "-n") {
		return StdinClosed.Finding(v.entries, "%s Its command line gives the server another stdin.", said)
	}
	if line := v.backgroundLine(); line != "" {
		f := StdinClosed.Finding(v.entries, "%s The script starts a program in the background, and a shell gives that no stdin:", said)
		f.Excerpt = line
		return f
	}
	return neverServes.Finding(v.entries, said)
}

var inBackground = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^\s*([^#\s][^<\n]*[^&<\n]&)[ \t]*$`) })

// scriptBytes is how much of a wrapper script is read.
const scriptBytes = 64 << 10

// backgroundLine returns the last line of a shell script that ends with &, or "".
func (v *evidence) backgroundLine() string {
	if !v.live {
		return ""
	}
	script := v.Program
	if strings.HasSuffix(v.baseName(), "sh") && v.Shebang == "" {
		script = v.path(v.fileArgument())
	} else if !strings.HasSuffix(v.Interpreter, "sh") {
		return ""
	}
	if matches := inBackground().FindAllStringSubmatch(string(process.ReadStart(script, scriptBytes)), -1); matches != nil {
		return matches[len(matches)-1][1]
	}
	return ""
}
