package transcript

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// Outcome is how an exchange or a call ended.
type Outcome string

const (
	Pending   Outcome = "pending" // it has not ended, or a call stopped before its result
	OK        Outcome = "ok"
	ToolError Outcome = "tool-error" // a result with isError
	RPCError  Outcome = "rpc-error"
	HTTPError Outcome = "http-error" // a status of 400 or more, with no JSON-RPC error
	Failed    Outcome = "failed"     // see the Failure
	Cancelled Outcome = "cancelled"
	Stray     Outcome = "stray" // a line on stdout that is not JSON-RPC
)

// Failure says why an exchange ended without its reply. An error response is not a failure.
type Failure struct {
	Kind    string `json:"kind"` // such as "refused", "tls", "timeout", "exited", or one of those below
	Message string `json:"message"`
}

// The kinds of Failure that this package makes or tells apart.
const (
	CancelledKind  = "cancelled"  // the sender gave the request up
	UnreadableKind = "unreadable" // something came, but no JSON-RPC reply
	GapKind        = "gap"        // the traffic passed, but was not recorded
)

var cancelledBySender = &Failure{Kind: CancelledKind, Message: "The request was cancelled."}

// UnreadableReply is the failure of a request whose reply is not valid JSON.
func UnreadableReply(cause error) *Failure {
	return &Failure{Kind: UnreadableKind, Message: fmt.Sprintf("The reply cannot be read (%v).", cause)}
}

// Ending is what came of a request or a call. With none of its fields set, it has not ended.
type Ending struct {
	Result  rawjson.Value
	Error   *jsonrpc.Error
	Failure *Failure
}

// endingOf takes a reply and a failure, each of which may be nil.
func endingOf(reply *jsonrpc.Message, failure *Failure) Ending {
	switch {
	case reply == nil:
		return Ending{Failure: failure}
	case reply.Error != nil:
		return Ending{Error: reply.Error, Failure: failure}
	}
	return Ending{Result: reply.Result, Failure: failure}
}

// Answered reports whether there is a result or an error.
func (e Ending) Answered() bool { return e.Error != nil || e.Result.Exists() }

// Outcome classifies the ending. A reply counts even if the connection failed after it.
func (e Ending) Outcome() Outcome {
	switch {
	case e.Error != nil:
		return RPCError
	case e.Result.Get("isError").IsTrue():
		return ToolError
	case e.Result.Exists():
		return OK
	case e.Failure == nil:
		return Pending
	case e.Failure.Kind == CancelledKind:
		return Cancelled
	}
	return Failed
}

// JSON returns an object with the "result" or the "error", which is absent if there is neither.
func (e Ending) JSON() rawjson.Value {
	switch {
	case e.Error != nil:
		return rawjson.Object(rawjson.M("error", e.Error.Raw))
	case e.Result.Exists():
		return rawjson.Object(rawjson.M("result", e.Result))
	}
	return nil
}

// Summarize fills Method, Name and Outcome of a finished entry from its bodies.
func (e *Entry) Summarize() {
	sent := e.Sent()
	if sent != nil {
		e.Method, e.Name = sent.Method, sent.Subject()
	}
	e.Outcome = e.outcome(e.replyTo(sent))
}

// outcome is that of a finished entry. reply is nil if the entry holds none.
func (e *Entry) outcome(reply *jsonrpc.Message) Outcome {
	switch {
	case reply != nil || e.Failure != nil:
		return endingOf(reply, e.Failure).Outcome()
	case e.Response != nil && e.Response.Status >= 400:
		return HTTPError
	case e.Transport == Stdio && e.FromServer && e.Sent() == nil:
		return Stray
	}
	return OK
}

// ExcerptBytes is how much of a server's text a message quotes.
const ExcerptBytes = 600

// Excerpt returns the start of a body or a line as valid text.
func Excerpt(body []byte) string {
	start := string(limit.Start(body, ExcerptBytes+utf8.UTFMax))
	return strings.TrimSpace(strings.ToValidUTF8(limit.Text(start, ExcerptBytes), "\uFFFD"))
}

// KeepStart returns a copy of what a transcript keeps of a message that is past the size limit.
func KeepStart(message []byte) []byte { return bytes.Clone(message[:min(len(message), 64<<10)]) }
