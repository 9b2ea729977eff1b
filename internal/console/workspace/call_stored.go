package workspace

import (
	"context"
	"slices"
	"strings"

	"mcpscope/internal/mcp"
	"mcpscope/internal/schema"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
	"mcpscope/internal/wire/revision"
)

// CallStatus returns a call from memory, or else from its entries in the transcript. id may also be
// that of the entry with which a call begins, as in a tap.
func (c *Connection) CallStatus(ctx context.Context, id string) (CallStatus, error) {
	if k := c.Call(id); k != nil {
		return k.Status(), nil
	}
	s := CallStatus{ID: id}
	call, entries, err := c.storedCall(ctx, id)
	if err != nil {
		return s, err
	}
	first := call.Exchanges[0]
	s.Request, s.Started, s.Task = mcp.Request{Method: call.Method, Params: first.Request.Params.With("_meta", nil)}, first.Started, call.Task
	s.Result, s.Err = mcp.ResultOf(call)
	if len(entries) > len(s.Result.Entries) {
		s.Result.Entries = entries
	}
	if s.Err != nil || call.Method != transcript.MethodCallTool {
		return s, nil
	}
	tools, _ := c.List(ctx, mcp.Tools)
	if tools != nil {
		tool, _ := tools.Find(s.Subject())
		rev, _ := revision.Lookup(call.Last().Revision)
		s.Result.Findings = schema.Output(tool.Raw.Get("outputSchema"), s.Result.Value, rev.AnyStructured, c.ws.Settings().Limits)
	}
	return s, nil
}

// storedCall returns a call, and the ids of the entries that were recorded under its id.
func (c *Connection) storedCall(ctx context.Context, id string) (*transcript.Call, []string, error) {
	lines, err := c.ws.Store.Lines(ctx, c.filter(store.Filter{Call: id}))
	if err != nil {
		return nil, nil, err
	}
	ids := idsOf(lines)
	if len(ids) == 0 {
		call, err := c.callFrom(ctx, id)
		return call, nil, err
	}
	calls, err := c.callsIn(ctx, ids)
	if err != nil {
		return nil, nil, err
	}
	// A request that was refused is sent again after a sign-in or a new handshake.
	for _, call := range slices.Backward(calls) {
		if call.Method == calls[0].Method {
			return call, ids, nil
		}
	}
	return nil, nil, store.ErrNotFound
}

// The bounds on the search for the later rounds of a call.
const (
	laterLinesRead  = 200
	laterRoundsRead = 32
)

// callFrom returns the call that begins with an entry. Another client's entries have no call id,
// so the later ones that may belong to it are read too.
func (c *Connection) callFrom(ctx context.Context, entry string) (*transcript.Call, error) {
	call, err := c.firstCallIn(ctx, entry)
	if err == nil && call.NeedsInput() {
		call, err = c.withLaterRounds(ctx, call)
	}
	if err != nil || call.Task == nil || call.Outcome() != transcript.Pending {
		return call, err
	}
	// Of a task that was polled for hours, only the newest requests matter.
	polls, err := c.linesOf(ctx, store.Filter{Query: call.Task.ID, Limit: 2}, "tasks/get", "tasks/result", "tasks/cancel")
	if err != nil {
		return nil, err
	}
	return c.firstCallIn(ctx, append(call.Entries(), idsOf(polls)...)...)
}

func (c *Connection) withLaterRounds(ctx context.Context, call *transcript.Call) (*transcript.Call, error) {
	lines, err := c.linesOf(ctx, store.Filter{AfterEntry: call.Last().Entry, Limit: laterLinesRead}, call.Method)
	candidates := idsOf(slices.DeleteFunc(lines, func(l store.Line) bool { return !strings.HasPrefix(call.Subject(), l.Name) }))
	for _, id := range candidates[:min(len(candidates), laterRoundsRead)] {
		if err != nil || !call.NeedsInput() {
			break
		}
		call, err = c.firstCallIn(ctx, append(call.Entries(), id)...)
	}
	return call, err
}

// firstCallIn returns store.ErrNotFound if the entries hold no request.
func (c *Connection) firstCallIn(ctx context.Context, ids ...string) (*transcript.Call, error) {
	calls, err := c.callsIn(ctx, ids)
	if err != nil {
		return nil, err
	}
	if len(calls) == 0 {
		return nil, store.ErrNotFound
	}
	return calls[0], nil
}

func (c *Connection) callsIn(ctx context.Context, ids []string) ([]*transcript.Call, error) {
	entries, err := c.load(ctx, ids, 0)
	if err != nil {
		return nil, err
	}
	exchanges, err := c.pair(ctx, entries, 0)
	return transcript.Calls(exchanges), err
}
