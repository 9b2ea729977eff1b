package main

import (
	"context"
	"errors"
	"fmt"

	"mcpscope/internal/cli/present"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/wire/jsonrpc"
)

const (
	exitFailed        = 1 // the thing under test failed
	exitUsage         = 2
	exitNoConnection  = 3
	exitUnauthorized  = 4
	exitJSONRPCFailed = 5
	exitInterrupted   = 130 // as a shell reports Ctrl-C
)

// errPrinted is the cause of an exitError whose message has already been printed.
var errPrinted = errors.New("see the output above")

// exitError gives an error its exit code.
type exitError struct {
	code int
	err  error
}

func (e *exitError) Error() string { return e.err.Error() }

func (e *exitError) Unwrap() error { return e.err }

// flagged puts the name of a flag in front of its error, which may be nil.
func flagged(flag string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", flag, err)
}

// exit reports a command's error and returns the exit code.
func (a *app) exit(err error) int {
	if err == nil || present.IsClosedPipe(err) {
		return 0
	}
	if !errors.Is(err, errPrinted) {
		a.notes().Error("mcpscope", err)
	}
	code := exitCode(err)
	if code == exitNoConnection {
		a.notes().Hint("To see each step, give the same server to: mcpscope doctor")
	}
	return code
}

// exitCode treats an error of no known type as a mistake in the usage or the configuration.
func exitCode(err error) int {
	if e, ok := errors.AsType[*exitError](err); ok {
		return e.code
	}
	if _, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return exitJSONRPCFailed
	}
	_, rejected := errors.AsType[*mcp.RejectedError](err)
	_, unanswered := errors.AsType[*mcp.UnansweredError](err)
	switch kind := transport.KindOf(err); {
	case rejected || unanswered:
		return exitFailed
	case kind == transport.Unauthorized:
		return exitUnauthorized
	case kind == transport.Cancelled || kind == "" && errors.Is(err, context.Canceled):
		return exitInterrupted
	case kind != "":
		return exitNoConnection
	}
	return exitUsage
}
