package main

import (
	"context"
	"io"
	"os"

	"mcpscope/internal/wire/limit"
)

// readMessageFile reads a file, or stdin for "-", that is to be sent in one message. It also returns at
// Ctrl-C, which does not interrupt a plain read.
func (a *app) readMessageFile(ctx context.Context, path string) ([]byte, error) {
	settings, err := a.settings(nil)
	if err != nil {
		return nil, err
	}
	var text []byte
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = readUpTo(a.path(path), a.stdin, settings.Limits.MessageBytes)
		done <- err
	}()
	select {
	case err := <-done:
		return text, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func readUpTo(path string, stdin io.Reader, most int64) ([]byte, error) {
	in, tooLarge := stdin, &limit.Error{What: "nothing was sent: the text is larger", Limit: limit.Bytes(most), Setting: "message_bytes"}
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > most {
			return nil, tooLarge
		}
		in = file
	}
	var text limit.Buffer
	if err := text.Fill(in, most); err != nil {
		return nil, err
	}
	if text.Len() > most {
		return nil, tooLarge
	}
	return text.Take(), nil
}
