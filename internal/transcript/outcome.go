package transcript

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"mcpscope/internal/wire/gateway"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// Outcome is how an exchange or a call ended.
type Outcome string

const (
	Pending       Outcome = "pending" // it has not ended, or a call stopped before its result
	OK            Outcome = "ok"
	ToolError     Outcome = "tool-error"     // a result with isError
	InvalidResult Outcome = "invalid-result" // it breaks the tool's outputSchema, or no SDK can read it
	RPCError      Outcome = "rpc-error"
	NotAuthorized Outcome = "not-authorized" // a 401, or a 403 that is about the credentials
	HTTPError     Outcome = "http-error"     // any other refusal by HTTP's status
	NoReply       Outcome = "no-reply"       // the request was sent, and the wait or its stream ended first
	Failed        Outcome = "failed"         // the transport did; see the Failure
	Cancelled     Outcome = "cancelled"
	Stray         Outcome = "stray" // a line on stdout, or an app's message, that is not JSON-RPC
)

// Outcomes returns them all.
func Outcomes() []Outcome {
	return []Outcome{OK, ToolError, InvalidResult, RPCError, NotAuthorized, HTTPError, NoReply, Failed, Cancelled, Stray, Pending}
}

// Failure says why an exchange ended without its reply. An error response is not a failure.
type Failure struct {
	Kind    string `json:"kind"` // such as "refused", "tls", "exited", or one of those below
	Message string `json:"message"`
}

// The kinds of Failure that this package makes or tells apart.
const (
	CancelledKind    = "cancelled"    // the sender gave the request up
	UnreadableKind   = "unreadable"   // something came, but no JSON-RPC reply
	NoReplyKind      = "no-reply"     // the exchange ended normally, but without the reply
	TimeoutKind      = "timeout"      // the wait for the reply ended
	DroppedKind      = "dropped"      // the connection closed before the reply
	UnauthorizedKind = "unauthorized" // the credentials were refused
	GapKind          = "gap"          // the traffic passed, but was not recorded
)

func (f *Failure) outcome() Outcome {
	switch f.Kind {
	case CancelledKind:
		return Cancelled
	case NoReplyKind, TimeoutKind:
		return NoReply
	case UnauthorizedKind:
		return NotAuthorized
	}
	return Failed
}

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
	Invalid bool // a finding about the result has InvalidResult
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
	case e.Invalid && e.Result.Exists():
		return InvalidResult
	case e.Result.Get("isError").IsTrue():
		return ToolError
	case e.Result.Exists():
		return OK
	case e.Failure == nil:
		return Pending
	}
	return e.Failure.outcome()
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

// Summarize fills Method, Name and Outcome of a finished entry from its own bodies. A Review can correct
// the outcome by what the other entries hold.
func (e *Entry) Summarize() {
	sent := e.Sent()
	if sent != nil {
		e.Method, e.Name = sent.Method, sent.Subject()
	}
	var replied Outcome
	if reply := e.replyTo(sent); reply != nil {
		replied = endingOf(reply, nil).Outcome()
	}
	e.Outcome = e.outcome(sent, replied)
	if e.Outcome == NoReply && e.status() == http.StatusAccepted {
		e.Outcome = OK // the reply is due in another entry
	}
}

// DropHarmlessAbort removes the failure that a browser notes when a page does not read a response. A 202 or
// a 204 has nothing to read, so it was accepted all the same.
func (e *Entry) DropHarmlessAbort() {
	bodiless := e.status() == http.StatusAccepted || e.status() == http.StatusNoContent
	if bodiless && e.Failure != nil && strings.HasSuffix(e.Failure.Message, "_ABORTED") {
		e.Failure = nil
	}
}

// outcome is that of a finished entry. replied is the outcome of its reply, or "" if it has none.
func (e *Entry) outcome(sent *jsonrpc.Message, replied Outcome) Outcome {
	status := e.status()
	switch {
	case status != 0 && RefusesCredentials(status, e.Response.Header.Get, e.Response.Body):
		return NotAuthorized
	case status == http.StatusForbidden || status == http.StatusMisdirectedRequest,
		status == http.StatusNotFound && e.Request.Header.Get(SessionHeader) != "":
		// These refuse the Host, the Origin or the session, even if the body has the form of a JSON-RPC error.
		return HTTPError
	case replied != "":
		return replied
	case e.Failure != nil:
		return e.Failure.outcome()
	case status >= http.StatusBadRequest:
		return HTTPError
	case e.Transport == Stdio && e.FromServer && sent == nil:
		return Stray
	case !e.awaitsReply(sent) || status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect:
		return OK
	case status >= http.StatusMultipleChoices:
		return HTTPError // any other redirect loses the message
	}
	return NoReply
}

// awaitsReply reports whether the client sent something that has not ended well without a reply. sent is Sent.
func (e *Entry) awaitsReply(sent *jsonrpc.Message) bool {
	if sent == nil {
		return e.Purpose == Raw && len(e.Request.Body) > 0
	}
	return !e.FromServer && sent.IsRequest() && sent.Method != MethodListen && e.IsMCP()
}

// RefusesCredentials reports whether a response asks for authorization. A 403 can also be about the Host or
// the Origin, or come from a filter in front of the server. header returns a field's value.
func RefusesCredentials(status int, header func(name string) string, body []byte) bool {
	if status != http.StatusForbidden || header("WWW-Authenticate") != "" {
		return status == http.StatusUnauthorized || status == http.StatusForbidden
	}
	if role := gateway.Recognize(status, header, body).Role; role != gateway.None {
		return role == gateway.Login
	}
	words := strings.FieldsFunc(strings.ToLower(Excerpt(body)), func(r rune) bool { return r < 'a' || r > 'z' })
	return !slices.Contains(words, "host") && !slices.Contains(words, "origin") && !slices.Contains(words, "rebinding")
}

// RefusesSession reports whether an answer says that the server does not know the request's session. The
// specification asks for 404, but many servers answer 400. reply may be nil.
func RefusesSession(status int, reply *jsonrpc.Message, body []byte) bool {
	if status == http.StatusNotFound {
		return reply == nil || reply.Error == nil || reply.Error.Code != jsonrpc.CodeMethodNotFound
	}
	return status == http.StatusBadRequest && AboutSession(Excerpt(body))
}

// AboutSession reports whether an error's text is one with which the SDKs and their examples refuse a session.
func AboutSession(text string) bool {
	text = strings.ToLower(text)
	return strings.Contains(text, "session") || strings.Contains(text, "not initialized") || strings.Contains(text, "no transport found")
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
