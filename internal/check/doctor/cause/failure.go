package cause

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"mcpscope/internal/connect"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
)

// Progress is told what the doctor is doing, in a few words. It may be nil.
type Progress func(doing string)

func (p Progress) Say(format string, args ...any) {
	if p != nil {
		p(fmt.Sprintf(format, args...))
	}
}

// Attempt is one way to open a client of a connection. An experiment changes one thing in it.
type Attempt struct {
	Conn     *connect.Connection
	Options  connect.ClientOptions
	Progress Progress
	// Patient allows experiments that take more than a few seconds. Without it, a user is waiting for an error message.
	Patient bool
	// OwnOAuth says that the caller diagnoses a refusal of its credentials itself.
	OwnOAuth bool
}

// Failure is something that went wrong in an attempt.
type Failure struct {
	Attempt
	Err error

	// These are zero if the handshake failed.
	Client  *mcp.Client
	Request mcp.Request
	Result  mcp.Result
}

// Transport returns the failure of the transport. Its Kind is "" if the error is of another type.
func (f Failure) Transport() transport.Error {
	if e, ok := errors.AsType[*transport.Error](f.Err); ok {
		return *e
	}
	return transport.Error{Message: f.Err.Error(), Entries: f.Result.Entries}
}

// NotKnown returns the finding that says only what was seen.
func (f Failure) NotKnown() finding.Finding {
	seen := f.Transport()
	found := NotKnown.Finding(seen.Entries, "%s", seen.Message)
	found.Excerpt = seen.Excerpt
	if seen.Slow {
		found.Remedy.Choice = finding.ChooseTimeout
	}
	return found
}

// StillAnswers reports whether the client's server answers a harmless request in time. An error is an answer too.
func (f Failure) StillAnswers(ctx context.Context, timeout time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	message, header := HarmlessRequest(f.Client)
	_, err := f.Client.Conn().Call(ctx, transport.Request{Message: message, Header: header})
	return err == nil
}

// HarmlessRequest returns a request that every server of a client's revision answers, and that changes nothing.
func HarmlessRequest(client *mcp.Client) (*jsonrpc.Message, http.Header) {
	if client.Info().Revision.Stateless {
		return client.Prepare(transcript.MethodDiscover, nil)
	}
	return client.Prepare("ping", nil)
}

// Error is an error whose root cause has been found.
type Error struct {
	Cause finding.Finding
	Err   error
}

// Error returns the error's text with the root cause in place of the symptom.
func (e *Error) Error() string {
	text, symptom := e.Err.Error(), e.Err.Error()
	if failure, ok := errors.AsType[*transport.Error](e.Err); ok {
		symptom = failure.Error()
	} else if refusal, ok := errors.AsType[*jsonrpc.Error](e.Err); ok {
		symptom = refusal.Error()
	}
	if !strings.Contains(text, symptom) {
		symptom = text
	}
	return strings.Replace(text, symptom, e.Cause.AsError(), 1)
}

func (e *Error) Unwrap() error { return e.Err }

// Of returns the root cause of an error, if that has been found.
func Of(err error) (finding.Finding, bool) {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Cause, true
	}
	return finding.Finding{}, false
}
