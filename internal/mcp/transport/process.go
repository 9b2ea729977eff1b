package transport

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"mcpscope/internal/system/process"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/limit"
)

// How long a process has at each step of its shutdown.
const (
	afterStdinEnds = 500 * time.Millisecond
	afterTerminate = time.Second
	afterExit      = 200 * time.Millisecond // for output still in a pipe that a child holds open
)

const (
	stderrTailLines = 20
	stderrLineBytes = 1 << 20
)

// child is a server's process and the group that it leads.
type child struct {
	cmd                   *exec.Cmd
	stdin, stdout, stderr *os.File
	group                 *process.Group
	scrub                 func(string) string

	launch Observation // the part that is known at the start
	seen   observer
	last   atomic.Pointer[Observation] // set when the process is gone

	hurried atomic.Bool
}

func startProcess(opts StdioOptions) (*child, error) {
	cmd := &exec.Cmd{Args: opts.Command, Dir: opts.Dir, Env: opts.Inherited}
	env := process.NewEnvironment(cmd.Environ()).Without("MCPSCOPE_").With(opts.Env)
	cmd.Env = env.Pairs
	p := &child{cmd: cmd, launch: Observation{Command: opts.Command, Dir: opts.Dir, Env: env}}
	p.scrub = func(line string) string { return transcript.MaskOutput(line, opts.Recorder.Secrets()) }
	if failure := p.start(opts); failure != nil {
		failure.Process = &p.launch
		return nil, failure
	}
	return p, nil
}

func (p *child) start(opts StdioOptions) *Error {
	info, err := os.Stat(opts.Dir)
	if opts.Dir != "" && (err != nil || !info.IsDir()) {
		return &Error{Kind: NotStarted, Message: fmt.Sprintf("The working folder %q does not exist.", opts.Dir), Err: err}
	}
	program, failure := findProgram(opts, p.launch.Env.Get("PATH"))
	if failure != nil {
		return failure
	}
	cmd := p.cmd
	cmd.Path, p.launch.Program = program, program

	// With pipes of our own, Wait returns when the process exits, even if a child keeps them open.
	var reads, writes [3]*os.File
	for i := range reads {
		reads[i], writes[i], err = os.Pipe()
		if err != nil {
			break
		}
	}
	p.stdin, p.stdout, p.stderr = writes[0], reads[1], reads[2]
	if err == nil {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = reads[0], writes[1], writes[2]
		p.group, err = process.Start(cmd)
	}
	closeAll(reads[0], writes[1], writes[2])
	if err != nil {
		closeAll(p.stdin, p.stdout, p.stderr)
		e := &Error{Kind: NotStarted, Message: fmt.Sprintf("%s could not be started: %v.", opts.Command[0], err), Err: err}
		if errors.Is(err, fs.ErrNotExist) {
			e.Fix = "The file exists, so check its #! line: the interpreter is missing, or the line ends in CRLF."
		}
		return e
	}
	return nil
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		f.Close()
	}
}

// findProgram searches the PATH that the process will have, which may not be ours.
func findProgram(opts StdioOptions, searched string) (string, *Error) {
	name := opts.Command[0]
	if program := process.Find(name, opts.Dir, searched); program != "" {
		return program, nil
	}
	if filepath.Base(name) != name {
		_, err := os.Stat(process.In(opts.Dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			return "", &Error{Kind: NotStarted, Err: err, Message: fmt.Sprintf("The command %q was not found: there is no such file.", name)}
		}
		return "", &Error{Kind: NotStarted, Err: fs.ErrPermission, Message: fmt.Sprintf("The command %q is not an executable file.", name),
			Fix: "Make it one with chmod +x, or put its interpreter before it, as in: node server.js"}
	}
	// So "mcpscope demo" works before mcpscope is installed.
	self, err := os.Executable()
	if err == nil && strings.TrimSuffix(filepath.Base(self), ".exe") == name {
		return self, nil
	}
	return "", &Error{Kind: NotStarted, Err: exec.ErrNotFound,
		Message: fmt.Sprintf("The command %q was not found. The PATH that was searched:", name), Excerpt: searched,
		Fix: "Install it, or give its full path."}
}

// supervise runs the readers until the process is gone, with its group, and says how it ended.
func (p *child) supervise(readStdout func(), onStderr func(string)) *Error {
	stdoutEnded, stderrEnded := make(chan struct{}), make(chan struct{})
	go func() { defer close(stdoutEnded); readStdout() }()
	go func() { defer close(stderrEnded); p.readStderr(onStderr) }()

	exit := &Exit{Exit: transcript.Exit{Code: -1}, ClosedStdout: true}
	select {
	case <-p.group.Exited():
	case <-stdoutEnded:
	}
	if closedWithin(p.group.Exited(), afterStdinEnds) {
		exit = &Exit{Exit: *transcript.ExitOf(p.cmd.ProcessState)}
		exit.LeftChildren = !closedWithin(stdoutEnded, afterExit)
		closedWithin(stderrEnded, afterExit)
	}
	unread := p.HasUnreadInput() // it cannot be told once stdin is closed
	p.stop()
	closeAll(p.stdout, p.stderr)
	<-stdoutEnded
	<-stderrEnded
	last := p.Observe()
	last.Exit, last.InputUnread = exit, last.InputUnread || unread || !p.seen.gotInput()
	p.last.Store(last)
	how := exit.String()
	e := &Error{Kind: Exited, Process: last, Message: "The server's process " + how + ", and wrote nothing to stderr."}
	e.Excerpt = p.StderrTail()
	if e.Excerpt != "" {
		e.Message = "The server's process " + how + "." + BeforeStderr
	}
	return e
}

// BeforeStderr ends the Message of an Error whose Excerpt is from stderr.
const BeforeStderr = " The end of its stderr:"

// readStderr masks each line before anything keeps it, or cuts it inside a secret.
func (p *child) readStderr(onLine func(string)) {
	for lines := limit.NewLineReader(observedStream{p.stderr, &p.seen, &p.seen.stderr}, stderrLineBytes); ; {
		raw, cut, err := lines.Next()
		if err != nil {
			return
		}
		line := strings.ToValidUTF8(string(raw), "\uFFFD")
		if cut {
			line += "… (cut: the line is longer than " + limit.Bytes(stderrLineBytes) + ")"
		}
		line = p.scrub(line)
		p.seen.addLine(&p.seen.stderr, line)
		if onLine != nil {
			onLine(line)
		}
	}
}

// StderrTail returns the last lines that the process wrote to stderr.
func (p *child) StderrTail() string {
	lines := p.Observe().Stderr.Lines
	var tail []string
	for _, line := range lines[max(0, len(lines)-stderrTailLines):] {
		tail = append(tail, strings.TrimSpace(line))
	}
	return strings.TrimSpace(strings.Join(tail, "\n"))
}

func (p *child) PID() int { return p.cmd.Process.Pid }

// WaitsForTerminal reports whether the process is stopped because it reads the terminal.
func (p *child) WaitsForTerminal() bool { return p.group.WaitsForTerminal() }

// HasUnreadInput reports whether the process is known not to have read all that was written to it.
func (p *child) HasUnreadInput() bool { return process.HasUnread(p.stdin) }

// Hurry leaves out the wait between the end of stdin and SIGTERM, when the process is closed.
func (p *child) Hurry() { p.hurried.Store(true) }

// EndInput closes the process's stdin, and reports whether it exits within the time given.
func (p *child) EndInput(timeout time.Duration) bool {
	p.stdin.Close()
	return closedWithin(p.group.Exited(), timeout)
}

// stop ends the process and its group: it closes stdin, then sends SIGTERM, then SIGKILL.
func (p *child) stop() {
	if p.hurried.Load() {
		p.EndInput(0)
	} else {
		p.EndInput(afterStdinEnds)
	}
	p.Abort(afterTerminate)
}

// Abort ends the process and its group sooner than Close does: it sends SIGTERM now, and SIGKILL after grace.
func (p *child) Abort(grace time.Duration) {
	p.group.Terminate()
	for deadline := time.Now().Add(grace); p.group.Alive() && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
	p.group.Kill()
}

func closedWithin(c <-chan struct{}, d time.Duration) bool {
	select {
	case <-c:
		return true
	case <-time.After(d):
		return false
	}
}
