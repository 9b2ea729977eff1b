package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/term"

	"mcpscope/internal/config/serverlist"
	"mcpscope/internal/text/terminal"
)

// keyboard returns stdin if it is a terminal at which a question can be asked, or else nil.
func (a *app) keyboard() io.Reader {
	if terminal.IsTerminal(a.stdin) && terminal.IsTerminal(a.stderr) {
		return a.stdin
	}
	return nil
}

// asker returns a function that asks for a server's ${input:…}, or nil if nobody is at a terminal.
func (a *app) asker() serverlist.Ask {
	keyboard := a.keyboard()
	if keyboard == nil {
		return nil
	}
	return func(input serverlist.Input) (string, error) {
		question := cmp.Or(input.Description, input.ID)
		if input.Default != "" && !input.Password {
			question += " [" + input.Default + "]"
		}
		answer, err := a.askLine(keyboard, terminal.Line(question)+": ", input.Password)
		return cmp.Or(answer, input.Default), err
	}
}

// askYes asks a question to which any answer but yes is no. The error is that of Ctrl-C.
func (a *app) askYes(keyboard io.Reader, question string) (bool, error) {
	answer, err := a.askLine(keyboard, question+" [y/N] ", false)
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes", err
}

// confirmManyCalls asks before a tool that is not marked read-only is called many times. Without a yes it returns
// the refusal, which is exit 2.
func (a *app) confirmManyCalls(tool string) error {
	keyboard := a.keyboard()
	if keyboard == nil {
		return fmt.Errorf("the tool %q is not marked read-only, so each call may change something. To call it anyway, add --yes", tool)
	}
	a.status("The tool %q is not marked read-only, so each call may change something.", tool)
	yes, err := a.askYes(keyboard, "Call it many times?")
	if err == nil && !yes {
		err = errors.New("no call was sent")
	}
	return err
}

// askLine reads in raw mode, where Ctrl-C sends no signal. A signal could leave the terminal with echo switched off.
func (a *app) askLine(keyboard io.Reader, prompt string, hidden bool) (string, error) {
	restore, err := terminal.MakeRaw(keyboard)
	if err != nil {
		return "", fmt.Errorf("the terminal cannot be read: %w", err)
	}
	defer restore()
	editor := term.NewTerminal(duplex{keyboard, a.stderr}, prompt)
	if width := terminal.Detect(a.stderr, true).Width; width > 0 {
		_ = editor.SetSize(width, 24) // only the width is used
	}
	var line string
	if hidden {
		line, err = editor.ReadPassword(prompt)
	} else {
		line, err = editor.ReadLine()
	}
	if err != nil {
		fmt.Fprint(a.stderr, "\r\n")
		return "", &exitError{code: exitInterrupted, err: errors.New("no value was given")}
	}
	return line, nil
}

type duplex struct {
	io.Reader
	io.Writer
}
