package store

import (
	"context"
	"database/sql"
	"errors"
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
	Size        int64 // of the response's body and events
	Events      int
	Findings    int
	Worst       finding.Status // of the findings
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
	query, args := f.ordered("seq, id, source, connection, call, method, outcome, problem, broken, events, event_bytes, line", direction)
	err = s.read(ctx, func(c *conn) error {
		return c.each(query, args, func(rows *sql.Rows) error {
			var l Line
			var broken sql.NullString
			var eventBytes int64
			var u unpacker
			err := rows.Scan((*int64)(&l.Cursor), &l.ID, (*string)(&l.Source), &l.Connection, &l.Call, &l.Method,
				(*string)(&l.Outcome), &l.Problem, &broken, &l.Events, &eventBytes, &u.layout)
			if err != nil {
				return err
			}
			u.line(&l)
			l.Size += eventBytes
			if broken.Valid {
				l.Failure = broken.String
			}
			lines = append(lines, l)
			return u.err()
		})
	})
	if err != nil {
		return nil, err
	}
	if forward {
		slices.Reverse(lines)
	}
	return lines, nil
}

// Count returns how many entries match, whatever the Limit.
func (s *Store) Count(ctx context.Context, f Filter) (n int, err error) {
	queries, args := f.selects("count(*)")
	err = s.get(ctx, "SELECT ("+strings.Join(queries, ") + (")+")", args, &n)
	return n, err
}

// Entry returns a whole entry, or ErrNotFound.
func (s *Store) Entry(ctx context.Context, scope Scope, id string) (*transcript.Entry, error) {
	e, _, err := s.EntryWindow(ctx, scope, id, 0, math.MaxInt)
	return e, err
}

// EntryWindow returns an entry with up to count of its events, beginning with number from, and how
// many it has in all. A negative from counts from the end.
func (s *Store) EntryWindow(ctx context.Context, scope Scope, id string, from, count int) (e *transcript.Entry, total int, err error) {
	err = s.read(ctx, func(c *conn) error {
		var seq Cursor
		if err := c.get("SELECT seq FROM entries WHERE "+visible+" AND id = ? AND "+shown, scope.args(id), &seq); err != nil {
			return err
		}
		e, total, err = load(c, seq, from, count)
		return err
	})
	if err != nil {
		return nil, 0, err
	}
	return e, total, nil
}

// Entries iterates over the matching entries, whole and oldest first, as far as the newest at its
// start. It reads a few at a time and holds no transaction between them. An error ends it.
func (s *Store) Entries(ctx context.Context, filter Filter) iter.Seq2[*transcript.Entry, error] {
	return func(yield func(*transcript.Entry, error) bool) {
		for cursors, err := range s.matches(ctx, filter) {
			for err == nil && len(cursors) > 0 {
				var entries []*transcript.Entry
				entries, cursors, err = s.loadSome(ctx, cursors)
				for _, e := range entries {
					if !yield(e, nil) {
						return
					}
				}
			}
			if err != nil {
				yield(nil, err)
				return
			}
		}
	}
}

// matches iterates over pages of the cursors of matching entries, oldest first.
func (s *Store) matches(ctx context.Context, f Filter) iter.Seq2[[]Cursor, error] {
	const page = 500
	return func(yield func([]Cursor, error) bool) {
		f, left := f, f.Limit
		if left <= 0 {
			left = math.MaxInt
		}
		for left > 0 {
			var cursors []Cursor
			err := s.read(ctx, func(c *conn) (err error) {
				if f.Before <= 0 {
					if err := c.get("SELECT coalesce(max(seq), 0) + 1 FROM entries", nil, &f.Before); err != nil {
						return err
					}
				}
				f.Limit = min(page, left)
				query, args := f.ordered("seq", "ASC")
				cursors, err = collect(c, query, args, oneColumn[Cursor])
				return err
			})
			if !yield(cursors, err) || err != nil || len(cursors) < page {
				return
			}
			f.After, left = cursors[page-1], left-page
		}
	}
}

// loadSome reads about a megabyte of entries, and returns the cursors that are left.
func (s *Store) loadSome(ctx context.Context, cursors []Cursor) (entries []*transcript.Entry, left []Cursor, err error) {
	err = s.read(ctx, func(c *conn) error {
		for size := 0; size < 1<<20 && len(cursors) > 0; cursors = cursors[1:] {
			e, _, err := load(c, cursors[0], 0, math.MaxInt)
			if errors.Is(err, sql.ErrNoRows) {
				continue // cleared meanwhile
			}
			if err != nil {
				return err
			}
			entries, size = append(entries, e), size+wholeCost(e)
		}
		return nil
	})
	return entries, cursors, err
}

func wholeCost(e *transcript.Entry) int {
	n := cost(e)
	for _, event := range e.Events {
		n += len(event.Raw) + eventOverhead
	}
	return n
}

func load(c *conn, cursor Cursor, from, count int) (e *transcript.Entry, total int, err error) {
	var (
		seq    = int64(cursor)
		u      unpacker
		tail   run
		broken sql.NullString
	)
	e = &transcript.Entry{}
	err = c.get("SELECT id, owner, source, connection, call, outcome, broken, events, text, tail, marks, layout FROM entries WHERE seq = ?",
		[]any{seq}, &e.ID, &e.Owner, (*string)(&e.Source), &e.Connection, &e.Call, (*string)(&e.Outcome),
		&broken, &total, &u.text, &tail.data, &tail.marks, &u.layout)
	if err != nil {
		return nil, 0, err
	}
	requestSize, responseSize := u.entry(e)
	if broken.Valid {
		e.Failure = &transcript.Failure{Kind: StoppedKind, Message: broken.String}
	}
	err = u.err()
	if err == nil && requestSize > 0 {
		e.Request.Body, err = readBody(c, seq, requestPart, requestSize)
	}
	if err == nil && responseSize > 0 {
		e.Response.Body, err = readBody(c, seq, responsePart, responseSize)
	}
	if err != nil {
		return nil, 0, err
	}
	if from < 0 {
		from = max(0, total+from)
	}
	to := from + max(0, min(count, total-from))
	inTail, _ := tail.measure()
	if from < min(to, total-inTail) {
		e.Events, err = readEvents(c, seq, from, to)
		if err != nil {
			return nil, 0, err
		}
	}
	e.Events, err = tail.appendEvents(e.Events, total-inTail, from, to)
	if err == nil && len(e.Events) != to-from {
		err = damaged("some events of an entry are missing")
	}
	return e, total, err
}
