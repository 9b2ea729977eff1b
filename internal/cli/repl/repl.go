// Package repl is the interactive shell. It reads commands from a terminal or a pipe, and holds at
// most one connection.
package repl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"mcpscope/internal/cli/lineedit"
	"mcpscope/internal/cli/present"
	"mcpscope/internal/config/serverlist"
	"mcpscope/internal/connect"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/text/terminal"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/transcript/spool"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// DefaultTimeout is short, since a person is waiting.
const DefaultTimeout = 10 * time.Second

// Destination is a server as it was typed. It has one of URL, Command, Server and Connection.
type Destination struct {
	URL, Command, Server string
	Connection           string
	Headers              []string // as "Name: value"
	Bearer               string
}

// Options are what the shell needs from the program around it.
type Options struct {
	In     io.Reader
	Out    present.Printer
	Status *present.Status
	// Interrupts delivers Ctrl-C. At a terminal it cancels the running command, and else ends the shell.
	Interrupts <-chan os.Signal

	Start    *Destination // connected to first, if not nil
	Live     bool         // print notifications at once
	JSON     bool         // print nothing but JSON, and results as the server sent them
	Timeout  time.Duration
	LogLevel string
	Answers  map[string]rawjson.Value
	Limits   limit.Limits
	HAR      string // saved when the shell ends, if not ""
	// MaskMessages masks the secrets inside MCP messages in every HAR.
	MaskMessages bool
	// Secrets are those of all connections so far. The shell adds those that are typed.
	Secrets *redact.Secrets

	// HistoryFile returns where the history is kept, once its folder exists.
	HistoryFile func() (string, error)
	Servers     func() (*serverlist.List, error)
	// Resolve applies the server list, the settings and the flags to a destination.
	Resolve func(Destination) (connect.Profile, error)
	// Prepare returns a connection that is recorded in sink.
	Prepare func(p connect.Profile, sink transcript.Sink) (*connect.Connection, error)
	// Explain adds the next step to an error of a connection.
	Explain func(ctx context.Context, conn *connect.Connection, err error) error
	// Report writes a failure. line counts the input's lines from 1, and is 0 at a terminal.
	Report func(line int, err error)
	// Path returns the path by which a file that the user names is reached.
	Path func(string) string
	// Getenv returns a variable of the user's process.
	Getenv func(string) string
	// Check runs the conformance check on a connection of its own, and writes the report. args are its flags.
	Check func(ctx context.Context, p connect.Profile, sink transcript.Sink, args []string) error
}

type shell struct {
	Options
	editor  *lineedit.Editor // nil unless a person is typing
	history *history
	log     eventLog
	record  *spool.Spool // the session's transcript
	running atomic.Bool  // a command is running

	client      *mcp.Client         // nil while there is no connection
	conn        *connect.Connection // the latest, which may be closed
	lost        atomic.Pointer[transport.Error]
	destination *Destination // the latest, which outlives its connection
	profile     connect.Profile
	label       atomic.Value // a string: the server's name, for the prompt

	name string
	env  map[string]string

	line   int   // of piped input
	failed error // the first failure of such a line
}

// FailedLine is Run's error if a line of piped input has failed. That failure has been reported.
type FailedLine struct{ Err error }

func (e *FailedLine) Error() string { return "a line has failed" }

// errQuit ends the shell.
var errQuit = errors.New("quit")

// Run runs commands until quit, the end of the input, or the end of ctx. A command's failure is
// reported and the shell continues, unless it is that of a script's first connection.
func Run(ctx context.Context, options Options) error {
	s := &shell{Options: options, env: map[string]string{}, record: spool.New(options.Limits)}
	defer s.record.Close()
	s.Timeout, s.Answers = cmp.Or(s.Timeout, DefaultTimeout), map[string]rawjson.Value{}
	maps.Copy(s.Answers, options.Answers)
	s.label.Store("")
	s.history = loadHistory(s.HistoryFile, s.Secrets, s.Status)
	err := s.loop(ctx, s.input())
	s.disconnect()
	if s.HAR != "" {
		err = errors.Join(err, s.writeHAR(s.HAR, s.MaskMessages))
	}
	if err == nil && s.failed != nil {
		return &FailedLine{s.failed}
	}
	return err
}

func (s *shell) loop(ctx context.Context, readLine func(context.Context) (string, error)) error {
	if s.Start != nil {
		err := s.interruptible(ctx, func(ctx context.Context) error { return s.connectTo(ctx, *s.Start) })
		if err != nil && s.editor == nil {
			return err
		}
		s.report(err)
	}
	if s.editor != nil && s.client != nil {
		s.Status.Hint("Try tools, then call NAME. Tab completes, and help lists the commands.")
	} else if s.editor != nil {
		s.Status.Hint("Start with connect CMD ARGS or connect-http URL, or try: connect mcpscope demo\nTab completes, and help lists the commands.")
	}
	for {
		s.Status.Release()
		line, err := readLine(ctx)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, lineedit.ErrInterrupted):
			if line == "" {
				s.Status.Hint("To leave, type quit or press Ctrl-D.")
			}
			continue
		case err != nil:
			return err
		}
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		s.history.add(line)
		err = s.interruptible(ctx, func(ctx context.Context) error { return s.execute(ctx, line) })
		// A connection that the line made knows more of its secrets.
		s.history.save()
		switch {
		case errors.Is(err, errQuit):
			return nil
		case present.IsClosedPipe(err), s.editor == nil && transport.KindOf(err) == transport.Cancelled:
			return err
		}
		s.report(err)
	}
}

// interruptible runs a command under a context that Ctrl-C ends.
func (s *shell) interruptible(ctx context.Context, run func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	watched := make(chan struct{})
	if s.editor != nil && len(s.Interrupts) > 0 {
		<-s.Interrupts // it came too late for the last command
	}
	go func() {
		defer close(watched)
		select {
		case <-s.Interrupts:
			if s.editor != nil {
				s.Status.Say("") // ends the line on which the terminal echoed ^C
			}
			cancel()
		case <-ctx.Done():
		}
	}()
	s.Status.Forget()
	if s.JSON {
		s.Status.Hold()
	}
	s.running.Store(true)
	err := run(ctx)
	if s.conn != nil {
		// These are of the handshake, of a list that was read for a call, or of what came between two commands.
		s.Status.NewFindings(s.conn.Findings())
		err = s.Explain(ctx, s.conn, err)
	}
	s.running.Store(false)
	if err == nil && ctx.Err() != nil && s.editor == nil {
		err = transport.Interrupted(ctx)
	}
	cancel()
	<-watched
	return err
}

func (s *shell) execute(ctx context.Context, line string) error {
	name, rest := cutWord(line)
	c, err := findCommand(name)
	if err != nil {
		return err
	}
	if rest == "" && c.needsArguments() || rest != "" && c.usage == "" {
		return c.misuse()
	}
	if c.connected {
		if err := s.requireConnection(); err != nil {
			return err
		}
	}
	err = c.run(s, ctx, rest)
	if errors.Is(err, errUsage) {
		return c.misuse()
	}
	return err
}

// report prints a command's error, and the loss of the connection if that has not been printed yet.
func (s *shell) report(err error) {
	failure, _ := errors.AsType[*transport.Error](err)
	if failure != nil && failure.Slow {
		reworded := *failure
		reworded.Fix, err = "If it is just slow, allow more with set-timeout SECONDS.", &reworded
	}
	if err != nil {
		s.fail(err)
	}
	if lost := s.lost.Load(); lost != nil && s.client != nil {
		if failure == nil || failure.Message != lost.Message {
			s.fail(lost)
		}
		s.disconnect()
	}
}

func (s *shell) fail(err error) {
	s.Report(s.line, err)
	if s.line > 0 && s.failed == nil {
		s.failed = err
	}
}

func (s *shell) prompt() string {
	style, label := s.Out.Style, cmp.Or(s.label.Load().(string), "mcpscope")
	prompt := style.Bold(terminal.Truncate(terminal.Line(label), 30))
	if waiting := s.log.waiting(); waiting > 0 {
		prompt += style.Yellow(fmt.Sprintf(" [%d]", waiting))
	}
	return prompt + "> "
}

// say writes a command's answer. With JSON it is only a hint, for a person.
func (s *shell) say(format string, args ...any) error {
	if s.JSON {
		s.Status.Hint(format, args...)
		return nil
	}
	_, err := fmt.Fprintln(s.Out.To, terminal.Safe(fmt.Sprintf(format, args...)))
	return err
}

// cutWord splits off the first word, which may be in quotes.
func cutWord(text string) (word, rest string) {
	if text != "" && (text[0] == '"' || text[0] == '\'') {
		if word, rest, closed := strings.Cut(text[1:], text[:1]); closed {
			return word, strings.TrimSpace(rest)
		}
	}
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}

// unquote removes one pair of quotes that enclose all of text.
func unquote(text string) string {
	if len(text) >= 2 && (text[0] == '"' || text[0] == '\'') && strings.IndexByte(text[1:], text[0]) == len(text)-2 {
		return text[1 : len(text)-1]
	}
	return text
}
