package tap

import (
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"sync/atomic"
	"time"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/system/process"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/limit"
)

// exitGrace is how long a silent stdout stays open after the exit, if a child of the server holds it.
const exitGrace = 200 * time.Millisecond

// stderrGrace is how long the end waits for stderr, which a child may hold, or the client may not read.
const stderrGrace = 500 * time.Millisecond

// Run starts a server and passes its streams, and the signals that this process gets, until it
// exits. The error says why it could not be started.
func (t *Tap) Run(server target.Target, stdin io.Reader, stdout, stderr io.Writer) (*os.ProcessState, error) {
	t.start(transcript.Stdio, server.Endpoint())
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, passedSignals()...)
	defer signal.Stop(signals)

	cmd := exec.Command(server.Command[0], server.Command[1:]...)
	cmd.Dir = server.Dir
	cmd.Env = cmd.Environ()
	for name, value := range server.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	t.queue.push(0, func() {
		// A client gives its secrets to the server as variables, and the server may print them.
		t.recorder.Secrets().AddEnvironment(cmd.Env)
		t.process = transcript.NewProcess(server.Command[0], server.Dir, cmd.Env)
		t.recordProcess(time.Time{})
	})
	group, pipes, err := start(cmd)
	if err != nil {
		t.queue.push(0, func() {
			t.recordProcessFailure(transport.NotStarted, "the server could not be started: "+err.Error())
		})
		return nil, err
	}
	up, down := &copier{tap: t}, &copier{tap: t, fromServer: true}
	defer pipes.stderr.Close()
	var inputEnded atomic.Bool
	drained, logged, exited := make(chan struct{}), make(chan struct{}), group.Exited()
	go func() {
		up.run(pipes.stdin, stdin)
		inputEnded.Store(true)
		_ = pipes.stdin.Close()
	}()
	go func() {
		defer close(logged)
		t.passStderr(stderr, pipes.stderr)
	}()
	go func() {
		down.run(stdout, pipes.stdout)
		_ = pipes.stdout.Close()
		close(drained)
		select {
		case <-exited:
		case <-time.After(exitGrace):
			// The server has closed its stdout but still runs, and the client must see the same.
			if closer, ok := stdout.(io.Closer); ok {
				_ = closer.Close()
			}
		}
	}()
	go func() {
		for {
			select {
			case s := <-signals:
				group.Signal(s)
			case <-exited:
				return
			}
		}
	}()
	<-exited
	endedFirst := inputEnded.Load()
	down.wait(drained, signals)
	select {
	case <-logged:
	case <-time.After(stderrGrace):
		if cmd.ProcessState.Exited() {
			handOver(pipes.stderr, stderr)
		}
	}
	if cmd.ProcessState.Exited() {
		group.Release()
	} else {
		group.Kill()
	}
	t.queue.push(0, func() {
		t.process.InputEnded = endedFirst
		t.recordExit(cmd.ProcessState)
	})
	return cmd.ProcessState, nil
}

// serverPipes are our ends of a server's streams.
type serverPipes struct {
	stdin          io.WriteCloser
	stdout, stderr *os.File
}

// start makes the pipes for output itself, since Wait would close those of StdoutPipe with output unread.
func start(cmd *exec.Cmd) (group *process.Group, pipes serverPipes, err error) {
	pipes.stdin, err = cmd.StdinPipe()
	var theirStdout, theirStderr *os.File
	if err == nil {
		pipes.stdout, theirStdout, err = os.Pipe()
	}
	if err == nil {
		pipes.stderr, theirStderr, err = os.Pipe()
	}
	if err == nil {
		cmd.Stdout, cmd.Stderr = theirStdout, theirStderr
		group, err = process.StartAttached(cmd)
	}
	_, _ = theirStdout.Close(), theirStderr.Close()
	if err != nil {
		_, _ = pipes.stdout.Close(), pipes.stderr.Close()
	}
	return group, pipes, err
}

// copier forwards one direction, piece by piece, and gives the queue whole lines.
type copier struct {
	tap        *Tap
	fromServer bool
	progress   atomic.Int64 // odd while it waits for input

	partial limit.Buffer
	cut     bool
}

func (p *copier) run(to io.Writer, from io.Reader) {
	buffer := make([]byte, 64<<10)
	defer func() {
		if p.partial.Len() > 0 {
			p.emit()
		}
	}()
	for {
		p.progress.Add(1)
		n, err := from.Read(buffer)
		p.progress.Add(1)
		if n > 0 {
			// The queue comes first, or a reply could get there before its request.
			p.split(buffer[:n])
			if _, err := to.Write(buffer[:n]); err != nil {
				return
			}
		}
		if err != nil {
			return
		}
	}
}

func (p *copier) split(piece []byte) {
	for len(piece) > 0 {
		text, rest, ended := bytes.Cut(piece, []byte("\n"))
		if !p.cut {
			p.partial.Add(text)
			if p.partial.Len() > p.tap.opts.Limits.MessageBytes {
				p.partial.Add(p.partial.TakeStart(limit.KeptStart))
				p.cut = true
			}
		}
		piece = rest
		if ended {
			p.emit()
		}
	}
}

func (p *copier) emit() {
	l, cut := transcript.Line{Text: bytes.TrimSuffix(p.partial.Take(), []byte("\r")), At: time.Now(), FromServer: p.fromServer}, p.cut
	p.cut = false
	p.tap.queue.tryPush(cap(l.Text), func() { p.tap.recordLine(l, cut) })
}

// wait returns when the copier has ended, or has waited a while for input, or at a signal.
func (p *copier) wait(ended <-chan struct{}, signals <-chan os.Signal) {
	for {
		before := p.progress.Load()
		select {
		case <-ended:
			return
		case <-signals:
			return
		case <-time.After(exitGrace):
		}
		if before%2 == 1 && p.progress.Load() == before {
			return
		}
	}
}

// The methods below run on the goroutine that records.

// recordLine takes a line, which with cut is the start of one that is past the limit.
func (t *Tap) recordLine(l transcript.Line, cut bool) {
	ctx := context.Background()
	if !l.FromServer {
		t.recordStderr(l.At)
	}
	if cut {
		t.lines.Single(ctx, l, transcript.End{Failure: t.oversize()})
		return
	}
	recorded, tooDeep := t.lines.Record(ctx, l)
	if tooDeep != nil {
		t.lines.Single(ctx, l, transcript.End{Failure: gap("this message was forwarded, but not read: " + tooDeep.Error())})
	}
	for i, r := range recorded.Answered {
		if r != nil && transcript.IsHandshake(r.Message.Method) {
			t.readHandshake(recorded.Messages[i])
			t.lines.Revision = t.revision
			t.recorder.SetRevision(t.revision)
		}
	}
}

// recordProcessFailure adds an entry that says what happened to the process.
func (t *Tap) recordProcessFailure(kind transport.Kind, message string) {
	t.lines.Single(context.Background(), transcript.Line{}, transcript.End{Failure: &transcript.Failure{Kind: string(kind), Message: message}})
}

func (t *Tap) recordExit(server *os.ProcessState) {
	exited := &transcript.Failure{Kind: string(transport.Exited), Message: "the server ended (" + server.String() + ")"}
	t.process.Exit = transcript.ExitOf(server)
	t.recordProcess(time.Now())
	if partial := t.stderr.unended(); partial != "" {
		t.lines.AddStderr(time.Now(), transcript.MaskOutput(partial, t.recorder.Secrets()), 0)
		t.lines.FlushStderr()
	}
	t.lines.Client.FinishAll(exited)
	t.lines.Server.FinishAll(exited)
	// Clients end their servers with signals, so only an exit code shows a fault. If no message has passed, this
	// entry is the only one that can hold what the server has said.
	if server.ExitCode() > 0 || !t.processRecorded && len(t.process.Stderr) > 0 {
		t.recordProcessFailure(transport.Exited, exited.Message)
	}
}
