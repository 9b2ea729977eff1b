package traffic

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"mcpscope/internal/console/calls"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
	"mcpscope/internal/wire/jsonrpc"
)

// logBytes bounds what is read for a log: of notifications, and again of stderr.
const logBytes = 8 << 20

// Log is what a server said beside its replies.
type Log struct {
	// Events are its notifications and lines of stderr, oldest first. A note stands where lines were not kept.
	Events []mcp.Event
	// Missing is how many more lines there were than those notes.
	Missing int
}

// Log returns the newest of what the server said after a time.
func (r Reader) Log(ctx context.Context, after time.Time) (Log, error) {
	lines, err := r.store.Lines(ctx, r.filter(store.Filter{Limit: earlierLinesRead}))
	if err != nil {
		return Log{}, err
	}
	return r.logOf(ctx, lines, func(at time.Time) bool { return at.After(after) })
}

// LogDuring returns what the server said while a call ran, and just after its reply unless another call had begun.
func (r Reader) LogDuring(ctx context.Context, s calls.Status) (Log, error) {
	if len(s.Result.Entries) == 0 {
		return Log{}, nil
	}
	own, ownErr := r.store.Lines(ctx, r.filter(store.Filter{ID: s.Result.Entries[0]}))
	later, laterErr := r.store.Lines(ctx, r.filter(store.Filter{AfterEntry: s.Result.Entries[0], Limit: earlierLinesRead}))
	if err := cmp.Or(ownErr, laterErr); err != nil || len(own) == 0 {
		return Log{}, err
	}
	first := own[0]
	streams, err := r.store.Lines(ctx, r.filter(store.Filter{Streams: true, Before: first.Cursor, Limit: streamsRead}))
	if err != nil {
		return Log{}, err
	}
	// A file may hold the traffic of several servers.
	lines := slices.DeleteFunc(slices.Concat(later, own, streams), func(l store.Line) bool {
		return (l.Transport == transcript.Stdio || first.Transport == transcript.Stdio) && l.URL != first.URL
	})
	ended := first.Started.Add(s.Result.Took)
	if s.Result.Outcome == transcript.Pending {
		ended = time.Now()
	}
	until := ended.Add(transcript.ReplyGrace)
	for _, l := range lines {
		begins := !l.FromServer && (IsCall(l.Method) || transcript.IsHandshake(l.Method))
		if begins && !l.Started.Before(ended) && l.Started.Before(until) && !slices.Contains(s.Result.Entries, l.ID) {
			until = l.Started
		}
	}
	lines = slices.DeleteFunc(lines, func(l store.Line) bool { return !l.Started.Before(until) })
	return r.logOf(ctx, lines, func(at time.Time) bool { return !at.Before(first.Started) && at.Before(until) })
}

// logOf takes lines newest first.
func (r Reader) logOf(ctx context.Context, lines []store.Line, wanted func(time.Time) bool) (log Log, err error) {
	// A check and the doctor start processes of their own.
	lines = slices.DeleteFunc(lines, func(l store.Line) bool { return l.Purpose == transcript.Check })
	log.Events, err = r.notificationsIn(ctx, lines, wanted)
	if err != nil {
		return Log{}, err
	}
	stderr, err := r.store.Stderr(ctx, r.scope, lines, logBytes)
	for _, l := range slices.Backward(lines) {
		for _, line := range stderr[l.ID] {
			e := mcp.Event{Kind: mcp.Stderr, At: l.Started.Add(line.At), Entry: l.ID}
			if !wanted(e.At) {
				continue
			}
			if line.Skipped > 0 {
				e.Text = line.SkippedNote()
				log.Events, log.Missing = append(log.Events, e), log.Missing+line.Skipped-1
			}
			e.Text = line.Text
			log.Events = append(log.Events, e)
		}
	}
	slices.SortStableFunc(log.Events, func(a, b mcp.Event) int { return a.At.Compare(b.At) })
	return log, err
}

func (r Reader) notificationsIn(ctx context.Context, lines []store.Line, wanted func(time.Time) bool) (events []mcp.Event, err error) {
	add := func(entry string, at time.Time, text []byte) {
		if !wanted(at) {
			return
		}
		messages, _ := jsonrpc.Parse(text, 0)
		for _, m := range messages {
			if m.Method != "" && !m.IsRequest() {
				m.Entry = entry
				events = append(events, mcp.Event{Kind: mcp.Notified, At: at, Message: m})
			}
		}
	}
	room := int64(logBytes)
	for _, l := range lines {
		count, size := l.Events, l.Size+l.RequestSize
		if size > room {
			count, size = int(int64(count)*room/size), room
		}
		onlyReply := l.Events == 1 && l.Method != "" && l.Transport != transcript.Stdio && l.Outcome == transcript.OK
		isNotification := l.FromServer && l.RequestSize <= room
		if l.Purpose != "" || !isNotification && (count == 0 || onlyReply) {
			continue
		}
		room -= size
		e, _, err := r.store.EntryWindow(ctx, r.scope, l.ID, -count, count)
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if e.FromServer {
			add(e.ID, e.Started, e.Request.Body)
		}
		for _, event := range e.Events {
			add(e.ID, e.Started.Add(event.At), e.Fields(event).Data)
		}
	}
	return events, nil
}
