// Package traffic reads the stored entries of one connection as calls, lists and an overview. Each
// reading is bounded, so it costs the same for a recording of any length.
package traffic

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

const (
	streamsRead   = 20
	listPagesRead = 100
	allEvents     = 0
)

// Reader reads one connection's entries.
type Reader struct {
	store      *store.Store
	scope      store.Scope
	connection string
	// sharedStreams, if it is set, stands in for loadStreams, so that several calls cost one reading.
	sharedStreams func() ([]*transcript.Entry, error)
	// leftOut, if it is set, counts the notifications of each entry that were not loaded.
	leftOut map[string]int
}

func NewReader(s *store.Store, scope store.Scope, connection string) Reader {
	return Reader{store: s, scope: scope, connection: connection}
}

// filter limits f to the connection, and unless it names one entry, to the traffic with the server.
func (r Reader) filter(f store.Filter) store.Filter {
	f.Owner, f.Taps, f.HideProcesses, f.Connection = r.scope.Owner, r.scope.Taps, r.scope.HideProcesses, r.connection
	f.WithoutApps = f.ID == ""
	return f
}

// linesOf returns the lines that f selects for each method, newest first.
func (r Reader) linesOf(ctx context.Context, f store.Filter, methods ...string) (all []store.Line, err error) {
	for _, f.Method = range methods {
		lines, err := r.store.Lines(ctx, r.filter(f))
		if err != nil {
			return nil, err
		}
		all = append(all, lines...)
	}
	slices.SortFunc(all, func(a, b store.Line) int { return cmp.Compare(b.Cursor, a.Cursor) })
	return all, nil
}

func idsOf(lines []store.Line) (ids []string) {
	for _, l := range slices.Backward(lines) {
		ids = append(ids, l.ID)
	}
	return ids
}

// load returns the entries that are still there, each with up to so many events.
func (r Reader) load(ctx context.Context, ids []string, events int) (entries []*transcript.Entry, err error) {
	for _, id := range ids {
		var e *transcript.Entry
		if events == allEvents {
			e, err = r.loadForPairing(ctx, id, callNotificationBytes)
		} else {
			e, _, err = r.store.EntryWindow(ctx, r.scope, id, 0, events)
		}
		if err == nil {
			entries = append(entries, e)
		} else if !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	return slices.DeleteFunc(entries, func(e *transcript.Entry) bool { return e.Connection != r.connection }), nil
}

// pair loads entries, and pairs them together with the streams on which their replies may be.
func (r Reader) pair(ctx context.Context, ids []string, events int) ([]*transcript.Entry, []*transcript.Exchange, error) {
	entries, err := r.load(ctx, ids, events)
	if err != nil {
		return nil, nil, err
	}
	var streams []*transcript.Entry
	needsStreams := slices.ContainsFunc(entries, func(e *transcript.Entry) bool {
		return e.Transport != transcript.Stdio && e.Response != nil && e.Response.Status < 300 && e.Reply() == nil
	})
	switch {
	case needsStreams && r.sharedStreams != nil:
		streams, err = r.sharedStreams()
	case needsStreams:
		streams, err = r.loadStreams(ctx, events)
	}
	exchanges, _, pairErr := transcript.Pair(transcript.All(slices.Concat(entries, streams)))
	for _, e := range entries {
		i := slices.IndexFunc(exchanges, func(x *transcript.Exchange) bool { return x.Entry == e.ID })
		if e.ReplyAt != nil && i >= 0 && exchanges[i].Reply == nil && err == nil {
			exchanges[i].Reply, err = r.replyAt(ctx, *e.ReplyAt, exchanges[i].Request)
		}
	}
	return entries, exchanges, cmp.Or(err, pairErr)
}

// replyAt returns the reply to a request from where its entry says that it is, or nil if that is gone. It finds
// one that pairing a few entries does not: on an older stream, or without an id in a file that has no times.
func (r Reader) replyAt(ctx context.Context, at transcript.Place, request *jsonrpc.Message) (*jsonrpc.Message, error) {
	stream, _, err := r.store.EntryWindow(ctx, r.scope, at.Entry, at.Event, 1)
	if err == nil && stream.TrimmedEvents > at.Event {
		return nil, nil
	}
	if err == nil && stream.TrimmedEvents > 0 {
		stream, _, err = r.store.EntryWindow(ctx, r.scope, at.Entry, at.Event-stream.TrimmedEvents, 1)
	}
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	for m := range stream.Received() {
		if transcript.Answers(m, request) {
			return m, nil
		}
	}
	return nil, nil
}

// sharingStreams returns a Reader that reads the streams once at most.
func (r Reader) sharingStreams(ctx context.Context) Reader {
	if r.sharedStreams == nil {
		r.sharedStreams = sync.OnceValues(func() ([]*transcript.Entry, error) { return r.loadStreams(ctx, allEvents) })
	}
	return r
}

// loadStreams returns the newest streams that belong to no request. Of a long one it leaves out the
// notifications that say nothing about how a call ended.
func (r Reader) loadStreams(ctx context.Context, events int) (streams []*transcript.Entry, err error) {
	lines, err := r.store.Lines(ctx, r.filter(store.Filter{Streams: true, Limit: streamsRead}))
	if err != nil {
		return nil, err
	}
	if events != allEvents {
		return r.load(ctx, idsOf(lines), events)
	}
	for _, id := range idsOf(lines) {
		e, err := r.loadForPairing(ctx, id, 0)
		if err == nil {
			streams = append(streams, e)
		} else if !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	return streams, nil
}

// List returns a list as the recorded client last read it, or nil. Past a limit it returns the list's start
// with the error.
func (r Reader) List(ctx context.Context, kind mcp.Kind, limits limit.Limits) (*mcp.List, error) {
	lines, err := r.linesOf(ctx, store.Filter{Limit: listPagesRead}, kind.Method)
	if err != nil {
		return nil, err
	}
	r = r.sharingStreams(ctx)
	var pages []rawjson.Value
	var findings [][]finding.Finding
	address := "" // of the server that was asked last
	for _, l := range lines {
		if l.Purpose == transcript.Check || l.Purpose == transcript.Raw {
			continue
		}
		calls, err := r.callsIn(ctx, []string{l.ID})
		if err != nil {
			return nil, err
		}
		if len(calls) == 0 || !calls[0].Result.Exists() || address != "" && calls[0].Exchanges[0].Server != address {
			continue
		}
		address = calls[0].Exchanges[0].Server
		pages, findings = slices.Insert(pages, 0, calls[0].Result), slices.Insert(findings, 0, calls[0].Findings())
		if !calls[0].Params.Get("cursor").IsString() {
			break
		}
	}
	if pages == nil {
		return nil, nil
	}
	list, err := mcp.RecordedList(kind, pages, limits)
	list.Findings = transcript.MergeFindings(findings...)
	return list, err
}
