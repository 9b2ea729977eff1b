package relay

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"mcpscope/internal/system/buildinfo"
	"mcpscope/internal/text/terminal"
)

const (
	// answerTimeout is how long the background process has for its first frame, which needs no work.
	answerTimeout = 5 * time.Second
	// ExitTimeout is longer than it takes to cancel a request and end a server's process.
	ExitTimeout  = 4 * time.Second
	quickCommand = 25 * time.Millisecond
	// closeTimeout also allows for writing the rest of the recording.
	closeTimeout = 30 * time.Second
)

// ErrDeclined says that the background process did not run the command, since it is not for that connection.
var ErrDeclined = errors.New("the command is not one for this connection")

// VersionError says that the background process did not run the command, since it is of another version.
type VersionError struct{ Status }

func (e *VersionError) Error() string {
	return fmt.Sprintf("the connection %q is held by mcpscope %s (process %d), and this is %s.\n"+
		"Use that version to keep the server's state. Or open it again with this one, after: mcpscope connection close %[1]s",
		e.Name, e.Version, e.PID, buildinfo.String())
}

// BrokenError says that the background process stopped answering, perhaps in the middle of a command.
type BrokenError struct {
	Name   string
	PID    int  // 0 if it is not known
	Silent bool // it still runs
}

func (e *BrokenError) Error() string {
	process := "The background process"
	if e.PID != 0 {
		process += fmt.Sprint(" ", e.PID)
	}
	if e.Silent {
		return fmt.Sprintf("%s of the connection %q does not answer. It may be suspended: continue it, or end it with kill -9.", process, e.Name)
	}
	return fmt.Sprintf("%s of the connection %q has ended, and the server's state is gone. A call that was sent may have run.", process, e.Name)
}

func broken(name string, pid int, cause error) error {
	return &BrokenError{Name: name, PID: pid, Silent: errors.Is(cause, os.ErrDeadlineExceeded)}
}

// Ask sends any action but RunCommand. After Close it returns when the background process has ended.
func (f Folder) Ask(name string, action Action) (status Status, err error) {
	conn, err := f.Dial(name)
	if err != nil {
		return status, err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(answerTimeout))
	err = send(conn, requestFrame, Request{Action: action, Version: buildinfo.String()})
	if err == nil {
		err = receive(conn, statusFrame, &status)
	}
	if err == nil && action == Close {
		_ = conn.SetDeadline(time.Now().Add(closeTimeout))
		_, err = io.Copy(io.Discard, conn)
	}
	if err != nil {
		return status, broken(name, peerPID(conn), err)
	}
	return status, nil
}

// Run runs a command in a connection's background process, with this process's streams, and returns its exit code.
// Only after a *BrokenError may some of it have run.
func (f Folder) Run(name string, args []string) (code int, err error) {
	conn, err := f.Dial(name)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	dir, err := syscall.Getwd()
	if err != nil {
		dir = filepath.Join(string(f), "(a deleted folder)") // so that no relative path is found
	}
	r := Request{Action: RunCommand, Version: buildinfo.String(), Dir: []byte(dir), PID: os.Getpid(), Streams: describeStreams()}
	for _, arg := range args {
		r.Args = append(r.Args, []byte(arg))
	}
	_ = conn.SetDeadline(time.Now().Add(answerTimeout))
	if err := send(conn, requestFrame, r); err != nil {
		return 0, broken(name, peerPID(conn), err)
	}
	c := &command{name: name, conn: conn, late: make(chan struct{})}
	c.catchSignals = sync.OnceFunc(c.notify)
	// Catching signals costs more than a quick command. Until then Ctrl-C ends this process, which cancels the command too.
	defer time.AfterFunc(quickCommand, c.catchSignals).Stop()
	defer c.leaveRawMode()
	ended := make(chan struct{})
	var end ending
	var endErr error
	go func() {
		defer close(ended)
		end, endErr = c.follow()
	}()
	select {
	case <-ended:
	case <-c.late:
		return exitInterrupted, nil
	}
	if end.Declined {
		return 0, ErrDeclined
	}
	return end.Code, endErr
}

// exitInterrupted is how a shell reports Ctrl-C.
const exitInterrupted = 130

func describeStreams() *[3]streamInfo {
	var all [3]streamInfo
	for i, file := range []*os.File{os.Stdin, os.Stdout, os.Stderr} {
		info, err := file.Stat()
		all[i] = streamInfo{Pipe: err == nil && info.Mode()&fs.ModeNamedPipe != 0, Terminal: terminal.IsTerminal(file), Style: terminal.Detect(file, false)}
	}
	return &all
}

// command is the user's end of a running command.
type command struct {
	name            string
	conn            *net.UnixConn
	catchSignals    func()
	late            chan struct{} // closed if the command has not ended in time after a signal
	keepsInterrupts atomic.Bool
	stdoutFailed    bool

	mu      sync.Mutex
	restore func() // nil unless the terminal is in raw mode
}

// notify passes on signals for as long as this process lasts, which ends with the command.
func (c *command) notify() {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, slices.Concat(EndingSignals(), resizeSignals)...)
	giveUpSoon := sync.OnceFunc(func() { time.AfterFunc(ExitTimeout, func() { close(c.late) }) })
	go func() {
		for s := range signals {
			n := notice{Signal: terminated}
			switch {
			case slices.Contains(resizeSignals, s):
				n = notice{Resized: describeStreams()}
			case s == os.Interrupt:
				n.Signal = interrupted
			}
			if n.Signal == terminated || n.Signal == interrupted && !c.keepsInterrupts.Load() {
				giveUpSoon()
			}
			c.tell(n)
		}
	}()
}

// EndingSignals returns those that end a command. nohup is honoured.
func EndingSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}

// tell ignores a failure, since the next read has it too.
func (c *command) tell(n notice) { _ = send(c.conn, noticeFrame, n) }

// follow does what the background process says, until the command has ended.
func (c *command) follow() (end ending, err error) {
	for frames := bufio.NewReaderSize(c.conn, 32<<10); ; {
		k, content, err := readFrame(frames)
		if err != nil {
			return end, broken(c.name, peerPID(c.conn), err)
		}
		switch k {
		case acceptedFrame:
			_ = c.conn.SetDeadline(time.Time{})
		case statusFrame:
			other := &VersionError{Status{Name: c.name}}
			_ = json.Unmarshal(content, &other.Status) // a field that cannot be read is left out of the message
			return end, other
		case stdoutFrame:
			c.writeStdout(content)
		case stderrFrame:
			_, _ = os.Stderr.Write(content) // there is nowhere to report a failure
		case questionFrame:
			var q question
			_ = json.Unmarshal(content, &q) // it is from this very program
			c.answer(q)
		case endFrame:
			return end, json.Unmarshal(content, &end)
		}
	}
}

func (c *command) writeStdout(content []byte) {
	if c.stdoutFailed {
		return
	}
	if _, err := os.Stdout.Write(content); err != nil {
		errno := syscall.EIO
		errors.As(err, &errno)
		c.stdoutFailed = true
		c.tell(notice{StdoutErrno: uintptr(errno)})
	}
}

func (c *command) answer(q question) {
	n := notice{ID: q.ID}
	switch q.What {
	case readStdin:
		// The read may never end. It goes with this process, so it takes nothing that is meant for the shell.
		go func() {
			n.Data = make([]byte, q.Bytes)
			count, err := os.Stdin.Read(n.Data)
			n.Data, n.EOF = n.Data[:count], errors.Is(err, io.EOF)
			if err != nil {
				n.Error = err.Error()
			}
			c.tell(n)
		}()
		return
	case rawMode:
		c.catchSignals()
		if err := c.enterRawMode(); err != nil {
			n.Error = err.Error()
		}
	case normalMode:
		c.leaveRawMode()
	case variable:
		n.Data = []byte(os.Getenv(q.Name))
	case keepInterrupts:
		c.keepsInterrupts.Store(true)
		c.catchSignals()
	}
	c.tell(n)
}

func (c *command) enterRawMode() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	restore, err := terminal.MakeRaw(os.Stdin)
	if err == nil && c.restore == nil {
		c.restore = restore
	}
	return err
}

func (c *command) leaveRawMode() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.restore != nil {
		c.restore()
		c.restore = nil
	}
}
