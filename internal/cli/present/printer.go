// Package present writes what a server offers and returns, for the shell commands and the REPL.
// Results go to one stream, and all else to another.
package present

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"mcpscope/internal/text/terminal"
	"mcpscope/internal/wire/rawjson"
)

// Printer writes results. It is not for concurrent use.
type Printer struct {
	To    io.Writer
	Style terminal.Style
	// Terminal makes a server's text safe and ends it with a line feed. Otherwise it is written exactly as it is.
	Terminal bool
}

// NewPrinter returns the Printer that suits a stream.
func NewPrinter(to io.Writer, noColor bool) Printer {
	return Printer{To: to, Style: terminal.Detect(to, noColor), Terminal: terminal.IsTerminal(to)}
}

// Text writes a server's text.
func (p Printer) Text(text []byte) error {
	_, _, err := p.Stream(Whole(text))
	return err
}

// Stream is Text for a text in pieces. It reports whether there was any, and whether it has left a line open.
func (p Printer) Stream(text Pieces) (written, lineOpen bool, err error) {
	for chunk := range Chunks(text) {
		written, lineOpen = true, chunk[len(chunk)-1] != '\n'
		if p.Terminal {
			err = p.write(terminal.Safe(string(chunk)))
		} else {
			_, err = p.To.Write(chunk)
		}
		if err != nil {
			return true, false, err
		}
	}
	if p.Terminal && lineOpen {
		return true, false, p.write("\n")
	}
	return written, lineOpen, nil
}

// JSON writes a value and a line feed: laid out for a terminal, and else as it is.
func (p Printer) JSON(v rawjson.Value) error {
	if p.Terminal {
		_, _, err := p.Stream(v.Layout())
		return err
	}
	if err := p.Text(v); err != nil {
		return err
	}
	return p.write("\n")
}

// Value is JSON for a value of our own.
func (p Printer) Value(v any) error {
	text, err := rawjson.Marshal(v)
	if err != nil {
		return err
	}
	return p.JSON(text)
}

// Table writes a table that fits the stream.
func (p Printer) Table(t terminal.Table) error { return t.Write(p.To, p.Style) }

func (p Printer) write(text string) error {
	_, err := io.WriteString(p.To, text)
	return err
}

// page is text that is being laid out for a Printer.
type page struct {
	strings.Builder
	style terminal.Style
}

func (g *page) line(text string) { g.WriteString(text + "\n") }

func (g *page) heading(text string) { g.line("\n" + g.style.Bold(text)) }

// widthLeft returns the width that is left after an indent, or 0 for no limit.
func (g *page) widthLeft(indent string) int {
	if g.style.Width == 0 {
		return 0
	}
	return max(g.style.Width-len(indent), 10)
}

// paragraph adds a server's text, made safe and wrapped.
func (g *page) paragraph(indent, text string) {
	text = strings.TrimSpace(text)
	if text == "" {
		return
	}
	for _, line := range terminal.Wrap(terminal.Safe(text), g.widthLeft(indent)) {
		g.line(strings.TrimRight(indent+line, " "))
	}
}

func (g *page) table(indent string, t terminal.Table) {
	var rows strings.Builder
	_ = t.Write(&rows, terminal.Style{Color: g.style.Color, Width: g.widthLeft(indent)}) // a Builder cannot fail
	for row := range strings.Lines(rows.String()) {
		g.WriteString(indent + row)
	}
}

// Windows' numbers for a write to a pipe that nobody reads any more.
const (
	windowsBrokenPipe = syscall.Errno(109)
	windowsNoData     = syscall.Errno(232)
)

// IsClosedPipe reports whether the reader of stdout has closed it, as head does.
func IsClosedPipe(err error) bool {
	failed, ok := errors.AsType[*fs.PathError](err)
	return ok && failed.Path == os.Stdout.Name() &&
		(errors.Is(failed, syscall.EPIPE) || errors.Is(failed, windowsBrokenPipe) || errors.Is(failed, windowsNoData))
}
