// Package lineedit reads lines from a terminal, with editing, history and completion.
//
// It is ours because of the 14 cases in TestKeysEditTheLine, chzyer/readline 1.5.1 fails 5 and
// peterh/liner 1.2.3 fails 3. Neither knows bracketed paste, so pasted JSON is sent at its first line
// end. readline cannot complete by replacing what was typed, and liner cannot print above the line.
package lineedit

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"mcpscope/internal/text/terminal"
)

// ErrInterrupted is ReadLine's error for Ctrl-C.
var ErrInterrupted = errors.New("interrupted")

// Editor edits one line at a time. Set its fields before the first ReadLine.
type Editor struct {
	// Prompt returns one line of text, which may have colours. It is called at each redraw.
	Prompt func() string
	// Complete returns the texts that could replace before[start:], where before is all left of the cursor.
	Complete func(before string) (start int, candidates []string)
	// Unfinished reports whether a pasted line goes on after its line end.
	Unfinished func(line string) bool
	// History is what the arrow keys go through, oldest first. It may be changed between lines.
	History []string

	keyboard *bufio.Reader
	screen   io.Writer
	rawMode  func() (restore func(), err error)
	width    func() int
	pasting  bool
	afterCR  bool

	mu        sync.Mutex
	editing   bool
	line      line
	cursorRow int // how far below the prompt's first row the cursor is
}

// New takes the two streams of a terminal.
func New(keyboard io.Reader, screen io.Writer) *Editor {
	return &Editor{keyboard: bufio.NewReader(keyboard), screen: screen,
		rawMode: func() (func(), error) { return terminal.MakeRaw(keyboard) },
		width: func() int {
			if width := terminal.Detect(screen, true).Width; width > 1 {
				return width
			}
			return 80
		}}
}

const (
	pasteMarksOn  = "\x1b[?2004h"
	pasteMarksOff = "\x1b[?2004l"
)

// ReadLine reads a line. Ctrl-D on an empty one gives io.EOF. The terminal is in raw mode only
// meanwhile. Once ctx has ended a read, the Editor must not be used again.
func (e *Editor) ReadLine(ctx context.Context) (string, error) {
	restore, err := e.rawMode()
	if err != nil {
		return "", fmt.Errorf("the terminal cannot be read: %w", err)
	}
	e.change(func() {
		e.editing, e.line, e.cursorRow = true, line{}, 0
		e.send(pasteMarksOn)
	})
	// A read from a terminal cannot be interrupted, so its goroutine stays blocked when ctx ends.
	ended := make(chan error, 1)
	go func() { ended <- e.edit() }()
	select {
	case err = <-ended:
	case <-ctx.Done():
		err = ctx.Err()
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.line.cursor = len(e.line.text)
	e.redraw()
	if errors.Is(err, ErrInterrupted) {
		e.send("^C")
	}
	e.send(pasteMarksOff + "\r\n")
	e.editing = false
	restore()
	return e.line.text, err
}

func (e *Editor) edit() error {
	history := &historyCursor{lines: append(slices.Clone(e.History), ""), at: len(e.History)}
	for {
		k, err := readKey(e.keyboard)
		if err != nil {
			return err
		}
		wasCR := e.afterCR
		e.afterCR = k == "\r"
		switch {
		case wasCR && k == "\n": // a CRLF is one line end
		case k == keyPasteStart || k == keyPasteEnd:
			e.pasting = k == keyPasteStart
			e.Refresh()
		case k == "\r" || k == "\n":
			if !e.pasting || e.Unfinished == nil || !e.Unfinished(e.line.text) {
				return nil
			}
			e.change(func() { e.line.insert(" ") })
		case k == "\x03":
			return ErrInterrupted
		case k == "\x04" && e.line.text == "":
			return io.EOF
		case k == "\t" && e.pasting:
			e.change(func() { e.line.insert(" ") })
		case k == "\t":
			e.complete()
		case k == "\x0c":
			e.change(func() { e.send(ClearScreen); e.cursorRow = 0 })
		default:
			e.change(func() { e.line.press(k, history) })
		}
	}
}

// change alters the line and shows it, unless more keys are already waiting.
func (e *Editor) change(alter func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	alter()
	if e.line.text == "" || e.keyboard.Buffered() == 0 {
		e.redraw()
	}
}

// Refresh draws the prompt and the line again, if a line is being read.
func (e *Editor) Refresh() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.redraw()
}

// Above returns a writer of whole lines to another stream of the same terminal. What is written
// while a line is being typed appears above it.
func (e *Editor) Above(to io.Writer) io.Writer { return above{e, to} }

type above struct {
	editor *Editor
	to     io.Writer
}

func (a above) Write(p []byte) (int, error) {
	e := a.editor
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.editing {
		return a.to.Write(p)
	}
	e.send(e.erase())
	defer e.redraw()
	if _, err := a.to.Write(bytes.ReplaceAll(p, []byte("\n"), []byte("\r\n"))); err != nil {
		return 0, err
	}
	return len(p), nil
}

// send ignores a failure: a terminal that is gone fails the next read too.
func (e *Editor) send(text string) { _, _ = io.WriteString(e.screen, text) }
