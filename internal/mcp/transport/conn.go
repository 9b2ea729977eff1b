// Package transport carries JSON-RPC messages to an MCP server and back, over Streamable HTTP,
// HTTP+SSE or stdio, and records every exchange. It knows nothing of revisions: what they add to a
// request, the caller passes in.
package transport

import (
	"context"
	"net/http"

	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
)

// Conn is a connection to one server. It is safe for concurrent use. Its errors are of type *Error.
type Conn interface {
	// Transport names the kind of connection.
	Transport() transcript.Transport
	// Call sends a request and returns its response, which may be a JSON-RPC error.
	Call(ctx context.Context, r Request) (*jsonrpc.Message, error)
	// Send sends a notification or a response.
	Send(ctx context.Context, r Request) error
	// Raw sends bytes as they are, and returns what came back before ctx ended.
	Raw(ctx context.Context, r RawRequest) (*RawReply, error)
	// Close ends the connection, and the process if there is one. Pending calls fail.
	Close()
}

// Request is a message to send.
type Request struct {
	Message *jsonrpc.Message
	Header  http.Header // for HTTP, beside the connection's own
	// Resume allows a GET to resume the stream if it is interrupted.
	Resume bool
	// Tag comes back with the messages that arrive for this request.
	Tag any
}

// RawRequest is bytes to send, well-formed or not.
type RawRequest struct {
	Method string // HTTP's; POST if empty
	// Header replaces the connection's fields of the same names. An empty value leaves a field out.
	Header http.Header
	// Lines are written after the other fields exactly as they are, so they may be malformed.
	Lines []string
	Body  []byte
	// HeadOnly returns as soon as the status is known, for a stream that may never end.
	HeadOnly bool
	// Written is called once the bytes are sent. On stdio, the reply to a later request then shows
	// that the server has read them.
	Written func()
}

// RawReply is the server's answer to a RawRequest.
type RawReply struct {
	Status  int // 0 on stdio
	Header  http.Header
	Body    []byte           // unless it was a stream
	Reply   *jsonrpc.Message // the response, or nil if none came
	Entries []string
}

// Handler receives everything from the server that is not a reply. Its functions may be nil and must not block.
type Handler struct {
	// Message gets the Tag of the request on whose stream m came. On a shared stream, that is the
	// request that transcript.Matcher.Owner finds, or nil.
	Message func(m *jsonrpc.Message, tag any)
	Stderr  func(line, entry string) // entry is the id of the one that holds the line
	// Warning reports a fault that did not end the connection, with the Tag of the request concerned.
	Warning func(f finding.Finding, tag any)
	// Lost reports that the connection ended although Close was not called.
	Lost func(err *Error)
}

func (h Handler) warn(f finding.Finding, tag any) {
	if h.Warning != nil {
		f.Status = finding.Warn
		h.Warning(f, tag)
	}
}
