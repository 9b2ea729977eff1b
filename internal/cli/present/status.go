package present

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/schema"
	"mcpscope/internal/text/terminal"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// Status writes all that is not a result: warnings, progress and the wire. All text is made safe.
// It is safe for concurrent use.
type Status struct {
	to       io.Writer
	style    terminal.Style
	terminal bool

	lineOpen atomic.Bool
	// The findings that were written since Forget, and since ForgetAll.
	written, everWritten sync.Map

	mu       sync.Mutex
	progress string // the text on the last line
	drawn    time.Time
	scrub    func(string) string
	held     *held // nil unless Hold is in force
}

func NewStatus(p Printer) *Status { return &Status{to: p.To, style: p.Style, terminal: p.Terminal} }

func (s *Status) Terminal() bool { return s.terminal }

// WrapWriter puts a writer in front of the stream.
func (s *Status) WrapWriter(wrap func(io.Writer) io.Writer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.to = wrap(s.to)
}

// Mask passes all later errors and findings through scrub, since a server's text may repeat a credential.
func (s *Status) Mask(scrub func(string) string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scrub = scrub
}

func (s *Status) masked(text string) string { return terminal.Safe(s.scrubbed(text)) }

func (s *Status) scrubbed(text string) string {
	s.mu.Lock()
	scrub := s.scrub
	s.mu.Unlock()
	if scrub != nil {
		return scrub(text)
	}
	return text
}

const eraseLine = "\r\x1b[K"

func (s *Status) write(text string) {
	if !s.hold(text, true) {
		s.writeNow(text)
	}
}

// writeNow puts safe lines above the progress.
func (s *Status) writeNow(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lineOpen.Swap(false) {
		text = "\n" + text
	}
	text += "\n"
	if s.progress != "" {
		text = eraseLine + text + s.progress
	}
	_, _ = io.WriteString(s.to, text) // there is nowhere to report a failure
}

// LineOpen notes that a result ended without a line feed. Where both streams are read as one, the
// next message then starts on a new line.
func (s *Status) LineOpen() { s.lineOpen.Store(true) }

func (s *Status) Say(format string, args ...any) {
	s.write(terminal.Safe(fmt.Sprintf(format, args...)))
}

// SayAll is Say for a text in pieces.
func (s *Status) SayAll(text Pieces) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lineOpen.Swap(false) {
		_, _ = io.WriteString(s.to, "\n")
	}
	for chunk := range Chunks(text) {
		_, _ = io.WriteString(s.to, terminal.Safe(string(chunk)))
	}
	_, _ = io.WriteString(s.to, "\n")
}

// Exported says what an export found in MCP messages, if anything. toMask says how to have that masked.
func (s *Status) Exported(path string, export *transcript.Export, toMask string) {
	switch {
	case export.Found == 0:
	case export.Mask:
		s.Say("%s: %s", path, export.Summary())
	default:
		s.Warn("%s: %s To mask it, %s", path, export.Summary(), toMask)
	}
}

// Hint writes a faint line on a terminal, and nothing elsewhere.
func (s *Status) Hint(format string, args ...any) {
	if s.terminal {
		s.write(s.style.Dim(terminal.Safe(fmt.Sprintf(format, args...))))
	}
}

func (s *Status) Warn(format string, args ...any) {
	s.write(s.style.Yellow("warning:") + " " + terminal.Safe(fmt.Sprintf(format, args...)))
}

// Error writes an error after a label, with the data and the meaning of a JSON-RPC error.
func (s *Status) Error(label string, err error) {
	s.write(s.style.Red(label+":") + " " + s.masked(errorText(err)))
}

func errorText(err error) string {
	text := err.Error()
	if rpcErr, ok := errors.AsType[*jsonrpc.Error](err); ok {
		if rpcErr.Data.Exists() {
			text += "\ndata: " + jsonrpc.ErrorJSON(rpcErr.Data)
		}
		text = joinNonEmpty("\n", text, mcp.Explain(rpcErr))
	}
	return text
}

// NotRepeated adds to the failure of a tool call that it may have run, if that is so.
func NotRepeated(result mcp.Result, err error) error {
	failure, ok := errors.AsType[*transport.Error](err)
	if !ok || result.Sent == nil || result.Sent.Method != "tools/call" || !failure.MayHaveRun() || failure.Kind == transport.Cancelled {
		return err
	}
	return fmt.Errorf("%w\nThe call may have run, so it was not repeated. To send again, run the command again.", err) //nolint:staticcheck // it ends a text in sentences
}

// Arguments warns of arguments that break a tool's inputSchema.
func (s *Status) Arguments(tool mcp.Item, arguments rawjson.Value, limits limit.Limits) {
	verdict := schema.Validate(tool.Raw.Get("inputSchema"), arguments, limits) // without a schema there are no faults
	if verdict.NotChecked != "" && tool.Raw.Get("inputSchema").IsObject() {
		s.Warn("the arguments were not checked against the inputSchema of %s: %s", tool.Key, verdict.NotChecked)
	}
	if len(verdict.Faults) == 0 {
		return
	}
	var faults strings.Builder
	for _, fault := range verdict.Faults {
		faults.WriteString("\n  " + fault.String())
	}
	if verdict.Omitted > 0 {
		fmt.Fprintf(&faults, "\n  and %d more", verdict.Omitted)
	}
	s.Warn("the arguments do not match the inputSchema of %s, but are sent anyway:%s", tool.Key, faults.String())
}

// Event writes an event as a line of a log.
func (s *Status) Event(e mcp.Event) { s.writeNow(EventLine(e, s.style)) }

// maxEventLine is how much of a notification a log shows. --har and --debug have all of it.
const maxEventLine = 1 << 20

// EventLine returns an event as safe text: its time, source, level and message.
func EventLine(e mcp.Event, style terminal.Style) string {
	level, source, text := e.LineStart(maxEventLine)
	if e.Kind == mcp.Notified && e.Message.Method != "" {
		source, text = e.Message.Method, joinNonEmpty(": ", e.Message.Params.Get("logger").Text(), text)
	}
	return logLine(e.At, level, source, text, style)
}

func logLine(at time.Time, level, source, text string, style terminal.Style) string {
	level = terminal.Line(level)
	switch level {
	case "", "debug", "info", "notice":
	case "warning":
		level = style.Yellow(level)
	default:
		level = style.Red(level)
	}
	return joinNonEmpty(" ", style.Dim(at.Format("15:04:05.000")), style.Cyan(terminal.Line(source)), level, terminal.Safe(text))
}

const (
	// redrawEvery keeps a slow terminal from delaying a server that sends much progress.
	redrawEvery = 30 * time.Millisecond
	barWidth    = 20
)

// Progress shows a call's progress or its task's state on the last line of a terminal, and ignores other events.
func (s *Status) Progress(e mcp.Event) {
	if !s.terminal {
		return
	}
	var text string
	if p, ok := e.Progress(); ok {
		text = p.String()
		if p.Total > 0 {
			done := int(barWidth * max(0, min(1, p.Done/p.Total)))
			text = "[" + strings.Repeat("#", done) + strings.Repeat(".", barWidth-done) + "] " + text
		}
	} else if e.Kind == mcp.TaskChanged {
		text = "task " + e.Task.String()
	} else {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.drawn) >= redrawEvery || e.Kind == mcp.TaskChanged {
		s.draw(text)
	}
}

// Doing shows what a diagnosis is busy with on the last line of a terminal.
func (s *Status) Doing(text string) {
	if !s.terminal {
		return
	}
	text = s.masked(text)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.draw(text + "…")
}

// draw replaces the progress. The caller holds s.mu.
func (s *Status) draw(text string) {
	s.progress, s.drawn = s.style.Dim(terminal.Truncate(terminal.Line(text), max(s.style.Width-1, 0))), time.Now()
	_, _ = io.WriteString(s.to, eraseLine+s.progress)
}

func (s *Status) EndProgress() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.progress != "" {
		_, _ = io.WriteString(s.to, eraseLine)
	}
	s.progress, s.drawn = "", time.Time{}
}
