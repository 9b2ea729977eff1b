package workspace

import (
	"context"
	"errors"
	"strings"

	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/schema"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

// CallStatus returns a call from memory, or else as its entries in the transcript tell it. id may
// also be that of a single entry, such as a tap's.
func (c *Connection) CallStatus(ctx context.Context, id string) (CallStatus, error) {
	if k := c.Call(id); k != nil {
		return k.Status(), nil
	}
	s := CallStatus{ID: id}
	filter := c.ws.Filter()
	filter.Connection, filter.Call = c.ID, id
	var last *transcript.Entry
	for e, err := range c.ws.Store.Entries(ctx, filter) {
		if err != nil {
			return s, err
		}
		s.replay(e)
		last = e
	}
	if last == nil {
		var err error
		if last, err = c.ws.Store.Entry(ctx, c.ws.Scope(), id); err != nil {
			return s, err
		}
		s.replay(last)
	}
	if s.Request.Method == "" || last.Connection != c.ID {
		return s, store.ErrNotFound
	}
	if s.Result.Reply == nil {
		c.findReply(ctx, &s)
	}
	if s.Result.Reply == nil && s.Err == nil {
		s.Err = &transport.Error{Kind: transport.Unreadable, Message: "The transcript holds no reply to this request."}
	}
	if tools, _ := c.List(ctx, mcp.Tools); tools != nil && s.Err == nil && s.Request.Method == "tools/call" {
		tool, _ := tools.Find(s.Subject())
		rev, _ := revision.Lookup(last.Revision)
		s.Result.Findings = schema.Output(tool.Raw.Get("outputSchema"), s.Result.Value, rev.AnyStructured, c.ws.Settings().Limits)
	}
	return s, nil
}

const maxReplayedExtra = 200

// replay takes in one entry of the call.
func (s *CallStatus) replay(e *transcript.Entry) {
	r := &s.Result
	r.Entries = append(r.Entries, e.ID)
	if sent := e.Sent(); sent != nil && sent.IsRequest() && !e.FromServer {
		if s.Request.Method == "" {
			s.Request, s.Started = mcp.Request{Method: sent.Method, Params: sent.Params.With("_meta", nil)}, e.Started
		}
		if sent.Method == "tasks/cancel" && s.Task != nil {
			s.Task.Status, s.Task.Message = "cancel requested", ""
			s.Err = &transport.Error{Kind: transport.Cancelled, Message: "The request was cancelled."}
		}
		if sent.Method == s.Request.Method || strings.HasPrefix(sent.Method, "tasks/") && sent.Method != "tasks/cancel" {
			r.Sent, r.Reply, r.Value, s.Err = sent, nil, nil, nil
			if e.Failure != nil {
				s.Err = &transport.Error{Kind: transport.Kind(e.Failure.Kind), Message: e.Failure.Message, Entries: []string{e.ID}}
			}
		}
	}
	if r.Sent == nil {
		return
	}
	r.Took = e.Started.Add(e.Timings.Total()).Sub(s.Started)
	for m := range e.Received() {
		switch key := jsonrpc.Key(m.ID); {
		case !m.IsResponse():
			if r.ExtraCount++; len(r.Extra) < maxReplayedExtra {
				r.Extra = append(r.Extra, mcp.Event{Kind: mcp.Notified, Message: m})
			}
		case key != "" && key != jsonrpc.Key(r.Sent.ID):
		case m.Error != nil:
			r.Reply, s.Err = m, m.Error
		case r.Sent.Method == "tasks/get":
			r.Reply = m
			s.replayTask(m.Result)
		case m.Result.Get("resultType").Text() == "task":
			r.Reply = m
			s.replayTask(m.Result)
		case r.Sent.Params.Get("task").Exists() && m.Result.Get("task").Exists():
			r.Reply = m
			s.replayTask(m.Result.Get("task"))
		default:
			if r.Reply, r.Value, s.Err = m, m.Result, nil; s.Task != nil && s.Task.Status != "failed" {
				s.Task.Status, s.Task.Message = "completed", ""
			}
		}
	}
}

// replayTask takes in a task's state, which is the call's outcome unless a later entry says more.
func (s *CallStatus) replayTask(state rawjson.Value) {
	task := mcp.ReadTask(state)
	s.Task, s.Result.Value, s.Err = &task, state.Get("result"), nil
	switch {
	case state.Get("error").Exists():
		s.Err = jsonrpc.ReadError(state.Get("error"))
	case task.Status == "cancelled":
		s.Err = &transport.Error{Kind: transport.Cancelled, Message: "The server cancelled the task."}
	case !s.Result.Value.Exists():
		s.Err = errors.New("the transcript ends before the task's result")
	}
}
