package tap

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"sync/atomic"
	"time"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/redact"
)

// lingering is how long a silent stdout stays open after the exit, if a child of the server holds it.
const lingering = 200 * time.Millisecond

// Run starts a server and passes its streams, and the signals that this process gets, until it
// exits. The error says why it could not be started.
func (t *Tap) Run(command []string, stdin io.Reader, stdout, stderr io.Writer) (*os.ProcessState, error) {
	t.start(transcript.Stdio, redact.Command(target.Join(command)))
	t.journal.insist(0, t.startLines)
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, passedSignals()...)
	defer signal.Stop(signals)

	// On Linux the server is tied to the life of the thread that starts it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stderr, cmd.SysProcAttr, cmd.WaitDelay = stderr, dieWithUs(), lingering
	toServer, fromServer, err := start(cmd)
	if err != nil {
		t.journal.insist(0, func() {
			t.recordProcessFailure(transport.NotStarted, "the server could not be started: "+err.Error())
		})
		return nil, err
	}
	up, down := &pump{tap: t}, &pump{tap: t, fromServer: true}
	drained, exited := make(chan struct{}), make(chan struct{})
	go func() {
		up.run(toServer, stdin)
		_ = toServer.Close()
	}()
	go func() {
		down.run(stdout, fromServer)
		_ = fromServer.Close()
		close(drained)
		select {
		case <-exited:
		case <-time.After(lingering):
			// The server has closed its stdout and lives on, and the client must see just that.
			if closer, ok := stdout.(io.Closer); ok {
				_ = closer.Close()
			}
		}
	}()
	go func() {
		for {
			select {
			case s := <-signals:
				_ = cmd.Process.Signal(s)
			case <-exited:
				return
			}
		}
	}()
	_ = cmd.Wait() // ProcessState says how it ended
	close(exited)
	down.await(drained, signals)
	t.journal.insist(0, func() { t.recordExit(cmd.ProcessState) })
	return cmd.ProcessState, nil
}

// start makes the pipe for stdout itself, since Wait would close that of StdoutPipe with output unread.
func start(cmd *exec.Cmd) (stdin io.WriteCloser, stdout *os.File, err error) {
	if stdin, err = cmd.StdinPipe(); err != nil {
		return nil, nil, err
	}
	stdout, theirs, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer theirs.Close()
	cmd.Stdout = theirs
	if err := cmd.Start(); err != nil {
		_ = stdout.Close()
		return nil, nil, err
	}
	return stdin, stdout, nil
}

// pump passes one direction on, piece by piece, and gives the journal whole lines.
type pump struct {
	tap        *Tap
	fromServer bool
	turns      atomic.Int64 // odd while it waits for input

	partial []byte
	cut     bool
}

func (p *pump) run(to io.Writer, from io.Reader) {
	buffer := make([]byte, 64<<10)
	defer func() {
		if len(p.partial) > 0 {
			p.emit()
		}
	}()
	for {
		p.turns.Add(1)
		n, err := from.Read(buffer)
		p.turns.Add(1)
		if n > 0 {
			// The journal comes first, or a reply could get there before its request.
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

func (p *pump) split(piece []byte) {
	for len(piece) > 0 {
		text, rest, ended := bytes.Cut(piece, []byte("\n"))
		if !p.cut {
			if p.partial = append(p.partial, text...); int64(len(p.partial)) > p.tap.opts.Limits.MessageBytes {
				p.partial, p.cut = startOf(p.partial), true
			}
		}
		if piece = rest; ended {
			p.emit()
		}
	}
}

func (p *pump) emit() {
	l, cut := transcript.Line{Text: bytes.TrimSuffix(p.partial, []byte("\r")), At: time.Now(), FromServer: p.fromServer}, p.cut
	p.partial, p.cut = nil, false
	// An empty line from the server is recorded, since some clients fail at it.
	if len(l.Text) > 0 || l.FromServer {
		p.tap.journal.offer(cap(l.Text), func() { p.tap.recordLine(l, cut) })
	}
}

// await returns when the pump has ended, or has waited a while for input, or at a signal.
func (p *pump) await(ended <-chan struct{}, signals <-chan os.Signal) {
	for {
		before := p.turns.Load()
		select {
		case <-ended:
			return
		case <-signals:
			return
		case <-time.After(lingering):
		}
		if before%2 == 1 && p.turns.Load() == before {
			return
		}
	}
}
