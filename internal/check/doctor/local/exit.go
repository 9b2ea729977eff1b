package local

import (
	"context"
	"slices"
	"strings"

	"mcpscope/internal/finding"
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
	// What a process prints before a clean end is a cause only if it calls it an error, or if it has not served at all.
	for _, lines := range [][]string{v.stderr, v.stray} {
		if f, found := v.explainOutput(ctx, lines); found && (!clean || v.replies == 0 || f.Code == crashed.Code) {
			return f
		}
	}
	if f, found := v.explainBareInterpreter(); found {
		return f
	}
	f := exited.Finding(v.entries, "It %s.", v.exit)
	switch {
	case v.exit.Signal == "killed" || v.exit.Code == 137:
		f.Fix = "It was killed from outside. A guess: it ran out of memory, or on macOS its code signature is invalid."
	case clean && v.exit.LeftChildren:
		f = StdinClosed.Finding(v.entries, "The command %s, and left a process running in the background.", v.exit)
	case clean && v.replies == 0 && v.inputUnread:
		f = v.explainUnreadExit()
	case clean && v.replies > 0:
		f.Title, f.Fix = "The process ends by itself after it has answered.", "Keep reading stdin until it ends. One process serves all of a client's requests."
	}
	if f.Excerpt = v.lastWords(); f.Excerpt == "" {
		f.Detail += " It wrote nothing to stderr."
	}
	return f
}

// explainUnreadExit tells a server that is given no stdin from a program that starts no server.
func (v *evidence) explainUnreadExit() finding.Finding {
	const said = "It exited with code 0, and never read the request that was waiting on its stdin."
	line := strings.Join(v.command, " ")
	redirects := strings.Contains(line, "/dev/null") && strings.Contains(line, "<") || strings.Contains(line, "<&-") || strings.Contains(line, " | ")
	if redirects || programName(v.command[0]) == "ssh" && slices.Contains(v.command, "-n") {
		return StdinClosed.Finding(v.entries, "%s Its command line gives the server another stdin.", said)
	}
	return neverServes.Finding(v.entries, said)
}
