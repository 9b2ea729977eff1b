package jq

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/itchyny/gojq"

	"mcpscope/internal/text/suggest"
	"mcpscope/internal/wire/limit"
)

// SyntaxError locates a fault in an expression. Offset counts bytes from 0. Line and Column count from 1, Column in
// characters.
type SyntaxError struct {
	Expr                 string
	Offset, Line, Column int
	Reason               string
}

func (e *SyntaxError) Error() string {
	if strings.Contains(e.Expr, "\n") {
		return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Reason)
	}
	return fmt.Sprintf("column %d: %s", e.Column, e.Reason)
}

func syntaxError(expr string, offset int, reason string) *SyntaxError {
	offset = min(max(offset, 0), len(expr))
	before := expr[:offset]
	lineStart := strings.LastIndexByte(before, '\n') + 1
	return &SyntaxError{Expr: expr, Offset: offset, Reason: reason,
		Line: strings.Count(before, "\n") + 1, Column: utf8.RuneCountInString(before[lineStart:]) + 1}
}

func check(expr string, variables []string) error {
	if len(expr) > maxExprBytes {
		return syntaxError(expr, len(limit.Start(expr, maxExprBytes)), "the expression is longer than the limit of "+limit.Bytes(maxExprBytes))
	}
	_, err := compile(expr, variables, newCodec())
	if err == nil {
		return nil
	}
	if parse, ok := errors.AsType[*gojq.ParseError](err); ok {
		return parseError(expr, parse)
	}
	reason, names := explain(err, variables)
	return syntaxError(expr, locate(expr, variables, names), reason)
}

func parseError(expr string, err *gojq.ParseError) *SyntaxError {
	offset, reason := err.Offset-len(err.Token), err.Error()
	switch {
	case reason == "unexpected EOF":
		offset, reason = len(expr), "the expression ends too early"
	case err.Token == "'":
		reason += "; a string goes in double quotes"
	case err.Token != "" && err.Token[0] >= utf8.RuneSelf:
		reason += `; outside a string only ASCII is allowed, so write such a key as ."key"`
	}
	return syntaxError(expr, offset, reason)
}

// explain words an error of the compiler, and returns the names that it can be about. gojq exports no type for these
// errors, so their text is all there is.
func explain(err error, variables []string) (reason string, names []string) {
	kind, subject, _ := strings.Cut(err.Error(), ": ")
	switch {
	case errors.Is(err, errEnvironment):
		return err.Error(), []string{"$ENV", "env"}
	case strings.HasPrefix(kind, "input(s)"):
		return "input and inputs are not available: the only input is .", []string{"input", "inputs"}
	case kind == "cannot load module":
		return "modules are not available", []string{"import", "include"}
	case kind == "variable not defined":
		return "there is no variable " + subject + suggest.Hint(subject, variables), []string{subject}
	case kind == "label not defined":
		return "there is no label " + subject, []string{subject}
	case kind == "function not defined":
		name, arity, _ := strings.Cut(subject, "/")
		return unknownFunction(name, arity), []string{name}
	}
	return err.Error(), nil
}

func unknownFunction(name, arity string) string {
	if name == "debug" || name == "stderr" {
		return name + " is not available: an expression has no stderr"
	}
	var names, arities []string
	for _, builtin := range builtinNames() {
		other, count, _ := strings.Cut(builtin, "/")
		names = append(names, other)
		if other == name {
			arities = append(arities, count)
		}
	}
	if len(arities) > 0 {
		noun := "arguments"
		if slices.Equal(arities, []string{"1"}) {
			noun = "argument"
		}
		return fmt.Sprintf("%s takes %s %s, not %s", name, strings.Join(arities, " or "), noun, arity)
	}
	reason := "there is no function " + name
	// A function that is only part of the name, as "in" is of "items_in", is not what was meant.
	if nearest := suggest.Nearest(name, names); nearest != "" && suggest.Distance([]rune(name), []rune(nearest)) <= max(1, len(name)/3) {
		return fmt.Sprintf("%s; did you mean %q?", reason, nearest)
	}
	if arity == "0" {
		return fmt.Sprintf("%s; for the key, write .%s", reason, name)
	}
	return reason
}

// locate finds the use of a name that the compiler refused, since its errors have no position. The same word may also
// be a key, in a string, or defined in another scope. So each use is given an unknown name in turn: the compiler
// complains of that name at the faulty use, and at none after it, where it has already stopped.
func locate(expr string, variables, names []string) int {
	const unknown, maxTries = "_unknown_", 50
	found := -1
	for _, name := range names {
		offsets := wordOffsets(expr, name)
		for _, at := range offsets[:min(len(offsets), maxTries)] {
			end := at + len(name)
			_, err := compile(expr[:end]+unknown+expr[end:], variables, newCodec())
			if err != nil && strings.Contains(err.Error(), "not defined: "+name+unknown) {
				found = max(found, at)
			}
		}
	}
	for _, name := range names {
		if offsets := wordOffsets(expr, name); found < 0 && len(offsets) > 0 {
			found = offsets[0]
		}
	}
	return found
}

// wordOffsets returns where a name stands by itself, and not as a key or inside a longer name.
func wordOffsets(expr, name string) []int {
	inName := func(i int) bool {
		return i >= 0 && i < len(expr) && (expr[i] == '_' || '0' <= expr[i] && expr[i] <= '9' || 'a' <= expr[i]|0x20 && expr[i]|0x20 <= 'z')
	}
	var offsets []int
	for i := range len(expr) {
		if strings.HasPrefix(expr[i:], name) && !inName(i-1) && !inName(i+len(name)) && !strings.HasSuffix(expr[:i], ".") {
			offsets = append(offsets, i)
		}
	}
	return offsets
}
