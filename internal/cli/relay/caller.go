package relay

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"mcpscope/internal/text/terminal"
)

// Caller is the user's process, as the background process sees it. It is safe for concurrent use.
type Caller struct {
	Request
	conn       net.Conn
	frames     *bufio.Reader
	out        *outbox
	streams    atomic.Pointer[[3]streamInfo]
	stdoutErr  atomic.Pointer[fs.PathError]
	wroteOut   atomic.Bool
	interrupts chan os.Signal
	keeps      atomic.Bool   // the interrupts
	gone       chan struct{} // closed when the user's process is

	mu      sync.Mutex
	lastID  int
	waiting map[int]chan notice
}

// Accept reads the request on a new socket.
func Accept(conn net.Conn) (*Caller, error) {
	c := &Caller{conn: conn, frames: bufio.NewReader(conn), interrupts: make(chan os.Signal, 1), gone: make(chan struct{}), waiting: map[int]chan notice{}}
	_ = conn.SetReadDeadline(time.Now().Add(time.Minute))
	if err := receive(c.frames, requestFrame, &c.Request); err != nil {
		return nil, err
	}
	if c.Streams == nil {
		c.Streams = new([3]streamInfo)
	}
	c.streams.Store(c.Streams)
	return c, conn.SetReadDeadline(time.Time{})
}

// Describe answers a request with the status. For RunCommand, that refuses another version.
func (c *Caller) Describe(s Status) { _ = send(c.conn, statusFrame, s) }

// Serve runs the command under a context that Ctrl-C ends, and sends its output and its exit code. run may decline it
// before it has written anything.
func (c *Caller) Serve(ctx context.Context, run func(context.Context) (code int, declined bool)) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c.out = newOutbox(c.conn)
	c.out.add(appendFrame(nil, acceptedFrame, nil))
	go c.readNotices(cancel)
	code, declined := run(ctx)
	c.out.add(jsonFrame(endFrame, ending{Code: code, Declined: declined}))
	c.out.close()
}

func (c *Caller) readNotices(cancel func()) {
	defer close(c.gone)
	defer cancel()
	for {
		var n notice
		if receive(c.frames, noticeFrame, &n) != nil {
			return
		}
		switch {
		case n.ID != 0:
			c.mu.Lock()
			if waiter := c.waiting[n.ID]; waiter != nil {
				waiter <- n
				delete(c.waiting, n.ID)
			}
			c.mu.Unlock()
		case n.Resized != nil:
			c.streams.Store(n.Resized)
		case n.StdoutErrno != 0:
			c.stdoutErr.Store(&fs.PathError{Op: "write", Path: os.Stdout.Name(), Err: syscall.Errno(n.StdoutErrno)})
		case n.Signal == interrupted && c.keeps.Load():
			if len(c.interrupts) == 0 {
				c.interrupts <- os.Interrupt
			}
		default:
			cancel()
		}
	}
}

var errGone = errors.New("the command's own process has ended")

func (c *Caller) ask(q question) (notice, error) {
	answer := make(chan notice, 1)
	c.mu.Lock()
	c.lastID++
	q.ID, c.waiting[c.lastID] = c.lastID, answer
	c.mu.Unlock()
	c.out.add(jsonFrame(questionFrame, q))
	select {
	case n := <-answer:
		switch {
		case n.EOF:
			return n, io.EOF
		case n.Error != "":
			return n, errors.New(n.Error)
		}
		return n, nil
	case <-c.gone:
		return notice{}, errGone
	}
}

// Arguments returns the command line, without the program.
func (c *Caller) Arguments() []string {
	args := make([]string, len(c.Args))
	for i, arg := range c.Args {
		args[i] = string(arg)
	}
	return args
}

// Getenv returns a variable of the user's process. The others never leave it.
func (c *Caller) Getenv(name string) string {
	n, _ := c.ask(question{What: variable, Name: name}) // a process that is gone has none
	return string(n.Data)
}

// Path returns the path by which this process reaches a file that the user's process has named.
func (c *Caller) Path(path string) string {
	number, isStream := map[string]string{"/dev/stdin": "0", "/dev/stdout": "1", "/dev/stderr": "2"}[path]
	for _, folder := range []string{"/dev/fd/", "/proc/self/fd/"} {
		if rest, inside := strings.CutPrefix(path, folder); inside {
			number, isStream = rest, true
		}
	}
	switch {
	case isStream:
		return fmt.Sprintf("/proc/%d/fd/%s", c.PID, number)
	case path == "" || path == "-" || filepath.IsAbs(path):
		return path
	}
	// Join would change the meaning of "link/.." and of a final slash.
	return strings.TrimSuffix(string(c.Dir), string(filepath.Separator)) + string(filepath.Separator) + path
}

// KeepInterrupts has Ctrl-C arrive on the channel from now on, and no longer end the command's context.
func (c *Caller) KeepInterrupts() <-chan os.Signal {
	c.keeps.Store(true)
	_, _ = c.ask(question{What: keepInterrupts}) // a process that is gone sends none
	return c.interrupts
}

// Flush waits until stdout has taken all, and returns its error. It does not wait for a pipe, whose only error is no failure.
func (c *Caller) Flush() error {
	if c.wroteOut.Load() && !c.Streams[1].Pipe {
		_, _ = c.ask(question{What: flushed}) // a process that is gone wants no exit code
	}
	if err := c.stdoutErr.Load(); err != nil {
		return err
	}
	return nil
}

// Stdio returns the streams of the user's process. Each is a terminal.Relayed.
func (c *Caller) Stdio() (in io.Reader, out, errOut io.Writer) {
	return stdin{stream{c, 0}}, stdout{stream{c, 1}}, stderr{stream{c, 2}}
}

type stream struct {
	caller *Caller
	number int
}

func (s stream) Terminal() (terminal.Style, bool) {
	info := s.caller.streams.Load()[s.number]
	return info.Style, info.Terminal
}

func (s stream) MakeRaw() (restore func(), err error) {
	_, err = s.caller.ask(question{What: rawMode})
	return func() { _, _ = s.caller.ask(question{What: normalMode}) }, err
}

type (
	stdin  struct{ stream }
	stdout struct{ stream }
	stderr struct{ stream }
)

// Read reads nothing ahead, so a command that takes no input leaves it for the next one.
func (s stdin) Read(buffer []byte) (int, error) {
	n, err := s.caller.ask(question{What: readStdin, Bytes: min(len(buffer), chunkBytes)})
	return copy(buffer, n.Data), err
}

func (s stdout) Write(text []byte) (int, error) {
	c, room := s.caller, pipeRoom
	if _, isTerminal := s.Terminal(); isTerminal {
		room = terminalRoom
	}
	c.wroteOut.Store(true)
	for written := 0; written < len(text); written += chunkBytes {
		if err := c.stdoutErr.Load(); err != nil {
			return written, err
		}
		if !c.out.addWhenRoom(appendFrame(nil, stdoutFrame, text[written:min(written+chunkBytes, len(text))]), room) {
			return written, errGone
		}
	}
	return len(text), nil
}

// Write never waits. It is called by the goroutines that read from the server, which all commands need.
func (s stderr) Write(text []byte) (int, error) {
	for written := 0; written < len(text); written += chunkBytes {
		s.caller.out.addOrDrop(text[written:min(written+chunkBytes, len(text))])
	}
	return len(text), nil
}
