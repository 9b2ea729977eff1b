package repl

import (
	"context"
	"io"
	"strings"

	"mcpscope/internal/cli/lineedit"
	"mcpscope/internal/text/terminal"
	"mcpscope/internal/wire/limit"
)

// input returns the source of lines: an editor at a terminal, and else a reader with no prompt.
func (s *shell) input() func(context.Context) (string, error) {
	if !terminal.IsTerminal(s.In) || !s.Out.Terminal || s.Getenv("TERM") == "dumb" {
		return s.plainInput()
	}
	s.editor = lineedit.New(s.In, s.Out.To)
	s.editor.Prompt, s.editor.Unfinished = s.prompt, unfinished
	if s.Status.Terminal() {
		s.Status.WrapWriter(s.editor.Above)
	}
	return func(ctx context.Context) (string, error) {
		s.editor.History = s.history.typed
		s.editor.Complete = func(before string) (int, []string) { return s.complete(ctx, before) }
		return s.editor.ReadLine(ctx)
	}
}

func (s *shell) plainInput() func(context.Context) (string, error) {
	type read struct {
		line []byte
		cut  bool
		err  error
	}
	lines := limit.NewLineReader(s.In, s.Limits.MessageBytes)
	return func(ctx context.Context) (string, error) {
		if terminal.IsTerminal(s.In) && s.Out.Terminal {
			_, _ = io.WriteString(s.Out.To, s.prompt())
		}
		// A read from stdin cannot be interrupted, so it is left behind when the shell ends.
		done := make(chan read, 1)
		go func() {
			line, cut, err := lines.Next()
			done <- read{line, cut, err}
		}()
		select {
		case r := <-done:
			if !terminal.IsTerminal(s.In) {
				s.line++
			}
			if r.cut {
				s.fail(limit.Message(s.Limits.MessageBytes))
				return "", nil
			}
			return strings.TrimPrefix(string(r.line), "\ufeff"), r.err
		case <-s.Interrupts:
			return "", context.Canceled
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

// nesting is the state of the parser at the end of incomplete arguments.
type nesting struct {
	depth      int
	lastMember int // where the latest member at the depth asked for begins
}

// scan reads arguments that may be incomplete. Members are looked for at memberDepth.
func scan(text string, memberDepth int) nesting {
	var n nesting
	var quote byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case c == '{' || c == '[':
			n.depth++
			if n.depth == memberDepth {
				n.lastMember = i + 1
			}
		case c == '}' || c == ']':
			n.depth--
		case c == ',' && n.depth == memberDepth:
			n.lastMember = i + 1
		}
	}
	return n
}

// unfinished lets JSON of several lines be pasted.
func unfinished(line string) bool { return scan(line, 0).depth > 0 }
