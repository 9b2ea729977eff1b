// Package faulty makes servers that are correct but for one thing. Only tests import it.
package faulty

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"

	"mcpscope/internal/schema"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

// Server says how a server differs from the correct one, which is the zero value. It can be sent as JSON.
type Server struct {
	Name     string
	Revision string               // the only one that it speaks; 2025-11-25 if empty
	Over     transcript.Transport // Streamable HTTP if empty
	Edits    []Edit
	// Stateless, if it is set, answers the requests of 2026-07-28.
	Stateless *Server
	// LaterTools is the array on the second page of tools, which is otherwise empty.
	LaterTools string

	// The rest is about the delivery of the reply to Method.
	Method      string
	Old, New    []byte // bytes of the reply that are replaced
	Before      []byte // a line or an event's data that is sent first
	Prefix      []byte // of the reply's line or body
	Suffix      []byte
	Event       string // the name of its SSE event; "message" for one with the usual name
	NotEnded    bool   // that event lacks its blank line
	ContentType string
	Status      int
	Gzip        bool

	Header   map[string]string // of every response
	Redirect int               // the status with which the URL sends a client to the same path with a slash
	GET      int               // the status of a GET; 405 if zero
}

// Edit sets a value in the message for a method. An absent value removes it.
type Edit struct {
	Method, Pointer string
	Value           rawjson.Value `json:",omitempty"`
}

func (s Server) revision() string { return cmp.Or(s.Revision, revision.V20251125) }
func (s Server) stateless() bool  { return s.Revision == revision.V20260728 }

// Message returns the correct server's message for a method, with the id 1.
func (s Server) Message(method string) rawjson.Value {
	if params := notifications[method]; params != "" {
		return jsonrpc.NewRequest(nil, method, JSON(params)).Raw
	}
	return jsonrpc.NewResult(rawjson.Int(1), s.inRevision(method, JSON(results[method]))).Raw
}

// answer returns what the server sends for a message. The reply is the last, and there is none for a notification.
func (s Server) answer(m *jsonrpc.Message) (messages [][]byte) {
	if !m.IsRequest() {
		return nil
	}
	if s.Stateless != nil && transcript.IsStateless(m) {
		return s.Stateless.answer(m)
	}
	if m.Method == s.Method && s.Before != nil {
		messages = append(messages, s.Before)
	}
	for _, method := range []string{Log, Progress} {
		if m.Method == transcript.MethodCallTool && slices.ContainsFunc(s.Edits, func(e Edit) bool { return e.Method == method }) {
			token := m.Params.Get("_meta").Get("progressToken")
			note := s.Message(method)
			if method == Progress && token.Exists() {
				note = set(note, []string{"params", "progressToken"}, token)
			}
			messages = append(messages, s.edit(method, note))
		}
	}
	reply := []byte(s.reply(m))
	if m.Method == s.Method {
		if s.Old != nil {
			reply = bytes.Replace(reply, s.Old, s.New, 1)
		}
		reply = slices.Concat(s.Prefix, reply, s.Suffix)
	}
	return append(messages, reply)
}

// These stand in an Edit for the request's id: as a string, and written like 5.0.
var (
	IDAsText    = rawjson.String("the id as text")
	IDWithPoint = rawjson.String("the id with a point")
)

func (s Server) reply(m *jsonrpc.Message) rawjson.Value {
	result := results[m.Method]
	switch {
	case s.stateless() && !transcript.IsStateless(m):
		supported := JSON(`{"supported":["2026-07-28"],"requested":"2025-11-25"}`)
		return jsonrpc.NewError(m.ID, jsonrpc.CodeUnsupportedVersion, "Unsupported protocol version", supported).Raw
	case m.Method == "ping" || m.Method == "logging/setLevel":
		return jsonrpc.NewResult(m.ID, rawjson.Object()).Raw
	case result == "" || m.Method == transcript.MethodDiscover && !s.stateless():
		return jsonrpc.NewError(m.ID, jsonrpc.CodeMethodNotFound, "Method not found", nil).Raw
	case m.Params.Get("cursor").Exists() && m.Method == "tools/list" && s.LaterTools != "":
		return jsonrpc.NewResult(m.ID, s.inRevision(m.Method, JSON(`{"tools":`+s.LaterTools+`}`))).Raw
	case m.Params.Get("cursor").Exists():
		return jsonrpc.NewResult(m.ID, s.inRevision(m.Method, JSON(lastPages[m.Method]))).Raw
	}
	reply := s.edit(m.Method, s.Message(m.Method).With("id", m.ID))
	reply = bytes.Replace(reply, IDWithPoint, []byte(m.ID.String()+".0"), 1)
	return bytes.Replace(reply, IDAsText, rawjson.String(m.ID.String()), 1)
}

func (s Server) edit(method string, message rawjson.Value) rawjson.Value {
	for _, e := range s.Edits {
		if e.Method == method {
			message = set(message, schema.Keys(e.Pointer), e.Value)
		}
	}
	return message
}

func set(v rawjson.Value, path []string, value rawjson.Value) rawjson.Value {
	if len(path) == 0 {
		return value
	}
	if !v.IsArray() {
		return v.With(path[0], set(v.Get(path[0]), path[1:], value))
	}
	elements := slices.Collect(v.Elements())
	i, _ := strconv.Atoi(path[0])
	elements[i] = set(elements[i], path[1:], value)
	return rawjson.Array(elements...)
}
