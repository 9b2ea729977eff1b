package store

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"time"

	"mcpscope/internal/transcript"
)

// Sorting and summing read the line of each matching entry, and no body. The figures are not columns, since a reply's
// may be in another entry.

// Order is a way to sort lines. Those without the figure come last, and equal ones newest first.
type Order struct {
	BySize    bool // by Line.Bytes, and otherwise by Line.Took
	Ascending bool
}

// SortedLines returns up to the filter's Limit of all matching lines in an order, after the first skip of them, and
// how many match.
func (s *Store) SortedLines(ctx context.Context, f Filter, order Order, skip int) (lines []Line, total int, err error) {
	type ranked struct {
		cursor Cursor
		figure int64 // the largest comes first
	}
	const none = -1 << 63
	err = s.read(ctx, func(c *conn) {
		var all []ranked
		scan(ctx, c, f, func(l *Line) {
			took, known := l.Took()
			figure := int64(took)
			if order.BySize {
				figure, known = l.Bytes(), l.Bytes() > 0
			}
			switch {
			case !known:
				figure = none
			case order.Ascending:
				figure = -figure
			}
			all = append(all, ranked{l.Cursor, figure})
		})
		slices.SortFunc(all, func(a, b ranked) int { return cmp.Or(cmp.Compare(b.figure, a.figure), cmp.Compare(b.cursor, a.cursor)) })
		total, all = len(all), all[min(skip, len(all)):]
		for _, r := range all[:min(len(all), cmp.Or(f.Limit, len(all)))] {
			lines = append(lines, readLines(c, "SELECT "+lineColumns(true)+" FROM entries WHERE seq = ?", []any{int64(r.cursor)})...)
		}
		s.newMasker().lines(c, lines)
	})
	if err != nil {
		return nil, 0, err
	}
	return lines, total, nil
}

// scan visits each matching line, in no order and whatever the Limit. Of its texts a line has only the Connection, Call,
// Method, Name and those that Bytes and Took need.
func scan(ctx context.Context, c *conn, f Filter, visit func(*Line)) {
	queries, args := f.selects("seq, connection, call, method, outcome, events - trimmed_events, event_bytes, line, " + layoutOfRequests)
	var l Line
	var eventBytes int64
	var line, layout sql.RawBytes
	replies := arrivals{c: c}
	for range c.rows(joinAll(queries), args, (*int64)(&l.Cursor), &l.Connection, &l.Call, &l.Method, (*string)(&l.Outcome), &l.Events, &eventBytes, &line, &layout) {
		u := unpacker{layout: line}
		u.line(&l)
		c.fail(cmp.Or(u.err(), ctx.Err()))
		l.Size, l.Reply = l.Size+eventBytes, Arrival{}
		if at := replyPlace(layout); at != nil {
			l.Reply = replies.find(&l, *at)
		}
		visit(&l)
	}
}

// ToolSummary sums up the calls of the tools with one name.
type ToolSummary struct {
	Name          string
	Calls, Errors int
	// Those of the calls that have ended. SlowestEntry is the id of that call's last request, or "" if none has ended.
	Median, Slowest time.Duration
	SlowestEntry    string
}

// toolCall is one call: a request, or the rounds of one that had to ask for input.
type toolCall struct {
	last    Cursor
	outcome transcript.Outcome
	took    time.Duration
}

// ToolSummaries sums up the matching tools/call requests by tool, the most called first. It returns up to the filter's
// Limit of them, and how many tools there are.
func (s *Store) ToolSummaries(ctx context.Context, f Filter) (summaries []ToolSummary, total int, err error) {
	if f.Method != "" && f.Method != transcript.MethodCallTool {
		return nil, 0, nil
	}
	f.Method, f.WithoutApps = transcript.MethodCallTool, true
	err = s.read(ctx, func(c *conn) {
		byTool := toolCalls(ctx, c, f)
		for name, calls := range byTool {
			summaries = append(summaries, ToolSummary{Name: name, Calls: len(calls)})
		}
		slices.SortFunc(summaries, func(a, b ToolSummary) int { return cmp.Or(b.Calls-a.Calls, cmp.Compare(a.Name, b.Name)) })
		total, summaries = len(summaries), summaries[:min(len(summaries), cmp.Or(f.Limit, len(summaries)))]
		for i := range summaries {
			summaries[i].sum(c, byTool[summaries[i].Name])
		}
	})
	if err != nil {
		return nil, 0, err
	}
	return summaries, total, nil
}

func toolCalls(ctx context.Context, c *conn, f Filter) map[string][]toolCall {
	type key struct{ tool, call string }
	byTool, index := map[string][]toolCall{}, map[key]int{}
	scan(ctx, c, f, func(l *Line) {
		took, _ := l.Took()
		i, isLaterRound := index[key{l.Name, l.Call}]
		if !isLaterRound {
			i, byTool[l.Name] = len(byTool[l.Name]), append(byTool[l.Name], toolCall{})
		}
		if l.Call != "" {
			index[key{l.Name, l.Call}] = i
		}
		call := &byTool[l.Name][i]
		call.took += took
		if l.Cursor > call.last {
			call.last, call.outcome = l.Cursor, l.Outcome
		}
	})
	return byTool
}

func (t *ToolSummary) sum(c *conn, calls []toolCall) {
	calls = slices.DeleteFunc(calls, func(call toolCall) bool { return call.outcome == transcript.Pending })
	if len(calls) == 0 {
		return
	}
	for _, call := range calls {
		if call.outcome != transcript.OK && call.outcome != transcript.Cancelled {
			t.Errors++
		}
	}
	slices.SortFunc(calls, func(a, b toolCall) int { return cmp.Or(cmp.Compare(a.took, b.took), cmp.Compare(a.last, b.last)) })
	slowest := calls[len(calls)-1]
	t.Median, t.Slowest = (calls[(len(calls)-1)/2].took+calls[len(calls)/2].took)/2, slowest.took
	c.get("SELECT id FROM entries WHERE seq = ?", []any{int64(slowest.last)}, &t.SlowestEntry)
}
