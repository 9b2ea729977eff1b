// Package jsonrpc reads and writes JSON-RPC 2.0 messages. A message keeps its bytes, and reading is
// lenient: judging a message is for the conformance rules.
package jsonrpc

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"time"

	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// The error codes of JSON-RPC and MCP.
const (
	CodeParseError             = -32700
	CodeInvalidRequest         = -32600
	CodeMethodNotFound         = -32601
	CodeInvalidParams          = -32602
	CodeInternalError          = -32603
	CodeResourceNotFound       = -32002 // before 2026-07-28
	CodeHeaderMismatch         = -32020
	CodeMissingCapability      = -32021
	CodeUnsupportedVersion     = -32022
	CodeURLElicitationRequired = -32042 // 2025-11-25 only
)

// ErrNotMessage is the error for JSON that has no method, result or error.
var ErrNotMessage = errors.New(`it is JSON, but not a JSON-RPC message: it has no "method", "result" or "error"`)

// Message is a request, a notification or a response. Its values share Raw's memory.
type Message struct {
	Raw     rawjson.Value
	Version rawjson.Value
	ID      rawjson.Value
	Method  string
	Params  rawjson.Value
	Result  rawjson.Value
	Error   *Error
	Members int // how many Raw has, if it was read
	// HalfCharacter is the first escape in Raw that is half of a surrogate pair alone, or nil.
	HalfCharacter []byte
	// Entry is the id of the transcript entry that holds a message which a transport has received, or "".
	Entry string
	// EventType is the name of the SSE event that held the message, or "" if there was none or it had no name.
	EventType string
	// Arrived is when that event was read, or zero.
	Arrived time.Time
}

// Error is the error member of a response.
type Error struct {
	Code    int64
	Message string
	Data    rawjson.Value
	Raw     rawjson.Value
}

func (e *Error) Error() string { return fmt.Sprintf("JSON-RPC %s: %s", e.Label(), e.Message) }

// Label returns "error" with the code. It does not make up a code if the server sent no integer as one.
func (e *Error) Label() string {
	code := e.Raw.Get("code")
	_, isInteger := code.Int()
	switch {
	case isInteger || !e.Raw.Exists():
		return fmt.Sprintf("error %d", e.Code)
	case code.Exists():
		return "error with an invalid code"
	}
	return "error without a code"
}

// maxErrorText is how much of an error's message or data is put in words. Raw has all of it.
const maxErrorText = 1 << 20

// ErrorJSON returns a part of an error as JSON text, and says so if that is only its start.
func ErrorJSON(v rawjson.Value) string {
	return errorText(limit.Start(v, maxErrorText), len(v) > maxErrorText)
}

func errorText(start []byte, cut bool) string {
	if !cut {
		return string(start)
	}
	// It ends between two words if it can, since half a secret would not be recognised and masked.
	if end := bytes.LastIndexAny(start, " \n,\""); end > len(start)/2 {
		start = start[:end]
	}
	return string(start) + "… (cut at the limit of " + limit.Bytes(maxErrorText) + "; the transcript or --har has all of it)"
}

// ReadError reads an error member, even an invalid one.
func ReadError(v rawjson.Value) *Error {
	e := &Error{Raw: v, Message: errorText(v.Get("message").TextStart(maxErrorText)), Data: v.Get("data")}
	e.Code, _ = v.Get("code").Int()
	if !v.IsObject() {
		e.Message = ErrorJSON(v)
	}
	return e
}

// IsRequest reports whether m awaits a response.
func (m *Message) IsRequest() bool { return m.Method != "" && m.ID.Exists() }

// IsNotification reports whether m has a method and no id.
func (m *Message) IsNotification() bool { return m.Method != "" && !m.ID.Exists() }

// IsResponse reports whether m is a result or an error.
func (m *Message) IsResponse() bool { return m.Method == "" }

// Subject returns what a request is about: a tool's or prompt's name, a URI or a task's id.
func (m *Message) Subject() string {
	for _, key := range [...]string{"name", "uri", "taskId"} {
		if v := m.Params.Get(key); v.IsString() {
			return v.Text()
		}
	}
	return ""
}

// Key returns the form of an id under which a response is matched with its request. It is the same
// for 7, 7.0 and "7", since servers confuse them, and "" for an id that is null or absent.
func Key(id rawjson.Value) string {
	switch id.Kind() {
	case rawjson.StringKind:
		return "=" + id.Text()
	case rawjson.Absent, rawjson.NullKind:
		return ""
	}
	return "=" + string(bytes.TrimSuffix(id, []byte(".0")))
}

// MaxBatch bounds the messages in a batch. A short one takes ten times its size once it is read.
const MaxBatch = 100000

// Parse reads one message, or each message of a batch. A leading BOM is skipped. maxDepth is as
// for rawjson.Parse.
func Parse(text []byte, maxDepth int) ([]*Message, error) {
	v, half, err := rawjson.ParseWithHalf(bytes.TrimPrefix(text, []byte("\xef\xbb\xbf")), maxDepth)
	if err != nil {
		return nil, err
	}
	if v.IsObject() {
		// One allocation for both, since a server may send very many.
		single := &struct {
			Message
			list [1]*Message
		}{Message: Message{Raw: v, HalfCharacter: half}}
		if !single.readMembers() {
			return nil, ErrNotMessage
		}
		single.list[0] = &single.Message
		return single.list[:], nil
	}
	var messages []*Message
	for element := range v.Elements() {
		if m := read(element); m != nil {
			if half != nil {
				_, m.HalfCharacter, _ = rawjson.ParseWithHalf(element, maxDepth)
			}
			messages = append(messages, m)
		}
		if len(messages) > MaxBatch {
			return nil, &limit.Error{What: "a batch has more messages", Limit: strconv.Itoa(MaxBatch)}
		}
	}
	if len(messages) == 0 {
		return nil, ErrNotMessage
	}
	return messages, nil
}

// First returns the message in a text, the first of a batch, or nil if the text is not JSON-RPC.
func First(text []byte) *Message {
	if len(text) == 0 {
		return nil
	}
	messages, err := Parse(text, 0)
	if err != nil {
		return nil
	}
	return messages[0]
}

func read(v rawjson.Value) *Message {
	if m := (&Message{Raw: v}); v.IsObject() && m.readMembers() {
		return m
	}
	return nil
}

// readMembers reports whether the object in Raw is a message.
func (m *Message) readMembers() bool {
	for c := rawjson.NewCursor(m.Raw); c.Next(); m.Members++ {
		key := c.Key().TextBytes()
		switch member := c.Take(); string(key) {
		case "jsonrpc":
			m.Version = member
		case "id":
			m.ID = member
		case "method":
			m.Method = methodOf(member)
		case "params":
			m.Params = member
		case "result":
			m.Result = member
		case "error":
			// JSON-RPC 1.0 servers put "error": null beside a result.
			if !member.IsNull() {
				m.Error = ReadError(member)
			}
		}
	}
	// An OAuth or framework error body, {"error": "..."}, is not JSON-RPC.
	bareError := m.Error != nil && !m.Version.Exists() && !m.ID.Exists()
	return m.Method != "" || m.Result.Exists() || m.Error != nil && !bareError
}

// methodOf allocates nothing for the notifications that come in floods.
func methodOf(v rawjson.Value) string {
	switch string(v) {
	case `"notifications/message"`:
		return "notifications/message"
	case `"notifications/progress"`:
		return "notifications/progress"
	}
	return v.Text()
}

var version = rawjson.M("jsonrpc", rawjson.String("2.0"))

// NewRequest makes a request, or a notification when id is absent.
func NewRequest(id rawjson.Value, method string, params rawjson.Value) *Message {
	raw := rawjson.Object(version, rawjson.M("id", id), rawjson.M("method", rawjson.String(method)), rawjson.M("params", params))
	return &Message{Raw: raw, Version: version.Value, ID: id, Method: method, Params: params}
}

func NewResult(id, result rawjson.Value) *Message {
	return read(rawjson.Object(version, rawjson.M("id", id), rawjson.M("result", result)))
}

// NewError makes a response that carries an error. An absent id is sent as null.
func NewError(id rawjson.Value, code int64, message string, data rawjson.Value) *Message {
	if !id.Exists() {
		id = rawjson.Value("null")
	}
	body := rawjson.Object(rawjson.M("code", rawjson.Int(code)), rawjson.M("message", rawjson.String(message)), rawjson.M("data", data))
	return read(rawjson.Object(version, rawjson.M("id", id), rawjson.M("error", body)))
}
