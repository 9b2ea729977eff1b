package local

import (
	"path/filepath"
	"slices"
	"strings"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/system/process"
	"mcpscope/internal/text/shellwords"
	"mcpscope/internal/text/terminal"
	"mcpscope/internal/transcript"
)

// evidence is what is known of one process, live or from a recording.
type evidence struct {
	transcript.Process // its Stderr and Exit are not used
	command            []string
	entries            []string

	stderr, stray         []string // since the last request that was answered; without colours
	stderrRest, strayRest string   // a line that has not ended
	exit                  *transport.Exit
	replies               int
	inputUnread           bool
	exitedUnasked         bool // our own client recorded the exit, and had not asked for it
	// live says that the process ran here and now, so that files can be looked at and programs asked for their version.
	live bool
}

func observed(seen *transport.Observation, entries []string) *evidence {
	recent := func(o transport.Output) []string { return plain(o.Lines[len(o.Lines)-o.Recent:]) }
	return &evidence{Process: transcript.NewProcess(seen.Command[0], seen.Dir, seen.Env.Pairs), command: seen.Command, entries: entries, live: true,
		stderr: recent(seen.Stderr), stray: recent(seen.Stray), stderrRest: terminal.StripANSI(seen.Stderr.Rest), strayRest: seen.Stray.Rest,
		exit: seen.Exit, replies: seen.Replies, inputUnread: seen.InputUnread}
}

// recorded reads the entries of one process, oldest first. failed may be nil.
func recorded(entries []*transcript.Entry, failed *transcript.Entry) *evidence {
	v := &evidence{}
	v.command, _ = shellwords.Split(entries[0].Request.URL)
	if p, id, found := transcript.ProcessOf(entries); found {
		v.Process, v.entries, v.stderr = p, []string{id}, plain(p.Stderr)
		if p.Exit != nil {
			v.exit = &transport.Exit{Exit: *p.Exit}
		}
	} else if failed != nil {
		v.entries, v.stderr = []string{failed.ID}, plain(stderrDuring(failed, entries))
		if info, found := failed.ExitInfo(); found {
			v.Dir, v.exit, v.exitedUnasked = info.Dir, &transport.Exit{Exit: info.Exit}, true
		}
	}
	for _, e := range entries {
		if e.Outcome == transcript.Stray {
			v.stray = append(v.stray, terminal.StripANSI(string(transcript.KeepStart(e.Request.Body))))
		} else if !e.FromServer && e.Reply() != nil {
			v.replies++
		}
	}
	if len(v.command) == 0 {
		v.command = []string{entries[0].Request.URL}
	}
	return v
}

// stderrDuring returns the lines of a request's entry, and of those that began before it had ended.
func stderrDuring(request *transcript.Entry, entries []*transcript.Entry) (lines []string) {
	ended := request.Started.Add(request.Timings.Total())
	for _, e := range entries {
		if e.ID == request.ID || e.Started.After(request.Started) && e.Started.Before(ended) {
			for _, line := range e.Stderr {
				lines = append(lines, line.Text)
			}
		}
	}
	return lines[max(0, len(lines)-transcript.MaxStderrLines):]
}

func plain(lines []string) []string {
	lines = slices.Clone(lines)
	for i, line := range lines {
		lines[i] = strings.TrimRight(terminal.StripANSI(line), "\r")
	}
	return lines
}

// programName returns a command without its folder, its extension and its letter case.
func programName(command string) string {
	name := strings.ToLower(command[strings.LastIndexAny(command, `/\`)+1:])
	for _, extension := range []string{".exe", ".cmd", ".bat"} {
		name = strings.TrimSuffix(name, extension)
	}
	return name
}

func (v *evidence) searched() string { return strings.Join(v.Path, string(filepath.ListSeparator)) }

// path returns the absolute path that a name has for the process.
func (v *evidence) path(name string) string { return process.In(v.Dir, name) }

// shownLines is how many lines of output a finding quotes.
const shownLines = 12

func lastLines(lines []string) string {
	lines = slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return strings.TrimSpace(line) == "" })
	return strings.Join(lines[max(0, len(lines)-shownLines):], "\n")
}

// lastWords returns the end of stderr, or else of what the process printed to stdout.
func (v *evidence) lastWords() string {
	if text := lastLines(append(slices.Clip(v.stderr), v.stderrRest)); text != "" {
		return text
	}
	return lastLines(append(slices.Clip(v.stray), transcript.Excerpt([]byte(v.strayRest))))
}
