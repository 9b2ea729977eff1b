package store

import (
	"context"
	"database/sql"
	"iter"
	"math"
	"slices"
	"strings"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
)

// StoppedKind is the Failure.Kind of an entry whose end was never recorded.
const StoppedKind = "stopped"

// Line is the summary of an entry. Its texts are cut at 1 KiB.
type Line struct {
	ID          string
	Cursor      Cursor
	Source      transcript.Source
	Connection  string
	Call        string
	Transport   transcript.Transport
	Purpose     transcript.Purpose
	FromServer  bool
	Started     time.Time
	Method      string // JSON-RPC's
	Name        string
	HTTPMethod  string
	URL         string
	Status      int
	Outcome     transcript.Outcome
	Problem     bool // see Filter.Problems
	Timings     transcript.Timings
	RequestSize int64
	Size        int64   // of the response's body and events. See also Bytes
	Reply       Arrival // if another entry holds it, and Filter.Replies asks for it
	Events      int
	Findings    int            // the warnings and failures
	Worst       finding.Status // of those, or ""
	Failure     string
}

// Lines returns the summaries of matching entries, newest first. With After and no Before, a Limit
// keeps those nearest to After, so that paging forward skips nothing.
func (s *Store) Lines(ctx context.Context, f Filter) (lines []Line, err error) {
	forward := (f.After > 0 || f.AfterEntry != "") && f.Before <= 0
	direction := "DESC"
	if forward {
		direction = "ASC"
	}
	query, args := f.ordered(lineColumns(f.Replies), direction)
	err = s.read(ctx, func(c *conn) {
		lines = readLines(c, query, args)
		s.newMasker().lines(c, lines)
	})
	if err != nil {
		return nil, err
	}
	if forward {
		slices.Reverse(lines)
	}
	return lines, nil
}

// layoutOfRequests selects the layout of the entries that can have a ReplyAt. Most end with the zero lengths of
// their findings and their Extra, which a ReplyAt would follow.
const layoutOfRequests = "iif(method != '' AND substr(layout, -2) != x'0000', layout, NULL)"

func lineColumns(replies bool) string {
	const columns = "seq, id, source, connection, call, method, outcome, problem, broken, events - trimmed_events, event_bytes, line, "
	if replies {
		return columns + layoutOfRequests
	}
	return columns + "NULL"
}

// readLines returns the lines of a query for lineColumns, which are not masked yet.
func readLines(c *conn, query string, args []any) (lines []Line) {
	var l Line
	var broken sql.NullString
	var eventBytes int64
	var u unpacker
	var layout sql.RawBytes
	replies := arrivals{c: c}
	for range c.rows(query, args, (*int64)(&l.Cursor), &l.ID, (*string)(&l.Source), &l.Connection, &l.Call, &l.Method,
		(*string)(&l.Outcome), &l.Problem, &broken, &l.Events, &eventBytes, &u.layout, &layout) {
		u.line(&l)
		c.fail(u.err())
		l.Size, l.Reply = l.Size+eventBytes, Arrival{}
		if at := replyPlace(layout); at != nil {
			l.Reply = replies.find(&l, *at)
		}
		if broken.Valid {
			l.Failure = broken.String
		}
		lines = append(lines, l)
	}
	return lines
}

// Count returns how many entries match, whatever the Limit.
func (s *Store) Count(ctx context.Context, f Filter) (n int, err error) {
	queries, args := f.selects("count(*)")
	err = s.get(ctx, "SELECT ("+strings.Join(queries, ") + (")+")", args, &n)
	return n, err
}

// Entry returns a whole entry, or ErrNotFound.
func (s *Store) Entry(ctx context.Context, scope Scope, id string) (*transcript.Entry, error) {
	e, _, err := s.entryWindow(ctx, scope, id, 0, math.MaxInt, math.MaxInt)
	return e, err
}

// EntryWindow returns an entry with up to count of its events, beginning with number from, and how
// many it has in all. A negative from counts from the end. Any other window ends early if its events are large.
func (s *Store) EntryWindow(ctx context.Context, scope Scope, id string, from, count int) (e *transcript.Entry, total int, err error) {
	if from < 0 {
		return s.entryWindow(ctx, scope, id, from, count, math.MaxInt)
	}
	return s.entryWindow(ctx, scope, id, from, count, windowBytes)
}

const windowBytes = 8 << 20

// entryWindow stops after the event that uses up room.
func (s *Store) entryWindow(ctx context.Context, scope Scope, id string, from, count, room int) (e *transcript.Entry, total int, err error) {
	err = s.read(ctx, func(c *conn) {
		var seq int64
		if !c.get("SELECT seq FROM entries WHERE "+visible+" AND id = ? AND "+shown, scope.args(id), &seq) {
			c.fail(ErrNotFound)
		}
		var events storedEvents
		e, events = loadBare(c, seq)
		if e == nil {
			return
		}
		for event := range events.window(c, from, count) {
			e.Events, room = append(e.Events, event), room-len(event.Raw)
			if room <= 0 {
				break
			}
		}
		total = events.len()
		mask := s.newMasker()
		mask.hideProcesses = scope.HideProcesses
		mask.entry(c, e)
	})
	if err != nil {
		return nil, 0, err
	}
	return e, total, nil
}

// Entries iterates over the matching entries, whole and oldest first, as far as the newest at its
// start. It reads about a megabyte at a time, and holds no transaction between them. An error ends it.
func (s *Store) Entries(ctx context.Context, filter Filter) iter.Seq2[*transcript.Entry, error] {
	return s.entries(ctx, filter, math.MaxInt64)
}

// entries gives LongStream to an entry whose events are larger than long.
func (s *Store) entries(ctx context.Context, filter Filter, long int64) iter.Seq2[*transcript.Entry, error] {
	return func(yield func(*transcript.Entry, error) bool) {
		left, err := s.matches(ctx, filter)
		mask := s.newMasker()
		mask.hideProcesses = filter.HideProcesses
		for err == nil && len(left) > 0 {
			var entries []*transcript.Entry
			atLong := false
			err = s.read(ctx, func(c *conn) {
				for size := 0; size < 1<<20 && len(left) > 0 && c.err == nil; left = left[1:] {
					e, events := loadBare(c, left[0])
					if e == nil {
						continue
					}
					atLong = events.bytes+int64(eventOverhead*events.len()) > long
					if atLong {
						return
					}
					e.Events = slices.Collect(events.window(c, 0, math.MaxInt))
					if c.err == nil {
						mask.entry(c, e)
						entries, size = append(entries, e), size+wholeCost(e)
					}
				}
			})
			for _, e := range entries {
				if !yield(e, nil) {
					return
				}
			}
			if atLong && err == nil {
				var goOn bool
				goOn, err = s.yieldLong(ctx, left[0], mask, yield)
				if !goOn {
					return
				}
				left = left[1:]
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

// matches returns the cursors of the matching entries, oldest first.
func (s *Store) matches(ctx context.Context, f Filter) ([]int64, error) {
	query, args := f.ordered("seq", "ASC")
	return list(ctx, s, query, args, oneColumn[int64])
}

func wholeCost(e *transcript.Entry) int {
	n := cost(e)
	for _, event := range e.Events {
		n += len(event.Raw) + eventOverhead
	}
	return n
}

// loadBare returns an entry without its events. It is nil after an error, and if it was cleared meanwhile.
func loadBare(c *conn, seq int64) (*transcript.Entry, storedEvents) {
	var u unpacker
	var broken sql.NullString
	var parted bool
	e, events := &transcript.Entry{}, storedEvents{seq: seq}
	found := c.get(`SELECT id, owner, source, connection, call, outcome, broken, parted, trimmed_events, events, event_bytes, text, tail, marks, layout
		FROM entries WHERE seq = ?`,
		[]any{seq}, &e.ID, &e.Owner, (*string)(&e.Source), &e.Connection, &e.Call, (*string)(&e.Outcome),
		&broken, &parted, &events.trimmed, &events.end, &events.bytes, &u.text, &events.tail.data, &events.tail.marks, &u.layout)
	if !found {
		return nil, events
	}
	e.TrimmedEvents = events.trimmed
	requestSize, responseSize := u.entry(e)
	c.fail(u.err())
	if broken.Valid {
		e.Failure = &transcript.Failure{Kind: StoppedKind, Message: broken.String}
	}
	if requestSize > 0 {
		e.Request.Body = readBody(c, seq, requestPart, requestSize)
	}
	if responseSize > 0 {
		e.Response.Body = readBody(c, seq, responsePart, responseSize)
	}
	if parted && e.Transport == transcript.Stdio {
		e.Stderr = readStderr(c, seq)
	}
	if c.err != nil {
		return nil, events
	}
	return e, events
}
