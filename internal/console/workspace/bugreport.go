package workspace

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"mcpscope/internal/bugreport"
	"mcpscope/internal/check/conformance"
	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/connect"
	"mcpscope/internal/console/apps"
	"mcpscope/internal/console/calls"
	"mcpscope/internal/console/history"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/content"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
)

const (
	// callEnds is how many exchanges a report has of the start of a call, and of its end. A task may be polled for hours.
	callEnds       = 4
	reportLogLines = 2000
	// maxArgumentsRead bounds the arguments of another call, in which a report looks for secrets.
	maxArgumentsRead = 1 << 20
)

// ErrNothingSelected is the error for a report on no exchange.
var ErrNothingSelected = errors.New("no exchange is selected, so there is nothing to report. It may have been cleared or trimmed")

// BugReport returns the report on a call.
func (c *Connection) BugReport(ctx context.Context, s calls.Status) (*bugreport.Report, error) {
	lines, total, err := c.linesOfCall(ctx, s)
	if err != nil {
		return nil, err
	}
	in := bugreport.Input{Known: c.ws.Policy().Secrets(connect.Profile{}), LeftOut: total - len(lines)}
	appFindings, evidence := c.appFaults(ctx, s)
	if err := c.addSource(ctx, &in, slices.Concat(lines, evidence)); err != nil {
		return nil, err
	}
	in.Call = &bugreport.Call{Label: s.Request.Method + " " + s.Subject(), Outcome: s.Result.Outcome, AppFindings: appFindings}
	if s.Running {
		in.Call.Outcome = transcript.Pending
	}
	if root, found := cause.Of(s.Err); found {
		in.Call.Findings = append(in.Call.Findings, root)
	}
	in.Call.Findings = append(in.Call.Findings, s.Result.Findings...)
	switch {
	case s.Result.IsError():
		block, _ := content.At(s.Request.Method, s.Result.Value, 0)
		in.Call.Failure = block.Text.Text()
	case s.Err != nil && (len(lines) == 0 || s.Result.Outcome == transcript.RPCError) && !c.Status().Restricted:
		in.Call.Failure = s.Err.Error()
	}
	logged, logTotal := c.LinesDuring(ctx, s, reportLogLines)
	for _, line := range logged {
		in.Call.Log = append(in.Call.Log, bugreport.Line{At: line.At, Source: cmp.Or(line.Level, line.Source), Text: line.Text})
	}
	in.Call.LogTotal = logTotal
	return bugreport.New(in), nil
}

// appFaults returns the findings about a call's app, as of its latest run, and the lines that show the first of them.
func (c *Connection) appFaults(ctx context.Context, s calls.Status) (found []finding.Finding, evidence []store.Line) {
	run := c.ws.Apps.Find(func(r *apps.Run) bool { return r.Call() == s.ID })
	if run == nil {
		if s.Request.Method == transcript.MethodCallTool {
			tools, _ := c.List(ctx, mcp.Tools) // without the list, nothing is known of an app
			tool, _ := cmp.Or(tools, &mcp.List{}).Find(s.Subject())
			found = conformance.JudgeAppTool(tool, s.Result.Value)
		}
		return found, nil
	}
	found = run.Status().Findings
	var ids []string
	for _, f := range found[:min(len(found), 2*callEnds)] {
		ids = append(ids, f.Entries...)
	}
	evidence, _ = c.ws.linesByID(ctx, ids) // the findings stand without them
	slices.Reverse(evidence)
	return found, evidence
}

// linesOfCall returns the first and the last of a call's lines, oldest first, and how many it has. A list that was read
// on its way counts only if that failed.
func (c *Connection) linesOfCall(ctx context.Context, s calls.Status) (lines []store.Line, total int, err error) {
	const mostRead = 10_000
	page, err := c.ws.History.Page(ctx, history.Query{Connection: c.ID, Call: s.ID}, 0, 0, mostRead)
	lines = page.Lines
	if len(lines) == 0 && err == nil {
		lines, err = c.ws.linesByID(ctx, s.Result.Entries)
	}
	slices.Reverse(lines)
	lines = slices.DeleteFunc(lines, func(l store.Line) bool {
		return l.Purpose == transcript.Check || l.Method == mcp.Tools.Method && l.Outcome == transcript.OK
	})
	total = len(lines)
	if total > 2*callEnds {
		lines = slices.Delete(lines, callEnds, total-callEnds)
	}
	return lines, total, err
}

// linesByID returns the lines of those entries that the browser has, newest first.
func (w *Workspace) linesByID(ctx context.Context, ids []string) (lines []store.Line, err error) {
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		if strings.TrimSpace(id) == "" {
			continue // it would select all
		}
		page, err := w.History.Page(ctx, history.Query{Entry: id}, 0, 0, 1)
		if err != nil {
			return nil, err
		}
		lines = append(lines, page.Lines...)
	}
	slices.SortFunc(lines, func(a, b store.Line) int { return cmp.Compare(b.Cursor, a.Cursor) })
	return lines, nil
}

// BugReport returns the report on the newest of the entries with some ids, or without any on those that a query selects.
func (w *Workspace) BugReport(ctx context.Context, q history.Query, ids []string) (*bugreport.Report, error) {
	lines, total, err := w.selected(ctx, q, ids)
	if err != nil {
		return nil, err
	}
	if len(lines) == 0 {
		return nil, ErrNothingSelected
	}
	in := bugreport.Input{Known: w.Policy().Secrets(connect.Profile{}), LeftOut: total}
	var connections []string
	byConnection, room := map[string][]store.Line{}, int64(bugreport.MaxInput)
	for i, l := range lines[:min(len(lines), bugreport.MaxExchanges)] {
		// Of a long stream, little is read.
		if size := l.RequestSize + min(l.Size, bugreport.MaxInput/2); i == 0 || size <= room {
			room, in.LeftOut = room-size, in.LeftOut-1
			byConnection[l.Connection] = slices.Insert(byConnection[l.Connection], 0, l)
			connections = slices.Insert(slices.DeleteFunc(connections, func(id string) bool { return id == l.Connection }), 0, l.Connection)
		}
	}
	for _, id := range connections {
		c, err := w.Connection(ctx, id)
		if errors.Is(err, history.ErrNotFound) {
			// An exchange can outlive the record of its connection, and is then read as a recording.
			c, err = newConnection(w, store.Connection{ID: id}), nil
		}
		if err == nil {
			err = c.addSource(ctx, &in, byConnection[id])
		}
		if err != nil {
			return nil, err
		}
	}
	return bugreport.New(in), nil
}

// selected returns the newest of the selected lines, newest first, and how many are selected.
func (w *Workspace) selected(ctx context.Context, q history.Query, ids []string) (lines []store.Line, total int, err error) {
	if len(ids) > 0 {
		lines, err = w.linesByID(ctx, ids)
		return lines, len(lines), err
	}
	page, pageErr := w.History.Page(ctx, q, 0, 0, bugreport.MaxExchanges)
	total, err = w.History.Count(ctx, q)
	return page.Lines, max(total, len(page.Lines)), cmp.Or(pageErr, err)
}

// addSource takes lines of the connection, oldest first.
func (c *Connection) addSource(ctx context.Context, in *bugreport.Input, lines []store.Line) error {
	related, err := c.Traffic.Related(ctx, lines)
	if err != nil {
		return err
	}
	s, policy := c.Status(), c.ws.Policy()
	source := bugreport.Source{Entries: related.Entries, Exchanges: related.Exchanges, Streams: related.Streams}
	switch c.Source {
	case transcript.Live:
		profile, known := policy.Standalone(s.Reached())
		source.Profile = &profile
		if c.current() != nil && policy.Allows(connect.SeeMachine) {
			source.Dir, _ = os.Getwd() // without it, the report has a caution
		}
		in.Known.AddAll(known)
		// A password may have had its name only in a call that is not reported.
		for _, call := range c.Calls.All() {
			if arguments := call.Status().Request.Params.Get("arguments"); len(arguments) <= maxArgumentsRead {
				in.Known.AddTyped(arguments.String())
			}
		}
	case transcript.Import:
		source.Creator = cmp.Or(cmp.Or(s.File, &history.File{}).Creator, "another program")
	case transcript.Tap:
		origin, _ := c.Origin(ctx) // without it, the command names no folder
		source.Dir, source.Creator = cmp.Or(origin.Process, &transcript.Process{}).Dir, "mcpscope tap"
	}
	in.Sources = append(in.Sources, source)
	return nil
}
