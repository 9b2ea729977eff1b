package workspace

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/schema"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/recording"
	"mcpscope/internal/transcript/store"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

// Recording is the overview of a tap's run or an imported file.
type Recording struct {
	Ended             time.Time // zero while the tap runs
	File              *File
	Entries, Problems int
	Handshake         recording.Handshake
	Findings          []finding.Finding // one for each fault, with all the entries that show it
	Broken            []store.Line      // gaps, and exchanges that broke off
	Diagnosis         *Diagnosis        // nil if no request was refused
	Calls             []store.Line      // newest first
	MoreCalls         bool
}

// The bounds on what an overview reads, so that it costs the same for a recording of any length.
const (
	callsPerPage    = 50
	problemsRead    = 200
	brokenShown     = 5
	handshakeEvents = 50
	streamsRead     = 20
	listPagesRead   = 100
)

// Recording returns the overview, with the calls before a cursor if that is not zero.
func (c *Connection) Recording(ctx context.Context, before store.Cursor) (r Recording, err error) {
	r.Ended, r.File = c.record.Ended, c.file()
	if r.Entries, err = c.ws.Store.Count(ctx, c.filter(store.Filter{})); err != nil {
		return r, err
	}
	r.Calls, err = c.linesOf(ctx, store.Filter{Before: before, Limit: callsPerPage + 1}, "tools/call", "resources/read", "prompts/get")
	if r.MoreCalls = len(r.Calls) > callsPerPage; r.MoreCalls {
		r.Calls = r.Calls[:callsPerPage]
	}
	return r, errors.Join(err, c.mergeRounds(ctx, &r), c.readHandshake(ctx, &r), c.readProblems(ctx, &r), c.readOutputs(ctx, &r), c.readRefusals(ctx, &r))
}

// filter limits f to the connection.
func (c *Connection) filter(f store.Filter) store.Filter {
	f.Owner, f.Taps, f.Connection = c.ws.Owner, c.ws.Scope().Taps, c.ID
	return f
}

// linesOf returns the lines that f selects for each method, newest first.
func (c *Connection) linesOf(ctx context.Context, f store.Filter, methods ...string) (all []store.Line, err error) {
	for _, f.Method = range methods {
		lines, err := c.ws.Store.Lines(ctx, c.filter(f))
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

// load returns the entries that are still there, each with up to so many events, or with 0 all.
func (c *Connection) load(ctx context.Context, ids []string, events int) (entries []*transcript.Entry, err error) {
	for _, id := range ids {
		var e *transcript.Entry
		if events == 0 {
			e, err = c.ws.Store.Entry(ctx, c.ws.Scope(), id)
		} else {
			e, _, err = c.ws.Store.EntryWindow(ctx, c.ws.Scope(), id, 0, events)
		}
		if err == nil {
			entries = append(entries, e)
		} else if !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	return slices.DeleteFunc(entries, func(e *transcript.Entry) bool { return e.Connection != c.ID }), nil
}

// pair reads entries together with the streams on which their replies may be.
func (c *Connection) pair(ctx context.Context, entries []*transcript.Entry, events int) ([]*transcript.Exchange, error) {
	if slices.ContainsFunc(entries, func(e *transcript.Entry) bool {
		return e.Transport != transcript.Stdio && e.Response != nil && e.Response.Status < 300 && e.Reply() == nil
	}) {
		lines, err := c.ws.Store.Lines(ctx, c.filter(store.Filter{Streams: true, Limit: streamsRead}))
		if err != nil {
			return nil, err
		}
		streams, err := c.load(ctx, idsOf(lines), events)
		if err != nil {
			return nil, err
		}
		entries = slices.Concat(entries, streams)
	}
	exchanges, _, err := transcript.Pair(transcript.All(entries))
	return exchanges, err
}

// maxQuestionBytes is the size up to which a response is read to see whether it asks for input.
const maxQuestionBytes = 256 << 10

// mergeRounds gives a call of several rounds one line: that of its first round, with the outcome of its last.
func (c *Connection) mergeRounds(ctx context.Context, r *Recording) error {
	later := map[string]bool{}
	for i, l := range slices.Backward(r.Calls) {
		repeated := slices.ContainsFunc(r.Calls[:i], func(next store.Line) bool { return next.Method == l.Method && next.Name == l.Name })
		if !repeated || later[l.ID] || l.Outcome != transcript.OK || l.Size > maxQuestionBytes || l.Transport == transcript.SSE {
			continue
		}
		call, err := c.firstCallIn(ctx, l.ID)
		if err == nil && call.NeedsInput() {
			call, err = c.withLaterRounds(ctx, call)
		}
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		if err != nil {
			return err
		}
		for _, x := range call.Exchanges[1:] {
			later[x.Entry] = true
			if call.Outcome() != transcript.Pending {
				r.Calls[i].Outcome, r.Calls[i].Status = call.Outcome(), x.Status
			}
		}
	}
	r.Calls = slices.DeleteFunc(r.Calls, func(l store.Line) bool { return later[l.ID] })
	return nil
}

func (c *Connection) readHandshake(ctx context.Context, r *Recording) error {
	// A stateless client need make no handshake, and then any request tells as much.
	lines, err := c.linesOf(ctx, store.Filter{Limit: 2}, "initialize", "server/discover")
	if err != nil {
		return err
	}
	if len(r.Calls) > 0 {
		lines = slices.Concat(r.Calls[:1], lines)
	}
	entries, err := c.load(ctx, idsOf(lines), handshakeEvents)
	if err != nil {
		return err
	}
	exchanges, err := c.pair(ctx, entries, handshakeEvents)
	r.Handshake = recording.HandshakeOf(exchanges)
	return err
}

func (c *Connection) readProblems(ctx context.Context, r *Recording) (err error) {
	if r.Problems, err = c.ws.Store.Count(ctx, c.filter(store.Filter{Problems: true})); err != nil || r.Problems == 0 {
		return err
	}
	// Errors without findings may be many, and their lines are cheap.
	lines, err := c.ws.Store.Lines(ctx, c.filter(store.Filter{Problems: true, Limit: 20 * problemsRead}))
	if err != nil {
		return err
	}
	read := 0
	for _, l := range lines {
		if l.Outcome == transcript.Failed && len(r.Broken) < brokenShown {
			r.Broken = append(r.Broken, l)
		}
		if l.Findings == 0 || read == problemsRead {
			continue
		}
		read++
		entries, err := c.load(ctx, []string{l.ID}, 1)
		if err != nil {
			return err
		}
		for _, e := range entries {
			r.note(e.Findings)
		}
	}
	r.Findings = finding.FailuresFirst(r.Findings)
	return nil
}

// readOutputs checks the listed calls against the recorded outputSchemas, which no single exchange
// can be judged by. It stops when it has had the time of one validation.
func (c *Connection) readOutputs(ctx context.Context, r *Recording) error {
	if len(r.Calls) == 0 {
		return nil
	}
	tools, err := c.recordedList(ctx, mcp.Tools)
	if tools == nil {
		return err
	}
	limits, began := c.ws.Settings().Limits, time.Now()
	for i, l := range r.Calls {
		tool, _ := tools.Find(l.Name)
		output := tool.Raw.Get("outputSchema")
		if l.Method != "tools/call" || !output.Exists() || time.Since(began) > limits.Validation {
			continue
		}
		call, err := c.callFrom(ctx, l.ID)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		if err != nil || !call.Result.Exists() {
			continue
		}
		rev, _ := revision.Lookup(call.Last().Revision)
		faults := schema.Output(output, call.Result, rev.AnyStructured, limits)
		if faults = slices.DeleteFunc(faults, func(f finding.Finding) bool { return f.Status != finding.Fail }); len(faults) == 0 {
			continue
		}
		f := faults[0]
		for _, next := range faults[1:min(len(faults), brokenShown)] {
			f.Detail += "\n" + next.Detail
		}
		f.Subject, f.Title, f.Entries, f.Expected, f.Found = l.Name, l.Name+": "+f.Title, []string{l.ID}, "", ""
		r.note([]finding.Finding{f})
		r.Calls[i].Findings, r.Calls[i].Worst = l.Findings+1, finding.Fail
	}
	r.Findings = finding.FailuresFirst(r.Findings)
	return nil
}

func (r *Recording) note(found []finding.Finding) {
	for _, f := range found {
		if i := slices.IndexFunc(r.Findings, func(old finding.Finding) bool { return old.Code == f.Code && old.Subject == f.Subject }); i >= 0 {
			r.Findings[i].Entries = append(r.Findings[i].Entries, f.Entries...)
		} else if f.Status == finding.Warn || f.Status == finding.Fail {
			r.Findings = append(r.Findings, f)
		}
	}
}

func (c *Connection) readRefusals(ctx context.Context, r *Recording) error {
	for _, outcome := range []transcript.Outcome{transcript.HTTPError, transcript.RPCError} {
		lines, err := c.ws.Store.Lines(ctx, c.filter(store.Filter{Outcome: outcome, Limit: maxRecorded}))
		if err != nil {
			return err
		}
		if slices.ContainsFunc(lines, func(l store.Line) bool {
			return l.Status == http.StatusUnauthorized || l.Status == http.StatusForbidden
		}) {
			r.Diagnosis, err = c.Diagnosis(ctx)
			return err
		}
	}
	return nil
}

// recordedList returns a list as the recorded client last read it, or nil.
func (c *Connection) recordedList(ctx context.Context, kind mcp.Kind) (*mcp.List, error) {
	lines, err := c.linesOf(ctx, store.Filter{Limit: listPagesRead}, kind.Method)
	if err != nil {
		return nil, err
	}
	var pages []rawjson.Value
	for _, l := range lines {
		calls, err := c.callsIn(ctx, []string{l.ID})
		if err != nil {
			return nil, err
		}
		if len(calls) == 0 || !calls[0].Result.Exists() {
			continue
		}
		pages = slices.Insert(pages, 0, calls[0].Result)
		if !calls[0].Params.Get("cursor").IsString() {
			break
		}
	}
	if pages == nil {
		return nil, nil
	}
	return mcp.ListOf(kind, pages), nil
}
