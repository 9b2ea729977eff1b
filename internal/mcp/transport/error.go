package transport

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/gateway"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// Kind is the class of a failure.
type Kind string

const (
	Refused        Kind = "refused"
	DNS            Kind = "dns"
	TLS            Kind = "tls"
	Blocked        Kind = "blocked" // by the address policy
	Unreachable    Kind = "unreachable"
	Timeout        Kind = transcript.TimeoutKind
	Cancelled      Kind = transcript.CancelledKind
	Dropped        Kind = transcript.DroppedKind // the connection closed before the reply
	Limit          Kind = "limit"
	Status         Kind = "http-status"
	Unauthorized   Kind = transcript.UnauthorizedKind
	SessionExpired Kind = "session-expired"
	Redirect       Kind = "redirect"
	Unreadable     Kind = transcript.UnreadableKind // something came, but no JSON-RPC reply
	NotStarted     Kind = "not-started"
	Exited         Kind = "exited"
	Closed         Kind = "closed"
)

// Error is a failure to get a reply. Its texts may quote the server.
type Error struct {
	Kind    Kind
	Message string // what happened, and why
	Fix     string // what to change; may be empty
	Suggest string // a URL that is likely to work
	Slow    bool   // a longer time-out might have brought the reply; Fix names the flag for it

	Status  int         // of the HTTP response, if one came
	Header  http.Header // of that response
	Landed  string      // its URL, if redirects led there
	Excerpt string      // the start of its body, or the end of the process's stderr
	Entries []string    // the exchanges that show it
	// Gateway is set if that response is known to come from something in front of the server.
	Gateway gateway.Sign
	// Silent is how long nothing had come when the reply's connection was first cut, or a status came in its place.
	Silent time.Duration
	// OtherID is the id of a reply that the response held in place of the request's own.
	OtherID rawjson.Value
	// BadEndpoint says that an HTTP+SSE stream named a URL for requests that cannot be used.
	BadEndpoint bool
	// Process is what was seen of a process that did not start, ended, or did not answer the handshake.
	Process *Observation

	Err error

	connecting bool // the time ran out before there was a connection, so no reply was due
}

// Error returns the message, the excerpt and the fix, a paragraph each.
func (e *Error) Error() string {
	text := e.Message
	if e.Excerpt != "" {
		text += "\n  " + strings.ReplaceAll(strings.TrimSpace(e.Excerpt), "\n", "\n  ")
	}
	if e.Fix != "" {
		text += "\n" + e.Fix
	}
	return text
}

func (e *Error) Unwrap() error { return e.Err }

// Masked returns a copy with mask applied to the texts that may quote the server.
func (e *Error) Masked(mask func(string) string) *Error {
	masked := *e
	masked.Message, masked.Fix, masked.Excerpt = mask(e.Message), mask(e.Fix), mask(e.Excerpt)
	if masked.Message == e.Message && masked.Fix == e.Fix && masked.Excerpt == e.Excerpt {
		return e // callers compare some errors by identity
	}
	return &masked
}

// MayHaveRun reports whether the server may have run the request in spite of the failure.
func (e *Error) MayHaveRun() bool {
	switch e.Kind {
	case Timeout, Cancelled, Dropped, Limit, Unreadable, Exited, transcript.NoReplyKind:
		return true
	}
	return e.Status >= 500
}

// KindOf returns the Kind of a transport error, or "" for any other.
func KindOf(err error) Kind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return ""
}

// Failure returns the error as a transcript keeps it.
func (e *Error) Failure() *transcript.Failure {
	if e.connecting {
		return &transcript.Failure{Kind: string(Unreachable), Message: e.Message}
	}
	return &transcript.Failure{Kind: string(e.Kind), Message: e.Message}
}

// Connecting reports whether the time ran out before there was a connection.
func (e *Error) Connecting() bool { return e.connecting }

// with returns a copy that points to the entries. One failure can end many calls.
func (e *Error) with(entries []string) *Error {
	c := *e
	c.Entries = entries
	return &c
}

// ErrClosed ends what is still running when a connection is closed.
var ErrClosed = &Error{Kind: Closed, Message: "The connection is closed."}

// Interrupted explains why ctx ended. A cause of type *Error is returned as it is.
func Interrupted(ctx context.Context) *Error {
	cause := context.Cause(ctx)
	if e, ok := errors.AsType[*Error](cause); ok {
		return e
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return &Error{Kind: Timeout, Slow: true, Err: cause, Message: "The time-out ran out before the server had answered.",
			Fix: "If the server is just slow, allow more with --timeout."}
	}
	return &Error{Kind: Cancelled, Err: cause, Message: "The request was cancelled."}
}

// InterruptedWhile is Interrupted for a request that was never sent. A time-out then says why, and does not blame the server.
func InterruptedWhile(ctx context.Context, reason string) *Error {
	e := Interrupted(ctx)
	if e.Kind != Timeout {
		return e
	}
	return &Error{Kind: Timeout, Err: ErrNotSent, Message: "The request was not sent: when the time-out ran out, " + reason + ".",
		Fix: "Run the command again later, or raise --timeout. The connection needs no restart."}
}

// ErrNotSent is in the time-out from InterruptedWhile.
var ErrNotSent = errors.New("the request was not sent")

// LimitError makes the failure for a limit that was crossed.
func LimitError(err *limit.Error) *Error {
	return &Error{Kind: Limit, Err: err, Message: "Refused: " + err.Error() + "."}
}
