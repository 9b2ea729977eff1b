package terminal

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/term"
)

// Style says how to write to one stream. The zero value is plain text of any width.
type Style struct {
	Color bool
	Width int // in columns; 0 is no limit
}

type descriptor interface{ Fd() uintptr }

// Relayed is a stream of another process, which knows whether that is a terminal.
type Relayed interface {
	// Terminal returns what Detect and IsTerminal give in that process.
	Terminal() (style Style, isTerminal bool)
	MakeRaw() (restore func(), err error)
}

// MakeRaw puts a terminal into raw mode.
func MakeRaw(keyboard any) (restore func(), err error) {
	switch keyboard := keyboard.(type) {
	case Relayed:
		return keyboard.MakeRaw()
	case descriptor:
		before, err := term.MakeRaw(int(keyboard.Fd()))
		return func() { _ = term.Restore(int(keyboard.Fd()), before) }, err
	}
	return nil, errors.New("it is not a terminal")
}

// IsTerminal reports whether a reader or writer is a terminal.
func IsTerminal(stream any) bool {
	if relayed, ok := stream.(Relayed); ok {
		_, is := relayed.Terminal()
		return is
	}
	file, ok := stream.(descriptor)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Detect returns the style for a stream. Only a terminal has a width, or colour, and it has no
// colour with noColor, NO_COLOR or TERM=dumb.
func Detect(stream any, noColor bool) Style {
	if relayed, ok := stream.(Relayed); ok {
		style, _ := relayed.Terminal()
		style.Color = style.Color && !noColor
		return style
	}
	file, ok := stream.(descriptor)
	if !ok || !IsTerminal(stream) {
		return Style{}
	}
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil || width <= 0 {
		width, _ = strconv.Atoi(os.Getenv("COLUMNS"))
		if width <= 0 {
			width = 80
		}
	}
	color := !noColor && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && enableColor(file.Fd())
	return Style{Color: color, Width: width}
}

// The colours do not make a text safe.

func (s Style) Bold(text string) string   { return s.colored("1", text) }
func (s Style) Dim(text string) string    { return s.colored("2", text) }
func (s Style) Red(text string) string    { return s.colored("31", text) }
func (s Style) Green(text string) string  { return s.colored("32", text) }
func (s Style) Yellow(text string) string { return s.colored("33", text) }
func (s Style) Cyan(text string) string   { return s.colored("36", text) }

// Reverse swaps the colours of text and background, which shows on a space too.
func (s Style) Reverse(text string) string { return s.colored("7", text) }

func (s Style) colored(code, text string) string {
	if !s.Color || text == "" {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}
