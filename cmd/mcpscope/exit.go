package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"mcpscope/internal/cli/present"
	"mcpscope/internal/cli/relay"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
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

// The outcomes of failures that are not those of a request.
const (
	outcomeUsage    transcript.Outcome = "usage"
	outcomeRejected transcript.Outcome = "rejected" // a report, a named client or --max-bytes has rejected what came
)

// shown returns the error of a failure that the output has explained.
func shown(code int, message string) error {
	return &exitError{code: code, err: present.Shown(errors.New(message), nil)}
}

// silentExit ends with a code and no message, also in JSON.
type silentExit int

func (e silentExit) Error() string { return fmt.Sprint("exit ", int(e)) }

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
	defer a.notes().Release()
	if code, silent := errors.AsType[silentExit](err); silent {
		return int(code)
	}
	if err == nil || present.IsClosedPipe(err) {
		return 0
	}
	a.reportFailure("mcpscope", 0, err)
	code := exitCode(err)
	if code == exitNoConnection && !a.json && !isOfConnection(err) {
		a.notes().Hint("To see each step, give the same server to: mcpscope doctor")
	}
	return code
}

// reportFailure writes an error to stderr. line is that of a REPL's input, or 0.
func (a *app) reportFailure(label string, line int, err error) {
	if a.json {
		a.notes().Failure(present.Failure{Outcome: outcomeOf(err), ExitCode: exitCode(err), Line: line}, err)
	} else if !present.IsShown(err) {
		a.notes().Error(label, err)
	}
}

func outcomeOf(err error) transcript.Outcome {
	failure, ofTransport := errors.AsType[*transport.Error](err)
	switch code := exitCode(err); {
	case errors.Is(err, present.ErrToolError):
		return transcript.ToolError
	case errors.Is(err, present.ErrInvalidResult):
		return transcript.InvalidResult
	case code != exitNoConnection:
		return map[int]transcript.Outcome{exitFailed: outcomeRejected, exitUsage: outcomeUsage, exitUnauthorized: transcript.NotAuthorized,
			exitJSONRPCFailed: transcript.RPCError, exitInterrupted: transcript.Cancelled, exitNotRunnable: transcript.Failed, exitNotFound: transcript.Failed}[code]
	case !ofTransport:
		return transcript.Failed
	case failure.Status >= http.StatusMultipleChoices:
		return transcript.HTTPError
	}
	return transcript.Ending{Failure: failure.Failure()}.Outcome()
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
	case rejected || unanswered || errors.Is(err, present.ErrToolError) || errors.Is(err, present.ErrInvalidResult):
		return exitFailed
	case kind == transport.Unauthorized:
		return exitUnauthorized
	case kind == transport.Cancelled || kind == "" && errors.Is(err, context.Canceled):
		return exitInterrupted
	case kind != "" || errors.As(err, new(*relay.BrokenError)):
		return exitNoConnection
	}
	return exitUsage
}
