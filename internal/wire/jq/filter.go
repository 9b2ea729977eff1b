// Package jq filters JSON with the jq language, on itchyny/gojq. An expression sees only its input and its
// variables, and is bounded in time, memory and output.
//
// An expression runs in a child process: this program, started again. One step of gojq can take gigabytes or never return, as in
// `.[500000000] = 1`, and Go can neither stop a goroutine nor recover from a lack of memory or stack.
package jq

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/itchyny/gojq"

	"mcpscope/internal/wire/rawjson"
)

// Filter is a valid expression. It may run in several goroutines at once.
type Filter struct {
	expr      string
	variables []string
	bounds    func(inputBytes int64) bounds
}

// Compile checks an expression, which may use the named variables, such as "$id". A blank one is ".".
// The error for a wrong expression is a *SyntaxError.
func Compile(expr string, variables ...string) (*Filter, error) {
	if err := check(expr, variables); err != nil {
		return nil, err
	}
	return &Filter{expr: expr, variables: variables, bounds: boundsFor}, nil
}

// String returns the expression.
func (f *Filter) String() string { return f.expr }

// Inline returns the expression so that more can be written after it: with no comment.
func (f *Filter) Inline() string {
	query, err := gojq.Parse(f.expr)
	if err != nil || !strings.Contains(f.expr, "#") {
		return strings.TrimSpace(f.expr)
	}
	return cmp.Or(query.String(), ".")
}

// Run yields the filter's results as compact JSON. values are those of the variables, in their order; an absent Value
// is null. An error comes last, after the results before it: a *RunError, a *limit.Error, or the cause of ctx.
//
// The expression runs to its end before the first result is yielded, so a slow reader costs it no time.
func (f *Filter) Run(ctx context.Context, input rawjson.Value, values ...rawjson.Value) iter.Seq2[rawjson.Value, error] {
	return func(yield func(rawjson.Value, error) bool) {
		var s Session
		defer s.Close()
		s.Run(ctx, f, input, values...)(yield)
	}
}

// Session runs filters one after another in one child process, which saves its start each time. The zero value is
// ready to use. It is not safe for concurrent use.
type Session struct{ worker *worker }

// Close ends the process. A later Run starts a new one.
func (s *Session) Close() {
	if s.worker != nil {
		_ = s.worker.cmd.Process.Kill() // it may have ended already
		_ = s.worker.cmd.Wait()
		s.worker = nil
	}
}

// Run is Filter.Run.
func (s *Session) Run(ctx context.Context, f *Filter, input rawjson.Value, values ...rawjson.Value) iter.Seq2[rawjson.Value, error] {
	return func(yield func(rawjson.Value, error) bool) {
		if len(values) != len(f.variables) {
			yield(nil, fmt.Errorf("jq: %d values for %d variables", len(values), len(f.variables)))
			return
		}
		lines, err := s.runJob(ctx, f, append([]rawjson.Value{input}, values...))
		for line := range bytes.Lines(lines) {
			end := len(line) - len("\n")
			if !yield(line[:end:end], nil) {
				return
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

// RunError is the error of a valid expression on one input, such as `.name` on an array, or a call of error.
// Its text may hold parts of the input.
type RunError struct{ Reason string }

func (e *RunError) Error() string { return e.Reason }
